"""The results table: a row a run, with its identity first and its outcome last."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from mlw_jax.engines.runs import Job
from mlw_jax.engines.simulation import BEHAVIOUR_VERSION, Run, simulate_many
from mlw_jax.learners.ratio import Ratio

IDENTITY = (
    *("learner", "depth", "alpha", "beta", "environment", "n", "p", "target"),
    *("seed", "patience", "max_trials", "engine", "behaviour_version"),
)
OUTCOME = ("mistakes", "last_mistake", "trials", "censored", "undecided")


def results(jobs: Sequence[Job], engine: str, on_run: Callable[[], None] = lambda: None) -> pd.DataFrame:
    """Run the jobs, calling `on_run` as each ends. The rows keep the order of the jobs."""
    rows = {}
    for index, run in simulate_many(jobs, engine):
        rows[index] = _row(jobs[index], run)
        on_run()
    frame = pd.DataFrame([rows[index] for index in range(len(jobs))])
    further = [column for column in frame if column not in IDENTITY + OUTCOME]
    return frame[[*IDENTITY, *further, *OUTCOME]].astype({"depth": "Int64"})


def _row(job: Job, run: Run) -> dict[str, Any]:
    return {
        **dict.fromkeys(IDENTITY, math.nan),
        **_parameters("learner", job.learner),
        **_parameters("environment", job.environment),
        "target": job.target.text,
        "seed": int(job.seed),
        "patience": int(job.patience),
        "max_trials": int(job.max_trials),
        "engine": run.engine,
        "behaviour_version": BEHAVIOUR_VERSION,
        **{name: getattr(run, name) for name in OUTCOME},
    }


def _parameters(role: str, part: Any) -> dict[str, Any]:
    values = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
    return {role: part.name} | {name: float(v) if isinstance(v, Ratio) else v for name, v in values.items()}
