"""Table 1's learners, from one redrawn bit a step to independent instances: `python experiments/resample.py`.

With the argument `long`, it prints the two ends alone, from runs that are ten times as long.
"""

import sys
from pathlib import Path

import pandas as pd

import mlw_jax as mlw

LEARNERS = [mlw.Rivest(), mlw.BalancedWinnow(), mlw.MultiLayeredWinnow(), mlw.Hybrid()]
TARGET = mlw.DecisionList.from_layer_sizes([1, 2, 3, 4])


def runs(learners: list, n: int, resample: int, redraws: int) -> pd.DataFrame:
    """Every run redraws a bit `redraws` times on average, so that none looks better for having seen less."""
    trials = redraws * n // resample
    frame = mlw.sweep(
        learners, mlw.HypercubeWalk(n, 0.5, resample), TARGET, 30 if trials < 10**7 else 12, trials, trials
    )
    return frame.assign(censored=False)  # the count at a fixed length is the very thing that is measured


if sys.argv[1:] == ["long"]:
    frames = [runs(LEARNERS, n, resample, 100_000) for n in (20, 200) for resample in (n, 1)]
    frames += [runs(LEARNERS[:1], 2000, resample, 2000) for resample in (2000, 1)]
    print(mlw.report(pd.concat(frames), "csv", by=["n", "learner", "resample"]))
else:
    frame = pd.concat(runs(LEARNERS, 200, resample, 10_000) for resample in (1, 2, 5, 20, 50, 200))
    mlw.plot_mistakes(frame, x="resample", by="learner").figure.savefig(Path(__file__).with_suffix(".png"))
    Path(__file__).with_suffix(".csv").write_text(mlw.report(frame, "csv", by=["learner", "resample"]) + "\n")
