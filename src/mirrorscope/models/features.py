"""Pool feature maps into the probe's features, and spread a score back over the image."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from mirrorscope.arrays import Floats, Ints, Pixels
from mirrorscope.backbones.runtime import Backbone
from mirrorscope.images.reflections import Transform, reflect, with_reflection

_POOLS = 4


def _ramp(cells: int) -> Floats:
    return ((2 * np.arange(cells) + 1) / cells - 1).astype(np.float32)


@lru_cache(maxsize=256)
def _averages(height: int, width: int) -> Floats:
    """(cells, 3): the weights of the mean and of the two ramps."""
    weights = np.broadcast_arrays(np.float32(1), _ramp(width), _ramp(height)[:, None])
    return np.stack(weights, axis=2).reshape(-1, 3) / np.float32(height * width)


def pool(maps: Mapping[str, Floats]) -> Floats:
    """f (N, 4 * channels): each channel's mean, maximum, left-right ramp and top-down ramp."""
    pooled = []
    for layer in maps.values():
        cells = layer.reshape(*layer.shape[:2], -1)
        mean, across, down = np.moveaxis(cells @ _averages(*layer.shape[2:]), 2, 0)
        pooled += [mean, cells.max(axis=2), across, down]
    return np.concatenate(pooled, axis=1)


def look(last_layer: Floats) -> Floats:
    """(C,) from the maps of an image and its reflection: what it shows, whichever way round."""
    return last_layer.mean(axis=(2, 3)).mean(axis=0)


def describe(network: Backbone, pixels: Pixels, transform: Transform) -> tuple[Floats, Floats]:
    """f(x) - f(T(x)), and the look."""
    pooled, last = [], []
    # One view at a time keeps the maps in the processor's cache.
    for view in with_reflection(pixels, transform):
        maps = network.maps(view[None])
        pooled.append(pool(maps)[0])
        last.append(maps[network.layers[-1]][0])
    return (pooled[0] - pooled[1]).astype(np.float16), look(np.array(last)).astype(np.float16)


def activation_map(
    network: Backbone, pixels: Pixels, transform: Transform, weights: Floats
) -> Floats:
    """Each cell's share of the score w . (f(x) - f(T(x))), on the finest layer's grid.

    The cells sum to the score.
    """
    as_is, mirrored = score_shares(network.maps(with_reflection(pixels, transform)), weights)
    return as_is - reflect(mirrored, transform)


def score_shares(maps: Mapping[str, Floats], weights: Floats) -> Floats:
    """(2, h, w): each cell's share of w . f, in each of two views."""
    layers = list(maps.values())
    ends = np.cumsum([_POOLS * layer.shape[1] for layer in layers])
    total = np.zeros((2, *layers[0].shape[2:]))
    for layer, own in zip(layers, np.split(weights, ends[:-1]), strict=True):
        shares = _shares(layer, own.reshape(_POOLS, -1))
        down, across = (_spread(shares.shape[axis], total.shape[axis]) for axis in (1, 2))
        total += down @ shares @ across.T
    return total


def finer(cam: Floats, shape: Ints) -> Floats:
    """Class activation maps (N, h, w) as shares of their means, on a finer grid."""
    down, across = (_spread(*sides) for sides in zip(cam.shape[1:], shape.tolist(), strict=True))
    # A map's mean level says nothing of where, and would pile up along the far edges.
    level = cam.mean(axis=(1, 2), keepdims=True)
    return down @ (cam - level) @ across.T / cam[0].size + level / shape.prod()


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
