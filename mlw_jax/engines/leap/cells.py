"""Sets of instances that have one label, and the components of the mixture that lie in them."""

from collections.abc import Iterable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax.concepts import DecisionList
from mlw_jax.engines.leap.chances import Coin, round_up
from mlw_jax.engines.screen import Screen

JOINT = 4
"""A component is tilted toward at most this many conditions."""


class Cells(NamedTuple):
    """Cell z has the target's node z on and the earlier nodes off. The last cell has them all off.

    A root is a cell and an outcome that is wrong in it. `outcomes` has one for each, in a row a cell.
    """

    coin: Coin
    nodes: Array  # their attributes
    place: Array  # of the first node that tests each attribute, or past the last cell if none does
    log_chance: Array  # minus infinity for the cell of a node that repeats an attribute
    outcomes: Array  # past the default where a cell has one wrong outcome fewer than others

    @staticmethod
    def of(target: DecisionList, coin: Coin, n: int, rows: int) -> "Cells":
        nodes, count = jnp.asarray(target.attributes), len(target.attributes)
        cell = np.arange(count + 1, dtype=np.int32)
        tests = jnp.arange(n, dtype=jnp.int32)[:, None] == nodes[None]
        place = jnp.min(jnp.where(tests, cell[None, :-1], count + 1), axis=1, initial=count + 1)
        is_first = place[nodes] == cell[:-1]
        earlier = (is_first[None] & (cell[None, :-1] < cell[:, None])).sum(axis=1, dtype=jnp.int32)
        own = jnp.append(jnp.where(is_first, round_up(coin.log_on), -jnp.inf), jnp.float32(0))
        labels = jnp.append(jnp.asarray(target.outputs, jnp.int32), jnp.int32(0))
        outcomes = ((rows + 1 + labels) & 1)[:, None] + np.arange(0, rows + 1, 2, dtype=np.int32)[None]
        return Cells(coin, nodes, place, own + round_up(earlier.astype(jnp.float32) * coin.log_off), outcomes)


class Components(NamedTuple):
    """Some components, one along the first axis for each.

    A component is a part of a root's cell, in which up to 32 more attributes are fixed. Each of those has a
    bit, by a table that the run keeps. Its law tilts the free attributes toward some of the conditions that
    its outcome needs.
    """

    address: Array  # the root, the bits of the attributes that are on, and of those that are off
    conditions: Array
    tilts: Array

    @property
    def root(self) -> Array:
        return self.address[..., 0]

    def fixed(self, cells: Cells, bits: Array) -> tuple[Array, Array]:
        """Which attributes are fixed, as all are at a chance of 0 or 1, and which of those are on."""
        cell = (self.root // cells.outcomes.shape[1])[:, None]
        on, off, place, bits = self.address[:, 1:2], self.address[:, 2:], cells.place[None], bits[None]
        fixed, on = (place <= cell) | (bits & (on | off) != 0), (place == cell) | (bits & on != 0)
        return fixed | (cells.coin.p == 0) | (cells.coin.p == 1), jnp.where(fixed, on, cells.coin.p == 1)

    def law(self, screen: Screen, cells: Cells, bits: Array) -> tuple[Array, Array]:
        """Each attribute's likelier value, and the chance of the other."""
        weights = [screen.weights.at[one].get(mode="promise_in_bounds") for one in self.conditions.T]
        usual, chance = cells.coin.tilted(pull(self.tilts, weights))
        fixed, on = self.fixed(cells, bits)
        return jnp.where(fixed, on, usual), jnp.where(fixed, 0, chance)


def pull(tilts: Array, weights: Iterable[Array]) -> Array:
    """The logarithm of the factor by which a component's tilts multiply the odds of each attribute."""
    first, *others = (tilts[:, k, None] * row.astype(jnp.float32) for k, row in enumerate(weights))
    return sum(others, first)


def needs(outcomes: Array, rows: int) -> Array:
    """Which conditions each outcome needs: its own row fires, and those above it are silent."""
    condition = jnp.expand_dims(jnp.arange(2 * rows, dtype=jnp.int32), range(outcomes.ndim))
    outcome = outcomes[..., None]
    return jnp.where(condition < rows, condition == outcome, condition - rows < outcome)
