"""The simplest fraction that a float could have come from, so that 1.1 is 11/10 and its inverse 10/11."""

import math
from fractions import Fraction
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core.pytrees import select

MAX_TERM = 2**31 - 1
"""Of a numerator or a denominator."""
LEAST_FLOAT32, MOST_FLOAT32 = 2.0**-30, 2.0**30

SLIP = 4
"""The units in the last place by which a little arithmetic, as in `linspace`, may have moved a value."""

_VERY_SIMPLE = 2**16  # a numerator times its denominator. One float32 in 100 is near such a one by chance
_MOST_SHIFT = 55  # the least float32 is an even whole number below 2^25, over 2^54
_MOST_TERMS = 24  # of a continued fraction. Even the golden ratio fills 24 bits with 19


def of_float(value: float) -> Fraction:
    """The float's own value, if no fraction of terms within `MAX_TERM` is near enough."""
    exact = Fraction(value)
    nearby = [exact.limit_denominator(2**bits) for bits in range(32)]
    nearby = [simple for simple in nearby if simple.numerator <= MAX_TERM]
    for ulps in (0, SLIP):
        for simple in nearby:
            if abs(float(simple) - value) <= ulps * math.ulp(value):
                return simple
    return exact


class Terms(NamedTuple):
    numerator: Array
    denominator: Array

    def inverse(self) -> "Terms":
        return Terms(self.denominator, self.numerator)


@jax.jit
def of_float32(values: Array) -> Terms:
    """In integers, so that every device agrees, for values from `LEAST_FLOAT32` to `MOST_FLOAT32`.

    Some fraction rounds to every float32, so one that has slipped counts only if it is very simple.
    """
    rounding = _simplest_within(values, half_ulps=1)
    slipping = _simplest_within(values, half_ulps=2 * SLIP)
    has_slipped = slipping.numerator <= _VERY_SIMPLE // slipping.denominator
    has_slipped &= slipping.numerator != slipping.denominator  # 1 is no rate
    whole = Terms(values.astype(jnp.int32), jnp.ones(values.shape, jnp.int32))
    return select(values == jnp.floor(values), whole, select(has_slipped, slipping, rounding))


def _simplest_within(values: Array, half_ulps: int) -> Terms:
    """A value is `middle / 2**shift`. Below 1 the inverse is found, whose terms fit 32 bits."""
    word = values.view(jnp.int32)
    middle = 2 * (word & 0x7FFFFF | 0x800000)
    shift = jnp.maximum(151 - (word >> 23), 1)
    low, high = middle - half_ulps, middle + half_ulps
    is_small = values < 1

    power = 1 << jnp.minimum(shift, 24)
    whole_low, rest_low = select(is_small, _power_over(shift, high), jnp.divmod(low, power))
    whole_high, rest_high = select(is_small, _power_over(shift, low), jnp.divmod(high, power))
    lower = _Mixed(whole_low, rest_low, jnp.where(is_small, high, power))
    upper = _Mixed(whole_high, rest_high, jnp.where(is_small, low, power))
    found = _simplest_between(lower, upper)
    return select(is_small, found.inverse(), found)


class _Mixed(NamedTuple):
    """The number `whole + rest / divisor`."""

    whole: Array
    rest: Array
    divisor: Array

    def inverse_of_rest(self) -> "_Mixed":
        rest = jnp.maximum(self.rest, 1)
        return _Mixed(self.divisor // rest, self.divisor % rest, rest)


def _power_over(shift: Array, divisor: Array) -> tuple[Array, Array]:
    """`divmod(2**shift, divisor)`, by long division with digits of five bits."""

    def digit(place: Array, so_far: tuple[Array, Array]) -> tuple[Array, Array]:
        bits = jnp.clip(shift - 5 * jnp.int32(place), 0, 5)
        quotient, rest = so_far
        return (quotient << bits) + (rest << bits) // divisor, (rest << bits) % divisor

    return jax.lax.fori_loop(0, _MOST_SHIFT // 5, digit, (jnp.zeros_like(shift), jnp.ones_like(shift)))


class _Search(NamedTuple):
    """The ends of what is left of the interval, and the last two convergents."""

    lower: _Mixed
    upper: _Mixed
    latest: Terms
    before: Terms
    found: Array


def _simplest_between(lower: _Mixed, upper: _Mixed) -> Terms:
    """The ends' continued fractions as far as they agree, and then the least whole number between them."""

    def next_term(_: Array, now: _Search) -> _Search:
        least = now.lower.whole + jnp.int32(now.lower.rest > 0)
        found = least <= now.upper.whole
        term = jnp.where(found, least, now.lower.whole)
        latest = jax.tree.map(lambda last, before: term * last + before, now.latest, now.before)
        after = _Search(now.upper.inverse_of_rest(), now.lower.inverse_of_rest(), latest, now.latest, found)
        return select(now.found, now, after)

    zero, one = jnp.zeros_like(lower.whole), jnp.ones_like(lower.whole)
    start = _Search(lower, upper, Terms(one, zero), Terms(zero, one), zero > 0)
    return jax.lax.fori_loop(0, _MOST_TERMS, next_term, start).latest
