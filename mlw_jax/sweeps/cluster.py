"""Runs a plan on a Dask cluster. Workers send outcomes as runs end, and never touch the results folder."""

import contextlib
import dataclasses
import functools
import io
import itertools
import math
import time
from collections.abc import Generator, Iterable, Iterator
from types import ModuleType
from typing import Any

import numpy as np
import pyarrow as pa

from mlw_jax import checks, extras
from mlw_jax.engines import BEHAVIOUR_VERSION, ENGINES, Batching, Job, Leaves, Resuming, Tickets, job_bytes
from mlw_jax.pytrees import take
from mlw_jax.sweeps.checkpoints import Checkpoints, Pause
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

    def run(
        self, plan: Plan, memory: float, checkpoints: Checkpoints | None = None
    ) -> Generator[pa.Table | None, None, None]:
        queue, stop = distributed.Queue(client=self.client), distributed.Event(client=self.client)
        tasks = self._tasks(plan, memory, checkpoints)
        running: list[Any] = []
        try:
            while True:
                room = max(2 * self._workers() - len(running), 0)
                for task in itertools.islice(tasks, room):
                    running.append(self.client.submit(task.run, queue, stop, pure=False))
                if not running:
                    return
                time.sleep(_POLL_SECONDS)
                # A task has sent everything by the time it is done, so ask in this order.
                done = [future for future in running if future.done()]
                for message in queue.get(batch=True):
                    if "ticket" in message:
                        yield pa.table(message)
                    elif checkpoints:
                        checkpoints.keep(
                            dict(zip(message["long"], map(_unpacked, message["lanes"]), strict=True))
                        )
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

    def _tasks(self, plan: Plan, memory: float, checkpoints: Checkpoints | None) -> Iterator["_Task"]:
        """Enough tasks to keep the workers evenly busy, and no more, so that their batches stay large."""
        total = np.count_nonzero(plan.missing)
        for program in plan.programs:
            runs, most = plan.count_missing(program), _TASK_BYTES // job_bytes(program.example)
            size = max(min(math.ceil(total / (_TASKS_A_WORKER * self._workers())), runs, most), 1)
            for tickets in plan.missing_tickets(program):
                for start in range(0, len(tickets), size):
                    some = tickets[start : start + size]
                    earlier = checkpoints.earlier([some]) if checkpoints else None
                    yield _Task(
                        program.engine, program.jobs(some), some, size, memory, plan.grid.asked, earlier
                    )


@dataclasses.dataclass
class _Task:
    """Some runs for a worker. Dask would search a tuple for work of its own, and rebuild it on the way."""

    engine: str
    jobs: Job
    tickets: Tickets
    size: int  # of the program's tasks, so that its last and shorter one needs no program of its own
    memory: float
    asked: dict[str, Any]
    earlier: dict[int, Leaves] | None  # the lanes of its checkpoints, if the client keeps any
    behaviour_version: int = BEHAVIOUR_VERSION

    def run(self, queue: Any, stop: Any) -> None:
        if self.behaviour_version != BEHAVIOUR_VERSION:
            raise ValueError("a worker's mlw-jax gives other runs than the client's: install the same one")
        example = take(self.jobs, 0)
        batching = Batching.of(ENGINES[self.engine], example, self.size, self.memory, self.jobs.learner)
        jobs, places = functools.partial(take, self.jobs), [np.arange(len(self.tickets))]
        for outcomes in compute(self.engine, jobs, places, batching, self.asked, self._resuming(queue)):
            if stop.is_set():
                return
            if len(outcomes):
                tickets = self.tickets[outcomes["ticket"].to_numpy()]
                queue.put(outcomes.to_pydict() | {"ticket": tickets.tolist()})

    def _resuming(self, queue: Any) -> Resuming | None:
        """The driver knows a run by its place in the task, and the client by its ticket."""

        def send(lanes: dict[int, Leaves]) -> None:
            if pause.is_over():
                queue.put(
                    {"long": self.tickets[list(lanes)].tolist(), "lanes": list(map(_packed, lanes.values()))}
                )

        if self.earlier is None:
            return None
        pause, tickets = Pause(), enumerate(self.tickets.tolist())
        return Resuming(
            {place: self.earlier[ticket] for place, ticket in tickets if ticket in self.earlier}, send
        )


def _packed(leaves: Leaves) -> bytes:
    """A Dask queue takes only plain data."""
    np.savez(buffer := io.BytesIO(), *leaves)
    return buffer.getvalue()


def _unpacked(data: bytes) -> Leaves:
    return list(np.load(io.BytesIO(data), allow_pickle=False).values())


def _raise_if_failed(future: Any) -> None:
    try:
        future.result()
    except distributed.KilledWorker:
        raise OSError("one task has ended several workers in turn: try a lower memory budget") from None
