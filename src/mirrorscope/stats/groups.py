"""Images that belong to groups, and are not independent within one."""

import numpy as np

from mirrorscope.arrays import Floats, Ints


def members_of(groups: Ints) -> list[Ints]:
    """The positions of each group's members, in the order of the groups' numbers."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def equal_group_weights(groups: Ints) -> Floats:
    """Weights for images that sum to 1 and give each group the same total."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return 1 / (sizes[numbers] * len(sizes))
