"""Random choices that depend on an image's content, but not on which way round it is."""

import hashlib

import numpy as np
from PIL import Image

from mirrorscope.images.picture import Picture
from mirrorscope.transforms import Transform

PILLOW_METHOD = {
    "hflip": Image.Transpose.FLIP_LEFT_RIGHT,
    "vflip": Image.Transpose.FLIP_TOP_BOTTOM,
    "rot180": Image.Transpose.ROTATE_180,
}


def dice_and_side(
    picture: Picture, transform: Transform, seed: int
) -> tuple[np.random.Generator, bool]:
    """A generator that a picture shares with its reflection, and a coin on which the two differ."""
    views = (picture.rgb, picture.rgb.transpose(PILLOW_METHOD[transform]))
    as_is, mirrored = (hashlib.sha256(view.tobytes()).digest() for view in views)
    return np.random.default_rng([seed, int.from_bytes(min(as_is, mirrored))]), mirrored < as_is
