import numpy as np
import pytest

from mirrorscope.chirality.preprocessing import Preprocessing
from mirrorscope.images.decode import decode
from mirrorscope.transforms import Transform
from tests.helpers import gap


@pytest.mark.parametrize("transform", [Transform.HFLIP, Transform.ROT180])
@pytest.mark.parametrize(
    "preprocessing",
    [
        Preprocessing("inner", 64, 32),
        Preprocessing("resize", 64, 64),
        Preprocessing("crop", 64, 64),
        Preprocessing("crop", 64, 64, first_side=72),
        Preprocessing("crop", 200, 200),
    ],
    ids=str,
)
def test_a_reflection_gets_the_reflection_of_the_view(photo, preprocessing, transform):
    pixels = np.asarray(photo)
    as_is, mirrored = (
        preprocessing.view(decode(view), transform, 3).pixels
        for view in (pixels, transform.array(pixels))
    )
    assert as_is.shape == (preprocessing.height, preprocessing.width, 3)
    assert gap(as_is, transform.array(mirrored)) < 0.2


def test_a_random_crop_holds_full_size_pixels(photo):
    crop = Preprocessing("crop", 64, 64).view(decode(photo), Transform.HFLIP, 0)
    assert np.array_equal(crop.pixels, photo.crop(crop.box))
