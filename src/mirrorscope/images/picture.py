"""A decoded image, addressed in displayed pixels whatever scale it was decoded at."""

from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
from PIL import Image

from mirrorscope.arrays import Pixels

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom edges."""

# An EXIF orientation as steps: swap x and y, then reverse x, then reverse y.
_ORIENTATIONS = {
    2: (Image.Transpose.FLIP_LEFT_RIGHT, False, True, False),
    3: (Image.Transpose.ROTATE_180, False, True, True),
    4: (Image.Transpose.FLIP_TOP_BOTTOM, False, False, True),
    5: (Image.Transpose.TRANSPOSE, True, False, False),
    6: (Image.Transpose.ROTATE_270, True, True, False),
    7: (Image.Transpose.TRANSVERSE, True, True, True),
    8: (Image.Transpose.ROTATE_90, True, False, True),
}


@dataclass(frozen=True)
class Origin:
    """What a file says of itself. `jpeg_tables` is a digest of its quantisation and subsampling."""

    orientation: int = 1
    camera: str | None = None
    jpeg_tables: str | None = None

    @property
    def reflects(self) -> bool:
        return self.orientation in (2, 4, 5, 7)


@dataclass(frozen=True)
class Picture:
    """`extent` is the part of `rgb` that shows the `width` x `height` image.

    A JPEG decoded at reduced scale ends in a partly filled column and row. Counting those in full
    would shift the mirror axis.
    """

    rgb: Image.Image
    width: int
    height: int
    extent: Box
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def whole(cls, rgb: Image.Image) -> "Picture":
        return cls(rgb, rgb.width, rgb.height, (0, 0, rgb.width, rgb.height))

    def view(self, size: tuple[int, int], box: Box | None = None) -> Pixels:
        """The whole picture, or a box of it, resampled to `size` (width, height)."""
        left, top, right, bottom = self.extent
        if box is not None:
            across, down = (right - left) / self.width, (bottom - top) / self.height
            left, top, right, bottom = (
                left + box[0] * across,
                top + box[1] * down,
                min(left + box[2] * across, right),
                min(top + box[3] * down, bottom),
            )
        region = (left, top, right, bottom)
        return np.asarray(self.rgb.resize(size, Image.Resampling.BILINEAR, box=region))

    def shrunk(self, short_side: int) -> "Picture":
        """The same picture, held at no more than this resolution."""
        scale = min(1, short_side / min(self.width, self.height))
        size = (round(self.width * scale), round(self.height * scale))
        return Picture(Image.fromarray(self.view(size)), self.width, self.height, (0, 0, *size))

    def oriented(self, orientation: int) -> "Picture":
        """The picture as displayed under an EXIF orientation; unknown values change nothing."""
        if orientation not in _ORIENTATIONS:
            return self
        method, swap, reverse_x, reverse_y = _ORIENTATIONS[orientation]
        rgb = self.rgb.transpose(method)
        width, height = self.width, self.height
        left, top, right, bottom = self.extent
        if swap:
            width, height, left, top, right, bottom = height, width, top, left, bottom, right
        if reverse_x:
            left, right = rgb.width - right, rgb.width - left
        if reverse_y:
            top, bottom = rgb.height - bottom, rgb.height - top
        origin = replace(self.origin, orientation=orientation)
        return Picture(rgb, width, height, (left, top, right, bottom), origin)

    def as_stored(self) -> Pixels:
        """The pixels before their orientation was applied."""
        undo = {6: 8, 8: 6}.get(self.origin.orientation, self.origin.orientation)
        return np.asarray(self.oriented(undo).rgb)
