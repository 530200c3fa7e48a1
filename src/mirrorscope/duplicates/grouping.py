"""Group images that are not independent evidence: copies, bursts and frames of one video.

No step depends on which way round an image is, or the groups would give the answer away. Joining
too much only costs power, while joining too little raises false alarms.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage
from scipy.cluster.hierarchy import DisjointSet

from mirrorscope.arrays import Floats, Ints
from mirrorscope.duplicates.copies import Copy
from mirrorscope.duplicates.fingerprints import (
    THUMBNAIL_SIDE,
    Fingerprint,
    greys,
    in_batches,
)
from mirrorscope.duplicates.hints import Hint, hinted_groups
from mirrorscope.duplicates.neighbours import neighbour_pairs, unit_rows
from mirrorscope.transforms import Transform

_SHRINKAGE = 5.0
_ALIKE = 0.55
_LOOSELY_ALIKE = 0.25
_CROPS_ALIKE = 0.35
_CROWDED_FRACTION, _DOUBTFUL_FRACTION = 0.1, 0.3
_SEARCH_DIMENSIONS = 128
_OVERLAPPING = 0.6
_LARGEST_SHIFT = 10
_LEAST_SIDE_TO_ALIGN = 64


@dataclass(frozen=True)
class Grouping:
    """A number per image, counted from 0 in order of first appearance.

    `blocks` are what the tests hold out and mirror as one. They equal the `groups`, except in a
    set so `crowded` with near-duplicates that some must have been missed: there, look-alikes join.
    If near-duplicates abound and shade into look-alikes, even the blocks are `doubtful`.
    """

    groups: Ints
    blocks: Ints
    crowded: bool = False
    doubtful: bool = False


def group_images(
    prints: Sequence[Fingerprint],
    copies: Sequence[Copy],
    given: Sequence[str | None],
    transform: Transform,
    hints: Sequence[Hint] = (),
) -> Grouping:
    """Two images that both have a `given` group are joined only by it or by being copies."""
    joined = DisjointSet(range(len(prints)))
    first_with: dict[str, int] = {}
    for position, name in enumerate(given):
        if name is not None:
            joined.merge(position, first_with.setdefault(name, position))
    for copy in copies:
        joined.merge(copy.first, copy.second)
    free = np.array([name is None for name in given])
    if not free.any():
        return Grouping(_numbered(joined), _numbered(joined))
    embeddings = _whitened([p.embedding for p in prints])
    for own in hinted_groups(hints, embeddings) if hints else ():
        for position in own[free[own]].tolist():
            joined.merge(position, int(own[0]))
    certain, pairs = joined.n_subsets, _near_pairs(embeddings)
    pairs = pairs[free[pairs].any(axis=1)]
    large = np.array([p.short_side >= _LEAST_SIDE_TO_ALIGN for p in prints])
    for batch in in_batches(pairs[large[pairs].all(axis=1)]):
        for first, second in batch[_overlap(prints, batch, transform) >= _OVERLAPPING].tolist():
            joined.merge(first, second)
    _join_alike(joined, embeddings, pairs, _ALIKE)
    groups, count = _numbered(joined), joined.n_subsets
    if count >= (1 - _CROWDED_FRACTION) * certain:
        return Grouping(groups, groups)
    _join_alike(joined, embeddings, pairs, _LOOSELY_ALIKE)
    # Clean bursts leave nothing for the looser threshold to join.
    doubtful = max(count / certain, joined.n_subsets / count) < 1 - _DOUBTFUL_FRACTION
    return Grouping(groups, _numbered(joined), crowded=True, doubtful=doubtful)


def group_alike(embeddings: Sequence[Floats]) -> Ints:
    """Numbers that near-duplicates share, from their embeddings alone."""
    joined, whitened = DisjointSet(range(len(embeddings))), _whitened(embeddings)
    _join_alike(joined, whitened, _near_pairs(whitened), _CROPS_ALIKE)
    return _numbered(joined)


def _near_pairs(whitened: Floats) -> Ints:
    return neighbour_pairs(unit_rows(whitened[:, :_SEARCH_DIMENSIONS].astype(np.float32)))


def _numbered(joined: DisjointSet) -> Ints:
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(joined[i], len(numbers)) for i in range(len(joined))])


def _whitened(raw: Sequence[Floats]) -> Floats:
    """Unit vectors in which what many images share, such as a class, counts for little."""
    batches = in_batches(np.arange(len(raw)))

    def chunks() -> Iterator[Floats]:
        return (np.array([raw[n] for n in batch], np.float64) for batch in batches)

    mean = np.sum([chunk.sum(axis=0) for chunk in chunks()], axis=0) / len(raw)
    covariance = np.zeros((len(mean), len(mean)))
    for chunk in chunks():
        covariance += (chunk - mean).T @ (chunk - mean) / len(raw)
    spread = np.sqrt(covariance.diagonal()) + 1e-3
    variances, directions = np.linalg.eigh(covariance / np.outer(spread, spread))
    whitening = (directions / np.sqrt(variances + _SHRINKAGE))[:, ::-1] / spread[:, None]
    embeddings = np.empty((len(raw), len(mean)), np.float16)
    for batch, chunk in zip(batches, chunks(), strict=True):
        embeddings[batch] = unit_rows((chunk - mean) @ whitening)
    return embeddings


def _join_alike(groups: DisjointSet, embeddings: Floats, pairs: Ints, least: float) -> None:
    """Average linkage, since single links would chain a whole class into one group."""
    if not len(pairs):
        return
    similarity = np.concatenate(
        [np.einsum("ij,ij->i", *embeddings[b.T].astype(np.float32)) for b in in_batches(pairs)]
    )
    alike = np.flatnonzero(similarity >= least)
    sums: dict[int, Floats] = {}

    def total(root: int) -> Floats:
        if root not in sums and groups.subset_size(root) > 1:
            sums[root] = embeddings[sorted(groups.subset(root))].sum(axis=0, dtype=np.float32)
        return sums[root] if root in sums else embeddings[root].astype(np.float32)

    for batch in in_batches(pairs[alike[np.argsort(-similarity[alike], kind="stable")]]):
        for first, second in batch.tolist():
            a, b = groups[first], groups[second]
            if a != b and total(a) @ total(b) >= least * groups.subset_size(a) * groups.subset_size(
                b
            ):
                joined = total(a) + total(b)
                sums.pop(a, None)
                sums.pop(b, None)
                groups.merge(a, b)
                sums[groups[a]] = joined


def _overlap(prints: Sequence[Fingerprint], pairs: Ints, transform: Transform) -> Floats:
    """How well two thumbnails' textures agree at their best shift, either way round.

    Faint texture counts as much as strong, and blank areas count nothing, so one shared shape on
    different grounds is not enough.
    """
    first, second = (_texture(greys(prints, side)) for side in pairs.T)
    padded = (48, 48)
    shifts = np.arange(-_LARGEST_SHIFT, _LARGEST_SHIFT + 1)
    shared_cells = np.outer(*[THUMBNAIL_SIDE - np.abs(shifts)] * 2)
    spectrum = fft.rfft2(first, padded)
    best = []
    for view in (second, transform.array(second, rows_axis=1)):
        products = fft.irfft2(spectrum * fft.rfft2(view, padded).conj(), padded)
        best.append((products[:, shifts][:, :, shifts] / shared_cells).max(axis=(1, 2)))
    return np.maximum(*best)


def _texture(thumbnails: Floats) -> Floats:
    detail = thumbnails - ndimage.uniform_filter(thumbnails, (1, 5, 5))
    return detail / np.sqrt(ndimage.uniform_filter(detail**2, (1, 3, 3)) + 4)
