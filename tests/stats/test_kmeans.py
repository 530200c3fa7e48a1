import numpy as np

from mirrorscope.stats.kmeans import kmeans


def test_separate_blobs_are_found_whatever_their_sizes():
    random = np.random.default_rng(0)
    truth = np.repeat(range(12), range(3, 63, 5))
    points = 3 * random.normal(size=(12, 16))[truth] + random.normal(0, 0.3, (len(truth), 16))
    labels = kmeans(points.astype(np.float32), 12, seed=0)
    assert len(set(zip(labels, truth, strict=True))) == len(set(labels)) == 12


def test_identical_points_form_one_cluster():
    assert len(set(kmeans(np.ones((9, 4), np.float32), 3, seed=0))) == 1
