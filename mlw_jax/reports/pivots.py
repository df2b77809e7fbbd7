"""A summary laid out like Table 1, with the values of one column side by side."""

import numpy as np
import pandas as pd

from mlw_jax._core.arrays import Flags
from mlw_jax.reports import layouts
from mlw_jax.reports.formats import Cell, Column, parameters
from mlw_jax.reports.identity import Columns, Results, columns_of
from mlw_jax.reports.labels import described
from mlw_jax.reports.missing import NOTICE
from mlw_jax.reports.quantities import Quantity
from mlw_jax.reports.samples import Sample
from mlw_jax.reports.summaries import summary_of
from mlw_jax.reports.units import rows_of
from mlw_jax.sweeps.results import numbered


class Pivot:
    """An entry is `best` if it beats all that differ from it only in the learner or its parameters."""

    def __init__(self, results: Results, across: str, by: Columns, quantity: Quantity) -> None:
        sample = Sample(results, [across], by, quantity)
        down = sample.keys
        summary = summary_of(sample)
        summary.attrs = {NOTICE: sample.missing.announce()}
        self.summary = summary
        self.quantity = quantity
        self.middle = "median" if quantity.is_skewed else "mean"
        self.best = self._winners(sample)

        rows, columns = numbered(summary, down), numbered(summary, [across])
        self.stubs = summary[down].iloc[np.unique(rows, return_index=True)[1]].reset_index(drop=True)
        values = summary[across].iloc[np.unique(columns, return_index=True)[1]]
        self.titles = [described({across: value}) for value in values]
        self.places = np.full((len(values), len(self.stubs)), -1)  # in the summary, or -1 for a gap
        self.places[columns, rows] = np.arange(len(summary))

    def layout(self) -> layouts.Sheet:
        columns = parameters(self.stubs, self.stubs.columns)
        entries = self._entries()
        for title, places in zip(self.titles, self.places, strict=True):
            for heading, cells in entries.items():
                own = [cells[place] if place >= 0 else "" for place in places]
                columns.append(Column(heading, own, group=title))
        notes = layouts.summary_notes(self.summary, self.quantity)
        if self.best.any():
            key = f"The lowest {self.middle} among the learners of one setting, if significantly so."
            notes.insert(0, Cell(key, bold=True))
        return columns, notes

    def table(self) -> pd.DataFrame:
        counts = list(self.summary.columns.intersection(["runs", "missing", "censored"]))
        names = [*counts, *layouts.statistics(self.summary, self.quantity)]
        entries = self.summary[names].assign(best=self.best).astype(dict.fromkeys(counts, "Int64"))
        blocks = [
            entries.reindex(places).reset_index(drop=True).add_prefix(f"{title}: ")
            for title, places in zip(self.titles, self.places, strict=True)
        ]
        return pd.concat([self.stubs, *blocks], axis=1)

    def _entries(self) -> dict[str, list[Cell]]:
        """Under each heading, a cell for each row of the summary."""
        statistics = layouts.statistics(self.summary, self.quantity).values()
        entries = {
            column.heading: [Cell(cell) if isinstance(cell, str) else cell for cell in column.cells]
            for column in [*statistics, *layouts.counts(self.summary, "missing")]
        }
        for place in np.flatnonzero(self.best):
            entries[self.middle][place] = entries[self.middle][place]._replace(bold=True)
        return entries

    def _winners(self, sample: Sample) -> Flags:
        keys = [*sample.keys, *sample.along]
        groups = [rows for _, rows in sample.groups(keys)]
        entries = self.summary.head(len(groups))  # those without any run come last
        situation = [key for key in keys if key not in {"learner", *columns_of("learner")}]
        lacking = sample.lacking(situation, groups)
        middles = entries[self.middle].to_numpy(float)
        best = np.zeros(len(self.summary), bool)
        for rivals in rows_of(numbered(entries, situation)):
            lowest, *others = rivals[np.argsort(middles[rivals])]
            if others and not lacking[lowest] and middles[lowest] < middles[others[0]]:
                best[lowest] = all(sample.beats(groups[lowest], groups[other]) for other in others)
        return best
