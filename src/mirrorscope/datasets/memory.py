"""Data sets that are already in memory: torchvision's, Hugging Face's, and data frames."""

import io
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mirrorscope.datasets import annotations as model
from mirrorscope.datasets import masks
from mirrorscope.datasets.annotations import ClassList
from mirrorscope.datasets.box_layouts import are_normalised, fitting_layout
from mirrorscope.datasets.columns import Columns
from mirrorscope.datasets.fields import Conventions
from mirrorscope.datasets.model import Dataset
from mirrorscope.datasets.objects import objects_under
from mirrorscope.datasets.sides import words
from mirrorscope.datasets.targets import Loader, as_fields, image_in, is_raster, typed_sample
from mirrorscope.datasets.unknown import MASK_WORDS
from mirrorscope.datasets.values import as_array, is_tensor, per_image
from mirrorscope.errors import ImageError, MirrorscopeError, Problem, UsageError
from mirrorscope.images.decode import Content, decode
from mirrorscope.images.samples import Sample, label_text, table_name
from mirrorscope.images.sources.collection import images_in
from mirrorscope.images.sources.folders import split_in_table
from mirrorscope.images.sources.parquet import ObjectsRow, feature_classes
from mirrorscope.images.stored import Blob, Stored
from mirrorscope.storage.spreadsheets import column_names

_HELD_BYTES = 2**30
_ROW = Path("row")


def read(source: Any, column: str | None) -> Dataset | None:
    """None for any other kind of source."""
    if isinstance(source, Mapping) and all(hasattr(part, "features") for part in source.values()):
        samples = [
            replace(sample, name=f"{name}/{sample.name}", split=split_in_table(str(name)))
            for name, part in source.items()
            for sample in _hugging_face(part, column)
        ]
    elif hasattr(source, "features") and hasattr(source, "with_format"):
        samples = _hugging_face(source, column)
    elif hasattr(source, "to_dicts"):
        samples = _frame(source.to_dicts(), column)
    elif hasattr(source, "to_dict") and hasattr(source, "columns"):
        samples = _frame(source.to_dict("records"), column)
    elif _yields_pairs(source):
        samples = _pairs(source)
    else:
        return None
    if not samples:
        raise MirrorscopeError("The data set is empty. Pass one that holds images.")
    return _dataset(samples, "images")


def with_labels(dataset: Dataset, labels: Iterable[Any]) -> Dataset:
    """One label per image: a class, a list of classes, a number, or a target of a loader."""
    given = per_image(labels, len(dataset.samples), "labels")
    bare = [Sample(s.name, s.content, group=s.group, split=s.split) for s in dataset.samples]
    return replace(_dataset(_with_targets(bare, given, None), dataset.title), root=dataset.root)


def with_objects(samples: list[Sample]) -> list[Sample]:
    """Read the objects that a Parquet file holds beside its images."""
    boxed = [sample for sample in samples if isinstance(sample.record, ObjectsRow)]
    if not boxed:
        return samples
    rows, names = [sample.record.cells for sample in boxed], boxed[0].record.names
    read = dict(zip(boxed, _with_rows(boxed, rows, None, names), strict=True))
    return [read.get(sample, sample) for sample in samples]


def _dataset(samples: list[Sample], title: str) -> Dataset:
    faults = ((s.name, o) for s in samples for o in s.objects or () if o.fault)
    problems = tuple(Problem(name, f"{o.where}: {o.fault}") for name, o in faults)
    return Dataset(samples, title, problems=problems, label_source="the data set")


@dataclass(frozen=True, eq=False)
class _Cell(Stored):
    """An image of a Hugging Face data set, which stays on disk until it is needed."""

    table: Any
    row: int
    suffix: str = ""

    def read(self) -> bytes:
        content = _content(next(iter(self.table[self.row].values())))
        if not isinstance(content, Path | Stored):
            raise ImageError("its row holds no image; leave it out")
        with content.open("rb") as file:
            return file.read()


@dataclass(frozen=True, eq=False)
class _Item(Stored):
    """An image that is asked for again when it is needed, since there is no room to hold it."""

    source: Any
    index: int
    suffix: str = ""

    def read(self) -> bytes:
        buffer = io.BytesIO()
        decode(_content(_image_and_target(self.source[self.index])[0])).rgb.save(buffer, "PPM")
        return buffer.getvalue()


def _content(value: Any) -> Content:
    if isinstance(value, Mapping):
        value = value.get("bytes") or value.get("path")
    if isinstance(value, str | os.PathLike | bytes | None):
        return Blob(value or b"") if isinstance(value, bytes | None) else Path(value)
    return images_in(value)[0]


def _hugging_face(source: Any, column: str | None) -> list[Sample]:
    if not hasattr(source, "__len__"):
        raise UsageError("A streamed data set has no order to sample from. Load it, or a slice.")
    source = source.with_format(None)
    pictures = [name for name, kind in source.features.items() if type(kind).__name__ == "Image"]
    if not pictures:
        return _frame(source.to_list(), column, feature_classes(source.features.to_dict()))
    main = min(pictures, key=lambda name: not MASK_WORDS.isdisjoint(words(name)))
    encoded = source.select_columns(main).cast_column(
        main, type(source.features[main])(decode=False)
    )
    others = source.remove_columns(pictures) if len(pictures) < len(source.features) else None
    split = split_in_table(str(source.split or "").partition("[")[0])
    samples = [Sample(f"#{n}", _Cell(encoded, n), split=split) for n in range(len(source))]
    rows = others.to_list() if others else [{}] * len(samples)
    samples = _with_rows(samples, rows, column, feature_classes(source.features.to_dict()))
    for name in (n for n in pictures if n != main and not MASK_WORDS.isdisjoint(words(n))):
        own = (row[name] for row in source.select_columns(name))
        samples = [_with_mask(s, mask, None) for s, mask in zip(samples, own, strict=True)]
    return samples


def _frame(
    rows: list[dict[Any, Any]], column: str | None, names: Mapping[str, Any] | None = None
) -> list[Sample]:
    keys = list(rows[0]) if rows else []
    plain = column_names(map(str, keys))
    if rows and "file" not in plain:
        raise UsageError("The frame has no column of images. Name one 'file' or 'image'.")
    samples, cells = [], []
    for number, row in enumerate(rows):
        content = _content(row[key := keys[plain.index("file")]])
        name = table_name(content.as_posix()) if isinstance(content, Path) else f"#{number}"
        samples.append(Sample(name, content))
        cells.append({str(k): _as_python(v) for k, v in row.items() if k != key})
    by_name: dict[str, Sample] = {}
    for sample in _with_rows(samples, cells, column, names or {}):  # One row may be one box.
        earlier = by_name.setdefault(sample.name, sample)
        if earlier is not sample and sample.objects is not None:
            by_name[sample.name] = replace(
                earlier, objects=(*(earlier.objects or ()), *sample.objects)
            )
        elif earlier.labels() != sample.labels():
            by_name[sample.name] = replace(earlier, label=None, tags=None)
    return list(by_name.values())


def _as_python(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_python(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic) or is_tensor(value):
        value = as_array(value).tolist()
    if isinstance(value, list | tuple):
        return list(map(_as_python, value))
    return None if label_text(value) in ("nan", "<NA>") and not isinstance(value, str) else value


def _with_rows(
    samples: Sequence[Sample], rows: list[Any], column: str | None, names: Mapping[str, Any]
) -> list[Sample]:
    ids = {key: ClassList.of(own, "the data set") for key, own in names.items()}
    columns = Columns(rows, Conventions(ids_of=ids), label=column, guess_label=True)

    def labelled(sample: Sample, row: Any) -> Sample:
        found = columns.labels(row, "its row")
        about = {name: value for name, value in found.about.items() if value is not None}
        objects = None if found.objects is None else tuple(found.objects)
        return replace(sample, objects=objects, record={_ROW: found.tree}, **about)

    read = list(map(labelled, samples, rows))
    frame = (1, 1) if are_normalised(read) else None
    if (layout := fitting_layout(read)) != "xywh":
        columns.with_layout(layout)
        read = list(map(labelled, samples, rows))
    return [replace(sample, frame=frame) for sample in read] if frame else read


def _yields_pairs(source: Any) -> bool:
    indexed = hasattr(source, "__getitem__") and hasattr(source, "__len__")
    if not indexed or isinstance(source, str | bytes | np.ndarray | Mapping) or is_tensor(source):
        return False
    if isinstance(source, list | tuple):
        return bool(source) and isinstance(source[0], tuple | Mapping)
    return not isinstance(source, Iterable) or hasattr(source, "classes")


def _image_and_target(item: Any) -> tuple[Any, Any]:
    if isinstance(item, Mapping):
        image = image_in(item)
        return image, {key: value for key, value in item.items() if value is not image}
    return (
        (item[0], item[1] if len(item) > 1 else None)
        if isinstance(item, tuple | list)
        else (item, None)
    )


def class_names_of(source: Any) -> Sequence[str] | Mapping[int, str] | None:
    """As torchvision's data sets and their wrappers give them."""
    if classes := getattr(source, "classes", None):
        return classes
    if hasattr(source, "coco"):
        return {number: category["name"] for number, category in source.coco.cats.items()}
    if hasattr(getattr(source, "features", None), "to_dict"):
        lists = list(feature_classes(source.features.to_dict()).values())
        return lists[0] if len(lists) == 1 else None
    inner = getattr(source, "dataset", None) or next(iter(getattr(source, "datasets", ())), None)
    return None if inner is None else class_names_of(inner)


def _untransformed(source: Any) -> Any:
    """The audit is about the data, and a random flip in the pipeline would hide what it seeks."""
    if hasattr(source, "indices") and hasattr(source, "dataset"):
        source = copy(source)
        source.dataset = _untransformed(source.dataset)
    elif type(source).__module__.startswith("torchvision.datasets"):
        source = copy(source)
        source.transform = source.target_transform = source.transforms = None
    return source


def _pairs(source: Any) -> list[Sample]:
    names, source = class_names_of(source), _untransformed(source)
    inner, order = source, range(len(source))
    if hasattr(source, "indices") and hasattr(source, "dataset"):
        inner, order = source.dataset, source.indices
    if type(inner).__module__ == "torchvision.datasets.folder":
        paths, targets = zip(*(inner.samples[n] for n in order), strict=True)
        own = (table_name(Path(path).relative_to(inner.root).as_posix()) for path in paths)
        return _with_targets(list(map(Sample, own, map(Path, paths))), targets, names)
    samples, given, held = [], [], 0
    for index in range(len(source)):
        image, target = _image_and_target(source[index])
        content = _content(image)
        held += (
            3 * math.prod(content.size)
            if isinstance(content, Image.Image)
            else getattr(content, "nbytes", 0)
        )
        samples.append(Sample(f"#{index}", content if held < _HELD_BYTES else _Item(source, index)))
        if is_raster(target) and not isinstance(target, Mapping):
            samples[-1], target = _with_mask(samples[-1], target, names), None
        given.append(target)
    return _with_targets(samples, given, names)


def _with_targets(samples: Sequence[Sample], targets: Sequence[Any], names: Any) -> list[Sample]:
    ids = None if names is None else ClassList.of(_clean(names), "the data set's classes")
    plain = [None if isinstance(t, Mapping) or is_raster(t) else _as_python(t) for t in targets]
    if all(t is None or isinstance(t, str | int | float) for t in plain) and any(
        t is not None for t in plain
    ):
        own = {"label": ids.names} if ids else {}
        return _with_rows(samples, [{"label": target} for target in plain], None, own)
    return [
        s if t is None else _with_target(s, t, ids) for s, t in zip(samples, targets, strict=True)
    ]


def _clean(names: Any) -> dict[Any, str | None]:
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    return {number: label_text(name) or None for number, name in pairs}


def _with_target(sample: Sample, target: Any, ids: ClassList | None) -> Sample:
    if is_raster(target):
        return _with_mask(sample, target, ids and ids.names)
    loader = Loader(ids or ClassList(_Numbers(), "the data set"))
    fields = target if isinstance(target, Mapping) else as_fields(target, loader, (0, 0))
    tree = typed_sample(fields, (0, 0), loader)
    objects, whole = objects_under(tree.get("annotation", tree), "its target")
    names: list[Any] = []
    for leaf in tree.values() if whole else ():
        names += leaf.present if isinstance(leaf, model.MultiHot) else []
        names += leaf.names() if isinstance(leaf, model.Classes) else []
    single = len(names) == 1 and isinstance(target, Mapping)
    return replace(
        sample,
        label=names[0] if single else None,
        tags=None if single or objects is not None or None in names else tuple(names),
        objects=None if objects is None else tuple(objects),
        record={_ROW: tree},
    )


class _Numbers(dict[str, str]):
    """Classes without names are their numbers."""

    def get(self, key: str, default: Any = None) -> str:
        return key

    def __contains__(self, key: object) -> bool:
        return str(key).isdecimal()


def _with_mask(sample: Sample, mask: Any, names: Any) -> Sample:
    values = masks.values_of(mask) if isinstance(mask, Image.Image) else as_array(mask).squeeze()
    present = np.unique(values).tolist()
    if values.ndim != 2 or len(present) > masks.MOST_CLASSES:
        raise UsageError(
            f"A target of shape {values.shape} is no class mask. Pass (H, W) of numbers."
        )
    ids = ClassList.of(_clean(names or {v: v for v in present}), "the data set's classes")
    objects = masks.as_objects(masks.regions(values, present), ids, "its mask")
    return replace(sample, objects=tuple(objects), frame=values.shape[::-1])
