"""Whether a found axis is one that people marked.

A hit is within 10 degrees of a marked axis with at least half of the image's top vote count, with
its centre within 20% of the shorter of the two lengths from that segment.
"""

import math
from collections.abc import Sequence

import numpy as np


def hits(found: Sequence[float | None], marked: list[list[float]]) -> bool:
    if None in found:
        return False
    start, end = np.reshape(found, (2, 2))
    length = math.dist(start, end)
    for first, last in np.reshape(marked, (-1, 2, 2)):
        along, true_length = last - first, math.dist(first, last)
        aligned = abs(along @ (end - start)) >= math.cos(math.radians(10)) * length * true_length
        centre = (start + end) / 2 - first
        nearest = np.clip(centre @ along / true_length**2, 0, 1) * along
        if aligned and math.dist(centre, nearest) <= 0.2 * min(length, true_length):
            return True
    return False
