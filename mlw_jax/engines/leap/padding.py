"""Narrow runs are padded to one width, so that one compiled program serves them all.

The extra attributes are drawn like the others, but the learner never sees them, so the law is the same.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax.engines.runs import Job, Tally
from mlw_jax.environments.bernoulli import Bernoulli
from mlw_jax.learners import Rows
from mlw_jax.learners.base import is_local
from mlw_jax.pytrees import Frozen

WIDTH = 256


class Padded(Frozen):
    """A learner that heeds only the first `n` attributes."""

    learner: Any
    n: Any

    def __init__(self, learner: Any, n: Any) -> None:
        self._set(learner=learner, n=n)

    def init(self, n: int, seed: Any) -> Any:
        return self.learner.init(n, seed)

    def step(self, state: Any, x: Array, y: Array) -> tuple[Any, Array]:
        return self.learner._step_among(state, x & self._heeded(), y.astype(bool), self.n)

    def rows(self, state: Any) -> Rows:
        weights, threshold = self.learner._rows_among(state, self.n)
        return Rows(jnp.where(self._heeded()[None], weights, 0), threshold)

    def rounding(self, state: Any) -> Rows:
        return self.learner.rounding(state)

    @property
    def _strict_rows(self) -> bool:
        return getattr(self.learner, "_strict_rows", False)

    def _heeded(self) -> Array:
        return jnp.arange(WIDTH) < self.n


def padded(job: Job) -> Job:
    """One job or a stack of them, as leap runs it."""
    environment: Any = job.environment
    if not _applies(job):
        return job
    learner: Any = Padded(job.learner, np.full(np.shape(job.seed), environment.n, np.int32))
    return job._replace(
        learner=learner,
        environment=Bernoulli(WIDTH, np.float32(environment.p), np.float32(environment.noise)),
    )


def trimmed(job: Job, tallies: Tally) -> Tally:
    """The stacked tallies of padded jobs like this one, with states of their own width."""

    def trim(leaf: Any) -> Any:
        return np.delete(leaf, np.s_[job.environment.n : WIDTH], axis=-1) if leaf.ndim > 1 else leaf

    return tallies._replace(state=jax.tree.map(trim, tallies.state)) if _applies(job) else tallies


def _applies(job: Job) -> bool:
    return is_local(job.learner) and job.environment.n <= WIDTH
