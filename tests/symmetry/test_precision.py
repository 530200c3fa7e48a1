import numpy as np
import pytest
from PIL import Image, ImageOps

import mirrorscope
from mirrorscope import UsageError
from tests.helpers import save, scene


def score(source, **options):
    return mirrorscope.score_symmetry(source, **options).rows[0].symmetry


def test_integers_stay_near_floats_and_keep_the_laws(photo):
    assert 0 < abs(score(photo, precision="int8") - score(photo, precision="full")) < 0.01
    assert score(ImageOps.mirror(photo), precision="int8") == score(photo, precision="int8")
    mirrored = np.hstack([np.asarray(photo), np.asarray(photo)[:, ::-1]])
    assert score(mirrored, precision="int8") == 1


def test_auto_uses_integers_only_for_large_images_at_the_default_setting(photo):
    large = photo.resize((2400, 1800), Image.Resampling.BICUBIC)
    assert score(photo) == score(photo, precision="full")
    assert score(large) == score(large, precision="int8") != score(large, precision="full")
    assert score(large, grid=4) == score(large, grid=4, precision="full")


@pytest.mark.slow
@pytest.mark.parametrize(("precision", "same"), [("auto", "int8"), ("full", "full")])
def test_the_audit_gives_the_same_symmetry_at_each_precision(tmp_path, precision, same):
    for number in range(8):
        save(scene(number, (200, 150) if number else (2400, 1800)), tmp_path / f"{number}.jpg")
    audited = mirrorscope.audit(tmp_path, text="off", precision=precision).images
    scored = mirrorscope.score_symmetry(tmp_path, precision=same).rows
    assert [r.symmetry for r in audited] == pytest.approx([r.symmetry for r in scored], abs=2e-6)


@pytest.mark.parametrize(
    "options", [{"precision": "half"}, {"precision": "int8", "preset": "paper"}]
)
def test_a_precision_that_cannot_be_had_is_refused(photo, options):
    with pytest.raises(UsageError, match="precision"):
        score(photo, **options)
