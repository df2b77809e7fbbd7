"""The compiled code of one device: advance its lanes, refill them, and attend to those that wait.

The jobs here have holes where the `shared` tables belong.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core.pytrees import Shared, join_shared, select
from mlw_jax._xla.compiler import barrier_on_cpu, when
from mlw_jax.engines.lanes import Lane, Rare, started
from mlw_jax.engines.pace import Pace
from mlw_jax.engines.runs import Brief, Job, Tally


class Pool(NamedTuple):
    """The runs, one along the first axis for each lane. One that has ended stays until the next comes."""

    busy: Any
    tickets: Any
    jobs: Job
    lanes: Lane


class Queue(NamedTuple):
    """Jobs that wait for a lane, and the host's number for each."""

    tickets: Any
    jobs: Job


class Results(NamedTuple):
    """Runs that have ended, with their tallies `in_brief`."""

    tickets: Any
    tallies: Tally


class Ledger(NamedTuple):
    """What the host allows a device, and what that has done so far. It travels as one array."""

    offered: Any  # jobs of the queue
    budget: Any  # turns
    taken: Any = 0
    turns: Any = 0
    ended: Any = 0
    needs: Any = 0  # the `Rare` work for which some lane waits


Carry = tuple[Pool, Results, Ledger]


def chunk(
    engine: type[Lane], pace: Pace, rare: Rare, carry: Carry, queue: Queue, shared: list[Shared]
) -> Carry:
    """Work until the turns are spent, no run is left, or a lane waits for more than this `rare` work."""

    def unfinished(carry: Carry) -> Array:
        pool, _, ledger = carry
        has_runs = pool.busy.any() | (ledger.taken < ledger.offered)
        return has_runs & (ledger.turns < ledger.budget) & (ledger.needs == 0)

    def refill_and_advance(carry: Carry) -> Carry:
        pool, results, ledger = carry
        place = ledger.taken + _rank(~pool.busy)
        fresh = ~pool.busy & (place < ledger.offered)
        place, fresh = barrier_on_cpu((jnp.minimum(place, len(queue.tickets) - 1).astype(jnp.uint32), fresh))
        tickets, jobs = jax.vmap(select)(fresh, _read(queue, place), Queue(pool.tickets, pool.jobs))

        def stretch(job: Job, lane: Lane, fresh: Array) -> tuple[Lane, Array, Array]:
            job = join_shared(job, shared)
            lane = when(fresh, lambda _: started(engine, job), lane)
            lane, spent = _advance(lane, job, pace, ledger.budget - ledger.turns)
            lane = lane.attend(job, rare)
            return lane, spent, lane.waiting()

        lanes, spent, waiting = pace.each_lane(stretch, jobs, pool.lanes, fresh)
        busy = lanes.tally.running() | (waiting != 0)
        ended = (pool.busy | fresh) & ~busy
        slots = jnp.where(ended, ledger.ended + _rank(ended), len(results.tickets) - 1)
        slots = barrier_on_cpu(slots.astype(jnp.uint32))
        results = _written(results, slots, Results(tickets, jax.vmap(in_brief)(lanes.tally)))
        ledger = ledger._replace(
            taken=ledger.taken + _count(fresh),
            turns=ledger.turns + spent[0],
            ended=ledger.ended + _count(ended),
            needs=jax.lax.reduce(waiting, np.int32(0), jax.lax.bitwise_or, [0]),
        )
        return Pool(busy, tickets, jobs, lanes), results, ledger

    return jax.lax.while_loop(unfinished, refill_and_advance, carry)


def attend(pace: Pace, rare: Rare, carry: Carry, queue: Queue, shared: list[Shared]) -> Carry:
    """Do this rare work for the lanes that wait for it."""
    pool, results, ledger = carry

    def serve(job: Job, lane: Lane) -> Lane:
        return lane.attend(join_shared(job, shared), rare)

    return pool._replace(lanes=pace.each_lane(serve, pool.jobs, pool.lanes)), results, ledger


def in_brief(tally: Tally) -> Tally:
    """Without what is large, which the host reads from the pool."""
    return tally._replace(state=Brief.of(tally.state), snapshots=None, trace=None)


def _advance(lane: Lane, job: Job, pace: Pace, turns: Array) -> tuple[Lane, Array]:
    """One stretch, and the turns that it took."""

    def goes_on(lane: Lane) -> Array:
        return lane.tally.running() & (lane.waiting() == 0)

    return pace.stretch(lambda lane: lane.advance(job, pace), goes_on, lane, turns)


def _read(queue: Queue, places: Array) -> Queue:
    return jax.tree.map(lambda leaf: leaf.at[places].get(mode="promise_in_bounds"), queue)


def _written(results: Results, slots: Array, new: Results) -> Results:
    """The last slot is spare, for the lanes that have nothing to write."""

    def write(table: Array, rows: Array) -> Array:
        if len(slots) == 1:  # on a CPU, a scatter would be a loop
            return jax.lax.dynamic_update_slice_in_dim(table, rows, slots[0], axis=0)
        return table.at[slots].set(rows, mode="promise_in_bounds")

    return jax.tree.map(write, results, new)


def _rank(flags: Array) -> Array:
    return jnp.cumsum(flags, dtype=jnp.int32) - 1


def _count(flags: Array) -> Array:
    return flags.sum(dtype=jnp.int32)
