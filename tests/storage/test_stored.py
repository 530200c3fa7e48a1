"""Files written by released versions must keep opening. Never regenerate `tests/stored/`."""

import shutil
from pathlib import Path

import pytest

import mirrorscope
from mirrorscope.experiment.store import Store
from tests.helpers import read_rows

STORED = Path(__file__).parents[1] / "stored" / "format-1"


def test_an_audit_and_its_policy():
    result = mirrorscope.AuditResult.load(STORED / "audit")
    assert result.summary.images.read == len(result.images) - 1 == 21
    assert result.summary.chirality.content.accuracy > 0
    assert result.duplicates[0].mirrored is True
    assert result.policy.classes["=R"].evidence.groups == 10
    assert {row.label for row in result.images} == {"00", "=R", None}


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
