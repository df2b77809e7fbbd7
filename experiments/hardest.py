"""How near `Hardest` drives each learner to its proved bound: `python experiments/hardest.py`."""

from pathlib import Path

import mlw_jax as mlw

N, TARGET = 100, mlw.DecisionList.parse("x1:1 x2:1 x3:1")
LEARNERS = [mlw.Winnow(), mlw.Rivest(2), mlw.MultiLayeredWinnow(2), mlw.Hybrid(2)]

environments = [mlw.Hardest(mlw.Bernoulli(N, 0.1), tries) for tries in (1, 8, 64, 512)]
runs = mlw.sweep(LEARNERS, environments, TARGET, seeds=10, trials=600)
bounds = {learner.name: float(learner.mistake_bound(N, TARGET)) for learner in LEARNERS}
runs["share_of_bound"] = runs.mistakes / runs.learner.map(bounds)

axes = mlw.plot_mistakes(runs, x="tries", by="learner", of="share_of_bound", log_x=True, log_y=True)
axes.figure.savefig(Path(__file__).with_suffix(".png"))
table = mlw.summarise(runs, by=["learner", "tries"], bound=True)
table.to_csv(Path(__file__).with_suffix(".csv"), index=False, float_format="%.4g")
