import numpy as np
import pytest
from PIL import ImageOps

from mirrorscope import audit
from mirrorscope.images.drawn import draw_background, draw_glyph
from mirrorscope.ocr.lettering import read_lettering
from mirrorscope.workflows.audit import text
from tests.helpers import REFLECTIONS, save, scene

WORDS = ["Bakery", "Parking", "Garden", "Express", "Refresh", "Special"]


def poster(seed):
    random = np.random.default_rng(seed)
    image = draw_background((256, 160), random)
    box = draw_glyph(
        image, WORDS[seed % 6], (random.uniform(80, 170), random.uniform(40, 120)), 130, random
    )
    return image, box


@pytest.mark.parametrize("transform", REFLECTIONS)
def test_a_word_is_read_and_located_and_its_reflection_scores_the_opposite(transform):
    image, box = poster(0)
    views = (np.asarray(image), transform.array(np.asarray(image)))
    plain, mirrored = (read_lettering(view, transform) for view in views)
    assert (plain.text, mirrored.text) == ("Bakery", "Bakery")
    assert plain.score == -mirrored.score == 6
    assert plain.box == pytest.approx(box, abs=16)


def test_lettering_is_chiral_only_if_it_reads_one_way():
    posters = [poster(seed)[0] for seed in range(16)]
    assert audit(posters).summary.chirality.text.chiral
    mixed = audit([ImageOps.mirror(image) if n % 2 else image for n, image in enumerate(posters)])
    assert not mixed.summary.chirality.text.chiral
    assert mixed.summary.lettering.legible == 16


def test_flip_safe_needs_every_check_and_is_empty_where_text_was_not_read(tmp_path, monkeypatch):
    for number in range(12):
        save(poster(0)[0] if number == 0 else scene(number), tmp_path / f"{number}.png")
    (tmp_path / "1.txt").write_text("a dog on the left")
    monkeypatch.setattr(text, "TEXT_SAMPLE", 8)
    safe = {row.file: row.flip_safe for row in audit(tmp_path, text="all").images}
    assert safe == {f"{number}.png": number > 1 for number in range(12)}
    sampled = audit(tmp_path)
    assert sampled.summary.lettering.read == 8
    assert all(
        (r.flip_safe is None) == (r.text_score is None) for r in sampled.images if r.file != "1.png"
    )
