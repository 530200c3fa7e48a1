import pytest

import mirrorscope
from mirrorscope.engine.jobs import Bundle, Job
from mirrorscope.errors import ImageError
from mirrorscope.images import decode as decoding
from mirrorscope.images.decode import decode
from tests.helpers import save, scene


def at(side):
    return Job(str(side), lambda content: decode(content, least_side=side), None)


@pytest.mark.parametrize(("suffix", "decodings"), [("jpg", 2), ("png", 1)])
def test_a_bundle_decodes_once_a_scale_and_changes_no_picture(tmp_path, suffix, decodings):
    path, sides = save(scene(0, (640, 480)), tmp_path / f"a.{suffix}"), (100, 120, None, 400)
    main, *extras = map(at, sides)
    pictures = Bundle(main, extras).result(path, (True,) * 3, None)
    assert len({id(picture.rgb) for picture in pictures}) == decodings
    for picture, side in zip(pictures, sides, strict=True):
        assert picture.rgb.tobytes() == decode(path, least_side=side).rgb.tobytes()


def test_an_extra_job_that_fails_or_is_not_wanted_costs_the_others_nothing(tmp_path):
    def fail(_):
        raise ImageError("no")

    bundle = Bundle(at(None), [Job("", fail, None), at(50), at(60)])
    results = bundle.result(save(scene(0), tmp_path / "a.png"), (True, False, True), None)
    assert [result is None for result in results] == [False, True, True, False]
    assert results[0].rgb.tobytes() == results[3].rgb.tobytes() == scene(0).tobytes()


@pytest.mark.slow
def test_an_audit_decodes_each_file_once_beyond_those_that_it_shows(tmp_path, monkeypatch):
    files = [save(scene(n), tmp_path / f"{n}.png").read_bytes() for n in range(60)]
    decoded, real = [], decoding._decode_file

    def noting(file, least_side):
        decoded.append(file.read())
        file.seek(0)
        return real(file, least_side)

    monkeypatch.setattr(decoding, "_decode_file", noting)
    result = mirrorscope.audit(tmp_path, text="off", size=96, alpha=0.001)
    summary = result.summary
    assert summary.chirality.processing.images == summary.processing.resized.images == 60
    assert sorted(decoded[:60]) == sorted(files)
    # Nine maps, three images both resized and cropped, and six at each end of the symmetry scale.
    assert len(decoded[60:]) == 9 + 3 * 2 + 2 * 6
