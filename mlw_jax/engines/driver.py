"""The host's loop: deal jobs to the devices, call short compiled chunks, and collect the runs that end."""

import math
import time
from collections.abc import Callable, Iterable, Iterator

import jax
import numpy as np

from mlw_jax.arrays import Integers
from mlw_jax.engines.batching import Batching
from mlw_jax.engines.chunk import Queue
from mlw_jax.engines.lanes import Lane, Rare
from mlw_jax.engines.padding import padded, trimmed
from mlw_jax.engines.programs import Signature, prepare
from mlw_jax.engines.resuming import Resuming
from mlw_jax.engines.runs import FAULTS, Job, Tally
from mlw_jax.pytrees import Shared, split_shared, take

CHUNK_SECONDS = 0.2

Tickets = Integers


def drive(
    engine: type[Lane],
    jobs: Callable[[Tickets], Job],
    tickets: Iterable[Tickets],
    batching: Batching,
    turns: int | None = None,
    resuming: Resuming | None = None,
) -> Iterator[tuple[Tickets, Tally]]:
    """Run a job for each ticket. After each chunk, yield the tickets that ended in it, with their tallies.

    `jobs` gives the stacked jobs of some tickets, which are numbers below 2^31, and is asked only for the
    next few. A chunk is `turns` turns of the engine's loop, or by default as many as take `CHUNK_SECONDS`,
    and in lockstep a whole number of stretches. If the device runs out of memory, the unfinished runs
    start again in a batch of half the size. With `resuming`, runs go on from their earlier lanes before any
    other starts, and the lanes of long runs are handed out now and then.
    """
    pending = resuming.pending if resuming else {}
    batching = resuming.suited(engine, batching, jobs) if resuming else batching
    resumed = np.array(list(pending), np.int32)
    devices, supply = batching.devices, (some[~np.isin(some, resumed)] for some in tickets)
    waiting = running = np.zeros(0, np.int32)
    program, pool, budget = None, None, turns or 1

    def compiled_form(given: Job) -> tuple[Job, list[Shared]]:
        return split_shared(padded(engine, given) if batching.padded else given)

    while True:
        slots = devices * batching.queue
        while len(waiting) < slots and (more := next(supply, None)) is not None:
            waiting = np.append(waiting, more.astype(np.int32))
        if not (len(running) or len(waiting) or pending):
            return
        if len(coming := np.array(list(pending), np.int32) if pending else waiting):
            # Dealt like cards, so that the last few jobs spread over all devices.
            dealt = np.resize(coming[:slots], (batching.queue, devices)).T.ravel()
            stacked, shared = compiled_form(given := jobs(dealt))
        place = np.arange(0 if pending else min(len(waiting), slots))
        queue = Queue(np.bincount(place % devices, minlength=devices).astype(np.int32), dealt, stacked)

        try:
            if program is None:
                program, idle = prepare(Signature.of(engine, batching, given), stacked, shared)
                pool = idle if pool is None else pool
            if resuming and pending and pool:
                pool, restored, unfit = resuming.restore(pool, lambda some: compiled_form(jobs(some))[0])
                running, waiting = np.append(running, restored), np.append(unfit, waiting)
            began = time.perf_counter()
            pool, report = program(pool, queue, budget)
            report = jax.device_get(report)
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            anew = resuming.lost(running) if resuming else running
            waiting, running = np.append(anew, waiting), running[:0]
            batching, program, pool = batching.halved(), None, None
            continue
        if report.stuck.any():  # the same runs go on in a program that has everything
            batching, program = batching._replace(rare=Rare.ALL), None
        if turns is None and (spent := int(report.turns.max())) >= budget:  # a stretch may overrun the budget
            budget = math.ceil(min(spent * CHUNK_SECONDS / (time.perf_counter() - began), 8 * spent, 2**30))

        taken = place[place // devices < report.taken[place % devices]]
        filled = np.arange(report.tickets.shape[1]) < report.ended[:, None]
        ended, tallies = take((report.tickets, report.tallies), filled)
        for run in np.flatnonzero(tallies.fault):
            trial, fault = tallies.trials.value()[run], tallies.fault[run]
            raise ValueError(f"{FAULTS[fault]}, but at trial {trial:,} there was another value")
        waiting, running = np.delete(waiting, taken), np.setdiff1d(np.append(running, waiting[taken]), ended)
        if resuming:
            resuming.look_at(pool, running)
        yield ended, trimmed(engine, given, tallies) if batching.padded else tallies
