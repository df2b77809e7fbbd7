"""What a report can be of: a column, the rate of mistakes, or the trials until an error is reached."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlw_jax._core import checks
from mlw_jax._core.arrays import Floats
from mlw_jax._core.intervals import WAITING_SKEW
from mlw_jax._core.parts import NEEDS
from mlw_jax.sweeps.measures import ERRORS, MEASURES
from mlw_jax.sweeps.results import CURVES

_RATE = "mistake_rate"
_SUMS = ("loss", *(column for measure in MEASURES for column in measure.sums))
_COUNTS = (*_SUMS, *(column for measure in MEASURES for column in measure.times))


class Quantity(NamedTuple):
    of: str
    reach: float | None = None

    @property
    def column(self) -> str:
        return self.of if self.reach is None else "trials"

    @property
    def source(self) -> str:
        """The stored column from which it comes."""
        return self.of if self.reach is None else "curve_error"

    def skew(self, runs: pd.DataFrame) -> float:
        """The least to allow for, or NaN if one run may outweigh all others. Sums are near normal."""
        has_fixed_length = "patience" in runs and runs.patience.hasnans
        if self.is_skewed or (self.column == "last_mistake" and has_fixed_length):
            return np.nan
        return 0 if self.column in _SUMS else WAITING_SKEW

    @property
    def is_count(self) -> bool:
        """Whether it only grows during a run, so that a censored run's is a lower bound."""
        return self.column in _COUNTS

    @property
    def is_skewed(self) -> bool:
        """Whether its values span powers of ten, so that quantiles say more than a mean."""
        return self.of in ERRORS or self.reach is not None

    def measured(self, runs: pd.DataFrame) -> pd.DataFrame:
        """The runs that have it, with it in `column`."""
        if self.reach is not None:
            runs = self._cut_at(runs, checks.probability("reach", self.reach))
        if _RATE not in runs and {"mistakes", "trials"} <= set(runs):
            runs = runs.assign(**{_RATE: runs.mistakes / runs.trials})
        of = self.column
        check_columns(runs, [of, "censored"])
        if not pd.api.types.is_numeric_dtype(runs[of]):
            raise ValueError(f"of must name a column of numbers, such as mistakes, not {of}")
        if blank := runs[of].isna().sum():
            warnings.warn(f"{blank:,} of the {len(runs):,} runs have no {of}, and are left out", stacklevel=4)
        if of == "error" and "error_high" in runs:
            unseen = (runs.error == 0) & (runs.error_high > 0)
            runs = runs.assign(error=runs.error.mask(unseen, runs.error_high), unseen=unseen)
        runs = runs[runs[of].notna()]
        return runs.astype({of: int}) if pd.api.types.is_bool_dtype(runs[of]) else runs

    def _cut_at(self, runs: pd.DataFrame, error: float) -> pd.DataFrame:
        """As if each run had ended at the first checkpoint with at most this error."""
        if self.of not in ("mistakes", "trials", "error"):
            raise ValueError(f"reach summarises the trials until an error is reached, and not {self.of}")
        curves = zip(curves_of(runs, "error"), runs.curve_trials, strict=True)
        first = [np.append(trials[errors <= error], 0)[0] for errors, trials in curves]
        return runs.assign(trials=np.where(first, first, runs.trials), censored=np.equal(first, 0))


def curves_of(runs: pd.DataFrame, of: str) -> list[Floats]:
    """Where no sample was wrong, an error is given as the upper end of its interval."""
    if of not in ("mistakes", "error"):
        raise ValueError(f"a curve is of mistakes or of the error, not of {of}")
    name = f"curve_{of}"
    lacking = runs[name].isna().sum() if name in runs else len(runs)
    if lacking:
        what = "learning curve" if of == "mistakes" else "curve of errors"
        keys = "curve = true" if of == "mistakes" else "curve = true and error = true"
        raise ValueError(f"{lacking:,} of the {len(runs):,} runs have no {what}: say {keys}")
    highs = runs.get(f"{name}_high", runs[name])
    return [np.where(np.equal(curve, 0), high, curve) for curve, high in zip(runs[name], highs, strict=True)]


def is_numeric(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)


def check_columns(runs: pd.DataFrame, columns: Sequence[str]) -> None:
    choices = [column for column in runs.columns if column not in CURVES]
    for column in columns:
        if column in choices:
            continue
        for role in NEEDS:
            if f"{role}_{column}" in choices:
                raise ValueError(f"unknown column {column!r}: that parameter's column is {role}_{column}")
        raise ValueError(checks.unknown("column", str(column), choices))
