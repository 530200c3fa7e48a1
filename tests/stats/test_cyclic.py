import numpy as np
import pytest

from mirrorscope.stats.cyclic import cyclic_test


def turned_at_random(random, groups, order):
    """Every image has a strong direction, which its whole group is turned away from."""
    views = (
        random.normal(size=(order, 6)) + random.normal(size=(groups.max() + 1, order, 6))[groups]
    )
    powers = random.integers(order, size=groups.max() + 1)[groups]
    return views, np.array([np.roll(own, k, axis=0) for own, k in zip(views, powers, strict=True)])


@pytest.mark.parametrize("order", [2, 4])
def test_a_direction_is_found_and_random_turns_raise_few_alarms(order):
    random, groups = np.random.default_rng(0), np.arange(60) // 3
    sets = [turned_at_random(random, groups, order) for _ in range(200)]
    upright = cyclic_test(sets[0][0], groups, groups, alpha=0.05, seed=0)
    assert (upright.chiral, upright.groups, upright.low > 0.5) == (True, 20, True)
    nulls = [cyclic_test(own, groups, groups, alpha=0.1, seed=1, draws=99) for _, own in sets]
    assert 8 <= sum(verdict.chiral for verdict in nulls) <= 33
    assert np.mean([verdict.accuracy for verdict in nulls]) == pytest.approx(0.5, abs=0.03)
