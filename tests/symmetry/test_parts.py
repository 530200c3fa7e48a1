import numpy as np
import pytest
from PIL import Image

from mirrorscope import SymmetryResult, UsageError, score_symmetry
from tests.helpers import planted, scene


def score(image, **options):
    return score_symmetry(image, **options).rows[0].symmetry


def test_a_box_scores_as_the_cropped_image(photo, tmp_path):
    result = score_symmetry(photo, box=(10, 20, 90, 100), out=tmp_path / "s.json")
    assert result.rows[0].symmetry == score(photo.crop((10, 20, 90, 100))) != score(photo)
    assert SymmetryResult.load(tmp_path / "s.json") == result


@pytest.mark.parametrize("degrees", [0, 35, -60, 90])
def test_the_true_axis_outscores_a_turned_and_a_shifted_one(degrees):
    image, ends = planted(degrees)
    true = score(image, about=(*ends, 120))
    assert true > 0.9
    assert true - 0.2 > score(image, about=(*planted(degrees + 15)[1], 120))
    assert true - 0.2 > score(image, about=(*np.add(ends, (14, -14) * 2), 120))


def test_without_a_width_the_midline_gives_the_whole_images_score(photo):
    assert score(photo, about=(80, 0, 80, 120)) == score(photo)


@pytest.mark.parametrize(
    "part", [{"box": (0, 0, 999, 50)}, {"about": (900, 0, 900, 50)}, {"about": (5, 0, 5, 99, 1e9)}]
)
def test_a_part_outside_the_image_costs_its_row(photo, part):
    assert "160 x 120" in score_symmetry(photo, **part).rows[0].error


@pytest.mark.parametrize(
    "options",
    [
        {"box": (9, 9, 0, 0)},
        {"box": (1, 2)},
        {"about": (1, 1, 1, 1)},
        {"about": (0, 0, 9, np.nan)},
        {"threshold": 0.1},
        {"backbone": "pixels", "grid": 3},
    ],
)
def test_options_that_make_no_sense_are_refused(photo, options):
    with pytest.raises(UsageError):
        score_symmetry(photo, **options)


def test_the_pixel_baseline_counts_pairs_below_the_threshold():
    image = np.full((10, 9), 100, np.uint8)
    image[:, 0], image[:5, 1], image[:, 4] = 112, 113, 255
    assert score(image, backbone="pixels") == pytest.approx(1 - 5 / 40)
    assert score(image, backbone="pixels", threshold=0.01) == pytest.approx(1 - 15 / 40)
    assert score(image, backbone="pixels", axis="up-down") == pytest.approx(1 - 5 / 45, abs=1e-6)


def test_the_map_marks_where_symmetry_breaks(tmp_path):
    half = np.asarray(scene(0, (128, 256)))
    image = np.hstack([half, half[:, ::-1]])
    image[20:70, 20:70] = np.random.default_rng(0).integers(0, 2, (50, 50, 1)) * 255
    score_symmetry(image, maps=tmp_path / "maps")
    with Image.open(tmp_path / "maps/#0.png") as drawn:
        tint = np.asarray(drawn, dtype=int) @ [1, 0, -1]
    assert tint[30:60, 30:60].mean() > 40
    assert tint[160:].max() == 0
