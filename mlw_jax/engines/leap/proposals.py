"""The mixture that candidates are drawn from.

Instances are split into cells, each with some attributes fixed and so with a known label. A component is a
cell and a wrong outcome. Its law tilts the free attributes toward that outcome's least likely condition, and
its mass is the cell's chance times that condition's bound. The first cells are those of the target's nodes:
cell z has the earlier nodes off and node z on. While a state keeps rejecting, the heaviest is split.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax.concepts.decision_list import DecisionList
from mlw_jax.engines.leap import chernoff
from mlw_jax.engines.leap.chernoff import FREE, Coin
from mlw_jax.engines.screen import Screen
from mlw_jax.pytrees import apart, when
from mlw_jax.reductions import largest, place_of_largest


class Proposals(NamedTuple):
    """A row a cell, and a column an outcome. The rows past `length` are vacant."""

    cells: Array
    log_mass: Array
    condition: Array
    tilt: Array
    ticket_ends: Array  # running totals of the masses, each rounded up to a whole number of tickets
    log_ticket: Array  # the mass of one ticket
    length: Array  # 0 until the mixture is built
    final: Array  # no further split is possible

    @staticmethod
    def blank(screen: Screen, target: DecisionList) -> "Proposals":
        n = screen.weights.shape[1]
        shape = (2 * len(target.attributes) + 2 + min(max(2**22 // n, 16), 234), screen.rows + 1)
        floats, integers = jnp.zeros(shape, jnp.float32), jnp.zeros(shape, jnp.int32)
        cells, zero, no = jnp.zeros((shape[0], n), jnp.int8), jnp.int32(0), jnp.bool_(False)
        return Proposals(cells, floats, integers, floats, integers.ravel(), jnp.float32(0), zero, no)

    @property
    def built(self) -> Array:
        return self.length > 0

    def cleared(self, condition: Array) -> "Proposals":
        return self._replace(length=jnp.where(condition, 0, self.length), final=self.final & ~condition)

    @property
    def rate(self) -> Array:
        """The chance that a trial is a candidate: the mass of all tickets, the void ones too."""
        return jnp.exp(self.log_ticket) * (2.0**32 / self._words_per_ticket().astype(jnp.float32))

    @property
    def direct(self) -> Array:
        """Until the mixture is built, and while it is too heavy to help, every trial is drawn as it comes."""
        return ~self.built | (self.rate > 0.5)

    def pick(self, words: Array) -> tuple[Array, Array]:
        """A component for each random word, and whether it is void, as the few words left over are."""
        ticket = (words // self._words_per_ticket()).astype(jnp.int32)
        index = jnp.searchsorted(self.ticket_ends[:-1], ticket, side="right", method="compare_all")
        return index, (ticket >= self.ticket_ends[-1]) & ~self.direct

    def _words_per_ticket(self) -> Array:
        return np.uint32(2**32 - 1) // jnp.maximum(self.ticket_ends[-1], 2).astype(jnp.uint32)

    @jax.jit
    def refine(self, screen: Screen, coin: Coin, target: DecisionList) -> "Proposals":
        """Split all instances by the target's nodes or, after that, the heaviest cell by one attribute."""
        capacity, n = self.cells.shape
        nodes = jnp.append(target.attributes, jnp.int32(0))  # one spare link, so that there is a first
        link = jnp.arange(len(nodes), dtype=jnp.int32)
        log_mass = jnp.where(self.built, self.log_mass, -jnp.inf)
        heaviest, outcome = jnp.divmod(place_of_largest(log_mass), screen.rows + 1)

        parent = apart(jnp.where(self.built, self.cells[heaviest], FREE))
        attribute, helps = when(
            self.built, lambda _: _most_telling(screen, parent, outcome), (jnp.int32(0), jnp.bool_(False))
        )
        final = self.built & ~(helps & (self.length + len(nodes) < capacity))
        chain = jnp.where(self.built, attribute, nodes)
        wanted = link < jnp.where(self.built, ~final, len(nodes) - 1)
        place = jnp.full(n, len(nodes), jnp.int32).at[chain].min(jnp.where(wanted, link, len(nodes)))
        used = place[chain] == link  # a repeated attribute counts once

        child = jnp.arange(len(nodes) + 1, dtype=jnp.int32)
        in_chain = (place < len(nodes)) & (place[None] <= child[:, None])
        cells = jnp.where(in_chain, place[None] == child[:, None], parent[None])
        logs, tilts = chernoff.chain_bounds(screen, coin, cells[-1], chain, used)
        needed = jnp.where(_needs(screen.rows)[None], logs[:, None], jnp.inf)
        condition = needed.argmin(axis=-1).astype(jnp.int32)
        possible = jnp.append(used, True)[:, None] & screen.is_wrong(target(cells == 1))
        masses = jnp.where(possible, coin.log_chance(cells)[:, None] + needed.min(axis=-1), -jnp.inf)

        start = jnp.maximum(self.length, 1)

        def put(table: Array, rows: Array) -> Array:
            """The last child takes its parent's place, and the others go at the end."""
            table = jax.lax.dynamic_update_slice_in_dim(table, rows[:-1], start, 0)
            return jax.lax.dynamic_update_slice_in_dim(table, rows[-1:], heaviest, 0)

        log_mass = put(log_mass, masses)
        return Proposals(
            put(self.cells, cells),
            log_mass,
            put(self.condition, condition),
            put(self.tilt, jnp.take_along_axis(tilts, condition, axis=1)),
            *_tickets(log_mass.ravel()),
            length=start + jnp.where(self.built, masses[0].max() > -jnp.inf, len(nodes) - 1),
            final=final,
        )


def _needs(rows: int) -> Array:
    """Which conditions each outcome needs: its own row fires, and those above it are silent."""
    return jnp.asarray(np.hstack([np.eye(rows + 1, rows), np.tri(rows + 1, rows, -1)]).astype(bool))


def _most_telling(screen: Screen, cell: Array, outcome: Array) -> tuple[Array, Array]:
    """The free attribute that can use up the largest share of a needed condition's slack, if there is one."""
    slack = jnp.maximum(chernoff.slack(screen, cell), 0).astype(jnp.float32)
    reach = jnp.where(_needs(screen.rows)[outcome], 1 / (slack + 1), 0)
    shares = jnp.abs(screen.weights).astype(jnp.float32) * reach[:, None]
    shares = jnp.where(cell[None] == FREE, shares, 0)
    return place_of_largest(shares) % len(cell), largest(shares.ravel()) > 0


def _tickets(log_mass: Array) -> tuple[Array, Array]:
    """Whole masses, so that a component is drawn with exactly the chance that is assumed of it."""
    most = 2 ** min(30 - len(log_mass).bit_length(), 20)
    top = jnp.maximum(log_mass.max(), -1e30)
    tickets = jnp.where(log_mass > -jnp.inf, jnp.floor(jnp.exp(log_mass - top) * most) + 1, 0)
    return jnp.cumsum(tickets.astype(jnp.int32), dtype=jnp.int32), top - float(np.log(most))
