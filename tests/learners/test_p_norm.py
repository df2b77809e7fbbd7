"""`PNorm` against Python's integers."""

import itertools
import math
from fractions import Fraction

import jax
import numpy as np
import pytest
from scipy import sparse

import mlw_jax as mlw
from mlw_jax._core.capabilities import Capabilities
from mlw_jax._core.pytrees import stack
from mlw_jax.engines.screen import Screen
from mlw_jax.learners.perceptron import Steps
from mlw_jax.sweeps import results
from mlw_jax.sweeps.grid import Grid
from mlw_jax.theory.oracle import decide
from tests import reference

N, BIG = 8, 2**29
CUBE = np.array(list(itertools.product([False, True], repeat=N)))
ORDERS = [2, 3, 4, 6, 11, 17, 32, 63, 64]
TARGET = mlw.DecisionList.parse("x1:0 x2:1 x3:1")
CRAFTED = [
    (3, [3 * 99_991, 4 * 99_991, -5 * 99_991, 1, -1, 0, 0, 0]),  # Pythagoras
    (4, [9 * 10_007, 10 * 10_007, -10_007, -12 * 10_007, 1, -1, 0, 0]),  # 1729
    (5, [95_800, 217_519, 414_560, -422_481, 1, -1, 0, 0]),  # Frye's fourth powers
    (6, [27, 84, 110, 133, -144, 1, -1, 0]),  # Lander and Parkin's fifth powers
    (13, [3987, 4365, -4472, 1, -1, 0, 0, 0]),  # off by 2 parts in 10^11
    (2, [2**24 + 1, -(2**24), -1, 1, BIG, 1 - BIG, 0, 0]),
    (64, [BIG, -BIG, BIG - 1, 1 - BIG, 2, -2, 1, -1]),
    (64, [BIG - 1, BIG - 1, -BIG, 2 - BIG, BIG - 3, 4 - BIG, 1, -1]),
    (3, [2, -1, -1, -1, -1, -1, 0, 0]),  # the largest does not outweigh the rest
    (3, [2, -1, -1, -1, -1, 0, 0, 0]),
    (3, [40, -20, -20, -20, -20, 1, 0, 0]),  # nor those far below it
    (32, [0] * N),
]
DECIDED_FROM_THE_TOP = [(order, [7, -7, 6, -6, 3, -3, 1, -1]) for order in (17, 32, 64)]
SMALL = [(order, [5, -4, -3, 3, 2, -1, -1, 0]) for order in (2, 3, 6)]


def figure(order, steps):
    plain = reference.PNorm(N, order)
    plain.z = steps
    return plain


@pytest.fixture(scope="module")
def states():
    """Transcribed learners, what they say on the cube, and what the package makes of their states."""
    rng = np.random.default_rng(0)
    drawn = [(o, rng.integers(-top, top + 1, N).tolist()) for o in ORDERS for top in (2, 5, 9, 30, 999, BIG)]
    cases = DECIDED_FROM_THE_TOP + SMALL + CRAFTED + drawn
    plain = [figure(*case) for case in cases]
    said = np.array([CUBE @ np.array(one.w, object) > 0 for one in plain], np.int32)

    def look(learner, state, labels):
        screen = Screen.of(learner, Capabilities.of(learner), state)
        margins = screen.margins(CUBE)
        return {
            "said": jax.lax.map(lambda x: learner.predict(state, x), CUBE),
            "wrong": screen.suspects(margins, 1 - labels),
            "right": screen.suspects(margins, labels),
            "row": learner.rows(state).weights[0],
            "errors": learner.rounding(state).weights[0],
        }

    parts = stack([(mlw.PNorm(order), Steps(np.int32(steps), np.int32(0))) for order, steps in cases])
    return plain, said, jax.device_get(jax.jit(jax.vmap(look))(*parts, said))


@pytest.mark.slow
def test_ties_and_near_ties_are_decided_as_in_whole_numbers(states):
    _, said, found = states
    np.testing.assert_array_equal(found["said"], said)


@pytest.mark.slow
def test_the_screen_suspects_every_mistake_and_sees_the_usual_ties(states):
    _, _, found = states
    assert found["wrong"].all()
    assert not found["right"][: len(DECIDED_FROM_THE_TOP + SMALL)].any()
    assert not found["right"][:, 0].any()  # the empty instance


@pytest.mark.slow
def test_the_light_weights_are_the_true_ones_times_a_power_of_two_within_their_rounding(states):
    plain, _, found = states
    rounded = 0
    for one, row, errors in zip(plain, found["row"].tolist(), found["errors"].tolist(), strict=True):
        sizes = list(map(abs, one.w))
        top = max((size for size in sizes if size <= sum(s for s in sizes if s < size)), default=0)
        if not top or (shown := abs(row[sizes.index(top)])) <= 2.0**-60:
            continue
        unit = Fraction(2) ** round(math.log2(shown) - math.log2(top))
        for w, value, error in zip(one.w, map(Fraction, row), errors, strict=True):
            if abs(w) <= top and max(abs(value), abs(w * unit)) > 2.0**-60:
                assert abs(value - w * unit) <= abs(value) * Fraction(error)
                rounded += value != w * unit
    assert rounded > 40


@pytest.mark.slow
def test_noisy_runs_agree_on_every_trial_with_a_traced_order():
    rng, orders = np.random.default_rng(1), np.array(ORDERS * 3, np.float32)
    xs = rng.random((len(orders), 300, N)) < 0.4
    ys = ((xs[..., 1] | xs[..., 2]) & ~xs[..., 0]) ^ (rng.random(xs.shape[:2]) < 0.2)
    play = jax.jit(jax.vmap(lambda order, xs, ys: mlw.replay(mlw.PNorm(order), xs, ys)))
    state, mistakes = jax.device_get(play(orders, xs, ys))
    assert state.undecided.tolist() == [0] * len(orders)
    for run, order in enumerate(ORDERS * 3):
        assert mistakes[run].tolist() == reference.play(plain := reference.PNorm(N, order), xs[run], ys[run])
        assert state.steps[run].tolist() == plain.z
    assert mistakes[0].tolist() == mlw.replay(mlw.Perceptron(), xs[0], ys[0])[1].tolist()
    assert mistakes[6].tolist() == mlw.replay(mlw.PNorm(32), sparse.csr_array(xs[6]), ys[6])[1].tolist()


@pytest.mark.slow
def test_block_gives_the_run_of_scan():
    setting = mlw.PNorm(12), mlw.Bernoulli(N, 0.4, noise=0.1), TARGET, 0, 500, 500
    scan, block = (mlw.simulate(*setting, engine) for engine in ("scan", "block"))
    assert (block.mistakes, block.last_mistake) == (scan.mistakes, scan.last_mistake)
    assert block.state.steps.tolist() == scan.state.steps.tolist()


@pytest.mark.parametrize(
    ("steps", "equivalent"), [([-3, 3, 0], True), ([-3, 3, 1], False), ([-3, 0, 0], False)]
)
def test_the_oracle_takes_a_tie_for_0(steps, equivalent):
    state = Steps(np.int32(steps), np.int32(0))
    assert decide(mlw.PNorm(64), state, mlw.DecisionList.parse("x1:0 x2:1"), 3).equivalent is equivalent


@pytest.mark.parametrize(("order", "equivalent"), [(3, False), (4, True)])
def test_the_oracle_weighs_by_the_order(order, equivalent):
    state = Steps(np.int32([5, -3, -4]), np.int32(0))
    assert decide(mlw.PNorm(order), state, mlw.DecisionList.parse("x1:1"), 3).equivalent is equivalent


@pytest.mark.parametrize("order", [1, 65, 2.5, "2", None, True, np.array([2, 1])])
def test_a_bad_order_is_named(order):
    with pytest.raises((TypeError, ValueError), match="order must be a whole number"):
        mlw.PNorm(order)


def test_the_order_stays_whole_beside_a_learner_without_one():
    grid = Grid([mlw.PNorm(3), mlw.Winnow()], mlw.Bernoulli(N, 0.4), TARGET, 1, 10, 10, "scan")
    assert results.as_frame([grid.learners.columns]).order.astype("string").fillna("").tolist() == ["3", ""]
