"""What a run can record beside its counts: its mistaken trials, its states along the way, and a loss.

A record is written at one place of a buffer, or past its end where there is nothing to write. So no turn
copies a buffer, even under vmap.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import arithmetic, display
from mlw_jax._core.arrays import Integers
from mlw_jax._core.counts import CHECKPOINTS, Count
from mlw_jax._core.protocols import State

LOSSES = ("absolute", "square", "log")

_WORD = 32
_LEAST_CHANCE = 2.0**-24  # float32 cannot tell a probability closer than this to 1 from 1


@display.state
class Trace(NamedTuple):
    """The mistaken trials of a run, in order: their numbers from 1, and what the learner was given."""

    trials: Integers
    xs: Any
    ys: Integers


class TraceBuffer(NamedTuple):
    """A row of words a mistake: the two digits of its trial, its label, and its instance."""

    rows: Array

    @classmethod
    def empty(cls, mistakes: int, n: int) -> "TraceBuffer":
        words = jax.eval_shape(cls._packed, np.zeros(n, bool)).size
        return cls(jnp.zeros((mistakes, 3 + words), jnp.int32))

    def add(self, mistake: Array, earlier: Count, trial: Count, x: Array, y: Array) -> "TraceBuffer":
        row = jnp.append(jnp.stack([*trial, jnp.int32(y)]), self._packed(x))
        place = jnp.where(mistake, Count.of(0).gap_to(earlier), len(self.rows))
        return type(self)(self.rows.at[place].set(row, mode="drop"))

    def read(self, mistakes: int, n: int) -> Trace:
        """On the host. It may have been written with more attributes than n."""
        rows = np.asarray(self.rows)[:mistakes]
        return Trace(
            np.asarray(Count(*rows.T[:2]).value()), self._unpacked(rows[:, 3:], n), rows[:, 2].copy()
        )

    @staticmethod
    def _packed(x: Array) -> Array:
        planes = jnp.pad(x.astype(bool), (0, -len(x) % _WORD)).reshape(_WORD, -1)
        return jnp.asarray(sum(plane.astype(jnp.int32) << bit for bit, plane in enumerate(planes)))

    @staticmethod
    def _unpacked(words: Integers, n: int) -> Any:
        xs, length = np.empty((len(words), n), bool), words.shape[1]
        for bit, start in enumerate(range(0, n, length)):
            xs[:, start : start + length] = words[:, : n - start] >> bit & 1
        return xs


class RealTraceBuffer(TraceBuffer):
    """With a word for each attribute."""

    @staticmethod
    def _packed(x: Array) -> Array:
        return x.astype(jnp.float32).view(jnp.int32)

    @staticmethod
    def _unpacked(words: Integers, n: int) -> Any:
        return words[:, :n].copy().view(np.float32)


class Snapshots(NamedTuple):
    """The state at each of the first `CHECKPOINTS`, where it has `changed` since the one before."""

    states: State
    changed: Array

    @staticmethod
    def of(first: State, count: int) -> "Snapshots":
        states = jax.tree.map(lambda leaf: jnp.stack([leaf]).repeat(count, axis=0), first)
        return Snapshots(states, jnp.arange(count) == 0)

    def add(self, changed: Array, trial: Count, state: State) -> "Snapshots":
        place = jnp.where(changed, Count.of(CHECKPOINTS).below(trial).sum(dtype=jnp.int32), len(CHECKPOINTS))
        return jax.tree.map(
            lambda all, one: all.at[place].set(one, mode="drop"), self, Snapshots(state, changed)
        )


class LossSum(NamedTuple):
    """A sum of two float32s, of which the second holds what the first has lost to rounding."""

    high: Any
    low: Any

    def add(self, kind: str, probability: Array, y: Array) -> "LossSum":
        probability = jnp.float32(probability)
        right, wrong = (jnp.where(y == side, probability, 1 - probability) for side in (1, 0))
        least = jnp.maximum(right, _LEAST_CHANCE)
        log = arithmetic.log_ratio(jnp.minimum(wrong, 1 - _LEAST_CHANCE), least)
        loss = {"absolute": wrong, "square": wrong * wrong, "log": log}[kind]
        term = jnp.where((right >= 0) & (wrong >= 0), loss, jnp.nan) + self.low
        high = self.high + term
        return LossSum(high, term - (high - self.high))  # Kahan's summation

    def value(self) -> Any:
        """As float64, on the host."""
        return np.asarray(self.high, float) + np.asarray(self.low, float)
