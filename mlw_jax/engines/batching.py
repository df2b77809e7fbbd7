"""How many runs go side by side, where, and within what memory. On one device, this changes no run."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from mlw_jax import host, platforms
from mlw_jax.arrays import Integers
from mlw_jax.engines import padding
from mlw_jax.engines.lanes import Lane, Rare
from mlw_jax.engines.runs import Job, Pace, Tally
from mlw_jax.learners.expanded import seen_width
from mlw_jax.pytrees import size_in_bytes, split_shared

_MOST_LANES = 4096
_ATTRIBUTES_AT_ONCE = 2**22  # on an accelerator, in all lanes together
_FILLS_AN_ACCELERATOR = 2**14  # a lone run of this breadth is faster there than on a CPU


class Batching(NamedTuple):
    """Each device advances `lanes` runs at once, and refills them from a `queue` of jobs of its own."""

    devices: int = 1
    lanes: int = 1
    queue: int = 1
    keep_state: bool = False
    padded: bool = True
    rare: Rare = Rare.ALL

    @staticmethod
    def of(engine: type[Lane], job: Job, runs: int, memory: float, learners: Any = None) -> "Batching":
        """For `runs` jobs shaped like `job`, whose `learners` are stacked if they differ.

        `memory` is in bytes, for a whole CPU or for one accelerator.
        """
        check_fit(engine, job, memory)
        padded = padding.pays(engine, job, runs) and _fit(engine, padding.padded(engine, job), memory) > 0
        rare = _rare_work(engine, job if learners is None else job._replace(learner=learners), runs)
        on_cpu, job = platforms.current() == "cpu", padding.padded(engine, job) if padded else job
        fit = _fit(engine, job, memory)
        devices = min(len(platforms.devices()), runs, fit if on_cpu else runs)
        breadth, share = breadth_of(job), math.ceil(runs / devices)
        if on_cpu:  # under vmap each turn copies the state, so a large one is better alone
            lanes = min(1 if engine.fills_a_core else 2**11 // breadth, share, fit // devices)
        else:  # idle lanes cost less than a second round of runs
            lanes = min(_ATTRIBUTES_AT_ONCE // breadth, _MOST_LANES, 2 * share - 1, fit)
        kept = 20 * breadth * max(job.horizon.keeps.snapshots, 1)  # bytes, for the host
        lanes = _power_of_two_within(min(lanes, 2**30 // kept))
        queue = min(max(4096, 8 * lanes), max(2**23 // job_bytes(job), lanes))
        if job.horizon.keeps.state:  # each place in the queue then has room for a state
            queue = lanes if lanes > 1 else min(queue, 2**24 // kept + 1, 16)
        return Batching(devices, lanes, _power_of_two_within(queue), job.horizon.keeps.state, padded, rare)

    @staticmethod
    def alone(engine: type[Lane], job: Job) -> "Batching":
        """For one run, whose state is kept."""
        return Batching(keep_state=True, padded=padding.pays(engine, job, 1), rare=_rare_work(engine, job, 1))

    @property
    def pace(self) -> Pace:
        return Pace.ALONE if self.lanes == 1 and platforms.current() == "cpu" else Pace.LOCKSTEP

    def halved(self) -> "Batching":
        if self.lanes == 1:
            raise MemoryError("the device has too little free memory for even one run")
        return self._replace(lanes=self.lanes // 2, queue=max(self.queue // 2, 1))


def batches(runs: Integers, most: int, fit: int) -> Iterator[Integers]:
    """For runs of one known length, which need no queue: groups of one size, the last filled with repeats.

    A CPU takes `most` side by side, or as many as `fit` its share of memory. An accelerator takes more.
    """
    lanes = max(min(most, fit) * (1 if platforms.current() == "cpu" else 8), 1)
    return (np.resize(runs[start : start + lanes], lanes) for start in range(0, len(runs), lanes))


def _rare_work(engine: type[Lane], job: Job, runs: int) -> Rare:
    """What to compile at first. Among many runs some need everything, and compiling is a small share."""
    few = platforms.current() == "cpu" and runs < 1000
    return engine.expects(job) if few else Rare.ALL


def device_for_one_run(job: Job) -> contextlib.AbstractContextManager[Any]:
    """A CPU for a run too narrow to fill an accelerator, unless the user has chosen a device."""
    if (
        platforms.current() != "cpu"
        and platforms.chosen() is None
        and breadth_of(job) < _FILLS_AN_ACCELERATOR
    ):
        with contextlib.suppress(RuntimeError):  # JAX_PLATFORMS may leave the CPU out
            return jax.default_device(jax.local_devices(backend="cpu")[0])
    return contextlib.nullcontext()


def check_fit(engine: type[Lane], job: Job, memory: float) -> None:
    """Refuse a run that is too large even without any padding that its engine can do without."""
    least = padding.padded(engine, job) if engine.most_padding == math.inf else job
    if _fit(engine, least, memory) < 1:
        needed = size_in_bytes(split_shared(job)[1]) + run_bytes(engine, least)
        raise ValueError(
            f"memory is limited to {memory / 1e9:.3g} GB, but one run of {job.learner!r:.60} at "
            f"n = {job.environment.n:,} needs about {needed / 1e9:.3g} GB"
        )


def _fit(engine: type[Lane], job: Job, memory: float) -> int:
    """How many such runs fit in memory at once."""
    return int((memory - size_in_bytes(split_shared(job)[1])) // run_bytes(engine, job))


def job_bytes(job: Job) -> int:
    return size_in_bytes(split_shared(job)[0])


def run_bytes(engine: type[Lane], job: Job) -> int:
    """An estimate of the memory of one lane: its own arrays, and the temporary ones of a turn."""
    lane, n = jax.eval_shape(engine.start, job), seen_width(job.learner, job.environment.n)
    return 3 * size_in_bytes(lane) + 4 * size_in_bytes(lane.tally.state) + 64 * n + lane.workspace(job)


def default_memory() -> float:
    """Half of what the device has, in bytes. A CPU has only what its cgroups allow."""
    if limit := (platforms.devices()[0].memory_stats() or {}).get("bytes_limit"):
        return limit / 2
    return host.memory() / 2


def breadth_of(job: Job) -> int:
    """The work of a trial, in attributes of a learner of four layers."""
    return max(job.environment.n, size_in_bytes(jax.eval_shape(Tally.start, job).state) // 20)


def _power_of_two_within(most: int) -> int:
    """So that few programs serve all numbers of runs."""
    return 2 ** max(most.bit_length() - 1, 0)
