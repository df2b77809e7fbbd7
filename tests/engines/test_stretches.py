"""`rollout` and `replay` in the form that an accelerator gets, where a lane in doubt falls behind."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax.engines import stretches
from mlw_jax.learners.base import MAX_COUNTER
from tests import reference

TARGET = mlw.DecisionList.parse("x3:0 x1:1 x5:1")


@pytest.fixture(params=["here", "as_on_a_gpu"])
def n(request):
    if request.param != "here":
        request.getfixturevalue(request.param)
    return 6


def step_by_step(learner, state, xs, ys):
    return jax.lax.scan(lambda state, trial: learner.step(state, *trial), state, (xs, ys))


@pytest.mark.slow
def test_lanes_that_meet_many_ties_or_none_follow_the_fractions(n):
    rng, trials = np.random.default_rng(0), 2 * stretches.TURNS * stretches.BLOCK + 37
    xs, ys = rng.random((12, trials, n)) < 0.5, rng.integers(0, 2, (12, trials))
    xs[0] = False
    learner = mlw.BalancedWinnow("3/2", "2/3")
    states, mistakes = jax.jit(jax.vmap(lambda xs, ys: mlw.replay(learner, xs, ys)))(xs, ys)
    for lane in range(len(xs)):
        plain = reference.BalancedWinnow(n, "3/2", "2/3")
        assert mistakes[lane].tolist() == reference.play(plain, xs[lane].tolist(), ys[lane].tolist())
    assert not states.undecided.any()

    def guessing(state, trial):
        state, *flags = learner.quick_step(state, *trial)
        return state, flags

    guesses, doubts = jax.vmap(lambda *trials: jax.lax.scan(guessing, learner.init(n), trials)[1])(xs, ys)
    assert 0 == doubts[0].sum() < 3 < doubts.sum(axis=1).max()
    assert not np.array_equal(guesses, mistakes)


@pytest.mark.slow
def test_a_rollout_over_alphas_and_seeds_has_the_trials_of_its_environment(n):
    environment, trials = mlw.Bernoulli(n, 0.5, noise=0.2), 300

    def both(alpha, seed):
        def draw(position, _):
            after, x = environment.step(position)
            return after, (x, TARGET(x) ^ environment.flips(position))

        learner = mlw.Winnow(alpha)
        xs, ys = jax.lax.scan(draw, environment.init(seed), length=trials)[1]
        rolled = mlw.rollout(learner, environment, TARGET, seed, trials)
        return rolled, step_by_step(learner, learner.init(n), xs, ys)

    grid = jax.jit(jax.vmap(jax.vmap(both, (None, 0)), (0, None)))
    rolled, stepped = grid(jnp.array([1.5, 2, 3]), jnp.arange(4))
    jax.tree.map(np.testing.assert_array_equal, rolled, stepped)


@pytest.mark.slow
def test_a_counter_stops_at_its_limit(n):
    learner = mlw.Perceptron()
    steps = jnp.int32([-MAX_COUNTER, MAX_COUNTER - 3, -100] + [0] * (n - 3))
    state, xs, ys = learner.init(n)._replace(steps=steps), np.ones((20, n), bool), np.ones(20, np.int32)
    played, stepped = mlw.replay(learner, xs, ys, state), step_by_step(learner, state, xs, ys)
    jax.tree.map(np.testing.assert_array_equal, played, stepped)
    assert played[0].steps.max() == MAX_COUNTER
    assert played[0].undecided > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "learner", [mlw.Rivest(), mlw.BalancedWinnow(), mlw.Hybrid(), mlw.PNorm(4)], ids=repr
)
def test_nothing_in_a_stretch_asks_the_host(learner, as_on_a_gpu):
    play = jax.vmap(lambda seed: mlw.rollout(learner, mlw.Bernoulli(301, 0.1), TARGET, seed, 1000))

    def only(name, jaxpr):
        (found,) = (equation for equation in jaxpr.eqns if equation.primitive.name == name)
        return found.params

    (compiled,) = (e for e in jax.make_jaxpr(play)(jnp.arange(3)).eqns if e.params.get("name") == "_rollout")
    between = only("while", compiled.params["jaxpr"])["body_jaxpr"]
    stretch = only("scan", between)
    assert stretch["length"] * stretches.BLOCK >= 200
    assert not re.search(r"\b(?:while|cond)\[", str(stretch["jaxpr"]))
    assert re.search(r"\bcond\[", str(between))
