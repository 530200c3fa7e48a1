"""The paired linear probe: ridge regression from f(x) - f(T(x)) to "this way round".

It has no bias term, so an image and its reflection get opposite scores. Its predictions are linear
in the targets, which gives leave-one-group-out scores and their null draws without refitting.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from mirrorscope.arrays import Bools, Floats, Ints
from mirrorscope.stats.groups import equal_group_weights, members_of

# For rows of unit length. It is fixed: tuning it on the data would bias the test.
RIDGE = 1.0
_FOLDS = 10


@dataclass(frozen=True, eq=False)
class LinearProbe:
    """Scores the unit vector of `scale` * (f(x) - f(T(x))) with `direction`."""

    direction: Floats
    scale: Floats

    def weights(self, difference: Floats) -> Floats:
        """w such that w . difference is its score."""
        length = float(np.linalg.norm(difference * self.scale))
        return self.direction * self.scale / max(length, 1e-12)

    def score(self, difference: Floats) -> float:
        return float(self.weights(difference) @ difference)


class PairedProbe:
    """Fitted to `differences` (images, features), each of `groups` (images,) weighing the same.

    `blocks` are held out as one; they are the groups or unions of them. Features that already
    share a unit do better without `standardise`, which would shrink the strong ones.
    """

    def __init__(
        self,
        differences: Floats,
        groups: Ints,
        blocks: Ints | None = None,
        *,
        standardise: bool = True,
    ) -> None:
        self.blocks: Ints = np.unique(groups if blocks is None else blocks, return_inverse=True)[1]
        self.sample_weights = equal_group_weights(groups)
        weights = self.sample_weights[:, None] * len(set(groups))
        self._root_weight = np.sqrt(weights).astype(np.float32)
        # Neither scaling depends on which way round an image is, so the null stays exact.
        rows = differences.astype(np.float32)
        self._scale = reciprocal(np.sqrt(np.einsum("i,ij,ij->j", self.sample_weights, rows, rows)))
        self._scale = self._scale if standardise else np.ones_like(self._scale)
        rows *= self._scale
        self._row_scale = reciprocal(np.sqrt(np.einsum("ij,ij->i", rows, rows)))
        rows *= self._row_scale[:, None] * self._root_weight
        self._rows = rows
        self._solved = _solve_ridge(rows)

    def held_out_scores(self, signs: Floats | None = None) -> Floats:
        """Each image's score (images, draws) from a probe that never saw its block.

        A column of `signs` holds +1 or -1 per block and gives the scores that the data set would
        get if the blocks with -1 were mirrored. The default is one column, of the set as it is.
        """
        if signs is None:
            return self._influences.sum(axis=1, keepdims=True)
        return signs[self.blocks] * (self._influences @ signs)

    def held_out_weights(self, image: int) -> Floats:
        """w such that w . differences[image] is that image's held-out score."""
        # Fitting a block to its own held-out predictions is the same as leaving it out.
        own = self.blocks == self.blocks[image]
        targets = np.where(own[:, None], self.held_out_scores(), 1) * self._root_weight
        return (self._solved.T @ targets)[:, 0] * self._scale * self._row_scale[image]

    def fitted(self) -> "LinearProbe":
        """The probe fitted to all of the images, for scoring others."""
        return LinearProbe((self._solved.T @ self._root_weight)[:, 0], self._scale)

    @property
    def folds(self) -> Ints:
        return self.blocks % _FOLDS

    @property
    def directions(self) -> Floats:
        """The first is fitted to all images, and each other to all but one of the `folds`."""
        without = [self._direction_without(self.folds == fold) for fold in range(_FOLDS)]
        return np.array([self.fitted().direction, *without], np.float32)

    def _direction_without(self, left_out: Bools) -> Floats:
        solved, rows = self._solved[left_out], self._rows[left_out]
        direction = self.fitted().direction
        residuals = self._root_weight[left_out, 0] - rows @ direction
        if len(rows) <= rows.shape[1]:
            system = np.eye(len(rows)) - solved @ rows.T
            return direction - solved.T @ np.linalg.solve(system, residuals)
        system = np.eye(rows.shape[1]) - solved.T @ rows
        return direction - np.linalg.solve(system, solved.T @ residuals)

    @cached_property
    def _influences(self) -> Floats:
        return self.influences(self.blocks)

    def influences(self, parts: Ints) -> Floats:
        """(images, parts): what each part, which lies in one block, adds to a held-out score."""
        targets = [self._root_weight[own, 0] @ self._rows[own] for own in members_of(parts)]
        influences = self._solved @ np.array(targets).T
        for own in members_of(self.blocks):
            influences[np.ix_(own, parts[own])] = 0
            # (I - H)^-1 over a block's own rows turns fitted values into held-out ones.
            system = np.eye(len(own), dtype=np.float32) - self._solved[own] @ self._rows[own].T
            influences[own] = np.linalg.inv(system) @ influences[own] / self._root_weight[own]
        return influences


def reciprocal(values: Floats) -> Floats:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 1e-12).astype(np.float32)


def _solve_ridge(rows: Floats) -> Floats:
    """Z (Z'Z + ridge)^-1, through whichever Gram matrix is smaller."""
    narrow = rows if len(rows) <= rows.shape[1] else rows.T
    gram = narrow @ narrow.T
    gram[np.diag_indices_from(gram)] += RIDGE
    solved = linalg.cho_solve(linalg.cho_factor(gram, overwrite_a=True), narrow)
    return np.ascontiguousarray(solved if narrow is rows else solved.T)
