"""The baseline that Brachmann and Redies compare with: mirrored pixels of like intensity."""

import numpy as np

from mirrorscope.arrays import Floats
from mirrorscope.images.picture import Picture
from mirrorscope.symmetry.settings import PixelSettings
from mirrorscope.transforms import Transform


def mismatch_map(picture: Picture, settings: PixelSettings) -> Floats:
    """(H, W): each pixel's fraction of the mirrored pairs that differ by the threshold or more.

    Intensity is the mean of R, G and B, from 0 to 1. The score is 1 less the map's sum.
    """
    transform = Transform.of_axis(settings.axis)
    intensity = np.asarray(picture.rgb).sum(axis=2, dtype=np.int16)
    differ = np.abs(intensity - transform.array(intensity)) >= settings.threshold * 3 * 255
    height, width = intensity.shape
    # A pixel on the axis is its own mirror image, and makes no pair.
    on_axis = (width % 2 if transform.reverses_x else width) * (
        height % 2 if transform.reverses_y else height
    )
    return differ.astype(np.float32) / (intensity.size - on_axis)
