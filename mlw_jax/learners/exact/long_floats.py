"""Floating-point numbers of 16 signed digits in base 4096, made of int32 operations alone.

Digits lie in about [-2048, 2048], so a number's sign is its first digit's and carries never run far. An
operation errs by less than 2^-176 of its larger operand or its product. Leading axes are batch axes.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

PRECISION = 176
_BITS, _DIGITS, _CARRY_ROOM = 12, 16, 3
_PRIMES = np.array([46301, 46307, 46309, 46327], np.int32)  # their squares fit int32


class LongFloat(NamedTuple):
    """An integer that is close to `sum(digits[i] * 4096 ** (exponent - i))`, with its exact residues.

    Only differences of exponents are ever read, so an exponent may wrap around.
    """

    digits: Array
    exponent: Array
    residues: Array


def from_int(value: Array) -> LongFloat:
    digits = jnp.stack([value >> _BITS, value & (2**_BITS - 1)], axis=-1)
    return _normalise(digits, jnp.ones_like(value), value[..., None])


def multiply(a: LongFloat, b: LongFloat) -> LongFloat:
    # Column k of the product is the sum of a[i] b[k - i]; three spare columns guard the last digit.
    offset = np.arange(_DIGITS + 3)[:, None] - np.arange(_DIGITS)
    columns = a.digits[..., None, :] * _digits_at(b.digits, offset)
    return _normalise(columns.sum(-1, dtype=jnp.int32), a.exponent + b.exponent, a.residues * b.residues)


def add(a: LongFloat, b: LongFloat) -> LongFloat:
    """The sum of two single numbers."""
    a_leads = (b.digits[0] == 0) | ((a.digits[0] != 0) & (a.exponent - b.exponent > 0))
    exponent = jnp.where(a_leads, a.exponent, b.exponent)
    a_digits, b_digits = (
        _digits_at(c.digits, np.arange(_DIGITS + 1) - (exponent - c.exponent)) for c in (a, b)
    )
    return _normalise(a_digits + b_digits, exponent, a.residues + b.residues)


def log_ratio(a: LongFloat, b: LongFloat) -> Array:
    """ln |a / b| of two single numbers, to about three decimals."""
    a_head, b_head = (jnp.abs(c.digits[0] * 2**_BITS + c.digits[1]).astype(jnp.float32) for c in (a, b))
    return jnp.log(a_head / b_head) + (a.exponent - b.exponent).astype(jnp.float32) * float(np.log(2**_BITS))


def _digits_at(digits: Array, places: Array | np.ndarray[tuple[int, ...], np.dtype[np.int64]]) -> Array:
    inside = (places >= 0) & (places < _DIGITS)
    return jnp.where(inside, jnp.take(digits, places, axis=-1, mode="clip"), 0)


def _normalise(columns: Array, exponent: Array, residues: Array) -> LongFloat:
    """Carry, and keep the 16 digits from the first that is not zero."""
    batch = [(0, 0)] * (columns.ndim - 1)
    columns = jnp.pad(columns, [*batch, (_CARRY_ROOM, 0)])
    for _ in range(2):  # columns below 2^27 come down to 2^15 + 2048, then to 2048 + 9
        carry = (columns + 2 ** (_BITS - 1)) >> _BITS
        columns = columns - (carry << _BITS) + jnp.pad(carry[..., 1:], [*batch, (0, 1)])
    place = jnp.arange(columns.shape[-1], dtype=jnp.int32)
    zeros = jnp.min(jnp.where(columns != 0, place, len(place)), axis=-1)
    kept = zeros[..., None] + np.arange(_DIGITS, dtype=np.int32)
    digits = jnp.take_along_axis(columns, kept, axis=-1, mode="fill", fill_value=0)
    return LongFloat(digits, exponent + _CARRY_ROOM - zeros, residues % _PRIMES)
