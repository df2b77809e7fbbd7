"""Float32 pictures of exact weights, each with a bound on its relative error."""

import math

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core import arithmetic
from mlw_jax._core.arithmetic import power_of_two
from mlw_jax._xla.compiler import computed_once
from mlw_jax._xla.reductions import largest
from mlw_jax.learners.exact.thresholds import NetWeights, size_of
from mlw_jax.learners.exact.ties import SLACK
from mlw_jax.learners.ratio import Ratio

_LOG_TINY = -55.0
"""A weight below e^-55 of its row's scale is given as that, so that it keeps its sign."""


def powers(alpha: Ratio, exponents: Array) -> tuple[Array, Array]:
    """`alpha**exponents`. The error is 0 where the value is exact, which lets the engines see a tie."""
    logs = exponents.astype(jnp.float32) * alpha.log()
    value = arithmetic.exp(logs)
    binary = alpha.is_power_of_two()
    # Over a power of two, the value is a whole number of known units, and rounding finds one below 2^14.
    halvings = jnp.clip(exponents, 0, 15) * (31 - jax.lax.clz(alpha.denominator))
    is_small = logs + halvings.astype(jnp.float32) * math.log(2) < math.log(2**14)
    is_dyadic = jax.lax.population_count(alpha.denominator) == 1
    whole = (exponents == 0) | (is_dyadic & (exponents > 0) & is_small)
    rounded = jnp.round(value * power_of_two(halvings)) * power_of_two(-halvings)
    value = jnp.where(binary, _nearest_power_of_two(value), jnp.where(whole, rounded, value))
    return value, jnp.where(binary | whole, 0, SLACK * (jnp.abs(logs) + 1))


@jax.jit
def clipped_powers(alpha: Ratio, exponents: Array) -> tuple[Array, Array]:
    """`powers`, kept above 0 and at most n, which changes no comparison of a sum with n."""
    n, logs = exponents.shape[-1], exponents.astype(jnp.float32) * alpha.log()
    value, error = powers(alpha, exponents)
    clipped = (logs < _LOG_TINY) | (logs > math.log(1.01 * n))
    return jnp.clip(value, math.exp(_LOG_TINY), n), jnp.where(clipped, 0, error)


@jax.jit
def scaled_net_weights(up: Array, down: Array, alpha: Ratio, beta: Ratio) -> tuple[Array, Array]:
    """Balanced Winnow's `w1 - w0`, scaled so that the largest is about 1 or less.

    The usual tie is between the last weight, the constant's, and one of equal size. The scale is free,
    so it is chosen to make the weights of that size exact, and the engines can see the tie.
    """
    gap, logs, error, more, fewer = NetWeights.of(up - down, jnp.minimum(up, down), alpha, beta)
    top = largest(logs + error)  # above 0 only if rounding chose the largest badly
    logs, error = logs - top, error + SLACK * top
    tiny = logs + error < _LOG_TINY
    # Taking the largest value that the error allows keeps the relative error below 1.
    sign = jnp.sign(up - down).astype(jnp.float32)
    value = sign * computed_once(size_of, gap, jnp.maximum(logs + error, _LOG_TINY))
    error = jnp.minimum(2 * error, 1) + 4 * SLACK

    usable = (jnp.abs(value[-1]) > 2.0**-40) & (error[-1] < 2.0**-10)
    equal = usable & (more == more[-1]) & (fewer == fewer[-1])
    size = jnp.where(usable, jnp.abs(value[-1]), 1)
    exact = _nearest_power_of_two(size)
    value = jnp.where(equal, sign * exact, value * (exact * arithmetic.reciprocal(size)))
    return value, jnp.where(tiny | equal, 0, jnp.where(usable, 1.01 * (error + error[-1]), error))


def _nearest_power_of_two(value: Array) -> Array:
    """Round the mantissa away."""
    return ((value.view(jnp.int32) + 0x00400000) & 0x7F800000).view(jnp.float32)
