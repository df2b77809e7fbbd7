"""Float32 pictures of exact weights, each with a bound on its relative error."""

import jax.numpy as jnp
from jax import Array

from mlw_jax.learners.exact.thresholds import net_weights
from mlw_jax.learners.exact.ties import SLACK
from mlw_jax.learners.ratio import Ratio

_LOG_TINY = -55.0
"""A weight below e^-55 of its row's scale is given as that, so that it keeps its sign."""


def powers(alpha: Ratio, exponents: Array) -> tuple[Array, Array]:
    """`alpha**exponents`. The error is 0 where the value is exact, which lets the engines see a tie."""
    logs = exponents.astype(jnp.float32) * alpha.log()
    value = jnp.exp(logs)
    whole = (exponents == 0) | ((alpha.denominator == 1) & (exponents > 0) & (value < 2.0**14))
    binary = (alpha.denominator == 1) & (alpha.numerator & (alpha.numerator - 1) == 0)
    # The nearest power of two: round the mantissa away.
    nearest = ((value.view(jnp.int32) + 0x00400000) & 0x7F800000).view(jnp.float32)
    value = jnp.where(binary, nearest, jnp.where(whole, jnp.round(value), value))
    return value, jnp.where(binary | whole, 0, SLACK * (jnp.abs(logs) + 1))


def clipped_powers(alpha: Ratio, exponents: Array) -> tuple[Array, Array]:
    """`powers`, kept above 0 and at most n, which changes no comparison of a sum with n."""
    n = exponents.shape[-1]
    value, error = powers(alpha, exponents)
    tiny = jnp.exp(jnp.float32(_LOG_TINY))
    return jnp.clip(value, tiny, n), jnp.where((value < tiny) | (value > 1.01 * n), 0, error)


def scaled_net_weights(up: Array, down: Array, alpha: Ratio, beta: Ratio) -> tuple[Array, Array]:
    """Balanced Winnow's `w1 - w0`, scaled so that the largest is at most 1."""
    share, logs, error = net_weights(up, down, jnp.ones(up.shape, bool), alpha, beta)
    tiny = logs + error < _LOG_TINY
    # Taking the largest value that the error allows keeps the relative error below 1.
    value = share * jnp.exp(jnp.maximum(logs + error, _LOG_TINY))
    return value, jnp.where(tiny, 0, jnp.minimum(2 * error, 1) + 4 * SLACK)
