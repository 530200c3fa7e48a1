"""YOLO: a `data.yaml`, and a text file of boxes, polygons or keypoints per image."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from mirrorscope.datasets.matching import Matcher
from mirrorscope.datasets.mirror import Mirror
from mirrorscope.datasets.model import Dataset, FlippedCopy, Skeleton, class_id
from mirrorscope.datasets.objects import keypoint_array, numbers
from mirrorscope.errors import MirrorscopeError, one_line
from mirrorscope.images.samples import Annotation, label_text
from mirrorscope.images.sources.collection import Collection
from mirrorscope.images.sources.folders import image_files
from mirrorscope.storage.paths import FileFinder, absolute, with_slashes
from mirrorscope.storage.spreadsheets import read_text

_UNIT_FRAME = (1.0, 1.0)


@dataclass(frozen=True)
class Config:
    """`splits` gives each split's folders or lists of images."""

    path: Path
    names: dict[int, str]
    splits: dict[str, list[Path]]
    skeleton: Skeleton | None
    stride: int

    def images(self) -> dict[str, str]:
        """Each listed image's split, by its absolute path."""
        return {
            absolute(image): split
            for split, places in reversed(self.splits.items())
            for place in places
            for image in (image_files(place) if place.is_dir() else _listed_images(place))
        }


def _listed_images(listing: Path) -> list[Path]:
    lines = filter(None, map(str.strip, read_text(listing).splitlines()))
    return [listing.parent / with_slashes(line) for line in lines]


def _load(path: Path) -> Any:
    # This loader builds only strings, so that classes named 00 or no keep their names.
    return yaml.load(read_text(path), yaml.BaseLoader)


def looks_like_yolo(path: Path) -> bool:
    try:
        return any(line.lstrip().startswith("names") for line in read_text(path).splitlines())
    except MirrorscopeError:
        return False


def read_config(path: Path, *, moved: bool = False) -> Config:
    """With `moved`, the data set is looked for beside the file, whatever its `path` says."""
    try:
        content = _load(path) or {}
        listed = content["names"]
        if moved:
            content.pop("path", None)
        pairs = enumerate(listed) if isinstance(listed, list) else listed.items()
        names = {int(number): label_text(name.strip()) for number, name in pairs}
        count, stride = map(int, content.get("kpt_shape") or (0, 3))
        if stride not in (2, 3):
            raise ValueError("kpt_shape must end in 2 or 3")
        declared = tuple(map(int, content["flip_idx"])) if content.get("flip_idx") else None
        point_names = content.get("kpt_names") or []
        if isinstance(point_names, dict):
            point_names = next(iter(point_names.values()))
        point_names = tuple(map(str, point_names)) if len(point_names) == count else ()
        splits = {split: _places(path, content, split) for split in ("train", "val", "test")}
    except (yaml.YAMLError, KeyError, TypeError, AttributeError, ValueError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else one_line(error)
        raise MirrorscopeError(
            f"{path} is not a valid YOLO data file: {fault}. It needs names, and train or val."
        ) from None
    skeleton = Skeleton(tuple(names.values()), count, point_names, declared) if count else None
    return Config(path, names, splits, skeleton, stride)


def _places(path: Path, content: dict[str, Any], split: str) -> list[Path]:
    entries = content.get(split) or []
    # `path` often names the machine that the file was made on, and Roboflow writes ../train.
    bases = (path.parent / with_slashes(content.get("path") or "."), path.parent)
    places = []
    for entry in map(with_slashes, [entries] if isinstance(entries, str) else entries):
        tries = [base / tail for tail in (entry.removeprefix("../"), entry) for base in bases]
        places += [place for place in tries if place.exists()][:1]
    return places


def _label_path(image: Path) -> Path:
    """The last folder named images becomes labels."""
    folders = list(image.parent.parts)
    if "images" in folders:
        folders[len(folders) - 1 - folders[::-1].index("images")] = "labels"
    return Path(*folders, f"{image.stem}.txt")


def read(collection: Collection, path: Path) -> Dataset:
    config, matcher, finder = read_config(path), Matcher(collection, [path]), FileFinder()
    split_of, used = config.images(), set()
    if not any(image and absolute(image) in split_of for image in collection.paths()):
        beside = read_config(path, moved=True)
        config, split_of = (beside, listed) if (listed := beside.images()) else (config, split_of)
    for position, sample in enumerate(collection.samples):
        if not isinstance(sample.content, Path):
            continue
        image = Path(absolute(sample.content))
        tries = [
            finder.find(Path(), str(p)) for p in (_label_path(image), image.with_suffix(".txt"))
        ]
        file = next(filter(Path.is_file, tries), None)
        if file is None and split_of and absolute(image) not in split_of:
            continue
        # A listed image without a label file is background.
        lines = read_text(file).splitlines() if file else []
        rows = {n: line.split() for n, line in enumerate(lines, 1) if line.split("#")[0].strip()}
        objects = []
        for number, cells in rows.items():
            annotation, fault = _annotation(cells, config, f"{image.stem}.txt, line {number}")
            objects.append(annotation)
            if fault:
                matcher.note(sample.name, f"{annotation.where}: {fault}")
        used |= {file} if file else set()
        matcher.matched[position] = replace(
            sample,
            label=None,
            split=split_of.get(absolute(image), sample.split),
            objects=tuple(objects),
            frame=_UNIT_FRAME,
            record=list(rows.values()),
        )
    if not used:
        raise MirrorscopeError(
            f"No label files found for {path}. Keep them in labels/, beside images/. "
            "For an archive, this file must be inside it too."
        )
    for folder in sorted({file.parent for file in used if "labels" in file.parts}):
        for orphan in sorted(set(folder.glob("*.txt")) - used - {folder / "classes.txt"}):
            if not orphan.name.startswith("."):
                matcher.note(f"{folder.name}/{orphan.name}", "no such image")
    root = Path(os.path.commonpath([collection.common_folder(), *(f.parent for f in used)]))
    skeletons = (config.skeleton,) if config.skeleton else ()
    return matcher.dataset(
        path.name, root=root, skeletons=skeletons, write_labels=partial(_write, config)
    )


def _is_polygon(coordinates: Sequence[float], config: Config) -> bool:
    return config.skeleton is None and len(coordinates) >= 6 and len(coordinates) % 2 == 0


def _annotation(cells: list[str], config: Config, where: str) -> tuple[Annotation, str | None]:
    values = numbers(cells)
    if values is None:
        return Annotation(None, None, where), "not a row of numbers"
    label = config.names.get(int(values[0])) if values[0].is_integer() else None
    fault = None if label else f"unknown class id {cells[0]}"
    rest, extra = values[1:], config.skeleton.count * config.stride if config.skeleton else 0
    if _is_polygon(rest, config):
        xs, ys = rest[::2], rest[1::2]
        return Annotation(label, (min(xs), min(ys), max(xs), max(ys)), where), fault
    if len(rest) - extra not in (4, 5):  # A fifth number is a confidence.
        return Annotation(label, None, where), f"{len(values)} numbers, not {5 + extra}"
    x, y, width, height = rest[:4]
    box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    points = keypoint_array(rest[4 : 4 + extra], config.stride) if extra else None
    return Annotation(label, box, where, points), fault


def _write(
    config: Config, copies: Sequence[FlippedCopy], mirror: Mirror, out: Path
) -> dict[Path, bytes]:
    files = {
        _label_path(copy.path): "".join(
            _flipped_line(cells, config, mirror) for cells in copy.sample.record
        ).encode()
        for copy in copies
    }

    def from_out(places: list[Path]) -> list[str]:
        return [
            Path(os.path.relpath(place.resolve(), out.resolve())).as_posix() for place in places
        ]

    # Ready to train on: the originals where they lie, and the copies. Folders are read recursively.
    folders = {copy.path.parent for copy in copies}
    tops = sorted(f.as_posix() for f in folders if not folders.intersection(f.parents))
    content: dict[str, Any] = {s: from_out(places) for s, places in config.splits.items() if places}
    content["train"] = [*content.get("train", []), *tops]
    content["names"] = config.names
    if config.skeleton:
        content["kpt_shape"] = [config.skeleton.count, config.stride]
        order = next(iter(mirror.flip_idx.values()), None)
        if flip_idx := order if mirror.transform.is_mirror else config.skeleton.declared:
            content["flip_idx"] = list(flip_idx)
    files[Path(config.path.name)] = yaml.safe_dump(
        content, sort_keys=False, allow_unicode=True
    ).encode()
    return files


def _flipped_line(cells: list[str], config: Config, mirror: Mirror) -> str:
    number, *rest = numbers(cells) or []
    label = config.names[int(number)]
    if mirror.labels[label] != label:
        number = class_id(
            {name: n for n, name in config.names.items()}, mirror.labels[label], config.path
        )
    if _is_polygon(rest, config):
        rest = mirror.points(rest, _UNIT_FRAME)
    else:
        rest[:2] = mirror.points(rest[:2], _UNIT_FRAME)
    if config.skeleton:
        points = slice(4, 4 + config.skeleton.count * config.stride)
        rest[points] = mirror.keypoints(label, rest[points], config.stride, _UNIT_FRAME)
    return " ".join(f"{value:.8f}".rstrip("0").rstrip(".") for value in (number, *rest)) + "\n"
