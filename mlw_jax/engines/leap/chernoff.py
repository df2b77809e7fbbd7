"""Upper bounds on the chance that an instance of a cell meets one condition of the screen.

For a tilt t >= 0, the chance that `w @ x >= least` is at most `E exp(t (w @ x - least))`, which factors over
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

from mlw_jax._core.arithmetic import power_of_two, reciprocal
from mlw_jax._xla.compiler import barrier, barrier_on_cpu
from mlw_jax._xla.reductions import together, total
from mlw_jax.engines.leap.cells import Cells
from mlw_jax.engines.leap.chances import LOG_UNIT, Coin, cost, rounding_allowance
from mlw_jax.engines.screen import Screen

_TILTS = np.append(0, 2.0 ** np.linspace(-27, -9, 31)).astype(np.float32)
_MARGIN = 2.0**-18  # for the relative error of a float32 product
_IMPOSSIBLE = -(2**30)


class Chernoff(NamedTuple):
    """The logarithm of a bound in units, with the place of its tilt as the last five bits.

    The best of several is then their minimum, which is many times faster to find than an `argmin`.
    """

    code: Array

    @property
    def log(self) -> Array:
        return jnp.where(self.code == _IMPOSSIBLE, -jnp.inf, (self.code >> 5).astype(jnp.float32) * LOG_UNIT)

    @property
    def tilt(self) -> Array:
        return jnp.asarray(_TILTS).at[self.code & 31].get(mode="promise_in_bounds")


def bounds(screen: Screen, cells: Cells) -> Chernoff:
    """The best bound of each condition in each cell, with a row a cell."""
    n, nodes = len(cells.place), len(cells.nodes)
    links = screen.weights.at[:, cells.nodes].get(mode="promise_in_bounds").T
    links = barrier_on_cpu(jnp.where(cells.is_first[:, None], links, 0))
    bulk_slack, knots, counts, p = _bulk(screen, cells.place > nodes, links, cells.coin)

    # The nodes and then the knots, each of which stands for some attributes of one weight.
    unit = 2.0 ** (n.bit_length() - 26)  # n costs fit int32 in these units
    weights = jnp.concatenate([links.astype(jnp.float32), knots])
    weights, counts = barrier_on_cpu((weights, jnp.concatenate([jnp.ones(links.shape, jnp.float32), counts])))
    if not cells.coin.is_common:
        of_nodes = jnp.broadcast_to(cells.coin.of_attributes(cells.nodes).p.T, links.shape)
        p = barrier(jnp.concatenate([of_nodes, p]))[..., None]
    costs = cost(p, weights[..., None] * _TILTS[None, None]) * counts[..., None]
    costs = barrier_on_cpu(jnp.ceil(costs * (1 / unit)).astype(jnp.int32))

    # A cell has some nodes on, and leaves free some others and the bulk.
    free = cells.sum_if_free(jnp.maximum(links, 0), bulk_slack - screen.least)
    slacks = barrier_on_cpu(free + cells.sum_if_on(links))[..., None]
    costs = cells.sum_if_free(costs[:nodes], total(costs[nodes:]))

    gains = jnp.ceil(slacks.astype(jnp.float32) * (_TILTS * (1 + _MARGIN) / LOG_UNIT)[None, None])
    losses = jnp.ceil(costs.astype(jnp.float32) * (unit * (1 - _MARGIN) / LOG_UNIT))
    allowance = int(rounding_allowance(n) / LOG_UNIT + 1)
    logs = jnp.clip(gains + losses, -(2**23), 2**23).astype(jnp.int32) + allowance
    codes = logs * 32 + np.arange(32, dtype=np.int32)[None, None]
    return Chernoff(jnp.where(slacks < 0, _IMPOSSIBLE, codes).min(axis=-1))


def _bulk(screen: Screen, in_bulk: Array, links: Array, coin: Coin) -> tuple[Array, Array, Array, Array]:
    """The bulk is the attributes that no node tests. Returns the sum of its positive weights in each
    condition, and a few knots with counts and chances that together cost no less than its weights.

    The cost is convex on either side of 0, so a weight may be shared between the knots next to it. Those are
    0 and the powers of two that lead up to the largest weight of its sign.
    """
    conditions = len(screen.least)
    sides = np.array([[1], [-1]], np.int32).repeat(conditions, axis=1)
    sides = np.repeat([[1, -1]], screen.rows, axis=1).astype(np.int32) if screen.nonnegative else sides
    octaves = 8 if sides.size > 4 else 16

    def sizes(weights: Array) -> Array:
        """The weights' part on each side."""
        weights = weights[None]
        return jnp.abs(weights) if screen.nonnegative else jnp.maximum(weights * sides[..., None], 0)

    masked = sizes(jnp.where(in_bulk[None], screen.weights, 0))
    whole, largest = together((masked, jax.lax.add, 0), (masked, jax.lax.max, 0))
    top = jnp.maximum(32 - jax.lax.clz(jnp.maximum(largest - 1, 0)), octaves - 1)
    knots = barrier_on_cpu(1 << top[None] - np.arange(octaves, dtype=np.int32)[::-1, None, None])

    def reach(weights: Array) -> Array:
        return jnp.minimum(sizes(weights)[None], knots[..., None]).sum(axis=-1, dtype=jnp.int32)

    # A knot's share, times its size, is a second difference of how far the weights reach toward each.
    reached = barrier_on_cpu(reach(screen.weights) - reach(links.T))
    stencil = np.diag(np.full(octaves, 3)) - 2 * np.eye(octaves, k=-1) - np.eye(octaves, k=1)
    stencil[[0, -1], [0, -1]] = 2
    shares = (reached[None] * stencil.astype(np.int32)[..., None, None]).sum(axis=1, dtype=jnp.int32)
    signed = (knots * sides[None]).astype(jnp.float32).reshape(-1, conditions)
    counts = (shares.astype(jnp.float32) * power_of_two(jax.lax.clz(knots) - 31)).reshape(-1, conditions)
    p = coin.p if coin.is_common else _mean_chances(barrier(masked), knots, shares, sides, coin.p)
    return jnp.where(sides[0] > 0, whole[0], 0), signed, counts, p


def _mean_chances(sizes: Array, knots: Array, shares: Array, sides: Any, p: Array) -> Array:
    """The cost is concave in the chance, so the attributes that share a knot may as well have their mean.

    It is rounded up for a positive weight and down for a negative one.
    """
    sizes, knot, lowest = sizes[None], knots[..., None], (np.arange(len(knots)) == 0)[:, None, None, None]
    share = jnp.maximum(jnp.minimum(jnp.where(lowest, sizes, 2 * sizes - knot), knot - sizes + knot), 0)
    expected = jnp.ceil(p * 256).astype(jnp.int32).sum(dtype=jnp.int32) // 256 + 1
    scale = power_of_two(jax.lax.clz(expected) + jax.lax.clz(knots) - 33)  # so that the sums fit int32
    signed = barrier(scale * (sides * (1 + sides * 2.0**-20)).astype(np.float32)[None])
    terms = jnp.ceil(share.astype(jnp.float32) * signed[..., None] * p[None, None]).astype(jnp.int32)
    sums = jnp.abs(barrier(terms.sum(axis=-1, dtype=jnp.int32))).astype(jnp.float32)
    means = sums * reciprocal(scale * jnp.maximum(shares, 1).astype(jnp.float32))
    return jnp.minimum(means, 1).reshape(-1, sides.shape[1])
