"""What is kept of each image in order to find its copies and near-duplicates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from mirrorscope.arrays import Floats, Ints, Pixels

LAYERS = ("layer1", "layer2", "layer3")
THUMBNAIL_SIDE = 32


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """The `embedding` is the same for an image and its reflection; the thumbnails are not."""

    embedding: Floats
    grey: Pixels
    colours: Pixels
    short_side: int


def fingerprint(square: Pixels, pair_maps: Mapping[str, Floats], short_side: int) -> Fingerprint:
    """From an image squeezed to a square, and the responses to it and to its reflection."""
    means = [pair_maps[layer].mean(axis=(2, 3)).mean(axis=0) for layer in LAYERS]
    image = Image.fromarray(square)
    grey = image.convert("L").resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BILINEAR)
    colours = image.resize((4, 4), Image.Resampling.BOX)
    embedding = np.sqrt(np.concatenate(means)).astype(np.float16)
    return Fingerprint(embedding, np.asarray(grey), np.asarray(colours), short_side)


def greys(prints: Sequence[Fingerprint], positions: Ints) -> Floats:
    return np.array([prints[position].grey for position in positions], dtype=np.float32)


def in_batches(positions: Ints) -> list[Ints]:
    return np.array_split(positions, len(positions) // 1024 + 1) if len(positions) else []
