"""The learners' two threshold tests: a float32 filter with an error bound, then the exact sum."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core import arithmetic
from mlw_jax._xla.compiler import computed_once
from mlw_jax._xla.rarely import rarely
from mlw_jax._xla.reductions import Reduction, at_largest, first, some, together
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


def settled(rough: Decision, quickly: bool, exactly: Callable[..., Decision], *arguments: object) -> Decision:
    """What the filter has left undecided goes to the exact sum, unless the answer is wanted `quickly`."""
    return rough if quickly else rarely(rough.undecided, exactly, arguments, rough)


def excess_over_n(exponents: Array, active: Array, alpha: Ratio, n: int) -> tuple[Array, Array, Array]:
    """Each row's active powers less n, a bound on the error next to 0, and the least power or 1."""
    log_alpha, size, active = alpha.log(), jnp.float32(n), jnp.broadcast_to(active, exponents.shape)
    logs = jnp.where(active, exponents.astype(jnp.float32) * log_alpha, -jnp.inf)
    terms = arithmetic.exp(logs)
    total, least, roundings = grouped_sum(terms, (jnp.where(active, exponents, 0), jax.lax.min, 0))
    band = size * SLACK * (roundings / 8 + 8 + log_alpha + arithmetic.log_rounded_up(size))
    return total - size, band, arithmetic.exp(least.astype(jnp.float32) * log_alpha)


@functools.partial(jax.jit, static_argnames="quickly")
def first_to_reach_n(
    exponents: Array, active: Array, alpha: Ratio, n: int, quickly: bool = False
) -> tuple[Array, Array]:
    """The first row whose active `alpha**exponents` sum to n or more, and whether that is undecided."""
    row = jnp.arange(len(exponents), dtype=jnp.int32)
    excess, band, grain = excess_over_n(exponents, active, alpha, n)
    close = jnp.abs(excess) <= band
    # At a whole alpha the true excess is a multiple of 1 or of the least term, so a smaller one is zero.
    tie = close & (alpha.denominator == 1) & (3 * band < grain)
    fires = (excess > band) | tie
    rough = Decision(fires, close & ~tie & (row < first(fires)))

    def settle(rough: Decision, exponents: Array, active: Array) -> Decision:
        return settled(rough, quickly, _reaches_n, exponents, active, alpha, n)

    rows = jax.vmap(settle, (0, 0, 0 if active.ndim == 2 else None))(rough, exponents, active)
    fired = first(rows.fires)
    return fired, some(rows.undecided & (row <= fired))


@jax.jit
def _reaches_n(exponents: Array, active: Array, alpha: Ratio, n: Array) -> Decision:
    c = jnp.append(active.astype(jnp.int32), -jnp.int32(n))
    return ties.is_nonnegative(c, jnp.append(exponents, jnp.int32(0)), jnp.zeros_like(c), alpha, ONE)


class NetWeights(NamedTuple):
    """`alpha**up beta**down - beta**up alpha**down`, as `sign * size_of(gap, logs)` times one factor.

    Float32 could not hold the weights themselves.
    """

    gap: Array  # the logarithm of the smaller product over the larger
    logs: Array  # of the larger
    error: Array  # of `logs`
    more: Array  # the larger counter and the smaller, less those of the largest weight. They fix the size
    fewer: Array

    @staticmethod
    def of(lead: Array, fewer: Array, alpha: Ratio, beta: Ratio) -> "NetWeights":
        """From `up - down` and the smaller of the two. The largest weight is about 1."""
        are_inverse = (alpha.numerator == beta.denominator) & (alpha.denominator == beta.numerator)
        fewer = jnp.where(are_inverse, 0, fewer)  # since such rates cancel
        more = fewer + jnp.abs(lead)
        rough, _ = ties.log_powers(more, fewer, alpha, beta)
        most, fewest = at_largest(jnp.where(lead != 0, rough, -jnp.inf), more, fewer)
        more, fewer = more - most, fewer - fewest
        logs, error = ties.log_powers(more, fewer, alpha, beta)
        gap = jnp.abs(lead).astype(jnp.float32) * (beta.log() - alpha.log())
        return NetWeights(gap, jnp.where(lead != 0, logs, -jnp.inf), error, more, fewer)


def size_of(gap: Array, logs: Array) -> Array:
    return -arithmetic.expm1(gap) * arithmetic.exp(logs)


@functools.partial(jax.jit, static_argnames="quickly")
def balance_is_nonnegative(
    up: Array, down: Array, active: Array, alpha: Ratio, beta: Ratio, quickly: bool = False
) -> Decision:
    """Whether the active net weights of Balanced Winnow sum to 0 or more."""
    lead = jnp.where(active, up - down, 0)
    net = NetWeights.of(lead, jnp.minimum(up, down), alpha, beta)
    # Each is the largest value that its error allows, so it errs by less than itself. An overflow is unsure.
    sizes = computed_once(size_of, net.gap, net.logs + net.error)
    terms = jnp.where(lead > 0, sizes, -sizes)
    total, surplus, roundings = grouped_sum(terms, (jnp.sign(lead), jax.lax.add, 0))
    errors = sizes * (jnp.minimum(2 * net.error, 1) + SLACK * (roundings / 8 + 8))
    is_other = (lead != 0) & ((net.more != 0) | (net.fewer != 0))
    band, others, _ = grouped_sum(errors, (is_other.astype(jnp.int32), jax.lax.max, 0))
    # The usual tie is among weights of one size, and it is enough to count those.
    rough = Decision(jnp.where(others, total >= 0, surplus >= 0), (others > 0) & ~(jnp.abs(total) > band))
    return settled(rough, quickly, _balances, up, down, active, alpha, beta)


@jax.jit
def _balances(up: Array, down: Array, active: Array, alpha: Ratio, beta: Ratio) -> Decision:
    c = (active & (up != down)).astype(jnp.int32)
    return ties.is_nonnegative(jnp.append(c, -c), jnp.append(up, down), jnp.append(down, up), alpha, beta)
