"""The worst ratios of the conjecture that a search finds: `python experiments/worst_graph.py`.

Each line of worst_graph.jsonl has the weights and sets of the same row of worst_graph.csv.
The start is vertex 0.
"""

import functools
import json
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot

from mlw_jax import walks

HERE = Path(__file__)
BASE = {"vertices": 10, "k": 16, "1/pi": 10, "t": 16}
SERIES = {
    "k": [BASE | {"k": k} for k in [2, 4, 8, 16, 32, 64, 128, 256]],
    "1/pi": [BASE | {"1/pi": size} for size in [2, 4, 10, 30, 100, 1000, 10_000]],
    "t": [BASE | {"t": t} for t in [1, 2, 4, 8, 16, 32, 64]],
    "vertices": [{"vertices": n, "k": n * n, "1/pi": n, "t": 2 * n} for n in [4, 6, 8, 10, 12]],
}
TITLES = ["N = 10, 1/pi = 10, t = 16", "N = 10, k = 16, t = 16", "N = 10, k = 16, 1/pi = 10"]
TITLES += ["k = N², 1/pi = N, t = 2N"]
LABELS = ["sets k", "1/pi", "steps t", "vertices N"]


@functools.cache
def search(vertices: int, k: int, size: int, t: int, nested: bool) -> walks.WorstGraph:
    return walks.worst_graph(vertices, k, 1 / size, t, nested=nested, restarts=12, rounds=6)


rows, lines = [], []
for series, points in SERIES.items():
    for point in points:
        for nested in (False, True):
            found = search(*point.values(), nested)
            rows.append({"series": series, **point, "nested": nested})
            rows[-1] |= {"records": found.records, "ratio": found.ratio}
            sets = [np.flatnonzero(members).tolist() for members in found.sets]
            stored = {"weights": found.graph.weights.toarray().tolist(), "sets": sets, "steps": found.steps}
            lines.append(json.dumps(stored, separators=(",", ":")) + "\n")
table = pd.DataFrame(rows)
table.to_csv(HERE.with_suffix(".csv"), index=False, float_format="%.6f")
HERE.with_suffix(".jsonl").write_text("".join(lines))

# A record needs a step, a new vertex and a new set, so no graph can pass this ceiling.
table["most records"] = np.minimum(table.t, np.minimum(table.vertices, table.k) - 1)
table["most ratio"] = table.ratio * table["most records"] / table.records

figure = pyplot.figure(figsize=(11, 9.5), layout="constrained")
above, below = figure.subfigures(2, height_ratios=[5.3, 4.2])
panels = above.subplots(2, 4, sharex="col", sharey="row")
for column, series, title, label in zip(panels.T, SERIES, TITLES, LABELS, strict=True):
    free, nested = (rows for _, rows in table[table.series == series].groupby("nested"))
    for ax, quantity in zip(column, ["ratio", "records"], strict=True):
        ax.plot(free[series], free[quantity], "o-", markersize=4, label="any sets")
        ax.plot(nested[series], nested[quantity], "s--", markersize=3, label="nested sets")
        ax.plot(
            free[series], free[f"most {quantity}"], ":", color="0.5", label="min(t, N - 1, k - 1) records"
        )
    column[0].set_title(title, fontsize="medium")
    column[1].set(xlabel=label, xscale="linear" if series == "vertices" else "log")
panels[0, 0].set(ylabel="worst ratio found", ylim=(0, 0.25))
panels[1, 0].set(ylabel="its expected records", ylim=(0, None))
above.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)

worst = search(*BASE.values(), False)
worst.plot(below.subplots(1, 2, width_ratios=[3, 2]))
below.suptitle(f"The worst graph found at N = 10, k = 16, 1/pi = 10, t = 16, with ratio {worst.ratio:.3f}")
figure.savefig(HERE.with_suffix(".png"))
