"""`mlw bench`. Nothing here is timed."""

import os

import pytest

from mlw_jax.bench import exactness, report
from mlw_jax.learners.exact import thresholds


@pytest.mark.slow
def test_this_back_end_passes_the_checks():
    assert [check for check, passed in exactness.checks() if not passed] == []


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
    monkeypatch.setattr(report, "_device", lambda: {"kind": "cpu", "backend": "cpu"})
    monkeypatch.setattr(report, "lines_of", lambda *_: ['["sums are right", false]'])
    status, out, _ = command("bench", "--only", "checks")
    assert (status, out.splitlines()[-1]) == (1, "FAILED sums are right")


def test_quick_prints_the_checks_and_then_each_headline_row_before_it_measures_the_next(
    command, monkeypatch, capsys
):
    printed = []

    def rows():
        printed.append(capsys.readouterr().out.splitlines()[-1].split()[0])
        yield report.Row("headline", 1, "x")

    monkeypatch.setattr(report, "_device", lambda: {"kind": "cpu", "backend": "cpu"})
    monkeypatch.setattr(report, "lines_of", lambda *_: ['["sums are right", true]'])
    monkeypatch.setattr(report, "_TIMINGS", dict.fromkeys(report._TIMINGS, rows))
    assert command("bench", "--quick").returncode == 0
    assert printed == ["Work", "headline"]
    assert command("bench", "--quick", "--only", "help").returncode == 2


def test_a_missed_target_is_marked():
    assert "MISSED" in str(report.Row("work", 39, "x", 40))
    assert "MISSED" in str(report.Row("work", 16, "x", 15, at_most=True))
