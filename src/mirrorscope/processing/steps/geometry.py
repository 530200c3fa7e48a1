"""Steps that move pixels: resizing, cropping and a lens's colour fringes."""

from typing import Literal, TypeAlias

import numpy as np
from PIL import Image
from scipy import ndimage

from mirrorscope.arrays import Pixels

PillowFilter: TypeAlias = Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"]
OpenCVFilter: TypeAlias = Literal[
    "nearest", "nearest-exact", "linear", "linear-exact", "cubic", "area", "lanczos4"
]


def _new_size(pixels: Pixels, scale: float, size: int) -> tuple[int, int]:
    height, width = (size or max(1, round(side * scale)) for side in pixels.shape[:2])
    return width, height


def resize(
    pixels: Pixels, *, scale: float = 0.5, size: int = 0, filter: PillowFilter = "bilinear"
) -> Pixels:
    """Resize with Pillow, by `scale` or to a square of side `size`."""
    method = Image.Resampling[filter.upper()]
    return np.asarray(Image.fromarray(pixels).resize(_new_size(pixels, scale, size), method))


def opencv_resize(
    pixels: Pixels, *, scale: float = 0.5, size: int = 0, filter: OpenCVFilter = "linear"
) -> Pixels:
    """Resize with OpenCV, by `scale` or to a square of side `size`."""
    import cv2

    method = getattr(cv2, f"INTER_{filter.upper().replace('-', '_')}")
    return np.asarray(cv2.resize(pixels, _new_size(pixels, scale, size), interpolation=method))


def centre_crop(pixels: Pixels, *, size: int = 64) -> Pixels:
    """The central square. An odd margin leaves its spare pixel on the right or at the bottom."""
    top, left = (max(0, side - size) // 2 for side in pixels.shape[:2])
    return pixels[top : top + size, left : left + size]


def random_crop(pixels: Pixels, random: np.random.Generator, *, size: int = 64) -> Pixels:
    """A square at any offset, all equally likely."""
    top, left = (random.integers(max(0, side - size) + 1) for side in pixels.shape[:2])
    return pixels[top : top + size, left : left + size]


def aberration(pixels: Pixels, *, strength: float = 0.01) -> Pixels:
    """Magnify red about the centre by `strength`, and shrink blue by as much."""
    centre = (np.array(pixels.shape[:2]) - 1) / 2
    fringed = pixels.copy()
    for channel, zoom in ((0, 1 + strength), (2, 1 / (1 + strength))):
        plane = ndimage.affine_transform(
            pixels[..., channel], np.eye(2) / zoom, centre - centre / zoom, None, float, 1, "mirror"
        )
        fringed[..., channel] = np.rint(np.round(plane, 7))
    return fringed
