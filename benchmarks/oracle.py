"""The equivalence oracle on Table 1's 360 final states: `python benchmarks/oracle.py`."""

import itertools

import pandas as pd

import mlw_jax as mlw
from mlw_jax.bench.measuring import machine, timed
from mlw_jax.reports import table1


def measure(learner, environment, target, seed: int) -> dict:
    running, run = timed(mlw.simulate, learner, environment, target, seed)
    settling, verdict = timed(mlw.theory.equivalence, learner, run.state, target, environment.n)
    times = {"run": running, "oracle": settling}
    return {"n": environment.n, "learner": learner.name, "unsettled": verdict.equivalent is None} | times


def main() -> None:
    axes = (table1.grid().arguments[name] for name in ("learners", "environments", "targets"))
    runs = pd.DataFrame(itertools.starmap(measure, itertools.product(*axes, range(10))))
    table = runs.groupby(["n", "learner"]).agg(
        median=("oracle", "median"),
        worst=("oracle", "max"),
        run=("run", "median"),
        unsettled=("unsettled", "sum"),
    )
    print(machine(), "CPU seconds of the oracle, and of the median run that made its state\n", sep="\n")
    print(table.assign(ratio=table["median"] / table.run).to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
