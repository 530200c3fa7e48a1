"""Tests that keep their false-alarm rate when they stop as soon as they are significant.

Each spends half of that rate on stopping early, and the other half on the whole sample.
"""

import math

import numpy as np
from scipy import special

EARLY_SHARE = 0.5
FIRST_LOOK = 32
# The chances of a win that the e-value bets on. Fainter leads are left to the whole sample.
_BETS = np.array([0.8, 0.99])
_MOST_LOG_E = math.log(1e4)


def looks(count: int) -> dict[int, float]:
    """The sizes at which to test a sample of `count`, each with its share of the false alarms.

    A p-value divided by its look's share is valid whichever look ends the test (Bonferroni).
    """
    halves = [math.ceil(count / 2**n) for n in range(count.bit_length(), 0, -1)]
    early = [size for size in halves if size >= FIRST_LOOK]
    shares = {size: EARLY_SHARE / len(early) for size in early}
    return shares | {count: 1 - EARLY_SHARE * bool(early)}


def anytime_p_value(wins: int, losses: int) -> float:
    """For a fair coin, however often it is looked at: the reciprocal of an e-value (Ville)."""
    log_wealth = wins * np.log(2 * _BETS) + losses * np.log(2 * (1 - _BETS))
    log_e = float(np.logaddexp.reduce(log_wealth)) - math.log(len(_BETS))
    return math.exp(-min(max(log_e, 0), _MOST_LOG_E))


def sign_p_value(wins: int, losses: int) -> float:
    """For a fair coin that is looked at once."""
    return float(special.bdtrc(wins - 1, wins + losses, 0.5)) if wins else 1.0
