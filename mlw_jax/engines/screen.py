"""A frozen hypothesis as integer inequalities, rounded outward so that no mistake can slip past them.

Integer sums are exact, so the answers do not depend on the device or on the shape of a batch.
"""

from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core.arithmetic import power_of_two
from mlw_jax._core.arrays import Whole
from mlw_jax._core.capabilities import Capabilities
from mlw_jax._core.counts import Count
from mlw_jax._core.protocols import HasRows, State
from mlw_jax._core.pytrees import Frozen, static
from mlw_jax._xla import platforms
from mlw_jax._xla.compiler import barrier_if_large, fresh_buffer
from mlw_jax._xla.reductions import largest, together
from mlw_jax.engines.pace import Pace
from mlw_jax.engines.runs import Job

_AT_ONCE = 8  # this many sums share one pass over the instances
_BITS = 29  # the magnitudes in one inequality sum to about 2^29 at most, so that two such sums fit int32


class Suspect(NamedTuple):
    """A trial that may be a mistake, if `present`. Its outcome is -1 where the screen leaves several."""

    present: Array
    x: Array
    y: Array
    outcome: Array

    @staticmethod
    def none(n: int) -> "Suspect":
        return Suspect(jnp.bool_(False), jnp.zeros(n, bool), jnp.int32(0), jnp.int32(-1))


class Sighting(NamedTuple):
    """Some trials, and the environment's position after them. All are clean, unless the last is a suspect."""

    position: State
    trials: Count | Array
    suspect: Suspect


class Screen(Frozen):
    """For a learner of R rows, 2R conditions `weights[k] @ x >= least[k]`.

    Condition i holds whenever row i fires, and condition R + i whenever it is silent. Only near a threshold
    can both hold. Outcome i is "row i is the first that fires", and outcome R is the default.
    Leap may append some `extra` conditions, which are about the target.
    """

    weights: Array
    least: Array
    nonnegative: bool = static()  # the rows have no negative weight in any state, and a positive threshold
    extra: int = static()

    def __init__(self, weights: Array, least: Array, nonnegative: bool = False, extra: int = 0) -> None:
        self._set(weights=weights, least=least, nonnegative=nonnegative, extra=extra)

    @staticmethod
    @jax.jit
    def of(learner: Any, can: Capabilities, state: State, width: Whole | None = None) -> "Screen":
        """If the state is padded, `width` is its true number of attributes."""
        if width is None:
            weights, threshold = learner.rows(state)
        else:
            weights, threshold = learner.rows(state, n=width)
            weights = jnp.where(jnp.arange(weights.shape[1], dtype=jnp.int32)[None] < width, weights, 0)
        (rows, n), nonnegative = weights.shape, can.nonnegative_rows
        usual = 2.0**-20 * (n / 16 + 64)  # allows for a float32 sum in any order
        errors = learner.rounding(state) if can.rounding else (usual, usual)
        weights = fresh_buffer(jnp.float32(weights))
        threshold = jnp.broadcast_to(jnp.float32(threshold), (rows,))
        weight_error, threshold_error = jnp.abs(weights) * errors[0], jnp.abs(threshold) * errors[1]
        extent = jnp.abs(threshold) + threshold_error

        # Where no weight is negative, one that fires alone may as well equal the threshold. Not so under a
        # tiny threshold: scaling up to it would magnify the entries that only stand for a sign.
        if nonnegative:  # the errors of such rows are too small to matter to the scale
            monotone, cap = jnp.ones(rows, bool), 2 * extent[:, None]
            scale = _scale(jnp.minimum(weights, cap), cap[:, 0], extent)
        else:
            weight_error = fresh_buffer(weight_error)
            monotone = (largest(weight_error - weights) == 0) & (threshold - threshold_error > 2.0**-40)
            cap = jnp.where(monotone, 2 * extent, jnp.inf)[:, None]
            sizes = jnp.minimum(jnp.abs(weights) + weight_error, cap)
            scale = _scale(sizes, jnp.maximum(largest(sizes), extent), extent)
        scale = scale[None, :, None]

        # A row may fire if its high weights reach its low threshold, and may be silent in the opposite case.
        side = jnp.array([1, -1], jnp.int32)[:, None, None]
        fires, sign = side == 1, side.astype(jnp.float32)
        edge = threshold[None, :, None] - sign * threshold_error[None, :, None]
        least = 1 - _round_up(-edge, scale) if can.strict_rows else _round_up(edge, scale)
        high = _round_up(sign * jnp.minimum(weights[None] + sign * weight_error[None], cap[None]), scale)
        high = side * jnp.minimum(side * high, jnp.where(monotone[None, :, None], least, 2**30))
        least = jnp.where(fires, least, 1 - least).ravel()
        return Screen(barrier_if_large(high.reshape(2 * rows, n)), least, nonnegative)

    @staticmethod
    def blank(job: Job, state: State) -> "Screen":
        """A placeholder of the right shape."""
        rows, n = jax.eval_shape(lambda: jnp.asarray(cast(HasRows, job.learner).rows(state)[0])).shape
        weights = jnp.zeros((2 * rows, n), jnp.int32)
        return Screen(weights, weights[:, 0], job.can.nonnegative_rows)

    def renewed(self, stale: Array, job: Job, state: State, pace: Pace) -> "Screen":
        def renew(old: Screen) -> Screen:
            new, own = Screen.of(job.learner, job.can, state, job.width), 2 * self.rows
            return new.extended(old.weights[own:], old.least[own:]) if self.extra else new

        return pace.skip_unless(stale, renew, self)

    def extended(self, weights: Array, least: Array) -> "Screen":
        return Screen(jnp.vstack([self.weights, weights]), jnp.append(self.least, least), extra=len(least))

    @property
    def rows(self) -> int:
        return (len(self.least) - self.extra) // 2

    def margins(self, xs: Array) -> Array:
        """By how much each instance meets each condition.

        These are masked sums, since on a CPU an int8 dot product is 10 times as slow, and packed bits 40.
        """
        xs, conditions = fresh_buffer(xs), len(self.least)
        if conditions > 2 * _AT_ONCE or platforms.current() != "cpu":
            return jnp.where(xs[:, None], self.weights[None], 0).sum(-1, dtype=jnp.int32) - self.least[None]
        # Many wide instances go in pairs, so that a weight is loaded half as often.
        parts = jnp.split(xs, 2 if len(xs) >= 16 and len(xs) % 2 == 0 and xs.shape[1] > 512 else 1)
        terms = [(jnp.where(part, row[None], 0), jax.lax.add, 0) for row in self.weights for part in parts]
        sums = [one for i in range(0, len(terms), _AT_ONCE) for one in together(*terms[i : i + _AT_ONCE])]
        return jnp.stack(sums).reshape(conditions, -1).T - self.least[None]

    def is_wrong(self, labels: Array) -> Array:
        """Which outcomes are mistakes, for each label."""
        return (self.rows - jnp.arange(self.rows + 1, dtype=jnp.int32))[None] & 1 != labels[:, None]

    def first_wrong_outcome(self, margins: Array, labels: Array) -> Array:
        """For each instance, the first outcome that is possible and wrong, or R + 1 if it is surely right."""
        outcomes = jnp.arange(self.rows + 1, dtype=jnp.int32)[None]
        may_fire = jnp.pad(margins[:, : self.rows] >= 0, [(0, 0), (0, 1)], constant_values=True)
        must_fire = jnp.min(
            jnp.where(margins[:, self.rows : 2 * self.rows] < 0, outcomes[:, :-1], self.rows), axis=1
        )
        suspect = may_fire & (outcomes <= must_fire[:, None]) & self.is_wrong(labels)
        return jnp.min(jnp.where(suspect, outcomes, self.rows + 1), axis=1)

    def outcome(self, margins: Array) -> Array:
        """The one outcome that an instance can have, or -1."""
        row = jnp.arange(self.rows, dtype=jnp.int32)
        may_fire, may_be_silent = margins[: self.rows] >= 0, margins[self.rows : 2 * self.rows] >= 0
        code = jnp.min(jnp.where(may_fire, 2 * row + may_be_silent, 2 * self.rows))
        return jnp.where(code & 1, -1, code >> 1)

    def suspects(self, margins: Array, labels: Array) -> Array:
        """Which instances may be mistakes."""
        return self.first_wrong_outcome(margins, labels) <= self.rows

    def is_suspect(self, margins: Array, label: Array) -> Array:
        """`suspects` for one instance. For a few rows, a set of outcomes is the bits of a word."""
        if len(margins) > 30:
            return self.suspects(margins[None], label[None])[0]
        fails = jnp.where(margins < 0, 1 << np.arange(len(margins), dtype=np.int32), 0).sum(dtype=jnp.int32)
        cannot_fire = fails & ((1 << self.rows) - 1)
        must_fire = (fails >> self.rows) | (1 << self.rows)
        possible = ~cannot_fire & (must_fire ^ (must_fire - 1))  # up to the first that must
        says_one = sum(1 << outcome for outcome in range(self.rows - 1, -1, -2))
        return (possible & (says_one ^ -label)) != 0


def _scale(weights: Array, bound: Array, threshold: Array) -> Array:
    """For each row of magnitudes within a bound, a power of two that brings their sum just below 2^29."""
    above_largest = (bound.view(jnp.int32) >> 23) - 126
    coarse = _BITS - weights.shape[1].bit_length() - above_largest
    trial = power_of_two(coarse)
    total = _round_up(weights, trial[:, None]).sum(axis=1, dtype=jnp.int32) + _round_up(threshold, trial)
    return power_of_two(coarse + jax.lax.clz(total) - (32 - _BITS))


def _round_up(values: Array, scale: Array) -> Array:
    """`ceil(values * scale)`, even where the product underflows."""
    rounded = jnp.ceil(values * scale).astype(jnp.int32)
    return jnp.where(values > 0, jnp.maximum(rounded, 1), rounded)
