import numpy as np
import pytest
from scipy import stats

from mirrorscope.stats import correlation


@pytest.mark.slow
def test_cross_validation_removes_the_gain_from_picking_the_best():
    random = np.random.default_rng(0)
    draws = [(random.random((80, 40)), random.random(40)) for _ in range(10)]
    assert np.mean([correlation.spearman(*draw).max() for draw in draws]) > 0.3
    assert np.mean([correlation.cross_validated_best(*draw, random) for draw in draws]) < 0.1


@pytest.mark.parametrize("named", [True, False])
def test_the_ceiling_is_how_well_the_truth_itself_would_do(named):
    random = np.random.default_rng(0)
    truth = random.normal(size=400)
    values = truth[:, None] + random.normal(0, 2, (400, 12))
    found = correlation.reliability(list(values), [np.arange(12)] * 400 if named else None, random)
    assert found.ceiling == pytest.approx(stats.spearmanr(truth, np.median(values, 1))[0], abs=0.05)
    assert correlation.reliability(list(values[:, :1]), None, random) is None
