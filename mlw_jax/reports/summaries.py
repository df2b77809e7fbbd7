"""Statistics of a results table, in groups."""

import hashlib
import os
import warnings
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from mlw_jax import checks
from mlw_jax.concepts import DecisionList, parse_target
from mlw_jax.concepts.spelling import abridged
from mlw_jax.protocols import IsList, offers
from mlw_jax.reports import survival
from mlw_jax.reports.guarantees import columns_of, guarantees
from mlw_jax.reports.quantities import Quantity, check_columns, is_numeric
from mlw_jax.reports.units import ONE_SEED, Units, identifying, rows_of
from mlw_jax.sweeps.folder import read_results
from mlw_jax.sweeps.results import EXTRA, OF_TARGET, SCHEMA

Results: TypeAlias = pd.DataFrame | str | os.PathLike[str]
Columns: TypeAlias = str | Sequence[str] | None

STATISTICS = ("runs", "censored", "undecided", "max", "mean", "std", "low", "high")
QUANTILES = {"median": 0.5, "q10": 0.1, "q90": 0.9}

_PROTOCOL = ("patience", "max_trials", "engine", "behaviour_version")
_LONGEST_TARGET = 30
_SIZES = (*OF_TARGET, "target_threshold", "target_every", "target_stages")


def summarise(
    results: Results,
    by: Columns = None,
    of: str = "mistakes",
    bound: bool = False,
    reach: float | None = None,
) -> pd.DataFrame:
    """Give the statistics of each group of runs, with a 95% interval for its mean.

    A censored run counts with what it had reached, so where `censored` is not 0 the statistics of a count are
    lower bounds.

    The interval is Student's, and rests on `sampling_units` independent observations. The `sampling_unit` is
    the target where a group pools several, and then each weighs the same in the mean. Otherwise it is the
    seed. The interval also heeds the `shared_seeds` of pooled targets, and there is a warning if that is only
    one.

    Args:
        results: A table of runs from `sweep`, or a results folder.
        by: The column or columns that keep groups apart. By default the runs of a group differ only in their
            seeds.
        of: A column of numbers, or `"mistake_rate"`, the mistakes a trial. An `error` of which no sample was
            wrong counts as its `error_high`, and as `unseen`.
        bound: Whether to add the column `bound`: the largest mistake bound of the group's runs, or `None` if
            one has none.
        reach: An error from 0 to 1. What is summarised is then the first checkpoint at which a run's
            `curve_error` is that low, and a run that never gets there is censored.

    Returns:
        A table with a row for each group. It counts the `runs`, the `censored` runs and the `undecided`
        trials, and where they apply the `exhausted`, `equivalent` and `unsettled` runs. It has the `max`,
        `mean`, `std` and `median`, the interval from `low` to `high`, and the quantiles `q10` and `q90`. For
        trials, `km_median` is Kaplan and Meier's median, which allows for censored runs, between `km_low` and
        `km_high`.

    >>> runs = pd.DataFrame({"n": [20, 20, 200], "mistakes": [10, 14, 50], "censored": [False, False, True]})
    >>> summarise(runs)[["n", "runs", "censored", "mean"]].values.tolist()
    [[20.0, 2.0, 0.0, 12.0], [200.0, 1.0, 1.0, 50.0]]
    """
    runs = as_runs(results)
    keys = grouping(runs, by)
    warn_of_repeats(runs, keys)
    quantity = Quantity(of, reach)
    runs, of = quantity.measured(runs), quantity.column
    if checks.flag("bound", bound):
        if of != "mistakes":
            raise ValueError(f"bound is a bound on mistakes, so it does not go with {of}")
        runs = runs.assign(bound=guarantees(runs))
    runs = runs.assign(undecided=runs.get("undecided", 0))
    groups = runs.groupby(keys or np.zeros(len(runs)), dropna=False, observed=True)
    table: Any = groups[of].agg(runs="size", max="max", mean="mean", std="std")
    table[["censored", "undecided"]] = groups[["censored", "undecided"]].sum().to_numpy()
    units, members, values = Units(runs), rows_of(groups.ngroup().to_numpy()), runs[of].to_numpy(float)
    means = [units.mean(rows, values[rows]) for rows in members]
    table["mean"] = [mean.value for mean in means]
    table["low"], table["high"] = np.reshape([mean.interval() for mean in means], (-1, 2)).T
    table = table[list(STATISTICS)]
    for flag in EXTRA:
        if SCHEMA.field(flag).type == pa.bool_() and flag in runs and flag not in keys:
            table[flag] = groups[flag].sum().to_numpy(int)
    if "equivalent" in runs and "equivalent" not in keys:
        table["unsettled"] = table.runs - groups["equivalent"].count().to_numpy(int)
    if bound:
        table["bound"] = [_largest(set(found)) for _, found in groups["bound"]]
    if of == "error" and "unseen" in runs:
        table["unseen"] = groups["unseen"].sum().to_numpy(int)
    for name, share in QUANTILES.items():  # to interpolate between powers of ten would invent a value
        table[name] = groups[of].quantile(share, "nearest" if quantity.is_skewed else "linear")
    table["sampling_unit"] = [units.name(rows) for rows in members]
    table["sampling_units"] = [len(mean.units) for mean in means]
    if (table.sampling_unit == "target").any():
        table["shared_seeds"] = [len(units.shared_seeds(rows)) for rows in members]
        if (table.shared_seeds == 1).any() and not quantity.is_skewed:
            warnings.warn(ONE_SEED, RuntimeWarning, stacklevel=2)
    if of == "trials":
        censored = runs.censored.to_numpy(bool)
        medians = [survival.median(values[rows], censored[rows], units.of(rows)) for rows in members]
        table[list(survival.COLUMNS)] = np.reshape(medians, (-1, 3))
    return table.reset_index(drop=not keys)


def _largest(bounds: set[Any]) -> Any:
    return None if None in bounds else max(bounds, key=lambda bound: bound.log10)


def as_runs(results: Results) -> pd.DataFrame:
    runs = results if isinstance(results, pd.DataFrame) else read_results(results)
    if runs.empty:
        raise ValueError("the results hold no runs")
    return runs


def grouping(runs: pd.DataFrame, by: Columns, axes: Sequence[str] = ()) -> list[str]:
    """The columns, other than a plot's `axes`, that keep groups apart: `by`, or all parameters that vary."""
    check_columns(runs, axes)
    if by is not None:
        keys = list(dict.fromkeys([by] if isinstance(by, str) else by))
        check_columns(runs, keys)
        if taken := set(keys) & {*STATISTICS, *QUANTILES}:
            raise ValueError(f"by cannot name {min(taken)}, which is a column of the summary")
    else:
        keys = [key for key in _parameters(runs) if key != "seed" and _varies(runs, key)]
        if set(axes) & set(_SIZES):  # such an axis asks for targets of one size to be taken together
            keys = [key for key in keys if key not in ("target", *_SIZES)]
            keys += [key for key in _SIZES if key in runs and runs[key].nunique(dropna=False) > 1]
        if "trials" in axes and "patience" in runs and runs.patience.isna().all():  # it repeats that axis
            keys = [key for key in keys if key != "max_trials"]
        keys = [key for key in keys if not any(_follows(runs, key, axis) for axis in axes)]
        for chosen in ("behaviour_version", "engine"):  # the engine decides one, and `auto` the other
            others = [key for key in dict.fromkeys([*keys, *axes]) if key != chosen]
            if (
                chosen in keys
                and others
                and (runs.groupby(others, dropna=False)[chosen].nunique() == 1).all()
            ):
                keys.remove(chosen)
    return [key for key in keys if key not in axes]


def _follows(runs: pd.DataFrame, key: str, axis: str) -> bool:
    """Whether `key` only moves with the axis, as a linked parameter does, or a learner's own."""

    def decides(one: str, other: str) -> bool:
        return bool(runs.groupby(one, dropna=False, observed=True)[other].nunique(dropna=False).max() == 1)

    if key == axis:
        return False
    if axis == "learner":
        return key in columns_of("learner") and decides(axis, key)
    return is_numeric(runs[key]) and is_numeric(runs[axis]) and decides(axis, key) and decides(key, axis)


def _parameters(runs: pd.DataFrame) -> list[str]:
    # The sizes of a built-in target follow from its text, but those of a user's may be parameters.
    sizes = [key for key in _SIZES if key in runs]
    free = [key for key in sizes if "target" in runs and runs.groupby("target")[key].nunique().max() > 1]
    return [key for key in identifying(runs) if key not in sizes or key in free]


def _varies(runs: pd.DataFrame, key: str) -> bool:
    """A blank counts as a value, unless it only says that this kind of learner lacks the parameter."""
    if runs[key].nunique() != 1 or not runs[key].hasnans:
        return runs[key].nunique() > 1
    return is_optional(runs, key)


def is_optional(runs: pd.DataFrame, key: str) -> bool:
    """Whether one kind of learner and environment has runs both with and without the parameter."""
    kinds = [runs[column] for column in ("learner", "environment") if column in runs]
    return not kinds or bool(runs[key].isna().groupby(kinds).nunique().max() > 1)


def warn_of_repeats(runs: pd.DataFrame, keys: list[str]) -> None:
    pooled = [key for key in _PROTOCOL if key in runs and key not in keys and runs[key].nunique() > 1]
    if pooled and runs.duplicated([key for key in _parameters(runs) if key not in pooled]).any():
        message = f"a group counts the same seed under several values of {' or '.join(pooled)}: select one"
        warnings.warn(message, RuntimeWarning, stacklevel=3)


def where(runs: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    """The runs that meet conditions such as `n=200` or `learner=mlw,hybrid`. `none` stands for a blank."""
    kept = np.ones(len(runs), bool)
    for condition in conditions:
        column, equals, wanted = (part.strip().lower() for part in condition.partition("="))
        if not equals or column.endswith(("<", ">", "!")):
            raise ValueError(f"a condition lists values, as in n=20 or learner=mlw,hybrid, not {condition!r}")
        kept &= np.any([meeting(runs, column, word.strip()) for word in wanted.split(",")], axis=0)
    if not kept.any():
        raise ValueError(f"no run meets {' and '.join(conditions)}: list alternatives as in p=0.1,0.3")
    return runs[kept]


def meeting(runs: pd.DataFrame, column: str, wanted: Any) -> Any:
    """Which runs have a value, given as it is or as a person would write it."""
    check_columns(runs, [column])
    if not pd.api.types.is_scalar(wanted):
        raise TypeError(f"{column} needs one value, not {wanted!r}")
    values, word = runs[column].dropna().unique(), label(wanted).lower() or "none"
    number = _number(word)
    matches = [v for v in values if word in (label(v).lower(), label(v, column)) or v == number]
    found = runs[column].isna() if word == "none" and not matches else runs[column].isin(matches)
    if not found.any():
        some = ", ".join(label(value, column) for value in values[:10]) or "nothing"
        raise ValueError(f"no run has {column} = {word}: the column holds {some}")
    return found.to_numpy(bool)


def _number(word: str) -> float:
    try:
        return float(Fraction(word) if "/" in word else word)
    except (ValueError, ZeroDivisionError):
        return np.nan


def label(value: Any, column: str = "") -> str:
    """A parameter as a person would write it."""
    if pd.isna(value):
        return ""
    if column == "target" and len(str(value)) > _LONGEST_TARGET:
        return _short_target(value)
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _short_target(text: str) -> str:
    try:
        target = parse_target(text)
    except ValueError:
        return text  # a user's own name for it
    digest = hashlib.sha256(text.encode()).hexdigest()[:8]
    if not offers(target, IsList):  # it has no sizes that describe it, so more of its text stays
        return text if len(text) <= 2 * _LONGEST_TARGET else f"{abridged(text, _LONGEST_TARGET)} #{digest}"
    listed = target.as_list()
    sizes = [len(layer.attributes) for layer in listed.layers]
    if len(sizes) <= 8 and listed == DecisionList.from_layer_sizes(sizes):
        return f"layers {'+'.join(map(str, sizes))}"
    return f"{len(listed.attributes)} nodes #{digest}"
