"""What counts as one independent observation in a group of runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mlw_jax.intervals import Mean, shared_seeds
from mlw_jax.sweeps.results import identity

ONE_SEED = "the pooled targets share one seed, so the interval leaves out the luck of that seed"


class Units:
    """The target where a group pools several, and else the seed. A group is given by its rows' positions."""

    def __init__(self, runs: pd.DataFrame) -> None:
        self.seeds = numbered(runs, ["seed"]) if "seed" in runs else np.arange(len(runs))
        targets = numbered(runs, [key for key in identifying(runs) if is_of_target(key)])
        self.targets = -1 - targets  # so that none is taken for a seed
        self._cells = targets * len(runs) + self.seeds

    def name(self, rows: Any) -> str:
        return "target" if np.ptp(self.targets[rows]) else "seed"

    def of(self, rows: Any) -> Any:
        return (self.targets if self.name(rows) == "target" else self.seeds)[rows]

    def shared_seeds(self, rows: Any) -> Any:
        """Those under which several targets were run."""
        return shared_seeds(self.seeds[rows], self._cells[rows])

    def mean(self, rows: Any, values: Any) -> Mean:
        """`values` are those of the rows. Each target weighs the same, however many runs it has."""
        values = np.asarray(values, float)
        if self.name(rows) == "seed":
            return Mean.of(values, self.seeds[rows])
        return Mean.crossed(values, self.targets[rows], self.seeds[rows], self._cells[rows])


def identifying(runs: pd.DataFrame) -> list[str]:
    """The columns that name a run. Those that a user has added lie before `learner` or after the outcome."""
    columns = list(runs.columns)
    if "learner" in columns and "mistakes" in columns[columns.index("learner") :]:
        columns = columns[columns.index("learner") : columns.index("mistakes")]
    return identity(column for column in columns if isinstance(column, str))


def is_of_target(column: str) -> bool:
    """For a user's target, `target` is only the name of its class, and the rest are its parameters."""
    return column == "target" or column.startswith("target_")


def numbered(table: pd.DataFrame, keys: Sequence[str]) -> Any:
    """Each row's group, in the order of their keys. A blank is a value like any other."""
    return table.groupby(list(keys) or np.zeros(len(table)), dropna=False, observed=True).ngroup().to_numpy()


def rows_of(numbers: Any) -> list[Any]:
    """The positions of each group's rows."""
    sizes = np.unique(numbers, return_counts=True)[1]
    return np.split(np.argsort(numbers, kind="stable"), sizes.cumsum())[:-1]
