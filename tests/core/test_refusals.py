"""A bad value is refused wherever it enters, also under the user's own jit and vmap."""

import collections
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax import registry

COINS, FIRST = mlw.Bernoulli(8, 0.2), mlw.DecisionList.parse("x1:1")
Refused = (ValueError, jax.errors.JaxRuntimeError)


class One(NamedTuple):
    attribute: int
    name = "one"

    def __call__(self, x):
        return x[self.attribute]


class Scaled(NamedTuple):
    low: int
    name = "scaled"

    def __call__(self, x):
        return jnp.where(x[0], 1, self.low)


@pytest.mark.parametrize(
    ("make", "good", "bad", "message"),
    [
        (lambda p: mlw.Bernoulli(8, p), 0.1, [1.5, -0.1, np.nan], "p must be between 0 and 1"),
        (lambda noise: mlw.HypercubeWalk(8, 0.5, noise=noise), 0.1, [2.0], "noise must be between"),
        (lambda p: mlw.Independent(jnp.stack([p, p / 2])), 0.1, [1.5], "p must be between"),
        (lambda start: mlw.walks.walk(mlw.walks.Line(3), start, 2), 2, [3, -1], "start must be a vertex"),
        (mlw.Winnow, 2.0, [1.0, np.nan, 1e10], "alpha must"),
        (lambda beta: mlw.BalancedWinnow(2, beta), 0.5, [0.0, 1.0], "beta must be strictly between"),
        (lambda floor: mlw.Winnow(floor=floor), 1.0, [-1.0, 0.5], "floor must be a whole number"),
        (mlw.PNorm, 2.0, [1.0, 65.0, 2.5], "order must be a whole number"),
        (mlw.Perceptron, 1.0, [0.0, np.inf], "learning_rate must be"),
        (lambda output: mlw.DecisionList([0], output[None]), 1, [-1], "outputs must hold only 0 and 1"),
        (lambda weight: mlw.Threshold(jnp.stack([weight] * 30), 1), 1, [10**8], "sizes that sum to at most"),
        (lambda second: mlw.Junta([0, second], [0, 1, 1, 0]), 1, [0, -1], "attributes must"),
    ],
)
def test_a_traced_parameter_out_of_range_is_refused(make, good, bad, message):
    compiled = jax.jit(jax.vmap(make))
    jax.block_until_ready(compiled(np.array([good, good])))
    for value in bad:
        with pytest.raises(Refused, match=message):
            jax.block_until_ready(compiled(np.array([good, value])))
    with pytest.raises(ValueError, match=message):
        jax.vmap(make)(jnp.array([good, bad[0]]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "good", "bad", "message"),
    [
        (lambda p: (mlw.Bernoulli(8, p), FIRST), 0.1, 1.5, "between 0 and 1, not 1.5"),
        (lambda at: (COINS, mlw.DecisionList(at[None], [1])), 7, 8, "uses x9, but .* n = 8"),
        (lambda at: (COINS, mlw.DecisionList(at[None], [1])), 7, -1, "attribute.* from 0"),
        (lambda at: (COINS, One(at)), 7, 8, "past the end"),
        (lambda low: (COINS, Scaled(low)), 0, -1, "target must give the label 0 or 1"),
    ],
)
def test_rollout_refuses_under_jit_and_vmap_and_asks_in_no_trial(setting, good, bad, message):
    def mistakes(value):
        return mlw.rollout(mlw.Rivest(1), *setting(value), 0, 50)[1].sum()

    compiled = jax.jit(jax.vmap(jax.vmap(mistakes)))
    assert compiled(np.array([[good, good]])).tolist() == [[mistakes(np.array(good))] * 2]
    with pytest.raises(Refused, match=message):
        jax.block_until_ready(compiled(np.array([[good, bad]])))
    with pytest.raises(ValueError, match=message):
        mistakes(np.array(bad))
    equations = compiled.trace(np.array([[good, good]])).jaxpr.eqns
    [trials] = [equation for equation in equations if equation.params.get("name") == "_rollout"]
    assert "callback" not in str(trials)


@pytest.mark.slow
def test_replay_refuses_other_values_under_jit_and_can_still_be_differentiated():
    def weight(rate, ys):
        return mlw.replay(mlw.Logistic("sgd", rate), jnp.ones((2, 1)), ys)[0].weights[0]

    slope = jax.jit(jax.grad(weight))
    assert slope(1e-6, np.array([1, 1])) == pytest.approx(1, rel=1e-4)
    with pytest.raises(Refused, match="ys must hold only 0 and 1, but holds -1"):
        jax.block_until_ready(slope(0.1, np.array([1, -1])))


@pytest.mark.parametrize("target", [One(8), mlw.Shifting([One(0), One(8)], every=5)])
def test_a_read_past_the_end_is_refused_at_every_door(target):
    learner = mlw.Rivest(1)
    for call in [
        lambda: mlw.simulate(learner, COINS, target, trials=10),
        lambda: mlw.sweep(learner, [COINS, mlw.Bernoulli(9, 0.5)], [One(1), target], 1, trials=10),
        lambda: mlw.theory.equivalence(learner, learner.init(8), target, 8),
        lambda: mlw.theory.error(learner, learner.init(8), target, COINS),
        lambda: mlw.theory.teach(learner, target, 8),
    ]:
        with pytest.raises(ValueError, match=r"past the end .* n = 8"):
            call()


@pytest.mark.parametrize("make", [jax.random.PRNGKey, jax.random.key])
def test_a_key_is_no_seed(make):
    key, walk = make(7), (mlw.walks.Line(2), mlw.walks.Nested([0, 1]), 0, 5)
    for seeds in key, jax.random.split(key, 3), [key, key]:
        with pytest.raises(TypeError, match=r"seeds .* not a key"):
            mlw.sweep(mlw.Winnow(), COINS, FIRST, seeds, trials=10)
        with pytest.raises(TypeError, match=r"seeds .* not a key"):
            mlw.walks.simulate_records(*walk, seeds=seeds)
    with pytest.raises(TypeError, match=r"seed .* not a key"):
        mlw.rollout(mlw.Winnow(), COINS, FIRST, key)


@pytest.mark.slow
def test_any_sequence_serves_as_a_list():
    """As those of Hydra and OmegaConf, which are no lists."""

    def swept(listed):
        targets = [
            mlw.DecisionList.from_layer_sizes(listed([1, 2])),
            mlw.KDecisionList(listed([listed([{0: True}, 1])])),
        ]
        arguments = {"seeds": [3, 1], "patience": [5, 6], "max_trials": [20, 30], "shard": [0, 2]}
        arguments |= {"zip": ["patience", "max_trials"], "engine": ["scan"], "targets": targets}
        return mlw.sweep(mlw.Rivest(1), COINS, **{name: listed(value) for name, value in arguments.items()})

    assert swept(collections.UserList).equals(swept(list))


class Coded(NamedTuple):
    code: str
    kind: Literal["007", "true"]
    later: "str | None"
    count: int
    rate: float
    on: bool


def test_a_setting_keeps_the_type_that_its_field_declares():
    texts = {"code": "true", "kind": "007", "later": "007", "count": "1e3", "rate": "2", "on": "False"}
    assert repr(registry.build(Coded, **texts)) == repr(Coded("true", "007", "007", 1000, 2.0, False))
    assert registry.build(Coded, **texts | {"code": "007", "kind": "true"})[:2] == ("007", "true")
    with pytest.raises(ValueError, match="count must be a whole number"):
        registry.build(Coded, **texts | {"count": "1.5"})
