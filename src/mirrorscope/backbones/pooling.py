"""Reduce feature maps to grids of cells."""

from itertools import pairwise

import numpy as np

from mirrorscope.arrays import Floats, Ints


def cell_edges(size: int, grid: int) -> Ints:
    """Cell i starts at floor(i * size / grid)."""
    return np.arange(grid + 1) * size // grid


def grid_max(maps: Floats, grid: int) -> Floats:
    """Maxima (..., grid, grid) of disjoint cells."""
    rows = _band_max(maps, grid)
    return _band_max(np.ascontiguousarray(rows.swapaxes(-1, -2)), grid).swapaxes(-1, -2)


def _band_max(maps: Floats, grid: int) -> Floats:
    # Maxima over whole rows are several times faster than reduceat.
    edges = pairwise(cell_edges(maps.shape[-2], grid))
    return np.stack([maps[..., start:end, :].max(axis=-2) for start, end in edges], axis=-2)
