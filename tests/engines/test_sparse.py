"""Sparse replay gives the flags and the state of dense replay."""

import jax
import numpy as np
import pytest
from scipy import sparse

import mlw_jax as mlw

LEARNERS = [
    mlw.Hybrid(3, "3/2"),
    mlw.Rivest(3),
    mlw.BalancedWinnow(),
    mlw.Logistic("adagrad"),
    mlw.Logistic(),
]


def rows(long):
    rng = np.random.default_rng(0)
    xs = rng.random((300, 1500)) < 4 / np.arange(8, 1508)
    xs[5] = False
    if long:
        xs[::100] = rng.random((3, 1500)) < 0.8
    return xs, (xs[:, 1] | xs[:, 2]) & ~xs[:, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "long"), [*((learner, False) for learner in LEARNERS), (mlw.Perceptron(), True)], ids=str
)
def test_sparse_rows_play_as_dense_ones_do(learner, long):
    xs, ys = rows(long)
    state, mistakes = mlw.replay(learner, xs, ys)
    half, first = mlw.replay(learner, sparse.csr_array(xs[:150]), ys[:150])
    end, second = mlw.replay(learner, sparse.coo_matrix(xs[150:]), ys[150:], half)
    assert [*first.tolist(), *second.tolist()] == mistakes.tolist()
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-7), end, state)
    assert mistakes.sum() > 5
