"""Files written by released versions must keep opening. Never regenerate `tests/stored/`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import mirrorscope
from mirrorscope.chirality.predictor import Predictor
from mirrorscope.workflows.study.store import Store
from tests.helpers import camera_shot, read_rows

STORED = Path(__file__).parents[1] / "stored" / "format-1"


def test_an_audit_and_its_policy():
    result = mirrorscope.AuditResult.load(STORED / "audit")
    assert result.summary.images.read == len(result.images) - 1 == 21
    assert result.summary.chirality.content.accuracy > 0
    assert result.duplicates[0].mirrored is True
    assert result.policy.classes["=R"].evidence.groups == 10
    assert {row.label for row in result.images} == {"00", "=R", None}
    assert result.policy.settings_for("timm") == {"hflip": 0}
    assert "Mirroring left to right" in str(result)


def test_a_policy_with_numeric_rules():
    policy = mirrorscope.FlipPolicy.load(STORED.with_name("format-2"))
    assert [(r.action, r.set_by) for r in policy.numeric.values()] == [("negate", "audit")]
    assert policy.rehearsal.columns["angle"].policy_over_blanket.sign == 1


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_tables(suffix):
    bad, good = mirrorscope.SymmetryResult.load(STORED / f"symmetry.{suffix}").rows
    assert (bad.symmetry, bad.error[:5], good.symmetry) == (None, "empty", 1)
    assert mirrorscope.AxesResult.load(STORED / f"axes.{suffix}").rows[1].rank == 1


def test_an_agreement_and_its_mapping(photo):
    result = mirrorscope.AgreementResult.load(STORED / "agreement")
    assert (result.summary.images.read, len(result.sweep)) == (8, 26)
    low, high = result.mapping.rating_range
    assert (
        low
        <= mirrorscope.score_symmetry(photo, mapping=STORED / "agreement").rows[0].rating
        <= high
    )


def test_an_export():
    assert mirrorscope.ExportResult.load(STORED).written == 11


def test_a_study(tmp_path):
    shutil.copy(STORED / "study.sqlite", tmp_path)
    assert Store(tmp_path, ["a.png", "b.png"], seed=0).next_trial("P1").position == 1
    assert [row["rating"] for row in read_rows(tmp_path / "ratings.csv")] == ["0.25"]


def test_an_audit_with_processing_cues_and_a_probe():
    result = mirrorscope.AuditResult.load(STORED / "audit-with-model")
    assert result.summary.processing.traces.groups == 40
    assert result.summary.cues[0].rank == 1
    assert result.model.card.type == "probe"


@pytest.mark.parametrize(
    ("name", "folder"), [("probe", "audit-with-model"), ("network", "training")]
)
def test_a_model_still_gives_its_scores(name, folder):
    expected = json.loads((STORED / "model-scores.json").read_text())[name]
    ramp = np.arange(128, dtype=np.uint8) * 2
    stripes = np.dstack([np.add.outer(ramp, ramp * step) for step in (1, 2, 3)])
    score = Predictor(mirrorscope.Model.load(STORED / folder), 0).predict(stripes).score
    assert score == pytest.approx(expected, rel=0.05)


def test_the_results_of_models():
    assert mirrorscope.TrainResult.load(STORED / "training").summary.metrics[0].phase == "train"
    assert mirrorscope.EvaluateResult.load(STORED / "evaluation").summary.cells[0].left_out > 0
    assert mirrorscope.CuesResult.load(STORED / "cues").summary.hypothesis.left == 20


def test_the_results_on_processing():
    assert str(mirrorscope.CommuteResult.load(STORED / "commute")).startswith("Safe only at odd")
    assert mirrorscope.ConfirmResult.load(STORED / "confirm").summary.cases[0].chiral


@pytest.mark.parametrize("folder", ["format-1", "format-2"])
def test_a_camera_profile_still_decides(tmp_path, folder):
    shot = camera_shot(99, tmp_path / "a.jpg", orientation=2)
    result = mirrorscope.detect(shot, camera=STORED.parent / folder / "camera.json", text=False)
    assert result.rows[0].verdict == "mirrored"


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_verdicts(suffix):
    assert (
        mirrorscope.DetectResult.load(STORED / f"verdicts.{suffix}").rows[0].verdict == "original"
    )
