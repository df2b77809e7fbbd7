"""Table 1 of Nevo and El-Yaniv: its runs, and their summary beside the printed values."""

from importlib import resources
from typing import Any

import numpy as np
import pandas as pd

from mlw_jax._core import checks
from mlw_jax._core.counts import MAX_TRIALS
from mlw_jax.environments.hypercube_walk import HypercubeWalk
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.running import sweep
from mlw_jax.sweeps.spec import read_sweep

TITLES = {
    "rivest": "Rivest's (4)",
    "balanced": "Bal-Winnow (2, 1/3)",
    "mlw": "ML-Winnow (4, 2)",
    "hybrid": "MLW+Rivest (4, 2)",
}
PAPER_SEEDS, PAPER_PATIENCE, PAPER_MAX_TRIALS = 10, 10**7, 5 * 10**7
UNCONVERGED = 700  # the paper prints one cell only as "> 700"

_CELL = ["learner", "n", "p"]
_STATED = """\
This is the protocol that the paper states. For the one that its authors most
likely ran, add --reconstructed."""
_RECONSTRUCTED = """\
This protocol is an inference from the printed numbers, not the paper's text:
layer sizes 1, 3, 2, 4, and a Bal-Winnow with no constant that says 0 on a tie."""
_STATED_ON_A_WALK = """\
The list and the learners are those that the paper states. For those that its
authors most likely ran, add --reconstructed."""
_RECONSTRUCTED_ON_A_WALK = """\
The list and the learners are an inference from the printed numbers, not the
paper's text: layer sizes 1, 3, 2, 4, and a Bal-Winnow with no constant that
says 0 on a tie."""


def table1(
    seeds: int = PAPER_SEEDS,
    patience: float = PAPER_PATIENCE,
    max_trials: float | None = None,
    engine: str = "auto",
    *,
    reconstructed: bool = False,
    resample: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Run Table 1 of Nevo and El-Yaniv, as `mlw table1` does: four learners at three n and three p.

    Args:
        seeds: The number of runs in each cell.
        patience: A run ends after so many clean trials in a row.
        max_trials: Or else it is censored after so many, by default the larger of 5 x 10^7 and five times the
            patience.
        engine: `"auto"`, `"scan"`, `"block"` or `"leap"`, as in `simulate`.
        reconstructed: Whether to run what we infer that the authors ran, in place of what their text says:
            layer sizes 1, 3, 2 and 4, and `BalancedWinnow(constant=False, strict=True)`.
        resample: From 1 to 2,000, to run along `HypercubeWalk(n, p, min(resample, n))`, which the paper did
            not do.
        progress: Whether to show a bar in a terminal or a notebook.

    Returns:
        A table indexed by learner, n and p. It has the `max`, `mean` and `std` of our mistakes, the `count`
        of runs and of the `censored` ones, and the `paper`'s mean. `best` flags the lowest mean for each n
        and p, and `differs` one that is over three standard errors from the paper's. A walk's table has
        neither `paper` nor `differs`, but `paper_independent`, the printed mean for independent trials.

    >>> cells = table1()  # doctest: +SKIP
    >>> len(cells), float(cells.paper["rivest", 20, 0.01])  # doctest: +SKIP
    (36, 57.4)
    """
    runs = grid(seeds, patience, max_trials, engine, reconstructed=reconstructed, resample=resample)
    arguments: Any = runs.arguments
    return summarise(sweep(**arguments, progress=progress))


def grid(
    seeds: int = PAPER_SEEDS,
    patience: float = PAPER_PATIENCE,
    max_trials: float | None = None,
    engine: str = "auto",
    *,
    reconstructed: bool = False,
    resample: int | None = None,
) -> Grid:
    """The table's sweep file, with changes. `max_trials` is by default 5e7 or five times the patience."""
    if max_trials is None:
        patience = checks.whole("patience", patience, 1, MAX_TRIALS)
        max_trials = min(max(PAPER_MAX_TRIALS, 5 * patience), MAX_TRIALS)
    name = "table1_reconstructed.toml" if checks.flag("reconstructed", reconstructed) else "table1.toml"
    with resources.as_file(resources.files("mlw_jax.sweeps") / name) as path:
        arguments = read_sweep(path)
    arguments.update(seeds=seeds, patience=patience, max_trials=max_trials, engine=engine)
    if resample is not None:
        independent = arguments["environments"]
        resample = checks.whole("resample", resample, 1, max(one.n for one in independent))
        arguments["environments"] = [HypercubeWalk(one.n, one.p, min(resample, one.n)) for one in independent]
    return Grid(**arguments)


def is_walk(runs: pd.DataFrame) -> bool:
    return "resample" in runs


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """A row a cell: `max`, `mean`, `std`, `censored`, the `paper`'s mean, and the flags `best` and `differs`.

    A cell differs when the means are over its `tolerance` apart, or ours is that far below a printed bound.
    A walk has another law than the print's, so it is not tested.
    """
    cells = runs.groupby(_CELL).mistakes.agg(["max", "mean", "std", "count"])
    cells["censored"] = runs.groupby(_CELL).censored.sum()
    cells["best"] = cells["mean"] == cells.groupby(["n", "p"])["mean"].transform("min")
    if is_walk(runs):
        return cells.assign(paper_independent=_printed(cells)["mean"])
    cells["paper"] = _printed(cells)["mean"]
    gap = (cells["mean"] - cells["paper"]).abs().fillna(UNCONVERGED - cells["mean"])
    cells["differs"] = gap > tolerance(cells)
    return cells


def as_shown(runs: pd.DataFrame) -> pd.DataFrame:
    """The cells for a table or a figure. They have `paper` and `differs`, and on a walk none differs."""
    cells = summarise(runs)
    return cells.assign(paper=cells.paper_independent, differs=False) if is_walk(runs) else cells


def tolerance(cells: pd.DataFrame) -> "pd.Series[float]":
    """Three standard errors of the difference from the print, or of our mean where the print has a bound.

    If both samples had one law they would have one variance, so the variance is pooled.
    """
    ours, theirs = cells["count"], PAPER_SEEDS
    squares = (ours - 1) * cells["std"].fillna(0) ** 2 + (theirs - 1) * _printed(cells)["std"] ** 2
    variance = squares / (ours + theirs - 2) * (1 / ours + 1 / theirs)
    return 3 * variance.fillna(cells["std"] ** 2 / ours) ** 0.5


def _printed(cells: pd.DataFrame) -> pd.DataFrame:
    with resources.files(__package__).joinpath("table1_paper.csv").open() as file:
        return pd.read_csv(file, index_col=_CELL).reindex(cells.index)


def layout(runs: pd.DataFrame, reconstructed: bool = False) -> str:
    """The table as the paper lays it out, in 80 columns, with a key to its marks."""
    cells = dict(as_shown(runs).iterrows())
    printed = "indep" if is_walk(runs) else "paper"
    widths, densities = np.unique(runs.n), np.unique(runs.p)
    lines = [
        "     " + "".join(f"  {f' n = {n} ':-^23}" for n in widths),
        "    p" + f"{'max':>6}{'mean':>7} {'std':>5}{printed:>6}" * len(widths),
    ]
    for learner, title in TITLES.items():
        lines.append(title)
        lines += [f"{p:5}" + "".join(_cell(cells[learner, n, p]) for n in widths) for p in densities]
    return "\n".join([*lines, "", *_key(runs), "", _footer(runs, reconstructed)])


def caption(runs: pd.DataFrame) -> str:
    seeds, patience = runs.seed.nunique(), runs.patience.iloc[0]
    return f"Mistakes over {seeds:,} seed(s), until {patience:,} clean trials in a row."


def about_the_walk(runs: pd.DataFrame) -> list[str]:
    lines = [f"Along a walk: each step redraws {runs['resample'].max():,} of the n attributes."]
    widths = ", ".join(map(str, np.unique(runs.n[runs["resample"] == runs.n])))
    if widths:
        lines.append(f"At n = {widths} it redraws all n, so those trials are independent.")
    return lines


def _footer(runs: pd.DataFrame, reconstructed: bool) -> str:
    if is_walk(runs):
        return _RECONSTRUCTED_ON_A_WALK if reconstructed else _STATED_ON_A_WALK
    return _RECONSTRUCTED if reconstructed else _STATED


def _cell(cell: pd.Series) -> str:
    most = f"{cell['max']}+" if cell.censored else str(cell["max"])
    star = "*" if cell.best else " "
    mean = f"{cell['mean']:.{1 if cell['mean'] < 9999.95 else 0}f}"
    digits = 1 if cell["std"] < 99.95 else 0
    spread = "-" if np.isnan(cell["std"]) else f"{cell['std']:.{digits}f}"
    paper = f">{UNCONVERGED}" if np.isnan(cell.paper) else f"{cell.paper:g}"
    if cell.differs:
        paper = f"!{paper}"
    return f" {most:>5} {mean:>6}{star} {spread:>4} {paper:>5}"


def _key(runs: pd.DataFrame) -> list[str]:
    patience, max_trials = runs.patience.iloc[0], runs.max_trials.iloc[0]
    lines = [
        caption(runs),
        "* the best mean for this n and p",
        f"+ includes a run censored at {max_trials:,} trials ({runs.censored.sum():,} in all)",
    ]
    if is_walk(runs):
        reference = "indep is the paper's mean for independent trials. The paper ran no walks."
        lines = [*about_the_walk(runs), *lines, reference]
    else:
        lines.append("! the paper's mean is over 3 standard errors from ours")
    if (patience, max_trials) != (PAPER_PATIENCE, PAPER_MAX_TRIALS):
        lines.append(f"The paper waited for {PAPER_PATIENCE:,} clean trials, or {PAPER_MAX_TRIALS:,} in all.")
    if undecided := runs.undecided.sum():
        lines.append(f"{undecided:,} trials were undecided, and may differ from exact arithmetic.")
    return lines
