"""A camera's colour filter mosaic, and two ways to fill in the colours that it leaves out."""

from typing import Literal, TypeAlias

import numpy as np
from scipy import ndimage

from mirrorscope.arrays import Floats, Ints, Pixels

Pattern: TypeAlias = Literal["rggb", "bggr", "grbg", "gbrg"]
Method: TypeAlias = Literal["malvar", "bilinear"]


def _kernel(corner: list[list[float]], divisor: int) -> Floats:
    """A symmetric kernel from its top left quarter, centre included."""
    reach = len(corner) - 1
    return np.pad(np.array(corner, np.float32) / divisor, (0, reach), mode="reflect")


# Green at red or blue; red or blue from its neighbours in the row; the same from the diagonals.
_KERNELS: dict[Method, tuple[Floats, Floats, Floats]] = {
    "bilinear": (
        _kernel([[0, 1], [1, 0]], 4),
        _kernel([[0, 0], [1, 0]], 2),
        _kernel([[1, 0], [0, 0]], 4),
    ),
    # Malvar, He and Cutler (2004).
    "malvar": (
        _kernel([[0, 0, -1], [0, 0, 2], [-1, 2, 4]], 8),
        _kernel([[0, 0, 0.5], [0, -1, 0], [-1, 4, 5]], 8),
        _kernel([[0, 0, -1.5], [0, 2, 0], [-1.5, 0, 6]], 8),
    ),
}


def _channels(pattern: Pattern) -> Ints:
    return np.reshape(["rgb".index(letter) for letter in pattern], (2, 2))


def mosaic(pixels: Pixels, pattern: Pattern) -> Pixels:
    """(H, W): the one channel that the sensor records at each pixel."""
    raw = np.empty(pixels.shape[:2], np.uint8)
    for (row, column), channel in np.ndenumerate(_channels(pattern)):
        raw[row::2, column::2] = pixels[row::2, column::2, channel]
    return raw


def demosaic(pixels: Pixels, *, pattern: Pattern = "rggb", method: Method = "malvar") -> Pixels:
    """Keep one channel a pixel, and interpolate the other two."""
    raw = mosaic(pixels, pattern).astype(np.float32)
    cross, row_wise, diagonal = _KERNELS[method]
    # Mirroring about the border pixel keeps the pattern going.
    green, from_row, from_column, from_corners = (
        ndimage.correlate(raw, kernel, mode="mirror")
        for kernel in (cross, row_wise, row_wise.T, diagonal)
    )
    channels = _channels(pattern)
    filled = np.empty(pixels.shape, np.float32)
    for (row, column), own in np.ndenumerate(channels):
        beside, below = channels[row, 1 - column], channels[1 - row, column]
        others = {beside: from_row, below: from_column} if own == 1 else {1: green}
        for channel, plane in {2 - own: from_corners, **others, own: raw}.items():
            filled[row::2, column::2, channel] = plane[row::2, column::2]
    return np.rint(filled).clip(0, 255).astype(np.uint8)
