from unittest import mock

import pytest

import mirrorscope
from mirrorscope.backbones.onnx_backbone import OnnxBackbone
from mirrorscope.engine.runner import LOCAL
from mirrorscope.features.regions import side_for
from mirrorscope.labels.sample import Sample
from tests.helpers import scene


@pytest.mark.parametrize(
    ("sizes", "side"),
    [([(28, 28)], 64), ([(32, 32), (120, 80)], 96), ([(32, 32), (640, 480)], 128), ([], 128)],
)
def test_a_set_is_seen_at_the_size_of_its_largest_image(sizes, side, tmp_path):
    contents = [tmp_path / "missing.png", *(scene(0, size) for size in sizes)]
    assert side_for([Sample("", content) for content in contents], LOCAL) == side


def test_an_example_meets_the_network_once_for_its_class_its_numbers_and_its_group(tmp_path):
    rows = ["file,label,angle"]
    for n in range(10):
        scene(n, (48, 48)).save(tmp_path / f"{n}.png")
        rows.append(f"{n}.png,a,{n / 7}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    real = OnnxBackbone.maps
    with (
        mock.patch.object(OnnxBackbone, "maps", autospec=True, side_effect=real) as maps,
        mock.patch("mirrorscope.checks.common.reading._read", return_value={}),
    ):
        policy = mirrorscope.audit(tmp_path, quick=True).policy
    assert (list(policy.classes), list(policy.numeric)) == (["a"], ["angle"])
    assert [call.args[1].shape for call in maps.call_args_list] == [(2, 64, 64, 3)] * 10


@pytest.mark.parametrize(("box", "side"), [(0.15, 64), (0.7, 128)])
def test_boxes_are_seen_at_their_usual_size(box, side, tmp_path):
    for n in range(8):
        scene(n, (256, 256)).save(tmp_path / f"{n}.png")
        (tmp_path / f"{n}.txt").write_text(f"0 0.5 0.5 {box} {box}")
    (tmp_path / "classes.txt").write_text("thing")
    real = OnnxBackbone.maps
    with mock.patch.object(OnnxBackbone, "maps", autospec=True, side_effect=real) as maps:
        mirrorscope.audit(tmp_path, quick=True)
    assert [call.args[1].shape[1] for call in maps.call_args_list] == [128] * 8 + [side] * 8


def test_the_symmetry_of_all_but_thumbnails_is_that_of_the_command():
    images = [scene(n, (96, 96)) for n in range(8)]
    audited = mirrorscope.audit(images, text="off").images
    scored = mirrorscope.score_symmetry(images, precision="int8").rows
    assert [row.symmetry for row in audited] == pytest.approx([row.symmetry for row in scored])
