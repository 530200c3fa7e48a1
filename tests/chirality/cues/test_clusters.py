import numpy as np

from mirrorscope.chirality.cues.clusters import cluster_cues


def test_clusters_of_achiral_cues_draw_reflections_as_often_as_originals():
    vectors = np.random.default_rng(0).normal(size=(600, 2, 64))
    blocks, everything = np.arange(600), np.full(600, True)
    tests = cluster_cues(vectors, blocks, everything, 60, 0).tests
    assert not any(tally.reliable for tally in tests)
    vectors[:60, 0, 0] += 9
    assert cluster_cues(vectors, blocks, everything, 60, 0).tests[0].reliable
