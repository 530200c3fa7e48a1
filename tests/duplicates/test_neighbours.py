import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from mirrorscope.duplicates import neighbours
from mirrorscope.duplicates.neighbours import neighbour_pairs, unit_rows
from mirrorscope.engine.runner import Engine


def scattered(count):
    return unit_rows(np.random.default_rng(0).normal(size=(count, 32)))


def as_set(pairs):
    return {tuple(sorted(pair)) for pair in np.asarray(pairs).tolist()}


@pytest.mark.parametrize("count", [2, 11, 3000])
def test_a_small_set_gets_its_true_neighbours(count):
    vectors = scattered(count)
    nearest = KDTree(vectors).query(vectors, min(11, count))[1][:, 1:]
    expected = [(row, other) for row, others in enumerate(nearest) for other in others]
    assert as_set(neighbour_pairs(vectors)) == as_set(expected)


def test_the_search_by_cells_finds_every_near_copy(monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_EXACT", 1000)
    vectors = scattered(8000)
    vectors[:300] = unit_rows(vectors[-300:] + 0.2 * vectors[:300])
    assert as_set(neighbour_pairs(vectors, 0.95)) == {(n, 7700 + n) for n in range(300)}


def test_the_search_by_cells_is_the_same_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_EXACT", 1000)
    one, three = (neighbour_pairs(scattered(3000)[:, 1:], -1, Engine(n)) for n in (1, 3))
    assert np.array_equal(one, three)


def test_thousands_of_identical_rows_are_joined_by_few_pairs(monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_EXACT", 1000)
    vectors = scattered(6000)
    vectors[:5000] = vectors[0]
    pairs = neighbour_pairs(vectors, 0.95)
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(6000, 6000))
    assert connected_components(graph, directed=False)[0] == 1 + 1000
    assert len(pairs) < 5020


def test_two_sets_of_identical_rows_do_not_hide_each_other():
    first, other = scattered(2)
    vectors = np.repeat(unit_rows(np.array([first, first + 0.05 * other])), 12, axis=0)
    assert any(a < 12 <= b for a, b in neighbour_pairs(vectors, 0.95))
