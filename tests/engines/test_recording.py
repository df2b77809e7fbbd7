"""Traces, curves and losses say what happened in a run, and change nothing in it."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax.engines import simulation
from mlw_jax.engines.recording import LossSum
from tests.engines.test_engines import TARGET, outcome, same

LEARNER, NOISY = mlw.Rivest(4), mlw.Bernoulli(12, 0.1, noise=0.001)


class Unsure(mlw.Rivest):
    def probability(self, state, x):
        return 0.25 + 0.5 * self.predict(state, x)


def trials_of(environment, seed, trials):
    clocks = environment.ahead(environment.init(seed), trials)
    xs = np.asarray(jax.vmap(environment.step)(clocks)[1])
    return xs, np.asarray(TARGET(xs) ^ jax.vmap(environment.flips)(clocks))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["scan", "block", "leap"])
def test_a_trace_replays_to_the_last_state(engine):
    setting, length = (LEARNER, NOISY, TARGET, 2), {"engine": engine, "trials": 3000}
    run = mlw.simulate(*setting, **length, trace=True, curve=True, loss="square")
    assert outcome(run) == outcome(mlw.simulate(*setting, **length))
    trials, xs, ys = run.trace
    state, mistakes = mlw.replay(LEARNER, xs, ys)
    assert same(state, run.state)
    assert mistakes.sum() == len(trials) == run.mistakes == run.loss > 30
    assert (trials[-1], run.curve_trials[-1]) == (run.last_mistake, 3000)
    assert np.array_equal(np.searchsorted(trials, run.curve_trials, "right"), run.curve_mistakes)
    if engine != "leap":
        assert same([part[trials - 1] for part in trials_of(NOISY, 2, 3000)], [xs, ys])


@pytest.mark.slow
def test_a_long_trace_grows_up_to_its_limit(monkeypatch):
    def traced():
        return mlw.simulate(mlw.Rivest(1), mlw.Bernoulli(40, 0.5, 0.5), TARGET, trials=100, trace=True).trace

    whole = traced()
    monkeypatch.setattr(simulation, "_FIRST_BITS", 1)
    monkeypatch.setattr(simulation, "MAX_TRACED", 32)
    with pytest.warns(UserWarning, match=f"first 32 of {len(whole.ys)} mistakes"):
        assert same(list(traced()), [part[:32] for part in whole])


@pytest.mark.slow
def test_the_potentials_of_a_traced_leap_are_those_of_its_mistakes():
    learner = mlw.Hybrid(4)
    run = mlw.simulate(learner, mlw.Bernoulli(12, 1e-5), TARGET, trials=10**12, trace=True)
    updates = mlw.theory.analyse(learner, run, TARGET).updates
    assert updates.trial.tolist() == [0, *run.trace.trials]
    assert run.last_mistake > 2**32
    assert updates.phi.equals(mlw.theory.analyse(learner, run.trace.xs, TARGET).updates.phi)
    with pytest.raises(ValueError, match="must be of this learner"):
        mlw.theory.analyse(learner, run, mlw.DecisionList.parse("x1:1"))


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["absolute", "square", "log"])
def test_the_loss_of_logistic_regression_is_that_of_a_float64_transcription(loss):
    weights, total = np.zeros(13), 0
    for x, y in zip(*trials_of(NOISY, 2, 3000), strict=True):
        x = np.append(x, 1)
        miss = 1 / (1 + np.exp(-weights @ x)) - y
        total += {"absolute": abs(miss), "square": miss**2, "log": -np.log1p(-abs(miss))}[loss]
        weights -= 0.5 * miss * x
    run = mlw.simulate(mlw.Logistic("sgd", 0.5), NOISY, TARGET, 2, trials=3000, loss=loss)
    assert run.loss == pytest.approx(total, rel=1e-4)


@pytest.mark.slow
def test_a_conservative_learner_pays_its_loss_on_every_trial_and_keeps_its_engine():
    runs = mlw.sweep(Unsure(4), NOISY, TARGET, 3, [50, 2000], 3000, ["scan", "block"], loss="square")
    assert runs.loss.tolist() == (runs.trials / 16 + runs.mistakes / 2).tolist()
    assert runs.trials.nunique() > 3
    with pytest.raises(ValueError, match="needs every trial"):
        mlw.simulate(Unsure(4), mlw.Bernoulli(12, 0.1), TARGET, loss="square")


def test_a_sum_of_losses_goes_on_where_float32_would_stall():
    def add(total, _):
        return total.add("absolute", 2.0**-10, 0), None

    start = LossSum(jnp.float32(2**24), jnp.float32(0))
    assert jax.lax.scan(add, start, length=3000)[0].value() == 2**24 + 3000 / 1024


@pytest.mark.parametrize(
    ("loss", "message"), [("log", "rivest gives none"), ("hinge", "unknown loss"), (True, "unknown loss")]
)
@pytest.mark.parametrize("play", [mlw.simulate, mlw.sweep])
def test_a_loss_that_cannot_be_summed_is_refused(play, loss, message):
    with pytest.raises(ValueError, match=message):
        play(LEARNER, NOISY, TARGET, loss=loss)
