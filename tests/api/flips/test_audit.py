import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import ImageOps

from mirrorscope import AuditResult, MirrorscopeError, UsageError, audit, score_symmetry
from mirrorscope.features import crops, extractor
from mirrorscope.images.drawn import draw_classes
from tests.conftest import HOSTILE
from tests.helpers import read_rows, save, scene


def drawn(glyph, count):
    return [image for _, image in draw_classes({"": glyph}, count, side=48)]


def test_the_files_follow_the_contract(audited):
    _, out = audited
    summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
    assert summary["format"] == 1
    assert [summary["images"][key] for key in ("read", "skipped", "groups")] == [73, 1, 72]
    content = summary["chirality"]["content"]
    assert 0.5 < content["low"] < content["accuracy"] < content["high"] <= 1
    assert content["chiral"] is True
    assert summary["chirality"]["processing"] is None
    classes = {name: entry["content"] for name, entry in summary["classes"].items()}
    assert [classes[name]["chiral"] for name in ("=R", HOSTILE)] == [True, True]
    assert classes["00"]["accuracy"] < classes["=R"]["low"]
    rows = {row["file"]: row for row in read_rows(out / "images.csv")}
    assert rows["./=R/000.png"]["label"] == "'=R"
    file, *values, error = rows["00/broken.jpg"].values()
    assert (file, set(values), error[:10]) == ("00/broken.jpg", {""}, "empty file")
    assert read_rows(out / "duplicates.csv") == [
        {"file": "00/000.png", "other": "00/mirrored.png", "mirrored": "true"}
    ]


def test_a_saved_audit_loads_whole(audited):
    result, out = audited
    assert AuditResult.load(out) == result


def test_a_mirrored_copy_scores_the_opposite_and_symmetry_matches_its_command(audited, letters):
    rows = {row.file: row for row in audited[0].images}
    original = rows["00/000.png"]
    assert original.chirality == pytest.approx(-rows["00/mirrored.png"].chirality, abs=1e-3)
    integers, floats = (
        score_symmetry(letters / original.file, size=64, precision=one).rows[0]
        for one in ("int8", "auto")
    )
    assert original.symmetry == integers.symmetry == pytest.approx(floats.symmetry, abs=0.01)


@pytest.mark.slow
def test_order_and_workers_change_nothing():
    images = drawn("R", 16)
    forward, backward = audit(images, workers=1), audit(images[::-1], workers=3)
    # Images in memory are named by their position, so the cues' examples are left out.
    assert replace(forward.summary, cues=()) == replace(backward.summary, cues=())
    assert [c.test for c in forward.summary.cues] == [c.test for c in backward.summary.cues]
    assert [r.chirality for r in forward.images] == [r.chirality for r in backward.images][::-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("transform", "chiral"), [("hflip", False), ("vflip", True), ("rot180", True)]
)
def test_each_transform_is_judged_by_itself(transform, chiral):
    coins = np.random.default_rng(0).integers(2, size=40)
    images = [
        ImageOps.mirror(x) if coin else x for x, coin in zip(drawn("7", 40), coins, strict=True)
    ]
    result = audit(images, transform=transform, text="off")
    assert result.summary.chirality.content.chiral is chiral
    assert ("could have been missed" in str(result)) is not chiral


@pytest.mark.slow
def test_a_large_set_is_sampled_and_says_so():
    result = audit(drawn("R", 30), sample=12, text="off")
    assert (result.summary.images.read, result.summary.chirality.content.images) == (30, 12)
    assert sum(row.chirality is not None for row in result.images) == 12
    assert "random sample of 12 of the 30" in result.report_html


@pytest.mark.slow
def test_copies_of_one_picture_get_no_verdict():
    result = audit([scene(0, (64, 64))] * 10)
    assert result.summary.chirality.content is None
    assert str(result).startswith("Too few different images")


def test_too_few_readable_images_are_an_error():
    with pytest.raises(MirrorscopeError, match=r"Too few images for an audit: 2\. .* 8 skipped"):
        audit([scene(0), scene(1), *[np.zeros((20, 20))] * 8])


def test_the_users_groups_are_used_and_their_table_is_never_overwritten(tmp_path):
    for number in range(18):
        save(scene(number, (48, 48)), tmp_path / f"{number}.png")
    table = tmp_path / "labels.csv"
    table.write_text("file,group\n" + "".join(f"{n}.png,shoot {n // 2}\n" for n in range(18)))
    result = audit(tmp_path, text="off")
    assert {row.group for row in result.images} == {f"shoot {n}" for n in range(9)}
    with pytest.raises(UsageError, match="is an input"):
        audit(tmp_path, labels=shutil.copy(table, tmp_path / "images.csv"), out=tmp_path)


@pytest.mark.slow
def test_leaks_between_splits_and_earlier_flipping_are_pointed_out(tmp_path):
    for number in range(10):
        save(scene(number), tmp_path / f"train/{number}.png")
        split = "val" if number < 2 else "train"
        save(ImageOps.mirror(scene(number)), tmp_path / f"{split}/{number}m.jpg")
    result = audit(tmp_path, text="off")
    counts = result.summary.duplicates
    assert (counts.mirrored, counts.across_splits, counts.flip_augmented) == (10, 2, True)
    assert "flip-augmented already" in str(result)
    assert "leaks between train and val" in result.report_html
    assert result.policy is None


def test_an_edited_policy_survives_the_next_audit(audited, tmp_path):
    for _ in range(2):
        audited[0].save(tmp_path)
    assert list(tmp_path.glob("policy.*.json")) == []
    (tmp_path / "policy.json").write_text("my own")
    audited[0].save(tmp_path)
    assert [path.read_text() for path in tmp_path.glob("policy.*.json")] == ["my own"]


@pytest.mark.slow
@pytest.mark.long
def test_over_6000_images_are_fitted_on_one_half_and_tested_on_the_other(tmp_path, monkeypatch):
    """Noise that is a little brighter on the left, in groups of two."""
    # The number of images is the point, so the work on each is cut to half a network at 32 pixels.
    monkeypatch.setattr(extractor, "SIZE", 32)
    monkeypatch.setattr(extractor, "GRID", 4)
    monkeypatch.setattr(crops, "_SMALLEST_INPUT", 32)
    monkeypatch.setattr(extractor, "STAGES", extractor.STAGES[:2])
    monkeypatch.setattr("mirrorscope.workflows.audit.run._CUE_SAMPLE", 16)
    random = np.random.default_rng(0)
    images = (random.integers(0, 200, (6020, 16, 16)) + np.linspace(50, 0, 16)).astype(np.uint8)
    images[7] = images[6000, :, ::-1]
    table = tmp_path / "groups.csv"
    table.write_text("file,group\n" + "".join(f"#{n},{n // 2}\n" for n in range(6020)))
    result = audit(
        images, labels=table, sample=0, text="off", precision="int8", out=tmp_path / "out"
    )
    content = result.summary.chirality.content
    assert (content.chiral, content.low > 0.8) == (True, True)
    assert (content.groups, content.images) == pytest.approx((1504, 3010), abs=2)
    assert all(row.chirality is not None for row in result.images)
    assert result.images[7].chirality == pytest.approx(-result.images[6000].chirality, abs=1e-3)
    assert [(pair.file, pair.other, pair.mirrored) for pair in result.duplicates] == [
        ("#6000", "#7", True)
    ]
    assert AuditResult.load(tmp_path / "out") == result
