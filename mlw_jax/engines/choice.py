"""Which engine serves a run."""

import jax

from mlw_jax._core import checks
from mlw_jax._core.parts import name_of, noise_of
from mlw_jax._core.protocols import Target
from mlw_jax.engines.block import Block
from mlw_jax.engines.lanes import Lane
from mlw_jax.engines.leap import partitions
from mlw_jax.engines.leap.lane import Leaping
from mlw_jax.engines.runs import Job
from mlw_jax.engines.scan import Scan

ENGINES: dict[str, type[Lane]] = {"scan": Scan, "block": Block, "leap": Leaping}

ENVIRONMENT_VERSIONS = (5,)
"""The behaviour versions that some environments have had, and no engine."""

BEHAVIOUR_VERSION = max(*ENVIRONMENT_VERSIONS, *(engine.behaviour_version for engine in ENGINES.values()))
"""The highest so far. The next must be higher, or `behaviour_version` could hide it behind another."""


def behaviour_version(engine: str, environment: object) -> int:
    """That of a run: the larger of its engine's and its environment's."""
    return max(ENGINES[engine].behaviour_version, getattr(environment, "behaviour_version", 0))


def choose_engine(job: Job, engine: str) -> str:
    """The engine for a job, from its own parameters and never from the machine."""
    if checks.is_traced(job):
        raise TypeError("simulate runs on the host, so it cannot be traced: use rollout under jit and vmap")
    if jax.config.values["jax_disable_jit"]:
        raise ValueError("simulate and sweep run compiled programs: under disable_jit, use rollout or replay")
    if engine == "auto":
        return _with_its_loss(job, _fastest(job))
    if engine not in tuple(ENGINES):
        raise ValueError(f"engine must be auto, scan, block or leap, not {engine!r}")
    if lack := ENGINES[engine].obstacle(job):
        raise ValueError(f"engine {engine!r} does not apply: it needs {lack}")
    return _with_its_loss(job, engine)


def _with_its_loss(job: Job, engine: str) -> str:
    """To ask for a loss must change no run, so it cannot bring another engine."""
    name = name_of(job.learner)
    if job.horizon.keeps.loss == "log" and not job.sums_a_loss():
        raise ValueError(f"the log loss needs a probability, and {name} gives none: take absolute or square")
    if job.sums_a_loss() and engine == "leap":
        raise ValueError(f"the loss of {name} needs every trial, so it cannot leap: say engine scan")
    return engine


def _fastest(job: Job) -> str:
    """Scan is the fastest while mistakes are frequent, as they are under much noise and early in any run."""
    patience, max_trials = int(job.horizon.patience), int(job.horizon.max_trials)
    noise = noise_of(job.environment)
    early = max_trials <= 1000 or (patience <= 1000 and job.environment.n <= 200)
    if early or Block.obstacle(job) or noise >= 0.02:
        return "scan"
    if min(patience, max_trials) <= 10_000 or noise >= 0.001 or Leaping.obstacle(job):
        return "block"
    return "leap"


def suits_leap(target: Target) -> bool:
    """Targets of one shape differ in this alone: one may repeat attributes, and so read few enough."""
    return partitions.obstacle(target) is None
