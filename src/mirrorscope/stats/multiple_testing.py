"""Corrections for making several tests at once."""

from collections.abc import Sequence

import numpy as np


def holm(p_values: Sequence[float], alpha: float) -> list[bool]:
    """Which tests hold at `alpha`, corrected for their number."""
    holds, standing = [False] * len(p_values), True
    for rank, test in enumerate(np.argsort(p_values, kind="stable").tolist()):
        standing = holds[test] = standing and p_values[test] <= alpha / (len(p_values) - rank)
    return holds


def benjamini_hochberg(p_values: Sequence[float], alpha: float) -> list[bool]:
    """Which tests hold, so that a fraction `alpha` of those that do is expected to be false."""
    ranked = np.sort(p_values)
    passing = ranked[ranked <= alpha * np.arange(1, len(ranked) + 1) / max(len(ranked), 1)]
    return [bool(len(passing) and p <= passing[-1]) for p in p_values]
