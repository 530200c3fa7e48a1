"""Random choices that depend on an image's content, but not on which way round it is."""

import hashlib

import numpy as np

from mirrorscope.images.picture import Picture
from mirrorscope.transforms import Transform


def canonical_draw(
    picture: Picture, transform: Transform, seed: int
) -> tuple[np.random.Generator, Transform]:
    """A generator that a picture and its reflection have in common, and the way to their
    canonical view: `transform` for one of the two, and the identity for the other.

    Draw a crop in the canonical view and map it back, and a reflection gets the reflected crop.
    """
    views = (picture.rgb, transform.image(picture.rgb))
    as_is, mirrored = (hashlib.sha256(view.tobytes()).digest() for view in views)
    random = np.random.default_rng([seed, int.from_bytes(min(as_is, mirrored))])
    return random, transform if mirrored < as_is else Transform.IDENTITY
