import json

import numpy as np
import pytest
from PIL import Image

import mirrorscope
from mirrorscope.images.decode import decode
from mirrorscope.processing.camera import trace_log_odds
from tests.helpers import camera_shot, run, save


@pytest.fixture(scope="module")
def profile(camera_folder):
    return mirrorscope.fit_camera(camera_folder)


def test_a_profile_tells_crops_from_their_reflections(profile, tmp_path):
    assert (profile.reliability.accuracy, profile.warnings) == (1, [])
    crop = np.asarray(decode(camera_shot(99, tmp_path / "new.jpg")).rgb)[5:, 11:]
    as_is, mirrored = (trace_log_odds(profile, decode(view)) for view in (crop, crop[:, ::-1]))
    assert as_is == -mirrored < -2


def test_an_orientation_tag_that_reflects_reverses_the_answer(profile, tmp_path):
    odds = [
        trace_log_odds(profile, decode(camera_shot(99, tmp_path / "new.jpg", orientation=tag)))
        for tag in (1, 2, 3, 6)
    ]
    assert np.sign(odds).tolist() == [-1, 1, -1, -1]


def test_it_is_silent_on_other_processing(profile, tmp_path):
    shot = decode(camera_shot(99, tmp_path / "new.jpg")).rgb
    others = [
        save(shot, tmp_path / "again.jpg", quality=80),
        shot.resize((250, 200)),
        shot.crop((0, 0, 100, 100)),
        shot.transpose(Image.Transpose.ROTATE_90),
    ]
    assert [trace_log_odds(profile, decode(other)) for other in others] == [None] * 4


def test_the_command_saves_a_profile_that_loads_whole(profile, camera_folder, tmp_path):
    done = run("camera", camera_folder, "--out", tmp_path / "camera.json")
    assert "100% of the time" in done.stdout
    assert mirrorscope.CameraProfile.load(tmp_path / "camera.json") == profile
    stored = json.loads((tmp_path / "camera.json").read_text())
    (tmp_path / "camera.json").write_text(json.dumps({**stored, "template": [1]}))
    with pytest.raises(mirrorscope.MirrorscopeError, match="damaged"):
        mirrorscope.CameraProfile.load(tmp_path / "camera.json")


def test_photos_without_a_trace_or_metadata_draw_warnings():
    images = np.random.default_rng(0).integers(0, 256, (12, 140, 140, 3), dtype=np.uint8)
    profile = mirrorscope.fit_camera(images)
    assert "no reliable trace" in str(profile)
    assert "no camera metadata" in str(profile)
    assert trace_log_odds(profile, decode(images[0])) is None
    with pytest.raises(mirrorscope.MirrorscopeError, match="Too few usable photos"):
        mirrorscope.fit_camera([images[0]] * 12)
