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
from mlw_jax.pytrees import apart, take, when
from mlw_jax.reductions import first


class Leap(NamedTuple):
    """Some clean trials. If x is `kept`, it is the last of them instead, and may be a mistake."""

    trials: Count
    x: Array
    y: Array
    kept: Array


class Components(NamedTuple):
    """Some components of the mixture, one along the first axis for each candidate."""

    row: Array
    outcome: Array
    condition: Array
    tilt: Array
    log_mass: Array
    direct: Array

    @staticmethod
    def of(proposals: Proposals, screen: Screen, index: Array) -> "Components":
        """The components at these places in the table or, if it is `direct`, the environment's own law."""
        row, outcome = jnp.divmod(index, screen.rows + 1)
        direct = jnp.broadcast_to(proposals.direct, index.shape)
        condition, tilt = (
            proposals.condition.ravel()[index],
            jnp.where(direct, 0, proposals.tilt.ravel()[index]),
        )
        tickets = proposals.ticket_ends[index] - jnp.where(index > 0, proposals.ticket_ends[index - 1], 0)
        log_mass = proposals.log_ticket + jnp.log(tickets.astype(jnp.float32))
        return Components(row, outcome, condition, tilt, log_mass, direct)

    def law(self, proposals: Proposals, screen: Screen, coin: Coin) -> tuple[Array, Array]:
        """Each attribute's likelier value, and the chance of the other: float32 is coarse next to 1."""
        cell, weights = proposals.cells[self.row], screen.weights[self.condition].astype(jnp.float32)
        log_odds = coin.log_on - coin.log_off + self.tilt[..., None] * weights
        chance = 1 / (1 + jnp.exp(jnp.abs(log_odds)))
        return jnp.where(cell == FREE, log_odds > 0, cell == 1), jnp.where(cell == FREE, chance, 0)

    def log_hope(self, screen: Screen, xs: Array, ys: Array) -> Array:
        """A cheap upper bound on `log_keep`, and minus infinity for a candidate that is not its component's.

        A suspect belongs to the first wrong outcome that it may have, so no two components share one.
        """
        margins = screen.margins(xs)
        wrong = screen.first_wrong_outcome(margins, ys)
        belongs = jnp.where(self.direct, wrong <= screen.rows, wrong == self.outcome)
        margin = jnp.take_along_axis(margins, self.condition[:, None], axis=1)[:, 0]
        return jnp.where(belongs, -self.tilt * margin.astype(jnp.float32), -jnp.inf)

    def log_keep(self, proposals: Proposals, screen: Screen, coin: Coin, x: Array) -> Array:
        """`log P(x) / (m Q(x))` for a single component."""
        return _log_likelihood_ratio(x, *self.law(proposals, screen, coin), coin.p) - self.log_mass


def batch_length(n: int) -> int:
    return min(max(2**14 // n, 4), 32)


@jax.jit
def draw(key: bits.Key, proposals: Proposals, screen: Screen, coin: Coin, target: DecisionList) -> Leap:
    """Leap to the first candidate of a batch that has hope of being kept, or to the end of the batch."""
    n = screen.weights.shape[1]
    length = batch_length(n)
    candidate = jnp.arange(length, dtype=jnp.uint32)
    for_components, for_waits, for_luck = (candidate + part * length for part in range(3))
    for_attributes = 3 * length + n * candidate[:, None] + jnp.arange(n, dtype=jnp.uint32)[None]

    index, void = proposals.pick(bits.words(key, for_components))
    components = Components.of(proposals, screen, index)

    def tilted() -> Array:
        usual, chance = components.law(proposals, screen, coin)
        return usual ^ (bits.uniforms(key, for_attributes) <= chance)

    xs = jax.lax.cond(proposals.direct, lambda: bits.coins(key, for_attributes, coin.p), tilted)
    ys = target(xs)

    log_luck = jnp.log(bits.uniforms(key, for_luck))
    hopeful = (log_luck <= components.log_hope(screen, xs, ys)) & ~void
    last = jnp.minimum(first(hopeful), length - 1)
    kept = when(
        hopeful[last] & ~proposals.direct,
        lambda _: log_luck[last] <= take(components, last).log_keep(proposals, screen, coin, xs[last]),
        hopeful[last],
    )

    waits = jnp.where(proposals.direct, 1, _geometric(bits.uniforms(key, for_waits), proposals.rate))
    return Leap(Count.total(jnp.where(jnp.arange(length) <= last, waits, 0)), xs[last], ys[last], kept)


def _geometric(uniforms: Array, rate: Array) -> Array:
    """The number of trials up to and including the first success."""
    exponentials = -jnp.log1p(-jnp.minimum(uniforms, 1 - 2.0**-24))
    return 1 + jnp.floor(exponentials / jnp.abs(jnp.log1p(-rate)))


def _log_likelihood_ratio(x: Array, usual: Array, chance: Array, p: Array) -> Array:
    """`log P(x) / Q(x)`, where Q makes each attribute unusual with its `chance`."""
    ours, theirs = jnp.where(x, p, 1 - p), jnp.where(x == usual, 1 - chance, chance)
    # Next to 0, a logarithm keeps its relative precision only if it is made from the difference.
    excess = jnp.where(x == usual, 1, -1) * (chance - jnp.where(usual, 1 - p, p)) / theirs
    return _sum_in_any_order(jnp.where(jnp.abs(excess) < 0.5, jnp.log1p(excess), jnp.log(ours / theirs)))


def _sum_in_any_order(terms: Array) -> Array:
    """A float sum made of two integer sums, so that it is the same on any device and in any batch."""
    fine_unit = 2.0 ** (len(terms).bit_length() - 31)
    scaled = apart(jnp.clip(terms, -256, 256) * 256)
    coarse = jnp.round(scaled)
    parts = coarse, jnp.round((scaled - coarse) / fine_unit)
    coarse_sum, fine_sum = (part.astype(jnp.int32).sum(dtype=jnp.int32).astype(jnp.float32) for part in parts)
    return (coarse_sum + fine_sum * fine_unit) / 256
