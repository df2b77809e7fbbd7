"""Sweeps of a fixed length, their reports, and the runs that `auto` once gave to block."""

import shutil

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import mlw_jax as mlw
from mlw_jax.sweeps.plan import Plan
from mlw_jax.sweeps.running import Sweep
from mlw_jax.sweeps.spec import read_grid
from tests import FORMATS
from tests.sweeps.test_sweep import SMALL

FILE = """
trials = [500, 1000]
learners = [{ name = "pnorm", order = 3 }, { name = "winnow", floor = 2 }]
environments = [
    { name = "independent", p = [0.5, 0.1, 0.2] },
    { name = "zipf", n = 3, exponent = [1, 2], attribute_noise = 0.1 },
]
targets = [
    { name = "shifting", targets = ["x1:1", "2 of x1..x3"], every = [10, 20] },
    { text = "x1:1|x2:1|every 5" },
]
"""


def test_a_sweep_file_gives_the_arguments_of_python(tmp_path):
    (path := tmp_path / "sweep.toml").write_text(FILE)
    found = mlw.read_sweep(path)
    assert (found["trials"], "patience" in found) == ([500, 1000], False)
    zipfs = [mlw.Zipf(3, exponent=exponent, attribute_noise=0.1) for exponent in (1, 2)]
    assert found["environments"] == [mlw.Independent([0.5, 0.1, 0.2]), *zipfs]
    shifting = [mlw.Shifting(["x1:1", "2 of x1..x3"], every) for every in (10, 20)]
    assert found["targets"] == [*shifting, mlw.Shifting(["x1:1", "x2:1"], 5)]
    path.write_text(f"patience = 5\n{FILE}")
    with pytest.raises(ValueError, match="line 3: trials fixes"):
        mlw.read_sweep(path)


def test_fixed_runs_are_never_censored_and_are_stored_apart_from_those_with_a_patience(tmp_path):
    setting = {name: SMALL[name] for name in ("learners", "environments", "targets", "seeds")} | {
        "out": tmp_path
    }
    fixed, patient = mlw.sweep(**setting, trials=50), mlw.sweep(**setting, patience=50, max_trials=50)
    assert (set(fixed.trials), fixed.censored.any(), fixed.patience.isna().all()) == ({50}, False, True)
    assert patient.censored.any()
    assert fixed.mistakes.tolist() == patient.mistakes.tolist()
    assert len(mlw.read_results(tmp_path)) == 32
    parts = set(tmp_path.iterdir())
    assert_frame_equal(mlw.sweep(**setting, trials=50), fixed)
    assert set(tmp_path.iterdir()) == parts


def test_a_report_shows_the_rate_of_mistakes():
    runs = pd.DataFrame({"n": 20, "mistakes": [10, 30], "trials": 10**6, "censored": [False, True]})
    text = mlw.report(runs, by="n", of="mistake_rate")
    assert text.splitlines()[1].split()[:6] == ["20", "2", "1", "3e-05", "2e-05", "1.41e-05"]
    assert ">=" not in text


def test_auto_keeps_the_block_runs_that_it_chose_in_the_first_release(tmp_path):
    folder = shutil.copytree(FORMATS / "results-1-auto", tmp_path / "old")
    work = Sweep(Plan(read_grid(FORMATS / "sweep-1-auto.toml")), folder)
    work.take_stock()
    assert (work.plan.wanted.sum(), work.plan.missing.sum()) == (12, 3)  # leap itself has changed
    stored = mlw.read_results(folder).query("engine == 'block'").reset_index(drop=True)
    assert len(stored) == 9
    assert_frame_equal(work.frame(), stored)
