"""Floating-point numbers of 16 signed digits in base 4096, made of int32 operations alone.

Digits lie in about [-2048, 2048], so a number's sign is its first digit's and carries never run far. There
is one operation, since each costs about 0.3 s to compile. Numbers come in pairs, along the first axis.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from mlw_jax._core import arithmetic
from mlw_jax._xla.compiler import computed_once

PRECISION = 176
_BITS, _DIGITS, _GUARD, _CARRY_ROOM = 12, 16, 3, 3
# Each of these is one row, which serves both numbers of a pair.
_PLACES = np.arange(_DIGITS, dtype=np.int32)[None]
_PRIMES = np.array([[46301, 46307, 46309, 46327]], np.int32)  # their squares fit int32


class LongFloat(NamedTuple):
    """An integer that is close to `sum(digits[i] * 4096 ** (exponent - i))`, with its exact residues.

    Only differences of exponents are ever read, so an exponent may wrap around.
    """

    digits: Array
    exponent: Array
    residues: Array


def constant(*values: int) -> LongFloat:
    """Numbers of one digit."""
    column = np.array(values, np.int32)[:, None]
    digits, exponent = column * (_PLACES == 0), np.zeros(len(values), np.int32)
    return LongFloat(jnp.asarray(digits), jnp.asarray(exponent), jnp.asarray(column % _PRIMES))


def factor(value: Array) -> LongFloat:
    """Any int32. Its digits are not in the usual form, so it serves only as the `b` of `multiply_add`."""
    shifted = value[..., None] >> _BITS * np.maximum(2 - _PLACES, 0)
    digits = shifted & np.select([_PLACES == 0, _PLACES < 3], [-1, 2**_BITS - 1]).astype(np.int32)
    return LongFloat(digits, jnp.full_like(value, 2), value[..., None] % _PRIMES)


def multiply_add(a: LongFloat, b: LongFloat, c: LongFloat) -> LongFloat:
    """`a b + c`, with an error below 2^-176 of the larger of the two terms."""
    exponent = a.exponent + b.exponent
    vanishes = (a.digits[..., 0] == 0) | (b.digits[..., 0] | b.digits[..., 1] | b.digits[..., 2] == 0)
    top = jnp.where((c.digits[..., 0] != 0) & (vanishes | (c.exponent - exponent > 0)), c.exponent, exponent)
    column = np.arange(-_CARRY_ROOM, _DIGITS + _GUARD, dtype=np.int32)[None]
    # Column k of the product is the sum of a[i] b[k - i].
    places = (column - (top - exponent)[..., None])[..., None] - _PLACES[None]
    columns = (a.digits[..., None, :] * _digits_at(b.digits[..., None, :], places)).sum(-1, dtype=jnp.int32)
    columns += _digits_at(c.digits, column - (top - c.exponent)[..., None])

    for _ in range(2):  # columns below 2^27 come down to 2^15 + 2048, then to 2048 + 9
        carry = (columns + 2 ** (_BITS - 1)) >> _BITS
        columns = columns - (carry << _BITS) + jnp.pad(carry[..., 1:], [(0, 0), (0, 1)])
    zeros = jnp.min(jnp.where(columns != 0, column + _CARRY_ROOM, column.size), axis=-1)
    digits = _digits_at(columns, zeros[..., None] + _PLACES)
    return LongFloat(digits, top + _CARRY_ROOM - zeros, (a.residues * b.residues + c.residues) % _PRIMES)


def log_ratio(a: LongFloat, b: LongFloat) -> Array:
    """ln |a / b| of two single numbers, to about three decimals."""
    a_head, b_head = (jnp.abs(c.digits[0] * 2**_BITS + c.digits[1]).astype(jnp.float32) for c in (a, b))
    places = (a.exponent - b.exponent).astype(jnp.float32)
    return computed_once(arithmetic.log, a_head * arithmetic.reciprocal(b_head)) + places * float(
        np.log(2**_BITS)
    )


def _digits_at(digits: Array, places: ArrayLike) -> Array:
    """Along the last axis, and 0 beyond its ends."""
    places = jnp.where(jnp.less(places, 0), digits.shape[-1], places)  # or they would count from the end
    return jnp.take_along_axis(digits, places, -1, mode="fill", fill_value=0)
