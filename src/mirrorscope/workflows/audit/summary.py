"""What an audit finds, as `summary.json` and its tables store it."""

from dataclasses import dataclass, field

from mirrorscope.chirality.cues.discovery import Cluster
from mirrorscope.errors import Problem
from mirrorscope.policy.rules import Action
from mirrorscope.stats.permutation import Verdict
from mirrorscope.workflows.audit.settings import AuditSettings
from mirrorscope.workflows.audit.volume_summary import VolumeSummary


@dataclass(frozen=True)
class ImageCounts:
    """`sampled` images went into the content verdict. `crowded` warns of missed near-duplicates.

    If `needs_groups`, so many may have been missed that nothing was tested.
    """

    read: int
    skipped: int
    groups: int
    sampled: int
    crowded: bool
    needs_groups: bool = False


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
    """An image that runs the other way from its collection, by "text", "content" or both.

    A volume does so by its "sides", and a DICOM image by being "stored mirrored" or the like.
    """

    file: str
    by: tuple[str, ...]


@dataclass(frozen=True)
class Summary:
    """The content of `summary.json`. `contradictions` is None unless a policy was checked.

    `held_back` counts the images that the policy may flip, but that are not `flip_safe`.
    `transforms` has the content verdict under each transform, and `safe_transforms` those that may
    be applied to every image with its labels unchanged. With `only_checked`, chirality was not
    tested, since the check of a policy does not need it.
    """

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
    held_back: int = 0
    transforms: dict[str, Verdict | None] = field(default_factory=dict)
    safe_transforms: tuple[str, ...] | None = None
    volumes: VolumeSummary | None = None
    only_checked: bool = False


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
