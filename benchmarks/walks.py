"""Learners along walks beside `walk.c`, and records on a large graph: `python benchmarks/walks.py`.

It needs Linux and a C compiler named cc. `--table` also times `mlw table1 --resample 1`, which takes minutes.
"""

import argparse
import io
import json
import os
import resource
import sys
import tempfile
from pathlib import Path

import pandas as pd
from scipy import stats

import mlw_jax as mlw
from mlw_jax._core.protocols import Environment, Learner, Target
from mlw_jax.bench.measuring import machine, measure, timed

HERE = Path(__file__).parent
N, P, TRIALS = 2000, 0.5, 10**7
MLW, LIST = mlw.MultiLayeredWinnow(4), mlw.DecisionList.from_layer_sizes([1, 2, 3, 4])


def nanoseconds(
    environment: Environment, trials: int = TRIALS, learner: Learner = MLW, target: Target = LIST
) -> float:
    """A step under block, mistakes included. The first of three runs compiles."""
    run = learner, environment, target
    seconds = [timed(mlw.simulate, *run, trials=trials, engine="block")[0] for _ in range(3)]
    return min(seconds[1:]) / trials * 1e9


def in_c(program: Path, resample: int) -> float:
    return min(measure(program, N, P, resample, 0, 1, TRIALS).seconds for _ in range(2)) / TRIALS * 1e9


def without_mistakes(n: int, trials: int) -> tuple[float, int]:
    """Nanoseconds a step, and the peak memory so far. A redraw costs the same whatever its value."""
    return nanoseconds(mlw.HypercubeWalk(n, 0.0), trials), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def show(work: str, ours: float, baseline: str, theirs: float, target: float) -> None:
    verdict = "" if ours <= target * theirs else "  missed"
    ratio = f"{ours / theirs:.2f}x, at most {target:g}{verdict}"
    print(f"{work:34}{ours:9,.1f}  {baseline:22}{theirs:9,.1f}  {ratio}", flush=True)


def steps(program: Path) -> None:
    print(f"\nNanoseconds a step at n = {N:,} and p = {P}, of MLW on Table 1's list unless stated")
    for resample in (32, 8, 1):
        ours, theirs = nanoseconds(mlw.HypercubeWalk(N, P, resample)), in_c(program, resample)
        show(f"resample = {resample}", ours, "walk.c", theirs, 3)
    show("GraphWalk(Torus(100))", nanoseconds(mlw.GraphWalk(mlw.walks.Torus(100), N, P)), "walk.c", theirs, 5)
    walk = mlw.HypercubeWalk(N, P)
    for learner in (mlw.Rivest(4), mlw.BalancedWinnow(), mlw.Hybrid(4)):
        show(learner.name, nanoseconds(walk, learner=learner), "MLW", ours, 3)
    show("10 of 20", nanoseconds(walk, target=mlw.Threshold.at_least(10, 20)), "the list", ours, 3)
    independent = nanoseconds(mlw.Bernoulli(N, P), TRIALS // 25)
    for resample in (100, N // 8, N // 2, N):
        ours = nanoseconds(mlw.HypercubeWalk(N, P, resample), TRIALS // 25)
        show(f"resample = {resample}", ours, "Bernoulli", independent, 1.5)
    narrow, _ = without_mistakes(N, TRIALS)
    wide, memory = without_mistakes(10 * N, TRIALS)
    show(f"n = {10 * N:,}, without mistakes", wide, f"n = {N:,}", narrow, 2)
    print(f"Peak memory with ten times the trials: {without_mistakes(10 * N, 10 * TRIALS)[1] / memory:.2f}x")


def law(program: Path, runs: int = 60) -> None:
    print(f"\nMean mistakes of {runs} runs of 2,000,000 redraws, ours and walk.c's, and Mann-Whitney's p")
    for resample in (1, 8, 32):
        trials = 2_000_000 // resample
        rows = io.StringIO(measure(program, N, P, resample, 0, runs, trials).output)
        theirs = pd.read_csv(rows, header=None)[4]
        walk = mlw.HypercubeWalk(N, P, resample)
        ours = mlw.sweep(MLW, walk, LIST, runs, trials=trials, progress=False).mistakes
        chance = stats.mannwhitneyu(ours, theirs).pvalue
        print(f"resample = {resample:<4}{ours.mean():8.1f}{theirs.mean():8.1f}{chance:8.2f}", flush=True)


def records() -> None:
    bare = measure(sys.executable, "-c", "import jax.numpy as jnp; jnp.ones(3).sum().block_until_ready()")
    cost = measure(sys.executable, HERE / "walk_rates.py")
    print("\nRecords of walks on a weighted graph of 1,000,000 vertices and 5,000,000 arcs")
    rates = json.loads(cost.output)
    print(f"{'':20}{'steps a CPU second':>20}{'first / this':>14}")
    for title, rate in rates.items():
        print(f"{title:20}{rate:20,.0f}{rates['simulate_records'] / rate:14.2f}")
    beyond = cost.megabytes - bare.megabytes
    print(f"Peak memory, building included: {beyond:.0f} MB beyond JAX's {bare.megabytes:.0f}", flush=True)


def table() -> None:
    command = sys.executable, "-m", "mlw_jax", "table1"
    plain, along = measure(*command), measure(*command, "--resample", 1)
    print("\nCPU seconds, cold")
    show("mlw table1 --resample 1", along.seconds, "mlw table1", plain.seconds, 10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--table", action="store_true")
    with_table = parser.parse_args().table
    print(machine())
    if with_table:
        table()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # one core, as the baselines use
    records()  # first, since a child's peak memory is never below its parent's
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "walk")
        measure("cc", "-O3", "-march=native", HERE / "walk.c", "-o", program)
        steps(program)
        law(program)


if __name__ == "__main__":
    main()
