"""Paired accuracy with its p-value and interval, from mirroring whole groups at random.

If a data set is achiral, it is as likely as any version of it in which some groups are mirrored.
The accuracies of such versions are therefore an exact null for the accuracy observed.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Protocol, TypeVar

import numpy as np

from mirrorscope.arrays import Floats, Ints
from mirrorscope.stats.multiple_testing import holm

Key = TypeVar("Key")

ALPHA = 0.05
MIN_GROUPS = 8
NULL_DRAWS = 9999
_DRAWS_AT_ONCE = 500
_STRONG_CUE = 0.85
_ROUNDING = 1e-9
_quantile = NormalDist().inv_cdf


@dataclass(frozen=True)
class Verdict:
    """Whether images can be told from their reflections.

    `accuracy` is the held-out fraction that outscore their own reflection, `low` to `high` its 95%
    interval, and `p_value` is one-sided and uncorrected. `detectable` is the accuracy that a test
    on this many groups finds four times in five.
    """

    accuracy: float
    low: float
    high: float
    p_value: float
    chiral: bool
    detectable: float
    images: int
    groups: int


class Scorer(Protocol):
    """`blocks` numbers the independent units from 0. The `sample_weights` sum to 1."""

    blocks: Ints
    sample_weights: Floats

    def held_out_scores(self, signs: Floats | None = None) -> Floats: ...


def accuracies(scorer: Scorer, signs: Floats | None = None) -> Floats:
    """The paired accuracy for each column of `signs`, ties counting half."""
    return 0.5 + scorer.sample_weights @ np.sign(scorer.held_out_scores(signs)) / 2


def block_signs(blocks: Ints, draws: int, random: np.random.Generator) -> Floats:
    """(blocks, draws) of +1 and -1."""
    coins = random.integers(0, 2, (blocks.max() + 1, draws), dtype=np.int8)
    return (2 * coins - 1).astype(np.float32)


def permutation_test(
    scorer: Scorer, *, alpha: float, seed: int, draws: int = NULL_DRAWS
) -> Verdict:
    random = np.random.default_rng(seed)
    batches = [min(_DRAWS_AT_ONCE, draws - done) for done in range(0, draws, _DRAWS_AT_ONCE)]
    null = np.concatenate(
        [accuracies(scorer, block_signs(scorer.blocks, n, random)) for n in batches]
    )
    return verdict_from_null(float(accuracies(scorer)[0]), null, scorer.blocks, alpha)


def fixed_score_test(
    scores: Floats, sample_weights: Floats, blocks: Ints, *, alpha: float, seed: int
) -> Verdict:
    """Test scores from a model that never saw these images. Mirroring one negates its score."""
    blocks = np.unique(blocks, return_inverse=True)[1]
    leads = np.bincount(blocks, sample_weights * np.sign(scores)) / 2
    # Blocks of equal weight take one binomial draw, which keeps a million of them cheap.
    sizes, counts = np.unique(np.abs(leads).round(15), return_counts=True)
    random, null = np.random.default_rng(seed), np.full(NULL_DRAWS, 0.5)
    for size, count in zip(sizes, counts, strict=True):
        null += size * (2 * random.binomial(count, 0.5, NULL_DRAWS) - count)
    return verdict_from_null(0.5 + float(leads.sum()), null, blocks, alpha)


def verdict_from_null(accuracy: float, null: Floats, blocks: Ints, alpha: float) -> Verdict:
    accuracy = min(max(round(accuracy, 12), 0.0), 1.0)
    p_value = (1 + int((null >= accuracy - _ROUNDING).sum())) / (len(null) + 1)
    low, high = _interval(accuracy, null)
    groups = int(blocks.max()) + 1
    spread = max(float(null.std()), 0.5 / math.sqrt(groups))
    detectable = min(1.0, 0.5 + (_quantile(1 - alpha) + _quantile(0.8)) * spread)
    return Verdict(accuracy, low, high, p_value, p_value <= alpha, detectable, len(blocks), groups)


def _interval(accuracy: float, null: Floats) -> tuple[float, float]:
    """Wilson's interval, each end as wide as the null's tail on that side demands.

    Held-out predictions depend on each other, so the binomial spread is too narrow. This interval
    holds 0.5 exactly when the accuracy lies in the null's central 95%.
    """
    upper_tail = float(np.quantile(null, 0.975, method="higher")) - 0.5
    lower_tail = 0.5 - float(np.quantile(null, 0.025, method="lower"))
    return _wilson_low(accuracy, upper_tail), 1 - _wilson_low(1 - accuracy, lower_tail)


def _wilson_low(fraction: float, tail: float) -> float:
    k = (2 * (tail + _ROUNDING)) ** 2  # z^2 / n for the n whose 95% range at 0.5 reaches `tail`.
    return max(
        0.0, (fraction + k / 2 - math.sqrt(k * fraction * (1 - fraction) + k**2 / 4)) / (1 + k)
    )


def could_miss_much(verdict: Verdict) -> bool:
    """Whether a test found nothing, but could not have found even a strong cue."""
    return not verdict.chiral and max(verdict.detectable, verdict.high) >= _STRONG_CUE


def with_holm(verdicts: Mapping[Key, Verdict | None], alpha: float) -> dict[Key, Verdict | None]:
    """The same verdicts, with `chiral` corrected for the number of tests made."""
    tested = {key: verdict for key, verdict in verdicts.items() if verdict}
    holds = holm([verdict.p_value for verdict in tested.values()], alpha)
    corrected = zip(tested.items(), holds, strict=True)
    return {**verdicts, **{key: replace(v, chiral=chiral) for (key, v), chiral in corrected}}
