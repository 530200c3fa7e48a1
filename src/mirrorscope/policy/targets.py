"""Reflect images, masks, boxes and keypoints, keeping the type that each came in."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mirrorscope.errors import UsageError
from mirrorscope.transforms import BoxFormat, Transform

Size: TypeAlias = tuple[int, int]
"""Width and height."""


def is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def torchvision_kind(value: Any) -> str | None:
    """Image, Mask, BoundingBoxes or KeyPoints for torchvision's typed tensors."""
    return type(value).__name__ if type(value).__module__.startswith("torchvision.") else None


def as_array(value: Any) -> NDArray[Any]:
    return value.detach().cpu().numpy() if is_tensor(value) else np.asarray(value)


def like(original: Any, values: NDArray[Any]) -> Any:
    """`values` in the type of `original`."""
    if is_tensor(original):
        tensor = original.new_tensor(values)
        if torchvision_kind(original):
            return sys.modules["torchvision.tv_tensors"].wrap(tensor, like=original)
        return tensor
    if isinstance(original, np.ndarray | np.generic):
        # A swapped name may be longer than any that the array has room for.
        kept = values.astype(str if original.dtype.kind == "U" else original.dtype)
        return kept if isinstance(original, np.ndarray) else kept[()]
    if isinstance(original, Image.Image):
        image = original.copy()
        image.putdata(values.ravel().tolist())
        return image
    return tuple(values.tolist()) if isinstance(original, tuple) else values.tolist()


def size_of(image: Any) -> Size:
    """Tensors are (..., H, W), and arrays (H, W) or (H, W, C)."""
    if isinstance(image, Image.Image):
        return image.size
    if not (is_tensor(image) or isinstance(image, np.ndarray)) or image.ndim < 2:
        raise UsageError("Pass a PIL image, an array or a tensor first, or a dict with 'image'.")
    if (
        not is_tensor(image)
        and image.ndim > 2
        and (image.ndim > 3 or image.shape[0] <= 4 < image.shape[2])
    ):
        raise UsageError(
            f"An array of shape {image.shape} is not (H, W, C). Move its channels last."
        )
    height, width = image.shape[-2:] if is_tensor(image) else image.shape[:2]
    return int(width), int(height)


def flip_pixels(value: Any, transform: Transform, size: Size) -> Any:
    """An image, a mask or a stack of masks."""
    if isinstance(value, Image.Image):
        return transform.image(value)
    if isinstance(value, list | tuple):
        return type(value)(
            flip_pixels(np.asarray(m) if isinstance(m, list) else m, transform, size) for m in value
        )
    if is_tensor(value):
        flipped = value.flip([-1] * transform.reverses_x + [-2] * transform.reverses_y)
        wrap = torchvision_kind(value) and sys.modules["torchvision.tv_tensors"].wrap
        return wrap(flipped, like=value) if wrap else flipped
    stacked = value.shape[:2] != size[::-1] and value.shape[-2:] == size[::-1]
    return transform.array(value, rows_axis=value.ndim - 2 if stacked else 0).copy()


def _by_torchvision(value: Any, transform: Transform) -> Any:
    """Typed tensors know their own format and canvas."""
    from torchvision.transforms.v2 import functional

    steps: list[Callable[[Any], Any]] = [functional.horizontal_flip] * transform.reverses_x
    for step in steps + [functional.vertical_flip] * transform.reverses_y:
        value = step(value)
    return value


def flip_boxes(boxes: Any, transform: Transform, frame: Sequence[float], layout: BoxFormat) -> Any:
    if torchvision_kind(boxes):
        return _by_torchvision(boxes, transform)
    values = np.array(as_array(boxes))
    if not values.size:
        return boxes
    if values.shape[-1] != 4:
        raise UsageError(f"Boxes need 4 numbers each, not {values.shape[-1]}. Pass labels apart.")
    return like(boxes, transform.boxes(values, frame, layout))


def flip_keypoints(
    keypoints: Any, transform: Transform, last: Sequence[float], orders: Sequence[Sequence[int]]
) -> Any:
    """`last` is the largest x and y, and `orders` holds each object's flip_idx."""
    if torchvision_kind(keypoints):
        values = as_array(_by_torchvision(keypoints, transform))
    else:
        values = np.array(as_array(keypoints))
        if not values.size:
            return keypoints
        marked = (
            (values[..., 2] > 0) | values[..., :2].any(axis=-1) if values.shape[-1] == 3 else True
        )
        moved = transform.points(values[..., :2], last)
        values[..., :2] = np.where(np.expand_dims(marked, -1), moved, 0)
    points = values.reshape(-1, values.shape[-1])
    if values.shape[-1] not in (2, 3) or len(points) != sum(map(len, orders)):
        raise UsageError(
            f"Keypoints of shape {values.shape} do not fit the flip_idx of {len(orders)} labels. "
            "Pass (objects, keypoints, 2 or 3)."
        )
    starts = np.cumsum([0, *map(len, orders)])
    moves = [start + index for start, order in zip(starts, orders, strict=False) for index in order]
    return like(keypoints, points[moves].reshape(values.shape))
