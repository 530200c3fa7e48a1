"""Describe what lies at a map's peak with a frozen network.

Training makes a model's last layer respond alike to every cue that means "this way round", so its
own features cluster different cues together.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from mirrorscope.arrays import Floats, Pixels
from mirrorscope.backbones.base import Backbone
from mirrorscope.images.picture import Box, Picture
from mirrorscope.transforms import Transform

_LAYER, _SIDE = "layer3", 96
_REACH_FRACTION = 0.1


def close_up(
    picture: Picture, box: Box, place: ArrayLike, side: int, reach_fraction: float = _REACH_FRACTION
) -> Pixels:
    """A square around a place in `box`, which is given in fractions of it."""
    corner, far = np.reshape(box, (2, 2))
    size = np.array([picture.width, picture.height])
    reach = min(reach_fraction * math.sqrt((far - corner).prod()), size.min() / 2)
    x, y = np.clip(corner + np.asarray(place) * (far - corner), reach, size - reach).tolist()
    return picture.view((side, side), (x - reach, y - reach, x + reach, y + reach))


def describe_close_ups(
    network: Backbone,
    picture: Picture,
    box: Box,
    peaks: list[tuple[float, float]],
    transform: Transform,
) -> Floats:
    """Unit vectors (2, C) at the peaks of `box` and of its reflection, which run from 0 to 1."""
    places = (peaks[0], transform.points(peaks[1], (1, 1)))
    views = [close_up(picture, box, place, _SIDE) for place in places]
    maps = network.maps(np.array([views[0], transform.array(views[1])]))[_LAYER]
    rim = maps.shape[2] // 6
    vectors = maps[:, :, rim : maps.shape[2] - rim, rim : maps.shape[3] - rim].max(axis=(2, 3))
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
