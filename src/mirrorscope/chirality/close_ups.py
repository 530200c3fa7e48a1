"""Describe what lies at a map's peak with a frozen network.

Training makes a model's last layer respond alike to every cue that means "this way round", so its
own features cluster different cues together.
"""

import math

import numpy as np

from mirrorscope.arrays import Floats
from mirrorscope.backbones.runtime import Backbone
from mirrorscope.images.picture import Box, Picture
from mirrorscope.transforms import Transform, reflect, reverses_x, reverses_y

_LAYER, _SIDE = "layer3", 96
_REACH_SHARE = 0.1


def describe_close_ups(
    network: Backbone,
    picture: Picture,
    box: Box,
    peaks: list[tuple[float, float]],
    transform: Transform,
) -> Floats:
    """Unit vectors (2, C) at the peaks of the view `box` and of its reflection, given as shares."""
    corner, far = np.reshape(box, (2, 2))
    size = np.array([picture.width, picture.height])
    reach = min(_REACH_SHARE * math.sqrt((far - corner).prod()), size.min() / 2)
    reverse = [reverses_x(transform), reverses_y(transform)]
    views = []
    for shares in (np.array(peaks[0]), np.where(reverse, 1 - np.array(peaks[1]), peaks[1])):
        x, y = np.clip(corner + shares * (far - corner), reach, size - reach).tolist()
        views.append(picture.view((_SIDE, _SIDE), (x - reach, y - reach, x + reach, y + reach)))
    maps = network.maps(np.array([views[0], reflect(views[1], transform)]))[_LAYER]
    rim = maps.shape[2] // 6
    vectors = maps[:, :, rim : maps.shape[2] - rim, rim : maps.shape[3] - rim].max(axis=(2, 3))
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
