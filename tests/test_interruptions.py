"""`benchmarks.stress` does this at 20 moments, for `audit` too, and on disks that really fill."""

import sys

import pytest

from benchmarks.stress import Trial


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
@pytest.mark.parametrize("command", ["export", "unmirror"])
def test_a_failed_write_and_a_kill_leave_nothing_half_written(command, tmp_path):
    trial = Trial(command, tmp_path)
    code, said = trial.run("env", "PYTHONDONTWRITEBYTECODE=1", "prlimit", "--fsize=500")
    assert (code, said.count("\n"), "Cannot write to" in said) == (1, 1, True), said
    assert not [path for path in trial.disk.rglob("*") if path.is_file()]
    assert trial.kill(0, writing=True)
    trial.check_and_finish()
