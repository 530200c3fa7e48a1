import pytest

from tests.fuzz.targets import TARGETS, run_case


@pytest.mark.parametrize("target", TARGETS)
def test_a_damaged_file_is_used_or_refused_with_a_reason(target, tmp_path):
    cases = range(50 if target in ("labels", "tables") else 150)
    accepted = [run_case(target, number, tmp_path / str(number)) for number in cases]
    assert any(accepted)  # Or the damage would never get past the first check.
