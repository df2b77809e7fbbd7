"""The columns that keep groups of runs apart."""

from collections.abc import Sequence

import pandas as pd

from mlw_jax.reports.identity import REDUNDANT, SIZES, Columns, as_runs, columns_of, parameters
from mlw_jax.reports.quantities import check_columns, is_numeric
from mlw_jax.sweeps.planned import cells
from mlw_jax.sweeps.results import PROTOCOL, numbered
from mlw_jax.sweeps.unfinished import Unfinished

STATISTICS = ("runs", "censored", "undecided", "max", "mean", "std", "low", "high")
QUANTILES = {"median": 0.5, "q10": 0.1, "q90": 0.9}


def grouping(runs: pd.DataFrame, by: Columns, axes: Sequence[str] = ()) -> list[str]:
    """The columns, other than a plot's `axes`, that keep groups apart: `by`, or all parameters that vary."""
    check_columns(runs, axes)
    runs = runs if REDUNDANT in runs.attrs else as_runs(runs, by, axes)
    keys = _varying(runs, axes) if by is None else _asked(runs, by)
    keys += _repeating(runs, [*keys, *axes])
    return [key for key in keys if key not in axes]


def is_optional(runs: pd.DataFrame, key: str) -> bool:
    """Whether one kind of learner and environment has runs both with and without the parameter."""
    kinds = numbered(runs, [column for column in ("learner", "environment") if column in runs])
    return bool(runs[key].isna().groupby(kinds).nunique().max() > 1)


def _asked(runs: pd.DataFrame, by: str | Sequence[str]) -> list[str]:
    keys = list(dict.fromkeys([by] if isinstance(by, str) else by))
    check_columns(runs, keys)
    taken = set(keys) & {*STATISTICS, *QUANTILES}
    if taken:
        raise ValueError(f"by cannot name {min(taken)}, which is a column of the summary")
    return keys


def _varying(runs: pd.DataFrame, axes: Sequence[str]) -> list[str]:
    candidates = [key for key in parameters(runs) if key != "seed" and not _is_given_by_text(runs, key)]
    awaited = _awaited(runs)
    keys = [key for key in candidates if key in awaited or _varies(runs, key)]
    if axes:
        keys = [key for key in keys if key not in runs.attrs[REDUNDANT]]
    if set(axes) & set(SIZES):  # such an axis asks for targets of one size to be taken together
        keys = [key for key in keys if key not in ("target", *SIZES)]
        keys += [key for key in SIZES if key in runs and runs[key].nunique(dropna=False) > 1]
    if "trials" in axes and "patience" in runs and runs.patience.isna().all():  # it repeats that axis
        keys = [key for key in keys if key != "max_trials"]
    keys = [key for key in keys if not any(_follows(runs, key, axis) for axis in axes)]
    for chosen in ("behaviour_version", "engine"):  # both mostly follow from the other parameters
        others = [key for key in dict.fromkeys([*keys, *axes]) if key != chosen]
        if chosen in keys and chosen not in awaited and others and _decide(runs, others, chosen):
            keys.remove(chosen)
    return keys


def _awaited(runs: pd.DataFrame) -> list[str]:
    """The parameters of which an unfinished sweep asks for a value that no run has yet."""
    unfinished = Unfinished.carried_by(runs)
    keys = parameters(runs) if unfinished.gaps else []
    seen = {key: {value for (value,) in cells(runs[[key]].drop_duplicates())} for key in keys}
    return [key for key in keys if unfinished.values(key) - seen[key]]


def _repeating(runs: pd.DataFrame, keys: list[str]) -> list[str]:
    """A run that was played again, to another end or by another engine, is no further run of its group."""
    if "seed" not in runs:
        return []
    pooled = [key for key in PROTOCOL if key in runs and key not in keys and runs[key].nunique(False) > 1]
    run = list(dict.fromkeys(key for key in [*parameters(runs), *keys] if key not in pooled))
    found: list[str] = []
    for key in pooled:
        if not _decide(runs, [*run, *found], key):
            found.append(key)
    return found


def _decide(runs: pd.DataFrame, keys: Sequence[str], other: str) -> bool:
    """Whether runs that agree in the keys agree in the other column too."""
    return bool(runs[other].groupby(numbered(runs, keys)).nunique(dropna=False).max() == 1)


def _follows(runs: pd.DataFrame, key: str, axis: str) -> bool:
    """Whether `key` only moves with the axis, as a linked parameter does, or a learner's own."""
    if key == axis:
        return False
    if axis == "learner":
        return key in columns_of("learner") and _decide(runs, [axis], key)
    are_numbers = is_numeric(runs[key]) and is_numeric(runs[axis])
    return (
        are_numbers
        and runs[key].nunique(dropna=False) > 1
        and _decide(runs, [axis], key)
        and _decide(runs, [key], axis)
    )


def _is_given_by_text(runs: pd.DataFrame, key: str) -> bool:
    """The sizes of a built-in target are, but those of a user's may be parameters."""
    return key in SIZES and ("target" not in runs or _decide(runs, ["target"], key))


def _varies(runs: pd.DataFrame, key: str) -> bool:
    """A blank counts as a value, unless it only says that this kind of learner lacks the parameter."""
    if runs[key].nunique() != 1 or not runs[key].hasnans:
        return runs[key].nunique() > 1
    return is_optional(runs, key)
