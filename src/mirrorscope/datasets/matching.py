"""Attach the entries of label files to a collection's images, noting what does not fit."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mirrorscope.datasets.model import Dataset
from mirrorscope.errors import MirrorscopeError, Problem
from mirrorscope.images.samples import Sample, table_name
from mirrorscope.images.sources.collection import Collection
from mirrorscope.storage.paths import FileIndex, with_slashes


class Matcher:
    def __init__(self, collection: Collection, files: Sequence[Path]) -> None:
        self.collection = collection
        self.matched: dict[int, Sample] = {}
        self.problems: list[Problem] = []
        self._files = files
        self._index = FileIndex(collection.paths())
        # Images in memory, in archives and at URLs have no path, and go by their names.
        self._in_memory = {
            sample.name: [position]
            for position, sample in enumerate(collection.samples)
            if not isinstance(sample.content, Path)
        }

    def note(self, file: str, reason: str) -> None:
        self.problems.append(Problem(table_name(file), table_name(reason).removeprefix("./")))

    def candidates(self, written: str, bases: Sequence[Path]) -> list[int]:
        everywhere = [*bases, self.collection.root or Path(), Path()]
        return self._in_memory.get(table_name(with_slashes(written))) or self._index.matches(
            written, everywhere
        )

    def find(self, written: str, bases: Sequence[Path], where: str) -> int | None:
        """The position of the image that an entry names. Anything else is noted."""
        found = self.candidates(written, bases)
        if len(found) == 1:
            return found[0]
        fault = "fits several images; write its folder too" if found else "no such image"
        self.note(written, f"{where}: {fault}")
        return None

    def dataset(self, source: str, *, labels_in_folders: bool = False, **parts: Any) -> Dataset:
        if not self.matched:
            first = "".join(f" (the first is {p.file!r})" for p in self.problems[:1])
            raise MirrorscopeError(
                f"No entry of {self._files[0]} names one of the images{first}. "
                "Write the paths relative to the image folder."
            )
        samples = []
        for position, sample in enumerate(self.collection.samples):
            if position not in self.matched:
                self.note(sample.name, f"is not in {source}")
                sample = sample if labels_in_folders else replace(sample, label=None)
            samples.append(self.matched.get(position, sample))
        parts.setdefault("root", self.collection.common_folder())
        return Dataset(
            samples,
            self.collection.title,
            problems=tuple(self.problems),
            label_files=tuple(self._files),
            label_source=table_name(source).removeprefix("./"),
            **parts,
        )
