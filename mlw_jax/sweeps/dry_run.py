"""What a plan would take on this machine."""

import jax
import pandas as pd

from mlw_jax.engines.batching import Batching, run_bytes
from mlw_jax.engines.choice import ENGINES
from mlw_jax.sweeps.parameters import of_part
from mlw_jax.sweeps.plan import Plan


def describe(plan: Plan, memory: float) -> str:
    """A line for each program that has runs to compute, and the totals."""
    rows = []
    for program in plan.programs:
        if runs := plan.count_missing(program):
            engine, job = ENGINES[program.engine], program.example
            batching, learner = Batching.of(engine, job, runs, memory), of_part("learner", job.learner)
            rows.append(
                {
                    "learner": learner["learner"],
                    "depth": learner.get("depth", ""),
                    "n": job.environment.n,
                    "nodes": len(job.target.attributes),
                    "engine": program.engine,
                    "runs": runs,
                    "at once": batching.devices * batching.lanes,
                    "MB": batching.devices * batching.lanes * run_bytes(engine, job) / 1e6,
                }
            )
    total, missing = plan.wanted.sum(), plan.missing.sum()
    lines = [f"Runs: {total:,}, of which {missing:,} to compute", f"Programs: {len(rows):,}"]
    if not rows:
        return "\n".join(lines)
    table = pd.DataFrame(rows)
    lines += [
        f"Memory: about {table.MB.max():,.1f} MB at most, of a budget of {memory / 1e6:,.0f} MB",
        f"Devices here: {jax.local_device_count()} x {jax.local_devices()[0].device_kind}",
    ]
    return "\n".join([table.to_string(index=False, float_format="{:.1f}".format), "", *lines])
