"""A labelled data set, whatever format it came in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

from mirrorscope.errors import Problem
from mirrorscope.formats.fields.known import fields_in
from mirrorscope.images.stored import Member, Stored
from mirrorscope.labels.flip import Flip
from mirrorscope.labels.kinds.classes import ClassList
from mirrorscope.labels.kinds.keypoints import Skeleton
from mirrorscope.labels.sample import Sample
from mirrorscope.storage.atomic import Content
from mirrorscope.storage.paths import absolute

_LOOKED_AT, _OBJECTS_LOOKED_AT = 1000, 20_000
IN_MEMORY = "the data set"
"""The `label_source` of labels that lie in no file."""

ROW = Path("row")
"""The source of an image's parts in a data set that is in memory, or in Parquet."""

Entries: TypeAlias = Mapping[Path, Iterable[tuple[int, Any]]]
"""For each label file that describes many images, the number and the flipped labels of each copy.

They are read from a temporary file, as often as needed.
"""

SaveShared: TypeAlias = Callable[[Entries, "Destination"], Mapping[Path, Content]]
"""Gives the new content of such files, by their paths in the source."""


@dataclass
class Listing:
    """What a container holds: its images, and by their names the files that may label them.

    `others` has the address of each file that is neither an image nor the sidecar of one.
    """

    samples: list[Sample] = field(default_factory=list)
    documents: dict[str, Member] = field(default_factory=dict)
    others: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Unread:
    """Files that have no role. `--ignore` takes their `pattern`. `example` is one's full path."""

    pattern: str
    count: int
    example: str
    reason: str

    def __str__(self) -> str:
        more = f" and {self.count - 1:,} more like {self.pattern}" * (self.count > 1)
        return f"{self.example}{more}: {self.reason}."


@dataclass(frozen=True)
class Companion:
    """A `file` that is flipped with an image, as a `kind`. `field` is what `--field` calls it."""

    file: str
    content: Path | Stored
    field: str
    kind: str


@dataclass(frozen=True)
class Destination:
    """An export's folder, and the paths of the copies below it. Formats add to `problems`."""

    folder: Path
    copies: list[Path]
    flip: Flip
    problems: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class Dataset:
    """`root` holds every image, and an export repeats the layout below it.

    `class_files` name the classes, and go into an export as they are. `also_read` are further
    files that are understood, and `ignored` those that the user left out, by their full paths.
    `companions` go by their image's name. `fields` are the kinds that the format gives its fields.
    With `follows_exif`, the format's tools show a photo as its orientation tag says.
    """

    samples: list[Sample]
    title: str
    root: Path = Path()
    problems: tuple[Problem, ...] = ()
    label_files: tuple[Path, ...] = ()
    label_source: str | None = None
    skeletons: tuple[Skeleton, ...] = ()
    save_shared: tuple[SaveShared, ...] = ()
    class_files: tuple[Path, ...] = ()
    encoding: str | None = None
    follows_exif: bool = False
    also_read: frozenset[str] = frozenset()
    ignored: frozenset[str] = frozenset()
    unread: tuple[Unread, ...] = ()
    companions: Mapping[str, Sequence[Companion]] = field(default_factory=dict)
    mask_classes: ClassList | None = None
    fields: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def is_labelled(self) -> bool:
        return any(any(sample.labels()) or sample.targets for sample in self.samples)

    def field_names(self) -> list[str]:
        """Those of the label files, at any depth, as far as a sample of the images has them."""
        objects = sum(len(sample.objects or ()) for sample in self.samples)
        step = max(len(self.samples) // _LOOKED_AT, objects // _OBJECTS_LOOKED_AT) + 1
        some = self.samples[::step]
        names = (name for sample in some for name, _ in fields_in(sample.files))
        return list(dict.fromkeys(names))

    def read_files(self) -> set[str]:
        """The full path of each file that is understood, other than the images."""
        own = {file for sample in self.samples for file in sample.files}
        return {*map(absolute, (*own, *self.label_files, *self.class_files)), *self.also_read}

    def classes(self) -> set[str]:
        found = set(chain.from_iterable(sample.labels() for sample in self.samples))
        return {label for label in found if label is not None}
