"""The conjecture's ratio on random sets that are not nested: `python experiments/conjecture.py`."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot

from mlw_jax import walks

SIZE, STEPS, SEEDS = 255, [1, 3, 10, 30, 100, 300, 1000, 3000], 1000
GRAPHS = {"line": walks.Line(SIZE), "tree": walks.BinaryTree(7), "complete": walks.Complete(SIZE)}


def random_sets(count: int, draw: int) -> np.ndarray:
    """Each is uniform given its size. The vertices that they lack fall from half to one, then none."""
    lacking = np.append(np.geomspace(SIZE // 2, 1, count - 1).round(), 0)
    return np.random.default_rng(draw).permuted(np.arange(SIZE) >= lacking[:, None], axis=1)


tables = []
for (name, graph), count, draw in itertools.product(GRAPHS.items(), [4, 16, 64, 256, 1024], range(5)):
    start = SIZE // 2 if name == "line" else 0
    mean = walks.simulate_records(graph, random_sets(count, draw), start, STEPS, seeds=SEEDS).mean(axis=0)
    ratio = walks.conjecture_ratio(mean, STEPS, count, graph.stationary(start))
    tables.append(pd.DataFrame({"graph": name, "k": count, "t": STEPS, "mean": mean, "ratio": ratio}))
worst = pd.concat(tables).groupby(["graph", "k", "t"], as_index=False).max()
worst.to_csv(Path(__file__).with_suffix(".csv"), index=False, float_format="%.4f")

figure, panels = pyplot.subplots(1, 3, figsize=(10, 3.6), sharey=True, layout="constrained")
for ax, name in zip(panels, GRAPHS, strict=True):
    for count, rows in worst[worst.graph == name].groupby("k"):
        ax.semilogx(rows.t, rows.ratio, "o-", markersize=3, label=f"k = {count}")
    ax.set(title=name, xlabel="steps t")
panels[0].set_ylabel("largest ratio of 5 draws of the sets")
panels[-1].legend(frameon=False)
figure.savefig(Path(__file__).with_suffix(".png"))
