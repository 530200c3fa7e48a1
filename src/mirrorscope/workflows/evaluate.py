"""Test models on collections without fine-tuning, as in Table 1 of Lin et al. (2020)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mirrorscope.chirality.extractor import Surveyor, draw_sample
from mirrorscope.chirality.model import Model, Subset
from mirrorscope.chirality.predictor import Examiner, Reading
from mirrorscope.chirality.scan import Census, take_census
from mirrorscope.datasets.model import Dataset
from mirrorscope.engine.jobs import Job
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import MirrorscopeError
from mirrorscope.images.samples import Problem
from mirrorscope.stats.accuracy import Accuracy, measure
from mirrorscope.transforms import Transform
from mirrorscope.workflows.audit.summary import AuditSettings


@dataclass(frozen=True)
class EvaluateSettings:
    subset: Subset = "all"
    sample: int = 0
    seed: int = 0


@dataclass(frozen=True)
class Cell(Accuracy):
    """One model on one collection. `left_out` counts the images that it was trained on."""

    model: int
    trained_on: str
    preprocessing: str
    tested_on: str
    left_out: int


@dataclass(frozen=True)
class EvaluateSummary(Accuracy):
    """The figures at the top level are those of the first cell."""

    title: str
    settings: EvaluateSettings
    versions: dict[str, str]
    cells: tuple[Cell, ...]
    skipped: tuple[Problem, ...]


@dataclass(frozen=True)
class ScoreRow:
    """A row of `scores.csv`. `model` counts from 1, and a score above 0 is the usual way round."""

    file: str
    tested_on: str
    model: int
    score: float | None = None
    error: str | None = None


def named_subset(title: str, subset: Subset) -> str:
    return title if subset == "all" else f"{title} ({subset})"


def census_for(
    dataset: Dataset, transform: Transform, settings: EvaluateSettings, engine: Engine, job: str
) -> Census:
    surveyor = Surveyor(AuditSettings(transform, seed=settings.seed, subset=settings.subset), None)
    chosen = set(draw_sample(dataset.samples, settings.sample, settings.seed))
    return take_census([s for s in dataset.samples if s in chosen], surveyor, engine, job=job)


def evaluate_models(
    models: Sequence[Model], datasets: Sequence[Dataset], settings: EvaluateSettings, engine: Engine
) -> tuple[EvaluateSummary, tuple[ScoreRow, ...]]:
    examiners = [Examiner(model, settings.seed) for model in models]
    cells, rows = [], []
    for dataset in datasets:
        name = named_subset(dataset.title, settings.subset)
        census = census_for(dataset, models[0].card.transform, settings, engine, "an evaluation")
        for number, examiner in enumerate(examiners, 1):
            cell, own = _evaluate(examiner, number, census, name, engine)
            cells.append(cell)
            rows += own
    cells.sort(key=lambda cell: cell.model)
    first = {name: getattr(cells[0], name) for name in Accuracy.__dataclass_fields__}
    summary = EvaluateSummary(
        **first,
        title=", ".join(dataset.title for dataset in datasets),
        settings=settings,
        versions=examiners[0].versions(),
        cells=tuple(cells),
        skipped=tuple(dict.fromkeys(Problem(row.file, row.error) for row in rows if row.error)),
    )
    return summary, tuple(rows)


def _evaluate(
    examiner: Examiner, number: int, census: Census, name: str, engine: Engine
) -> tuple[Cell, list[ScoreRow]]:
    card, blocks = examiner.card, census.grouping.blocks
    identities = [image.identity for image in census.images]
    unseen = np.flatnonzero(examiner.held_out(identities, blocks))
    samples = [census.images[position].sample for position in unseen]
    job = Job("Scoring images", examiner.read, examiner.depends_on, (Reading,))
    results = list(engine.run(job, samples))
    read = {n: r for n, r in zip(unseen.tolist(), results, strict=True) if isinstance(r, Reading)}
    if not read:
        raise MirrorscopeError(
            f"The model was trained on every usable image of {name}. Evaluate it on other images."
        )
    scores, singles = np.array([(r.score, r.single) for r in read.values()]).T
    groups, own = census.grouping.groups[list(read)], examiner.cross_validates(identities)
    found = measure(scores, singles, groups, blocks[list(read)], cross_validated=own)
    cell = Cell(
        **vars(found),
        model=number,
        trained_on=named_subset(card.trained_on, card.subset),
        preprocessing=f"{card.preprocessing} ({card.architecture} {card.type})",
        tested_on=name,
        left_out=len(blocks) - len(unseen),
    )
    rows = [
        ScoreRow(s.name, name, number, round(r.score, 6))
        if isinstance(r, Reading)
        else ScoreRow(s.name, name, number, error=str(r))
        for s, r in zip(samples, results, strict=True)
    ]
    rows += [ScoreRow(p.file, name, number, error=p.reason) for p in census.skipped]
    return cell, sorted(rows, key=lambda row: row.file)
