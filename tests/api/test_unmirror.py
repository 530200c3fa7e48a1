import shutil

import pytest

import mirrorscope
from tests.helpers import run, save


@pytest.fixture
def scans(photo, tmp_path):
    for name in ("scans/a.jpg", "scans/=box/b.png", "scans/c.jpg", "secret.jpg"):
        save(photo, tmp_path / name)
    (tmp_path / "scans/link.jpg").symlink_to(tmp_path / "secret.jpg")
    outside = ["../secret.jpg", tmp_path / "secret.jpg", "link.jpg"]
    rows = ["file,verdict", "a.jpg,Mirrored", "./=box/b.png,mirrored", "c.jpg,unsure"]
    (tmp_path / "t.csv").write_text("\n".join([*rows, *(f"{name},mirrored" for name in outside)]))
    return tmp_path


@pytest.mark.slow
def test_the_command_corrects_only_what_it_may(scans):
    command = ("unmirror", "t.csv", "--source", "scans", "--out", "fixed")
    original = (scans / "scans/a.jpg").read_bytes()
    dry = run(*command, "--dry-run", cwd=scans)
    assert "Would write 2 of 5" in dry.stderr
    assert dry.stdout.count("outside the source") == 3
    assert not (scans / "fixed").exists()
    assert run(*command, "--strict", cwd=scans).returncode == 1
    assert sorted(p.name for p in (scans / "fixed").rglob("*.*")) == ["a.jpg", "b.png"]
    assert (scans / "scans/a.jpg").read_bytes() == original


def test_nothing_is_overwritten_without_force_and_no_original_with_it(scans):
    options = {"source": scans / "scans", "out": scans / "fixed"}
    (scans / "fixed").mkdir()
    (scans / "fixed/a.jpg").write_bytes(b"mine")
    assert "--force" in mirrorscope.unmirror(scans / "t.csv", **options).rows[0].error
    assert (scans / "fixed/a.jpg").read_bytes() == b"mine"
    shutil.rmtree(scans / "fixed/=box")
    (scans / "fixed/=box").symlink_to(scans / "scans/=box")
    forced = mirrorscope.unmirror(scans / "t.csv", force=True, **options).rows
    assert [row.changed for row in forced[:2]] == ["orientation tag", None]
    with pytest.raises(mirrorscope.UsageError, match="separate folder"):
        mirrorscope.unmirror(
            scans / "t.csv", source=scans / "scans", out=scans / "scans", force=True
        )
