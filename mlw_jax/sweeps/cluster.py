"""Runs a plan on a Dask cluster. Workers send outcomes as runs end, and never touch the results folder."""

import contextlib
import dataclasses
import functools
import io
import itertools
import math
import os
import time
from collections.abc import Generator, Iterable, Iterator
from types import ModuleType

import jax
import numpy as np
import pyarrow as pa

from mlw_jax._core import checks, extras
from mlw_jax._core.authorship import is_built_in
from mlw_jax._core.freshness import present_code
from mlw_jax._core.parts import NEEDS
from mlw_jax._core.progress import Activity
from mlw_jax._core.pytrees import stack, take
from mlw_jax._xla import platforms
from mlw_jax._xla.platforms import enable_x64
from mlw_jax.engines.choice import BEHAVIOUR_VERSION, ENGINES
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime.batching import default_memory, job_bytes
from mlw_jax.engines.runtime.borrowing import batching_for
from mlw_jax.engines.runtime.programs import Leaves
from mlw_jax.engines.runtime.resuming import Resuming
from mlw_jax.engines.runtime.tasks import Task, Tickets
from mlw_jax.engines.runtime.teams import Team
from mlw_jax.sweeps import behaviours
from mlw_jax.sweeps.checkpoints import Checkpoints, Pause
from mlw_jax.sweeps.local import NOTHING, Local, Report, compute
from mlw_jax.sweeps.measures import Asked
from mlw_jax.sweeps.plan import Plan
from mlw_jax.sweeps.store import Json

with extras.needs("dask", "a Dask cluster"):
    import distributed

_TASKS_A_WORKER = 8
_TASK_BYTES = 2**22
_PROCESS_BYTES = 5 * 10**8  # what a worker holds once it has imported JAX and compiled a program
_POLL_SECONDS = 0.1


def connect(address: str) -> distributed.Client:
    try:
        return distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise OSError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def share(client: distributed.Client, modules: Iterable[ModuleType]) -> None:
    """Have all workers, and those that join later, import each module that is a single file."""
    _SharesGpu.install(client)
    for module in modules:
        if module.__file__ and not module.__package__:  # a package must be installed there
            try:
                client.upload_file(module.__file__)
            except Exception as error:
                raise ImportError(f"the Dask cluster cannot import {module.__name__}: {error}") from None


class _SharesGpu(distributed.WorkerPlugin):
    """Left to itself, JAX takes 75% of a GPU's memory for each worker when it first touches the device."""

    name, idempotent = "mlw-jax", True

    @classmethod
    def install(cls, client: distributed.Client) -> None:
        client.register_plugin(cls())

    def setup(self, worker: object) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


class Cluster:
    """An executor like `Local`. Dask gives a lost worker's task to another, so a run may come twice."""

    def __init__(self, client: distributed.Client) -> None:
        checks.provides("client", client, "submit", "nthreads")
        self.client = client
        _SharesGpu.install(client)

    def machine(self) -> Json:
        return self.client.submit(Local().machine, pure=False).result()

    def memory(self) -> float:
        """That of the smallest worker, since any may get any task. The first call waits for one to join."""
        first = self.client.submit(_budget, pure=False).result()
        return min([first, *self.client.run(_budget).values()])

    def run(
        self, plan: Plan, memory: float | None, checkpoints: Checkpoints | None = None
    ) -> Generator[Report, None, None]:
        queue = distributed.Queue(client=self.client)
        stop = distributed.Event(client=self.client)
        tasks = self._tasks(plan, memory)
        running: dict[distributed.Future[None], distributed.Variable | None] = {}  # with the tasks' lanes
        try:
            while True:
                room = max(2 * self._workers() - len(running), 0)
                for task in itertools.islice(tasks, room):
                    lanes = self._variable(checkpoints.earlier([task.tickets])) if checkpoints else None
                    running[self.client.submit(task.run, queue, stop, lanes, pure=False)] = lanes
                if not running:
                    return
                time.sleep(_POLL_SECONDS)
                # A task has sent everything by the time it is done, so ask in this order.
                done = [future for future in running if future.done()]
                for message in queue.get(batch=True):
                    if "ticket" in message:
                        yield Report(pa.table(message), Activity())
                    elif checkpoints:
                        checkpoints.keep({ticket: _unpacked(lane) for ticket, lane in message["lanes"]})
                yield Report(NOTHING, Activity())  # lets the caller see the clock
                for future in done:
                    _raise_if_failed(future)
                    lanes = running.pop(future)
                    if lanes:
                        lanes.delete()
        except (OSError, distributed.CancelledError) as error:
            raise OSError(f"the Dask cluster has failed, and finished runs are kept: {error}") from None
        finally:
            if self.client.status == "running":
                with contextlib.suppress(OSError):
                    stop.set()
                    self.client.cancel(list(running))
                    for lanes in filter(None, running.values()):
                        lanes.delete()
                    queue.close()

    def _variable(self, lanes: dict[int, Leaves]) -> distributed.Variable:
        """The scheduler holds a task's latest lanes, for the worker that takes over from a lost one."""
        variable = distributed.Variable(client=self.client)
        variable.set([(ticket, _packed(leaves)) for ticket, leaves in lanes.items()])
        return variable

    def _workers(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def _tasks(self, plan: Plan, memory: float | None) -> Iterator["_Task"]:
        """Enough tasks to keep the workers evenly busy, and no more, so that their batches stay large."""
        total = np.count_nonzero(plan.missing)
        x64 = jax.config.read("jax_enable_x64")
        for group in plan.groups:
            runs = plan.count_missing(group)
            most = _TASK_BYTES // job_bytes(group.example)
            size = max(min(math.ceil(total / (_TASKS_A_WORKER * self._workers())), runs, most), 1)
            stacked = take(stack([group.example]), 0)  # with the dtypes that a worker gets
            code = _users_code(stacked, plan.grid.asked)
            for tickets in plan.missing_tickets(group):
                for start in range(0, len(tickets), size):
                    some = tickets[start : start + size]
                    jobs = group.jobs(some)
                    yield _Task(
                        group.engine, jobs, some, size, memory, group.team, plan.grid.asked, code, x64
                    )


@dataclasses.dataclass
class _Task:
    """Some runs for a worker. Dask would search a tuple for work of its own, and rebuild it on the way."""

    engine: str
    jobs: Job
    tickets: Tickets
    size: int  # of the group's tasks, so that its last and shorter one needs no program of its own
    memory: float | None  # by default, each worker has its own budget
    team: Team | None
    asked: Asked
    code: set[behaviours.Record]  # as the client has it
    x64: bool
    behaviour_version: int = BEHAVIOUR_VERSION

    def run(
        self, queue: distributed.Queue, stop: distributed.Event, lanes: distributed.Variable | None
    ) -> None:
        if self.behaviour_version != BEHAVIOUR_VERSION:
            raise ValueError("a worker's mlw-jax gives other runs than the client's: install the same one")
        example = take(self.jobs, 0)
        teammates = self.team.learners() if self.team else []
        parts = [example.learner, *teammates], [example.environment], [example.target]
        with enable_x64(self.x64), present_code([example.environment.n], *parts):
            self._check_code(example)
            self._play(example, queue, stop, lanes)

    def _check_code(self, example: Job) -> None:
        """A worker keeps a module as it first imported it."""
        for own in _users_code(example, self.asked):
            if any(map(own.contradicts, self.code)):
                raise ValueError(
                    f"a worker has another version of the {own.role} {own.name!r} than the client: "
                    "send its module with client.upload_file, or install the same one and restart the workers"
                )

    def _play(
        self,
        example: Job,
        queue: distributed.Queue,
        stop: distributed.Event,
        lanes: distributed.Variable | None,
    ) -> None:
        engine = ENGINES[self.engine]  # on one thread, since Dask shares out the cores
        batching = batching_for(engine, example, self.size, self.memory or _budget(), self.team)
        jobs = functools.partial(take, self.jobs)
        places = [np.arange(len(self.tickets))]
        resuming = self._resuming(queue, lanes) if lanes and not stop.is_set() else None
        for outcomes, _ in compute([Task(engine, jobs, places, batching, resuming)], self.asked):
            if stop.is_set():
                return
            if len(outcomes):
                tickets = self.tickets[outcomes["ticket"].to_numpy()]
                queue.put(outcomes.to_pydict() | {"ticket": tickets.tolist()})

    def _resuming(self, queue: distributed.Queue, variable: distributed.Variable) -> Resuming:
        """The driver knows a run by its place in the task, and the client by its ticket."""
        known = dict(variable.get(timeout=60))
        pause = Pause()
        tickets = self.tickets.tolist()

        def send(lanes: dict[int, Leaves]) -> None:
            if pause.is_over():
                packed = {tickets[place]: _packed(leaves) for place, leaves in lanes.items()}
                known.update(packed)
                variable.set(list(known.items()))
                queue.put({"lanes": list(packed.items())})

        earlier = {place: _unpacked(known[ticket]) for place, ticket in enumerate(tickets) if ticket in known}
        return Resuming(earlier, send)


def _budget(dask_worker: distributed.Worker | None = None) -> float:
    """On a worker: the memory for one of its tasks. Dask kills a worker that nears its `memory_limit`."""
    worker = dask_worker or distributed.get_worker()
    budget = default_memory()
    limit = worker.memory_manager.memory_limit
    if limit and platforms.current() == "cpu":
        budget = min(budget, max(limit - _PROCESS_BYTES, limit / 4) / 2)
    return budget / worker.state.nthreads


def _users_code(job: Job, asked: Asked) -> set[behaviours.Record]:
    parts = ((role, part) for role, part in zip(NEEDS, job, strict=False) if not is_built_in(part))
    records = {
        record for role, part in parts for record in behaviours.of_a_part(role, part, job.environment.n)
    }
    measures = itertools.starmap(behaviours.of_a_measure, asked.get("measures", {}).items())
    return records | {record for record, is_whole in measures if is_whole}


def _packed(leaves: Leaves) -> bytes:
    """A Dask queue takes only plain data."""
    buffer = io.BytesIO()
    np.savez(buffer, *leaves)
    return buffer.getvalue()


def _unpacked(data: bytes) -> Leaves:
    return list(np.load(io.BytesIO(data), allow_pickle=False).values())


def _raise_if_failed(future: "distributed.Future[None]") -> None:
    try:
        future.result()
    except distributed.KilledWorker:
        raise OSError("one task has ended several workers in turn: try a lower memory budget") from None
