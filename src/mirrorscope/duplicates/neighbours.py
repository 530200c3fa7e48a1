"""Find each vector's nearest neighbours: exactly in a small set, and with Faiss in a large one.

The index is an inverted file. A graph is no substitute: at a million rows, HNSW missed a ninth of
the exact copies.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import xxhash

from mirrorscope.arrays import Floats, Ints
from mirrorscope.duplicates.fingerprints import in_batches
from mirrorscope.engine.runner import LOCAL, Engine

NEIGHBOURS = 10
MOST_EXACT = 20_000
_CELLS_SEARCHED = 32
_FITTED_A_CELL, _FITTING_ROUNDS = 40, 5
_RANKED_AGAIN = 4
_MOST_IDENTICAL = 5
_PRODUCTS_AT_ONCE = 2**22


def unit_rows(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def neighbour_pairs(vectors: Floats, least_cosine: float = -1, engine: Engine = LOCAL) -> Ints:
    """Distinct pairs (pairs, 2) that join each row to those nearest to it in direction."""
    searched, spares = _without_repeats(vectors)
    count, codes = len(vectors), [spares @ (len(vectors), 1)]
    search = _exact if len(searched) <= MOST_EXACT else _indexed
    for rows, others, cosines in search(vectors, searched, engine):
        near = cosines >= least_cosine - 1e-3
        first, second = rows[np.nonzero(near)[0]], searched[others[near]]
        codes.append(
            (np.minimum(first, second) * count + np.maximum(first, second))[first != second]
        )
    every = np.concatenate(codes)
    del codes
    every.sort()
    every = every[np.append(True, every[1:] != every[:-1])[: len(every)]]
    pairs = np.empty((len(every), 2), np.int32)
    np.divmod(every, count, out=(pairs[:, 0], pairs[:, 1]), casting="unsafe")
    return pairs


def _without_repeats(vectors: Floats) -> tuple[Ints, Ints]:
    """The rows to search, and pairs that join the others to the first row that they equal.

    Many identical rows would fill each other's lists of neighbours, and all fall into one cell.
    """
    digests = np.fromiter((xxhash.xxh3_64_intdigest(row.tobytes()) for row in vectors), np.uint64)
    order = np.argsort(digests, kind="stable")
    starts = np.searchsorted(digests[order], digests[order])
    spare = np.arange(len(order)) - starts >= _MOST_IDENTICAL
    return np.sort(order[~spare]), np.column_stack([order[starts[spare]], order[spare]])


def _exact(vectors: Floats, searched: Ints, _: Engine) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Some rows at a time, the places in `searched` of their neighbours, and the cosines."""
    known = unit_rows(vectors[searched].astype(np.float32))
    most, step = min(NEIGHBOURS + 1, len(known)), max(1, _PRODUCTS_AT_ONCE // len(known))
    for start in range(0, len(known), step):
        cosines = known[start : start + step] @ known.T
        others = np.argpartition(cosines, -most, axis=1)[:, -most:]
        yield searched[start : start + step], others, np.take_along_axis(cosines, others, axis=1)


def _indexed(
    vectors: Floats, searched: Ints, engine: Engine
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Short codes pick candidates in the nearest cells, and codes of a byte a value rank them.

    Faiss gets fixed batches on one of our threads each, so no result depends on their number.
    """
    import faiss

    width, cells = vectors.shape[1] + -vectors.shape[1] % 4, round(2 * math.sqrt(len(searched)))
    batches = in_batches(searched)

    def unit(rows: Ints) -> Floats:
        faiss.omp_set_num_threads(1)  # It holds only for this thread.
        padding = [(0, 0), (0, width - vectors.shape[1])]
        return np.pad(unit_rows(vectors[rows].astype(np.float32)), padding)

    def build(_: object) -> Any:
        index: Any = faiss.index_factory(width, f"IVF{cells},PQ{width // 2}x4fs,Refine(SQ8)")
        inverted: Any = faiss.extract_index_ivf(index)
        inverted.cp.niter, inverted.cp.min_points_per_centroid = _FITTING_ROUNDS, 1
        inverted.nprobe, index.k_factor = _CELLS_SEARCHED, _RANKED_AGAIN
        index.train(unit(np.random.default_rng(0).permutation(searched)[: _FITTED_A_CELL * cells]))
        for rows in np.array_split(searched, len(searched) // 2**16 + 1):
            index.add(unit(rows))
        return index

    def search(rows: Ints) -> tuple[Ints, Ints, Floats]:
        squared, others = index.search(unit(rows), NEIGHBOURS + 1)
        return rows, others, np.where(others >= 0, 1 - squared / 2, -np.inf)

    (index,) = engine.each("Indexing the images", build, [None])
    yield from engine.each("Finding neighbours", search, batches)
