"""Sets of instances that have one label, and the components of the mixture that lie in them."""

import abc
from collections.abc import Iterable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core.pytrees import Frozen, static
from mlw_jax.engines.leap.chances import Coin
from mlw_jax.engines.screen import Screen

JOINT = 4
"""A component is tilted toward at most this many conditions."""


class Cells(Frozen, abc.ABC):
    """A partition of the instances, in which a cell fixes some of the `nodes` and has one label.

    A root is a cell and an outcome that is wrong in it. `outcomes` has one for each, in a row a cell.
    """

    coin: Coin
    nodes: Array  # attributes
    place: Array  # of the first node that is each attribute, or past the last cell if none is
    log_chance: Array  # of what a cell fixes, and minus infinity if a repeated attribute leaves it empty
    outcomes: Array  # past the default where a cell has one wrong outcome fewer than others
    rows: int = static()  # the learner's

    def __init__(self, coin: Coin, nodes: Array, labels: Array, n: int, rows: int) -> None:
        order = jnp.arange(len(nodes), dtype=np.int32)
        tests = jnp.arange(n, dtype=jnp.int32)[:, None] == nodes[None]
        place = jnp.min(jnp.where(tests, order[None], len(labels)), axis=1, initial=len(labels))
        outcomes = ((rows + 1 + labels) & 1)[:, None] + np.arange(0, rows + 1, 2, dtype=np.int32)[None]
        self._set(coin=coin, nodes=nodes, place=place, outcomes=outcomes, rows=rows)

        fixed, on = self.fixes(jnp.arange(len(labels), dtype=jnp.int32)[:, None], order[None])
        first = self.is_first[None]
        log_chance = coin.of_attributes(nodes).log_chance(on & first, fixed & ~on & first)
        self._set(log_chance=jnp.where((on & ~first).any(axis=1), -jnp.inf, log_chance))

    @property
    def is_first(self) -> Array:
        """Which nodes do not repeat an attribute."""
        return self.place[self.nodes] == np.arange(len(self.nodes), dtype=np.int32)

    @abc.abstractmethod
    def fixes(self, cell: Array, place: Array) -> tuple[Array, Array]:
        """Whether a cell fixes the node at a place, and whether it has it on."""

    @abc.abstractmethod
    def sum_if_on(self, terms: Array) -> Array:
        """For each cell, the sum of the terms of the nodes that it has on."""

    @abc.abstractmethod
    def sum_if_free(self, terms: Array, start: Array) -> Array:
        """For each cell, `start` plus the terms of the nodes that it leaves free."""

    def screen(self, screen: Screen) -> Screen:
        """With any conditions of the cells' own."""
        return screen

    def needs(self, root: Array) -> Array:
        """Which conditions each root needs: its own row fires, and those above it are silent."""
        condition = jnp.arange(2 * self.rows, dtype=jnp.int32)[None]
        outcome = self.outcomes.ravel()[root][:, None]
        return jnp.where(condition < self.rows, condition == outcome, condition - self.rows < outcome)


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
        on, off, bits = self.address[:, 1:2], self.address[:, 2:], bits[None]
        by_cell, on_in_cell = cells.fixes(cell, cells.place[None])
        fixed, on = by_cell | (bits & (on | off) != 0), on_in_cell | (bits & on != 0)
        return fixed | (cells.coin.p == 0) | (cells.coin.p == 1), jnp.where(fixed, on, cells.coin.p == 1)

    def law(self, screen: Screen, cells: Cells, bits: Array) -> tuple[Array, Array]:
        """Each attribute's likelier value, and the odds of the other."""
        weights = [screen.weights.at[one].get(mode="promise_in_bounds") for one in self.conditions.T]
        usual, odds = cells.coin.tilted(pull(self.tilts, weights))
        fixed, on = self.fixed(cells, bits)
        return jnp.where(fixed, on, usual), jnp.where(fixed, 0, odds)


def pull(tilts: Array, weights: Iterable[Array]) -> Array:
    """The logarithm of the factor by which a component's tilts multiply the odds of each attribute."""
    first, *others = (tilts[:, k, None] * row.astype(jnp.float32) for k, row in enumerate(weights))
    return sum(others, first)
