"""A labelled data set, whatever format it came in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, TypeVar

from mirrorscope.datasets.mirror import Mirror
from mirrorscope.errors import MirrorscopeError, Problem
from mirrorscope.images.samples import Sample
from mirrorscope.storage.paths import absolute

ClassId = TypeVar("ClassId")


@dataclass(frozen=True)
class Skeleton:
    """The keypoints that some classes share, and the `flip_idx` declared for them."""

    classes: tuple[str, ...]
    count: int
    names: tuple[str, ...] = ()
    declared: tuple[int, ...] | None = None


@dataclass(frozen=True)
class FlippedCopy:
    """A reflected image, written to `path` below an export's folder."""

    sample: Sample
    path: Path
    size: tuple[int, int]

    @property
    def frame(self) -> tuple[float, float]:
        return self.sample.frame or self.size


LabelWriter: TypeAlias = Callable[[Sequence[FlippedCopy], Mirror, Path], dict[Path, bytes]]
"""Gives the label files of an export, by their paths below its folder, which it is told."""


@dataclass(frozen=True)
class Dataset:
    """`root` holds every image, and an export repeats the layout below it.

    `unmirrored_columns` are columns of unknown meaning, which an export can only copy.
    """

    samples: list[Sample]
    title: str
    root: Path = Path()
    problems: tuple[Problem, ...] = ()
    label_files: tuple[Path, ...] = ()
    label_source: str | None = None
    skeletons: tuple[Skeleton, ...] = ()
    write_labels: LabelWriter | None = None
    unmirrored_columns: tuple[str, ...] = ()


def below(root: Path, path: Path) -> Path:
    """A label file's place in an export: as below `root`, or on top if it lies elsewhere."""
    full = Path(absolute(path))
    return full.relative_to(root) if full.is_relative_to(root) else Path(path.name)


def class_id(ids: Mapping[str, ClassId], name: str, source: Path) -> ClassId:
    if name not in ids:
        raise MirrorscopeError(
            f"The policy swaps a class with {name!r}, which {source} lacks. Add that class to it."
        )
    return ids[name]
