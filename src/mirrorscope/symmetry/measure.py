"""Brachmann and Redies' (2016) measure of mirror symmetry."""

from dataclasses import dataclass

import numpy as np

from mirrorscope.arrays import Floats
from mirrorscope.backbones.catalogue import architecture
from mirrorscope.backbones.pooling import grid_max
from mirrorscope.backbones.runtime import Backbone
from mirrorscope.errors import ImageError, UsageError
from mirrorscope.images.picture import Picture
from mirrorscope.images.reflections import TRANSFORM_OF_AXIS, Axis, with_reflection

MIN_SIZE, MAX_SIZE = 32, 2048


def symmetry_of_maps(pair: Floats, grid: int) -> float:
    """1 - sum|a - b| / sum max(a, b), from 0 to 1.

    `pair` (2, C, h, w) holds one layer's rectified responses to an image and to its reflection.
    a and b are these, max-pooled over `grid` x `grid` cells.
    """
    a, b = grid_max(pair, grid)
    total = np.maximum(a, b).sum(dtype=np.float64)
    if not total > 0:
        raise ImageError("no filter of this layer responds to it; try another layer")
    return float(1 - np.abs(a - b).sum(dtype=np.float64) / total)


@dataclass(frozen=True)
class SymmetrySettings:
    axis: Axis = "left-right"
    backbone: str = "resnet18"
    layer: str = "layer2"
    size: int = 128
    grid: int = 8

    @classmethod
    def choose(
        cls,
        axis: Axis,
        *,
        backbone: str | None,
        layer: str | None,
        size: int | None,
        grid: int | None,
    ) -> "SymmetrySettings":
        """Checked settings, with the default in place of each None."""
        backbone, layer = backbone or cls.backbone, layer or cls.layer
        size = cls.size if size is None else size
        if grid is None:
            grid = min(cls.grid, architecture(backbone).map_side(layer, size))
        settings = cls(axis, backbone, layer, size, grid)
        settings._check()
        return settings

    @property
    def least_side(self) -> int:
        """Decoding a JPEG at less than twice the size would show in the score."""
        return 2 * self.size

    def _check(self) -> None:
        if self.axis not in TRANSFORM_OF_AXIS:
            raise UsageError(f"Unknown axis {self.axis!r}. Use left-right, up-down or both.")
        if not MIN_SIZE <= self.size <= MAX_SIZE:
            raise UsageError(f"size must be from {MIN_SIZE} to {MAX_SIZE}, not {self.size}.")
        side = architecture(self.backbone).map_side(self.layer, self.size)
        if not 1 <= self.grid <= side:
            raise UsageError(
                f"grid must be from 1 to {side} for {self.layer} at size {self.size}, "
                f"not {self.grid}. Change the grid, or raise the size."
            )


def symmetry_of_picture(picture: Picture, network: Backbone, settings: SymmetrySettings) -> float:
    square = picture.view((settings.size, settings.size))
    maps = network.maps(with_reflection(square, TRANSFORM_OF_AXIS[settings.axis]))
    return symmetry_of_maps(maps[settings.layer], settings.grid)
