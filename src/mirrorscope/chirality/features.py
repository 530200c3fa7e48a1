"""Pool feature maps into the probe's features, and spread a score back over the image."""

from collections.abc import Mapping

import numpy as np

from mirrorscope.arrays import Floats, Pixels
from mirrorscope.backbones.runtime import Backbone
from mirrorscope.images.reflections import Transform, reflect, with_reflection

_POOLS = 4


def _ramp(cells: int) -> Floats:
    return ((2 * np.arange(cells) + 1) / cells - 1).astype(np.float32)


def pool(maps: Mapping[str, Floats]) -> Floats:
    """f (N, 4 * channels): each channel's mean, maximum, left-right ramp and top-down ramp."""
    pooled = []
    for layer in maps.values():
        columns, rows = layer.mean(axis=2), layer.mean(axis=3)
        pooled += [
            columns.mean(axis=2),
            layer.max(axis=(2, 3)),
            (columns * _ramp(columns.shape[2])).mean(axis=2),
            (rows * _ramp(rows.shape[2])).mean(axis=2),
        ]
    return np.concatenate(pooled, axis=1)


def difference(network: Backbone, pixels: Pixels, transform: Transform) -> Floats:
    """f(x) - f(T(x))."""
    # One view at a time keeps the maps in the processor's cache.
    views = with_reflection(pixels, transform)
    as_is, mirrored = (pool(network.maps(view[None]))[0] for view in views)
    return as_is - mirrored


def activation_map(
    network: Backbone, pixels: Pixels, transform: Transform, weights: Floats
) -> Floats:
    """Each cell's share of the score w . (f(x) - f(T(x))), on the finest layer's grid.

    The cells sum to the score.
    """
    layers = list(network.maps(with_reflection(pixels, transform)).values())
    ends = np.cumsum([_POOLS * layer.shape[1] for layer in layers])
    total = np.zeros((2, *layers[0].shape[2:]))
    for layer, own in zip(layers, np.split(weights, ends[:-1]), strict=True):
        shares = _shares(layer, own.reshape(_POOLS, -1))
        down, across = (_spread(shares.shape[axis], total.shape[axis]) for axis in (1, 2))
        total += down @ shares @ across.T
    return total[0] - reflect(total[1], transform)


def _spread(coarse: int, fine: int) -> Floats:
    """(fine, coarse) with columns that sum to 1.

    Strided layers centre a cell on the first of the finer cells that it replaces, not amid them.
    """
    zoom = fine / coarse
    tents = np.maximum(0, zoom - np.abs(np.arange(fine)[:, None] - zoom * np.arange(coarse)))
    return tents / tents.sum(axis=0)


def _shares(layer: Floats, weights: Floats) -> Floats:
    count, channels, height, width = layer.shape
    mean, _, across, down = np.einsum("pc,nchw->pnhw", weights, layer) / (height * width)
    # A ramp sums to zero, so an even response adds nothing and need not be drawn.
    across, down = (part - part.mean(axis=(1, 2), keepdims=True) for part in (across, down))
    shares = mean + across * _ramp(width) + down * _ramp(height)[:, None]
    cells = layer.reshape(count, channels, -1)
    for index in range(count):
        peaks, strength = cells[index].argmax(axis=1), weights[1] * cells[index].max(axis=1)
        shares[index] += np.bincount(peaks, strength, height * width).reshape(height, width)
    return shares
