"""What counts as one independent observation in a group of runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mlw_jax.intervals import Mean


class Units:
    """The target where a group pools several, and else the seed. A group is given by its rows' positions."""

    def __init__(self, runs: pd.DataFrame) -> None:
        def codes(column: str, otherwise: Any) -> Any:
            if column not in runs:
                return otherwise
            return pd.factorize(runs[column], sort=True, use_na_sentinel=False)[0]

        self.seeds = codes("seed", np.arange(len(runs)))
        self.targets = -1 - codes("target", np.zeros(len(runs), int))  # so that none is taken for a seed

    def name(self, rows: Any) -> str:
        return "target" if np.ptp(self.targets[rows]) else "seed"

    def of(self, rows: Any) -> Any:
        return (self.targets if self.name(rows) == "target" else self.seeds)[rows]

    def mean(self, rows: Any, values: Any) -> Mean:
        """`values` are those of the rows. Each target weighs the same, however many runs it has."""
        return Mean.of(np.asarray(values, float), self.of(rows), equally=self.name(rows) == "target")


def numbered(table: pd.DataFrame, keys: Sequence[str]) -> Any:
    """Each row's group, in the order of their keys. A blank is a value like any other."""
    return table.groupby(list(keys) or np.zeros(len(table)), dropna=False, observed=True).ngroup().to_numpy()


def rows_of(numbers: Any) -> list[Any]:
    """The positions of each group's rows."""
    sizes = np.unique(numbers, return_counts=True)[1]
    return np.split(np.argsort(numbers, kind="stable"), sizes.cumsum())[:-1]
