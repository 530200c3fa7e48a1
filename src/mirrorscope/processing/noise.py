"""The achiral test images of Lin et al. (2020)."""

import numpy as np

from mirrorscope.arrays import Pixels

_MEAN, _DEVIATION = np.array([0.6, 0.9, 0.5], np.float32), np.array([0.3, 0.4, 0.25], np.float32)


def noise(width: int, height: int, random: np.random.Generator) -> Pixels:
    """Gaussian at each pixel. The channels differ, or a mosaic would leave no trace."""
    values = random.standard_normal((height, width, 3), np.float32) * _DEVIATION + _MEAN
    return np.rint(255 * values.clip(0, 1)).astype(np.uint8)
