"""A user's learner, written in `start`, `hypothesis` and `update`."""

import dataclasses

import jax.numpy as jnp
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax.learners.base import MAX_COUNTER
from mlw_jax.learners.multi_layered_winnow import demote_and_promote
from mlw_jax.sweeps.parameters import of_part

COINS, TARGET = mlw.Bernoulli(12, 0.3), mlw.DecisionList.parse("x3:0 x1:1 x8:1")


class Layers(mlw.MistakeDriven):
    layers: int = dataclasses.field(default=3, metadata={"static": True})
    alpha: float = 2

    def start(self, n):
        return jnp.zeros((self.layers, n), jnp.int32)

    def hypothesis(self, state, n):
        return mlw.Powers(self.alpha, state, n)

    def update(self, state, x, fired):
        return demote_and_promote(state, x, fired)


class Adding(mlw.MistakeDriven):
    size: int = 1

    def start(self, n):
        return {"steps": jnp.zeros(n, jnp.int32)}

    def hypothesis(self, state, n):
        return mlw.Halfspace(state["steps"])

    def update(self, state, x, fired):
        return {"steps": state["steps"] + self.size * x * (1 - 2 * self.output(fired))}


class Strict(mlw.MistakeDriven):
    def start(self, n):
        return jnp.zeros((2, n), jnp.int32)

    def hypothesis(self, state, n):
        return mlw.Balance(1.5, "1/3", *state, strict=True)

    def update(self, state, x, fired):
        return state.at[self.output(fired)].add(x)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("own", "built_in"),
    [
        (Layers(alpha=1.1), mlw.MultiLayeredWinnow(3, "11/10")),
        (Adding(), mlw.Perceptron()),
        (Strict(), mlw.BalancedWinnow("3/2", "1/3", constant=False, strict=True)),
    ],
)
def test_it_gives_the_run_of_the_built_in_learner_and_the_same_verdict(own, built_in):
    state, mistakes = mlw.rollout(built_in, COINS, TARGET, 0, 2000)
    run = mlw.simulate(own, COINS, TARGET, trials=2000, engine="block")
    assert (run.mistakes, run.last_mistake) == (mistakes.sum(), np.flatnonzero(mistakes)[-1] + 1)
    verdicts = (mlw.theory.equivalence(*pair, TARGET, 12) for pair in [(own, run.state), (built_in, state)])
    assert len({verdict.equivalent for verdict in verdicts}) == 1


@pytest.mark.slow
def test_it_keeps_the_contract_in_every_engine():
    mlw.testing.check_learner(Layers(2))


@pytest.mark.slow
def test_a_counter_that_would_wrap_around_is_undecided_in_block_too():
    run = mlw.simulate(Adding(2 * MAX_COUNTER), COINS, TARGET, trials=200, engine="block")
    assert run.undecided > 0
    assert np.abs(run.state.own["steps"]).max() == MAX_COUNTER


def test_its_fields_are_its_arguments_and_its_columns():
    assert of_part("learner", Layers(2, alpha="4/3")) == {"learner": "Layers", "layers": 2, "alpha": 4 / 3}
    with pytest.raises(ValueError, match="alpha must be greater than 1"):
        Layers(alpha=1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        Layers().alpha = 3


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (lambda state, n: mlw.Halfspace(state[0] / 2), "steps of Halfspace must be whole"),
        (lambda state, n: mlw.Halfspace(state), "one row"),
        (lambda state, n: mlw.Powers(2, state, n / 2), "n of Powers must be whole"),
        (lambda state, n: mlw.Disjunctions(state), "must be flags"),
    ],
)
def test_a_hypothesis_that_could_not_be_exact_is_refused(form, message):
    learner = type("Inexact", (Layers,), {"hypothesis": staticmethod(form)})()
    with pytest.raises((TypeError, ValueError), match=message):
        learner.init(4)
