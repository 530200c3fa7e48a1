"""Where images and their reflections lie among the classes, measured on held-out groups.

Distances are squared, in the metric of linear discriminant analysis. It discounts whatever varies
within classes anyway, such as light and viewpoint, and magnifies what tells them apart.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from mirrorscope.arrays import Bools, Floats, Ints

REAL, MIRRORED = 0, 1
_FOLDS = 5
_SHRINKAGE = 0.3
_AT_ONCE = 2048


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float

    def low(self, errors: float = 1) -> float:
        return self.value - errors * self.error

    def high(self, errors: float = 1) -> float:
        return self.value + errors * self.error


class ClassGeometry:
    """From `features` (examples, 2, D) of examples and their reflections.

    `labels` number the classes from 0, and each class needs at least two `groups`.
    """

    def __init__(self, features: Floats, labels: Ints, groups: Ints) -> None:
        self.labels = labels
        self.count = int(labels.max()) + 1
        self.members: list[Ints] = [np.flatnonzero(labels == c) for c in range(self.count)]
        self._units = [np.unique(groups[m], return_inverse=True)[1] for m in self.members]
        self._weights = np.zeros(len(labels), np.float32)
        for members, units in zip(self.members, self._units, strict=True):
            self._weights[members] = 1 / np.bincount(units)[units]
        # (example, its view, class, that class's view)
        self._distances = self._held_out_distances(features, _folds(self.members, groups))

    def groups(self, c: int) -> int:
        return int(self._units[c].max()) + 1

    def spread(self, c: int) -> float:
        """How far the class's real images lie from its centre."""
        return float(self._per_group(c, self._distances[self.members[c], REAL, c, REAL]).mean())

    def gaps(self, c: int, view: int) -> Floats:
        """(classes,): from the centre of this class, as it is or mirrored, to each real centre."""
        return (self._lean[c, view, :, REAL] + self._lean[:, REAL, c, view]) / 2

    def gap(self, c: int, view: int, other: int) -> Estimate:
        """One of `gaps`, with its standard error."""
        ours, theirs = (self._distances[self.members[k]] for k in (c, other))
        there = self._per_group(c, ours[:, view, other, REAL] - ours[:, view, c, view])
        back = self._per_group(other, theirs[:, REAL, c, view] - theirs[:, REAL, other, REAL])
        if c == other:
            return _mean_of((there + back) / 2)
        there_mean, back_mean = _mean_of(there), _mean_of(back)
        error = float(np.hypot(there_mean.error, back_mean.error)) / 2
        return Estimate((there_mean.value + back_mean.value) / 2, error)

    def drift(self, c: int, other: int) -> Estimate:
        """How far a reflection moves towards another class; the gap between them is all the way."""
        ours = self._distances[self.members[c], :, :, REAL]
        lead = ours[:, :, other] - ours[:, :, c]
        return _mean_of(self._per_group(c, lead[:, REAL] - lead[:, MIRRORED]) / 2)

    def distinctness(self, c: int) -> float:
        """How clearly single images differ from their reflections: the effect size of the shift."""
        own = self._distances[self.members[c], :, c]
        shift = own[:, 0, 1] + own[:, 1, 0] - own[:, 0, 0] - own[:, 1, 1]
        return float(self._per_group(c, shift).mean() / (shift.std() + 1e-6))

    def landings(self, c: int, view: int) -> Floats:
        """The fraction of this class's images, or reflections, that is nearest to each centre."""
        members = self.members[c]
        nearest = self._distances[members, view, :, REAL].argmin(axis=1)
        return np.bincount(nearest, self._weights[members], self.count) / self.groups(c)

    def typical(self, c: int) -> Ints:
        """One example per group, those most surely of this class first."""
        members = self.members[c]
        distances = self._distances[members, REAL, :, REAL]
        order = np.argsort(distances[:, c] - distances.mean(axis=1), kind="stable")
        return members[order[np.sort(np.unique(self._units[c][order], return_index=True)[1])]]

    @cached_property
    def _lean(self) -> Floats:
        """(class, view, class, view): mean distance to a centre, beyond that to the own."""
        weighted = ((self._distances[m], self._weights[m]) for m in self.members)
        means = np.array([np.average(d, axis=0, weights=w) for d, w in weighted])
        return means - np.einsum("cvcv->cv", means)[:, :, None, None]

    def _per_group(self, c: int, values: Floats) -> Floats:
        return np.bincount(self._units[c], values * self._weights[self.members[c]]).astype(float)

    def _held_out_distances(self, features: Floats, folds: Ints) -> Floats:
        standard = _standardiser(features)
        distances = np.zeros((len(features), 2, self.count, 2), np.float32)
        noise = np.zeros((len(features), self.count), np.float32)
        for fold in np.unique(folds):
            held = folds == fold
            # A class whose groups all share this fold has no others to learn from.
            training = [m[~held[m]] if not held[m].all() else m for m in self.members]
            centres = np.array([np.average(standard(m), 0, self._weights[m]) for m in training])
            factor = _covariance_factor(
                standard(some) - centres[self.labels[some]] for some in _chunks(~held)
            )
            goals = _whitened(centres, factor)
            for some in _chunks(held):
                points = _whitened(standard(some), factor)
                squared = (points**2).sum(1)[:, None] - 2 * points @ goals.T + (goals**2).sum(1)
                distances[some] = squared.reshape(-1, 2, self.count, 2)
            noise[held] = [
                (self._weights[m] ** 2).sum() / self._weights[m].sum() ** 2 for m in training
            ]
        # A centre from few examples is noisy, which biases distances to it upwards.
        spreads = [
            (distances[m, REAL, c, REAL] / (1 + noise[m, c])).mean()
            for c, m in enumerate(self.members)
        ]
        distances -= (noise * np.array(spreads))[:, None, :, None]
        return distances


def _folds(members: list[Ints], groups: Ints) -> Ints:
    """Whole groups, dealt out in turn within each class, the rarest class first."""
    fold_of: dict[int, int] = {}
    for own in sorted(members, key=len):
        for group in dict.fromkeys(groups[own].tolist()):
            fold_of.setdefault(group, len(fold_of) % _FOLDS)
    return np.array([fold_of[group] for group in groups.tolist()])


def _chunks(chosen: Bools) -> list[Ints]:
    """Only so many examples are held in full precision at a time."""
    positions = np.flatnonzero(chosen)
    return np.array_split(positions, len(positions) // _AT_ONCE + 1)


def _standardiser(features: Floats) -> Callable[[Ints], Floats]:
    """It gives some examples' features, centred and scaled by those of all."""
    mean = features.mean(axis=(0, 1), dtype=np.float64).astype(np.float32)
    chunks = _chunks(np.full(len(features), True))
    power = sum(np.square(features[some] - mean).sum(axis=(0, 1)) for some in chunks)
    spread = np.sqrt(power / (2 * len(features))) + 0.05
    return lambda some: ((features[some] - mean) / spread).astype(np.float32)


def _whitened(values: Floats, factor: Floats) -> Floats:
    return linalg.solve_triangular(factor, values.reshape(-1, len(factor)).T, lower=True).T


def _covariance_factor(residuals: Iterable[Floats]) -> Floats:
    scatter: Floats = np.zeros((), np.float32)
    count = 0
    for chunk in residuals:
        rows = chunk.reshape(-1, chunk.shape[-1])
        scatter, count = scatter + rows.T @ rows, count + len(rows)
    covariance = scatter / count
    covariance[np.diag_indices_from(covariance)] += _SHRINKAGE * covariance.diagonal().mean() + 1e-4
    return linalg.cholesky(covariance, lower=True, overwrite_a=True)


def _mean_of(values: Floats) -> Estimate:
    # Each group also shapes the centres that measure the others, which doubles the variance.
    return Estimate(float(values.mean()), float(values.std(ddof=1) * np.sqrt(2 / len(values))))
