"""The trials of a walk on a graph, where a vertex that was found clean stays clean until the next mistake.

Such a walk has `places`, the number of its vertices; `place(state)`, the vertex whose instance `step(state)`
gives; `placed(state, trials, place)`, the state so many trials later if the walk is then there; and
`in_reach(state)`, a flag for each vertex.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core.capabilities import member
from mlw_jax._core.counts import MAX_TRIALS, Count
from mlw_jax._core.parts import noise_of
from mlw_jax._core.protocols import State
from mlw_jax._core.pytrees import select
from mlw_jax._xla.compiler import entry, with_entry
from mlw_jax._xla.reductions import first
from mlw_jax.engines.judging import Judged
from mlw_jax.engines.pace import Pace
from mlw_jax.engines.runs import Job, Tally
from mlw_jax.engines.screen import Sighting
from mlw_jax.engines.trials import draw_from, is_flipped

_FEWEST_STEPS, _MOST_STEPS = 2**7, 2**16  # that a turn may take
_BEFORE_A_SURVEY = 32  # clean trials for each vertex, which cost about as much as to judge it


class Verdicts(NamedTuple):
    """Which vertices are known to be clean. Once mistakes are rare, a survey judges the others in order."""

    clean: Array
    surveyed: Array

    @staticmethod
    def none(job: Job) -> "Verdicts | None":
        if not job.can.places:
            return None
        return Verdicts(jnp.zeros(member(job.environment, "places"), bool), jnp.int32(0))

    def forgotten(self, stale: Array, pace: Pace) -> "Verdicts":
        return pace.skip_unless(
            stale, lambda old: select(stale, jax.tree.map(jnp.zeros_like, old), old), self
        )


class _Calls(NamedTuple):
    """The trials whose vertices are to be judged, by their numbers from 0. Only the first are `used`."""

    times: Array
    places: Array
    used: Array


Judge = Callable[[State, Array, Array], Judged]


def follow(
    job: Job, pace: Pace, position: State, verdicts: Verdicts, tally: Tally, length: int, judge: Judge
) -> tuple[Sighting, Verdicts]:
    """Judge up to `length` vertices, and move on to the first suspect or to the last of them."""
    size, order = len(verdicts.clean), jnp.arange(length, dtype=jnp.int32)
    streak = tally.last_mistake.gap_to(tally.trials)
    is_quiet = _may_end_early(job, tally) & (streak >= _BEFORE_A_SURVEY * size)
    surveys = is_quiet & (verdicts.surveyed < size)

    # The steps beyond a mistake are wasted, so a turn takes at most a few times the clean streak.
    affordable = 4 * jnp.clip(streak, _FEWEST_STEPS // 4, _MOST_STEPS // 4)
    most = jnp.where(surveys, 1, jnp.clip(tally.trials.gap_to(tally.deadline), 1, affordable))
    walked = pace.pick(alone=_unjudged, lockstep=_in_a_row)(job, position, verdicts.clean, length, most)
    in_order = _Calls(0 * order, jnp.minimum(verdicts.surveyed + order, size - 1), jnp.int32(length))
    calls = select(surveys, in_order, walked)
    starts = jax.vmap(member(job.environment, "placed"), (None, 0, 0))(position, calls.times, calls.places)
    judged = judge(*draw_from(job, starts))
    last = jnp.minimum(first(judged.flagged), calls.used - 1)
    seen = judged.sighting(last, calls.times[last] + 1)
    suspect = seen.suspect._replace(present=seen.suspect.present & ~surveys)

    # The suspect that is played either is right, or ends all verdicts. A flipped label says nothing.
    is_right = ~judged.flagged | ((order == last) & suspect.present)
    flips = jax.vmap(functools.partial(is_flipped, job))(starts)
    marked = jnp.where(is_right & ~flips & (order < calls.used), calls.places, size)
    clean = verdicts.clean.at[marked].set(True, mode="drop")

    def all_clean(asked: Array) -> Array:
        return asked & (clean | ~member(job.environment, "in_reach")(position)).all()

    may_be_over = is_quiet & ~surveys & ~suspect.present
    is_over = pace.skip_unless(may_be_over, all_clean, may_be_over)
    trials = select(surveys, Count.of(0), Count.of(0).plus(seen.trials))
    trials = select(is_over, Count.of(MAX_TRIALS), trials)
    sighting = Sighting(select(surveys, position, seen.position), trials, suspect)
    return sighting, Verdicts(clean, verdicts.surveyed + jnp.int32(surveys) * length)


def _may_end_early(job: Job, tally: Tally) -> Array:
    """Not under noise, and not before a later stage, which needs the walk's place."""
    is_noiseless = jnp.asarray(noise_of(job.environment) == 0)
    return is_noiseless & (tally.stage.number == tally.stage.last) if tally.stage else is_noiseless


def _in_a_row(job: Job, position: State, clean: Array, length: int, most: Array) -> _Calls:
    places = jax.vmap(member(job.environment, "place"))(member(job.environment, "ahead")(position, length))
    return _Calls(jnp.arange(length, dtype=jnp.int32), places, jnp.minimum(most, length))


class _Search(NamedTuple):
    time: Array
    position: State
    is_new: Array
    will_be_met: Array  # a flipped trial gives its vertex no verdict
    met: Array  # the clean vertices, and those that have been called
    calls: _Calls


def _unjudged(job: Job, position: State, clean: Array, length: int, most: Array) -> _Calls:
    """In a tight loop: the first visit to each vertex without a verdict, any flipped trial, and the last."""
    place_of, environment = member(job.environment, "place"), job.environment
    is_noisy = jnp.asarray(noise_of(environment) != 0)

    def looking(time: Array, position: State, met: Array, calls: _Calls) -> _Search:
        flipped = jax.lax.cond(
            is_noisy, functools.partial(is_flipped, job), lambda _: jnp.bool_(False), position
        )
        is_met = entry(met, place_of(position))
        return _Search(time, position, ~is_met | flipped | (time == most - 1), is_met | ~flipped, met, calls)

    def step(now: _Search) -> _Search:
        place, slot = place_of(now.position), now.calls.used
        calls = _Calls(
            with_entry(now.calls.times, slot, now.time),
            with_entry(now.calls.places, slot, place),
            now.calls.used + jnp.int32(now.is_new),
        )
        met = with_entry(now.met, place, now.will_be_met)
        return looking(now.time + 1, environment.step(now.position)[0], met, calls)

    blank = jnp.zeros(length, jnp.int32)
    start = looking(jnp.int32(0), position, clean, _Calls(blank, blank, jnp.int32(0)))
    return jax.lax.while_loop(lambda now: (now.time < most) & (now.calls.used < length), step, start).calls
