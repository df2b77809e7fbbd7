"""How many of Table 1's converged runs have found the target: `python experiments/equivalent.py`."""

from importlib import resources
from pathlib import Path

from matplotlib import pyplot

import mlw_jax as mlw

runs = mlw.sweep(**mlw.read_sweep(resources.files("mlw_jax.sweeps") / "table1.toml") | {"equivalent": True})
table = mlw.summarise(runs[~runs.censored], by=["learner", "n", "p"])
table = table[["learner", "n", "p", "runs", "equivalent", "unsettled"]]
table.to_csv(Path(__file__).with_suffix(".csv"), index=False)

figure, panels = pyplot.subplots(1, 4, figsize=(10, 3), sharey=True, layout="constrained")
for ax, (learner, cells) in zip(panels, table.groupby("learner"), strict=True):
    found, converged = (cells.pivot(index="p", columns="n", values=name) for name in ("equivalent", "runs"))
    ax.imshow(found / converged, cmap="Blues", vmin=0, vmax=1.6, origin="lower")
    for y in range(3):
        for x in range(3):
            ax.text(x, y, f"{found.iloc[y, x]} of {converged.iloc[y, x]}", ha="center", va="center")
    ax.set(title=learner, xlabel="n", xticks=range(3), xticklabels=found.columns)
panels[0].set(ylabel="p", yticks=range(3), yticklabels=found.index)
figure.savefig(Path(__file__).with_suffix(".png"))
