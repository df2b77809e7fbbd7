"""What contrasts, fits and choices share: the runs that have a quantity, and the table of findings."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mlw_jax.intervals import Mean
from mlw_jax.reports.guarantees import columns_of
from mlw_jax.reports.quantities import Quantity, check_columns
from mlw_jax.reports.summaries import Columns, Results, as_runs, grouping, warn_of_repeats
from mlw_jax.reports.units import ONE_SEED, Units, numbered, rows_of

UNSEEN = "unseen errors, of which no sample was wrong, count as their upper bounds"


class Sample:
    """Runs to be compared `along` some columns, within groups that agree in the `keys`."""

    def __init__(self, results: Results, along: Sequence[str], by: Columns, quantity: Quantity) -> None:
        runs = as_runs(results)
        check_columns(runs, along)
        self.keys = grouping(runs, by, along)
        warn_of_repeats(runs, [*self.keys, *along])
        self.runs = quantity.measured(runs).reset_index(drop=True)
        if self.runs.empty:
            raise ValueError(f"none of these runs has a value of {quantity.column}")
        wanted = {*self.keys, *along, "censored", "engine", "environment", *columns_of("environment")}
        self.units, self._values = Units(self.runs), self.runs[quantity.column].to_numpy(float)
        self.cells = {key: column.to_numpy(object) for key, column in self.runs.items() if key in wanted}
        has_unseen = quantity.column == "error" and "unseen" in self.runs
        self._unseen = self.runs.unseen.to_numpy(bool) if has_unseen else np.zeros(len(self.runs), bool)
        self._numbers: dict[tuple[str, ...], Any] = {}

    def groups(self, keys: Sequence[str], rows: Any = None) -> Iterator[tuple[dict[str, Any], Any]]:
        """Each group's values of `keys`, and the positions of its runs."""
        rows = np.arange(len(self.runs)) if rows is None else rows
        if (known := tuple(keys)) not in self._numbers:
            self._numbers[known] = numbered(self.runs, keys)
        for own in rows_of(self._numbers[known][rows]):
            yield {key: self.cells[key][rows[own[0]]] for key in keys}, rows[own]

    def mean(self, rows: Any) -> Mean:
        return self.units.mean(rows, self._values[rows])

    def censored(self, rows: Any) -> int:
        return int(self.cells["censored"][rows].sum())

    def caveats(self, *groups: Any) -> dict[str, bool]:
        """The notes that any finding from these groups' means may need."""
        return {
            ONE_SEED: any(len(self.units.shared_seeds(rows)) == 1 for rows in groups),
            UNSEEN: any(self._unseen[rows].any() for rows in groups),
        }

    def table(
        self, keys: Sequence[str], findings: list[tuple[Any, dict[str, Any]]], columns: Sequence[str]
    ) -> pd.DataFrame:
        """A row for each group's runs and what was found of them. Each `note` is also a warning."""
        named = self.runs[list(keys)].iloc[[rows[0] for rows, _ in findings]].reset_index(drop=True)
        named = named.rename(columns={column: f"by_{column}" for column in columns})  # as Zipf's exponent
        found = pd.DataFrame([found for _, found in findings], columns=list(columns))
        for note, count in found.note[found.note != ""].value_counts().items():
            warnings.warn(f"in {count} of {len(found)} groups: {note}", RuntimeWarning, stacklevel=3)
        return pd.concat([named, found], axis=1)


def with_interval(name: str, value: float, ends: Any) -> dict[str, Any]:
    return {name: value, f"{name}_low": ends[0], f"{name}_high": ends[1]}


def notes(candidates: dict[str, Any]) -> str:
    """Those that apply."""
    return "; ".join(note for note, applies in candidates.items() if applies)
