import numpy as np
import pytest

from mirrorscope.processing.edges import edge_difference
from mirrorscope.processing.noise import noise
from mirrorscope.processing.traces import trace_difference
from tests.helpers import REFLECTIONS


@pytest.mark.parametrize("transform", REFLECTIONS)
@pytest.mark.parametrize("difference", [trace_difference, edge_difference])
def test_a_reflection_has_the_opposite_features(difference, transform):
    image = noise(803, 70, np.random.default_rng(0))
    as_is, mirrored = (difference(view, transform) for view in (image, transform.array(image)))
    assert np.abs(as_is).max() > 0.1
    assert np.allclose(as_is, -mirrored, atol=1e-3)
