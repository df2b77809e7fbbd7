"""How wrong Table 1's converged runs are: `python experiments/converged.py`."""

from importlib import resources
from pathlib import Path

from matplotlib import pyplot

import mlw_jax as mlw

runs = mlw.sweep(**mlw.read_sweep(resources.files("mlw_jax.sweeps") / "table1.toml") | {"error": True})
runs = runs[~runs.censored]
columns = ["learner", "n", "p", "seed", "error", "error_low", "error_high"]
runs[columns].to_csv(Path(__file__).with_suffix(".csv"), index=False, float_format="%.3g")

figure, ax = pyplot.subplots(figsize=(7, 4.5), layout="constrained")
for (learner, errors), dashes in zip(runs.groupby("learner").error, ["-", "--", "-.", ":"], strict=True):
    ax.ecdf(errors.clip(lower=1e-30), complementary=True, linestyle=dashes, label=learner)
ax.axvline(1e-7, color="grey", linewidth=1, label="1 / patience")
ax.set(
    xscale="log",
    xlim=(1e-20, 1e-5),
    xlabel="true error",
    ylabel="share of converged runs that err more often",
)
ax.legend(frameon=False)
figure.savefig(Path(__file__).with_suffix(".png"))
