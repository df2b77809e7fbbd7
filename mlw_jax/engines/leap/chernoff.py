"""Upper bounds on the chance that an instance meets a condition of the screen.

For a tilt t >= 0, the chance that `W @ x >= least` is at most `E exp(t (W @ x - least))`, which factors over
the attributes. Here it is written as `exp(t slack + sum(cost))`. The slack is the margin of the most
favourable instance, an exact integer, and each free attribute has a cost <= 0 for the chance that it is
unfavourable. A loose bound costs only time, so everything is rounded upward, and summed in integers so that
no result depends on the order of a sum.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax.engines.screen import Screen
from mlw_jax.pytrees import apart

Sums = tuple[Array, Array]

FREE = -1
"""In a cell, an attribute is `FREE`, or fixed at 0 or 1."""

_TILTS = np.append(0, 2.0 ** np.arange(-26, 5.5, 0.5)).astype(np.float32)
_LEAST_COST = -31.0
_LOG_UNIT = 2.0**-10
_TILE = 8192

# The cost is convex on either side of 0, so its chord between two powers of two lies above it.
_SIDES = np.repeat(np.array([1, -1], np.int32), 32)
_OUTER = np.tile(2 ** np.minimum(np.arange(32, dtype=np.int32), 30), 2)
_INNER = np.tile(2 ** np.arange(32) // 2, 2).astype(np.int32)


class Coin(NamedTuple):
    """The chance p, with the logarithms of p and 1 - p. An impossible value is given e^-200."""

    p: Array
    log_on: Array
    log_off: Array
    slopes: Array  # of the chords of the cost, with a row a tilt

    @staticmethod
    def of(p: Array) -> "Coin":
        p = jnp.float32(p)
        inner, outer = (_cost(_TILTS[:, None] * np.float32(_SIDES * end), p) for end in (_INNER, _OUTER))
        slopes = (outer - inner) / np.maximum(_OUTER - _INNER, 1).astype(np.float32)[None]
        return Coin(p, jnp.maximum(jnp.log(p), -200), jnp.maximum(jnp.log1p(-p), -200), slopes)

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
    link_costs = _round_up(_cost(links[..., None].astype(jnp.float32) * _TILTS[None, None], coin.p), unit)
    bulk = _bulk_costs(jnp.where(rest[None] == FREE, screen.weights, 0), coin, unit)

    # A cell has its own link on, and leaves the later ones free.
    def free_one_more(later: Sums, link: Any) -> tuple[Sums, Any]:
        (slack, costs), (weight, cost) = later, link
        return (slack + jnp.maximum(weight, 0), costs + cost), (slack + weight, costs)

    # The last cell has no link, which is the same as one that weighs nothing.
    padded: Any = jnp.pad(links, [(0, 1), (0, 0)]), jnp.pad(link_costs, [(0, 1), (0, 0), (0, 0)])
    _, (slacks, costs) = jax.lax.scan(free_one_more, (slack(screen, rest), bulk), padded, reverse=True)

    margin = 2.0**-18  # for the rounding of these floats
    logs = _TILTS[None, None] * slacks[..., None].astype(jnp.float32) * (1 + margin)
    logs += costs.astype(jnp.float32) * (unit * (1 - margin)) + (len(rest) + 1000) * 2.0**-21
    # The best tilt is found as the last digit of an integer, which is many times faster than `argmin`.
    codes = _round_up(jnp.clip(logs, -(2**13), 2**13), _LOG_UNIT) * len(_TILTS)
    best = (codes + np.arange(len(_TILTS), dtype=np.int32)[None, None]).min(axis=-1)
    logs = (best >> 6).astype(jnp.float32) * _LOG_UNIT
    return jnp.where(slacks < 0, -jnp.inf, logs), jnp.asarray(_TILTS).at[best & 63].get(
        mode="promise_in_bounds"
    )


def _cost(pull: Any, p: Array) -> Array:
    """`log E exp(t (w x - max(w, 0)))` for one attribute, whose `pull` is `t w`."""
    favourable, other = jnp.where(pull > 0, p, 1 - p), jnp.where(pull > 0, 1 - p, p)
    cost = jnp.log(favourable + other * jnp.exp(-jnp.abs(pull)))
    return jnp.where(pull == 0, 0, jnp.clip(cost, _LEAST_COST, 0))


def _bulk_costs(weights: Array, coin: Coin, unit: float) -> Array:
    """The summed costs of all attributes: each chord's slope, times how much of it the weights cover."""
    conditions, n = weights.shape
    tiles = n // _TILE + 1  # each is read once for each chord, so it should stay in cache
    weights = jax.lax.dynamic_update_slice(
        jnp.zeros((conditions, n + -n % tiles), jnp.int32), weights, (0, 0)
    )
    sizes = apart(jnp.maximum(weights[:, None] * _SIDES[None, ::32, None], 0)).reshape(
        conditions, 2, tiles, 1, -1
    )
    reach = jnp.minimum(sizes, _OUTER[None, None, None, :32, None]).sum(axis=-1, dtype=jnp.int32)
    reach = apart(reach).sum(axis=2, dtype=jnp.int32)
    covered = jax.lax.optimization_barrier(jnp.diff(reach, prepend=0).reshape(conditions, -1))
    costs = covered[:, None].astype(jnp.float32) * coin.slopes[None]
    return _round_up(costs, unit).sum(axis=-1, dtype=jnp.int32)


def _round_up(costs: Array, unit: float) -> Array:
    return jnp.ceil(costs / unit).astype(jnp.int32)
