"""The sign of `sum(c * alpha**a * beta**b)`, for the sums that are too close to zero for float32."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import arithmetic
from mlw_jax._core.pytrees import select
from mlw_jax.learners.exact import long_floats
from mlw_jax.learners.exact.long_floats import LongFloat
from mlw_jax.learners.ratio import Ratio

SLACK = 2.0**-20
"""Bounds the relative error of `arithmetic.exp`, and of a few products and sums of `Ratio.log`."""


class Decision(NamedTuple):
    """Whether a sum is at least zero. Where it is `undecided`, the answer is the best guess."""

    fires: Array
    undecided: Array


class _Sum(NamedTuple):
    left: Array  # which terms are still to come
    summed: Array  # which terms are in `fraction`; those before them cancelled exactly
    unit: Array  # the powers (a, b) of the latest term
    fraction: LongFloat  # numerator and denominator of the sum so far, in units of the latest term
    roundings: Array
    finished: Array
    verdict: Decision


def log_powers(a: Array, b: Array, alpha: Ratio, beta: Ratio) -> tuple[Array, Array]:
    """The float32 logarithm of `alpha**a * beta**b`, and a bound on its error."""
    first, second = a.astype(jnp.float32) * alpha.log(), b.astype(jnp.float32) * beta.log()
    return first + second, SLACK * (jnp.abs(first) + jnp.abs(second))


def is_nonnegative(c: Array, a: Array, b: Array, alpha: Ratio, beta: Ratio) -> Decision:
    """Add equal terms together, largest first, until the rest cannot change the sign.

    A partial sum counts as exactly zero when it is within its rounding error of zero, which is about 2^-170
    of its terms, and is also a multiple of four primes. The sum then starts afresh, so terms of any smallness
    can decide. One that is within its error of zero but is no such multiple is undecided.
    """
    bases = jnp.array([[alpha.numerator, beta.numerator], [alpha.denominator, beta.denominator]])
    zero = long_floats.constant(0, 1)

    def log_bound(which: Array, unit: Array) -> Array:
        logs, error = log_powers(a - unit[0], b - unit[1], alpha, beta)
        count = jnp.where(which, jnp.abs(c), 0).sum(dtype=jnp.int32)
        return jnp.max(jnp.where(which, logs + error, -jnp.inf)) + arithmetic.log_rounded_up(
            count.astype(jnp.float32)
        )

    def add_largest(total: _Sum) -> _Sum:
        logs, _ = log_powers(a - total.unit[0], b - total.unit[1], alpha, beta)
        largest = jnp.argmax(jnp.where(total.left, logs, -jnp.inf))
        unit = jnp.stack([a[largest], b[largest]])
        equal = total.left & (a == unit[0]) & (b == unit[1])
        left, summed = total.left & ~equal, total.summed | equal
        powers = jnp.where(total.summed.any(), total.unit - unit, 0)
        fraction = _horner(total.fraction, bases, powers, jnp.where(equal, c, 0).sum(dtype=jnp.int32))
        roundings = total.roundings + 4 * jnp.abs(powers).astype(jnp.float32).sum() + 16

        numerator, denominator = _part(fraction, 0), _part(fraction, 1)
        size = long_floats.log_ratio(numerator, denominator)
        rest, terms = jax.vmap(log_bound, (0, None))(jnp.stack([left, summed]), unit)
        error = terms + arithmetic.log_rounded_up(roundings) - long_floats.PRECISION * float(np.log(2))
        cancelled = (size <= error) & (numerator.residues == 0).all()
        decided = jnp.where(cancelled, ~left.any(), size > jnp.maximum(rest, error) + 1)
        finished = decided | (~cancelled & ~(rest > error))
        verdict = Decision(cancelled | (numerator.digits[0] >= 0), ~decided)
        summed, fraction = summed & ~cancelled, select(cancelled, zero, fraction)
        return _Sum(left, summed, unit, fraction, roundings, finished, verdict)

    no, none = jnp.bool_(False), jnp.zeros(c.shape, bool)
    start = _Sum(c != 0, none, jnp.zeros(2, jnp.int32), zero, jnp.float32(0), no, Decision(no, no))
    return jax.lax.while_loop(lambda total: ~total.finished, add_largest, start).verdict


def _horner(fraction: LongFloat, bases: Array, powers: Array, c: Array) -> LongFloat:
    """One step of Horner's rule, `S/Q * alpha**a * beta**b + c`, with no division.

    `fraction` is the pair (S, Q), and `powers` is (a, b). `bases` has a column for alpha and one for beta,
    each a numerator over a denominator. If the power is P/R, the result is the pair (S P + c Q R, Q R).

    Written plainly, that takes five calls of `multiply_add`. XLA compiles each call anew, at about 0.3 s, in
    every program that has a threshold test. So there is one call, in a loop, and each turn is an instruction
    that chooses its operands. The loop works on a pair (x, y) that starts as (1, 1). Its counter k runs down
    to 0, and with `bit, phase = divmod(k - 2, 3)` the instructions come in this order:

        k >= 2, phase 2    square (x, y)
        k >= 2, phase 1    multiply it by beta if that bit of b is set, and else by (1, 1)
        k >= 2, phase 0    likewise by alpha, for that bit of a
        k == 1             multiply it by (S, Q), which gives (S P, Q R)
        k == 0             make it (y, y) * (c, 1) + (x, 0), which is the result

    The first three repeat for each bit, from the highest. That is exponentiation by squaring, up to (P, R).
    """
    # A negative power is a positive power of the reciprocal.
    bases, powers = jnp.where(powers[None] >= 0, bases, bases[::-1]), jnp.abs(powers)
    is_numerator = np.array([True, False])

    def instruction(carry: tuple[Array, LongFloat]) -> tuple[Array, LongFloat]:
        k, pair = carry
        # These round toward zero, so the last two instructions have negative phases.
        bit, phase = jax.lax.div(k - 2, jnp.int32(3)), jax.lax.rem(k - 2, jnp.int32(3))
        squaring, scaling, adding = phase == 2, k == 1, k == 0

        power, base = select(phase == 0, (powers[0], bases[:, 0]), (powers[1], bases[:, 1]))
        integers = jnp.where(adding, jnp.where(is_numerator, c, 1), jnp.where(power >> bit & 1, base, 1))
        multiplier = select(scaling, fraction, select(squaring, pair, long_floats.factor(integers)))
        multiplicand = select(adding, _part(pair, np.s_[1:]), pair)
        kept = adding & is_numerator[:, None]
        addend = LongFloat(jnp.where(kept, pair.digits, 0), pair.exponent, jnp.where(kept, pair.residues, 0))
        return k - 1, long_floats.multiply_add(multiplicand, multiplier, addend)

    bit_length = 32 - jax.lax.clz(powers[0] | powers[1])
    start = 3 * bit_length + 1, long_floats.constant(1, 1)
    return jax.lax.while_loop(lambda carry: carry[0] >= 0, instruction, start)[1]


def _part(number: LongFloat, index: int | slice) -> LongFloat:
    return jax.tree.map(lambda field: field[index], number)
