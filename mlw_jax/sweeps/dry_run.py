"""What a plan would take on this machine."""

import pandas as pd

from mlw_jax import platforms
from mlw_jax.engines import ENGINES, Signature, run_bytes
from mlw_jax.engines.padding import padded
from mlw_jax.sweeps.parameters import of_part
from mlw_jax.sweeps.plan import Plan


def describe(plan: Plan, memory: float) -> str:
    """A line for each shape that has runs to compute, with the number of its program, and the totals."""
    rows, numbers = [], dict[Signature, int]()
    for program in plan.programs:
        if runs := plan.count_missing(program):
            engine, job = ENGINES[program.engine], program.example
            signature, learner = program.signature(runs, memory), of_part("learner", job.learner)
            batching = signature.batching
            each = run_bytes(engine, padded(engine, job) if batching.padded else job)
            rows.append(
                {
                    "learner": learner["learner"],
                    "depth": learner.get("depth", ""),
                    "n": job.environment.n,
                    "nodes": len(getattr(job.target, "attributes", ())) or "",
                    "engine": program.engine,
                    "program": numbers.setdefault(signature, len(numbers) + 1),
                    "runs": runs,
                    "at once": batching.devices * batching.lanes,
                    "MB": batching.devices * batching.lanes * each / 1e6,
                }
            )
    total, missing = plan.wanted.sum(), plan.missing.sum()
    lines = [f"Runs: {total:,}, of which {missing:,} to compute", f"Programs: {len(numbers):,}"]
    if not rows:
        return "\n".join(lines)
    table = pd.DataFrame(rows)
    lines += [
        f"Memory: about {table.MB.max():,.1f} MB at most, of a budget of {memory / 1e6:,.0f} MB",
        f"Devices here: {len(platforms.devices())} x {platforms.devices()[0].device_kind}",
    ]
    return "\n".join([table.to_string(index=False, float_format="{:.1f}".format), "", *lines])
