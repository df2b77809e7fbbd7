"""Counts of trials up to 10^15 in two int32 digits, since x64 may be off and a TPU has no int64."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from mlw_jax._core.arrays import Integers

MAX_TRIALS = 10**15
CHECKPOINTS = np.unique(np.round(10 ** (np.arange(8 * 15 + 1) / 8)).astype(np.int64))
"""The trials at which a learning curve is kept: eight to a power of ten, and the same for every run."""

_BITS = 25  # leaves room to add 32 counts before carrying
_BASE = 1 << _BITS


class Count(NamedTuple):
    """The number `high * 2**25 + low`."""

    high: Any
    low: Any

    @staticmethod
    def of(number: int | Integers) -> "Count":
        return Count(*map(np.int32, divmod(number, _BASE)))

    @staticmethod
    def total(numbers: Array) -> "Count":
        """The sum of at most 32 whole floats. Any that is past `MAX_TRIALS` leaves the sum past it."""
        numbers = jnp.minimum(numbers, float(_BASE**2))
        high = jnp.floor(numbers * (1 / _BASE))
        low = numbers - high * _BASE
        return Count(*(digits.astype(jnp.int32).sum(dtype=jnp.int32) for digits in (high, low))).plus(0)

    def plus(self, other: "Count | Array | int") -> "Count":
        """A true flag counts as 1."""
        high, low = other if isinstance(other, Count) else (0, other)
        if jnp.result_type(low) == jnp.bool_:
            low = jnp.asarray(low, jnp.int32)
        low = self.low + low
        return Count(self.high + high + (low >> _BITS), low & (_BASE - 1))

    def below(self, other: "Count") -> Array:
        return (self.high < other.high) | ((self.high == other.high) & (self.low < other.low))

    def gap_to(self, later: "Count") -> Array:
        """As an int32, which is exact up to 2^29 and stays above that beyond."""
        return jnp.minimum(later.high - self.high, 32) * _BASE + (later.low - self.low)

    def value(self) -> np.int64 | NDArray[np.int64]:
        """As int64, on the host."""
        return np.int64(self.high) * _BASE + np.int64(self.low)

    def __int__(self) -> int:
        return int(self.value())
