"""What is kept of each image in order to find its copies and near-duplicates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from usearch.index import Index

from mirrorscope.arrays import Floats, Ints, Pixels

LAYERS = ("layer1", "layer2", "layer3")
THUMBNAIL_SIDE = 32
_NEIGHBOURS = 10


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """`look` (channels,) is the same for an image and its reflection; the thumbnails are not."""

    look: Floats
    grey: Pixels
    colours: Pixels
    short_side: int


def fingerprint(square: Pixels, pair_maps: Mapping[str, Floats], short_side: int) -> Fingerprint:
    """From an image squeezed to a square, and the responses to it and to its reflection."""
    means = [pair_maps[layer].mean(axis=(2, 3)).mean(axis=0) for layer in LAYERS]
    image = Image.fromarray(square)
    grey = image.convert("L").resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BILINEAR)
    colours = image.resize((4, 4), Image.Resampling.BOX)
    look = np.sqrt(np.concatenate(means)).astype(np.float16)
    return Fingerprint(look, np.asarray(grey), np.asarray(colours), short_side)


def greys(prints: Sequence[Fingerprint], positions: Ints) -> Floats:
    return np.array([prints[position].grey for position in positions], dtype=np.float32)


def unit_rows(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def neighbour_pairs(vectors: Floats, least_cosine: float = -1) -> Ints:
    """Distinct pairs (pairs, 2) that join each unit row to its nearest rows, in n log n time."""
    count, kept = len(vectors), []
    index = Index(
        ndim=vectors.shape[1], metric="l2sq", dtype="f32", expansion_add=64, expansion_search=32
    )
    vectors = np.ascontiguousarray(vectors, dtype=np.float32)
    # The graph depends on the order of insertion, which several threads would leave to chance.
    for batch in in_batches(np.arange(count)):
        index.add(batch, vectors[batch], threads=1)
    for batch in in_batches(np.arange(count)):
        found = index.search(vectors[batch], min(_NEIGHBOURS + 1, count))
        others, gaps = (
            np.reshape(part, (len(batch), -1)) for part in (found.keys, found.distances)
        )
        filled = np.arange(others.shape[1]) < np.reshape(getattr(found, "counts", 1), (-1, 1))
        near = filled & (gaps <= 2 - 2 * least_cosine + 1e-3)
        first, second = batch[np.nonzero(near)[0]], others[near].astype(np.int64)
        kept.append(
            (np.minimum(first, second) * count + np.maximum(first, second))[first != second]
        )
    return np.column_stack(np.divmod(np.unique(np.concatenate(kept)), count))


def in_batches(positions: Ints) -> list[Ints]:
    return np.array_split(positions, len(positions) // 1024 + 1) if len(positions) else []
