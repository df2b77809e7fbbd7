"""A float32 rate, traced or not, is the fraction that was typed."""

import math
from fractions import Fraction

import jax
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax.learners import simplest


def fractions(terms):
    return list(map(Fraction, terms.numerator.tolist(), terms.denominator.tolist()))


def simplest_between(low, high):
    least = math.ceil(low)
    return (
        Fraction(least)
        if least <= high
        else least - 1 + 1 / simplest_between(*inverses(low, high, least - 1))
    )


def inverses(low, high, whole):
    return 1 / (high - whole), 1 / (low - whole)


def expected(value):
    exact, ulp = Fraction(float(value)), Fraction(float(np.spacing(value)))
    slipping, rounding = (simplest_between(exact - reach, exact + reach) for reach in (4 * ulp, ulp / 2))
    if exact.denominator == 1:
        return exact
    return slipping if 1 < slipping.numerator * slipping.denominator <= 2**16 else rounding


def test_it_agrees_with_fractions_over_the_whole_range():
    rng = np.random.default_rng(0)
    edges = [2**-30, 1 - 2**-24, 1 + 2**-23, 2**23 - 0.5, 2**30, (1 + 5**0.5) / 2, (5**0.5 - 1) / 2]
    values = np.float32([*edges, *2 ** rng.uniform(-30, 30, 1000), *rng.uniform(0.5, 2, 1000)])
    assert fractions(simplest.of_float32(values)) == list(map(expected, values))


def test_a_rate_of_three_decimals_is_the_one_that_was_typed():
    typed = [Fraction(thousandths, 1000) for thousandths in range(1001, 4001)]
    assert fractions(jax.jit(jax.vmap(mlw.Winnow))(np.float32(typed)).alpha) == typed


def test_an_inverse_as_rough_as_a_tpus_division_cancels_only_there(monkeypatch):
    beta = jax.numpy.float32(10 / 11 * (1 + 198 * 2.0**-23))
    assert mlw.BalancedWinnow("11/10", beta).beta != Fraction(10, 11)
    monkeypatch.setattr("mlw_jax._xla.platforms.current", lambda: "tpu")
    assert mlw.BalancedWinnow("11/10", beta).beta == Fraction(10, 11)


def test_a_traced_rate_and_its_traced_inverse_cancel():
    alphas = np.float32([1.1, 1.2, 1.5, 3, *np.geomspace(1.0001, 1000, 2996)])
    learners = jax.jit(jax.vmap(lambda alpha: mlw.BalancedWinnow(alpha, 1 / alpha)))(alphas)
    assert fractions(learners.beta) == [1 / alpha for alpha in fractions(learners.alpha)]
    assert learners == mlw.BalancedWinnow(alphas, 1 / alphas)
    apart = mlw.BalancedWinnow(np.float32(1.1), np.float32(0.909))
    assert apart == mlw.BalancedWinnow(1.1, 0.909)


@pytest.mark.slow
def test_a_vmap_over_alpha_gives_the_runs_of_the_typed_rates():
    def mistakes(alpha):
        setting = mlw.Bernoulli(50, 0.2), mlw.DecisionList.from_layer_sizes([1, 2, 3])
        return mlw.rollout(mlw.BalancedWinnow(alpha, 1 / alpha), *setting, 0, 3000)[1]

    alphas = [1.1, 1.2, 1.5, 3.0]
    assert np.array_equal(jax.vmap(mistakes)(np.float32(alphas)), list(map(mistakes, alphas)))
