"""The chances of independent attributes, and sums of their logarithms that are the same in any batch."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from mlw_jax._core import arithmetic
from mlw_jax._core.pytrees import take
from mlw_jax._xla import platforms
from mlw_jax._xla.compiler import fresh_buffer
from mlw_jax._xla.reductions import together

LOG_UNIT = 2.0**-10
"""The logarithm of a mass is a whole number of these, so that no device rounds a sum of two."""

LEAST_COST = -31.0
_LOG_IMPOSSIBLE = -200.0


class Coin(NamedTuple):
    """The chance p, with the logarithms of p and 1 - p. An impossible value is given e^-200.

    Each is one number for all attributes, or a row with an entry for each.
    """

    p: Array
    log_on: Array
    log_off: Array

    @staticmethod
    def of(p: ArrayLike) -> "Coin":
        platforms.check_accuracy()
        p = jnp.float32(p)[None] if jnp.ndim(p) else jnp.float32(p)
        log_on = jnp.maximum(arithmetic.log(p), _LOG_IMPOSSIBLE)
        return Coin(p, log_on, jnp.where(p < 1, arithmetic.log1p(-p), _LOG_IMPOSSIBLE))

    @property
    def is_common(self) -> bool:
        return self.p.ndim == 0

    def of_attributes(self, attributes: Array) -> "Coin":
        return self if self.is_common else take(self, np.s_[:, attributes])

    def log_chance(self, on: Array, off: Array) -> Array:
        """For each row of flags, that these attributes are on and those are off. It is rounded up."""
        if self.is_common:
            ons, offs = (flags.sum(axis=1, dtype=jnp.int32).astype(jnp.float32) for flags in (on, off))
            return round_up(ons * self.log_on) + round_up(offs * self.log_off)
        logs = jnp.where(on, self.log_on, jnp.where(off, jnp.maximum(self.log_off, LEAST_COST), 0))
        return round_up(sum_in_any_order(logs) + 2.0**-14)

    def tilted(self, pull: Array) -> tuple[Array, Array]:
        """With its odds times `exp(pull)`, an attribute's likelier value and the odds of the other.

        The rarer value is the one described, since float32 is coarse next to 1.
        """
        log_odds = (self.log_on - self.log_off) + pull
        return log_odds > 0, arithmetic.exp(-jnp.abs(log_odds))

    def untilted(self) -> tuple[Array, Array]:
        rarer = jnp.minimum(self.p, 1 - self.p)
        return self.p > 0.5, rarer * arithmetic.reciprocal(1 - rarer)

    def log_likelihood_ratio(self, x: Array, usual: Array, odds: Array) -> Array:
        """`log P(x) / Q(x)`, where Q makes each attribute unusual with its `odds`."""
        p, chance = self.p, chance_of(odds)
        ours, theirs = jnp.where(x, p, 1 - p), jnp.where(x == usual, 1 - chance, chance)
        # Next to 0, a logarithm keeps its relative precision only if it is made from the difference.
        difference = jnp.where(x == usual, 1, -1) * (chance - jnp.where(usual, 1 - p, p))
        logs = arithmetic.log_ratio(difference, jnp.clip(ours, arithmetic.LEAST_NORMAL, theirs))
        return sum_in_any_order(jnp.where(ours > 0, logs, -jnp.inf))


def chance_of(odds: Array) -> Array:
    return odds * arithmetic.reciprocal(1 + odds)


def cost(p: Array, pull: Array) -> Array:
    """`log E exp(pull x - max(pull, 0))`, which is at most 0, or `LEAST_COST` if that is more."""
    on, off = p, 1 - p
    mean = jnp.where(pull > 0, on, off) + jnp.where(pull > 0, off, on) * arithmetic.exp(-jnp.abs(pull))
    return jnp.where(pull == 0, 0, jnp.clip(arithmetic.log(mean), LEAST_COST, 0))


def rounding_allowance(n: int) -> float:
    """Bounds the float32 error in a sum of the costs of n attributes, apart from a relative one."""
    return (n + 1000) * 2.0**-21


def round_up(log: Array) -> Array:
    return jnp.ceil(log * (1 / LOG_UNIT)) * LOG_UNIT


def sum_in_any_order(terms: Array) -> Array:
    """The sum along the last axis of terms within +-256, to about 2^-16, made of integer sums of digits."""
    length = terms.shape[-1].bit_length()
    width = 30 - length
    rest, digits = fresh_buffer(jnp.clip(terms, -256, 256) * (1 / 256)), []
    for _ in range(-(-(24 + length) // width)):
        digit = jnp.round(rest * 2.0**width)
        rest = rest * 2.0**width - digit
        digits.append((digit.astype(jnp.int32), jax.lax.add, 0))
    total = jnp.float32(0)
    for digit in reversed(together(*digits)):
        total = (total + digit.astype(jnp.float32)) * 2.0**-width
    return total * 256
