"""Reduce feature maps to grids of cells."""

from itertools import pairwise

import numpy as np

from mirrorscope.arrays import Floats, Ints


def cell_edges(size: int, grid: int) -> Ints:
    """Cell i starts at floor(i * size / grid)."""
    return np.arange(grid + 1) * size // grid


def grid_max(maps: Floats, grid: int) -> Floats:
    """Maxima (..., grid, grid) of disjoint cells."""
    # Whole rows, then a column of every cell at a time: reduceat is several times slower.
    bands = pairwise(cell_edges(maps.shape[-2], grid))
    rows = np.stack([maps[..., start:end, :].max(axis=-2) for start, end in bands], axis=-2)
    edges = cell_edges(maps.shape[-1], grid)
    cells = rows.take(edges[:-1], axis=-1)
    for offset in range(1, np.diff(edges).max()):
        np.maximum(
            cells, rows.take(np.minimum(edges[:-1] + offset, edges[1:] - 1), axis=-1), out=cells
        )
    return cells
