"""A theorem's bound is shown only beside runs that are known to have had no noise."""

from typing import NamedTuple

import pandas as pd
import pytest

import mlw_jax as mlw
from mlw_jax import registry
from mlw_jax.sweeps.parameters import of_part


class Clean(NamedTuple):
    eta: float
    n = 8

    def init(self, seed):
        return mlw.Bernoulli(8, 0.5).init(seed)

    def step(self, state):
        return mlw.Bernoulli(8, 0.5).step(state)


class Undeclared(Clean):
    def flips(self, state):
        return state.flips(self.eta)


class Declared(Undeclared):
    noise = property(lambda self: self.eta)


class Corrupting(Clean):
    corrupts = property(lambda self: self.eta > 0)

    def corrupted(self, state, x):
        return x ^ state.attribute_flips(self.n, self.eta)


class Unregistered(Undeclared):
    pass


class Overriding(mlw.Bernoulli):
    def flips(self, state):
        return state.flips(0.2)


BOUNDED = [mlw.Bernoulli(8, 0.5), mlw.Zipf(8, 0.5), Clean(0.2), Declared(0.0), Corrupting(0.0)]
NOISY = [
    mlw.Bernoulli(8, 0.5, 0.2),
    mlw.Bernoulli(8, 0.5, attribute_noise=0.2),
    Undeclared(0.2),
    Declared(0.2),
    Corrupting(0.2),
    Unregistered(0.2),
    Overriding(8, 0.5),
]


def test_only_runs_that_are_known_to_be_free_of_noise_have_a_bound(monkeypatch):
    monkeypatch.setattr(registry, "_ADDED", [Clean, Undeclared, Declared, Corrupting, Overriding])
    run = of_part("learner", mlw.Rivest(1)) | {"target": "x1:1", "mistakes": 0, "censored": False}
    runs = pd.DataFrame(run | of_part("environment", one) for one in BOUNDED + NOISY)
    bounds = mlw.summarise(runs.assign(case=runs.index), "case", bound=True).bound
    assert bounds.notna().tolist() == [True] * len(BOUNDED) + [False] * len(NOISY)


@pytest.mark.parametrize("environment", NOISY, ids=lambda one: type(one).__name__)
def test_the_proof_is_not_followed_under_any_noise(environment):
    with pytest.raises(ValueError, match="without noise"):
        mlw.theory.analyse(mlw.MultiLayeredWinnow(1), environment, mlw.DecisionList.parse("x1:1"), trials=0)
