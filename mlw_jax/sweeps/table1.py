"""Table 1 of Nevo and El-Yaniv: its runs, and their summary beside the printed values."""

import itertools
from importlib import resources
from typing import Any

import numpy as np
import pandas as pd

from mlw_jax import checks
from mlw_jax.concepts.decision_list import DecisionList
from mlw_jax.counts import MAX_TRIALS
from mlw_jax.engines.runs import Job
from mlw_jax.environments.bernoulli import Bernoulli
from mlw_jax.learners import Learner
from mlw_jax.learners.balanced_winnow import BalancedWinnow
from mlw_jax.learners.hybrid import Hybrid
from mlw_jax.learners.multi_layered_winnow import MultiLayeredWinnow
from mlw_jax.learners.rivest import Rivest

LEARNERS: dict[str, Learner] = {
    "Rivest's (4)": Rivest(depth=4),
    "Bal-Winnow (2, 1/3)": BalancedWinnow(alpha=2, beta="1/3"),
    "ML-Winnow (4, 2)": MultiLayeredWinnow(depth=4, alpha=2),
    "MLW+Rivest (4, 2)": Hybrid(depth=4, alpha=2),
}
WIDTHS = (20, 200, 2000)
DENSITIES = (0.01, 0.05, 0.5)
TARGET = DecisionList.from_layer_sizes([1, 2, 3, 4])
PAPER_SEEDS, PAPER_PATIENCE, PAPER_MAX_TRIALS = 10, 10**7, 5 * 10**7
MAX_SEEDS = 10_000

_CELL = ["learner", "n", "p"]
_UNCONVERGED = 700  # the paper prints one cell only as "> 700"


def jobs(
    seeds: int = PAPER_SEEDS, patience: float = PAPER_PATIENCE, max_trials: float | None = None
) -> list[Job]:
    """The table's runs. Unless it is given, `max_trials` is the paper's or five times the patience."""
    seeds = checks.whole("seeds", seeds, 1, MAX_SEEDS)
    patience = checks.whole("patience", patience, 1, MAX_TRIALS)
    limit: Any = min(max(PAPER_MAX_TRIALS, 5 * patience), MAX_TRIALS) if max_trials is None else max_trials
    grid = itertools.product(LEARNERS.values(), WIDTHS, DENSITIES, range(seeds))
    return [
        Job.checked(learner, Bernoulli(n, p), TARGET, seed, patience, limit) for learner, n, p, seed in grid
    ]


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """A row a cell: `max`, `mean`, `std`, `censored`, the `paper`'s mean, and the flags `best` and `differs`.

    A cell differs when the two means are over three standard errors apart. If both samples had one law they
    would have one variance, so the variance is pooled.
    """
    cells = runs.groupby(_CELL).mistakes.agg(["max", "mean", "std", "count"])
    cells["censored"] = runs.groupby(_CELL).censored.sum()
    cells["best"] = cells["mean"] == cells.groupby(["n", "p"])["mean"].transform("min")

    with resources.files(__package__).joinpath("table1_paper.csv").open() as file:
        paper = pd.read_csv(file, index_col=_CELL).reindex(cells.index)
    ours, theirs = cells["count"], PAPER_SEEDS
    squares = (ours - 1) * cells["std"].fillna(0) ** 2 + (theirs - 1) * paper["std"] ** 2
    error = np.sqrt(squares / (ours + theirs - 2) * (1 / ours + 1 / theirs))
    below_bound = _UNCONVERGED - cells["mean"] > 3 * cells["std"] / np.sqrt(ours)
    cells["paper"] = paper["mean"]
    cells["differs"] = ((cells["mean"] - paper["mean"]).abs() > 3 * error).where(
        paper["mean"].notna(), below_bound
    )
    return cells


def layout(runs: pd.DataFrame) -> str:
    """The table as the paper lays it out, in 80 columns, with a key to its marks."""
    cells: dict[Any, Any] = {cell.Index: cell for cell in summarise(runs).itertuples()}
    lines = [
        "     " + "".join(f"  {f' n = {n} ':-^23}" for n in WIDTHS),
        "    p" + f"{'max':>6}{'mean':>7} {'std':>5}{'paper':>6}" * len(WIDTHS),
    ]
    for title, learner in LEARNERS.items():
        lines.append(title)
        lines += [f"{p:5}" + "".join(_cell(cells[learner.name, n, p]) for n in WIDTHS) for p in DENSITIES]
    return "\n".join([*lines, "", *_key(runs)])


def _cell(cell: Any) -> str:
    most = f"{cell.max}{'+' * bool(cell.censored)}"
    mean = f"{cell.mean:.1f}"
    spread = "-" if np.isnan(cell.std) else f"{cell.std:.{1 if cell.std < 99.95 else 0}f}"
    paper = "!" * bool(cell.differs) + (f">{_UNCONVERGED}" if np.isnan(cell.paper) else f"{cell.paper:g}")
    return f" {most:>5} {mean:>6}{'*' if cell.best else ' '} {spread:>4} {paper:>5}"


def _key(runs: pd.DataFrame) -> list[str]:
    patience, max_trials = runs.patience.iloc[0], runs.max_trials.iloc[0]
    lines = [
        f"Mistakes over {runs.seed.nunique():,} seed(s), until {patience:,} clean trials in a row.",
        "* the best mean for this n and p",
        f"+ includes a run censored at {max_trials:,} trials ({runs.censored.sum():,} in all)",
        "! the paper's mean is over 3 standard errors from ours",
    ]
    if (patience, max_trials) != (PAPER_PATIENCE, PAPER_MAX_TRIALS):
        lines.append(f"The paper waited for {PAPER_PATIENCE:,} clean trials, or {PAPER_MAX_TRIALS:,} in all.")
    if undecided := runs.undecided.sum():
        lines.append(f"{undecided:,} trials were undecided, and may differ from exact arithmetic.")
    return lines
