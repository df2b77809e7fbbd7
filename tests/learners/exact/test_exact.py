"""The exact threshold tests against Fractions, on sums built to lie at or next to the threshold."""

import functools
import math
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax._xla.platforms import enable_x64
from mlw_jax._xla.rarely import rarely
from mlw_jax.learners.exact import thresholds, ties
from mlw_jax.learners.ratio import Ratio, demotion, promotion

UNIT = 2.0**-24
is_nonnegative = jax.jit(ties.is_nonnegative)
first_to_reach_n = jax.jit(thresholds.first_to_reach_n, static_argnames="n")


def verdict(terms, alpha, beta="1/2"):
    c, a, b = np.array(terms + [(0, 0, 0)] * (256 - len(terms)), np.int32).T
    fires, undecided = is_nonnegative(c, a, b, promotion(alpha), demotion(beta))
    return None if undecided else bool(fires)


def test_the_logarithm_of_a_ratio_is_accurate_next_to_one():
    rng = np.random.default_rng(0)
    low = np.exp(rng.uniform(0, np.log(2**30), 100_000)).astype(np.int32)
    high = low + np.exp(rng.uniform(0, np.log(2**30), 100_000)).astype(np.int32)
    exact = np.log1p((high - low) / low)
    assert np.abs(np.asarray(jax.jit(Ratio.log)(Ratio(high, low))) / exact - 1).max() < 11 * UNIT
    assert np.abs(np.asarray(jax.jit(Ratio.log)(Ratio(low, high))) / exact + 1).max() < 11 * UNIT


@pytest.mark.parametrize(
    ("alpha", "beta"), [("2", "1/3"), ("3/2", "2/3"), ("313/312", "99/100"), ("46301/46300", "1/46307")]
)
def test_sums_steered_toward_zero_get_the_sign_of_the_fraction(alpha, beta):
    rng = np.random.default_rng(3)
    for _ in range(40):
        terms, total = [], Fraction(0)
        for _ in range(rng.integers(1, 6)):
            a, b = (int(power) for power in rng.integers(-200, 200, 2))
            if total:  # a term about a thousandth of the sum so far
                log_total = math.log(abs(total.numerator)) - math.log(total.denominator)
                b = round((log_total - 7 - a * math.log(Fraction(alpha))) / math.log(Fraction(beta)))
            unit = Fraction(alpha) ** a * Fraction(beta) ** b
            c = (
                -round(total / unit)
                if total and abs(total / unit) < 10**8
                else int(rng.integers(-9, 10)) or 1
            )
            terms.append((c, a, b))
            total += c * unit
        assert verdict(terms, alpha, beta) == (total >= 0)


@pytest.mark.parametrize("shift", [0, -5_000, 100_000_000])
@pytest.mark.parametrize("sign", [-1, 0, 1])
def test_a_term_of_any_smallness_decides_after_an_exact_cancellation(shift, sign):
    cancelling = [(8, shift + 3, 0), (-27, shift, 0), (3, shift - 900, 1), (-1, shift - 900, 0)]
    assert verdict([*cancelling, (sign, shift - 10**8, 0)], "3/2", "1/3") == (sign >= 0)


def test_a_staircase_is_decided_up_to_the_precision_and_is_never_wrong_past_it():
    def staircase(steps):
        return [(-1, 0, 0)] + [(1, -step, 0) for step in range(1, steps + 1)]

    assert verdict(staircase(150), 2) is False
    assert verdict([*staircase(150), (1, -150, 0)], 2) is True
    assert verdict(staircase(250), 2) is None


@pytest.mark.slow
def test_an_undecided_trial_is_counted_in_the_state():
    learner = mlw.Winnow(2)
    state = learner.init(256)._replace(exponents=7 - jnp.arange(256, dtype=jnp.int32))
    assert learner.step(state, np.ones(256), 0)[0].undecided == 1


@pytest.mark.slow
@pytest.mark.parametrize("alpha", ["2", "3", "3/2", "4/3", "11/10"])
def test_wide_rows_filled_up_to_the_threshold_are_decided_exactly(alpha):
    rng, n, ratio = np.random.default_rng(4), 3000, Fraction(alpha)
    answers = set()
    for _ in range(20):
        exponents = rng.integers(-6, 1, n - 60).tolist()
        room = n - sum(exponents.count(k) * ratio**k for k in set(exponents))
        for _ in range(rng.integers(1, 25)):
            if room > 0:
                exponents.append(next(k for k in range(100, -2000, -1) if ratio**k <= room))
                room -= ratio ** exponents[-1]
        exponents += [exponents[-1]] * rng.integers(2)
        exact = sum(exponents.count(k) * ratio**k for k in set(exponents)) >= n
        row = np.pad(np.array(exponents, np.int32), (0, n - len(exponents)))
        fired, undecided = first_to_reach_n(row[None], np.arange(n) < len(exponents), promotion(alpha), n)
        assert (fired == 0, undecided) == (exact, False)
        answers.add(exact)
    assert answers == {False, True}


@pytest.mark.slow
@pytest.mark.parametrize(("alpha", "beta"), [("2", "1/2"), ("2", "1/3"), ("4/3", "3/4"), ("11/10", "9/10")])
def test_net_weights_steered_toward_zero_are_decided_exactly(alpha, beta):
    rng, a, b = np.random.default_rng(5), Fraction(alpha), Fraction(beta)
    net = {(up, down): a**up * b**down - b**up * a**down for up in range(25) for down in range(25)}
    counters, sizes = list(net), np.array(list(map(float, net.values())))
    rough_signs = []
    for length in [*range(2, 12)] * 6:
        row = [counters[place] for place in rng.integers(len(counters), size=rng.integers(1, 3))]
        if length % 3 == 0:
            row += [(down, up) for up, down in row[:1]]  # the largest terms may cancel
            row.append(counters[rng.integers(len(counters))])
            row += [(down, up) for up, down in row[-1:]]
        while len(row) < length:
            row.append(counters[np.abs(sizes + float(sum(map(net.get, row)))).argmin()])
        up, down = np.int32(row + [(9, 0)] * (12 - len(row))).T
        arguments = up, down, np.arange(12) < len(row), promotion(alpha), demotion(beta)
        exact = sum(map(net.get, row)) >= 0
        assert thresholds.balance_is_nonnegative(*arguments) == (exact, False)
        rough = thresholds.balance_is_nonnegative(*arguments, quickly=True)
        assert rough.undecided or rough.fires == exact
        rough_signs.append(None if rough.undecided else exact)
    assert set(rough_signs) == {None, False, True}


def test_a_tie_among_net_weights_of_one_size_needs_no_exact_sum():
    up, down, active = np.int32([[900, 2, 7, 0, 5], [898, 4, 9, 0, 0], [1, 1, 1, 1, 0]])
    quickly = functools.partial(thresholds.balance_is_nonnegative, quickly=True)
    assert quickly(up, down, active == 1, promotion(3), demotion("1/3")) == (False, False)
    assert quickly(up, down, np.arange(5) < 2, promotion(3), demotion("1/3")) == (True, False)


@pytest.mark.slow
@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("n", [5, 3000])
def test_the_threshold_tests_need_no_implicit_promotion(n, x64):
    def both_tests(exponents, active):
        alpha, beta = promotion("3/2"), demotion("1/3")
        return (
            thresholds.first_to_reach_n(exponents, active, alpha, n),
            thresholds.first_to_reach_n(exponents, active[0], alpha, n),
            thresholds.balance_is_nonnegative(exponents[0], exponents[1], active[0], alpha, beta),
        )

    with enable_x64(x64), jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        jax.eval_shape(both_tests, np.zeros((2, n), np.int32), np.ones((2, n), bool))


def test_the_rare_branch_runs_only_for_the_lanes_that_need_it():
    seen = []

    def costly(value):
        jax.debug.callback(lambda value: seen.append(int(value)), value)
        return -value

    def branch(tens, units):
        return rarely((tens + units) % 7 == 0, costly, (tens + units,), units)

    grid = jax.jit(jax.vmap(jax.vmap(branch, (None, 0)), (0, None)))(jnp.array([10, 20, 30]), jnp.arange(5))
    assert grid.tolist() == [[0, 1, 2, 3, -14], [0, -21, 2, 3, 4], [0, 1, 2, 3, 4]]
    jax.effects_barrier()
    assert sorted(seen) == [14, 21]
