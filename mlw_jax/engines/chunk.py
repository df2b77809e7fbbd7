"""What one device does between two visits of the host: advance its lanes, and refill them from a queue."""

import collections
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax.compiler import when
from mlw_jax.engines.batching import Batching
from mlw_jax.engines.lanes import Lane
from mlw_jax.engines.runs import Job, Pace, Tally
from mlw_jax.pytrees import Shared, join_shared, select, take

STRETCH = 16
"""The turns that lanes in lockstep take between two questions to the host."""


class Pool(NamedTuple):
    """The runs in progress, one along the first axis for each lane."""

    busy: Any
    tickets: Array
    jobs: Job
    lanes: Lane


class Queue(NamedTuple):
    """Jobs that wait for a lane, and the host's number for each. Those past `length` are padding."""

    length: Any
    tickets: Any
    jobs: Job


class Report(NamedTuple):
    """The first `ended` of `tickets` and `tallies` are the runs that ended."""

    stuck: Array  # a lane waits for work that this program lacks
    turns: Array
    taken: Array
    ended: Array
    tickets: Array
    tallies: Tally


def chunk(
    engine: type[Lane], batching: Batching, pool: Pool, queue: Queue, shared: list[Shared], turns: Array
) -> tuple[Pool, Report]:
    """Work until the turns are spent or no run is left. The jobs have holes where `shared` belongs."""
    room = len(pool.busy) + len(queue.tickets)

    def kept(tally: Tally) -> Tally:
        names = pool.jobs.horizon.keeps.fields
        fields = _record(names)._make(getattr(tally.state, name, None) for name in names)
        return tally if batching.keep_state else tally._replace(state=fields)

    def unfinished(carry: tuple[Pool, Report]) -> Array:
        pool, report = carry
        return ~report.stuck & (report.turns < turns) & (pool.busy.any() | (report.taken < queue.length[0]))

    def refill_and_advance(carry: tuple[Pool, Report]) -> tuple[Pool, Report]:
        pool, report = carry
        place = report.taken + _rank(~pool.busy)
        fresh = ~pool.busy & (place < queue.length[0])
        following = take((queue.tickets, queue.jobs), place)
        tickets, jobs = jax.vmap(select)(fresh, following, (pool.tickets, pool.jobs))
        pool = pool._replace(jobs=jobs)
        lanes, spent = _advance_all(engine, batching, pool, shared, fresh, turns - report.turns)

        waiting = jax.vmap(lambda lane: lane.waiting())(lanes)
        busy = lanes.tally.running() | waiting
        ended = (pool.busy | fresh) & ~busy
        slot = jnp.where(ended, report.ended + _rank(ended), room)
        so_far, new = (report.tickets, report.tallies), (tickets, kept(lanes.tally))
        results = jax.tree.map(lambda all, some: all.at[slot].set(some, mode="drop"), so_far, new)
        counts = (report.turns + spent, report.taken + _count(fresh), report.ended + _count(ended))
        return Pool(busy, tickets, jobs, lanes), Report(waiting.any(), *counts, *results)

    results = pool.tickets, kept(pool.lanes.tally)
    blank = jax.tree.map(lambda leaf: jnp.zeros((room, *leaf.shape[1:]), leaf.dtype), results)
    zero = jnp.int32(0)
    report = Report(jnp.bool_(False), zero, zero, zero, *blank)
    pool, report = jax.lax.while_loop(unfinished, refill_and_advance, (pool, report))
    return pool, take(report, np.newaxis)


def _advance_all(
    engine: type[Lane], batching: Batching, pool: Pool, shared: list[Shared], fresh: Array, turns: Array
) -> tuple[Lane, Array]:
    """Start the fresh lanes, advance each for a stretch of turns, and attend to those that then wait."""
    pace = batching.pace

    def stretch(job: Job, lane: Lane, fresh: Array) -> tuple[Lane, Array]:
        job = join_shared(job, shared)
        lane = when(fresh, lambda _: engine.start(job), lane)
        if pace is Pace.ALONE:
            lane, spent = jax.lax.while_loop(
                lambda carry: carry[0].tally.running() & ~carry[0].waiting() & (carry[1] < turns),
                lambda carry: (carry[0].advance(job, pace), carry[1] + 1),
                (lane, jnp.int32(0)),
            )
        else:  # an accelerator needs no word with the host for a loop of fixed length
            lane = jax.lax.fori_loop(0, STRETCH, lambda _, lane: lane.advance(job, pace), lane)
            spent = jnp.int32(STRETCH)
        return lane.attend(job, batching.rare), spent

    if pace is Pace.ALONE:
        lane, spent = stretch(*take((pool.jobs, pool.lanes, fresh), 0))
        return take(lane, np.newaxis), spent
    return jax.vmap(stretch, out_axes=(0, None))(pool.jobs, pool.lanes, fresh)


@functools.cache
def _record(names: tuple[str, ...]) -> Any:
    return collections.namedtuple("Fields", names)


def _rank(flags: Array) -> Array:
    return jnp.cumsum(flags, dtype=jnp.int32) - 1


def _count(flags: Array) -> Array:
    return flags.sum(dtype=jnp.int32)
