"""Draw a batch of candidates from the mixture, and thin them."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax import bits
from mlw_jax.concepts.decision_list import DecisionList
from mlw_jax.counts import Count
from mlw_jax.engines.leap.chernoff import FREE, Coin
from mlw_jax.engines.leap.proposals import Proposals
from mlw_jax.engines.screen import Screen
from mlw_jax.learners.exact.thresholds import first
from mlw_jax.pytrees import when


class Leap(NamedTuple):
    """After `trials` trials comes x with label y. All those before it are right, and so is x unless it is `kept`."""

    trials: Count
    x: Array
    y: Array
    kept: Array


def batch_length(n: int) -> int:
    return min(max(2**15 // n, 4), 32)


@jax.jit
def draw(key: bits.Key, proposals: Proposals, screen: Screen, coin: Coin, target: DecisionList) -> Leap:
    """Leap to the first candidate of a batch that might be kept, or to the end of the batch.

    Until the mixture is built, and while its masses sum past 1/2, every trial is a candidate, drawn untilted.
    """
    n = screen.weights.shape[1]
    length = batch_length(n)
    counters = jnp.arange(length * (n + 3), dtype=jnp.uint32)
    for_tickets, for_waits, for_thinning = counters[: 3 * length].reshape(3, length)

    # Each ticket takes `stride` of the 2^32 words, and the few words left over are void.
    total = proposals.ticket_ends[-1]
    stride = np.uint32(2**32 - 1) // jnp.maximum(total, 2).astype(jnp.uint32)
    rate = jnp.exp(proposals.log_ticket) * (2.0**32 / stride.astype(jnp.float32))
    direct = ~proposals.built | (rate > 0.5)
    ticket = (bits.words(key, for_tickets) // stride).astype(jnp.int32)
    component = jnp.searchsorted(proposals.ticket_ends, ticket, side="right", method="compare_all")
    row, outcome = jnp.divmod(jnp.minimum(component, len(proposals.ticket_ends) - 1), screen.rows + 1)

    cells = jnp.where(direct, FREE, proposals.cells[row])
    tilt, condition = jnp.where(direct, 0, proposals.tilt[row, outcome]), proposals.condition[row, outcome]
    pull = tilt[:, None] * screen.weights[condition].astype(jnp.float32)
    chances = 1 / (1 + jnp.exp(coin.log_off - coin.log_on - pull))
    xs = jnp.where(
        cells == FREE, bits.uniforms(key, counters[3 * length :].reshape(length, n)) <= chances, cells == 1
    )
    ys, margins = target(xs), screen.margins(xs)

    # A suspect belongs to the first wrong outcome that it may have, so no two components share one.
    wrong = screen.first_wrong_outcome(margins, ys)
    # A candidate's chance of being kept is at most exp(-tilt * margin), which settles most of them.
    log_luck = jnp.log(bits.uniforms(key, for_thinning))
    margin = jnp.take_along_axis(margins, condition[:, None], axis=1)[:, 0].astype(jnp.float32)
    hopeful = jnp.where(
        direct, wrong <= screen.rows, (wrong == outcome) & (ticket < total) & (log_luck <= -tilt * margin)
    )
    last = jnp.minimum(first(hopeful), length - 1)

    def is_lucky(_: Array) -> Array:
        tickets = jnp.diff(proposals.ticket_ends, prepend=0)[component[last]]
        log_mass = proposals.log_ticket + jnp.log(tickets.astype(jnp.float32))
        return log_luck[last] <= _log_likelihood_ratio(xs[last], cells[last], pull[last], coin) - log_mass

    kept = when(hopeful[last] & ~direct, is_lucky, hopeful[last])
    waits = jnp.where(direct, 1, _geometric(bits.uniforms(key, for_waits), rate))
    trials = Count.total(jnp.where(jnp.arange(length) <= last, waits, 0))
    return Leap(trials, xs[last], ys[last], kept)


def _geometric(uniforms: Array, rate: Array) -> Array:
    """The number of trials up to and including the first success."""
    exponentials = -jnp.log1p(-jnp.minimum(uniforms, 1 - 2.0**-24))
    return 1 + jnp.floor(exponentials / jnp.abs(jnp.log1p(-rate)))


def _log_likelihood_ratio(x: Array, cell: Array, pull: Array, coin: Coin) -> Array:
    """`log P(x) / Q(x)`, where Q fixes what the cell fixes and adds `pull` to the other log-odds."""
    own, other = jnp.where(x, coin.log_on, coin.log_off), jnp.where(x, coin.log_off, coin.log_on)
    away = jnp.where(x, -pull, pull)
    # Two forms of log(P(own) + P(other) e^away). The first keeps its relative precision next to 0.
    free = jnp.where(
        jnp.abs(away) < 1, jnp.log1p(jnp.exp(other) * jnp.expm1(away)), jnp.logaddexp(own, other + away)
    )
    return _sum_in_any_order(jnp.where(cell == FREE, free, own))


def _sum_in_any_order(terms: Array) -> Array:
    """A float sum made of two integer sums, so that it is the same on any device and in any batch."""
    fine_unit = 2.0 ** (len(terms).bit_length() - 31)
    scaled = jnp.clip(terms, -256, 256) * 256
    coarse = jnp.round(scaled)
    parts = jnp.stack([coarse, jnp.round((scaled - coarse) / fine_unit)]).astype(jnp.int32)
    coarse_sum, fine_sum = jax.lax.convert_element_type(parts.sum(axis=1, dtype=jnp.int32), jnp.float32)
    return (coarse_sum + fine_sum * fine_unit) / 256
