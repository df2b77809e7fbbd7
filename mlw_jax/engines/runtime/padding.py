"""Widths and lists are padded to a few sizes, so that one compiled program serves many runs.

The learner never sees the extra attributes, and no instance reaches the extra nodes with another label. An
attribute's bits do not depend on the width, so scan and block give the same run with padding as without.
"""

import functools

import jax
import numpy as np

from mlw_jax._core.capabilities import member
from mlw_jax._core.parts import noise_of
from mlw_jax._core.pytrees import resized
from mlw_jax.engines.horizon import last_shift
from mlw_jax.engines.lanes import Lane
from mlw_jax.engines.runs import Job, Tally

WIDTHS = (32, 128, 256, 512, 1024, 2048, 3072, 5120, 10_240, 20_480, 51_200, 102_400)
LENGTHS = (10, 25, 50, 100, 250, 500, 1000)
"""Each fits a round number closely. Anything larger keeps its own size."""


def padded(engine: type[Lane], job: Job) -> Job:
    """One job or a stack of them, in the sizes that are compiled."""
    if width := _width(engine, job):
        true_width = np.full(np.shape(job.seed), job.environment.n, np.int32)
        state = resized(job.state, job.environment.n, width, true_width.ndim)
        environment = member(job.environment, "padded")(lambda _: width)
        job = job._replace(environment=environment, width=true_width, state=state)
    if job.can.pads_target:
        target = member(job.target, "padded")(functools.partial(_round_up, LENGTHS))
        job = job._replace(target=target)
    return job


def trimmed(engine: type[Lane], job: Job, tallies: Tally) -> Tally:
    """The stacked tallies of padded jobs like this one, with states of their own width."""
    if not (width := _width(engine, job)):
        return tallies
    n, kept = job.environment.n, tallies.snapshots
    snapshots = kept and kept._replace(states=resized(kept.states, width, n, axes=2))
    return tallies._replace(state=resized(tallies.state, width, n), snapshots=snapshots)


def pays(engine: type[Lane], job: Job, runs: int) -> bool:
    """Whether padding these runs is likely to cost less than to compile a program of their own size."""
    extra = size(padded(engine, job)) - size(job)
    return runs * likely_trials(job) * extra <= engine.most_padding


def likely_trials(job: Job) -> int:
    """A noisy run never meets its patience."""
    limit = int(job.horizon.max_trials)
    if np.any(noise_of(job.environment)) or job.can.corrupts:
        return limit
    return min(last_shift(job.target) + int(job.horizon.patience), limit)


def size(job: Job) -> int:
    """The attributes and the nodes."""
    return job.environment.n + max(map(np.size, jax.tree.leaves(job.target)), default=0)


def _width(engine: type[Lane], job: Job) -> int | None:
    n = job.environment.n
    fits = job.can.local_updates and job.can.pads_environment and job.can.attributes_read
    return _round_up(WIDTHS, max(n, engine.least_width)) if fits and n <= WIDTHS[-1] else None


def _round_up(sizes: tuple[int, ...], least: int) -> int:
    return next((larger for larger in sizes if larger >= least), least)
