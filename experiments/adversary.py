"""The adversary's count between Theorems 28 and 26, as depth grows: `python experiments/adversary.py`."""

from pathlib import Path

import pandas as pd
from matplotlib import pyplot

from mlw_jax.theory import adversary, bounds

N, DEEPEST = 100, {2: 8, 4: 5}  # by the size of a layer

figure, panels = pyplot.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
tables = []
for ax, (size, deepest) in zip(panels, DEEPEST.items(), strict=True):
    rows = []
    for depth in range(1, deepest + 1):
        attack = adversary([size] * depth, N)
        assert attack.complete
        upper, lower = bounds.mlw(N, size * depth, depth), bounds.mlw_lower([size] * depth)
        rows.append((size, depth, round(upper.value), attack.mistakes, round(lower.value)))
    tables.append(pd.DataFrame(rows, columns=["size", "depth", "Theorem 26", "adversary", "Theorem 28"]))
    tables[-1].drop(columns="size").plot(x="depth", ax=ax, logy=True, style=["--", "o-", ":"])
    ax.set(title=f"layers of {size} nodes", ylabel="mistakes of MLW", xticks=range(1, deepest + 1))
figure.savefig(Path(__file__).with_suffix(".png"))
pd.concat(tables).to_csv(Path(__file__).with_suffix(".csv"), index=False)
