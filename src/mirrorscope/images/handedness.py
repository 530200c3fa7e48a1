"""Random choices that depend on an image's content, but not on which way round it is."""

import hashlib
from collections.abc import Sequence

import numpy as np

from mirrorscope.images.picture import Picture
from mirrorscope.transforms import Transform, generated


def canonical_draw(
    picture: Picture, transform: Transform | Sequence[Transform], seed: int
) -> tuple[np.random.Generator, Transform]:
    """A generator that a picture and its transformed copies have in common, and the way to their
    canonical view. For one reflection that is `transform` for one of the two, and the identity
    for the other.

    Draw a crop in the canonical view and map it back, and a reflection gets the reflected crop.
    """
    group = generated([transform] if isinstance(transform, Transform) else transform)
    digests = [hashlib.sha256(one.image(picture.rgb).tobytes()).digest() for one in group]
    random = np.random.default_rng([seed, int.from_bytes(min(digests))])
    return random, group[digests.index(min(digests))]
