"""How `mlw sweep` grows with its grid and its cores: `python benchmarks/sweeps.py`.

Each sweep is a cold command that writes a new folder, or a dry run.
Needs Linux and two cores, and takes a few minutes.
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


def sweep(
    alphas: int, seeds: int, targets: int, trials: int = 1000, cores: int = 2, dry: bool = False
) -> Cost:
    rates = [(30 + step) / 20 for step in range(alphas)]
    os.sched_setaffinity(0, CORES[:cores])
    with tempfile.TemporaryDirectory() as name:
        spec = Path(name) / "sweep.toml"
        spec.write_text(SPEC.format(seeds=seeds, alphas=rates, targets=targets, trials=trials))
        options = ["--dry-run"] if dry else ["--out", Path(name) / "results"]
        return measure(sys.executable, "-m", "mlw_jax", "sweep", spec, *options)


def compare(costs: dict[str, Cost]) -> None:
    baseline = next(iter(costs.values()))
    for title, cost in costs.items():
        times, memory = cost.wall_seconds / baseline.wall_seconds, cost.megabytes / baseline.megabytes
        figures = f"{cost.wall_seconds:8.1f}{times:7.2f}{cost.megabytes:9,.0f}{memory:7.2f}"
        print(f"{title:38}{cost.programs:9}{figures}")
    print(flush=True)


def compare_dry_runs() -> None:
    """At the limit of a grid's size. Every shard and every real run plans as a dry run does."""
    compare(
        {
            "Dry run of 1 seed": sweep(1, 1, 1, dry=True),
            "Dry run of 50,000,000 seeds": sweep(1, 50_000_000, 1, dry=True),
            "Dry run of 100 x 50,000 x 10": sweep(100, 50_000, 10, dry=True),
        }
    )


def main() -> None:
    if len(CORES) < 2:
        sys.exit("The benchmark needs two cores.")
    print(machine())
    print("Runs are 1,000 trials long unless stated. Each ratio is to the first line of its group.\n")
    print(f"{'':38}{'programs':>9}{'wall s':>8}{'ratio':>7}{'peak MB':>9}{'ratio':>7}")
    grid = sweep(100, 100, 10)
    compare({"1 alpha x 1 seed x 1 target": sweep(1, 1, 1), "100 alphas x 100 seeds x 10 targets": grid})
    compare({"That grid on two cores": grid, "That grid on one core": sweep(100, 100, 10, cores=1)})
    compare({f"{1000 * seeds:,} runs of 100 trials": sweep(100, seeds, 10, 100) for seeds in (100, 1000)})
    compare_dry_runs()


if __name__ == "__main__":
    main()
