"""Thresholds and juntas: their labels, their texts, and what they refuse."""

import itertools
import random
import re

import jax
import numpy as np
import pandas as pd
import pytest

import mlw_jax as mlw
from mlw_jax import Junta, Threshold
from mlw_jax._core.pytrees import stack, take
from mlw_jax._xla.platforms import enable_x64
from mlw_jax.reports.groups import grouping
from mlw_jax.reports.labels import label
from mlw_jax.sweeps.parameters import of_part
from mlw_jax.targets import parse_target

N = 6
CUBE = np.array(list(itertools.product([False, True], repeat=N)))


def some_threshold(rng, k, n=N):
    weights = [1] * k if rng.random() < 0.3 else [rng.randint(-12, 12) for _ in range(k)]
    return Threshold(weights, rng.randint(-4, 6), rng.choice([None, rng.choices(range(n), k=k)]))


def some_junta(rng, k, n=N):
    table = rng.choice([rng.choices([0, 1], k=2**k), [i.bit_count() % 2 for i in range(2**k)]])
    return Junta(rng.sample(range(n), k), table)


def by_threshold(target, x):
    return sum(w for a, w in zip(target.attributes, target.weights, strict=True) if x[a]) >= target.threshold


def by_junta(target, x):
    return target.table[sum(2**j for j, a in enumerate(target.attributes) if x[a])]


@jax.jit
def label_all(targets):
    return jax.vmap(lambda target: target(CUBE))(targets)


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize(("some", "plain"), [(some_threshold, by_threshold), (some_junta, by_junta)])
def test_stacked_targets_give_the_labels_of_their_definitions(some, plain, x64):
    rng = random.Random(0)
    targets = [some(rng, 4) for _ in range(50)]
    with enable_x64(x64), jax.numpy_rank_promotion("raise"):
        labels = label_all(stack(targets))
    assert labels.dtype == np.int32
    assert labels.tolist() == [[plain(target, x) for x in CUBE] for target in targets]


def test_padding_changes_no_label():
    rng = random.Random(1)
    targets = stack([some_threshold(rng, 2) for _ in range(50)])
    padded = targets.padded(lambda _: 4)
    assert label_all(padded).tolist() == [
        [by_threshold(take(targets, i), x) for x in CUBE] for i in range(50)
    ]
    assert take(targets, 3).padded(lambda _: 4) == take(padded, 3)
    assert take(targets, 3).r == take(padded, 3).r


@pytest.mark.parametrize("some", [some_threshold, some_junta])
def test_a_text_reads_back_however_it_is_typed(some):
    rng = random.Random(2)
    for _ in range(300):
        text = (target := some(rng, rng.randint(1, 6), rng.choice([6, 3000]))).text
        for typed in (text, text.upper(), text.replace(" ", ""), f"\n{text.replace(' ', '   ')} "):
            assert parse_target(typed) == target
        assert eval(repr(target)) == target


@pytest.mark.parametrize(
    ("target", "text", "columns"),
    [
        (Threshold([2, 1, -1], 2), "2 x1 + x2 - x3 >= 2", {"target_r": 3, "target_threshold": 2}),
        (
            Threshold([-1, 1, 4], -1, [6, 6, 0]),
            "-x7 + x7 + 4 x1 >= -1",
            {"target_r": 1, "target_threshold": -1},
        ),
        (Threshold.at_least(10, 20), "10 of x1..x20", {"target_r": 20, "target_threshold": 10}),
        (Junta.parity(3), "x1 xor x2 xor x3", {"target_r": 3}),
        (Junta([4, 0], [0, 0, 1, 1]), "x5 x1 -> 0011", {"target_r": 1}),
    ],
    ids=str,
)
def test_the_text_is_the_target_column(target, text, columns):
    assert of_part("target", target) == {"target": text, **columns}
    assert str(target) == text


def test_a_long_or_stacked_target_shows_briefly():
    assert "2 x1 - x2 &gt;= 1" in Threshold([2, -1], 1)._repr_html_()
    assert Junta.parity(2)._repr_html_().count("<tr>") == 5
    for target in (Threshold(range(5000), 7), Junta(range(16), np.arange(2**16) % 3 == 0)):
        assert (len(repr(target)) < 250, len(target._repr_html_()) < 20_000) == (True, True)
        assert re.fullmatch(r"(0 x1 .*|x1..x16 ->) \.\.\. #\w{8}", label(target.text, "target"))
        assert stack([target] * 2)._repr_html_() is None
        with pytest.raises(TypeError, match="stacked"):
            _ = stack([target] * 2).text


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (Threshold, ([1, 0.5], 1), "each of weights must be a whole number"),
        (Threshold, ([10**8, -1], 1), "weights must have sizes that sum"),
        (Threshold, ([], 1), "the number of weights"),
        (Threshold, (range(10**12), 1), "the number of weights"),
        (Threshold, (3, 1), "weights must be a list"),
        (Threshold, ([1], 1.5), "threshold must be a whole number"),
        (Threshold, ([1], 1, [0, 1]), "attributes must be as many"),
        (Threshold, ([1], 1, [-1]), "each of attributes"),
        (Threshold.at_least, (21, 20), "r must be"),
        (Threshold.random, (5, 6), "k must be"),
        (Threshold.random, (5, 5, 10**8), "max_weight must be"),
        (Threshold.at_least(1, 3), ([0, 1],), "target uses x3"),
        (Junta, ([0, 1], [0, 1, 1]), r"table must have shape \(4,\)"),
        (Junta, ([0], [0, 2]), "table must hold only 0 and 1"),
        (Junta, ([3, 3], [0, 1, 1, 0]), "attributes must differ, but x4"),
        (Junta, (range(17), [0]), "the number of attributes"),
        (Junta.parity, (64,), "k must be"),
        (Junta.parse, (5,), "text must be a string"),
        (parse_target, ("0.5 x1 >= 1",), "weights are whole"),
        (parse_target, ("x1 x2 >= 1",), "where a sum"),
        (parse_target, ("x0 >= 1",), "count from x1"),
        (parse_target, ("x1 + x2 > 1",), "text must be like '2 x1"),
        (parse_target, ("2 of x5..x1",), "a run rises"),
        (parse_target, ("4 of x1..x3",), "the count in text"),
        (parse_target, ("2 of x1..x999999999999",), "the number of attributes"),
        (parse_target, ("x1 x2 -> 011",), "a table of 4 digits"),
        (parse_target, ("x1 xor",), "text must be like 'x1 x5"),
        (parse_target, ("x1 xor x2: 1",), "where a node such as"),
    ],
)
def test_bad_input_is_refused_by_name(make, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(*arguments)


@pytest.mark.slow
def test_random_targets_are_pinned_uniform_and_the_same_when_traced():
    def make(seed):
        return Threshold.random(N, 3, 4, True, seed), Junta.random(N, 3, seed)

    thresholds, juntas = many = jax.device_get(jax.jit(jax.vmap(make))(np.arange(2000)))
    assert take(many, 7) == make(7)
    assert [target.text for target in make(7)] == ["2 x1 + 4 x5 - 4 x6 >= 2", "x1 x5 x6 -> 00101110"]
    for drawn, values in [
        (thresholds.weights, [-4, -3, -2, -1, 1, 2, 3, 4]),
        (thresholds.attributes, range(N)),
        (juntas.attributes, range(N)),
        (juntas.table, [0, 1]),
    ]:
        assert [np.mean(drawn == value) for value in values] == pytest.approx(
            [1 / len(values)] * len(values), 0.12
        )
    assert all(0 < sum(by_threshold(take(thresholds, i), x) for x in CUBE) <= 32 for i in range(50))


def test_a_junta_reduces_to_a_disjunction_of_monomials():
    expansion, rng = mlw.Expansion(N, 3), random.Random(3)
    names = expansion.names()
    for target in [some_junta(rng, rng.randint(1, 3)) for _ in range(40)]:
        monomials = [names[place].split(" and ") for place in target.reduce(expansion).attributes]
        for x in CUBE:
            holding = {"true", *(f"x{j + 1}" if on else f"not x{j + 1}" for j, on in enumerate(x))}
            assert any(map(holding.issuperset, monomials)) == by_junta(target, x)


def test_a_bound_is_given_only_where_the_learner_sees_a_list():
    def bound(target, **more):
        run = {"learner": "winnow", "alpha": 2.0, "n": N, "target": target, "mistakes": 1, "censored": False}
        return mlw.summarise(pd.DataFrame([run | more]), bound=True).bound[0]

    assert bound("2 of x1..x3") is bound("x1 xor x2") is bound("x1 xor x2", expand=1, negations=True) is None
    as_list = bound("x1 and not x2: 1, not x1 and x2: 1", expand=2, negations=True)
    assert bound("x1 xor x2", expand=2, negations=True) == as_list is not None


def test_either_size_of_r_of_k_can_be_an_axis():
    runs = pd.DataFrame([of_part("target", Threshold.at_least(r, k)) for r in (1, 2) for k in (3, 4)])
    assert grouping(runs, None) == ["target"]
    assert grouping(runs, None, ["target_threshold"]) == ["target_r"]
    assert grouping(runs, None, ["target_r"]) == ["target_threshold"]


@pytest.mark.parametrize(
    "ask", [mlw.theory.linear_form, mlw.theory.table2, lambda t: mlw.theory.adversary(t, 20)]
)
@pytest.mark.parametrize("target", [Threshold.at_least(2, 3), Junta.parity(2)], ids=str)
def test_what_needs_a_monotone_list_refuses_them(ask, target):
    with pytest.raises(TypeError, match="target must be a DecisionList"):
        ask(target)
