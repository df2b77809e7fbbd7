"""Walks on a large graph, and a learner on the hypercube: `python benchmarks/walks.py`. Needs Linux."""

import json
import os
import sys
from pathlib import Path

from mlw_jax.bench.measuring import machine, measure

RATES = Path(__file__).with_name("walk_rates.py")


def main() -> None:
    print(machine())
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # one core, as the baselines use
    bare = measure(sys.executable, "-c", "import jax.numpy as jnp; jnp.ones(3).sum().block_until_ready()")
    cost = measure(sys.executable, RATES, "graph")
    print("\nRecords of walks on a weighted graph of 1,000,000 vertices and 5,000,000 arcs")
    compare(json.loads(cost.output))
    beyond = cost.megabytes - bare.megabytes
    print(f"Peak memory, building included: {beyond:.0f} MB beyond JAX's {bare.megabytes:.0f}")
    for learner in ("MultiLayeredWinnow", "Rivest"):
        print(f"\n{learner} on HypercubeWalk(n=2000, p=0.5, resample=1), for 1,000,000 trials")
        compare(json.loads(measure(sys.executable, RATES, learner).output))


def compare(rates: dict[str, float]) -> None:
    ours = next(iter(rates.values()))
    print(f"{'':20}{'steps a CPU second':>20}{'first / this':>14}")
    for title, rate in rates.items():
        print(f"{title:20}{rate:20,.0f}{ours / rate:14.2f}", flush=True)


if __name__ == "__main__":
    main()
