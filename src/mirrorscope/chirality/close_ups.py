"""Describe what lies at a map's peak with a frozen network.

Training makes a model's last layer respond alike to every cue that means "this way round", so its
own features cluster different cues together.
"""

import math

import numpy as np

from mirrorscope.arrays import Floats
from mirrorscope.backbones.base import Backbone
from mirrorscope.images.picture import Box, Picture
from mirrorscope.transforms import Transform

_LAYER, _SIDE = "layer3", 96
_REACH_FRACTION = 0.1


def describe_close_ups(
    network: Backbone,
    picture: Picture,
    box: Box,
    peaks: list[tuple[float, float]],
    transform: Transform,
) -> Floats:
    """Unit vectors (2, C) at the peaks of `box` and of its reflection, which run from 0 to 1."""
    corner, far = np.reshape(box, (2, 2))
    size = np.array([picture.width, picture.height])
    reach = min(_REACH_FRACTION * math.sqrt((far - corner).prod()), size.min() / 2)
    views = []
    for fractions in (np.array(peaks[0]), transform.points(peaks[1], (1, 1))):
        x, y = np.clip(corner + fractions * (far - corner), reach, size - reach).tolist()
        views.append(picture.view((_SIDE, _SIDE), (x - reach, y - reach, x + reach, y + reach)))
    maps = network.maps(np.array([views[0], transform.array(views[1])]))[_LAYER]
    rim = maps.shape[2] // 6
    vectors = maps[:, :, rim : maps.shape[2] - rim, rim : maps.shape[3] - rim].max(axis=(2, 3))
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
