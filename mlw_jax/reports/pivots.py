"""A summary laid out like Table 1, with the values of one column side by side."""

from typing import Any

import numpy as np
import pandas as pd

from mlw_jax.reports import layouts
from mlw_jax.reports.formats import Cell, parameters
from mlw_jax.reports.guarantees import columns_of
from mlw_jax.reports.quantities import Quantity
from mlw_jax.reports.summaries import label
from mlw_jax.reports.units import numbered


class Pivot:
    """An entry is `best` if it is the lowest of several that differ only in the learner or its parameters.

    If the lowest is only a lower bound, it is not known which is best, and none is.
    """

    def __init__(self, summary: pd.DataFrame, across: str, quantity: Quantity) -> None:
        self.summary, self.quantity = summary, quantity
        self.middle = "median" if quantity.is_skewed else "mean"
        keys = layouts.keys_of(summary)
        down = [key for key in keys if key != across]
        situation = [key for key in keys if key not in {"learner", *columns_of("learner")}]
        rivals = summary[self.middle].groupby(numbered(summary, situation))
        self.best = (summary[self.middle] == rivals.transform("min")) & (rivals.transform("size") > 1)
        self.best &= ~(quantity.is_count & (summary.censored > 0))

        rows, columns = numbered(summary, down), numbered(summary, [across])
        self.stubs = summary[down].iloc[np.unique(rows, return_index=True)[1]].reset_index(drop=True)
        values = summary[across].iloc[np.unique(columns, return_index=True)[1]]
        self.titles = [f"{across} = {label(value, across) or 'none'}" for value in values]
        self.places = np.full((len(values), len(self.stubs)), -1)  # in the summary, or -1 for a gap
        self.places[columns, rows] = np.arange(len(summary))

    def layout(self) -> layouts.Layout:
        columns = parameters(self.stubs, self.stubs.columns)
        statistics = layouts.statistics(self.summary, self.quantity)
        for title, places in zip(self.titles, self.places, strict=True):
            for name, column in statistics.items():
                cells: Any = column.cells
                is_bold = self.best.to_numpy(bool) & (name == self.middle)
                own = [cells[place]._replace(bold=is_bold[place]) if place >= 0 else "" for place in places]
                columns.append(column._replace(cells=own, group=title))
        key = Cell(f"The lowest {self.middle} among the learners of one setting.", bold=True)
        return columns, [*[key] * bool(self.best.any()), *layouts.summary_notes(self.summary, self.quantity)]

    def table(self) -> pd.DataFrame:
        names = ["runs", "censored", *layouts.statistics(self.summary, self.quantity)]
        entries = self.summary[names].assign(best=self.best).astype({"runs": "Int64", "censored": "Int64"})
        blocks = [
            entries.reindex(places).reset_index(drop=True).add_prefix(f"{title}: ")
            for title, places in zip(self.titles, self.places, strict=True)
        ]
        return pd.concat([self.stubs, *blocks], axis=1)
