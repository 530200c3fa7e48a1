import shutil

import numpy as np
import pytest
from PIL import Image

import mirrorscope
from mirrorscope import MirrorscopeError
from mirrorscope.chirality.cues.clusters import cluster_cues
from mirrorscope.stats.accuracy import measure_accuracy
from tests.chirality.test_text import poster
from tests.helpers import check_page, marked_scene, run, scene


def test_a_probe_scores_its_own_images_with_the_weights_that_left_them_out(probed, marked):
    result, out = probed
    held_out = {row.file: row.chirality for row in result.images}
    scores = {row.file: row.score for row in mirrorscope.evaluate(out, marked).scores}
    assert np.mean(list(scores.values())) == pytest.approx(
        np.mean(list(held_out.values())), rel=0.1
    )
    assert np.corrcoef([scores[f] for f in held_out], list(held_out.values()))[0, 1] > 0.95


def test_evaluate_lays_models_against_collections(trained, probed, marked, browser, tmp_path):
    plain = tmp_path / "plain"
    plain.mkdir()
    for number in range(30):
        scene(500 + number, (64, 64)).save(plain / f"{number}.png")
    done = run(
        "evaluate", trained[1], marked, plain, "--compare", probed[1], "--out", tmp_path / "out"
    )
    assert done.stdout.split()[:5] == ["Training", "set", "Preprocessing", marked.name, "plain"]
    summary = mirrorscope.EvaluateResult.load(tmp_path / "out").summary
    assert [cell.low > 0.5 for cell in summary.cells] == [True, False, True, False]
    assert summary.accuracy == summary.cells[0].accuracy == trained[0].summary.accuracy
    assert [cell.left_out > 0 for cell in summary.cells] == [True, False, False, False]
    assert check_page(browser, tmp_path / "out").locator("tbody tr").count() == 4
    with pytest.raises(mirrorscope.UsageError, match="another command"):
        mirrorscope.evaluate(trained[1], plain, out=trained[1])
    trained[0].model.save(tmp_path / "model")
    with pytest.raises(mirrorscope.UsageError, match="no audit wrote"):
        mirrorscope.audit(plain, out=tmp_path)


def test_one_heavy_block_counts_as_one_coin():
    scores = np.concatenate([np.ones(100), np.resize([1, -1], 100)])
    found = measure_accuracy(scores, scores > 0, np.arange(200), np.arange(200).clip(99))
    assert (found.accuracy, found.low < 0.5) == (0.75, True)


@pytest.mark.parametrize("name", ["model.onnx", "model.safetensors", "model.json"])
def test_a_damaged_model_is_named(trained, tmp_path, name):
    folder = shutil.copytree(trained[1], tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(MirrorscopeError, match=name):
        mirrorscope.Model.load(folder)


def test_cues_find_the_marks_and_check_a_hypothesis(probed, marked, browser, tmp_path):
    marks = {f"{n:03}.png": marked_scene(n)[1:] for n in range(100)}
    lines = [
        f"{file};{'Left' if letter == 'R' else 'r' if file < '04' else ''}"
        for file, (letter, _) in marks.items()
    ]
    (tmp_path / "sides.csv").write_text("\n".join(["Image;Hair part", *lines, "001.png;up"]))
    found = mirrorscope.cues(
        probed[1], marked, clusters=2, sides=tmp_path / "sides.csv", out=tmp_path
    )
    rows = [row for row in found.images if row.file in marks]
    boxes = np.array([marks[row.file][1] for row in rows]).T
    x, y = np.array([(row.x, row.y) for row in rows]).T
    assert np.mean((boxes[0] <= x) & (x <= boxes[2]) & (boxes[1] <= y) & (y <= boxes[3])) >= 0.9
    same = np.mean([(row.cluster == 1) == (marks[row.file][0] == "R") for row in rows])
    assert max(same, 1 - same) >= 0.9
    hypothesis = found.summary.hypothesis
    assert (hypothesis.column, hypothesis.left, hypothesis.right) == ("Hair part", 50, 20)
    assert hypothesis.p_value == pytest.approx(0.00044, abs=1e-5)
    assert all(cluster.differs for cluster in hypothesis.clusters)
    assert "'up' is not left or right" in hypothesis.problems[0].reason
    assert mirrorscope.CuesResult.load(tmp_path) == found
    assert check_page(browser, tmp_path).locator(".cluster").count() == 2


def test_a_network_is_tested_only_on_its_held_out_images(trained, marked):
    found = mirrorscope.cues(
        trained[0].model, marked, clusters=1, maps="single", features="last-layer", colours="jet"
    )
    tested = {row.file for row in trained[0].images if row.split == "test"}
    assert {row.file for row in found.images if row.held_out} == tested


def test_only_an_aligned_set_gets_mean_images(probed, photo):
    scenes = [scene(500 + number, photo.size) for number in range(12)]
    blended = [Image.blend(one, photo, 0.4) for one in scenes]
    aligned, unaligned = (mirrorscope.cues(probed[1], x, clusters=1) for x in (blended, scenes))
    assert 'alt="The mean map"' in aligned.report_html
    assert 'alt="The mean map"' not in unaligned.report_html


def test_the_audit_shows_its_top_cues(probed, browser):
    letters = [
        marked_scene(int(f[:3]))[1] for f in probed[0].summary.cues[0].examples if f[0] != "c"
    ]
    assert len(set(letters)) == 1 < len(letters)
    assert check_page(browser, probed[1]).locator("#cues .cluster").count() == 3


def test_clusters_of_achiral_cues_draw_reflections_as_often_as_originals():
    vectors = np.random.default_rng(0).normal(size=(600, 2, 64))
    blocks, everything = np.arange(600), np.full(600, True)
    tests = cluster_cues(vectors, blocks, everything, 60, 0).tests
    assert not any(tally.reliable for tally in tests)
    vectors[:60, 0, 0] += 9
    assert cluster_cues(vectors, blocks, everything, 60, 0).tests[0].reliable


def test_the_text_split_parts_a_collection(probed):
    images = [poster(n)[0] for n in range(8)] + [scene(n) for n in range(8)]
    without = mirrorscope.audit(images, subset="no-text", text="off", size=96)
    assert [row.file for row in without.images] == [f"#{n}" for n in range(8, 16)]
    assert mirrorscope.evaluate(probed[1], images, subset="text").summary.tested == 8
