"""COCO JSON: boxes, polygons, run-length masks and keypoints."""

import json
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from mirrorscope.datasets.matching import Matcher
from mirrorscope.datasets.mirror import Mirror
from mirrorscope.datasets.model import Dataset, FlippedCopy, Skeleton, below, class_id
from mirrorscope.datasets.objects import box_from_corner, declared_frame, keypoint_array, numbers
from mirrorscope.errors import MirrorscopeError, one_line
from mirrorscope.images.samples import Annotation, label_text
from mirrorscope.images.sources.collection import Collection
from mirrorscope.images.sources.folders import split_named
from mirrorscope.storage.paths import with_slashes
from mirrorscope.storage.spreadsheets import read_text
from mirrorscope.transforms import Frame

_GLANCE_BYTES = 2**16


@dataclass(frozen=True, eq=False)
class _File:
    path: Path
    content: dict[str, Any]
    names: dict[str, str]


@dataclass(frozen=True)
class _Record:
    file: _File
    image: dict[str, Any]
    annotations: list[dict[str, Any]]


def looks_like_coco(path: Path) -> bool:
    """From the file's two ends, which spares parsing every JSON file in a data set."""
    try:
        with path.open("rb") as file:
            ends = file.read(_GLANCE_BYTES)
            file.seek(max(0, path.stat().st_size - _GLANCE_BYTES))
            ends = (ends + file.read()).replace(b"\0", b"")
    except OSError:
        return False
    return b'"category_id"' in ends and b'"image_id"' in ends and b'"score"' not in ends[:512]


def read(collection: Collection, paths: Sequence[Path]) -> Dataset:
    matcher = Matcher(collection, paths)
    skeletons: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for path in paths:
        try:
            file = _parse(path)
            _attach(file, matcher)
            for category in file.content["categories"]:
                if category.get("keypoints"):
                    name = file.names[_key(category["id"])]
                    skeletons[tuple(map(str, category["keypoints"]))][name] = None
        except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
            fault = f"it lacks {error}" if isinstance(error, KeyError) else one_line(error)
            raise MirrorscopeError(
                f"{path} is not valid COCO JSON: {fault}. "
                "It needs lists of images, annotations and categories."
            ) from None
    return matcher.dataset(
        paths[0].name,
        skeletons=tuple(Skeleton(tuple(c), len(names), names) for names, c in skeletons.items()),
        write_labels=partial(_write, collection.common_folder()),
    )


def _key(identifier: Any) -> str:
    """Tools write the same id as 1, 1.0 and "1"."""
    return str(identifier).strip().removesuffix(".0")


def _parse(path: Path) -> _File:
    content = json.loads(read_text(path))
    names = {_key(c["id"]): label_text(c["name"]) or _key(c["id"]) for c in content["categories"]}
    return _File(path, content, names)


def _attach(file: _File, matcher: Matcher) -> None:
    by_image = defaultdict(list)
    for annotation in file.content["annotations"]:
        by_image[_key(annotation.get("image_id"))].append(annotation)
    # instances_val2017.json describes the folder val2017.
    words = re.split(r"[^\w]|_", file.path.stem)
    tops = (file.path.parent, file.path.parent.parent)
    bases = [top / between / word for top in tops for between in ("", "images") for word in words]
    bases = [base for base in (*bases, file.path.parent) if base.is_dir()]
    split = next(filter(None, map(split_named, words)), None)
    repeated = 0
    for image in file.content["images"]:
        annotations = by_image.pop(_key(image["id"]), [])
        position = matcher.find(str(image["file_name"]).strip(), bases, file.path.name)
        if position is None or position in matcher.matched:
            repeated += position is not None
            continue
        sample = matcher.collection.samples[position]
        matcher.matched[position] = replace(
            sample,
            label=None,
            split=sample.split or split,
            objects=tuple(_annotation(file, a, sample.name, matcher) for a in annotations),
            frame=declared_frame(image.get("width"), image.get("height")),
            record=_Record(file, image, annotations),
        )
    if repeated:
        matcher.note(
            file.path.name, f"{repeated} of its images were annotated already, and stay so"
        )
    for identifier, orphans in by_image.items():
        matcher.note(
            file.path.name, f"{len(orphans)} annotations name the unlisted image id {identifier}"
        )


def _annotation(file: _File, entry: dict[str, Any], image: str, matcher: Matcher) -> Annotation:
    where = f"{file.path.name}, annotation {entry.get('id', 'without id')}"
    label, box = file.names.get(_key(entry.get("category_id"))), box_from_corner(entry.get("bbox"))
    if label is None:
        matcher.note(image, f"{where}: unknown class id {entry.get('category_id')}")
    flat = numbers(entry.get("keypoints") or [])
    outline = entry.get("segmentation")
    polygons = [numbers(polygon) for polygon in outline] if isinstance(outline, list) else []
    if box is None or flat is None or len(flat) % 3 or None in polygons:
        matcher.note(image, f"{where}: its bbox, keypoints or polygons are malformed")
        return Annotation(label, None, where)
    points = keypoint_array(flat, 3) if flat else None
    return Annotation(label, box, where, points, crowd=_key(entry.get("iscrowd")) in ("1", "True"))


def _write(
    root: Path, copies: Sequence[FlippedCopy], mirror: Mirror, out: Path
) -> dict[Path, bytes]:
    by_file: dict[_File, list[FlippedCopy]] = defaultdict(list)
    for copy in copies:
        by_file[copy.sample.record.file].append(copy)
    return {
        below(root, file.path): json.dumps(_flipped_file(file, own, mirror)).encode()
        for file, own in by_file.items()
    }


def _flipped_file(file: _File, copies: list[FlippedCopy], mirror: Mirror) -> dict[str, Any]:
    """Ids go on from the source's, so that the two files can be merged."""
    ids = {file.names[_key(c["id"])]: c["id"] for c in file.content["categories"]}
    first_image, first_annotation = (
        1 + max((int(key) for e in entries if (key := _key(e.get("id"))).isdecimal()), default=0)
        for entries in (file.content["images"], file.content["annotations"])
    )
    images, annotations = [], list[dict[str, Any]]()
    for image_id, copy in enumerate(copies, first_image):
        record = copy.sample.record
        name = PurePosixPath(with_slashes(record.image["file_name"].strip())).with_name(
            copy.path.name
        )
        portable = (
            name.as_posix() if copy.path.as_posix().endswith(str(name)) else copy.path.as_posix()
        )
        kept = {key: value for key, value in record.image.items() if not key.endswith("url")}
        images.append({**kept, "id": image_id, "file_name": portable})
        for entry in record.annotations:
            label = file.names[_key(entry["category_id"])]
            flipped = {**entry, "id": first_annotation + len(annotations), "image_id": image_id}
            if mirror.labels[label] != label:
                flipped["category_id"] = class_id(ids, mirror.labels[label], file.path)
            flipped["bbox"] = mirror.corner_and_size(numbers(entry["bbox"]) or [], copy.frame)
            if entry.get("segmentation"):
                flipped["segmentation"] = _flipped_outline(
                    entry["segmentation"], mirror, copy.frame
                )
            if flat := numbers(entry.get("keypoints")):
                moved = mirror.keypoints(label, flat, 3, copy.frame)
                flipped["keypoints"] = [int(v) if v == int(v) else v for v in moved]
            annotations.append(flipped)
    return {**file.content, "images": images, "annotations": annotations}


def _flipped_outline(outline: Any, mirror: Mirror, frame: Frame) -> Any:
    if isinstance(outline, list):
        return [mirror.points(numbers(polygon) or [], frame) for polygon in outline]
    from pycocotools import mask

    try:
        plain = isinstance(outline["counts"], list)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            pixels = mask.decode(mask.frPyObjects(outline, *outline["size"]) if plain else outline)
    except Exception as error:  # pycocotools raises bare Exceptions.
        raise MirrorscopeError(
            f"A run-length mask is damaged: {one_line(error)}. Repair it."
        ) from None
    turned = np.asfortranarray(mirror.transform.array(pixels))
    if not plain:
        return {**outline, "counts": mask.encode(turned)["counts"].decode()}
    # Runs go down the columns, and start with the background.
    changes = np.flatnonzero(np.diff(turned.ravel("F"), prepend=0))
    return {**outline, "counts": np.diff([0, *changes, turned.size]).tolist()}
