"""The two chances of RandomisedMLW against its mistakes: `python experiments/randomised.py`."""

import itertools
from pathlib import Path

import pandas as pd
from matplotlib import pyplot

import mlw_jax as mlw

CHANCES, MOST = [0.25, 0.5, 0.75, 1.0], 3000
target = mlw.DecisionList.from_layer_sizes([1, 2, 3, 4])
learners = [mlw.RandomisedMLW(4, 2, *chances) for chances in itertools.product(CHANCES, repeat=2)]


def taught(learner: mlw.RandomisedMLW, seed: int) -> dict[str, float]:
    lesson = mlw.theory.teach(learner, target, n=20, max_mistakes=MOST, seed=seed)
    outcome = {"mistakes": lesson.mistakes, "censored": not lesson.equivalent}
    return {"promote": learner.promote, "demote": learner.demote, "seed": seed, **outcome}


runs = {
    "random instances": mlw.sweep(learners, mlw.Bernoulli(100, 0.05), target, 20, 100_000, 1_000_000),
    "a teacher": pd.DataFrame([taught(learner, seed) for learner in learners for seed in range(5)]),
}
figure, panels = pyplot.subplots(1, 2, figsize=(10, 4), layout="constrained")
for ax, (title, frame) in zip(panels, runs.items(), strict=True):
    mlw.plot_heatmap(frame, x="promote", y="demote", ax=ax).set_title(f"{title}\n")
figure.savefig(Path(__file__).with_suffix(".png"))
tables = {title: mlw.summarise(frame, by=["promote", "demote"]) for title, frame in runs.items()}
table = pd.concat(tables, names=["against"]).droplevel(1)
table.to_csv(Path(__file__).with_suffix(".csv"), float_format="%.2f")
