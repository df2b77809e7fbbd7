"""The mixture that candidates are drawn from.

It has a component for each root. The root's law is tilted toward the least likely condition of its outcome,
and its mass is the cell's chance times that condition's bound. The parts of a root may take its place.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import arithmetic
from mlw_jax._xla.compiler import barrier, barrier_on_cpu
from mlw_jax._xla.reductions import running_totals
from mlw_jax.engines.leap import chernoff
from mlw_jax.engines.leap.cells import Cells, Components
from mlw_jax.engines.leap.chernoff import Chernoff
from mlw_jax.engines.screen import Screen

_NOT_NEEDED = 2**30


class Roots(NamedTuple):
    """The bounds of each cell, and the mass of each root."""

    bounds: Chernoff
    log_mass: Array

    @staticmethod
    def of(screen: Screen, cells: Cells) -> "Roots":
        bounds = barrier(chernoff.bounds(screen, cells))
        needed = cells.needs(jnp.arange(cells.outcomes.size, dtype=np.int32)).reshape(
            *cells.outcomes.shape, -1
        )
        best = Chernoff(jnp.where(needed, bounds.code[:, None], _NOT_NEEDED).min(axis=-1))
        log_mass = jnp.where(cells.outcomes <= screen.rows, cells.log_chance[:, None] + best.log, -jnp.inf)
        return Roots(bounds, barrier(log_mass.ravel()))

    def components(self, cells: Cells, root: Array, joint: int) -> Components:
        """These roots, each tilted toward one condition alone."""
        codes, first = self._codes(cells, root), np.arange(joint)[None] == 0
        condition = jnp.broadcast_to(codes.argmin(axis=-1).astype(jnp.int32)[:, None], (len(root), joint))
        tilts = jnp.where(first, Chernoff(codes.min(axis=-1)).tilt[:, None], 0)
        return Components(jnp.where(np.arange(3)[None] == 0, root[:, None], 0), condition, tilts)

    def binding(self, cells: Cells, whole: Components) -> Array:
        """The conditions to tilt each root toward: its present one, its row's and cell's, the least likely.

        Conditions that an outcome does not need make up the number.
        """
        codes, place = self._codes(cells, whole.root), np.arange(self.bounds.code.shape[1], dtype=np.int32)
        is_own = (place < cells.rows) | (place >= 2 * cells.rows)
        codes = jnp.where(is_own[None] & (codes < _NOT_NEEDED), -(2**30), codes)
        codes = jnp.where(place[None] == whole.conditions[:, :1], -(2**30) - 1, codes)
        return jnp.argsort(codes, axis=1)[:, : whole.conditions.shape[1]].astype(jnp.int32)

    def _codes(self, cells: Cells, root: Array) -> Array:
        return jnp.where(cells.needs(root), self.bounds.code[root // cells.outcomes.shape[1]], _NOT_NEEDED)


class Shares(NamedTuple):
    """Masses as whole numbers, so that a component is drawn with exactly the chance that is assumed of it."""

    counts: Array
    ends: Array  # their running totals
    log_unit: Array  # the mass of one

    @staticmethod
    @jax.jit
    def of(log_mass: Array) -> "Shares":
        most = 2 ** min(30 - len(log_mass).bit_length(), 20)
        top = jnp.maximum(log_mass.max(), -1e30)
        counts = jnp.where(log_mass > -jnp.inf, jnp.floor(arithmetic.exp(log_mass - top) * most) + 1, 0)
        counts = barrier(counts.astype(jnp.int32))
        return Shares(counts, running_totals(counts), top - float(np.log(most)))

    @property
    def rate(self) -> Array:
        """The chance that a trial is a candidate: the mass of all shares, the void ones too."""
        return arithmetic.exp(self.log_unit) * self._count_with_void()

    @property
    def log_rate(self) -> Array:
        """Its logarithm, which does not underflow."""
        log = self.log_unit + arithmetic.log(self._count_with_void())
        return jnp.where(self.ends[-1] > 0, log, -jnp.inf)

    def pick(self, words: Array) -> Array:
        """A component for each random word. The few words left over are void, and pick one past the last."""
        share = barrier_on_cpu((words // self._words_each()).astype(jnp.int32))
        return (self.ends[None] <= share[:, None]).sum(axis=1, dtype=jnp.int32)

    def log_mass(self, index: Array) -> Array:
        return self.log_unit + arithmetic.log(self.counts[index].astype(jnp.float32))

    def _count_with_void(self) -> Array:
        return 2.0**32 * arithmetic.reciprocal(self._words_each().astype(jnp.float32))

    def _words_each(self) -> Array:
        return np.uint32(2**32 - 1) // jnp.maximum(self.ends[-1], 2).astype(jnp.uint32)
