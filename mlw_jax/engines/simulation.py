"""Runs to convergence: the choice of engine, and the result."""

import dataclasses
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from mlw_jax import checks
from mlw_jax.concepts.decision_list import DecisionList
from mlw_jax.engines.block import Block
from mlw_jax.engines.driver import drive
from mlw_jax.engines.leap.lane import Leaping
from mlw_jax.engines.runs import Job, Lane, Tally
from mlw_jax.engines.scan import Scan
from mlw_jax.environments import Environment
from mlw_jax.environments.bernoulli import Bernoulli
from mlw_jax.learners import Learner

BEHAVIOUR_VERSION = 1
"""Rises whenever the same parameters and seed would give another run."""

ENGINES: dict[str, type[Lane]] = {"scan": Scan, "block": Block, "leap": Leaping}
LEAP_MAX_ROWS = 100
LEAP_MAX_NODES = 1_000
LEAP_MAX_CELL_ENTRIES = 2**28


@dataclasses.dataclass(frozen=True)
class Run:
    """The result of `simulate`. Trials count from 1."""

    mistakes: int
    last_mistake: int
    """The trial of the last mistake, or 0 if there was none."""
    trials: int
    censored: bool
    """Whether `max_trials` ended the run before it had `patience` clean trials in a row."""
    undecided: int
    """The trials whose prediction may differ from that of exact arithmetic."""
    engine: str
    state: Any = dataclasses.field(repr=False, compare=False)


def simulate(
    learner: Learner,
    environment: Environment,
    target: DecisionList,
    seed: int = 0,
    patience: int = 10**7,
    max_trials: int = 5 * 10**7,
    engine: str = "auto",
) -> Run:
    """Play until `patience` trials in a row are clean, or until `max_trials` in all.

    The engines `"scan"` and `"block"` give the same run as `rollout` does. `"leap"` gives another draw from
    the same law, at a cost that follows the mistakes rather than the trials. `"auto"` chooses from the
    arguments alone, and `run.engine` says which it chose.

    >>> import mlw_jax as mlw
    >>> target = mlw.DecisionList.from_layer_sizes([1, 2])
    >>> run = mlw.simulate(mlw.Rivest(depth=2), mlw.Bernoulli(n=20, p=0.05), target)
    >>> run.trials - run.last_mistake, run.censored, run.engine
    (10000000, False, 'leap')
    """
    [(_, run)] = simulate_many(
        [Job.checked(learner, environment, target, seed, patience, max_trials)], engine
    )
    return run


def simulate_many(jobs: Sequence[Job], engine: str = "auto") -> Iterator[tuple[int, Run]]:
    """Yield each job's index and run as it ends. Jobs of one shape share a program and run in batches."""
    groups = defaultdict(list)
    for index, job in enumerate(jobs):
        leaves, structure = jax.tree.flatten(job)
        groups[choose_engine(job, engine), structure, tuple(map(np.shape, leaves))].append(index)

    for (name, _, _), indices in groups.items():
        alike = [jobs[index] for index in indices]
        for place, tally in drive(ENGINES[name], alike, _lanes(name, alike)):
            yield indices[place], _result(alike[place], tally, name)


def choose_engine(job: Job, engine: str) -> str:
    """The engine for a job, from its own parameters and never from the machine."""
    if checks.is_traced(job):
        raise TypeError("simulate runs on the host, so it cannot be traced: use rollout under jit and vmap")
    if engine == "auto":
        if _obstacle(job, "block") or getattr(job.environment, "noise", 0) >= 0.02:
            return "scan"
        short = min(int(job.patience), int(job.max_trials)) <= 10_000
        return "block" if short or _obstacle(job, "leap") else "leap"
    if engine not in tuple(ENGINES):
        raise ValueError(f"engine must be auto, scan, block or leap, not {engine!r}")
    if obstacle := _obstacle(job, engine):
        raise ValueError(f"engine {engine!r} does not apply: it needs {obstacle}")
    return engine


def _obstacle(job: Job, engine: str) -> str | None:
    learner, environment, nodes = job.learner, job.environment, len(job.target.attributes)
    if engine != "scan" and not learner.conservative:
        return "a conservative learner, one that changes only on a mistake"
    if engine != "leap":
        return None
    if type(environment) is not Bernoulli or environment.noise != 0:
        return "a Bernoulli environment without noise"
    if not hasattr(learner, "rows"):
        return "a learner that has rows(state)"
    if nodes > LEAP_MAX_NODES or nodes * environment.n > LEAP_MAX_CELL_ENTRIES:
        return f"a target of at most {min(LEAP_MAX_NODES, LEAP_MAX_CELL_ENTRIES // environment.n):,} nodes"
    if getattr(learner, "depth", 1) > LEAP_MAX_ROWS:
        return f"a depth of at most {LEAP_MAX_ROWS}"
    return None


def _lanes(engine: str, jobs: Sequence[Job]) -> int:
    """How many runs go under one vmap: a power of two, so that few programs serve all numbers of jobs."""
    n = jobs[0].environment.n
    if jax.default_backend() == "cpu":
        most = 2**11 // n if engine == "scan" else 1  # the others already fill a core with one run
    else:
        most = min(2**22 // n, 4096)
    return 2 ** max(min(len(jobs), most).bit_length() - 1, 0)


def _result(job: Job, tally: Tally, engine: str) -> Run:
    trials, last_mistake = int(tally.trials), int(tally.last_mistake)
    undecided = int(getattr(tally.state, "undecided", 0))
    if undecided:
        message = f"{undecided:,} trials of this run were undecided, so it may differ from exact arithmetic"
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    censored = trials - last_mistake < int(job.patience)
    return Run(
        int(tally.mistakes), last_mistake, trials, censored, undecided, engine, jax.device_put(tally.state)
    )
