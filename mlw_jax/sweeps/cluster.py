"""Runs a plan on a Dask cluster. Workers send outcomes as runs end, and never touch the results folder."""

import contextlib
import functools
import itertools
import math
import time
from collections.abc import Generator, Iterable, Iterator
from types import ModuleType
from typing import Any

import numpy as np
import pyarrow as pa

from mlw_jax import checks, extras
from mlw_jax.engines.batching import Batching, job_bytes
from mlw_jax.engines.choice import BEHAVIOUR_VERSION, ENGINES
from mlw_jax.engines.driver import Tickets
from mlw_jax.engines.runs import Job
from mlw_jax.pytrees import take
from mlw_jax.sweeps.local import NOTHING, Local, compute
from mlw_jax.sweeps.plan import Plan

with extras.needs("dask", "a Dask cluster"):
    import distributed

_TASKS_A_WORKER = 8
_TASK_BYTES = 2**22
_POLL_SECONDS = 0.1


def connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise OSError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def share(client: Any, modules: Iterable[ModuleType]) -> None:
    """Have all workers, and those that join later, import each module that is a single file."""
    for module in modules:
        if module.__file__ and not module.__package__:  # a package must be installed there
            try:
                client.upload_file(module.__file__)
            except Exception as error:
                raise ImportError(f"the Dask cluster cannot import {module.__name__}: {error}") from None


class Cluster:
    """An executor like `Local`. Dask gives a lost worker's task to another, so a run may come twice."""

    def __init__(self, client: Any) -> None:
        checks.provides("client", client, "submit", "nthreads")
        self.client = client

    def machine(self) -> dict[str, Any]:
        return self.client.submit(Local().machine, pure=False).result()

    def memory(self) -> float:
        return self.client.submit(Local().memory, pure=False).result()

    def run(self, plan: Plan, memory: float) -> Generator[pa.Table | None, None, None]:
        queue, stop = distributed.Queue(client=self.client), distributed.Event(client=self.client)
        submit = functools.partial(
            self.client.submit, _work, BEHAVIOUR_VERSION, queue, stop, memory, plan.grid.asked, pure=False
        )
        tasks = self._tasks(plan)
        running: list[Any] = []
        try:
            while True:
                room = max(2 * self._workers() - len(running), 0)
                running += [submit(*task) for task in itertools.islice(tasks, room)]
                if not running:
                    return
                time.sleep(_POLL_SECONDS)
                # A task has sent everything by the time it is done, so ask in this order.
                done = [future for future in running if future.done()]
                yield from map(pa.table, queue.get(batch=True))
                yield NOTHING  # lets the caller see the clock
                for future in done:
                    _raise_if_failed(future)
                    running.remove(future)
        except (OSError, distributed.CancelledError) as error:
            raise OSError(f"the Dask cluster has failed, and finished runs are kept: {error}") from None
        finally:
            if self.client.status == "running":
                with contextlib.suppress(OSError):
                    stop.set()
                    self.client.cancel(running)
                    queue.close()

    def _workers(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def _tasks(self, plan: Plan) -> Iterator[tuple[str, "_Sealed", Tickets, int]]:
        """Enough tasks to keep the workers evenly busy, and no more, so that their batches stay large."""
        total = np.count_nonzero(plan.missing)
        for program in plan.programs:
            runs, most = plan.count_missing(program), _TASK_BYTES // job_bytes(program.example)
            size = max(min(math.ceil(total / (_TASKS_A_WORKER * self._workers())), runs, most), 1)
            for tickets in plan.missing_tickets(program):
                for start in range(0, len(tickets), size):
                    some = tickets[start : start + size]
                    yield program.engine, _Sealed(program.jobs(some)), some, size


class _Sealed:
    """Dask searches tuples for work of its own, and rebuilds them on the way."""

    def __init__(self, jobs: Job) -> None:
        self.jobs = jobs


def _work(
    behaviour_version: int,
    queue: Any,
    stop: Any,
    memory: float,
    asked: dict[str, bool],
    engine: str,
    sealed: _Sealed,
    tickets: Tickets,
    size: int,
) -> None:
    if behaviour_version != BEHAVIOUR_VERSION:
        raise ValueError(
            "a worker's version of mlw-jax gives other runs than the client's: install the same one"
        )
    batching = Batching.of(ENGINES[engine], take(sealed.jobs, 0), size, memory, sealed.jobs.learner)
    jobs, places = functools.partial(take, sealed.jobs), [np.arange(len(tickets))]
    for outcomes in compute(engine, jobs, places, batching, asked):
        if stop.is_set():
            return
        if len(outcomes):
            queue.put(outcomes.to_pydict() | {"ticket": tickets[outcomes["ticket"].to_numpy()].tolist()})


def _raise_if_failed(future: Any) -> None:
    try:
        future.result()
    except distributed.KilledWorker:
        raise OSError(
            "one task has ended several workers in turn: perhaps they need a lower memory budget"
        ) from None
