"""What a trial under `Hardest` costs, beside `tries` plain trials of scan: `python benchmarks/hardest.py`."""

import os

import mlw_jax as mlw
from mlw_jax._core.protocols import Environment, Learner
from mlw_jax.bench.measuring import machine, timed

TARGET = mlw.DecisionList.from_layer_sizes([1, 2, 3, 4])


def seconds(learner: Learner, environment: Environment, trials: int) -> float:
    """The first of three runs compiles."""
    run = learner, environment, TARGET
    return min([timed(mlw.simulate, *run, trials=trials, engine="scan")[0] for _ in range(3)][1:])


def main() -> None:
    print(machine())
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    print("CPU time of a trial over `tries` plain ones, at 1, 2 and 16 tries. The target is at most 1.5")
    for learner in (mlw.MultiLayeredWinnow(4), mlw.Rivest(4), mlw.BalancedWinnow()):
        for n, draws in ((20, 160_000), (2000, 16_000)):
            coins = mlw.Bernoulli(n, 0.05)
            plain = seconds(learner, coins, draws)
            hard = (seconds(learner, mlw.Hardest(coins, tries), draws // tries) for tries in (1, 2, 16))
            print(f"{learner.name:10}n = {n:<6}", *(f"{one / plain:6.2f}" for one in hard), flush=True)


if __name__ == "__main__":
    main()
