"""The screen never clears a mistake, whatever the state, and it does clear the usual exact ties."""

import itertools
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax._core.capabilities import Capabilities
from mlw_jax.engines.screen import Screen

N = 4
CUBE = np.array(list(itertools.product([False, True], repeat=N)))


@jax.jit
def suspects(learner, states):
    """For each state, label and instance, whether the screen thinks that it might be a mistake."""

    def one(state):
        screen = Screen.of(learner, Capabilities.of(learner), state)
        margins = screen.margins(jnp.asarray(CUBE))
        return jnp.stack([screen.first_wrong_outcome(margins, jnp.full(len(CUBE), y)) <= 1 for y in (0, 1)])

    return jax.vmap(one)(states)


def exact(ratio):
    """A bare Fraction raised to an array would turn into a float."""
    return np.array(Fraction(ratio), object)


def states(learner, *arrays):
    arrays = [np.array(array, np.int32) for array in arrays]
    return type(learner.init(N))(*arrays, np.zeros(len(arrays[0]), np.int32))


def assert_every_mistake_is_suspected(suspect, fires):
    fires = np.array(fires)
    assert suspect[:, 0][fires].all()
    assert suspect[:, 1][~fires].all()


@pytest.mark.slow
@pytest.mark.parametrize(("alpha", "beta"), [("2", "1/2"), ("3/2", "2/3"), ("2", "1/3"), ("10", "1/100")])
def test_balanced_winnow_with_weights_of_any_spread(alpha, beta):
    rng, learner = np.random.default_rng(0), mlw.BalancedWinnow(alpha, beta)
    counters = rng.integers(0, 3, (2, 600, N + 1)) + rng.choice([0, 0, 1, 25, 200], (2, 600, N + 1))
    counters[:, :200] %= 3  # these tie often
    a, b = exact(alpha), exact(beta)
    up, down = counters.astype(object)
    net = a**up * b**down - b**up * a**down
    fires = (net[:, :N] @ CUBE.T.astype(object) + net[:, N:]) >= 0
    assert_every_mistake_is_suspected(suspects(learner, states(learner, *counters)), fires)


@pytest.mark.slow
@pytest.mark.parametrize("alpha", ["2", "3", "3/2", "5/4", "4/3", "129/128"])
def test_winnow_with_sums_near_the_threshold(alpha):
    learner, exponents = (
        mlw.Winnow(alpha),
        np.random.default_rng(0).choice([-90, -2, -1, 0, 1, 2, 3, 6], (600, N)),
    )
    fires = exact(alpha) ** exponents.astype(object) @ CUBE.T.astype(object) >= N
    assert_every_mistake_is_suspected(suspects(learner, states(learner, exponents)), fires)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "arrays"),
    [
        (mlw.BalancedWinnow(2, "1/3"), ([5, 9, 0, 0, 2], [2, 0, 0, 0, 5])),
        (mlw.BalancedWinnow("3/2", "2/3"), ([4, 9, 0, 0, 2], [1, 0, 0, 0, 5])),
        (mlw.Winnow("3/2"), ([1, 1, 0, 3],)),
    ],
)
def test_a_tie_is_not_suspected_for_ever(learner, arrays):
    """Else leap would have to draw it again and again after the learner has converged."""
    suspect = suspects(learner, states(learner, *([array] for array in arrays)))
    assert not (suspect[:, 0] & suspect[:, 1]).any()


@pytest.mark.parametrize(
    ("n", "trials", "conditions"), [(7, 3, 2), (4097, 18, 10), (600, 17, 40), (2**18, 3, 2)]
)
def test_margins_are_exact_integers_at_any_size(n, trials, conditions):
    rng = np.random.default_rng(n)
    weights = rng.integers(0, 2**29 // n, (conditions, n)) * np.resize([1, -1], (conditions, 1))
    xs = rng.random((trials, n)) < np.resize([0.01, 0.5, 1], (trials, 1))
    margins = Screen(weights.astype(np.int32), np.zeros(conditions, np.int32)).margins(jnp.asarray(xs))
    assert np.array_equal(margins, xs.astype(np.int64) @ weights.T)
