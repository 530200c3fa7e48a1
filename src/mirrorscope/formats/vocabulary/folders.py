"""The splits and classes that the names of folders and files stand for."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePath
from unicodedata import normalize

from mirrorscope.storage.paths import shared_depth

_CONTAINERS = {"images", "imgs", "img", "jpegimages"}
_FILLERS = {"set", "data", "dataset", "split", "seg", *_CONTAINERS}
_SPLITS = {
    **dict.fromkeys(("train", "training", "trainval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval", "minival"), "val"),
    **dict.fromkeys(("test", "testing", "evaluation", "holdout", "heldout"), "test"),
}
_NNUNET = {"imagesTr": "train", "imagesTs": "test"}
_JOINED = re.compile(f"^({'|'.join(_SPLITS)})(set|list|data|images|imgs)$")


def _words(name: str) -> list[str]:
    """TestImages, test_images and testimages are all "test" and "images"."""
    name = _NNUNET.get(name, name)
    found = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+", normalize("NFKC", name))
    return " ".join(_JOINED.sub(r"\1 \2", word.lower()) for word in found).split()


@lru_cache
def split_named(name: str) -> str | None:
    """train, val or test for names such as `Training`, `test_set` and `val2017`."""
    own = [word for word in _words(name) if word not in _FILLERS]
    return _SPLITS.get("".join(own))


def splits_in_name(name: str) -> set[str]:
    return {_SPLITS[word] for word in _words(name) if word in _SPLITS}


def split_in_name(name: str) -> str | None:
    """Also where other words stand beside it, as in `instances_val2017` or `my-test-images`."""
    return split_named(name) or held_out_first(*sorted(splits_in_name(name)))


def is_split_list(path: PurePath) -> bool:
    """As ImageSets/Main/val.txt or testlist01.txt, but not VOC's cat_val.txt, which repeats one."""
    voc = "ImageSets" in path.parts
    named = split_named(path.stem) if voc else len(splits_in_name(path.stem)) == 1
    return path.suffix.lower() == ".txt" and bool(named)


def held_out_first(*splits: str | None) -> str | None:
    """An image that is held out by any account must never be trained on."""
    known = [split for split in splits if split]
    return next((split for split in known if split != "train"), "train" if known else None)


def split_in_table(text: str) -> str | None:
    """A split that has no usual name keeps its own."""
    return split_named(text) or text.strip() or None


def classes_and_splits(folders: Sequence[tuple[str, ...]]) -> list[tuple[str | None, str | None]]:
    """The class and the split that each image's chain of folders gives it."""
    distinct = list(dict.fromkeys(folders))
    found = dict(zip(distinct, _classes_and_splits(distinct), strict=True))
    return [found[chain] for chain in folders]


def _classes_and_splits(folders: Sequence[tuple[str, ...]]) -> list[tuple[str | None, str | None]]:
    # CIFAR-100 and Pascal VOC have a class named "train": a split needs another split beside it,
    # or nothing but containers.
    splits_at, loose_at = set(), set()
    for depth in range(max(map(len, folders), default=0)):
        names = {chain[depth] for chain in folders if len(chain) > depth}
        # As cars_train and cars_test, but not the classes "bullet train" and "test tube".
        rests = {tuple(word for word in _words(name) if word not in _SPLITS) for name in names}
        if len(rests) == 1 and len(loose := set(map(split_in_name, names))) > 1 and all(loose):
            loose_at.add(depth)
        found = {split_named(name) for name in names} - {None}
        others = [n for n in names if not split_named(n) and n.casefold() not in _CONTAINERS]
        if len(found) > 1 or (found and not others):
            splits_at.add(depth)
    splits, chains = [], []
    for chain in folders:
        named = {d for d, name in enumerate(chain) if d in splits_at and split_named(name)}
        at = min(named | loose_at.intersection(range(len(chain))), default=None)
        splits.append(None if at is None else split_named(chain[at]) or split_in_name(chain[at]))
        # Archives from Kaggle unpack to seg_train/seg_train.
        doubled = at is not None and chain[at + 1 : at + 2] == (chain[at],) and len(chain) > at + 2
        own = chain if at is None else (*chain[:at], *chain[at + 1 + doubled :])
        chains.append([name for name in own if name.casefold() not in _CONTAINERS])
    # Folders that wrap the whole collection name no class.
    depth = shared_depth(filter(None, chains))
    labels = [normalize("NFC", chain[depth]) if len(chain) > depth else None for chain in chains]
    several = len(set(labels) - {None}) > 1
    return list(zip(labels if several else [None] * len(labels), splits, strict=True))
