import numpy as np
import pytest

from mirrorscope.ocr.lettering import read_lettering
from tests.helpers import REFLECTIONS, poster


@pytest.mark.parametrize("transform", REFLECTIONS)
def test_a_word_is_read_and_located_and_its_reflection_scores_the_opposite(transform):
    image, box = poster(0)
    views = (np.asarray(image), transform.array(np.asarray(image)))
    plain, mirrored = (read_lettering(view, transform) for view in views)
    assert (plain.text, mirrored.text) == ("Bakery", "Bakery")
    assert plain.score == -mirrored.score == 6
    assert plain.box == pytest.approx(box, abs=16)
