"""k-decision lists, and the expansion that lets any learner learn them."""

import itertools

import jax
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax._core.pytrees import stack
from tests import reference

CUBE = np.array(list(itertools.product([False, True], repeat=5)))


def random_list(rng, nodes=6):
    monomials = [rng.permutation(5)[: size % 2 + 1].tolist() for size in range(nodes)]
    return [({a: bool(rng.integers(2)) for a in monomial}, int(rng.integers(2))) for monomial in monomials]


def label(nodes, default, x):
    return next(
        (output for monomial, output in nodes if all(x[a] == v for a, v in monomial.items())), default
    )


@pytest.mark.parametrize(
    ("k", "negations", "width"), [(1, False, 6), (3, False, 26), (2, True, 51), (9, True, 243)]
)
def test_each_expanded_attribute_is_what_its_name_says(k, negations, width):
    expansion = mlw.Expansion(5, k, negations)
    names = expansion.names()
    assert len(set(names)) == expansion.width == width
    values = [{f"x{j + 1}": bool(on) for j, on in enumerate(x)} | {"true": True} for x in CUBE]
    assert jax.jit(expansion)(CUBE).tolist() == [[eval(name, dict(x)) for name in names] for x in values]
    monomials = [mlw.KDecisionList.parse(f"{name}: 1").nodes[0][0] for name in names[:-1]]
    assert list(map(expansion.index, [*monomials, {}])) == list(range(width))


@pytest.mark.slow
def test_a_k_list_its_text_and_its_reduction_are_one_function():
    rng, expansion = np.random.default_rng(0), mlw.Expansion(5, 2)
    expanded = np.asarray(expansion(CUBE))
    for default in [0, 1] * 20:
        target = mlw.KDecisionList(nodes := random_list(rng), default)
        expected, reduced = [label(nodes, default, x) for x in CUBE], target.reduce(expansion)
        assert target(CUBE).tolist() == expected
        assert [
            reference.label(zip(reduced.attributes, reduced.outputs, strict=True), x) for x in expanded
        ] == expected
        assert mlw.KDecisionList.parse(target.text) == target
        assert (target.r, target.depth) == (reduced.r, reduced.depth)


def test_a_k_list_may_be_typed_in_several_ways():
    typed = ["X3 AND NOT X7 : 0;\n x2:1; default: 1", "!x7&x3:0 x2&x2:1 else:1,"]
    assert {mlw.KDecisionList.parse(text).text for text in typed} == {"x3 and not x7: 0, x2: 1, else: 1"}


@pytest.mark.slow
def test_an_expanded_learner_under_vmap_follows_the_figure_at_the_wider_threshold():
    rng = np.random.default_rng(1)
    targets = [mlw.KDecisionList(random_list(rng), default) for default in (0, 1)]
    xs = CUBE[rng.integers(32, size=300)]
    play = jax.vmap(
        lambda alpha, target: mlw.replay(mlw.Expanded(mlw.Hybrid(5, alpha), 2), xs, target(xs))[1]
    )
    found = jax.jit(play)(np.array([1.5, 2]), stack(targets))
    for flags, alpha, target in zip(found, [1.5, 2], targets, strict=True):
        expanded = np.asarray(mlw.Expansion(5, 2)(xs))
        assert flags.tolist() == reference.play(reference.Hybrid(51, 5, alpha), expanded, target(xs).tolist())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mlw.Expanded(mlw.Winnow(), k=3).init(2000), "would have 10,658,672,001 attributes"),
        (lambda: mlw.KDecisionList.parse("x1 or x2: 1"), "where a node such as"),
        (lambda: mlw.KDecisionList.parse("else: 1, x2: 1"), "comes last"),
        (lambda: mlw.KDecisionList.parse("x1 and not x1: 1"), "can never hold"),
        (lambda: mlw.KDecisionList.parse("x1 and x2: 1").reduce(mlw.Expansion(3)), "no attribute x1 and x2"),
        (
            lambda: mlw.simulate(
                mlw.Rivest(),
                mlw.Bernoulli(11, 0.5),
                mlw.KDecisionList([(dict.fromkeys(range(11), True), 1)]),
                engine="leap",
            ),
            "monotone",
        ),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()
