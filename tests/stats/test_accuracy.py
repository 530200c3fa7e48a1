import numpy as np

from mirrorscope.stats.accuracy import measure_accuracy


def test_one_heavy_block_counts_as_one_coin():
    scores = np.concatenate([np.ones(100), np.resize([1, -1], 100)])
    found = measure_accuracy(scores, scores > 0, np.arange(200), np.arange(200).clip(99))
    assert (found.accuracy, found.low < 0.5) == (0.75, True)
