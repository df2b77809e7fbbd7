"""How many runs go side by side, within a memory budget. Nothing here changes any result."""

import math
import os
from typing import Any, NamedTuple

import jax

from mlw_jax.engines.block import Block, block_length
from mlw_jax.engines.leap import candidates
from mlw_jax.engines.leap.lane import Leaping
from mlw_jax.engines.leap.padding import padded
from mlw_jax.engines.runs import Job, Lane
from mlw_jax.learners.expanded import seen_width
from mlw_jax.pytrees import size_in_bytes, split_shared


class Batching(NamedTuple):
    """Each device advances `lanes` runs at once, and refills them from a `queue` of jobs of its own."""

    devices: int = 1
    lanes: int = 1
    queue: int = 1
    keep_state: bool = False

    @staticmethod
    def of(engine: type[Lane], job: Job, runs: int, memory: float) -> "Batching":
        """For `runs` jobs shaped like `job`. `memory` is in bytes, for a whole CPU or for one accelerator."""
        fit = check_fit(engine, job, memory)
        on_cpu, job = jax.default_backend() == "cpu", padded(job) if engine is Leaping else job
        devices = min(jax.local_device_count(), runs, fit if on_cpu else runs)
        # One run of block or leap already fills a CPU core, and its rare branches stay rare without vmap.
        # Under vmap each turn copies the state, so a large one is better alone.
        breadth = max(job.environment.n, size_in_bytes(_lane(engine, job).tally.state) // 20)
        if not on_cpu:
            useful = min(2**22 // breadth, 4096)
        else:
            useful = 1 if engine in (Block, Leaping) else 2**11 // breadth
        share = math.ceil(runs / devices)
        lanes = _power_of_two_within(min(useful, share, fit // devices if on_cpu else fit))
        queue = min(max(4096, 8 * lanes), max(2**23 // job_bytes(job), lanes))
        if job.horizon.keep_state:  # each place in the queue then has room for a state
            queue = lanes if lanes > 1 else min(queue, 2**24 // breadth // 20 + 1, 16)
        return Batching(devices, lanes, _power_of_two_within(queue), job.horizon.keep_state)

    def halved(self) -> "Batching":
        if self.lanes == self.queue == 1:
            raise MemoryError("the device has too little free memory for even one run")
        return self._replace(lanes=max(self.lanes // 2, 1), queue=max(self.queue // 2, 1))


def check_fit(engine: type[Lane], job: Job, memory: float) -> int:
    """How many such runs fit in memory at once, which must be one or more."""
    shared, each = size_in_bytes(split_shared(job)[1]), run_bytes(engine, job)
    if (needed := shared + each) > memory:
        raise ValueError(
            f"memory is limited to {memory / 1e9:.3g} GB, but one run of {job.learner!r:.60} at "
            f"n = {job.environment.n:,} needs about {needed / 1e9:.3g} GB"
        )
    return int((memory - shared) // each)


def job_bytes(job: Job) -> int:
    return size_in_bytes(split_shared(job)[0])


def run_bytes(engine: type[Lane], job: Job) -> int:
    """An estimate of the memory of one lane: its own arrays, and the temporary ones of a turn."""
    job = padded(job) if engine is Leaping else job
    lane, n = _lane(engine, job), seen_width(job.learner, job.environment.n)
    total = 3 * size_in_bytes(lane) + 4 * size_in_bytes(lane.tally.state) + 64 * n
    if engine is Block:
        total += 12 * block_length(n) * n + 2 * size_in_bytes(lane.screen)
    if engine is Leaping:
        conditions, cells = len(lane.screen.least), len(job.target.attributes) + 2
        total += 24 * candidates.batch_length(n) * n + 6 * size_in_bytes(lane.screen)
        total += 4 * conditions * (256 * (cells + 64) + cells * conditions)
    return total


def _lane(engine: type[Lane], job: Job) -> Any:
    return jax.eval_shape(engine.start, job)


def default_memory() -> float:
    """Half of what the device has, in bytes."""
    if limit := (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit"):
        return limit / 2
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2 if os.name == "posix" else 4e9


def _power_of_two_within(most: int) -> int:
    """So that few programs serve all numbers of runs."""
    return 2 ** max(most.bit_length() - 1, 0)
