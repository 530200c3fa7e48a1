"""A fixed model's accuracy on images that it never saw."""

from dataclasses import dataclass

import numpy as np

from mirrorscope.arrays import Floats, Ints
from mirrorscope.stats.groups import equal_group_weights
from mirrorscope.stats.intervals import exact_interval

# Cross-validated scores each depend on the others, which at most doubles their variance.
_SHARED_FITS = 2


@dataclass(frozen=True)
class Accuracy:
    """`accuracy` is paired: the fraction of images that outscore their own reflection.

    `single_accuracy` is the paper's: the fraction of images and reflections, shown alone, that are
    classed right. Each has a 95% interval, and each group weighs the same.
    """

    accuracy: float
    low: float
    high: float
    single_accuracy: float
    single_low: float
    single_high: float
    tested: int
    groups: int


def measure_accuracy(
    scores: Floats, singles: Floats, groups: Ints, blocks: Ints, *, cross_validated: bool = False
) -> Accuracy:
    sample_weights = equal_group_weights(groups)
    # Kish's effective sample size: a block is one independent trial, whatever its weight.
    trials = round(1 / float(np.square(np.bincount(blocks, sample_weights)).sum()), 6)
    trials /= _SHARED_FITS if cross_validated else 1
    paired, single = (
        round(float(sample_weights @ right), 12) for right in ((np.sign(scores) + 1) / 2, singles)
    )
    # A block that is partly right varies less than a Bernoulli trial, so these are conservative.
    low, high = exact_interval(paired * trials, trials)
    single_low, single_high = exact_interval(single * trials, trials)
    return Accuracy(
        paired, low, high, single, single_low, single_high, len(scores), len(set(blocks))
    )
