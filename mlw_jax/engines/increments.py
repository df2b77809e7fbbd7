"""The trials of a walk that redraws few bits, at a cost that follows the redraws and not the width.

The screen's margins and the target's sums are integers, so to follow them change by change gives exactly the
same numbers. A CPU does that in a tight loop, and lanes in lockstep by prefix sums over many steps at once.

Such a walk has `bits_redrawn`; `redraws(state)`, the distinct attributes that `step(state)` sets and their
values; and `jump(state, trials, x)`, the state after so many steps of which the last gave x. Its state has
the last `instance`, on which neither `redraws` nor `flips` depends.

If it picks the attributes by Floyd's algorithm, `proposals(state)` gives the draws, their values, and the
values of their substitutes. Those are the last attributes, in order.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core.capabilities import member, offers
from mlw_jax._core.parts import noise_of
from mlw_jax._core.protocols import State
from mlw_jax._xla.compiler import barrier, entry, transposed, when, with_entry
from mlw_jax._xla.reductions import first
from mlw_jax.engines import labels
from mlw_jax.engines.pace import Pace
from mlw_jax.engines.runs import Job
from mlw_jax.engines.screen import Screen, Sighting, Suspect
from mlw_jax.engines.trials import is_flipped

_AT_ONCE = 256  # redraws, whose prefix sums are taken together
_MOST_IN_LOCKSTEP = 16  # bits of a step. With more, a turn would have too few trials

_DRAWN_TOGETHER = 2048  # redraws, for the tight loop
_VALUE, _SUBSTITUTE, _FLIP = 1, 2, 4
_WIDEST = 20  # sums. XLA makes one kernel of a loop only if its body touches under 1,024 bytes


def applies(job: Job, pace: Pace) -> bool:
    if not job.can.redraws or job.can.corrupts:
        return False
    sums, redrawn = labels.count_sums(job.target), member(job.environment, "bits_redrawn")
    is_few = redrawn <= pace.pick(alone=_AT_ONCE, lockstep=_MOST_IN_LOCKSTEP)
    return is_few and sums is not None and sums <= labels.MAX_SUMS


class _Walk(NamedTuple):
    """What holds throughout a turn."""

    job: Job
    position: State
    screen: Screen
    label: Callable[[Array], Array]
    columns: Array  # for each attribute, its weights in the screen's margins and then in the target's sums

    @property
    def redrawn(self) -> int:
        return member(self.job.environment, "bits_redrawn")

    @property
    def proposes(self) -> bool:
        """Whether repeats are left to the tight loop, which sees them at a glance."""
        return self.redrawn > 1 and offers(self.job.environment, "proposals")

    def after(self, trials: Array, x: Array) -> State:
        return member(self.job.environment, "jump")(self.position, trials, x)

    def ahead(self, ask: Callable[[State], State], trials: Array) -> State:
        return jax.vmap(lambda trial: ask(self.after(trial, self.position.instance)))(trials)

    def flips(self, trials: Array) -> Array:
        return self.ahead(functools.partial(is_flipped, self.job), trials)

    def judged(self, sums: Array, flipped: Array) -> tuple[Array, Array]:
        """Whether the instance with these sums may be a mistake, and its label."""
        margins, own = jnp.split(sums, [len(self.screen.least)])
        y = self.label(own) ^ flipped
        return self.screen.is_suspect(margins, y), y


class _Stop(NamedTuple):
    """The last of some trials."""

    trials: Array
    x: Array
    sums: Array
    flipped: Array


def follow(
    job: Job, pace: Pace, position: State, screen: Screen, stage: Array | None, most: Array
) -> Sighting:
    """At least one trial, and otherwise at `most` so many."""
    target = labels.labelling_of(job.target, stage, job.environment.n)
    weights = jnp.vstack([screen.weights, target.weights])
    sums = jnp.where(position.instance[None], weights, 0).sum(axis=1, dtype=jnp.int32)
    sums -= jnp.pad(screen.least, (0, len(target.weights)))
    walk = _Walk(job, position, screen, target.label, transposed(weights))

    go = pace.pick(alone=_one_by_one, lockstep=_by_prefix_sums) if len(sums) <= _WIDEST else _by_prefix_sums
    stop = go(walk, sums, jnp.maximum(most, 1))
    flagged, y = walk.judged(stop.sums, stop.flipped)
    suspect = Suspect(flagged, stop.x, y, screen.outcome(stop.sums))
    return Sighting(walk.after(stop.trials, stop.x), stop.trials, suspect)


def _by_prefix_sums(walk: _Walk, before: Array, most: Array) -> _Stop:
    instance, trials = walk.position.instance, jnp.arange(_AT_ONCE // walk.redrawn, dtype=jnp.int32)
    redraws = walk.ahead(member(walk.job.environment, "redraws"), trials)
    attributes, values = barrier(redraws)  # or each use would hash them again
    changes = values.astype(jnp.int32) - _overwritten(instance, attributes, values)
    steps = (changes[..., None] * walk.columns[attributes]).sum(axis=1, dtype=jnp.int32)
    sums, flips = before[None] + jnp.cumsum(steps, axis=0), walk.flips(trials)

    flagged, _ = jax.vmap(walk.judged)(sums, flips)
    last = jnp.minimum(first(flagged), jnp.minimum(most, len(trials)) - 1)
    so_far = jnp.where(trials[:, None] <= last, changes, 0).astype(jnp.int8)
    x = instance.astype(jnp.int8).at[attributes].add(so_far) > 0
    return _Stop(last + 1, x, sums[last], flips[last])


def _overwritten(instance: Array, attributes: Array, values: Array) -> Array:
    """What each redraw replaces: the last earlier redraw of its attribute, or else the instance's bit."""
    flat, order = attributes.ravel(), jnp.arange(attributes.size, dtype=jnp.int32)
    earlier = (flat[:, None] == flat[None]) & (order[None] < order[:, None])
    last = jnp.where(earlier, (2 * order + values.ravel())[None], -1).max(axis=1).reshape(attributes.shape)
    return jnp.where(last < 0, instance[attributes], last & 1)


def _one_by_one(walk: _Walk, sums: Array, most: Array) -> _Stop:
    """Here an entry of x is twice the number of the trial that last redrew it, plus its bit."""
    length = _DRAWN_TOGETHER // walk.redrawn
    most = jnp.minimum(most, length * max(64, walk.job.environment.n // 32))  # which repays a turn's start

    def goes_on(stop: _Stop) -> Array:
        return (stop.trials == 0) | ((stop.trials < most) & ~walk.judged(stop.sums, stop.flipped)[0])

    def draw_and_follow(stop: _Stop) -> _Stop:
        trials = stop.trials + jnp.arange(length, dtype=jnp.int32)
        return _tight_loop(
            walk, barrier(_redraws(walk, trials)), stop, jnp.minimum(most - stop.trials, length)
        )

    start = _Stop(jnp.int32(0), walk.position.instance.astype(jnp.int32), sums, jnp.bool_(False))
    stop = jax.lax.while_loop(goes_on, draw_and_follow, start)
    return stop._replace(x=stop.x & 1 == 1)


def _redraws(walk: _Walk, trials: Array) -> Array:
    """All in order. Each is its attribute and then three bits: `_VALUE`, `_SUBSTITUTE` and `_FLIP`."""
    environment = walk.job.environment
    if walk.proposes:
        attributes, values, substitutes = walk.ahead(member(environment, "proposals"), trials)
    else:
        (attributes, values), substitutes = walk.ahead(member(environment, "redraws"), trials), False
    codes = attributes << 3 | jnp.int32(values) * _VALUE | jnp.int32(substitutes) * _SUBSTITUTE

    def with_flips(codes: Array) -> Array:
        return codes | jnp.int32(walk.flips(trials))[:, None] * _FLIP

    return when(jnp.asarray(noise_of(environment) != 0), with_flips, codes).ravel()


class _Cursor(NamedTuple):
    done: Array  # redraws
    coming: Array  # the next, with the bit that it replaces in place of `_SUBSTITUTE`
    x: Array
    sums: Array


def _tight_loop(walk: _Walk, redraws: Array, start: _Stop, trials: Array) -> _Stop:
    """Up to a suspect. Each bit is read just after the write before it, or XLA would copy x on every pass."""
    redrawn, n = walk.redrawn, len(start.x)

    def looking(done: Array, x: Array, sums: Array, coming: Array) -> _Cursor:
        overwritten = entry(x, coming >> 3) & 1
        return _Cursor(done, coming & ~_SUBSTITUTE | overwritten * _SUBSTITUTE, x, sums)

    def written(now: _Cursor, stamp: Array) -> tuple[Array, Array, Array]:
        attribute, value, overwritten = now.coming >> 3, now.coming & 1, now.coming >> 1 & 1
        sums = now.sums + entry(walk.columns, attribute) * (value - overwritten)
        return now.done + 1, with_entry(now.x, attribute, stamp + value), sums

    def step(carry: tuple[Array, _Cursor]) -> tuple[Array, _Cursor]:
        trial, now = carry
        stamp, end = 2 * (start.trials + trial + 1), (trial + 1) * redrawn

        def redraw(now: _Cursor) -> _Cursor:
            done, x, sums = written(now, stamp)
            coming = entry(redraws, done)
            if walk.proposes:
                substitute = (n - end + done) << 3 | coming >> 1 & 1
                coming = jnp.where(entry(x, coming >> 3) >= stamp, substitute, coming)
            return looking(done, x, sums, coming)

        if redrawn > 1:
            now = jax.lax.while_loop(lambda now: now.done < end - 1, redraw, now)
        return trial + 1, looking(*written(now, stamp), entry(redraws, end))

    def flipped(trial: Array) -> Array:
        return entry(redraws, trial * redrawn - 1) & _FLIP != 0

    def goes_on(carry: tuple[Array, _Cursor]) -> Array:
        trial, now = carry
        is_suspect, _ = walk.judged(now.sums, flipped(trial))
        return (trial == 0) | ((trial < trials) & ~is_suspect)

    zero = jnp.int32(0)
    trial, end = jax.lax.while_loop(goes_on, step, (zero, looking(zero, start.x, start.sums, redraws[0])))
    return _Stop(start.trials + trial, end.x, end.sums, flipped(trial))
