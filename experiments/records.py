"""Records on the line, the tree, the complete graph and their product: `python experiments/records.py`."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot

from mlw_jax import walks

STEPS, SEEDS = np.unique(np.geomspace(1, 100_000, 21).round().astype(int)), 1000
RADIUS, HEIGHT, ORDER = 2000, 30, 10_000

line, tree, complete = walks.Line(2 * RADIUS + 1), walks.BinaryTree(HEIGHT), walks.Complete(ORDER)
sets = walks.Nested.balls(line, RADIUS), walks.Nested.balls(tree, 0), walks.Nested(range(ORDER))


def closed_forms(stay: float) -> list[np.ndarray]:
    return [
        walks.line_records(RADIUS, STEPS, stay=stay),
        walks.tree_records(HEIGHT, STEPS, stay=stay),
        walks.complete_records(range(ORDER), 0, STEPS, stay=stay),
    ]


problems = {
    "line": (line, sets[0], RADIUS),
    "tree": (tree, sets[1], 0),
    "complete": (complete, sets[2], 0),
    "product": (walks.Product(line, tree, complete), walks.Lexicographic(*sets), (RADIUS, 0, 0)),
}
figure, ax = pyplot.subplots(figsize=(7, 4.5), layout="constrained")
tables = []
for (name, problem), exact in zip(
    problems.items(), [*closed_forms(0), sum(closed_forms(2 / 3))], strict=True
):
    counts = walks.simulate_records(*problem, steps=STEPS, seeds=SEEDS)
    mean, error = counts.mean(axis=0), counts.std(axis=0, ddof=1) / SEEDS**0.5
    tables.append(pd.DataFrame({"graph": name, "t": STEPS, "mean": mean, "error": error, "exact": exact}))
    (curve,) = ax.loglog(STEPS, exact, label=name)
    ax.plot(STEPS, mean, "o", markersize=3, color=curve.get_color())
ax.set(xlabel="steps t", ylabel="mean records (lines exact, dots simulated)")
ax.legend(frameon=False)
figure.savefig(Path(__file__).with_suffix(".png"))
pd.concat(tables).to_csv(Path(__file__).with_suffix(".csv"), index=False, float_format="%.4f")
