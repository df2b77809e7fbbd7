"""The learners' two threshold tests: a float32 filter with an error bound, then the exact sum."""

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax.learners.exact import ties
from mlw_jax.learners.exact.rarely import rarely
from mlw_jax.learners.exact.ties import SLACK, Verdict
from mlw_jax.learners.ratio import ONE, Ratio
from mlw_jax.reductions import first, largest, place_of_largest

_GROUP = 512


def _sum(terms: Array) -> tuple[Array, int]:
    """Along the last axis, and the most roundings that any term meets, whatever order the device takes.

    A long sum is made in groups, or its error bound would send most trials near a threshold to the exact sum.
    """
    *batch, length = terms.shape
    if length <= 4 * _GROUP:
        return terms.sum(axis=-1), length
    groups = jnp.pad(terms, [*[(0, 0)] * len(batch), (0, -length % _GROUP)]).reshape(*batch, -1, _GROUP)
    sums = groups.sum(axis=-1)
    # A compiler may merge two sums into one, but not across a clip.
    total, roundings = _sum(jnp.clip(sums, -1e38, 1e38))
    return total, roundings + _GROUP


def excess_over_n(exponents: Array, active: Array, alpha: Ratio, n: int) -> tuple[Array, Array]:
    """By how much each row's active powers exceed n in float32, and a bound on the error next to 0."""
    log_alpha, size = alpha.log(), jnp.float32(n)
    total, roundings = _sum(jnp.where(active, jnp.exp(exponents.astype(jnp.float32) * log_alpha), 0))
    return total - size, size * SLACK * (roundings / 8 + 8 + log_alpha + jnp.log(size))


def first_to_reach_n(exponents: Array, active: Array, alpha: Ratio, n: int) -> tuple[Array, Array]:
    """The first row whose active `alpha**exponents` sum to n or more, and whether that is undecided."""
    depth = len(exponents)
    excess, band = excess_over_n(exponents, active, alpha, n)
    close = jnp.abs(excess) <= band
    # At a whole alpha the true excess is a multiple of 1 or of the least term, so a smaller one is zero.
    grain = jnp.exp(
        jnp.min(jnp.where(active, exponents, 0), axis=1, initial=0).astype(jnp.float32) * alpha.log()
    )
    tie = close & (alpha.denominator == 1) & (3 * band < grain)
    fires = (excess > band) | tie
    unsure = close & ~tie & (jnp.arange(depth) < first(fires))

    def settle(unsure: Array, fires: Array, exponents: Array, active: Array) -> Verdict:
        return rarely(unsure, _reaches_n, (exponents, active, alpha, n), Verdict(fires, jnp.bool_(False)))

    rows = jax.vmap(settle, (0, 0, 0, 0 if active.ndim == 2 else None))(unsure, fires, exponents, active)
    fired = first(rows.fires)
    return fired, (rows.undecided & (jnp.arange(depth) <= fired)).any() | ~alpha.exact


@jax.jit
def _reaches_n(exponents: Array, active: Array, alpha: Ratio, n: Array) -> Verdict:
    c = jnp.append(active.astype(jnp.int32), -jnp.int32(n))
    return ties.is_nonnegative(c, jnp.append(exponents, jnp.int32(0)), jnp.zeros_like(c), alpha, ONE)


def net_weights(
    up: Array, down: Array, among: Array, alpha: Ratio, beta: Ratio
) -> tuple[Array, Array, Array]:
    """`alpha**up beta**down - beta**up alpha**down`, as `share * exp(logs)` times one common factor.

    Returns `share`, `logs` and a bound on the error of `logs`. The factor is such that no entry `among`
    those asked for exceeds 1, and the others are 0. Float32 could not hold the weights themselves.
    """
    among = among & (up != down)
    more, fewer = jnp.maximum(up, down), jnp.minimum(up, down)
    unit = place_of_largest(jnp.where(among, ties.log_powers(more, fewer, alpha, beta)[0], -jnp.inf))
    logs, error = ties.log_powers(more - more[unit], fewer - fewer[unit], alpha, beta)
    top = largest(jnp.where(among, logs + error, 0))  # above 0 only if rounding chose `unit` badly
    lead = (up - down).astype(jnp.float32)
    share = -jnp.sign(lead) * jnp.expm1(jnp.abs(lead) * (beta.log() - alpha.log()))
    return jnp.where(among, share, 0), jnp.where(among, logs - top, -jnp.inf), error + SLACK * top


def balance_is_nonnegative(up: Array, down: Array, active: Array, alpha: Ratio, beta: Ratio) -> Verdict:
    """Whether the active net weights of Balanced Winnow sum to 0 or more."""
    share, logs, error = net_weights(up, down, active, alpha, beta)
    total, roundings = _sum(share * jnp.exp(logs))
    band = jnp.sum(jnp.abs(share) * jnp.exp(logs + error) * (error + SLACK * (roundings / 8 + 8)))
    sure = (jnp.abs(total) > band) | (share == 0).all()
    verdict = rarely(~sure, _balances, (up, down, active, alpha, beta), Verdict(total >= 0, jnp.bool_(False)))
    return Verdict(verdict.fires, verdict.undecided | ~alpha.exact | ~beta.exact)


@jax.jit
def _balances(up: Array, down: Array, active: Array, alpha: Ratio, beta: Ratio) -> Verdict:
    c = (active & (up != down)).astype(jnp.int32)
    return ties.is_nonnegative(jnp.append(c, -c), jnp.append(up, down), jnp.append(down, up), alpha, beta)
