"""Upper bounds on the chance that an instance meets a condition of the screen.

For a tilt t >= 0, the chance that `W @ x >= least` is at most `E exp(t (W @ x - least))`, which factors over
the attributes. Here it is written as `exp(t slack + sum(cost))`. The slack is the margin of the most
favourable instance, an exact integer, and each free attribute has a cost <= 0 for the chance that it is
unfavourable. A loose bound costs only time, so everything is rounded upward, and summed in integers so that
no result depends on the order of a sum.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax.engines.screen import Screen

FREE = -1
"""In a cell, an attribute is `FREE`, or fixed at 0 or 1."""

TILTS = np.append(0, 2.0 ** np.arange(-31, 5.5, 0.5)).astype(np.float32)
_OCTAVES = 31
_LEAST_COST = -31.0


class Coin(NamedTuple):
    """The logarithms of p and 1 - p. An impossible value is given e^-200, which no run can meet."""

    log_on: Array
    log_off: Array

    @staticmethod
    def of(p: Array) -> "Coin":
        p = jnp.float32(p)
        return Coin(jnp.maximum(jnp.log(p), -200), jnp.maximum(jnp.log1p(-p), -200))

    def log_chance(self, cells: Array) -> Array:
        """Of the fixed attributes in each cell."""
        on, off = ((cells == value).sum(axis=-1, dtype=jnp.int32).astype(jnp.float32) for value in (1, 0))
        return on * self.log_on + off * self.log_off


def slack(screen: Screen, cell: Array) -> Array:
    """The best margin that an instance of the cell can have, for each condition."""
    best = jnp.where(cell[None] == FREE, jnp.maximum(screen.weights, 0), screen.weights * cell[None])
    return best.sum(axis=1, dtype=jnp.int32) - screen.least


def chain_bounds(screen: Screen, coin: Coin, rest: Array, chain: Array, used: Array) -> tuple[Array, Array]:
    """Bound each condition in the cells that split one cell by the first attribute of `chain` that is on.

    `rest` is the last of them, with all of the chain off. Only the entries that are `used` count. Returns
    the logarithms of the bounds and their tilts, each with a row a cell and a column a condition.
    """
    unit = 2.0 ** (len(rest).bit_length() - 26)  # n costs of at least -31 fit int32 in these units
    links = jnp.where(used[:, None], screen.weights[:, chain].T, 0)
    link_costs = _round_up(_cost(links[..., None].astype(jnp.float32), coin), unit)
    costs = _bulk_costs(jnp.where(rest[None] == FREE, screen.weights, 0), coin, unit)[None] + _later(
        link_costs
    )
    slacks = slack(screen, rest)[None] + jnp.pad(links, [(0, 1), (0, 0)]) + _later(jnp.maximum(links, 0))

    margin = 2.0**-18  # for the rounding of these floats
    logs = TILTS[None, None] * slacks[..., None].astype(jnp.float32) * (1 + margin)
    logs += costs.astype(jnp.float32) * (unit * (1 - margin)) + (len(rest) + 1000) * 2.0**-22
    return jnp.where(slacks < 0, -jnp.inf, logs.min(axis=-1)), jnp.asarray(TILTS)[logs.argmin(axis=-1)]


def _cost(weights: Array, coin: Coin) -> Array:
    """`log E exp(t (w x - max(w, 0)))` for one attribute, with the tilts along the last axis."""
    exponent = weights * TILTS[(None,) * (weights.ndim - 1)]
    cost = jnp.logaddexp(coin.log_on + jnp.minimum(exponent, 0), coin.log_off - jnp.maximum(exponent, 0))
    return jnp.where(exponent == 0, 0, jnp.clip(cost, _LEAST_COST, 0))


def _bulk_costs(weights: Array, coin: Coin, unit: float) -> Array:
    """The summed costs of all attributes, from a histogram of their weights.

    The cost is convex on either side of 0, so the chord between two powers of two lies above it. A bin
    therefore needs only the number of its weights and their sum.
    """
    size = jnp.abs(weights)
    bins = jnp.where(size == 0, 2 * _OCTAVES, 31 - jax.lax.clz(size) + _OCTAVES * (weights < 0))
    tally = jax.vmap(lambda values, bins: jax.ops.segment_sum(values, bins, 2 * _OCTAVES + 1)[:-1])
    counts, sums = jnp.unstack(tally(jnp.stack([jnp.ones_like(size), size], axis=-1), bins), axis=-1)

    floors = np.tile(2 ** np.arange(_OCTAVES, dtype=np.int32), 2)[None]
    to_ceiling = (sums - counts * floors).astype(jnp.float32) / floors.astype(np.float32)
    to_floor = counts.astype(jnp.float32) - to_ceiling
    ends = (floors * np.repeat([1, -1], _OCTAVES) * np.array([[1], [2]])).astype(np.float32)
    at_floor, at_ceiling = jax.lax.optimization_barrier(_cost(jnp.asarray(ends[..., None]), coin))
    costs = to_floor[..., None] * at_floor[None] + to_ceiling[..., None] * at_ceiling[None]
    return _round_up(costs, unit).sum(axis=1, dtype=jnp.int32)


def _round_up(costs: Array, unit: float) -> Array:
    return jnp.ceil(costs / unit).astype(jnp.int32)


def _later(values: Array) -> Array:
    """For each link, the sum over the links after it; then a row of zeros for the last cell."""
    sums = jax.lax.cumsum(values, reverse=True) - values
    return jnp.concatenate([sums, jnp.zeros_like(sums[:1])])
