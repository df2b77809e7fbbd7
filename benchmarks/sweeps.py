"""How `mlw sweep` grows with its grid and its cores: `python benchmarks/sweeps.py`.

Each sweep is a cold command that writes a new folder. Needs Linux and two cores, and takes a few minutes.
"""

import os
import sys
import tempfile
from pathlib import Path

from mlw_jax.bench.measuring import Cost, machine, measure

SPEC = """
seeds = {seeds}
max_trials = {trials}

[[learners]]
name = "mlw"
depth = 4
alpha = {alphas}

[[environments]]
name = "bernoulli"
n = 20
p = 0.1

[[targets]]
random = {targets}
r = 10
depth = 4
"""
CORES = sorted(os.sched_getaffinity(0))


def sweep(alphas: int, seeds: int, targets: int, trials: int = 1000, cores: int = 2) -> Cost:
    rates = [(30 + step) / 20 for step in range(alphas)]
    os.sched_setaffinity(0, CORES[:cores])
    with tempfile.TemporaryDirectory() as name:
        spec = Path(name) / "sweep.toml"
        spec.write_text(SPEC.format(seeds=seeds, alphas=rates, targets=targets, trials=trials))
        return measure(sys.executable, "-m", "mlw_jax", "sweep", spec, "--out", Path(name) / "results")


def compare(costs: dict[str, Cost]) -> None:
    baseline = next(iter(costs.values()))
    for title, cost in costs.items():
        times, memory = cost.wall_seconds / baseline.wall_seconds, cost.megabytes / baseline.megabytes
        figures = f"{cost.wall_seconds:8.1f}{times:7.2f}{cost.megabytes:9,.0f}{memory:7.2f}"
        print(f"{title:38}{cost.programs:9}{figures}")
    print(flush=True)


def main() -> None:
    if len(CORES) < 2:
        sys.exit("The benchmark needs two cores.")
    print(machine())
    print("Runs are 1,000 trials long unless stated. Each ratio is to the first line of its pair.\n")
    print(f"{'':38}{'programs':>9}{'wall s':>8}{'ratio':>7}{'peak MB':>9}{'ratio':>7}")
    grid = sweep(100, 100, 10)
    compare({"1 alpha x 1 seed x 1 target": sweep(1, 1, 1), "100 alphas x 100 seeds x 10 targets": grid})
    compare({"That grid on two cores": grid, "That grid on one core": sweep(100, 100, 10, cores=1)})
    compare({f"{1000 * seeds:,} runs of 100 trials": sweep(100, seeds, 10, 100) for seeds in (100, 1000)})


if __name__ == "__main__":
    main()
