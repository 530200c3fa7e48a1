"""`train` and its result."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mirrorscope.api.results import FolderResult
from mirrorscope.chirality.model import CARD, GRAPH, TENSORS, Model, model_files
from mirrorscope.chirality.preprocessing import Mode
from mirrorscope.chirality.training.settings import (
    Batches,
    MetricsRow,
    Precision,
    Preset,
    Recipe,
    SplitRow,
    Start,
    TrainSettings,
    TrainSummary,
    choose_settings,
)
from mirrorscope.engine.startup import running_engine
from mirrorscope.errors import UsageError, require_extra
from mirrorscope.features.subsets import Subset
from mirrorscope.formats.loading import load_dataset
from mirrorscope.formats.sources.collection import Source
from mirrorscope.report import train as report
from mirrorscope.storage.paths import PathLike, optional_path
from mirrorscope.storage.tables import encode_csv
from mirrorscope.transforms import FlipName


@dataclass(frozen=True)
class TrainResult(FolderResult):
    """A trained model with its test figures. `print` gives them in words."""

    _KIND = "training"
    _OTHER_FILES = ("metrics.csv", "plan.json", CARD, GRAPH, TENSORS)

    summary: TrainSummary
    images: tuple[SplitRow, ...] = field(repr=False)
    model: Model = field(repr=False, compare=False)

    def _other_files(self) -> dict[str, bytes]:
        return {
            "metrics.csv": encode_csv(MetricsRow, self.summary.metrics),
            **model_files(self.model),
        }

    @classmethod
    def _load_others(cls, folder: Path) -> dict[str, Any]:
        return {"model": Model.load(folder)}

    def __str__(self) -> str:
        return "\n".join(report.verdict_lines(self.summary))


def train(
    source: Source,
    *,
    out: PathLike,
    force: bool = False,
    labels: PathLike | None = None,
    preset: Preset = "auto",
    backbone: str | None = None,
    size: int | None = None,
    preprocess: Mode | None = None,
    start: Start | None = None,
    weights: PathLike | None = None,
    test: float | None = None,
    epochs: int | None = None,
    batch: int | None = None,
    lr: float | None = None,
    recipe: Recipe = TrainSettings.recipe,
    batches: Batches = TrainSettings.batches,
    transform: FlipName = TrainSettings.transform,
    subset: Subset = TrainSettings.subset,
    device: str = "auto",
    precision: Precision = TrainSettings.precision,
    resume: bool = False,
    seed: int = TrainSettings.seed,
    workers: int | None = None,
    progress: bool = False,
) -> TrainResult:
    """Train a network to tell images from their reflections, as Lin et al. (2020) do.

    This needs the torch extra. Under torchrun, every process calls it and the first one writes.

    Args:
        source: Images that are the right way round, as for `audit`.
        out: The folder for the checkpoint, the model and the report.
        force: Whether to replace files in the output's place that mirrorscope did not write.
        labels: A table whose `group` column keeps related images in one split.
        preset: "auto" suits the machine; "photos" and "faces" are the paper's. It fills in the
            options that are None.
        backbone: The name of a timm model.
        size: The side of the input; for "inner", that of a square of its area.
        preprocess: "inner" resizes a random crop of nearly the whole image, "crop" cuts a random
            window at full size, and "resize" takes the whole image.
        start: From "imagenet" weights, from those with a fitted "probe", or from "scratch".
        weights: A safetensors file to start from, in place of the download.
        test: The fraction of images to hold out, or their number, which is capped at a fifth.
        epochs: Passes over the training images; by default 6, and up to 30 for a small set.
        batch: Images in a step of each process. Each comes with its reflection.
        lr: The learning rate; by default the best of a search.
        recipe: "paper" classifies each image, by SGD. "paired" ranks each image above its
            reflection, by AdamW, and leaves the first stage frozen.
        batches: "shared" puts an image and its reflection in one batch; "independent" does not.
        transform: "hflip", "vflip" or "rot180".
        subset: Use "all" images, only those with "text", or only those with "no-text".
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        precision: "mixed", "full", or "auto" for mixed where it is faster.
        resume: Go on from the checkpoint in `out`, if there is one.
        seed: Decides the split, the order, the crops and the start.
        workers: The number of threads that decode; by default one per core.
        progress: Whether to show progress on standard error.
    """
    require_extra("torch", "Training", "torch", "timm", "onnxscript")
    from mirrorscope.backbones.pytorch import choose_device, own_random_numbers
    from mirrorscope.chirality.training.distributed import joined_process_group
    from mirrorscope.workflows.train import train_model

    chosen = choose_device(device)
    settings = choose_settings(
        preset,
        chosen.type == "cuda",
        backbone=backbone and backbone.removeprefix("timm/"),
        size=size,
        preprocess=preprocess,
        start=start,
        test=test,
        epochs=epochs,
        batch=batch,
        lr=lr,
        recipe=recipe,
        batches=batches,
        precision=precision,
        transform=transform,
        subset=subset,
        seed=seed,
    )
    if weights and settings.start == "scratch":
        raise UsageError("Training from scratch takes no weights. Leave out one of the two.")
    dataset = load_dataset(source, labels)
    TrainResult._check_writable(out, *dataset.label_files, force=force)
    with (
        joined_process_group(chosen) as processes,
        own_random_numbers(processes.device),
        running_engine(workers, progress and processes.is_main) as engine,
    ):

        def log(row: MetricsRow, epochs: int) -> None:
            if progress and processes.is_main:
                print(report.log_line(row, epochs), file=sys.stderr, flush=True)

        first = optional_path(weights)
        found = train_model(
            dataset, settings, Path(out), first, processes, engine, resume=resume, log=log
        )
        result = TrainResult(
            found.summary, report.train_page(found.summary), found.images, found.model
        )
        if processes.is_main:
            result._saved(out)
        processes.wait()
    return result
