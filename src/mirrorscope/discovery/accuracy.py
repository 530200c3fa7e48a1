"""A fixed model's accuracy on images that it never saw."""

from dataclasses import dataclass

import numpy as np

from mirrorscope.arrays import Floats, Ints
from mirrorscope.chirality.significance import exact_interval
from mirrorscope.models.probe import equal_group_shares


@dataclass(frozen=True)
class Accuracy:
    """`accuracy` is paired: the share of images that outscore their own reflection.

    `single_accuracy` is the paper's: the share of images and reflections, shown alone, that are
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


def measure(scores: Floats, singles: Floats, groups: Ints, blocks: Ints) -> Accuracy:
    shares, trials = equal_group_shares(groups), len(set(blocks))
    paired, single = (
        round(float(shares @ right), 12) for right in ((np.sign(scores) + 1) / 2, singles)
    )
    # A block that is partly right varies less than a coin, so these intervals are on the safe side.
    low, high = exact_interval(paired * trials, trials)
    single_low, single_high = exact_interval(single * trials, trials)
    return Accuracy(paired, low, high, single, single_low, single_high, len(scores), trials)
