"""Finer components, for a state that keeps rejecting its candidates.

The heaviest roots are tilted jointly, and then split in two on their heavy attributes, again and again. The
parts outlive the state: after a mistake they only need new tilts and masses, and get them when their root is
again among the heaviest. So a run that takes small steps pays for each split once.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core.pytrees import Tree, select, take
from mlw_jax._xla.compiler import barrier
from mlw_jax.engines.leap import joint
from mlw_jax.engines.leap.cells import JOINT, Cells, Components
from mlw_jax.engines.leap.mixture import Roots
from mlw_jax.engines.screen import Screen

AT_ONCE = 8
"""The components that are tilted together."""

_CAPACITY, _BITS = 256, 32
_NEAR = 2.0  # a component within this many powers of e of the heaviest is refined along with it
_NEGLIGIBLE = -45.0  # the logarithm of a mass that yields no candidate in the longest run
_WHOLE, _FRESH, _STALE = np.arange(3, dtype=np.int32)


class _Choice(NamedTuple):
    """`AT_ONCE` components, by their places in `Parts.masses`. One that is to be split comes twice."""

    places: Array
    taken: Array  # false where there were too few to choose from
    second: Array  # this is a component's second place, which may become a new part
    revisiting: Array  # they are stale parts, and none is split
    more: Array  # heavy roots have stale parts beyond these


class Parts(NamedTuple):
    """A table of components. Those of one root cover it, and a vacant row has the root -1."""

    components: Components
    log_mass: Array  # infinite while it is stale
    heaviest: Array  # the attribute to split on, or -1
    owners: Array  # the attribute that has each bit, or -1
    bits: Array  # the bit that each attribute has, or 0
    status: Array  # of each root: without parts, with fresh parts only, or with a stale one
    inherited: Array  # some parts were made for an earlier state
    final: Array  # nothing more can be split

    @staticmethod
    def none(screen: Screen, cells: Cells) -> "Parts":
        shape, no = (_CAPACITY, min(screen.rows + screen.extra // 2, JOINT)), jnp.bool_(False)
        vacant = jnp.full((_CAPACITY, 3), -1, jnp.int32)
        return Parts(
            Components(vacant, jnp.zeros(shape, jnp.int32), jnp.zeros(shape, jnp.float32)),
            log_mass=jnp.zeros(_CAPACITY, jnp.float32),
            heaviest=jnp.zeros(_CAPACITY, jnp.int32),
            owners=jnp.full(_BITS, -1, jnp.int32),
            bits=jnp.zeros_like(cells.place),
            status=jnp.full(cells.outcomes.size, _WHOLE),
            inherited=no,
            final=no,
        )

    def masses(self, roots: Roots, current: Array | bool) -> Array:
        """Of all roots and then all parts. If the table is `current`, fresh parts take their root's place."""
        root, replaced = self.components.root, current & (self.status == _FRESH)
        in_use = (root >= 0) & replaced[jnp.maximum(root, 0)]
        whole = jnp.where(replaced, -jnp.inf, roots.log_mass)
        return jnp.concatenate([whole, jnp.where(in_use, self.log_mass, -jnp.inf)])

    def at(self, index: Array, roots: Roots, cells: Cells) -> Components:
        """The components at these places of `masses`."""
        count = len(roots.log_mass)
        whole = roots.components(cells, jnp.minimum(index, count - 1), self.components.tilts.shape[1])
        part = take(self.components, jnp.clip(index - count, 0, _CAPACITY - 1))
        return select(index[:, None] < count, whole, part)

    @jax.jit
    def refined(
        self, current: Array, roots: Roots, screen: Screen, cells: Cells, negligible: float = _NEGLIGIBLE
    ) -> "Parts":
        """Bring the heavy roots' parts up to date or, if they are, split the heaviest components.

        The table is `current` if the state has not changed since the last call.
        """
        parts = self._replace(
            log_mass=jnp.where(current, self.log_mass, jnp.inf),
            status=jnp.where(current | (self.status == _WHOLE), self.status, _STALE),
            inherited=jnp.where(current, self.inherited, self.components.root[0] >= 0),
        )

        def refine(carry: tuple[Array, Parts]) -> tuple[Array, Parts]:
            choice = carry[1]._choose(roots)
            return choice.more, carry[1]._refine(choice, roots, screen, cells, negligible)

        return jax.lax.while_loop(lambda carry: carry[0], refine, (jnp.bool_(True), parts))[1]

    def _choose(self, roots: Roots) -> _Choice:
        """The stale parts of the heaviest roots if those are heavy, and otherwise the heaviest components."""
        root = self.components.root
        stale = jnp.where((root >= 0) & (self.log_mass == jnp.inf), roots.log_mass[root], -jnp.inf)
        stale = jnp.pad(stale, (len(roots.log_mass), 0), constant_values=-jnp.inf)
        can_grow = jnp.concatenate([self.status == _WHOLE, self.heaviest >= 0])
        growing = jnp.where(can_grow, self.masses(roots, True), -jnp.inf)
        heavy = growing.max() - _NEAR
        revisiting = stale.max() > heavy
        masses, index = jax.lax.top_k(jnp.where(revisiting, stale, growing), AT_ONCE + 1)

        place = np.arange(AT_ONCE, dtype=np.int32)
        rank = jnp.where(revisiting, place, place // 2)
        taken = jnp.where(revisiting, masses[rank] > -jnp.inf, (masses[rank] > heavy) & ~self._is_full())
        second, more = ~revisiting & (place % 2 == 1), revisiting & (masses[-1] > heavy)
        return barrier(_Choice(index[rank], taken, second, revisiting, more))

    def _refine(
        self, choice: _Choice, roots: Roots, screen: Screen, cells: Cells, negligible: float
    ) -> "Parts":
        """A root gets one part that is all of it. A part is split, if its attribute can get a bit."""
        row = choice.places - len(roots.log_mass)
        is_root, old = row < 0, self.at(choice.places, roots, cells)
        asking = jnp.where(choice.taken & ~choice.revisiting & ~is_root, self.heaviest[row], -1)
        owners = _give_bits(self.owners, barrier(asking))
        bits = barrier(_bits_of(owners, len(self.bits)))
        bit = jnp.where(asking >= 0, bits[asking], 0)

        # The half with the attribute off keeps the row, and the half with it on is added.
        split = jnp.where(np.arange(3)[None] == jnp.where(choice.second, 1, 2)[:, None], bit[:, None], 0)
        conditions = jnp.where(is_root[:, None], roots.binding(cells, old), old.conditions)
        new = barrier(Components(old.address | split, conditions, old.tilts))
        added = choice.taken & choice.second & (is_root | (bit != 0))
        end = (self.components.root >= 0).sum(dtype=jnp.int32) + _count_before(added)
        rows = barrier(jnp.where(added, end, jnp.where(choice.taken & ~choice.second & ~is_root, row, -1)))

        may_split = (bits != 0) | (owners[-1] < 0)
        tilted = joint.improve(new, rows >= 0, screen, cells, bits, may_split, negligible)
        tables = self.components, self.log_mass, self.heaviest
        values = new._replace(tilts=tilted.tilts), tilted.log_mass, tilted.heaviest
        components, log_mass, heaviest = _written(tables, rows, values)

        # When there is no room to grow, parts that were made for other states make way.
        anew = ~choice.revisiting & self.inherited & (self._is_full() | (owners[-1] >= 0))
        components = components._replace(address=barrier(jnp.where(anew, -1, components.address)))
        own = components.root[None] == jnp.arange(len(self.status), dtype=jnp.int32)[:, None]
        status = jnp.where(own, jnp.where(log_mass == jnp.inf, _STALE, _FRESH)[None], _WHOLE).max(axis=1)
        owners, final = jnp.where(anew, -1, owners), ~anew & (rows < 0).all()
        return Parts(components, log_mass, heaviest, owners, bits, status, self.inherited & ~anew, final)

    def _is_full(self) -> Array:
        return self.components.root[-(AT_ONCE // 2)] >= 0


def _written(tables: Tree, rows: Array, values: Tree) -> Tree:
    """With the values in those `rows` that are not -1. A scatter would be a loop for each table on a CPU."""
    hits = rows[None] == jnp.arange(_CAPACITY, dtype=jnp.int32)[:, None]
    writer = barrier(jnp.where(hits, np.arange(AT_ONCE, dtype=np.int32)[None], -1).max(axis=1))

    def write(table: Array, new: Array) -> Array:
        written = jnp.expand_dims(writer >= 0, range(1, table.ndim))
        return jnp.where(written, new[jnp.maximum(writer, 0)], table)

    return jax.tree.map(write, tables, values)


def _give_bits(owners: Array, asking: Array) -> Array:
    """The owners of the bits, after each asking attribute that has none has got one, while any is free."""
    repeats = ((asking[:, None] == asking[None]) & np.tri(AT_ONCE, k=-1, dtype=bool)).any(axis=1)
    new = barrier((asking >= 0) & ~repeats & ~(asking[:, None] == owners[None]).any(axis=1))
    places = (owners >= 0).sum(dtype=jnp.int32) + _count_before(new)
    gets = new[None] & (places[None] == np.arange(_BITS, dtype=np.int32)[:, None])
    return barrier(jnp.maximum(owners, jnp.where(gets, asking[None], -1).max(axis=1)))


def _bits_of(owners: Array, n: int) -> Array:
    owns = jnp.arange(n, dtype=jnp.int32)[:, None] == owners[None]
    return jnp.where(owns, (1 << np.arange(_BITS)).astype(np.int32)[None], 0).sum(axis=1, dtype=jnp.int32)


def _count_before(flags: Array) -> Array:
    return (flags[None] & np.tri(AT_ONCE, k=-1, dtype=bool)).sum(axis=1, dtype=jnp.int32)
