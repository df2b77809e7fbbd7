"""Statistics of a results table, in groups."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from mlw_jax import checks
from mlw_jax.sweeps.results import CURVE, OF_TARGET, identity
from mlw_jax.sweeps.store import read_results

Results: TypeAlias = pd.DataFrame | str | os.PathLike[str]
Columns: TypeAlias = str | Sequence[str] | None

MEASURES = ("mistakes", "last_mistake", "trials")
STATISTICS = ("runs", "censored", "undecided", "max", "mean", "std", "low", "high")


def summarise(results: Results, by: Columns = None, of: str = "mistakes") -> pd.DataFrame:
    """A row a group: `runs`, `censored`, `undecided`, and the `max`, `mean` and `std` of the column `of`.

    `low` and `high` bound Student's 95% interval for the mean. By default the runs of a group differ only in
    their seeds. A censored run counts with what it had reached, so where `censored` is not 0 the
    mean and the maximum are lower bounds.

    >>> runs = pd.DataFrame({"n": [20, 20, 200], "mistakes": [10, 14, 50], "censored": [False, False, True]})
    >>> summarise(runs)[["n", "runs", "censored", "mean"]].values.tolist()
    [[20.0, 2.0, 0.0, 12.0], [200.0, 1.0, 1.0, 50.0]]
    """
    runs = as_runs(results)
    if of not in MEASURES:
        raise ValueError(checks.unknown("measure", str(of), MEASURES))
    check_columns(runs, [of, "censored"])
    keys = grouping(runs, by)
    groups = runs.assign(undecided=runs.get("undecided", 0)).groupby(
        keys or np.zeros(len(runs)), dropna=False, observed=True
    )
    table: Any = groups[of].agg(runs="size", max="max", mean="mean", std="std")
    table[["censored", "undecided"]] = groups[["censored", "undecided"]].sum().to_numpy()
    table["low"], table["high"] = interval(table["mean"], table["std"], table["runs"])
    return table[list(STATISTICS)].reset_index(drop=not keys)


def interval(mean: Any, std: Any, count: Any) -> tuple[Any, Any]:
    half = stdtrit(count - 1, 0.975) * std / np.sqrt(count)
    return mean - half, mean + half


def as_runs(results: Results) -> pd.DataFrame:
    runs = results if isinstance(results, pd.DataFrame) else read_results(results)
    if runs.empty:
        raise ValueError("the results hold no runs")
    return runs


def grouping(runs: pd.DataFrame, by: Columns, axes: Sequence[str] = ()) -> list[str]:
    """The columns, other than a plot's `axes`, that keep groups apart: `by`, or all parameters that vary."""
    if by is not None:
        keys = list(dict.fromkeys([by] if isinstance(by, str) else by))
        check_columns(runs, keys)
        if taken := set(keys) & set(STATISTICS):
            raise ValueError(f"by cannot name {min(taken)}, which is a column of the summary")
    else:
        keys = [key for key in identity(runs.columns) if key != "seed" and runs[key].nunique() > 1]
        if set(axes) & set(OF_TARGET):  # such an axis asks for lists of one size to be taken together
            keys = [key for key in keys if key != "target"] + [
                key for key in OF_TARGET if runs[key].nunique() > 1
            ]
        others = [key for key in dict.fromkeys([*keys, *axes]) if key != "engine"]
        if "engine" in keys and others and (runs.groupby(others, dropna=False).engine.nunique() == 1).all():
            keys.remove("engine")  # `auto` chose it from the other parameters
    return [key for key in keys if key not in axes]


def where(runs: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    """The runs that meet conditions such as `n=200` or `learner=mlw,hybrid`."""
    for condition in conditions:
        column, equals, wanted = (part.strip() for part in condition.partition("="))
        if not equals:
            raise ValueError(f"a condition looks like n=200 or learner=mlw,hybrid, not {condition!r}")
        check_columns(runs, [column := column.lower()])
        values, words = runs[column].dropna().unique(), [word.strip().lower() for word in wanted.split(",")]
        numbers = pd.to_numeric(pd.Series(words), errors="coerce").tolist()
        for word, number in zip(words, numbers, strict=True):
            if not any(label(value).lower() == word or value == number for value in values):
                some = ", ".join(map(label, values[:10])) or "nothing"
                raise ValueError(f"no run has {column} = {word}: the column holds {some}")
        runs = runs[runs[column].isin([v for v in values if label(v).lower() in words or v in numbers])]
    return runs


def check_columns(runs: pd.DataFrame, columns: Sequence[str]) -> None:
    choices = [column for column in runs.columns if column not in CURVE]
    for column in columns:
        if column not in choices:
            raise ValueError(checks.unknown("column", str(column), choices))


def label(value: Any) -> str:
    """A parameter as a person would write it."""
    if pd.isna(value):
        return ""
    return f"{value:.10g}" if isinstance(value, float) else str(value)
