"""Widths and lists are padded to a few sizes, so that one compiled program serves many runs.

The learner never sees the extra attributes, and no instance reaches the extra nodes with another label. An
attribute's bits do not depend on the width, so scan and block give the same run with padding as without.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax.concepts.decision_list import DecisionList
from mlw_jax.engines.runs import Job, Lane, Tally
from mlw_jax.environments.bernoulli import Bernoulli
from mlw_jax.learners import Rows
from mlw_jax.learners.base import is_local
from mlw_jax.pytrees import Frozen

WIDTHS = (32, 128, 256, 512, 1024, 2048, 3072, 5120, 10_240, 20_480, 51_200, 102_400)
LENGTHS = (10, 25, 50, 100, 250, 500, 1000)
"""Each fits a round number closely. Anything larger keeps its own size."""


class Padded(Frozen):
    """A learner that heeds only the first `n` attributes."""

    learner: Any
    n: Any

    def __init__(self, learner: Any, n: Any) -> None:
        self._set(learner=learner, n=n)

    def init(self, n: int, seed: Any) -> Any:
        return self.learner.init(n, seed)

    def step(self, state: Any, x: Array, y: Array) -> tuple[Any, Array]:
        return self.learner._step_among(state, x & self._heeded(len(x)), y.astype(bool), self.n)

    def _told(self, state: Any, x: Array, fired: Array, mistake: Array) -> Any:
        return self.learner._told(state, x & self._heeded(len(x)), fired, mistake)

    def rows(self, state: Any) -> Rows:
        weights, threshold = self.learner._rows_among(state, self.n)
        return Rows(jnp.where(self._heeded(weights.shape[1])[None], weights, 0), threshold)

    def rounding(self, state: Any) -> Rows:
        return self.learner.rounding(state)

    @property
    def _strict_rows(self) -> bool:
        return getattr(self.learner, "_strict_rows", False)

    @property
    def _nonnegative_rows(self) -> bool:
        return self.learner._nonnegative_rows

    @property
    def _overlapping_rows(self) -> bool:
        return getattr(self.learner, "_overlapping_rows", False)

    def _heeded(self, width: int) -> Array:
        return jnp.arange(width, dtype=jnp.int32) < self.n


def padded(engine: type[Lane], job: Job) -> Job:
    """One job or a stack of them, in the sizes that are compiled."""
    learner: Any = job.learner
    environment: Any = job.environment
    if width := _width(engine, job):
        learner = Padded(learner, np.full(np.shape(job.seed), environment.n, np.int32))
        environment = Bernoulli(width, np.float32(environment.p), np.float32(environment.noise))

    def lengthen(nodes: Any) -> Any:
        """With nodes `x1:0`, which say what the default does."""
        *stacked, length = np.shape(nodes)
        return np.pad(nodes, [*[(0, 0)] * len(stacked), (0, (_next(LENGTHS, length) or length) - length)])

    target = jax.tree.map(lengthen, job.target) if type(job.target) is DecisionList else job.target
    return job._replace(learner=learner, environment=environment, target=target)


def trimmed(engine: type[Lane], job: Job, tallies: Tally) -> Tally:
    """The stacked tallies of padded jobs like this one, with states of their own width."""
    extra = np.s_[job.environment.n : _width(engine, job)]

    def trim(leaf: Any) -> Any:
        return np.delete(leaf, extra, axis=-1) if leaf.ndim > 1 else leaf

    return tallies._replace(state=jax.tree.map(trim, tallies.state)) if extra.stop else tallies


def pays(engine: type[Lane], job: Job, runs: int) -> bool:
    """Whether padding these runs is likely to cost less than to compile a program of their own size."""
    larger = padded(engine, job)
    extra = larger.environment.n - job.environment.n
    extra += len(larger.target.attributes) - len(job.target.attributes)
    limit, noisy = int(job.horizon.max_trials), np.any(getattr(job.environment, "noise", 0))
    return runs * (limit if noisy else min(int(job.horizon.patience), limit)) * extra <= engine.most_padding


def _width(engine: type[Lane], job: Job) -> int | None:
    fits = is_local(job.learner) and type(job.environment) is Bernoulli
    return _next(WIDTHS, max(job.environment.n, engine.least_width)) if fits else None


def _next(sizes: tuple[int, ...], size: int) -> int | None:
    return next((larger for larger in sizes if larger >= size), None)
