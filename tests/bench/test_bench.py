"""`mlw bench`. Nothing here is timed."""

import os

import pytest

from mlw_jax.bench import exactness, report
from mlw_jax.learners.exact import thresholds


@pytest.mark.thorough
def test_this_back_end_passes_the_checks():
    assert [check for check, passed in exactness.checks().items() if not passed] == []


def test_the_check_of_the_filter_fails_on_a_band_that_is_too_narrow(monkeypatch):
    honest = thresholds.excess_over_n

    def narrow(*arguments):
        excess, band, grain = honest(*arguments)
        return excess, band / 1000, grain

    monkeypatch.setattr(thresholds, "excess_over_n", narrow)
    assert not exactness.sums_keep_their_bound()


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="measures processes")
def test_the_command_prints_the_device_and_a_row_beside_its_target(command):
    status, out, _ = command("bench", "--only", "help")
    assert status == 0
    assert all(word in out for word in ("Device: ", "jax 0.", "Target"))
    assert out.splitlines()[-1].split()[-6:-2] == ["0", "<=", "0", "met"]


def test_a_failed_check_fails_the_command(command, monkeypatch):
    answers = {"device": {"kind": "cpu", "backend": "cpu"}, "checks": {"sums are right": False}}
    monkeypatch.setattr(report, "_job", lambda name: (answers[name], None))
    status, out, _ = command("bench", "--only", "checks")
    assert (status, out.splitlines()[-1]) == (1, "FAILED sums are right")


def test_a_missed_target_is_marked():
    assert "MISSED" in str(report.Row("work", 39, "x", 40))
    assert "MISSED" in str(report.Row("work", 16, "x", 15, at_most=True))
