import numpy as np
import pytest

from mirrorscope.stats.linear.ridge import PairedProbe
from mirrorscope.stats.permutation import Verdict, permutation_test, with_holm


def refitted_scores(differences, groups):
    """The probe's definition, with a separate fit for every group."""
    weight = 1 / np.bincount(groups)[groups]
    rows = differences / np.sqrt(np.average(differences**2, axis=0, weights=weight))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    scores = np.zeros(len(rows))
    for group in set(groups):
        z, w = rows[groups != group], weight[groups != group]
        fitted = np.linalg.solve((z.T * w) @ z + np.eye(z.shape[1]), z.T @ w)
        scores[groups == group] = rows[groups == group] @ fitted
    return scores


@pytest.mark.parametrize("features", [5, 30, 200])
def test_held_out_scores_equal_refitting(features):
    random = np.random.default_rng(0)
    differences, groups = random.normal(0.2, 1, (40, features)), random.integers(0, 15, 40)
    probe = PairedProbe(differences, groups)
    signs = random.choice(np.float32([-1, 1]), (len(set(groups)), 1))
    expected = refitted_scores(differences, groups)
    np.testing.assert_allclose(probe.held_out_scores()[:, 0], expected, atol=1e-4)
    mirrored = refitted_scores(differences * signs[probe.blocks], groups)
    np.testing.assert_allclose(probe.held_out_scores(signs)[:, 0], mirrored, atol=1e-4)
    assert probe.held_out_weights(7) @ differences[7] == pytest.approx(expected[7], abs=1e-4)


def test_symmetric_images_tie():
    verdict = permutation_test(PairedProbe(np.zeros((20, 9)), np.arange(20)), alpha=0.05, seed=0)
    assert (verdict.accuracy, verdict.p_value, verdict.chiral) == (0.5, 1, False)


def test_a_large_group_weighs_no_more_than_a_single_image():
    differences = np.vstack([np.ones((9, 3)), -np.ones((91, 3))])
    groups = np.minimum(np.arange(100), 9)
    assert permutation_test(PairedProbe(differences, groups), alpha=0.05, seed=0).accuracy == 0.9


@pytest.mark.slow
def test_near_duplicates_raise_false_alarms_unless_grouped():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(30), 3)
    grouped, alone = [], []
    for draw in range(400):
        differences = random.normal(size=(30, 20))[groups] + random.normal(0, 0.3, (90, 20))
        grouped.append(
            permutation_test(PairedProbe(differences, groups), alpha=0.05, seed=draw, draws=199)
        )
        if draw < 50:
            alone.append(
                permutation_test(
                    PairedProbe(differences, np.arange(90)), alpha=0.05, seed=draw, draws=199
                )
            )
    assert 0.02 < np.mean([v.chiral for v in grouped]) < 0.08
    assert 0.92 < np.mean([v.low <= 0.5 <= v.high for v in grouped]) < 0.99
    assert np.mean([v.chiral for v in alone]) > 0.3


def test_the_interval_covers_the_accuracy_of_a_chiral_set():
    random = np.random.default_rng(0)
    probes = (PairedProbe(random.normal(0.15, 1, (100, 30)), np.arange(100)) for _ in range(200))
    verdicts = [permutation_test(probe, alpha=0.05, seed=0, draws=199) for probe in probes]
    truth = np.mean([v.accuracy for v in verdicts])
    assert truth > 0.7
    assert np.mean([v.low <= truth <= v.high for v in verdicts]) >= 0.93


def test_holm_stops_at_the_first_failure():
    p_values = {"a": 0.01, "b": 0.03, "c": 0.04}
    verdicts = {k: Verdict(0.6, 0.5, 0.7, p, True, 0.6, 9, 9) for k, p in p_values.items()}
    corrected = with_holm({**verdicts, "untested": None}, 0.05)
    assert [v and v.chiral for v in corrected.values()] == [True, False, False, None]
