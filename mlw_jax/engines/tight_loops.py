"""Follow a walk on a CPU, in loops so small that XLA makes each of them one kernel.

Each bit of x is read just after the write before it, or XLA would copy x on every pass.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core.capabilities import member
from mlw_jax._core.parts import noise_of
from mlw_jax._core.protocols import State
from mlw_jax._xla.compiler import barrier, entry, when, with_entry
from mlw_jax.engines.redraws import Stop, Walk

MOST_SUMS = 20  # with more, a loop's body would touch over 1,024 bytes

_DRAWN_TOGETHER = 2048  # redraws
_ADDED_TOGETHER = 8  # LLVM vectorises a sum of rows only if it can unroll it


class _Drawn(NamedTuple):
    """Some trials to come, of which at `most` so many are wanted."""

    redraws: Array  # all of them, in order
    flips: Array
    most: Array


class _Cursor(NamedTuple):
    trials: Array
    sums: Array
    own: State = None  # what else a step needs


def follow(walk: Walk, sums: Array, most: Array) -> Stop:
    """Here an entry of x may have other bits above its own."""
    length = _DRAWN_TOGETHER // walk.redrawn
    most = jnp.minimum(most, length * max(64, walk.job.environment.n // 32))  # which repays a turn's start
    is_noisy = jnp.asarray(noise_of(walk.job.environment) != 0)
    through = _singly if walk.redrawn == 1 else _severally

    def goes_on(stop: Stop) -> Array:
        return (stop.trials == 0) | ((stop.trials < most) & ~walk.judged(stop.sums, stop.flipped)[0])

    def draw_and_follow(stop: Stop) -> Stop:
        trials = stop.trials + jnp.arange(length, dtype=jnp.int32)
        flips = when(is_noisy, lambda _: walk.flips(trials), jnp.zeros(length, bool))
        wanted = jnp.minimum(most - stop.trials, length)
        x, end = through(walk, stop, _Drawn(barrier(_redraws(walk, trials)).ravel(), flips, wanted))
        return Stop(stop.trials + end.trials, x, end.sums, flips[end.trials - 1])

    start = Stop(jnp.int32(0), walk.position.instance.astype(jnp.int32), sums, jnp.bool_(False))
    stop = jax.lax.while_loop(goes_on, draw_and_follow, start)
    return stop._replace(x=stop.x & 1 == 1)


def _packed(attribute: Array, other: Array | bool, value: Array) -> Array:
    """A redraw in one word. The `other` bit is its substitute's value, and later the bit that it replaces."""
    return attribute << 2 | jnp.int32(other) << 1 | jnp.int32(value)


def _unpacked(redraw: Array) -> tuple[Array, Array, Array]:
    return redraw >> 2, redraw >> 1 & 1, redraw & 1


def _redraws(walk: Walk, trials: Array) -> Array:
    environment = walk.job.environment
    if walk.proposes:
        attributes, values, substitutes = walk.ahead(member(environment, "proposals"), trials)
        return _packed(attributes, substitutes, values)
    attributes, values = walk.ahead(member(environment, "redraws"), trials)
    return _packed(attributes, False, values)


def _up_to_a_suspect(
    walk: Walk, drawn: _Drawn, step: Callable[[_Cursor], _Cursor], start: _Cursor
) -> _Cursor:
    def goes_on(now: _Cursor) -> Array:
        is_suspect, _ = walk.judged(now.sums, entry(drawn.flips, now.trials - 1))
        return (now.trials == 0) | ((now.trials < drawn.most) & ~is_suspect)

    return jax.lax.while_loop(goes_on, step, start)


def _singly(walk: Walk, start: Stop, drawn: _Drawn) -> tuple[Array, _Cursor]:
    """With one redraw a step, one loop does all."""

    def looking(trials: Array, sums: Array, x: Array) -> _Cursor:
        attribute, _, value = _unpacked(entry(drawn.redraws, trials))
        return _Cursor(trials, sums, (x, _packed(attribute, entry(x, attribute), value)))

    def step(now: _Cursor) -> _Cursor:
        x, coming = now.own
        attribute, replaced, value = _unpacked(coming)
        sums = now.sums + entry(walk.columns, attribute) * (value - replaced)
        return looking(now.trials + 1, sums, with_entry(x, attribute, value))

    end = _up_to_a_suspect(walk, drawn, step, looking(jnp.int32(0), start.sums, start.x))
    return end.own[0], end


def _severally(walk: Walk, start: Stop, drawn: _Drawn) -> tuple[Array, _Cursor]:
    """All redraws are made first, so that those of a step can be added up as vectors."""
    x, redraws = _written(walk, start, drawn.redraws)
    changes = _changes(walk, redraws.reshape(-1, walk.redrawn))

    def step(now: _Cursor) -> _Cursor:
        return _Cursor(now.trials + 1, now.sums + entry(changes, now.trials))

    def undo(count: Array, x: Array) -> Array:
        attribute, replaced, _ = _unpacked(entry(redraws, len(redraws) - 1 - count))
        return with_entry(x, attribute, replaced)

    end = _up_to_a_suspect(walk, drawn, step, _Cursor(jnp.int32(0), start.sums))
    return jax.lax.fori_loop(jnp.int32(0), len(redraws) - end.trials * walk.redrawn, undo, x), end


def _written(walk: Walk, start: Stop, drawn: Array) -> tuple[Array, Array]:
    """x after all the redraws, and those with the bits that they replaced.

    An entry of x bears the stamp of the trial that last redrew it, which shows a repeat at a glance.
    """
    redrawn, first_substitute = np.uint32(walk.redrawn), len(start.x) - walk.redrawn

    def stamp(place: Array) -> Array:
        return 2 * (start.trials + jnp.int32(place // redrawn) + 1)

    def read(place: Array, x: Array) -> Array:
        attribute, of_substitute, value = _unpacked(entry(drawn, place))
        if walk.proposes:
            is_repeat = entry(x, attribute) >= stamp(place)
            attribute = jnp.where(is_repeat, first_substitute + jnp.int32(place % redrawn), attribute)
            value = jnp.where(is_repeat, of_substitute, value)
        return _packed(attribute, entry(x, attribute) & 1, value)

    def write(place: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        x, redraws, coming = carry
        attribute, _, value = _unpacked(coming)
        x = with_entry(x, attribute, stamp(place) + value)
        return x, with_entry(redraws, place, coming), read(place + 1, x)

    first, end = jnp.uint32(0), jnp.uint32(len(drawn))
    x, redraws, _ = jax.lax.fori_loop(first, end, write, (start.x, 0 * drawn, read(first, start.x)))
    return x, redraws


def _changes(walk: Walk, redraws: Array) -> Array:
    """What each row of redraws adds to the sums."""
    group = min(walk.redrawn, _ADDED_TOGETHER)
    groups = barrier(jnp.pad(redraws, [(0, 0), (0, -walk.redrawn % group)])).reshape(-1, group)
    attributes, replaced, values = _unpacked(groups)
    columns = walk.columns.at[attributes].get(mode="promise_in_bounds")
    of_groups = barrier((columns * (values - replaced)[..., None]).sum(axis=1, dtype=jnp.int32))
    return of_groups.reshape(len(redraws), -1, columns.shape[-1]).sum(axis=1, dtype=jnp.int32)
