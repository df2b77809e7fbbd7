"""Draw a batch of candidates from the mixture, and thin them."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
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
    """Some clean trials. If x is `kept`, it is the last of them instead, and may be a mistake."""

    trials: Count
    x: Array
    y: Array
    kept: Array


class Components(NamedTuple):
    """Some components of the mixture, one along the first axis for each candidate."""

    cell: Array
    outcome: Array
    condition: Array
    tilt: Array
    pull: Array  # what the tilt adds to the log-odds of each attribute
    log_mass: Array
    direct: Array

    @staticmethod
    def of(proposals: Proposals, screen: Screen, index: Array) -> "Components":
        """The components at these places in the table or, if it is `direct`, the environment's own law."""
        row, outcome = jnp.divmod(index, screen.rows + 1)
        direct = jnp.broadcast_to(proposals.direct, index.shape)
        cell = jnp.where(direct[:, None], FREE, proposals.cells[row])
        tilt, condition = (
            jnp.where(direct, 0, proposals.tilt[row, outcome]),
            proposals.condition[row, outcome],
        )
        pull = tilt[:, None] * screen.weights[condition].astype(jnp.float32)
        tickets = proposals.ticket_ends[index] - jnp.where(index > 0, proposals.ticket_ends[index - 1], 0)
        log_mass = proposals.log_ticket + jnp.log(tickets.astype(jnp.float32))
        return Components(cell, outcome, condition, tilt, pull, log_mass, direct)

    def law(self, coin: Coin) -> tuple[Array, Array]:
        """Each attribute's likelier value, and the chance of the other: float32 is coarse next to 1."""
        log_odds = coin.log_on - coin.log_off + self.pull
        free = self.cell == FREE
        return jnp.where(free, log_odds > 0, self.cell == 1), jnp.where(
            free, 1 / (1 + jnp.exp(jnp.abs(log_odds))), 0
        )

    def log_hope(self, screen: Screen, xs: Array, ys: Array) -> Array:
        """A cheap upper bound on `log_keep`, and minus infinity for a candidate that is not its component's.

        A suspect belongs to the first wrong outcome that it may have, so no two components share one.
        """
        margins = screen.margins(xs)
        wrong = screen.first_wrong_outcome(margins, ys)
        belongs = jnp.where(self.direct, wrong <= screen.rows, wrong == self.outcome)
        margin = jnp.take_along_axis(margins, self.condition[:, None], axis=1)[:, 0]
        return jnp.where(belongs, -self.tilt * margin.astype(jnp.float32), -jnp.inf)

    def log_keep(self, coin: Coin, x: Array, which: Array) -> Array:
        """`log P(x) / (m Q(x))` for one of the components."""
        return _log_likelihood_ratio(x, self.cell[which], self.pull[which], coin) - self.log_mass[which]


def batch_length(n: int) -> int:
    return min(max(2**15 // n, 4), 32)


@jax.jit
def draw(key: bits.Key, proposals: Proposals, screen: Screen, coin: Coin, target: DecisionList) -> Leap:
    """Leap to the first candidate of a batch that has hope of being kept, or to the end of the batch."""
    n = screen.weights.shape[1]
    length = batch_length(n)
    counters = jnp.arange(length * (n + 3), dtype=jnp.uint32)
    for_components, for_waits, for_luck = counters[: 3 * length].reshape(3, length)
    for_attributes = counters[3 * length :].reshape(length, n)

    index, void = proposals.pick(bits.words(key, for_components))
    components = Components.of(proposals, screen, index)
    usual, chance = components.law(coin)
    xs = usual ^ (bits.uniforms(key, for_attributes) <= chance)
    ys = target(xs)

    log_luck = jnp.log(bits.uniforms(key, for_luck))
    hopeful = (log_luck <= components.log_hope(screen, xs, ys)) & ~void
    last = jnp.minimum(first(hopeful), length - 1)
    kept = when(
        hopeful[last] & ~proposals.direct,
        lambda _: log_luck[last] <= components.log_keep(coin, xs[last], last),
        hopeful[last],
    )

    waits = jnp.where(proposals.direct, 1, _geometric(bits.uniforms(key, for_waits), proposals.rate))
    return Leap(Count.total(jnp.where(jnp.arange(length) <= last, waits, 0)), xs[last], ys[last], kept)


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
    coarse_sum, fine_sum = parts.sum(axis=1, dtype=jnp.int32).astype(jnp.float32)
    return (coarse_sum + fine_sum * fine_unit) / 256
