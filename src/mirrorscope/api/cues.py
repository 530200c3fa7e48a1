"""`evaluate`, `cues` and their results."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mirrorscope.api.results import Reported
from mirrorscope.chirality.cues.sides import read_sides
from mirrorscope.chirality.model import Model, as_model
from mirrorscope.datasets.loading import load_dataset
from mirrorscope.engine.startup import EngineName, running_engine
from mirrorscope.errors import UsageError, require_at_least
from mirrorscope.images.samples import label_text
from mirrorscope.images.sources.collection import Collection, PathLike, Source
from mirrorscope.ocr.subsets import Subset, check_subset
from mirrorscope.report import cues as cues_page
from mirrorscope.report import evaluate as evaluate_page
from mirrorscope.stats.permutation import MIN_GROUPS
from mirrorscope.storage.tables import encode_csv, read_csv
from mirrorscope.workflows.cues import (
    Colours,
    CueRow,
    CueSettings,
    CueSummary,
    Features,
    Maps,
    explore,
)
from mirrorscope.workflows.evaluate import (
    EvaluateSettings,
    EvaluateSummary,
    ScoreRow,
    evaluate_models,
)


@dataclass(frozen=True)
class EvaluateResult(Reported):
    """`summary.cells` has each model's accuracy on each collection, and `print` gives the table."""

    _KIND = "evaluation"
    _TABLES = ("scores.csv",)

    summary: EvaluateSummary
    scores: tuple[ScoreRow, ...] = field(repr=False)

    @classmethod
    def load(cls, folder: PathLike) -> "EvaluateResult":
        """Read a folder that `save` or the `evaluate` command wrote."""
        return cls(
            *cls._stored(folder, EvaluateSummary), read_csv(ScoreRow, Path(folder, "scores.csv"))
        )

    def _tables(self) -> dict[str, bytes]:
        return {"scores.csv": encode_csv(ScoreRow, self.scores)}

    def __str__(self) -> str:
        return "\n".join(evaluate_page.table_lines(self.summary))


def evaluate(
    model: Model | PathLike | Sequence[Model | PathLike],
    source: Source | Mapping[str, Source],
    *,
    out: PathLike | None = None,
    labels: PathLike | None = None,
    subset: Subset = EvaluateSettings.subset,
    sample: int = EvaluateSettings.sample,
    seed: int = EvaluateSettings.seed,
    engine: EngineName = "local",
    address: str | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> EvaluateResult:
    """Test models on images that are the right way round, without fine-tuning.

    Images that a network was trained on are left out.

    Args:
        model: A model, or the folder of a training run or an audit; or a list of these.
        source: The images, as for `audit`; or several collections by name.
        out: A folder to save the result to.
        labels: For one collection, a table whose `group` column marks related images.
        subset: Use "all" images, only those with "text", or only those with "no-text".
        sample: The most images to take from each collection; 0 for all.
        seed: Decides the sample and the crops.
        engine: "local", or with the ray extra "ray".
        address: The Ray cluster to join; by default a local one is started.
        workers: The number of threads; by default one per core.
        progress: Whether to draw progress bars on a terminal.
    """
    check_subset(subset)
    require_at_least("seed", seed, 0)
    require_at_least("sample (0 for all images)", sample or MIN_GROUPS, MIN_GROUPS)
    given = [model] if isinstance(model, Model | str | os.PathLike) else model
    models = [as_model(one) for one in given]
    if len({one.card.transform for one in models}) != 1:
        raise UsageError("Give at least one model, and only models of the same transform.")
    if not isinstance(source, Mapping):
        datasets = [load_dataset(source, labels)]
    elif source and not (labels and len(source) > 1):
        datasets = [
            replace(load_dataset(s, labels), title=label_text(name)) for name, s in source.items()
        ]
    else:
        raise UsageError("Give at least one collection, and with --labels only one.")
    EvaluateResult._check_writable(out, *(file for one in datasets for file in one.label_files))
    with running_engine(workers, progress, engine, address) as running:
        summary, rows = evaluate_models(
            models, datasets, EvaluateSettings(subset, sample, seed), running
        )
    result = EvaluateResult(summary, evaluate_page.evaluate_page(summary), rows)
    if out is not None:
        result.save(out)
    return result


@dataclass(frozen=True)
class CuesResult(Reported):
    """`summary.clusters` has the cues, most reliable first, and `images` each map's peak."""

    _KIND = "cues"
    _TABLES = ("images.csv",)

    summary: CueSummary
    images: tuple[CueRow, ...] = field(repr=False)

    @classmethod
    def load(cls, folder: PathLike) -> "CuesResult":
        """Read a folder that `save` or the `cues` command wrote."""
        return cls(*cls._stored(folder, CueSummary), read_csv(CueRow, Path(folder, "images.csv")))

    def _tables(self) -> dict[str, bytes]:
        return {"images.csv": encode_csv(CueRow, self.images)}

    def __str__(self) -> str:
        return "\n".join(cues_page.verdict_lines(self.summary))


def cues(
    model: Model | PathLike,
    source: Source,
    *,
    out: PathLike | None = None,
    labels: PathLike | None = None,
    clusters: int | None = None,
    maps: Maps = CueSettings.maps,
    features: Features = CueSettings.features,
    colours: Colours = CueSettings.colours,
    sides: PathLike | None = None,
    column: str | None = None,
    subset: Subset = CueSettings.subset,
    sample: int = CueSettings.sample,
    seed: int = CueSettings.seed,
    engine: EngineName = "local",
    address: str | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> CuesResult:
    """Find what a model looks at to tell images from their reflections.

    Args:
        model: A model, or the folder of a training run or an audit.
        source: Images that are the right way round, as for `audit`.
        out: A folder to save the result to.
        labels: A table whose `group` column marks related images.
        clusters: The k of k-means; by default one for every 20 images, up to 500.
        maps: "paired" takes the reflection's map from the image's; "single" is the paper's.
        features: Cluster a frozen network's view of a "close-up" of each peak, or as in the paper
            the model's own "last-layer" there.
        colours: "viridis", or the paper's "jet".
        sides: A table that says left or right for each file, to check a hypothesis.
        column: The column of `sides` to use, if several would fit.
        subset: Use "all" images, only those with "text", or only those with "no-text".
        sample: The most images to map, up to 20,000.
        seed: Decides the sample, the crops and k-means.
        engine: "local", or with the ray extra "ray".
        address: The Ray cluster to join; by default a local one is started.
        workers: The number of threads; by default one per core.
        progress: Whether to draw progress bars on a terminal.
    """
    settings = CueSettings(clusters, maps, features, colours, subset, sample, seed)
    settings.check()
    if column is not None and sides is None:
        raise UsageError("--column names a column of --sides. Give that table too.")
    loaded, dataset = as_model(model), load_dataset(source, labels)
    collection = Collection(dataset.samples, dataset.title, dataset.root)
    marked = None if sides is None else read_sides(Path(sides), column, collection)
    CuesResult._check_writable(out, *dataset.label_files, *([Path(sides)] if sides else []))
    with running_engine(workers, progress, engine, address) as running:
        summary, rows, found = explore(loaded, dataset, marked, settings, running)
    result = CuesResult(summary, cues_page.cues_page(summary, found), rows)
    if out is not None:
        result.save(out)
    return result
