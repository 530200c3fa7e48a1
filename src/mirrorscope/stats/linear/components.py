"""Principal components, which make every later fit on wide features cheap."""

import numpy as np

from mirrorscope.arrays import Floats

_MOST_FITTED = 6000
_MOST_EXACT = 1000
_AT_ONCE = 2048
# Keeps a channel that hardly ever responds from being magnified.
_LEAST_SPREAD = 0.05


def compress(features: Floats, most: int) -> Floats:
    """Standardise features (examples, views, D), and keep their first `most` components.

    No label is used and all views count alike, so nothing leaks into a held-out test.
    """
    views, width = features.shape[1:]
    every = features.reshape(-1, width)
    rows = every[: _MOST_FITTED // views * views].astype(np.float32)
    mean = rows.mean(axis=0)
    rows -= mean
    variances = np.einsum("ij,ij->j", rows, rows) / len(rows)
    spread = np.sqrt(variances) + _LEAST_SPREAD
    spread *= max(float(np.sqrt(np.mean(variances / spread**2))), 1e-6)
    rows /= spread
    exact = len(rows) <= max(most, _MOST_EXACT)
    basis = _strongest_axes(rows.T, most) if exact else _leading_subspace(rows, most)
    fitted = rows @ basis
    rest = np.array_split(every[len(rows) :], len(every) // _AT_ONCE + 1)
    projected = np.concatenate([fitted, *((chunk - mean) / spread @ basis for chunk in rest)])
    if not exact:
        projected = projected @ np.linalg.eigh(fitted.T @ fitted)[1]
    return projected[:, ::-1].reshape(len(features), views, -1).astype(np.float32)


def _leading_subspace(rows: Floats, most: int) -> Floats:
    """An orthonormal basis (D, at most `most`), by subspace iteration."""
    start = rows.T @ np.random.default_rng(0).standard_normal((len(rows), most), np.float32)
    return _strongest_axes(rows.T @ (rows @ _strongest_axes(start, most)), most)


def _strongest_axes(columns: Floats, most: int) -> Floats:
    """The left singular vectors of a tall matrix, found in the smaller space of its columns."""
    precise = columns.astype(np.float64)
    squares, mixes = np.linalg.eigh(precise.T @ precise)
    # The rest is rounding. Identical rows leave nothing else, and get one axis of zeros.
    count = np.clip(np.sum(squares > 1e-12 * squares[-1]), 1, most)
    lengths = np.sqrt(np.maximum(squares[-count:], 1e-30))
    return columns @ (mixes[:, -count:] / lengths).astype(np.float32)
