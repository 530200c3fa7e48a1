"""Match the paths that people type in tables to the files that exist."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


def with_slashes(written: str) -> str:
    return posixpath.normpath(written.replace("\\", "/"))


def inner_parts(name: str) -> list[str]:
    """The steps of a written path, without those that stay in place or lead up."""
    return [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]


def contained(name: str) -> PurePosixPath:
    """A name that may begin with an archive's path or URL, as a path that leaves no folder."""
    name = name.replace(":", "_") if os.name == "nt" else name
    return PurePosixPath(*inner_parts(name))


def _loose(text: str) -> str:
    """Windows and macOS ignore letter case and the way in which accents are composed."""
    return unicodedata.normalize("NFC", text).casefold()


def shared_depth(chains: Iterable[Sequence[str]]) -> int:
    """The number of leading folders that all chains have in common."""
    return len(list(takewhile(lambda names: len(set(names)) == 1, zip(*chains, strict=False))))


def absolute(path: Path) -> str:
    """Without resolving links, since a data set may link one file under several labels."""
    return Path(os.path.abspath(path)).as_posix()  # noqa: PTH100


class FileFinder:
    """Finds files on disk, listing each folder at most once."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def find(self, base: Path, written: str) -> Path:
        """The file meant by a path relative to `base`, or that path itself if there is none."""
        plain = base / with_slashes(written)
        for path in (plain, base / written):
            if os.path.lexists(path):
                return path
        found = base
        for part in Path(with_slashes(written)).parts:
            matches = [found / part] if os.path.lexists(found / part) else self._named(found, part)
            if len(matches) != 1:
                return plain
            found = matches[0]
        return found

    def _named(self, folder: Path, name: str) -> list[Path]:
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            for entry in folder.iterdir() if os.path.isdir(folder) else ():  # noqa: PTH112
                listing[_loose(entry.name)].append(entry)
        return self._listings[folder].get(_loose(name), [])


class FileIndex:
    """Finds which of a collection's files a written path means."""

    def __init__(self, paths: Iterable[Path | None]) -> None:
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._by_stem: dict[str, list[tuple[int, list[str]]]] = defaultdict(list)
        for index, path in enumerate(paths):
            if path is not None:
                full = absolute(path)
                self._exact[full].append(index)
                self._by_stem[_loose(path.stem)].append((index, _loose(full).split("/")))

    def matches(self, written: str, bases: Sequence[Path]) -> list[int]:
        """Positions of the files meant: one if the path is clear, else none or several.

        A path that exists below none of `bases` is matched by its longest tail, which covers
        bare names, names without a suffix, and paths written on another machine.
        """
        slashed = with_slashes(written)
        for base in bases:
            if exact := self._exact.get(absolute(base / slashed)):
                return exact[:1]
        parts = _loose(slashed).split("/")
        same_stem = self._by_stem.get(Path(parts[-1]).stem, [])
        named = [entry for entry in same_stem if entry[1][-1] == parts[-1]]
        candidates = named or self._by_stem.get(parts[-1], [])
        depths = [_shared_tail(parts[:-1], known[:-1]) for _, known in candidates]
        deepest = max(depths, default=0)
        foreign = slashed.startswith(("/", "..")) or ":" in parts[0]
        if deepest < len(parts) - 1 and not foreign and not self._below(parts, candidates, bases):
            return []
        return [entry[0] for entry, d in zip(candidates, depths, strict=True) if d == deepest]

    @staticmethod
    def _below(
        parts: list[str], candidates: list[tuple[int, list[str]]], bases: Sequence[Path]
    ) -> bool:
        """Whether the written path is a candidate's path below a base, after extra folders.

        `cat/1.jpg` must not pass for `dog/1.jpg`, though `data/dog/1.jpg` may.
        """
        for base in bases:
            root = _loose(absolute(base)).split("/")
            for _, known in candidates:
                inside = known[len(root) : -1]
                if known[: len(root)] == root and _shared_tail(parts[:-1], inside) == len(inside):
                    return True
        return False


def _shared_tail(first: list[str], second: list[str]) -> int:
    return shared_depth([first[::-1], second[::-1]])


def optional_path(path: PathLike | None) -> Path | None:
    return Path(path) if path else None
