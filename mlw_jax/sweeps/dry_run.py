"""What a plan would take on this machine."""

import math

import pandas as pd

from mlw_jax._xla import platforms
from mlw_jax.engines.choice import ENGINES
from mlw_jax.engines.runtime.batching import run_bytes
from mlw_jax.engines.runtime.programs import Signature
from mlw_jax.sweeps.parameters import of_part
from mlw_jax.sweeps.plan import Plan

_COLUMNS = ["learner", "depth", "n", "nodes", "engine", "program", "runs", "at once", "MB"]


def describe(plan: Plan, memory: float) -> str:
    """A line for each shape that has runs to compute, with the number of its program, and the totals."""
    rows = []
    numbers: dict[Signature, int] = {}
    for group in plan.groups:
        runs = plan.count_missing(group)
        if not runs:
            continue
        engine, job = ENGINES[group.engine], group.example
        batching = group.batching(runs, memory)
        number = numbers.setdefault(batching.signature(engine, job), len(numbers) + 1)
        each = run_bytes(engine, batching.compiled_form(engine, job))
        batches = min(batching.threads, math.ceil(runs / batching.lanes), int(1 / batching.share))
        lanes = batches * batching.devices * batching.lanes
        learner = of_part("learner", job.learner)
        nodes = len(getattr(job.target, "attributes", ())) or ""
        shape = learner["learner"], learner.get("depth", ""), job.environment.n, nodes, group.engine
        rows.append((*shape, number, runs, lanes, lanes * each / 1e6))
    total, missing = plan.wanted.sum(), plan.missing.sum()
    lines = [f"Runs: {total:,}, of which {missing:,} to compute", f"Programs: {len(numbers):,}"]
    if not rows:
        return "\n".join(lines)
    table = pd.DataFrame(rows, columns=_COLUMNS)
    lines += [
        f"Memory: about {table.MB.max():,.1f} MB at most, of a budget of {memory / 1e6:,.0f} MB",
        f"Devices here: {len(platforms.devices())} x {platforms.devices()[0].device_kind}",
    ]
    return "\n".join([table.to_string(index=False, float_format="{:.1f}".format), "", *lines])
