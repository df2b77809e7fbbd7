"""The learners' two threshold tests: a float32 filter with an error bound, then the exact sum."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._xla.rarely import rarely
from mlw_jax._xla.reductions import Reduction, first, place_of_largest, together
from mlw_jax.learners.exact import ties
from mlw_jax.learners.exact.ties import SLACK, Decision
from mlw_jax.learners.ratio import ONE, Ratio

_GROUP = 512


def grouped_sum(terms: Array, other: Reduction) -> tuple[Array, Array, int]:
    """The sum of each row, another reduction, and the most roundings that a term meets in any order.

    A CPU vectorises a float sum beside a reduction of integers, and not beside another float sum.
    A long sum is made in groups, or its error bound would send most trials near a threshold to the exact sum.
    """
    (*rows, length), (values, operation, start) = terms.shape, other
    if length <= 4 * _GROUP:
        total, result = together((terms, jax.lax.add, 0), other)
        return total, result, length
    whole = length - length % _GROUP
    term_groups, value_groups = (array[..., :whole].reshape(*rows, -1, _GROUP) for array in (terms, values))
    totals, results = together((term_groups, jax.lax.add, 0), (value_groups, operation, start))
    terms = jnp.concatenate([totals, terms[..., whole:]], -1)
    values = jnp.concatenate([results, values[..., whole:]], -1)
    total, result, roundings = grouped_sum(terms, (values, operation, start))
    return total, result, roundings + _GROUP


def excess_over_n(exponents: Array, active: Array, alpha: Ratio, n: int) -> tuple[Array, Array, Array]:
    """Each row's active powers less n, a bound on the error next to 0, and the least power or 1."""
    log_alpha, size, active = alpha.log(), jnp.float32(n), jnp.broadcast_to(active, exponents.shape)
    terms = jnp.where(active, jnp.exp(exponents.astype(jnp.float32) * log_alpha), 0)
    total, least, roundings = grouped_sum(terms, (jnp.where(active, exponents, 0), jax.lax.min, 0))
    band = size * SLACK * (roundings / 8 + 8 + log_alpha + jnp.log(size))
    return total - size, band, jnp.exp(least.astype(jnp.float32) * log_alpha)


@jax.jit
def first_to_reach_n(exponents: Array, active: Array, alpha: Ratio, n: int) -> tuple[Array, Array]:
    """The first row whose active `alpha**exponents` sum to n or more, and whether that is undecided."""
    row = jnp.arange(len(exponents), dtype=jnp.int32)
    excess, band, grain = excess_over_n(exponents, active, alpha, n)
    close = jnp.abs(excess) <= band
    # At a whole alpha the true excess is a multiple of 1 or of the least term, so a smaller one is zero.
    tie = close & (alpha.denominator == 1) & (3 * band < grain)
    fires = (excess > band) | tie
    unsure = close & ~tie & (row < first(fires))

    def settle(unsure: Array, fires: Array, exponents: Array, active: Array) -> Decision:
        return rarely(unsure, _reaches_n, (exponents, active, alpha, n), Decision(fires, jnp.bool_(False)))

    rows = jax.vmap(settle, (0, 0, 0, 0 if active.ndim == 2 else None))(unsure, fires, exponents, active)
    fired = first(rows.fires)
    return fired, (rows.undecided & (row <= fired)).any()


@jax.jit
def _reaches_n(exponents: Array, active: Array, alpha: Ratio, n: Array) -> Decision:
    c = jnp.append(active.astype(jnp.int32), -jnp.int32(n))
    return ties.is_nonnegative(c, jnp.append(exponents, jnp.int32(0)), jnp.zeros_like(c), alpha, ONE)


def net_weights(
    up: Array, down: Array, among: Array, alpha: Ratio, beta: Ratio
) -> tuple[Array, Array, Array]:
    """`alpha**up beta**down - beta**up alpha**down`, as `share * exp(logs)` times one common factor.

    Returns `share`, `logs` and a bound on the error of `logs`. The largest entry `among` those asked for is
    about 1, and the others are 0. Float32 could not hold the weights themselves.
    """
    among = among & (up != down)
    more, fewer = jnp.maximum(up, down), jnp.minimum(up, down)
    unit = place_of_largest(jnp.where(among, ties.log_powers(more, fewer, alpha, beta)[0], -jnp.inf))
    logs, error = ties.log_powers(more - more[unit], fewer - fewer[unit], alpha, beta)
    lead = (up - down).astype(jnp.float32)
    share = jnp.where(lead > 0, -1, 1) * _expm1(jnp.abs(lead) * (beta.log() - alpha.log()))
    return jnp.where(among, share, 0), jnp.where(among, logs, -jnp.inf), error


def _expm1(z: Array) -> Array:
    """For z <= 0, within 16 units of 2^-24. JAX's own goes through `tanh`, which costs more."""
    series = z * functools.reduce(lambda rest, k: 1 + rest * z * (1 / k), range(9, 1, -1), jnp.float32(1))
    return jnp.where(z > -0.5, series, jnp.exp(z) - 1)


@jax.jit
def balance_is_nonnegative(up: Array, down: Array, active: Array, alpha: Ratio, beta: Ratio) -> Decision:
    """Whether the active net weights of Balanced Winnow sum to 0 or more."""
    share, logs, error = net_weights(up, down, active, alpha, beta)
    # Each is the largest value that its error allows, so it errs by less than itself. An overflow is unsure.
    terms = share * jnp.exp(logs + error)
    total, largest_term, roundings = grouped_sum(terms, (jnp.abs(terms).view(jnp.int32), jax.lax.max, 0))
    errors = jnp.abs(terms) * (jnp.minimum(2 * error, 1) + SLACK * (roundings / 8 + 8))
    band, largest_error, _ = grouped_sum(errors, (errors.view(jnp.int32), jax.lax.max, 0))
    sure = (jnp.abs(total) > band) | (largest_term | largest_error == 0)
    return rarely(~sure, _balances, (up, down, active, alpha, beta), Decision(total >= 0, jnp.bool_(False)))


@jax.jit
def _balances(up: Array, down: Array, active: Array, alpha: Ratio, beta: Ratio) -> Decision:
    c = (active & (up != down)).astype(jnp.int32)
    return ties.is_nonnegative(jnp.append(c, -c), jnp.append(up, down), jnp.append(down, up), alpha, beta)
