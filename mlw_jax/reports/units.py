"""What counts as one independent observation in a group of runs."""

import numpy as np
import pandas as pd

from mlw_jax._core.arrays import Floats, Integers
from mlw_jax._core.intervals import Mean, shared_seeds
from mlw_jax.reports.identity import is_of_target, parameters
from mlw_jax.sweeps.results import numbered

ONE_SEED = "the pooled targets share one seed, and an interval needs two"


class Units:
    """The target where a group pools several, and else the seed. A group is given by its rows' positions."""

    def __init__(self, runs: pd.DataFrame) -> None:
        self.seeds = numbered(runs, ["seed"]) if "seed" in runs else np.arange(len(runs))
        targets = numbered(runs, [key for key in parameters(runs) if is_of_target(key)])
        self.targets = -1 - targets  # so that none is taken for a seed
        self._cells = targets * len(runs) + self.seeds

    def name(self, rows: Integers) -> str:
        return "target" if np.ptp(self.targets[rows]) else "seed"

    def shared_seeds(self, rows: Integers) -> Integers:
        """Those under which several targets were run."""
        return shared_seeds(self.seeds[rows], self._cells[rows])

    def weights(self, rows: Integers) -> Floats:
        """Each run's share in its group's mean. Each target weighs the same, however many runs it has."""
        _, places, sizes = np.unique(self.targets[rows], return_inverse=True, return_counts=True)
        return 1 / (len(sizes) * sizes[places])

    def mean(self, rows: Integers, values: Floats, skew: float | None = 0) -> Mean:
        """`values` are those of the rows."""
        if self.name(rows) == "seed":
            return Mean.of(values, self.seeds[rows], skew)
        return Mean.crossed(values, self.targets[rows], self.seeds[rows], self._cells[rows], skew)


def rows_of(numbers: Integers) -> list[Integers]:
    """The positions of each group's rows."""
    sizes = np.unique(numbers, return_counts=True)[1]
    return [*np.split(np.argsort(numbers, kind="stable"), sizes.cumsum())[:-1]]
