"""Integers of 2,000 bits, as signed digits in base 4096 with the lowest first, made of int32 operations.

Digits lie in about [-2048, 2048], so a number's sign is its highest digit's and carries never run far.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

_BITS = 12
_PLACES = np.arange(168, dtype=np.int32)


def of(value: Array) -> Array:
    """A number of size below 2^25."""
    return _carried(jnp.where(_PLACES == 0, value, 0))


def plus(a: Array, b: Array) -> Array:
    return _carried(a + b)


def times(a: Array, factor: Array) -> Array:
    """For any int32 factor that is not negative."""
    low, middle, high = (factor >> _BITS * place & 2**_BITS - 1 for place in range(3))
    return _carried(low * a + middle * _shifted(a, 1) + high * _shifted(a, 2))


def is_positive(a: Array) -> Array:
    return jnp.max(jnp.where(a > 0, _PLACES, -1)) > jnp.max(jnp.where(a < 0, _PLACES, -1))


def _carried(columns: Array) -> Array:
    for _ in range(2):  # columns below 2^25 come down to 2^13 + 2048, then to 2048 + 3
        carry = (columns + 2 ** (_BITS - 1)) >> _BITS
        columns = columns - (carry << _BITS) + _shifted(carry, 1)
    return columns


def _shifted(digits: Array, places: int) -> Array:
    return jnp.pad(digits[:-places], (places, 0))
