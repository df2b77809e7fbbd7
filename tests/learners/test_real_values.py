"""Instances in [0, 1]^n: the learners that take them, the environment that gives them, and their labels."""

from fractions import Fraction
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

import mlw_jax as mlw

N, TRIALS = 12, 400
LIST, GRADED = mlw.DecisionList.parse("x3:1 x1:0 x7:1"), mlw.Graded(N, 0.3, low=0.2)


def examples(seed, low):
    rng = np.random.default_rng(seed)
    xs = ((rng.random((TRIALS, N)) < 0.4) * rng.uniform(low, 1, (TRIALS, N))).astype(np.float32)
    return xs, np.asarray(LIST(xs)) ^ (rng.random(TRIALS) < 0.05)


@jax.jit
def instances(environment, seed):
    return jax.lax.scan(lambda at, _: environment.step(at), environment.init(seed), length=TRIALS)[1]


@pytest.mark.parametrize(("seed", "alpha", "low"), [(0, 2, 0), (1, 1.1, 0.5), (2, 1.5, 0.9), (3, 50, 0)])
def test_real_mlw_is_figure_5_in_float64_up_to_the_first_near_tie(seed, alpha, low):
    (xs, ys), w, expected = examples(seed, low), np.ones((3, N)), []
    for x, y in zip(xs.astype(float), ys, strict=True):
        if np.isclose(w @ x, N, rtol=1e-4).any():
            break
        fired = int(np.append(w @ x >= N, True).argmax())
        expected.append((3 - fired) % 2 != y)
        if expected[-1] and fired < 3:
            w[fired] /= alpha**x
        if expected[-1] and fired > 0:
            w[fired - 1] *= alpha**x
    learner = mlw.RealMLW(3, alpha)
    state, mistakes = mlw.replay(learner, xs, ys)
    assert sum(expected) > 30
    assert mistakes[: len(expected)].tolist() == expected
    if len(expected) == TRIALS:
        np.testing.assert_allclose(learner.weights(state), w, rtol=1e-4)


@pytest.mark.parametrize("alpha", [2, 3, "3/2", "11/10"])
def test_on_bits_real_mlw_is_mlw(alpha):
    xs, ys = examples(4, low=1)
    (ours, mistakes), (theirs, expected) = (
        mlw.replay(kind(3, alpha), xs, ys) for kind in (mlw.RealMLW, mlw.MultiLayeredWinnow)
    )
    assert np.array_equal(mistakes, expected)
    assert np.array_equal(ours.exponents, theirs.exponents)


def test_a_weight_past_float32_still_fires_and_one_that_is_off_does_not():
    learner = mlw.RealMLW(1)
    state = learner.init(2)._replace(exponents=jnp.array([[500.5, -500.5]]))
    assert [int(learner.predict(state, x)) for x in ([0.5, 0.0], [0.0, 1.0])] == [1, 0]


def test_logistic_regression_descends_the_gradient_on_real_values():
    (xs, ys), w = examples(5, 0), np.zeros(N + 1)
    for x, y in zip(np.column_stack([xs, np.ones(TRIALS)]), ys, strict=True):
        w -= 0.3 * (special.expit(w @ x) - y) * x
    np.testing.assert_allclose(mlw.replay(mlw.Logistic("sgd", 0.3), xs, ys)[0].weights, w, atol=1e-4)


@pytest.mark.parametrize("low", [0, 0.3, 0.999])
def test_graded_is_on_where_bernoulli_is_and_then_uniform(low):
    xs = np.asarray(instances(mlw.Graded(N, 0.3, low), 1))
    assert np.array_equal(xs > 0, instances(mlw.Bernoulli(N, 0.3), 1))
    assert low <= xs[xs > 0].min() < xs.max() <= 1
    assert stats.kstest(xs[xs > 0], "uniform", (low, 1 - low)).pvalue > 0.01


def test_a_list_tests_for_more_than_0_and_a_threshold_weighs_exactly():
    assert LIST([[0.5, 0, 1e-9, 0, 0, 0, 0], [0.5, 0, 0, 0, 0, 0, 1]]).tolist() == [1, 0]
    rng, xs = np.random.default_rng(0), np.asarray(instances(GRADED, 0))
    for size in (3, 8_000_000):
        weights = rng.integers(-size, size, N)
        sums = np.array(
            [sum(Fraction(float(v)) * int(w) for v, w in zip(x, weights, strict=True)) for x in xs]
        )
        for threshold in [int(total) + step for total in sums[:5] for step in (0, 1)]:
            assert np.array_equal(mlw.Threshold(weights, threshold)(xs), sums >= threshold)


@pytest.mark.slow
def test_an_engine_gives_the_run_of_replay_and_traces_the_values():
    learner, xs = mlw.RealMLW(3), np.asarray(instances(GRADED, 3))
    wrong = np.asarray(mlw.replay(learner, xs, LIST(xs))[1])
    run = mlw.simulate(learner, GRADED, LIST, seed=3, trials=TRIALS, engine="block", trace=True)
    assert np.array_equal(run.trace.xs, xs[wrong])
    assert run.mistakes == wrong.sum() > 20


@pytest.mark.slow
def test_a_sweep_over_low_resumes_and_reports_with_its_true_errors(tmp_path):
    environments = [mlw.Graded(N, 0.3, low) for low in (0.1, 1)]
    runs = mlw.sweep(mlw.RealMLW(3), environments, LIST, 2, trials=TRIALS, error=True, out=tmp_path)
    assert mlw.summarise(tmp_path).environment_low.tolist() == [0.1, 1]
    with pytest.raises(ValueError, match="column is environment_low"):
        mlw.summarise(runs, by="low")
    learner, environment = mlw.RealMLW(3), environments[0]
    state, mistakes = mlw.rollout(learner, environment, LIST, 0, TRIALS)
    xs = jax.vmap(instances, (None, 0))(environment, jnp.arange(100, 200)).reshape(-1, N)
    error = (jax.vmap(learner.predict, (None, 0))(state, xs) != LIST(xs)).mean()
    assert runs.mistakes[0] == mistakes.sum()
    assert runs.error_low[0] < error < runs.error_high[0]


class Additive(NamedTuple):
    """A user's Perceptron. Its rows must not be used to screen real values as if they were bits."""

    name, conservative, takes_reals = "additive", True, True

    def init(self, n, seed=0):
        return jnp.zeros(n, jnp.int32)

    def predict(self, state, x):
        return jnp.int32(state @ jnp.int32(x * 100) > 0)

    def step(self, state, x, y):
        change = y - self.predict(state, x)
        return state + change * jnp.int32(x * 100), change != 0

    def rows(self, state):
        return jnp.float32(state[None]), 0.5


@pytest.mark.slow
def test_a_learner_of_a_user_s_own_takes_them():
    mlw.testing.check_learner(Additive(), target=mlw.Threshold([2, -1, 1], 1))


@pytest.mark.parametrize(
    "learner", [mlw.Winnow(), mlw.RandomisedMLW(), mlw.Perceptron(), mlw.Expanded(mlw.RealMLW())], ids=str
)
def test_other_learners_refuse_them(learner):
    for run in (mlw.rollout, mlw.simulate, mlw.sweep, mlw.testing.check_learner):
        with pytest.raises(ValueError, match=r"graded gives real values, and .* takes only 0 and 1"):
            run(learner, GRADED, LIST)
    with pytest.raises(ValueError, match=r"holds 0\.5 in row 0, column 1.*RealMLW"):
        mlw.replay(learner, [[1, 0.5]], [1])


@pytest.mark.parametrize("value", [-0.1, 1.5, np.nan])
def test_a_value_outside_the_interval_is_refused(value):
    with pytest.raises(ValueError, match=f"from 0 to 1, but holds {value} in row 1, column 0"):
        mlw.replay(mlw.RealMLW(), [[0, 1], [value, 0.5]], [0, 1])


def test_what_holds_only_for_bits_is_refused():
    with pytest.raises(ValueError, match="equivalent asks about 0/1 instances"):
        mlw.sweep(mlw.RealMLW(), GRADED, LIST, equivalent=True)
    with pytest.raises(ValueError, match="'leap' does not apply"):
        mlw.simulate(Additive(), GRADED, LIST, engine="leap")


def test_a_traced_value_above_1_counts_as_1():
    learner = mlw.Logistic("sgd")
    step = jax.jit(lambda x: learner.step(learner.init(2), x, 1)[0].weights)
    assert np.array_equal(step(np.array([2.0, 0.5])), step(np.array([1.0, 0.5])))
