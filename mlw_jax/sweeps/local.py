"""Runs a plan on the devices of this machine."""

import platform
from collections.abc import Generator, Iterable, Iterator
from importlib.metadata import version
from typing import NamedTuple

import pyarrow as pa

from mlw_jax import __version__
from mlw_jax._core.progress import Activity
from mlw_jax._core.pytrees import take
from mlw_jax._xla import platforms
from mlw_jax.engines.choice import BEHAVIOUR_VERSION, ENGINES
from mlw_jax.engines.runtime.batching import default_memory
from mlw_jax.engines.runtime.borrowing import batching_for
from mlw_jax.engines.runtime.driver import drive
from mlw_jax.engines.runtime.tasks import Task
from mlw_jax.sweeps import measures
from mlw_jax.sweeps.checkpoints import Checkpoints
from mlw_jax.sweeps.plan import Plan
from mlw_jax.sweeps.store import Json

NOTHING = pa.table({"ticket": pa.array([], pa.int64())})


class Report(NamedTuple):
    """The `ticket` and the measures of some runs that have ended, and what goes on with the others."""

    outcomes: pa.Table
    activity: Activity


class Local:
    """An executor. Its `run` yields a report every few seconds or sooner."""

    def machine(self) -> Json:
        libraries = {name: version(name) for name in ("jax", "jaxlib", "numpy", "pyarrow")}
        return {
            "versions": {"mlw-jax": __version__, "python": platform.python_version(), **libraries},
            "behaviour_version": BEHAVIOUR_VERSION,
            "device": platforms.devices()[0].device_kind,
            "device_count": len(platforms.devices()),
        }

    def memory(self) -> float:
        return default_memory()

    def run(
        self, plan: Plan, memory: float | None, checkpoints: Checkpoints | None = None
    ) -> Generator[Report, None, None]:
        return compute(_tasks(plan, memory or self.memory(), checkpoints), plan.grid.asked)


def _tasks(plan: Plan, memory: float, checkpoints: Checkpoints | None) -> Iterator[Task]:
    """Only the driver then holds a task, so that its compiled program can go once its runs have ended."""
    for group in plan.groups:
        runs = plan.count_missing(group)
        if not runs:
            continue
        engine = ENGINES[group.engine]
        batching = batching_for(engine, group.example, runs, memory, group.team, platforms.threads())
        resuming = checkpoints.resuming(plan.missing_tickets(group)) if checkpoints else None
        yield Task(engine, group.jobs, plan.missing_tickets(group), batching, resuming)


def compute(tasks: Iterable[Task], asked: measures.Asked) -> Generator[Report, None, None]:
    """The outcomes of the runs as they end, and empty ones meanwhile."""
    is_slow = any(measure.slow for measure in measures.chosen(asked))
    for finished, activity in drive(tasks):
        for task, ended, tallies in finished:
            size = 1 if is_slow else max(len(ended), 1)
            for start in range(0, len(ended), size):
                some, theirs = take((ended, tallies), slice(start, start + size))
                outcomes = measures.read(asked, task.jobs(some), theirs).append_column("ticket", [some])
                yield Report(outcomes, activity)
        yield Report(NOTHING, activity)
