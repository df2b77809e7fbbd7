"""Errors, losses and users' measures in sweeps, folders and reports."""

import shutil

import jax
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import mlw_jax as mlw
from mlw_jax.sweeps import running
from mlw_jax.sweeps.measures import options
from tests import FORMATS
from tests.sweeps.test_sweep import SMALL, computed, sweep  # noqa: F401

CURVES = pd.DataFrame(
    {
        "learner": "mlw",
        "seed": range(3),
        "mistakes": 5,
        "trials": 3,
        "censored": False,
        "error": [1e-9, 0, 1e-3],
        "curve_trials": [np.arange(1, 4)] * 3,
        "curve_error": [np.array(curve) for curve in ([0.1, 1e-7, 1e-9], [0.3, 0.2, 0], [0.5, 1e-2, 1e-3])],
    }
)


def alive(learner, state):
    return learner.weights(state).sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    "target", [SMALL["targets"][0], mlw.Shifting(["x2:1", "x1:1 x2:1"], 20)], ids=["list", "shifting"]
)
def test_the_error_at_a_checkpoint_is_that_of_the_run_cut_there(target):
    learner, environment = mlw.Rivest(2), mlw.Bernoulli(8, 0.1)
    runs = mlw.sweep(learner, environment, target, 3, trials=120, error=True, curve=True)
    cube = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(bool)
    chances = np.where(cube, p := float(np.float32(0.1)), 1 - p).prod(axis=1)
    for run in runs.itertuples():
        for trial, found in zip(run.curve_trials, run.curve_error, strict=True):
            weights = ~np.asarray(mlw.simulate(learner, environment, target, run.seed, trials=trial).state[0])
            said = ~(cube & weights[0]).any(axis=1) & (cube & weights[1]).any(axis=1)
            labels = np.asarray((target.at(trial) if target.name == "shifting" else target)(cube))
            assert found == pytest.approx(chances @ (said != labels), rel=1e-9)
        assert run.error == run.error_low == run.error_high == run.curve_error[-1]
        assert len(set(run.curve_error)) > 4


@pytest.mark.slow
def test_a_run_that_lacks_a_measure_is_computed_once_more_and_stays_one_row(tmp_path, computed):  # noqa: F811
    plain = sweep(out=tmp_path)
    for asked in [{"measures": {"alive": alive}}, {"loss": "square"}, {"error": True}]:
        computed.clear()
        assert_frame_equal(sweep(out=tmp_path, **asked)[plain.columns], plain)
        sweep(out=tmp_path, **asked)
        assert len(computed) == len(plain)
    runs = mlw.read_results(tmp_path)
    assert_frame_equal(runs[plain.columns], plain)
    assert (runs.loss.tolist(), runs.error.notna().all()) == (runs.mistakes.tolist(), True)
    row = runs.iloc[5]
    setting = mlw.Rivest(2), mlw.Bernoulli(8, row.p), mlw.DecisionList.parse(row.target), row.seed, 100
    assert row.alive == alive(mlw.Rivest(2), mlw.simulate(*setting).state)
    assert len(mlw.summarise(tmp_path, of="alive")) == 4

    assert "loss" in sweep(out=tmp_path, loss="absolute")
    assert set(mlw.read_results(tmp_path).filter(like="loss")) == {"absolute_loss", "square_loss"}
    with pytest.raises(ValueError, match="'alive' has changed"):
        sweep(out=tmp_path, measures={"alive": jax.jit(lambda learner, state: 0)})


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        ({"p": alive}, "another column"),
        ({"error": alive}, "another column"),
        ([alive], "must map"),
        ({"a": 1}, "must map"),
    ],
)
def test_bad_measures_are_refused_before_any_run(measures, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sweep(measures=measures)


def test_parameters_that_the_first_release_stored_under_the_names_of_measures_keep_their_values(tmp_path):
    runs = mlw.read_results(shutil.copytree(FORMATS / "results-1-names", tmp_path / "old"))
    assert (runs.learner_error.tolist(), runs.loss.tolist()) == ([0.25, 0.5], [1, 1])
    assert "error" not in runs


def test_errors_are_reported_by_their_quantiles():
    assert mlw.report(CURVES, of="error").split()[6:] == ["3", "0", "0", "1e-09", "0.001", "0.001"]
    axes = mlw.plot_curves(CURVES, of="error")
    assert (axes.get_yscale(), axes.lines[0].get_ydata().tolist()) == ("log", [0.3, 1e-2, 1e-9])
    assert mlw.plot_mistakes(CURVES, "learner", of="error").get_yscale() == "log"


def test_an_error_that_sampling_did_not_see_is_not_taken_for_zero():
    runs = CURVES.assign(error_high=[2e-9, 4e-6, 2e-3], curve_error_high=[np.full(3, 4e-6)] * 3)
    assert mlw.summarise(runs, of="error")[["median", "unseen"]].values.tolist() == [[4e-6, 1]]
    assert mlw.summarise(runs, by="seed", reach=1e-6).censored.tolist() == [0, 1, 1]
    assert [text.get_text() for text in mlw.plot_heatmap(runs, "seed", "learner", of="error").texts][
        1
    ] == "4e-06"


def test_the_trials_until_an_error_is_reached_are_censored_where_it_is_not():
    assert mlw.summarise(CURVES, by="seed", reach=1e-6)[["max", "censored"]].values.tolist() == [
        [2, 0],
        [3, 0],
        [3, 1],
    ]
    with pytest.raises(ValueError, match="say curve = true and error = true"):
        mlw.report(CURVES.drop(columns="curve_error"), reach=0.1)


@pytest.mark.parametrize("name", options())
def test_each_argument_that_asks_for_a_measure_reaches_the_grid(name, monkeypatch):
    def grid(*axes, **asked):
        raise LookupError(asked.get(name))

    monkeypatch.setattr(running, "Grid", grid)
    with pytest.raises(LookupError, match="given"):
        mlw.sweep([], [], [], **{name: "given"})
