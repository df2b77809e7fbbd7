"""A shifting target is the target in force at each trial, and its text reads back."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax._core.pytrees import stack, take
from mlw_jax.sweeps.parameters import of_part
from mlw_jax.targets import OneOf, parse_target

TEXTS = ["x1:1 x2:1", "2 of x1..x3", "x3:0 x1:1", "x1 xor x2", "x1 and not x2: 1, else: 0", "x2:1"]
CUBE = np.unpackbits(np.arange(8, dtype=np.uint8)[:, None], axis=1)[:, 5:].astype(bool)


def test_trial_t_has_the_target_of_its_stage_and_the_last_stays():
    target, parts = mlw.Shifting(TEXTS, every=3), list(map(parse_target, TEXTS))
    assert [target.at(t) for t in range(1, 25)] == [
        *(part for part in parts for _ in range(3)),
        *parts[-1:] * 6,
    ]
    labels = jax.jit(lambda target, stage: OneOf.of(*target.in_force(stage))(CUBE))
    for stage, part in enumerate(parts):
        assert np.array_equal(labels(target, stage), part(CUBE))
    assert np.array_equal(target(CUBE), CUBE[:, 1])


def test_its_text_reads_back():
    target = mlw.Shifting(TEXTS, every=10_000)
    assert target.text == " | ".join([*TEXTS, "every 10000"])
    for text in (
        target.text,
        target.text.upper(),
        target.text.replace("10000", "1e4"),
        f" {target.text[:-3]},000 ",
    ):
        assert parse_target(text) == target


def test_those_of_one_shape_stack():
    targets = [mlw.Shifting(["x1:1", f"x{j}:1"], every=j) for j in (2, 3)]
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *targets)
    assert np.array_equal(jax.vmap(lambda target: target(CUBE))(stacked), CUBE[:, 1:].T)


def test_a_users_target_is_told_apart_by_its_parameters():
    class Bit(NamedTuple):
        j: int
        name = "bit"

        def __call__(self, x):
            return x[self.j]

    assert of_part("target", mlw.Shifting([Bit(0), Bit(2)], 5))["target"] == "bit(j=0) | bit(j=2) | every 5"


@pytest.mark.parametrize(
    ("targets", "every", "message"),
    [
        ([], 5, "targets is an empty list"),
        ("x1:1", 5, "targets must be a list"),
        ({"x1:1", "x2:1"}, 5, "targets must be a list"),
        (["x1:1"], 0, "every must be a whole number"),
        (["x1:1"], 2.5, "every must be a whole number"),
        (["x1:1"] * 10_001, 1, "number of targets"),
        (["x1:1 | every 3"], 5, "shifts itself"),
        ([3], 5, "target cannot be a int"),
    ],
)
def test_bad_arguments_are_named(targets, every, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mlw.Shifting(targets, every)


def test_an_attribute_past_n_is_refused_in_any_stage():
    with pytest.raises(ValueError, match="x9"):
        mlw.simulate(mlw.Winnow(), mlw.Bernoulli(8, 0.5), mlw.Shifting(["x1:1", "x9:1", "x2:1"], 5))


def test_a_subclass_does_not_hide_behind_the_text_that_it_inherits():
    class Bit(mlw.DecisionList):
        j: int

        def __call__(self, x):
            return x[self.j]

    assert len({mlw.Shifting([Bit([0], [1])._with(j=j)], 5).text for j in range(3)}) == 3


def test_padding_joins_stacks_and_changes_no_label():
    targets = [mlw.Shifting(TEXTS, 3), mlw.Shifting([*TEXTS[:-1], "x3:1"], 4)]
    padded = stack(targets).padded(lambda size: 10)
    assert (len(targets[0]._stacks), len(padded._stacks)) == (5, 4)
    for i, stage in np.ndindex(2, len(TEXTS)):
        some, place = take(padded, i).in_force(stage)
        assert np.array_equal(some[place](CUBE), targets[i].targets[stage](CUBE))


def test_the_oracle_takes_the_last_target():
    target = mlw.Shifting(["20 of x1..x40", "x40:1"], 5)
    state = mlw.Rivest(1).init(40)._replace(eliminated=np.arange(40)[None] < 39)
    assert mlw.theory.equivalence(mlw.Rivest(1), state, target, 40, max_work=10**5).equivalent
