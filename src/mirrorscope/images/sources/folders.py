"""Walk a folder, and read classes and splits from its layout."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mirrorscope.images.formats import is_sample
from mirrorscope.storage.paths import shared_depth

_SYSTEM_NAMES = {"__macosx", "@eadir", "$recycle.bin", "thumbs.db", "system volume information"}
_CONTAINERS = {"images", "imgs", "img", "jpegimages"}
_FILLERS = {"set", "data", "dataset", "split", "seg", *_CONTAINERS}
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval"), "val"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
}


def is_junk(name: str) -> bool:
    return name.startswith(".") or name.casefold() in _SYSTEM_NAMES


def walk(
    root: Path, *, depth: int = 999, ancestors: frozenset[Path] = frozenset()
) -> Iterator[Path]:
    """Every visible file below `root` in name order, and any folder that cannot be listed."""
    real = root.resolve()
    if depth == 0 or real in ancestors:  # A link may lead back up the tree.
        return
    try:
        with os.scandir(root) as scan:
            entries = sorted((entry.name, os.path.isdir(entry)) for entry in scan)  # noqa: PTH112
    except OSError:
        yield root
        return
    for name, is_folder in entries:
        if not is_junk(name):
            inner = walk(root / name, depth=depth - 1, ancestors=ancestors | {real})
            yield from inner if is_folder else [root / name]


def gets_a_row(path: Path) -> bool:
    # A folder that cannot be listed keeps a row, so that its images are not lost in silence.
    return is_sample(path) or os.path.isdir(path)  # noqa: PTH112


def image_files(root: Path) -> list[Path]:
    return list(filter(gets_a_row, walk(root)))


def split_named(name: str) -> str | None:
    """train, val or test for names such as `Training`, `test_set` and `val2017`."""
    words = [word for word in re.findall(r"[^\W\d_]+", name.casefold()) if word not in _FILLERS]
    return _SPLITS.get(words[0]) if len(words) == 1 else None


def split_in_table(text: str) -> str | None:
    """A split that has no usual name keeps its own."""
    return split_named(text) or text.strip() or None


def classes_and_splits(folders: Sequence[tuple[str, ...]]) -> list[tuple[str | None, str | None]]:
    """The class and the split that each image's chain of folders gives it."""
    # CIFAR-100 and Pascal VOC have a class named "train": a split needs another split beside it,
    # or nothing but containers.
    splits_at = set()
    for depth in range(max(map(len, folders), default=0)):
        names = {chain[depth] for chain in folders if len(chain) > depth}
        found = {split_named(name) for name in names} - {None}
        others = [n for n in names if not split_named(n) and n.casefold() not in _CONTAINERS]
        if len(found) > 1 or (found and not others):
            splits_at.add(depth)
    splits, chains = [], []
    for chain in folders:
        at = next((d for d in sorted(splits_at) if d < len(chain) and split_named(chain[d])), None)
        splits.append(None if at is None else split_named(chain[at]))
        chains.append(
            [n for d, n in enumerate(chain) if d != at and n.casefold() not in _CONTAINERS]
        )
    # Folders that wrap the whole collection name no class.
    depth = shared_depth(filter(None, chains))
    labels = [chain[depth] if len(chain) > depth else None for chain in chains]
    several = len(set(labels) - {None}) > 1
    return [
        (label if several else None, split) for label, split in zip(labels, splits, strict=True)
    ]
