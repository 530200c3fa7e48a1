"""The three transforms under study. Each is its own inverse."""

from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from mirrorscope.errors import require_choice

Transform: TypeAlias = Literal["hflip", "vflip", "rot180"]
Axis: TypeAlias = Literal["left-right", "up-down", "both"]
ArrayT = TypeVar("ArrayT", bound=NDArray[Any])

_REVERSED_AXES: dict[Transform, tuple[int, ...]] = {"hflip": (1,), "vflip": (0,), "rot180": (0, 1)}
TRANSFORM_OF_AXIS: dict[Axis, Transform] = {
    "left-right": "hflip",
    "up-down": "vflip",
    "both": "rot180",
}


def check_transform(transform: Transform) -> None:
    require_choice("transform", transform, Transform)


def reverses_x(transform: Transform) -> bool:
    return 1 in _REVERSED_AXES[transform]


def reverses_y(transform: Transform) -> bool:
    return 0 in _REVERSED_AXES[transform]


def reflect(array: ArrayT, transform: Transform, *, rows_axis: int = 0) -> ArrayT:
    """A reflected view of an array whose rows are `rows_axis` and whose columns come next."""
    axes = tuple(rows_axis + axis for axis in _REVERSED_AXES[transform])
    return np.flip(array, axes)


def with_reflection(image: NDArray[Any], transform: Transform) -> NDArray[Any]:
    """The batch (2, H, W, 3) of an image and its reflection."""
    pair = np.empty((2, *image.shape), image.dtype)
    pair[0] = image
    for channel in range(image.shape[2]):  # Three times as fast as reversing whole pixels.
        pair[1, ..., channel] = reflect(image[..., channel], transform)
    return pair
