"""Load a sample into the annotation model, in the forms that data loaders build."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from mirrorscope.datasets import annotations as model
from mirrorscope.datasets.annotations import ClassList, Tree
from mirrorscope.datasets.fields import OBJECT_LISTS, Conventions, typed
from mirrorscope.datasets.sides import words
from mirrorscope.datasets.unknown import MASK_WORDS, VECTOR_MAP_WORDS, is_empty
from mirrorscope.datasets.values import as_array, is_tensor, torchvision_kind
from mirrorscope.errors import UsageError
from mirrorscope.transforms import BoxFormat

Size = tuple[int, int]

TARGET = "target"
_IMAGE_KEYS = ("image", "img", "pixel_values", "jpg", "png")
_LABEL_KEYS = ("labels", "label", "class_labels", "cls")
_OBJECT_KEYS = {"boxes", "bboxes", "bbox", "masks", "keypoints"}
_RASTER_WORDS = {*MASK_WORDS, *VECTOR_MAP_WORDS, "image", "images", "img", "depth"}


@dataclass(frozen=True)
class Loader:
    """How a loader writes its targets. `settled` are the fields that must not be given a type.

    `layout` is for `boxes` and `bboxes`, and for COCO's `bbox` only if it was `stated`.
    """

    ids: ClassList
    layout: BoxFormat = "xyxy"
    stated: bool = False
    normalized: bool = False
    settled: Collection[str] = ()


def is_raster(value: Any) -> bool:
    return isinstance(value, Image.Image) or (
        (is_tensor(value) or isinstance(value, np.ndarray)) and value.ndim >= 2
    )


def image_in(sample: Mapping[str, Any]) -> Any:
    pictures = (
        v for v in sample.values() if isinstance(v, Image.Image) or torchvision_kind(v) == "Image"
    )
    image = next((sample[key] for key in _IMAGE_KEYS if key in sample), next(pictures, None))
    while isinstance(image, list | tuple | Mapping) and image:
        image = next(iter(image.values() if isinstance(image, Mapping) else image))
    return image


def size_of(image: Any) -> Size:
    """Tensors are (..., H, W), and arrays (H, W) or (H, W, C)."""
    if isinstance(image, Image.Image):
        return image.size
    if not is_raster(image):
        raise UsageError("Pass a PIL image, an array or a tensor first, or a dict with 'image'.")
    if not is_tensor(image) and (image.ndim > 3 or image.shape[0] <= 4 < [*image.shape, 0][2]):
        raise UsageError(
            f"An array of shape {image.shape} is not (H, W, C). Move its channels last."
        )
    height, width = image.shape[-2:] if is_tensor(image) else image.shape[:2]
    return int(width), int(height)


def as_fields(target: Any, loader: Loader) -> dict[str, Any]:
    """A target that is no dict, under the key that says what it is."""
    if isinstance(target, list | tuple) and all(isinstance(item, Mapping) for item in target):
        return {"annotations": target}
    if is_raster(target) and torchvision_kind(target) not in ("BoundingBoxes", "KeyPoints"):
        return {"class_mask": target}
    if len(loader.settled) == 1 and not loader.ids.names and not isinstance(target, str):
        return {next(iter(loader.settled)): target}
    return {TARGET: target}


def typed_sample(sample: Mapping[str, Any], size: Size, loader: Loader) -> dict[str, Tree]:
    # torchvision's VOCDetection gives the XML file, in which pixels count from 1.
    voc = isinstance(sample.get("annotation"), Mapping)
    layout = loader.layout if loader.stated else None
    conventions = Conventions(loader.ids, layout=layout, origin=int(voc))
    return typed(
        _Typer(size, loader, sample).record(sample, ""), conventions, classes=not loader.settled
    )


def has_labels(tree: Mapping[str, Tree], loader: Loader) -> bool:
    labelled = any(model.find(tree, (model.Classes, model.MultiHot)))
    masked = any(raster.ids for raster in model.find(tree, model.Raster))
    named = any(key in OBJECT_LISTS or key in loader.settled for key, _ in _items(tree))
    # torchvision gives an image without objects nothing but its id.
    return labelled or masked or named or tree.keys() == {"image", "image_id"}


class _Typer:
    """Types what only arrays and tensors can be. `fields.typed` does the rest by name."""

    def __init__(self, size: Size, loader: Loader, sample: Mapping[str, Any]) -> None:
        self._size, self._loader = size, loader
        self._has_objects = any(
            key in _OBJECT_KEYS or torchvision_kind(value) in ("BoundingBoxes", "KeyPoints")
            for key, value in _items(sample)
        )
        labels = (*_LABEL_KEYS, TARGET, "category", "category_id", *OBJECT_LISTS, "class_mask")
        self._has_labels = any(key in labels for key, _ in _items(sample))

    def record(self, record: Mapping[Any, Any], parent: str, above: Any = None) -> dict[Any, Tree]:
        tree = dict(record)
        for key in (*_LABEL_KEYS, TARGET):
            value = record.get(key)
            plain = parent not in OBJECT_LISTS and key not in self._loader.settled
            if (
                plain
                and value is not None
                and not isinstance(value, Mapping)
                and not self._covers(value)
            ):
                tree[key] = self._labels(key, value)
        classes = next((leaf for leaf in tree.values() if isinstance(leaf, model.Classes)), above)
        for key, value in tree.items():
            if not isinstance(value, model.Typed) and key not in self._loader.settled:
                tree[key] = self._value(str(key), value, parent, classes)
        return tree

    def _labels(self, key: str, value: Any) -> Tree:
        values, ids = as_array(value), self._loader.ids
        if values.dtype.kind in "UO":
            return model.Classes(value)
        count = len(ids.names)
        weights = values.shape == (count,) and count > 1 and ((values >= 0) & (values <= 1)).all()
        # Two whole numbers under "labels" are as likely to be two objects.
        evident = values.dtype.kind in "fb" or count > 2 or key != "labels"
        if weights and evident and not self._has_objects:
            classes = ClassList.of([ids.names.get(str(n)) for n in range(count)], ids.source)
            names = zip(classes.names.values(), values, strict=True)
            return model.MultiHot(value, classes, tuple(n for n, weight in names if n and weight))
        return model.Classes(value, ids)

    def _value(self, key: str, value: Any, parent: str, classes: model.Classes | None) -> Tree:
        kind, loader = torchvision_kind(value), self._loader
        names = classes.names() if classes else []
        if kind == "BoundingBoxes":
            return model.TorchvisionBoxes(value)
        if kind == "KeyPoints":
            frame = value.canvas_size[::-1]
            return model.Keypoints(value, 2, names, origin=-1, frame=frame, zero_is_missing=False)
        if isinstance(value, Mapping):
            return value if "counts" in value else self.record(value, key, classes)
        if value is not None and parent not in OBJECT_LISTS:
            if key in ("boxes", "bboxes"):
                return model.Boxes(value, loader.layout)
            if key == "keypoints" and (points := as_array(value)).ndim >= 2:
                if points.size and points.shape[-1] not in (2, 3):
                    raise UsageError(
                        f"Keypoints of shape {points.shape} must be (objects, keypoints, 2 or 3)."
                    )
                stride = points.shape[-1] if points.size else 3
                return model.Keypoints(value, stride, names, origin=0 if loader.normalized else -1)
        if key in ("mask", "class_mask") and isinstance(value, list) and np.ndim(value[:1]) == 2:
            return self._raster(key, value, len(names))
        if isinstance(value, list | tuple):
            if key == "masks" and all(isinstance(mask, list) for mask in value):
                return [model.Raster(mask) for mask in value]
            own = [self._value(key, item, OBJECT_LISTS[0], classes) for item in value]
            return (
                own
                if isinstance(value, list)
                else model.Encoded(own, getattr(value, "_make", tuple))
            )
        named = not _RASTER_WORDS.isdisjoint(words(key)) and key not in _LABEL_KEYS
        if is_raster(value) and (kind or named or self._covers(value)) and not is_empty(value):
            return self._raster(key, value, len(names))
        return value

    def _covers(self, value: Any) -> bool:
        """Whether it has a value for each pixel, or is a picture of some other size."""
        if not is_raster(value) or isinstance(value, Image.Image):
            return isinstance(value, Image.Image)
        shape, own = tuple(value.shape), self._size[::-1]
        return (
            own in (shape[:2], shape[-2:])
            or torchvision_kind(value) == "Mask"
            or min(shape[-2:]) > 4
        )

    def _raster(self, key: str, value: Any, objects: int) -> Tree:
        own = set(words(key))
        raster = model.Raster(value, self._rows_axis(value, objects, plural=key.endswith("s")))
        if own & VECTOR_MAP_WORDS:
            why = f"The values of {key} point somewhere. Flip it yourself, or drop it first."
            return model.Unclear(value, why)
        semantic = own & {"class", "semantic", "sem", "label", "labels", "annotation", TARGET}
        alone = own & MASK_WORDS and not self._has_labels and key != "masks"
        return (
            model.Raster(value, raster.rows_axis, self._loader.ids) if semantic or alone else raster
        )

    def _rows_axis(self, value: Any, objects: int, *, plural: bool) -> int:
        """An array of three axes is (H, W, C) or a stack (N, H, W), perhaps of smaller masks."""
        if not isinstance(value, np.ndarray) or value.ndim == 2:
            return 0
        first, last = (shape == self._size[::-1] for shape in (value.shape[:2], value.shape[-2:]))
        if plural and value.shape[0] == objects:
            stacked = last or not first
        elif first != last:
            stacked = last
        else:
            stacked = value.shape[-1] != objects if plural else not first and value.shape[-1] > 4
        return value.ndim - 2 if stacked else 0


def _items(tree: Any) -> list[tuple[Any, Any]]:
    if isinstance(tree, Mapping):
        return [pair for key, value in tree.items() for pair in [(key, value), *_items(value)]]
    nested = isinstance(tree, list | tuple) and tree and not isinstance(tree[0], int | float | list)
    return [pair for item in tree for pair in [(None, item), *_items(item)]] if nested else []
