"""Tilt components toward several conditions at once.

For conditions `A x >= b`, any tilts t >= 0 give the bound `E exp(t (A x - b))`. Its logarithm is convex in t,
so damped Newton steps lower it, and tilts that fall short of the best cost only time. All sums over the
attributes are made in integers, so that no run depends on its batch.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._xla.compiler import barrier
from mlw_jax._xla.reductions import together
from mlw_jax.engines.leap.cells import Cells, Components, pull
from mlw_jax.engines.leap.chances import (
    LEAST_COST,
    Coin,
    chance_of,
    cost,
    round_up,
    rounding_allowance,
    sum_in_any_order,
)
from mlw_jax.engines.screen import Screen

_NO_LIMIT = 2**31 - 1
_MOST_STEPS = 8
_WORTHWHILE = 0.4  # a step is taken if the slope promises to lower the logarithm by this much


class Tilted(NamedTuple):
    """Tilts, the mass that they give, and the free attribute that loosens their bound most, or -1."""

    tilts: Array
    log_mass: Array
    heaviest: Array


def improve(
    components: Components,
    wanted: Array,
    screen: Screen,
    cells: Cells,
    bits: Array,
    may_split: Array,
    negligible: float,
) -> Tilted:
    """Better tilts for the `wanted` components, from their own, down to a `negligible` logarithm."""
    problem = _Problem.of(components, screen, cells, bits)
    ones = jnp.ones(len(wanted), jnp.float32)
    search = _Newton(components.tilts, jnp.inf * ones, components.tilts, ones / 2, wanted & problem.possible)
    _, search = jax.lax.while_loop(
        lambda carry: (carry[0] < _MOST_STEPS) & carry[1].going.any(),
        lambda carry: (carry[0] + 1, carry[1].step(problem, negligible)),
        (jnp.int32(0), search),
    )
    log_mass = jnp.where(problem.possible, search.log_mass, -jnp.inf)
    return Tilted(search.best, log_mass, problem.heaviest(search.best, may_split))


class _Problem(NamedTuple):
    """Bounds as functions of their tilts, with a row for each component and a column for each tilt."""

    coin: Coin
    values: Array  # of the fixed attributes, and -1 for the free ones
    weights: Array  # of the free attributes, along a third axis
    given: Array  # the margin with all of those off
    total: Array  # the sum of their sizes
    largest: Array
    needed: Array  # whether the outcome needs this condition, which may be tilted only then
    possible: Array  # false if the conditions that it needs cannot all be met

    @staticmethod
    def of(components: Components, screen: Screen, cells: Cells, bits: Array) -> "_Problem":
        fixed, on = components.fixed(cells, bits)
        values = barrier(jnp.where(fixed, on.astype(jnp.int32), -1))
        free = jnp.where(values[:, None] < 0, screen.weights[None], 0)
        given, gain, total, largest = together(
            (jnp.where(values[:, None] > 0, screen.weights[None], 0), jax.lax.add, 0),
            (jnp.maximum(free, 0), jax.lax.add, 0),
            (jnp.abs(free), jax.lax.add, 0),
            (jnp.abs(free), jax.lax.max, 0),
        )
        given -= screen.least[None]
        needed = cells.needs(components.root)
        slack = jnp.where(needed, given + gain, _NO_LIMIT)

        # From here on, only the conditions that are tilted.
        facts = jnp.stack([given, total, largest, slack])
        facts = barrier(jnp.take_along_axis(facts, components.conditions[None], 2, mode="promise_in_bounds"))
        weights = screen.weights.at[components.conditions].get(mode="promise_in_bounds")
        weights = barrier(jnp.where(values[:, None] < 0, weights, 0))
        possible = (slack >= 0).all(axis=1) & ~_conflict(weights, facts[3])
        given, total, largest, needed = facts[0], facts[1], facts[2], facts[3] != _NO_LIMIT
        return _Problem(cells.coin, values, weights, given, total, largest, needed, possible)

    def log_mass(self, tilts: Array, pulls: Array) -> Array:
        """The tilts times the margins of the most favourable instance, plus the costs."""
        coin, n = self.coin, pulls.shape[1]
        if_fixed = jnp.maximum(jnp.where(self.values > 0, coin.log_on, coin.log_off), LEAST_COST)
        costs = sum_in_any_order(jnp.where(self.values < 0, cost(coin.p, pulls), if_fixed))
        margins = self.given + jnp.where(pulls[:, None] > 0, self.weights, 0).sum(axis=2, dtype=jnp.int32)
        # Each pull errs by a few parts in 2^24 of its terms.
        error = (jnp.abs(margins).astype(jnp.float32) + self.total.astype(jnp.float32)) * 2.0**-21
        gains = round_up(tilts * (margins.astype(jnp.float32) + error))
        return sum(gains.T, round_up(costs * (1 - 2.0**-18) + rounding_allowance(n)))

    def derivatives(self, pulls: Array) -> tuple[Array, Array, Array]:
        """The tilted margins' means, their covariances in some units, and each one's unit."""
        usual, odds = self.coin.tilted(pulls)
        chance = chance_of(odds)
        signed, sizes = barrier(jnp.where(usual, -chance, chance)), self.weights.astype(jnp.float32)
        spreads = jnp.sqrt(jnp.abs(signed) * (1 - jnp.abs(signed)))[:, None] * sizes
        means = jnp.where(jnp.signbit(signed)[:, None], self.weights, 0)
        means += jnp.round(signed[:, None] * sizes).astype(jnp.int32)
        mean, top = together((means, jax.lax.add, 0), (jnp.abs(spreads).view(jnp.int32), jax.lax.max, 0))
        levels = 2 ** ((30 - pulls.shape[1].bit_length()) // 2)  # so that n products of two fit int32
        unit = barrier(jnp.maximum(top.view(jnp.float32), 2.0**-10) / levels)
        whole = barrier(jnp.round(spreads / unit[..., None]).astype(jnp.int32))
        covariances = (whole[:, :, None] * whole[:, None]).sum(axis=-1, dtype=jnp.int32)
        return (self.given + mean).astype(jnp.float32), covariances.astype(jnp.float32), unit

    def heaviest(self, tilts: Array, may_split: Array) -> Array:
        """A bound is loosest where one attribute carries much of the variance of the tilted margins."""
        chance = chance_of(self.coin.tilted(pull(tilts, self.weights.swapaxes(0, 1)))[1])
        force = pull(tilts + 2.0**-30, jnp.abs(self.weights).swapaxes(0, 1))
        shares = barrier(jnp.where(may_split[None], jnp.maximum(chance, 2.0**-30) * force * force, 0))
        return jnp.where(shares.max(axis=1) > 0, shares.argmax(axis=1).astype(jnp.int32), -1)


def _conflict(weights: Array, slack: Array) -> Array:
    """Whether the conditions exclude each other, by the attributes whose weight is more than a slack.

    Those must take their favourable value, which no tilt can show if that is nearly certain anyway.
    """
    heavy = (sign * weights > slack[..., None] for sign in (1, -1))
    on, off = (functools.reduce(jnp.logical_or, flags.swapaxes(0, 1)) for flags in heavy)
    forced = barrier(jnp.where(on, jnp.int32(1), -off.astype(jnp.int32)))
    lost = jnp.maximum(-forced[:, None] * weights, 0).sum(axis=2, dtype=jnp.int32)
    return (lost > slack).any(axis=1)


class _Newton(NamedTuple):
    """A trust-region search for each component."""

    best: Array
    log_mass: Array
    trial: Array
    radius: Array  # relative to the largest tilt
    going: Array

    def step(self, problem: _Problem, negligible: float) -> "_Newton":
        """Go on from the trial if it is the best so far, and otherwise go most of the way back."""
        tilts, pulls = self.trial, barrier(pull(self.trial, problem.weights.swapaxes(0, 1)))
        log_mass = barrier(problem.log_mass(tilts, pulls))
        slope, curvature, unit = problem.derivatives(pulls)
        better = self.going & (log_mass < self.log_mass)
        best = jnp.where(better[:, None], tilts, self.best)
        lowest = jnp.where(better, log_mass, self.log_mass)
        radius = jnp.where(better, jnp.minimum(2 * self.radius, 4), self.radius / 4)

        # From 0, a tilt may grow until it pulls the largest weight by about 1.
        reach = radius[:, None] * jnp.maximum(tilts.max(axis=1)[:, None], 2 / (problem.largest + 1))
        room = jnp.where(problem.needed, jnp.where(slope > 0, jnp.minimum(4 * tilts, reach), reach), 0)
        change = jnp.where(room > 0, _newton(curvature, slope / unit, room * unit) / unit, 0)
        trial = jnp.where(better[:, None], jnp.clip(tilts + change, 0, 1), best + (tilts - best) / 4)
        promise = sum(round_up(-slope * change).T)
        going = self.going & (lowest > negligible) & (~better | (promise > _WORTHWHILE))
        return _Newton(best, lowest, trial, radius, going)


def _newton(curvature: Array, slope: Array, room: Array) -> Array:
    """A Newton step, damped so that no coordinate alone would move by more than its `room`.

    Gauss-Jordan elimination rounds alike in every batch, which a library's solver does not promise.
    """
    size = slope.shape[1]
    damping = jnp.where(room > 0, jnp.minimum(jnp.abs(slope) / room, 2.0**60), 2.0**60) + 2.0**-20
    damped = curvature * (1 + 2.0**-12) + damping[..., None]
    matrix = jnp.where(np.eye(size, dtype=bool)[None], damped, curvature)

    def eliminate(k: Array, system: Array) -> Array:
        row = jax.lax.dynamic_slice_in_dim(system, k, 1, 1)
        row /= jax.lax.dynamic_slice_in_dim(row, k, 1, 2)
        others = system - jax.lax.dynamic_slice_in_dim(system, k, 1, 2) * row
        return jnp.where((jnp.arange(size, dtype=k.dtype) == k)[None, :, None], row, others)

    system = jnp.concatenate([matrix, jnp.where(room > 0, -slope, 0)[..., None]], axis=2)
    return jax.lax.fori_loop(0, size, eliminate, system)[..., -1]
