import itertools
from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from mlw_jax import DecisionList
from tests import reference

CUBE = np.array(list(itertools.product([0, 1], repeat=5)))


def test_layer_sizes_give_the_papers_list():
    target = DecisionList.from_layer_sizes([1, 2, 3, 4])
    assert target.text == "x1:0 x2:1 x3:1 x4:0 x5:0 x6:0 x7:1 x8:1 x9:1 x10:1"
    assert (target.r, target.depth) == (10, 4)
    assert DecisionList.from_layer_sizes([1, 1, 1]).text == "x1:1 x2:0 x3:1"


def test_any_list_and_its_normal_form_label_as_the_nodes_say():
    rng = np.random.default_rng(0)
    evaluate = jax.jit(lambda target: target(CUBE))
    for _ in range(100):
        length = rng.integers(0, 7)
        attributes, outputs = rng.integers(0, 5, length), rng.integers(0, 2, length)
        expected = [reference.label(list(zip(attributes, outputs, strict=True)), x) for x in CUBE]
        target = DecisionList(attributes, outputs)
        assert evaluate(target).tolist() == evaluate(target.normalise()).tolist() == expected
        assert DecisionList.parse(target.text) == target

        table = np.reshape(expected, (2,) * 5)
        assert target.r == sum(np.diff(table, axis=axis).any() for axis in range(5))
        assert [layer.output for layer in target.layers] == [
            depth % 2 for depth in range(target.depth, 0, -1)
        ]


@pytest.mark.parametrize("text", ["X2:0, X1:1", "\n x2 : 0;\tx01:1;\n"])
def test_text_may_be_typed_loosely(text):
    assert DecisionList.parse(text) == DecisionList([1, 0], [0, 1])


def test_a_list_prints_as_rules():
    target = DecisionList.parse("x7:0 x3:1 x5:1 x7:1 x9:0")
    assert str(target) == "if x7 then 0\nelse if x3 or x5 then 1\nelse 0"
    assert str(DecisionList.parse("x1:0")) == "0"


def test_random_lists_are_uniform_over_those_of_the_asked_shape():
    targets = jax.jit(jax.vmap(lambda seed: DecisionList.random(4, 3, 2, seed)))(jnp.arange(9600))
    counts = Counter(map(tuple, np.hstack([targets.attributes, targets.outputs]).tolist()))
    shapes = [(0, 0, 1), (0, 1, 1)]
    assert set(counts) == {
        order + outputs for order in itertools.permutations(range(4), 3) for outputs in shapes
    }
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3
    assert jax.tree.map(lambda leaf: leaf[7], targets) == DecisionList.random(4, 3, 2, seed=7)


def test_a_random_list_can_be_made_under_jit():
    assert jax.jit(lambda: DecisionList.random(5, 3, 2, seed=1))() == DecisionList.random(5, 3, 2, seed=1)
