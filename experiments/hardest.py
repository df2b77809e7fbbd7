"""How near `Hardest` drives each learner to its proved bound: `python experiments/hardest.py`."""

from pathlib import Path

import pandas as pd

import mlw_jax as mlw

N = 100
DISJUNCTION, LIST = mlw.DecisionList.from_layer_sizes([4]), mlw.DecisionList.from_layer_sizes([2, 2])
PAIRS = [
    (mlw.Winnow(), DISJUNCTION),
    (mlw.Rivest(2), LIST),
    (mlw.MultiLayeredWinnow(2), LIST),
    (mlw.Hybrid(2), LIST),
]

environments = [mlw.Hardest(mlw.Bernoulli(N, 0.05), tries) for tries in (1, 8, 64, 512)]
frames = []
for learner, target in PAIRS:
    frame = mlw.sweep(learner, environments, target, seeds=10, patience=200, max_trials=100_000)
    frames.append(frame.assign(share_of_bound=frame.mistakes / float(learner.mistake_bound(N, target))))
runs = pd.concat(frames)

axes = mlw.plot_mistakes(runs, x="tries", by="learner", of="share_of_bound", log_x=True, log_y=True)
axes.figure.savefig(Path(__file__).with_suffix(".png"))
table = mlw.summarise(runs, by=["learner", "tries"], bound=True)
table.to_csv(Path(__file__).with_suffix(".csv"), index=False, float_format="%.4g")
