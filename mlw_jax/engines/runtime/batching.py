"""How many runs go side by side, where, and within what memory. On one device, this changes no run."""

import contextlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np

from mlw_jax._core.arrays import Integers
from mlw_jax._core.freshness import version_for
from mlw_jax._core.pytrees import shapes_of, size_in_bytes, split_shared, stack, take
from mlw_jax._xla import host, platforms
from mlw_jax.engines.lanes import Lane, started
from mlw_jax.engines.pace import ALONE, LOCKSTEP
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime import padding
from mlw_jax.engines.runtime.programs import Signature
from mlw_jax.engines.runtime.teams import Team
from mlw_jax.learners.expanded import seen_width

_MOST_LANES, _ANY_NUMBER = 4096, 2**62
_ATTRIBUTES_AT_ONCE = 2**22  # on an accelerator, in all lanes together
_FILLS_AN_ACCELERATOR = 2**14  # a lone run of this breadth is faster there than on a CPU


class Batching(NamedTuple):
    """Each device advances `lanes` runs at once, and refills them from a `queue` of jobs of its own.

    JAX takes a CPU for one device, so there several `threads` each drive such a batch.
    """

    devices: int = 1
    lanes: int = 1
    queue: int = 1
    threads: int = 1
    share: float = 0  # of the memory budget, for one batch
    keep_state: bool = False
    padded: bool = True
    team: Team | None = None

    @staticmethod
    def of(
        engine: type[Lane], job: Job, runs: int, memory: float, team: Team | None = None, threads: int = 1
    ) -> "Batching":
        """For `runs` jobs shaped like `job`. `memory` is in bytes, for a whole CPU or for one accelerator."""
        check_fit(engine, job, memory, team)
        form = Batching(threads=threads, keep_state=job.horizon.keeps.state, team=team)
        form = form._replace(padded=padding.pays(engine, job, runs) and form.fit(engine, job, memory) > 0)
        fit, compiled = form.fit(engine, job, memory), form.compiled_form(engine, job)
        devices, breadth = min(len(platforms.devices()), runs), compiled.breadth()
        if platforms.current() == "cpu":
            devices = min(devices, fit)
            most = 1 if engine.fills_a_core else 2**11 // breadth  # under vmap each turn copies the state
            lanes = min(most, math.ceil(runs / devices / threads), fit // devices // threads)
        else:  # idle lanes cost less than a second round of runs
            lanes = min(_ATTRIBUTES_AT_ONCE // breadth, _MOST_LANES, 2 * math.ceil(runs / devices) - 1, fit)
        kept = 20 * breadth * max(job.horizon.keeps.snapshots, 1)  # bytes, for the host
        lanes = _power_of_two_within(min(lanes, 2**30 // kept))
        queue = _power_of_two_within(min(max(4096, 8 * lanes), max(2**23 // job_bytes(compiled), lanes)))
        return form._replace(devices=devices, lanes=lanes, queue=queue).within(engine, job, memory)

    def within(self, engine: type[Lane], job: Job, memory: float) -> "Batching":
        """With its share of this budget."""
        lanes = self.lanes * (self.devices if platforms.current() == "cpu" else 1)
        fit = self.fit(engine, job, memory)
        return self._replace(share=lanes / fit if fit else math.inf)

    def compiled_form(self, engine: type[Lane], jobs: Job) -> Job:
        """One job or a stack of them, as the program takes them. To keep the state is the host's affair."""
        jobs = padding.padded(engine, jobs) if self.padded else jobs
        jobs = self.team.playing(jobs) if self.team else jobs
        horizon = jobs.horizon._with(keeps=jobs.horizon.keeps._replace(state=False))
        return jobs._replace(horizon=horizon)

    def signature(self, engine: type[Lane], job: Job) -> Signature:
        devices = tuple(platforms.devices()[: self.devices])
        pace = ALONE if self.lanes == 1 and platforms.current() == "cpu" else LOCKSTEP
        shapes = shapes_of(take(self.compiled_form(engine, stack([job])), 0))  # a stack may get other dtypes
        x64 = jax.config.read("jax_enable_x64")
        return Signature(
            engine, shapes, devices, self.lanes, self.queue, pace, x64, version_for(shapes.stand_in())
        )

    def fit(self, engine: type[Lane], job: Job, memory: float) -> int:
        """How many such runs fit in memory at once."""
        if memory == math.inf:
            return _ANY_NUMBER
        room = memory - size_in_bytes(split_shared(job)[1])
        return max(int(room // run_bytes(engine, self.compiled_form(engine, job))), 0)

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


def device_for_one_run(job: Job) -> contextlib.AbstractContextManager[object]:
    """A CPU for a run too narrow to fill an accelerator, unless the user has chosen a device."""
    if platforms.current() != "cpu" and platforms.chosen() is None and job.breadth() < _FILLS_AN_ACCELERATOR:
        with contextlib.suppress(RuntimeError):  # JAX_PLATFORMS may leave the CPU out
            return jax.default_device(jax.local_devices(backend="cpu")[0])
    return contextlib.nullcontext()


def check_fit(engine: type[Lane], job: Job, memory: float, team: Team | None = None) -> None:
    """Refuse a run that is too large even without any padding that its engine can do without."""
    least = Batching(padded=engine.most_padding == math.inf, team=team)
    if not least.fit(engine, job, memory):
        needed = size_in_bytes(split_shared(job)[1]) + run_bytes(engine, least.compiled_form(engine, job))
        raise ValueError(
            f"memory is limited to {memory / 1e9:.3g} GB, but one run of {job.learner!r:.60} at "
            f"n = {job.environment.n:,} needs about {needed / 1e9:.3g} GB"
        )


def job_bytes(job: Job) -> int:
    return size_in_bytes(shapes_of(split_shared(job)[0]).stand_in())


def run_bytes(engine: type[Lane], job: Job) -> int:
    """An estimate of the memory of one lane: its own arrays, and the temporary ones of a turn."""
    lane = started.eval_shape(engine, shapes_of(job).stand_in())
    n = seen_width(job.learner, job.environment.n)
    return 3 * size_in_bytes(lane) + 4 * size_in_bytes(lane.tally.state) + 64 * n + lane.workspace(job)


def default_memory() -> float:
    """Half of what the device has, in bytes. A CPU has only what its cgroups allow."""
    if limit := (platforms.devices()[0].memory_stats() or {}).get("bytes_limit"):
        return limit / 2
    return host.memory() / 2


def _power_of_two_within(most: int) -> int:
    """So that few programs serve all numbers of runs."""
    return 2 ** max(most.bit_length() - 1, 0)
