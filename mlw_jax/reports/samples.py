"""What summaries and conclusions share: the runs that have a quantity, and the table of findings."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from mlw_jax._core.arrays import Integers
from mlw_jax._core.intervals import LEVEL, Mean, StudentEstimate, combine
from mlw_jax.reports.groups import grouping
from mlw_jax.reports.identity import Columns, Results, as_runs, columns_of
from mlw_jax.reports.missing import NOTICE, Missing
from mlw_jax.reports.quantities import Quantity
from mlw_jax.reports.units import ONE_SEED, Units, rows_of
from mlw_jax.sweeps.results import numbered

Found: TypeAlias = dict[str, Any]
"""The cells of a row of a table."""

UNSEEN = "unseen errors, of which no sample was wrong, count as their upper bounds"
UNFINISHED = "runs are missing"


class Subset(NamedTuple):
    """A group of runs: its values of the keys, its runs' positions, and how many more it should have."""

    named: Found
    rows: Integers
    missing: int


class Sample:
    """Runs to be compared `along` some columns, within groups that agree in the `keys`."""

    def __init__(self, results: Results, along: Sequence[str], by: Columns, quantity: Quantity) -> None:
        runs = as_runs(results, by, along, quantity.column)
        self.quantity = quantity
        self.along = along
        self.keys = grouping(runs, by, along)
        self.missing = Missing(runs, [*self.keys, *along], quantity.source)
        self.runs = quantity.measured(runs).reset_index(drop=True)
        if along and self.runs.empty:  # a plain summary can still count the runs that are missing
            raise ValueError(f"none of these runs has a value of {quantity.column}")
        self.units = Units(self.runs)
        self.values = self.runs[quantity.column].to_numpy(float)
        self.of_instances = [key for key in ("environment", *columns_of("environment")) if key in runs]
        wanted = {*self.keys, *along, "censored", "engine", "behaviour_version", *self.of_instances}
        self.cells = {key: column.to_numpy(object) for key, column in self.runs.items() if key in wanted}
        has_unseen = quantity.column == "error" and "unseen" in self.runs
        self._skew = quantity.skew(self.runs)
        self._unseen = self.runs.unseen.to_numpy(bool) if has_unseen else np.zeros(len(self.runs), bool)
        self._numbers: dict[tuple[str, ...], Integers] = {}

    def groups(self, keys: Sequence[str], rows: Integers | None = None) -> Iterator[tuple[Found, Integers]]:
        """Each group's values of `keys`, and the positions of its runs."""
        rows = np.arange(len(self.runs)) if rows is None else rows
        if tuple(keys) not in self._numbers:
            self._numbers[tuple(keys)] = numbered(self.runs, keys)
        for own in rows_of(self._numbers[tuple(keys)][rows]):
            yield {key: self.cells[key][rows[own[0]]] for key in keys}, rows[own]

    def subsets(self, keys: Sequence[str], rows: Integers | None = None) -> list[Subset]:
        """The same groups, with the runs that each lacks."""
        named, groups = zip(*self.groups(keys, rows), strict=True)
        return list(map(Subset, named, groups, self.lacking(keys, groups)))

    def lacking(self, keys: Sequence[str], groups: Sequence[Integers]) -> Integers:
        """For each group, the missing runs that would agree with it in `keys`."""
        return self.missing.of(self._named(keys, groups))

    def mean(self, rows: Integers, lacks_runs: bool = False) -> Mean:
        """Nothing limits how far missing runs may move it."""
        return self.units.mean(rows, self.values[rows], np.nan if lacks_runs else self._skew)

    def censored(self, rows: Integers) -> int:
        return int(self.cells["censored"][rows].sum())

    def beats(self, ours: Integers, theirs: Integers) -> bool:
        """Whether our values are significantly lower, and would be if the bounds among them were known."""
        if (self.quantity.is_count and self.censored(ours)) or self._unseen[theirs].any():
            return False
        if self.quantity.is_skewed:
            ranks = pd.Series(self.values[np.append(ours, theirs)]).rank().to_numpy()
            means = [self.units.mean(ours, ranks[: len(ours)]), self.units.mean(theirs, ranks[len(ours) :])]
        else:
            means = [self.mean(ours), self.mean(theirs)]
        (difference,) = combine([[1, -1]], means)
        return bool(difference.value < 0 and difference.p_value() < LEVEL)

    def remarks(self, estimate: StudentEstimate, groups: Sequence[Integers], lacks_runs: bool) -> list[str]:
        """Why an estimate from these groups' means has no interval, and how their errors count."""
        notes = []
        if lacks_runs:
            notes.append(UNFINISHED)
        elif self.quantity.is_skewed:
            notes.append("a mean of values that span powers of ten has no interval")
        elif np.isnan(self._skew):
            notes.append("the last mistake of runs of fixed length has no interval")
        elif np.isnan(estimate.error):
            share_one = any(len(self.units.shared_seeds(rows)) == 1 for rows in groups)
            notes.append(ONE_SEED if share_one else "an interval needs 2 seeds")
        elif estimate.error == 0:
            notes.append("an interval needs runs that differ")
        if any(self._unseen[rows].any() for rows in groups):
            notes.append(UNSEEN)
        return notes

    def table(
        self, keys: Sequence[str], findings: list[tuple[Integers, Found]], columns: Sequence[str]
    ) -> pd.DataFrame:
        """A row for each group's runs and what was found of them. Each `note` is also a warning."""
        columns = [column for column in columns if column != "missing" or self.missing.total]
        named = self._named(keys, [rows for rows, _ in findings])
        named = named.rename(columns={column: f"by_{column}" for column in columns})  # as Zipf's exponent
        found = pd.DataFrame([found for _, found in findings], columns=columns)
        for note, count in found.note[found.note != ""].value_counts().items():
            warnings.warn(f"in {count} of {len(found)} groups: {note}", RuntimeWarning, stacklevel=3)
        table = pd.concat([named, found], axis=1)
        table.attrs = {NOTICE: self.missing.announce()}
        return table

    def _named(self, keys: Sequence[str], groups: Sequence[Integers]) -> pd.DataFrame:
        return self.runs[list(keys)].iloc[[rows[0] for rows in groups]].reset_index(drop=True)


def with_interval(name: str, value: float, ends: Sequence[float]) -> Found:
    return {name: value, f"{name}_low": ends[0], f"{name}_high": ends[1]}
