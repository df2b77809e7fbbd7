"""The code that runs is the code that the user has now, and an engine gives scan's run or refuses."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse

import mlw_jax as mlw
from mlw_jax._core import freshness
from mlw_jax.engines.runtime.programs import program_for
from mlw_jax.protocols import offers

CELL = """
from typing import NamedTuple
import jax, jax.numpy as jnp, numpy as np

import argparse
KEPT, SPARED, OPTIONS = np.zeros(12, bool), 0, argparse.Namespace(spared=0)

def dropped(x):
    return x

@jax.jit
def compiled(x):
    return dropped(x) & ~KEPT & (jnp.arange(12) >= SPARED + OPTIONS.spared)

class Eliminator(NamedTuple):
    name, conservative = "eliminator", True
    def init(self, n, seed=0):
        return jnp.ones(n, bool)
    def predict(self, state, x):
        return (state & x).any().astype(jnp.int32)
    def step(self, state, x, y):
        mistake = self.predict(state, x) != y
        return state & ~(compiled(x) & mistake), mistake
"""
EDITS = {  # after each, the learner never drops x1 to x6
    "helper": "def dropped(x): return x & (jnp.arange(12) >= 6)",
    "global": "SPARED = 6",
    "option": "OPTIONS.spared = 6",
    "array": "KEPT[:6] = True",
    "method": "old = Eliminator.step\n"
    "Eliminator.step = lambda self, state, x, y: (old(self, state, x, y)[0] | (jnp.arange(12) < 6), "
    "old(self, state, x, y)[1])",
}
COINS, TARGET, TRIALS = mlw.Bernoulli(12, 0.2), mlw.DecisionList.parse("x1:1"), 60


def instances():
    return np.array(jax.lax.scan(lambda at, _: COINS.step(at), COINS.init(0), length=TRIALS)[1])


def by_hand(spared):
    state, mistakes = np.ones(12, bool), 0
    for x in instances():
        if (state & x).any() != x[0]:
            state, mistakes = state & ~(x & (np.arange(12) >= spared)), mistakes + 1
    return mistakes


DOORS = {
    "simulate": lambda one: mlw.simulate(one, COINS, TARGET, trials=TRIALS).mistakes,
    "sweep": lambda one: mlw.sweep(one, COINS, TARGET, 1, trials=TRIALS).mistakes[0],
    "rollout": lambda one: mlw.rollout(one, COINS, TARGET, 0, TRIALS)[1].sum(),
    "replay": lambda one: mlw.replay(one, xs := instances(), xs[:, 0])[1].sum(),
    "sparse": lambda one: mlw.replay(one, sparse.csr_array(xs := instances()), xs[:, 0])[1].sum(),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("door", "edit"), [*((door, "helper") for door in DOORS), *(("rollout", edit) for edit in [*EDITS][1:])]
)
def test_an_edit_takes_effect_in_the_next_call(door, edit):
    exec(CELL, names := {})
    learner = names["Eliminator"]()
    before = DOORS[door](learner)
    exec(EDITS[edit], names)
    assert (before, DOORS[door](learner)) == (by_hand(0), by_hand(6))
    assert by_hand(0) < by_hand(6)


@pytest.mark.slow
def test_an_edit_takes_effect_in_the_oracle_and_in_records():
    names = {}
    exec("AT = 0\nclass One(tuple):\n name = 'one'\n def __call__(self, x): return x[AT]", names)
    exec("def level(vertex): return vertex * AT", names)
    jax.tree_util.register_pytree_node(names["One"], lambda _: ((), None), lambda *_: names["One"]())

    def found():
        lesson = mlw.theory.teach(mlw.Rivest(1), names["One"](), 3)
        records = mlw.walks.simulate_records(
            mlw.walks.Line(2), mlw.walks.Nested(names["level"]), 0, 5, seeds=1
        )
        return lesson.state.eliminated.tolist(), records.tolist()

    assert found() == ([[False, True, True]], [0])
    names["AT"] = 1
    assert found() == ([[True, False, True]], [1])


@pytest.mark.parametrize("subclass", [True, False])
def test_a_method_that_is_set_on_a_class_takes_effect_in_a_plain_step(monkeypatch, subclass):
    kind = type("Mine", (mlw.Rivest,), {}) if subclass else mlw.Rivest
    learner = kind(1)
    assert learner.step(learner.init(2), [1, 0], 0)[0].eliminated.any()
    monkeypatch.setattr(kind, "update", lambda self, state, x, fired: state, raising=False)
    assert not learner.step(learner.init(2), [1, 0], 0)[0].eliminated.any()
    assert not offers(learner, "local_updates")


@pytest.mark.slow
def test_unchanged_code_keeps_its_program_and_built_in_parts_are_not_traced_again(monkeypatch):
    exec(CELL, names := {})
    DOORS["simulate"](names["Eliminator"]())
    programs = program_for.cache_info().misses
    DOORS["simulate"](names["Eliminator"]())
    assert program_for.cache_info().misses == programs
    monkeypatch.setattr(freshness, "source_of_part", None)
    assert len({int(door(mlw.Rivest(1))) for door in DOORS.values()}) == 1


class Halved(mlw.Winnow):
    def hypothesis(self, state, n):
        return super().hypothesis(state, len(state.exponents) // 2)


class Eager(mlw.Winnow):
    def _step(self, state, x, y, n):
        state, mistake = super()._step(state, x, y, n)
        return state._replace(exponents=state.exponents - jnp.where(x & (y == 0), 1, 0)), mistake


class Inverted(mlw.DecisionList):
    def _read(self, x):
        return ~super()._read(x)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "target"), [(Halved(), TARGET), (Eager(), TARGET), (mlw.Rivest(2), Inverted([0], [1]))]
)
def test_after_an_override_of_a_helper_an_engine_gives_the_plain_run_or_refuses(learner, target):
    setting = learner, mlw.Bernoulli(70, 0.2), target
    state, mistakes = mlw.rollout(*setting, 0, 11_000)
    run = mlw.simulate(*setting, trials=11_000)
    assert run.mistakes == mistakes.sum()
    assert jax.tree.all(jax.tree.map(np.array_equal, run.state, state))
    with pytest.raises(ValueError, match="does not apply"):
        mlw.simulate(*setting, trials=11_000, engine="leap")
