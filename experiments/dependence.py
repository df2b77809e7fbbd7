"""The figure and table of `dependence.toml`: `python experiments/dependence.py runs/dependence`."""

import sys
from pathlib import Path

import pandas as pd
from matplotlib import pyplot

import mlw_jax as mlw

runs = mlw.read_results(sys.argv[1])
figure, panels = pyplot.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
tables = []
for ax, column in zip(panels, ["mistakes", "error"], strict=True):
    mlw.plot_mistakes(runs, x="resample", by="learner", of=column, ax=ax, log_x=True)
    table = mlw.summarise(runs, by=["learner", "resample"], of=column)
    tables.append(table.set_index(["learner", "resample"]).add_prefix(f"{column}_"))
figure.savefig(Path(__file__).with_suffix(".png"))
pd.concat(tables, axis=1).to_csv(Path(__file__).with_suffix(".csv"), float_format="%.4g")
