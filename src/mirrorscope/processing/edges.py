"""Describe what happens in the last few pixels before an image's edges."""

import numpy as np

from mirrorscope.arrays import Floats, Pixels
from mirrorscope.processing.traces import PERIOD, planes
from mirrorscope.transforms import Transform

_DEPTH = 10
_PIECES = 8
_FAINTEST = 8.0


def edge_difference(pixels: Pixels, transform: Transform) -> Floats:
    """f(x) - f(T(x)) for the edges that T exchanges."""
    views = [pixels] * transform.reverses_x + [pixels.swapaxes(0, 1)] * transform.reverses_y
    return np.concatenate([_profile(view) - _profile(view[:, ::-1]) for view in views])


def _profile(pixels: Pixels) -> Floats:
    """Abrupt changes from column to column at the left edge, as a multiple of their spread."""
    strip = planes(np.ascontiguousarray(pixels[:, : _DEPTH + PERIOD + 2]))
    # Taking away the next period leaves out the block grid, and differencing leaves out content.
    steps = np.diff(strip[..., :_DEPTH] - strip[..., PERIOD:], axis=2)
    rows = steps.shape[1]
    position = (np.arange(rows) + 0.5) * _PIECES / rows
    tents = np.maximum(0, 1 - np.abs(position - 0.5 - np.arange(_PIECES)[:, None]))
    pieces = (tents / tents.sum(axis=1, keepdims=True)) @ steps
    return (pieces.mean(axis=1) / (pieces.std(axis=1) + _FAINTEST)).astype(np.float32).ravel()
