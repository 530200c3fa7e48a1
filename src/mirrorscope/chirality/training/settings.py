"""What a training run is asked, and what it reports. Nothing here needs PyTorch."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from mirrorscope.backbones.catalogue import check_four_stages, is_transformer
from mirrorscope.chirality.preprocessing import Mode
from mirrorscope.errors import Problem, UsageError, require_at_least, require_choice
from mirrorscope.features.subsets import Subset, check_subset
from mirrorscope.stats.accuracy import Accuracy
from mirrorscope.transforms import FlipName

Preset: TypeAlias = Literal["auto", "photos", "faces"]
Start: TypeAlias = Literal["probe", "imagenet", "scratch"]
Batches: TypeAlias = Literal["shared", "independent"]
Recipe: TypeAlias = Literal["paper", "paired"]
Precision: TypeAlias = Literal["auto", "mixed", "full"]

# The learning rates that are searched: SGD's, and AdamW's.
RATES = {"paper": (0.001, 0.00316, 0.01, 0.0316, 0.1), "paired": (0.0001, 0.000316, 0.001)}
_LEAST_SIZE, _MOST_SIZE = 32, 2048
_PAPER: dict[str, Any] = {
    "backbone": "resnet50",
    "size": 512,
    "preprocess": "crop",
    "start": "imagenet",
}
_PRESETS: dict[str, dict[str, Any]] = {
    "photos": {**_PAPER, "test": 5000},
    "faces": {**_PAPER, "test": 0.07, "margin": 8},
    "cpu": {"backbone": "resnet18", "size": 192, "preprocess": "inner", "start": "probe"},
    "gpu": {"backbone": "resnet50", "size": 384, "preprocess": "inner", "start": "probe"},
}


@dataclass(frozen=True)
class TrainSettings:
    """`batch` counts images, each of which is seen twice. `test` is a fraction, or over 1 a count.

    A `crop` with a `margin` is cut from the image resized to `size` + `margin`.
    """

    backbone: str
    size: int
    preprocess: Mode
    start: Start
    margin: int = 0
    test: float = 5000
    epochs: int | None = None
    batch: int = 16
    lr: float | None = None
    batches: Batches = "shared"
    precision: Precision = "auto"
    transform: FlipName = "hflip"
    subset: Subset = "all"
    seed: int = 0
    recipe: Recipe = "paper"

    def check(self) -> None:
        require_choice("transform", self.transform, FlipName)
        check_subset(self.subset)
        check_four_stages(self.backbone)
        if is_transformer(self.backbone):
            raise UsageError(
                f"{self.backbone} is only used frozen. Give it to `audit`, whose folder is a "
                "model too, or train another --backbone."
            )
        kinds = {"preprocess": Mode, "start": Start, "batches": Batches, "precision": Precision}
        for name, kind in (kinds | {"recipe": Recipe}).items():
            require_choice(name, getattr(self, name), kind)
        if (self.recipe, self.batches) == ("paired", "independent"):
            raise UsageError(
                "The paired recipe needs each reflection in its image's batch. Leave out "
                "--batches independent, or use --recipe paper."
            )
        for name, least in (("epochs", 1), ("batch", 1), ("seed", 0)):
            if getattr(self, name) is not None:
                require_at_least(name, getattr(self, name), least)
        if not _LEAST_SIZE <= self.size <= _MOST_SIZE:
            raise UsageError(f"size must be from {_LEAST_SIZE} to {_MOST_SIZE}, not {self.size}.")
        if not (0 < self.test <= 0.8 or 1 < self.test < math.inf):
            raise UsageError(
                f"test must be a fraction up to 0.8 or a number of images, not {self.test}."
            )
        if self.lr is not None and not 0 < self.lr < math.inf:
            raise UsageError(f"lr must be above 0, not {self.lr}.")


def choose_settings(preset: Preset, on_gpu: bool, **given: Any) -> TrainSettings:
    """Checked settings, with the preset's value in place of each None."""
    require_choice("preset", preset, Preset)
    usual = _PRESETS[preset if preset != "auto" else "gpu" if on_gpu else "cpu"]
    settings = TrainSettings(**usual | {name: v for name, v in given.items() if v is not None})
    settings.check()
    return settings


@dataclass(frozen=True)
class MetricsRow:
    """A row of `metrics.csv`: a trial of the learning-rate `search`, or an epoch of `train`.

    The figures are empty for a trial that diverged. The last four are on validation data.
    """

    phase: Literal["search", "train"]
    epoch: int
    lr: float
    loss: float | None = None
    images_per_second: float | None = None
    paired_loss: float | None = None
    paired_loss_error: float | None = None
    accuracy: float | None = None
    single_accuracy: float | None = None


@dataclass(frozen=True)
class SplitRow:
    """A row of `images.csv`. Test images have a `score`, above 0 for the usual way round."""

    file: str
    split: Literal["train", "val", "test"] | None = None
    group: int | None = None
    score: float | None = None
    error: str | None = None


@dataclass(frozen=True)
class TrainSummary(Accuracy):
    """The accuracies are on the test set. `lr` is the learning rate that was used."""

    title: str
    settings: TrainSettings
    versions: dict[str, str]
    preprocessing: str
    device: str
    processes: int
    lr: float
    splits: dict[str, int]
    metrics: tuple[MetricsRow, ...]
    skipped: tuple[Problem, ...]
