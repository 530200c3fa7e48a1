"""What an audit is asked, and what it finds."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from mirrorscope.backbones.catalogue import check_four_stages
from mirrorscope.backbones.precision import NetworkPrecision, check_precision
from mirrorscope.chirality.cues.discovery import Cluster
from mirrorscope.chirality.model import Subset
from mirrorscope.errors import UsageError, require_at_least, require_choice
from mirrorscope.images.samples import Problem
from mirrorscope.ocr.subsets import check_subset
from mirrorscope.policy.rules import Action
from mirrorscope.stats.permutation import MIN_GROUPS, Verdict
from mirrorscope.transforms import Transform, check_transform

TextMode: TypeAlias = Literal["sample", "all", "off"]

MIN_SIZE, MAX_SIZE = 96, 1024
TEXT_SAMPLE = 400


@dataclass(frozen=True)
class AuditSettings:
    """`sample` is the most images that the content probe sees; 0 means all."""

    transform: Transform = "hflip"
    backbone: str = "resnet18"
    size: int = 288
    sample: int = 4000
    text: TextMode = "sample"
    alpha: float = 0.05
    seed: int = 0
    subset: Subset = "all"
    device: str = "cpu"
    precision: NetworkPrecision = "auto"

    def check(self) -> None:
        check_transform(self.transform)
        check_four_stages(self.backbone)
        check_subset(self.subset)
        require_at_least("seed", self.seed, 0)
        require_choice("text mode", self.text, TextMode)
        check_precision(self.precision, self.backbone, self.device)
        if self.sample:
            require_at_least("sample (0 for all images)", self.sample, MIN_GROUPS)
        if not MIN_SIZE <= self.size <= MAX_SIZE:
            raise UsageError(f"size must be from {MIN_SIZE} to {MAX_SIZE}, not {self.size}.")
        if not 0.001 <= self.alpha <= 0.5:
            raise UsageError(f"alpha must be from 0.001 to 0.5, not {self.alpha}.")


@dataclass(frozen=True)
class ImageCounts:
    """`sampled` images went into the content verdict. `crowded` warns of missed near-duplicates."""

    read: int
    skipped: int
    groups: int
    sampled: int
    crowded: bool


@dataclass(frozen=True)
class Chirality:
    """A verdict per source of chirality; None where that source was not tested."""

    content: Verdict | None = None
    processing: Verdict | None = None
    text: Verdict | None = None


@dataclass(frozen=True)
class ProcessingParts:
    """What `chirality.processing` is made of, and the content probe under two preparations.

    `resized` and `cropped` are on the same sample, and are described rather than tested.
    """

    traces: Verdict | None = None
    edges: Verdict | None = None
    resized: Verdict | None = None
    cropped: Verdict | None = None


@dataclass(frozen=True)
class ClassSummary:
    images: int
    groups: int
    content: Verdict | None


@dataclass(frozen=True)
class TextCounts:
    """Of the images `read` for lettering: those with any, and those that read one way only."""

    read: int
    legible: int
    forward: int
    backward: int


@dataclass(frozen=True)
class DuplicateCounts:
    pairs: int
    mirrored: int
    across_splits: int
    flip_augmented: bool


@dataclass(frozen=True)
class Disagreement:
    """An image that runs the other way from its collection, by "text", "content" or both."""

    file: str
    by: tuple[str, ...]


@dataclass(frozen=True)
class Summary:
    """The content of `summary.json`. `contradictions` is None unless a policy was checked."""

    title: str
    settings: AuditSettings
    versions: dict[str, str]
    images: ImageCounts
    chirality: Chirality
    classes: dict[str, ClassSummary]
    splits: dict[str, int]
    median_symmetry: float
    lettering: TextCounts
    duplicates: DuplicateCounts
    label_source: str | None
    label_problems: tuple[Problem, ...]
    contradictions: tuple[str, ...] | None
    processing: ProcessingParts = field(default_factory=ProcessingParts)
    cues: tuple[Cluster, ...] = ()
    has_model: bool = False
    disagreeing: tuple[Disagreement, ...] = ()


@dataclass(frozen=True, slots=True)
class ImageRow:
    """A row of `images.csv`. A held-out `chirality` score above 0 is the usual way round."""

    file: str
    label: str | None = None
    split: str | None = None
    group: str | None = None
    symmetry: float | None = None
    chirality: float | None = None
    text: str | None = None
    text_score: int | None = None
    action: Action | None = None
    flip_safe: bool | None = None
    error: str | None = None


@dataclass(frozen=True)
class Duplicate:
    file: str
    other: str
    mirrored: bool
