"""The learners against values from exact rational arithmetic and from Weka, compiled as for a user."""

import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import jax
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax._xla.platforms import enable_x64
from tests import GOLDEN, slow_except

LEARNERS = {
    "winnow": mlw.Winnow,
    "rivest": mlw.Rivest,
    "balanced_winnow": lambda **params: mlw.BalancedWinnow(**params, constant=False),
    "mlw": mlw.MultiLayeredWinnow,
    "hybrid": mlw.Hybrid,
}


def cases(name):
    loaded = json.loads((GOLDEN / f"{name}.json").read_text())["cases"]
    quick = {case.get("learner"): case for case in loaded}.values()  # one of each learner
    marked = [pytest.param(case, marks=() if case in quick else pytest.mark.slow) for case in loaded]
    return pytest.mark.parametrize("case", marked, ids=[case["name"] for case in loaded])


def compiler_settings():
    return os.environ.get("XLA_FLAGS", ""), jax.config.values["jax_disable_most_optimizations"]


def replayed(x64, learner, xs, ys):
    with enable_x64(x64):
        return jax.device_get(mlw.replay(learner, xs, ys))


@pytest.fixture(scope="module")
def users_process(users_variables):
    """An optimisation may change rounding, so the traces must meet those that the other tests turn off."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        with mock.patch.dict(os.environ, users_variables, clear=True):  # it starts with its first call
            flags, is_unoptimised = process.submit(compiler_settings).result()
        if "tests.rough_device" in sys.modules:
            process.submit(exec, "import tests.rough_device").result()
        assert "disable" not in flags
        assert not is_unoptimised
        yield process


@pytest.fixture(params=slow_except(False, [False, True]), ids=["x32", "x64"])
def replay(request, users_process):
    with enable_x64(request.param):
        yield lambda *arguments: users_process.submit(replayed, request.param, *arguments).result()


def learner_of(case):
    return LEARNERS[case["learner"]](**{name: value for name, value in case["params"].items() if name != "n"})


def digits(text):
    return np.array([int(digit) for digit in text])


def dense(index_lists, n):
    return np.array([np.isin(np.arange(n), indices) for indices in index_lists])


def final(state):
    assert state.undecided == 0
    if hasattr(state, "up"):
        return {"up": state.up.tolist(), "down": state.down.tolist()}
    exponents = np.atleast_2d(getattr(state, "exponents", 0))
    return {"exponents": np.where(getattr(state, "eliminated", False), None, exponents).tolist()}


@cases("learner_traces")
def test_traces_match_on_every_trial(case, replay):
    labels = digits(case["labels"])
    state, mistakes = replay(learner_of(case), [digits(x) for x in case["instances"]], labels)
    assert np.array_equal(labels ^ mistakes, digits(case["predictions"]))
    assert final(state) == case["final"]


@pytest.mark.slow
@cases("long_drift")
def test_long_drift_matches_in_every_phase(case, replay):
    counts, xs, ys = [], [], []
    for phase in case["phases"]:
        indices, labels = zip(*phase["pattern"], strict=True)
        xs.append(np.tile(dense(indices, case["params"]["n"]), (phase["repeat"], 1)))
        ys.append(np.tile(labels, phase["repeat"]))
        counts.append(phase["mistakes"])
    state, mistakes = replay(learner_of(case), np.concatenate(xs), np.concatenate(ys))
    phases = np.split(np.asarray(mistakes), np.cumsum([len(labels) for labels in ys])[:-1])
    assert [phase.sum() for phase in phases] == counts
    assert final(state) == case["final"]


@pytest.mark.slow
@cases("weka_winnow")
def test_winnow_predicts_as_weka_does(case, replay):
    expected, labels = case["winnow"], digits(case["labels"])
    learner = mlw.Winnow(expected["alpha_exact"])
    state, mistakes = replay(learner, dense(case["instances"], case["n"]), labels)
    assert np.array_equal(labels ^ mistakes, digits(expected["predictions"]))
    np.testing.assert_allclose(learner.weights(state), expected["final_weights"], rtol=1e-5)
    assert state.undecided == 0


@pytest.mark.slow
@cases("weka_winnow")
def test_balanced_winnow_predicts_as_weka_does(case, replay):
    expected, labels = case["balanced"], digits(case["labels"])
    learner = mlw.BalancedWinnow(expected["alpha_exact"], expected["beta_exact"], constant=False)
    state, mistakes = replay(learner, dense(case["instances"], case["n"]), labels)
    assert np.array_equal(labels ^ mistakes, digits(expected["predictions"]))
    assert state.undecided == 0
