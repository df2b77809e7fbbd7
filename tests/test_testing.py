"""Every built-in learner and environment keeps the public contract, and its checks catch planted bugs."""

import itertools
from fractions import Fraction
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse

import mlw_jax as mlw
from mlw_jax import walks
from mlw_jax.testing import check_environment, check_learner

LEARNERS = [
    mlw.Winnow(),
    mlw.Rivest(2),
    mlw.BalancedWinnow(),
    mlw.MultiLayeredWinnow(2),
    mlw.Hybrid(2),
    mlw.RandomisedMLW(2, promote=0.7, demote=0.4),
    mlw.RealMLW(2),
    mlw.Perceptron(),
    mlw.PNorm(3),
    mlw.Logistic(),
    mlw.UnknownDepth(2),
    mlw.Halving(1),
    mlw.Expanded(mlw.Rivest(2)),
    mlw.AppleTaster(mlw.Rivest(2), 0.3),
    walks.OccamList(2, 10),
]


def test_the_list_has_every_built_in_learner():
    public = [getattr(module, name) for module in (mlw, walks) for name in module.__all__]
    assert {kind for kind in public if hasattr(kind, "conservative")} == {
        *map(type, LEARNERS),
        walks.StrictOccam,
        mlw.MistakeDriven,
    }


def assert_block_gives_the_runs_of_scan(learner):
    """On more seeds and horizons than the public check takes, in its shapes."""
    setting = learner, mlw.Bernoulli(8, 0.2), mlw.DecisionList.parse("x3:0 x1:1 x8:1")
    runs = mlw.sweep(*setting, seeds=300, patience=200, max_trials=[200, 2000], engine=["block", "scan"])
    block, scan = (rows[["mistakes", "last_mistake"]].to_numpy() for _, rows in runs.groupby("engine"))
    assert np.array_equal(block, scan)


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)
def test_a_built_in_learner_keeps_the_contract(learner):
    check_learner(learner)
    if learner.conservative:
        assert_block_gives_the_runs_of_scan(learner)


def test_the_strict_occam_learner_keeps_it_on_vertices():
    vertices = walks.walk(walks.Line(9), start=0, steps=49)
    check_learner(walks.StrictOccam(walks.Nested(range(9))), examples=(vertices, np.ones(50, int)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "environment",
    [
        mlw.Bernoulli(8, 0.2, 0.01),
        mlw.Zipf(8, 0.2, noise=0.01),
        mlw.Graded(8, 0.2, noise=0.01),
        mlw.HypercubeWalk(8, 0.2),
        mlw.GraphWalk(walks.Cycle(9), n=8, p=0.3),
    ],
    ids=lambda environment: environment.name,
)
def test_a_built_in_environment_keeps_the_contract(environment):
    check_environment(environment)


class Forgetful(NamedTuple):
    """Drops each attribute of a false 1 with some chance. Its state holds one of JAX's own keys."""

    chance: float = 0.5
    name, conservative = "forgetful", True

    def init(self, n, seed=0):
        return jnp.ones(n, bool), jax.random.key(seed)

    def predict(self, state, x):
        return (state[0] & x).any().astype(jnp.int32)

    def step(self, state, x, y):
        mistake, (key, coins) = self.predict(state, x) != y, jax.random.split(state[1])
        dropped = mistake & x & jax.random.bernoulli(coins, self.chance, x.shape)
        return (state[0] & ~dropped, jnp.where(mistake, key, state[1])), mistake

    def rows(self, state):
        return state[0][None].astype(jnp.float32), 0.5


@pytest.mark.slow
def test_a_users_randomised_learner_works_in_every_engine():
    check_learner(Forgetful(), target=(target := mlw.DecisionList.parse("x1:1")))
    run = mlw.simulate(Forgetful(), mlw.Bernoulli(8, 0.2), target)
    assert (run.engine, run.state[0].tolist()) == ("leap", [True] + [False] * 7)


def changed(change):
    """The step of `Forgetful`, with a change to its result."""
    return {"step": lambda self, state, x, y: change(*Forgetful.step(self, state, x, y))}


COUNTER = itertools.count()
BUGS = {
    "same seed": {"init": lambda self, n, seed=0: Forgetful.init(self, n, next(COUNTER))},
    "must be pure": changed(lambda state, mistake: ((state[0], jax.random.key(next(COUNTER))), mistake)),
    "shapes and dtypes": changed(lambda state, mistake: ((1 * state[0], state[1]), mistake)),
    "under jit": changed(lambda state, mistake: (state, True) if mistake else (state, False)),
    "just where predict errs": changed(lambda state, mistake: (state, ~mistake)),
    "only on a mistake": changed(lambda state, mistake: ((state[0], jax.random.split(state[1])[0]), mistake)),
    "its rows": {"rows": lambda self, state: (state[0][None].astype(jnp.float32), 1.5)},
}


@pytest.mark.slow
@pytest.mark.parametrize("promise", BUGS)
def test_a_planted_bug_is_named(promise):
    with pytest.raises(AssertionError, match=promise):
        check_learner(type("Buggy", (Forgetful,), BUGS[promise])())


def test_an_environment_that_gives_integers_is_refused():
    class Counts(NamedTuple):
        n = 4

        def init(self, seed):
            return jnp.int32(0)

        def step(self, state):
            return state + 1, (state >> jnp.arange(4)) & 1

    with pytest.raises(AssertionError, match="n = 4 booleans"):
        check_environment(Counts())


class Idle(mlw.Winnow):
    def step(self, state, x, y):
        return state, self.predict(state, x) != y


@pytest.mark.slow
def test_leap_and_sparse_replay_call_the_step_of_a_subclass():
    environment, target = mlw.Bernoulli(30, 0.1), mlw.DecisionList.parse("x1:1 x2:1")
    with pytest.raises(ValueError, match=r"Idle overrides a method .* say `conservative = True`"):
        mlw.simulate(Idle(), environment, target, engine="leap")
    promising = type("Promising", (Idle,), {"conservative": True})()
    run = mlw.simulate(promising, environment, target, patience=1000, max_trials=1000, engine="leap")
    assert 130 < run.mistakes < 250  # it always says 0, so it errs on 19% of the trials
    _, mistakes = mlw.replay(Idle(), sparse.csr_array(np.eye(300, dtype=bool)[[0] * 20]), np.ones(20, bool))
    assert mistakes.all()


@pytest.mark.slow
def test_a_subclass_is_not_given_the_stored_runs_of_its_parent(tmp_path):
    rest = mlw.Bernoulli(30, 0.1), mlw.DecisionList.parse("x1:1 x2:1"), 2, 1000, 1000, "scan", tmp_path
    parent, child = mlw.sweep(mlw.Winnow(), *rest), mlw.sweep(Idle(), *rest)
    assert set(child.learner) == {"Idle"}
    assert parent.mistakes.max() < 30 < child.mistakes.min()


@pytest.mark.slow
def test_rows_of_the_wrong_shape_are_named():
    class Flat(mlw.Winnow):
        def rows(self, state):
            return jnp.ones(8), 8

    with pytest.raises(AssertionError, match="a row of n for each layer"):
        check_learner(Flat())


def test_a_rate_equals_its_number_and_is_no_sequence():
    learner = mlw.BalancedWinnow(alpha=1.1, beta="1/3")
    assert (learner.alpha, learner.beta) == (1.1, Fraction(1, 3))
    assert learner.alpha != 1
    with pytest.raises(TypeError):
        learner.alpha * 2
