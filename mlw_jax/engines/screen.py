"""A frozen hypothesis as integer inequalities, rounded outward so that no mistake can slip past them.

Integer sums are exact, so the answers do not depend on the device or on the shape of a batch.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax.learners import Learner

_BITS = 29  # the magnitudes in one inequality sum to about 2^29 at most, so that two such sums fit int32


class Screen(NamedTuple):
    """For a learner of R rows, 2R conditions `weights[k] @ x >= least[k]`.

    Condition i holds whenever row i fires, and condition R + i whenever it is silent. Only near a threshold
    can both hold. Outcome i is "row i is the first that fires", and outcome R is the default.
    """

    weights: Array
    least: Array

    @staticmethod
    def of(learner: Learner, state: Any) -> "Screen":
        weights, threshold = (jnp.asarray(part, jnp.float32) for part in learner.rows(state))  # type: ignore[attr-defined]
        rows, n = weights.shape
        threshold = jnp.broadcast_to(threshold, (rows,))
        rounding = getattr(learner, "rounding", lambda _: (2.0**-20 * (n / 16 + 64),) * 2)(state)
        # Each row twice: with its errors taken in favour of firing, then against.
        favour = jnp.repeat(jnp.array([1, -1], jnp.float32), rows)
        errors = (
            jnp.broadcast_to(jnp.float32(e), v.shape)
            for e, v in zip(rounding, (weights, threshold), strict=True)
        )
        weights, threshold, weight_error, threshold_error = (
            jnp.concatenate([a, a]) for a in (weights, threshold, *errors)
        )
        weights *= 1 + favour[:, None] * jnp.sign(weights) * weight_error
        threshold *= 1 - favour * jnp.sign(threshold) * threshold_error

        # Where no weight is negative, one that fires alone may as well equal the threshold.
        monotone = (weights.min(axis=1) >= 0) & (threshold > 0)
        weights = jnp.minimum(weights, jnp.where(monotone, 2 * threshold, jnp.inf)[:, None])
        scale = _scale(weights, threshold)
        least = _round_up(threshold, scale)
        sign = favour.astype(jnp.int32)[:, None]
        whole = sign * _round_up(favour[:, None] * weights, scale[:, None])
        whole = jnp.where(monotone[:, None], jnp.minimum(whole, least[:, None]), whole)
        return Screen(sign * whole, jnp.where(favour > 0, least, 1 - least))

    @staticmethod
    def blank(learner: Learner, state: Any) -> "Screen":
        """A placeholder of the right shape."""
        rows, n = jax.eval_shape(lambda: jnp.asarray(learner.rows(state)[0])).shape  # type: ignore[attr-defined]
        return Screen(jnp.zeros((2 * rows, n), jnp.int32), jnp.zeros(2 * rows, jnp.int32))

    @property
    def rows(self) -> int:
        return len(self.least) // 2

    def margins(self, xs: Array) -> Array:
        """By how much each instance meets each condition."""
        return jnp.einsum("bn,kn->bk", xs.astype(jnp.int32), self.weights) - self.least[None]

    def is_wrong(self, labels: Array) -> Array:
        """Which outcomes are mistakes, for each label."""
        return (self.rows - jnp.arange(self.rows + 1, dtype=jnp.int32))[None] & 1 != labels[:, None]

    def first_wrong_outcome(self, margins: Array, labels: Array) -> Array:
        """For each instance, the first outcome that is possible and wrong, or R + 1 if it is surely right."""
        outcomes = jnp.arange(self.rows + 1, dtype=jnp.int32)[None]
        may_fire = jnp.pad(margins[:, : self.rows] >= 0, [(0, 0), (0, 1)], constant_values=True)
        must_fire = jnp.min(jnp.where(margins[:, self.rows :] < 0, outcomes[:, :-1], self.rows), axis=1)
        suspect = may_fire & (outcomes <= must_fire[:, None]) & self.is_wrong(labels)
        return jnp.min(jnp.where(suspect, outcomes, self.rows + 1), axis=1)


def _scale(weights: Array, threshold: Array) -> Array:
    """For each row, a power of two that brings the sum of its magnitudes just below 2^29."""
    largest = jnp.maximum(jnp.abs(weights).max(axis=1), jnp.abs(threshold))
    above_largest = (largest.view(jnp.int32) >> 23) - 126
    coarse = _BITS - weights.shape[1].bit_length() - above_largest
    scaled = _power_of_two(coarse)
    total = _round_up(jnp.abs(weights), scaled[:, None]).sum(axis=1, dtype=jnp.int32)
    total += _round_up(jnp.abs(threshold), scaled)
    return _power_of_two(coarse + jax.lax.clz(total) - (32 - _BITS))


def _power_of_two(exponent: Array) -> Array:
    return ((jnp.clip(exponent, -126, 127) + 127) << 23).view(jnp.float32)


def _round_up(values: Array, scale: Array) -> Array:
    """`ceil(values * scale)`, even where the product underflows."""
    rounded = jnp.ceil(values * scale).astype(jnp.int32)
    return jnp.where(values > 0, jnp.maximum(rounded, 1), rounded)
