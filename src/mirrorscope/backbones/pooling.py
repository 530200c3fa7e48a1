"""Reduce feature maps to grids of cells."""

import numpy as np

from mirrorscope.arrays import Floats, Ints


def _cell_starts(size: int, grid: int) -> Ints:
    return np.arange(grid) * size // grid


def grid_max(maps: Floats, grid: int) -> Floats:
    """Maxima (..., grid, grid) of disjoint cells; cell i starts at floor(i * size / grid)."""
    height, width = maps.shape[-2:]
    if height % grid == 0 and width % grid == 0:
        # Strided slices are several times faster than reduceat on small cells.
        rows = np.maximum.reduce([maps[..., i :: height // grid, :] for i in range(height // grid)])
        return np.maximum.reduce([rows[..., i :: width // grid] for i in range(width // grid)])
    rows = np.maximum.reduceat(maps, _cell_starts(height, grid), axis=-2)
    return np.maximum.reduceat(rows, _cell_starts(width, grid), axis=-1)
