"""Find each vector's nearest neighbours: exactly in a small set, and cell by cell in a large one.

A graph index is no substitute: at a million rows, HNSW missed a ninth of the exact copies.
"""

import math
import warnings

import numpy as np
import xxhash
from scipy.cluster.vq import kmeans2

from mirrorscope.arrays import Floats, Ints

NEIGHBOURS = 10
MOST_EXACT = 20_000
_CELLS_SEARCHED = 32
_FITTED_A_CELL = 40
_MOST_IDENTICAL = 5
_PRODUCTS_AT_ONCE = 2**22


def unit_rows(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def neighbour_pairs(vectors: Floats, least_cosine: float = -1) -> Ints:
    """Distinct pairs (pairs, 2) that join each unit row to its nearest rows."""
    vectors, count = np.ascontiguousarray(vectors, np.float32), len(vectors)
    searched, spares = _without_repeats(vectors)
    vectors = vectors[searched] if len(spares) else vectors
    if len(vectors) <= MOST_EXACT:
        others, cosines = _nearest(vectors, vectors, NEIGHBOURS + 1)
    else:
        others, cosines = _nearest_by_cells(vectors, NEIGHBOURS + 1)
    near = cosines >= least_cosine - 1e-3
    first, second = searched[np.nonzero(near)[0]], searched[others[near]]
    codes = (np.minimum(first, second) * count + np.maximum(first, second))[first != second]
    return np.column_stack(np.divmod(np.unique(np.append(codes, spares @ (count, 1))), count))


def _without_repeats(vectors: Floats) -> tuple[Ints, Ints]:
    """The rows to search, and pairs that join the others to the first row that they equal.

    Many identical rows would fill each other's lists of neighbours, and all fall into one cell.
    """
    digests = np.array([xxhash.xxh3_64_intdigest(row.data) for row in vectors], np.uint64)
    order = np.argsort(digests, kind="stable")
    starts = np.searchsorted(digests[order], digests[order])
    spare = np.arange(len(order)) - starts >= _MOST_IDENTICAL
    return np.sort(order[~spare]), np.column_stack([order[starts[spare]], order[spare]])


def _nearest(queries: Floats, known: Floats, most: int) -> tuple[Ints, Floats]:
    """Each query's nearest known rows in no order, and their cosines."""
    most = min(most, len(known))
    others = np.empty((len(queries), most), np.int32)
    cosines = np.empty((len(queries), most), np.float32)
    step = max(1, _PRODUCTS_AT_ONCE // len(known))
    for start in range(0, len(queries), step):
        some = slice(start, start + step)
        others[some], cosines[some] = _largest(queries[some] @ known.T, most)
    return others, cosines


def _largest(values: Floats, most: int) -> tuple[Ints, Floats]:
    columns = np.argpartition(values, -most, axis=1)[:, -most:]
    return columns, np.take_along_axis(values, columns, axis=1)


def _nearest_by_cells(vectors: Floats, most: int) -> tuple[Ints, Floats]:
    """A row lives in the cell with the nearest centre, and looks in the nearest few cells."""
    centres = _centres(vectors)
    searched, closeness = _nearest(vectors, centres, _CELLS_SEARCHED)
    homes = searched[np.arange(len(vectors)), closeness.argmax(axis=1)]
    others = np.zeros((len(vectors), most), np.int32)
    cosines = np.full((len(vectors), most), -np.inf, np.float32)
    cells = (_positions(numbers, len(centres)) for numbers in (homes, searched.ravel()))
    for members, visits in zip(*cells, strict=True):
        if not len(members):
            continue
        visitors = visits // searched.shape[1]
        found, nearness = _nearest(vectors[visitors], vectors[members], most)
        kept, cosines[visitors] = _largest(np.hstack([cosines[visitors], nearness]), most)
        candidates = np.hstack([others[visitors], members[found]])
        others[visitors] = np.take_along_axis(candidates, kept, axis=1)
    return others, cosines


def _centres(vectors: Floats) -> Floats:
    cells = round(2 * math.sqrt(len(vectors)))
    sample = vectors[np.random.default_rng(0).permutation(len(vectors))[: _FITTED_A_CELL * cells]]
    with warnings.catch_warnings(action="ignore"):  # It remarks on empty cells.
        return unit_rows(kmeans2(sample, sample[:cells], 5, minit="matrix")[0])


def _positions(numbers: Ints, count: int) -> list[Ints]:
    """Where each of the numbers below `count` occurs."""
    ends = np.cumsum(np.bincount(numbers, minlength=count))
    return np.split(np.argsort(numbers, kind="stable"), ends[:-1])
