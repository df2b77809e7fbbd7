"""Which engine serves a run."""

from mlw_jax import checks
from mlw_jax.concepts.decision_list import DecisionList
from mlw_jax.engines.block import Block
from mlw_jax.engines.leap.lane import Leaping
from mlw_jax.engines.runs import Job, Lane
from mlw_jax.engines.scan import Scan
from mlw_jax.environments.bernoulli import Bernoulli

BEHAVIOUR_VERSIONS = {"scan": 1, "block": 1, "leap": 3}
"""An engine takes the largest plus one when the same parameters and seed would give it another run."""

BEHAVIOUR_VERSION = max(BEHAVIOUR_VERSIONS.values())

ENGINES: dict[str, type[Lane]] = {"scan": Scan, "block": Block, "leap": Leaping}
LEAP_MAX_ROWS = 100
LEAP_MAX_NODES = 1_000
LEAP_MAX_CELL_ENTRIES = 2**28


def choose_engine(job: Job, engine: str) -> str:
    """The engine for a job, from its own parameters and never from the machine."""
    if checks.is_traced(job):
        raise TypeError("simulate runs on the host, so it cannot be traced: use rollout under jit and vmap")
    if engine == "auto":
        return _fastest(job)
    if engine not in tuple(ENGINES):
        raise ValueError(f"engine must be auto, scan, block or leap, not {engine!r}")
    if lack := obstacle(job, engine):
        raise ValueError(f"engine {engine!r} does not apply: it needs {lack}")
    return engine


def _fastest(job: Job) -> str:
    """Scan is the fastest while mistakes are frequent, as they are under noise and early in any run."""
    patience, max_trials = int(job.horizon.patience), int(job.horizon.max_trials)
    early = max_trials <= 1000 or (patience <= 1000 and job.environment.n <= 200)
    if early or obstacle(job, "block") or getattr(job.environment, "noise", 0) >= 0.02:
        return "scan"
    return "block" if min(patience, max_trials) <= 10_000 or obstacle(job, "leap") else "leap"


def obstacle(job: Job, engine: str) -> str | None:
    """What the engine needs and the job lacks."""
    learner, environment, nodes = job.learner, job.environment, len(job.target.attributes)
    if engine != "scan" and not learner.conservative:
        return "a conservative learner, one that changes only on a mistake"
    if engine != "leap":
        return None
    if type(environment) is not Bernoulli or environment.noise != 0:
        return "a Bernoulli environment without noise"
    if not hasattr(learner, "rows"):
        return "a learner that has rows(state)"
    if not isinstance(job.target, DecisionList):
        return "a monotone DecisionList as its target"
    if nodes > LEAP_MAX_NODES or nodes * environment.n > LEAP_MAX_CELL_ENTRIES:
        return f"a target of at most {min(LEAP_MAX_NODES, LEAP_MAX_CELL_ENTRIES // environment.n):,} nodes"
    if getattr(learner, "depth", getattr(learner, "max_depth", 1)) > LEAP_MAX_ROWS:
        return f"a depth of at most {LEAP_MAX_ROWS}"
    return None
