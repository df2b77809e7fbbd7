"""Statistics of a results table, in groups."""

import re
import warnings
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags
from mlw_jax.learners.bounds import Bound
from mlw_jax.reports import survival
from mlw_jax.reports.groups import QUANTILES, STATISTICS
from mlw_jax.reports.guarantees import guarantees
from mlw_jax.reports.identity import Columns, Results
from mlw_jax.reports.labels import BLANK, label
from mlw_jax.reports.missing import NOTICE, Missing
from mlw_jax.reports.quantities import Quantity, check_columns
from mlw_jax.reports.samples import Sample
from mlw_jax.reports.units import ONE_SEED, rows_of
from mlw_jax.sweeps.results import EXTRA, SCHEMA
from mlw_jax.sweeps.unfinished import Unfinished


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

    The interval rests on `sampling_units` independent observations. The `sampling_unit` is the target where
    a group pools several, and then each weighs the same in the mean, and the interval heeds their
    `shared_seeds` too. Otherwise it is the seed. It is blank where it could not be trusted: with one seed,
    with runs that are all alike, with runs missing, and for a mean of errors or with `reach`.

    A run that stands in the table twice counts once, and rows of one run that disagree are refused.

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
        `km_high`. If a folder's sweep is unfinished, `missing` counts the runs that each group lacks, and the
        groups without any come last.

    >>> runs = pd.DataFrame({"n": [20, 20, 200], "mistakes": [10, 14, 50], "censored": [False, False, True]})
    >>> summarise(runs)[["n", "runs", "censored", "mean"]].values.tolist()
    [[20.0, 2.0, 0.0, 12.0], [200.0, 1.0, 1.0, 50.0]]
    """
    sample = Sample(results, [], by, Quantity(of, reach))
    if checks.flag("bound", bound) and sample.quantity.column != "mistakes":
        raise ValueError(f"bound is a bound on mistakes, so it does not go with {sample.quantity.column}")
    table = summary_of(sample, bound)
    table.attrs = {NOTICE: sample.missing.announce()}
    return table


def summary_of(sample: Sample, bound: bool = False) -> pd.DataFrame:
    """A row for each of its groups, at each value of the columns along which it compares."""
    keys = [*sample.keys, *sample.along]
    table = _statistics(sample, keys, bound)
    if "shared_seeds" in table and (table.shared_seeds == 1).any() and not sample.quantity.is_skewed:
        warnings.warn(ONE_SEED, RuntimeWarning, stacklevel=3)
    return _with_missing(table, keys, sample.missing) if sample.missing.total else table


def _statistics(sample: Sample, keys: list[str], bound: bool) -> pd.DataFrame:
    quantity, units, values = sample.quantity, sample.units, sample.values
    of = quantity.column
    runs = sample.runs.assign(undecided=sample.runs.get("undecided", 0))
    if bound:
        runs = runs.assign(bound=guarantees(runs))
    groups = runs.groupby(keys or np.zeros(len(runs)), dropna=False, observed=True)
    table = pd.DataFrame(groups[of].agg(runs="size", max="max", mean="mean", std="std"))
    table[["censored", "undecided"]] = groups[["censored", "undecided"]].sum().to_numpy(int)
    members = rows_of(groups.ngroup().to_numpy())
    means = [sample.mean(rows) for rows in members]
    table["mean"] = [mean.value for mean in means]
    table["low"], table["high"] = np.reshape([mean.interval() for mean in means], (-1, 2)).T
    table = table[list(STATISTICS)]
    for flag in EXTRA:
        if SCHEMA.field(flag).type == pa.bool_() and flag in runs and flag not in keys:
            table[flag] = groups[flag].sum().to_numpy(int)
    if "equivalent" in runs and "equivalent" not in keys:
        table["unsettled"] = table.runs - groups["equivalent"].count().to_numpy(int)
    if bound:
        table["bound"] = np.array([_largest(set(found)) for _, found in groups["bound"]], object)
    if of == "error" and "unseen" in runs:
        table["unseen"] = groups["unseen"].sum().to_numpy(int)
    for name, share in QUANTILES.items():  # to interpolate between powers of ten would invent a value
        table[name] = groups[of].quantile(share, "nearest" if quantity.is_skewed else "linear")
    table["sampling_unit"] = [units.name(rows) for rows in members]
    table["sampling_units"] = [len(mean.units) for mean in means]
    if (table.sampling_unit == "target").any():
        table["shared_seeds"] = [len(units.shared_seeds(rows)) for rows in members]
    if of == "trials":
        censored = runs.censored.to_numpy(bool)
        medians = [survival.median(values[rows], censored[rows], units, rows) for rows in members]
        table[list(survival.COLUMNS)] = np.reshape(medians, (-1, 3))
    return table.reset_index(drop=not keys)


def _largest(found: set[Bound | None]) -> Bound | None:
    bounds = [bound for bound in found if bound is not None]
    return max(bounds, key=lambda bound: bound.log10) if len(bounds) == len(found) else None


def _with_missing(table: pd.DataFrame, keys: list[str], missing: Missing) -> pd.DataFrame:
    whole = [name for name in table.select_dtypes("integer").columns if name not in keys]
    counts = {name: 0 for name in whole if name not in ("max", *QUANTILES)}
    empty = missing.empty_groups().assign(**counts, sampling_unit="seed")
    if len(empty):
        table = pd.concat([table.astype(dict.fromkeys(keys, object)), empty], ignore_index=True)
        table[keys] = table[keys].infer_objects().convert_dtypes()
        table = table.astype({name: "Int64" for name in whole if name not in counts})
    lacking = missing.of(table[keys])
    table.loc[lacking > 0, table.columns.intersection(["low", "high", "km_low", "km_high"])] = np.nan
    table.insert(len(keys) + 1, "missing", lacking)
    return table


def where(runs: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    """The runs that meet conditions such as `n=200` or `learner=mlw,hybrid`. `none` stands for a blank."""
    kept = np.ones(len(runs), bool)
    unfinished = Unfinished.carried_by(runs)
    for condition in conditions:
        column, equals, wanted = map(str.strip, condition.partition("="))
        column = column if column in runs else column.lower()
        if not equals or column.endswith(("<", ">", "!")):
            raise ValueError(f"a condition lists values, as in n=20 or learner=mlw,hybrid, not {condition!r}")
        flags = np.any([meeting(runs, column, word) for word in _alternatives(runs, column, wanted)], axis=0)
        kept &= flags
        unfinished = unfinished.where(runs, column, flags) if unfinished.gaps else unfinished
    if conditions and not kept.any():
        raise ValueError(f"no run meets {' and '.join(conditions)}: list alternatives as in p=0.1,0.3")
    return unfinished.attached_to(runs[kept]) if unfinished.gaps else runs[kept]


def _alternatives(runs: pd.DataFrame, column: str, wanted: str) -> list[str]:
    """Commas divide them, except within a value that the column holds. The longest such is taken."""
    check_columns(runs, [column])
    spellings = {name for value in runs[column].dropna().unique() for name in _spellings(value, column)}
    with_commas = sorted((name for name in spellings if "," in name), key=len, reverse=True)
    word = "|".join([*map(re.escape, with_commas), "[^,]*"])
    return [found.strip() for found in re.findall(rf"\s*({word})\s*,", f"{wanted},", re.IGNORECASE)]


def _spellings(value: object, column: str) -> tuple[str, ...]:
    return str(value), label(value), label(value, column)


def meeting(runs: pd.DataFrame, column: str, wanted: object) -> Flags:
    """Which runs have a value, given as it is or as a person would write it."""
    check_columns(runs, [column])
    if not pd.api.types.is_scalar(wanted):
        raise TypeError(f"{column} needs one value, not {wanted!r}")
    word = (wanted if isinstance(wanted, str) else label(wanted)) or BLANK
    values = runs[column].dropna().unique()
    names = [(value, _spellings(value, column)) for value in values]
    matches = [value for value, own in names if word in own or value == _number(word)]
    matches = matches or [value for value, own in names if word.lower() in map(str.lower, own)]
    if len(matches) > 1:
        raise ValueError(f"{column} = {word} may mean {' or '.join(map(label, matches))}: write it exactly")
    means_blank = not label(wanted) or (word.lower() == BLANK and not matches)
    found = runs[column].isna() if means_blank else runs[column].isin(matches)
    if not found.any():
        some = ", ".join(label(value, column) for value in values[:10]) or "nothing"
        raise ValueError(f"no run has {column} = {word}: the column holds {some}")
    return found.to_numpy(bool)


def _number(word: str) -> float:
    try:
        return float(Fraction(word) if "/" in word else word)
    except (ValueError, ZeroDivisionError):
        return np.nan
