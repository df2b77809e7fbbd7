"""The columns and footnotes with which a summary, a contrast, a fit or a choice is shown to a reader."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlw_jax.reports import contrasts, growth, survival, tuning
from mlw_jax.reports.formats import Cell, Column, parameters, rounded, span
from mlw_jax.reports.labels import described, label
from mlw_jax.reports.missing import NOTICE
from mlw_jax.reports.quantities import Quantity
from mlw_jax.reports.units import ONE_SEED

Notes: TypeAlias = list[Cell | str]
Sheet: TypeAlias = tuple[list[Column], Notes]
"""A table as a reader sees it, and its footnotes."""

_LOWER = Cell("marks a lower bound: the group has censored runs, counted as far as they got.", ">=")
_BY_TARGET = "Where a group pools several targets, the target is the unit, and each weighs the same."


def summary(table: pd.DataFrame, quantity: Quantity) -> Sheet:
    names = list(table.columns)
    extras = names[names.index("high") + 1 : names.index("median")]
    columns = parameters(table, names[: names.index("runs")])
    notes = summary_notes(table, quantity)
    digits = _digits(table, quantity)
    pooled = table.sampling_unit == "target"
    if pooled.any():
        columns.append(Column("targets", map(str, table.sampling_units.where(pooled, 1))))
    columns += [*counts(table, "runs", "missing", "censored"), *statistics(table, quantity).values()]
    if not quantity.is_skewed:
        columns.append(_interval(table.low, table.high, digits, _lower(table, quantity)))
        if "shared_seeds" in table and (table.shared_seeds == 1).any():
            notes.append(f"In some groups {ONE_SEED}.")
    if "km_median" in table:
        is_open = np.where(np.isinf(table.km_high), ">=", "")
        pairs = zip(table.km_median, table.runs, strict=True)
        medians = [rounded(value, digits) or ("not reached" if runs else "") for value, runs in pairs]
        columns += [Column("KM median", medians), _interval(table.km_low, table.km_high, digits, is_open)]
        notes.append(
            "KM is Kaplan and Meier's estimate, which allows for censored runs. "
            f"Its interval needs {survival.FEWEST_UNITS} seeds, or as many pooled targets, "
            f"and {survival.FEWEST_SHARED_SEEDS} seeds if they share them."
        )
    columns += [Column(key, ["" if pd.isna(cell) else str(cell) for cell in table[key]]) for key in extras]
    if "bound" in extras and table.bound.isna().any():
        notes.append("A blank bound means that no theorem covers all runs of the group.")
    return columns, notes


def statistics(table: pd.DataFrame, quantity: Quantity) -> dict[str, Column]:
    """The columns that describe a summary's values, by their names in it."""
    if quantity.is_skewed:
        shown = {"q10": "10%", "median": "median", "q90": "90%", "max": "max"}
    else:
        shown = {"max": "max", "mean": "mean", "std": "std"}
    columns = {}
    for name, heading in shown.items():
        is_whole = pd.api.types.is_integer_dtype(table[name]) and not quantity.is_skewed
        marks = [""] * len(table) if name == "std" else _lower(table, quantity)
        columns[name] = _numbers(heading, table[name], "d" if is_whole else _digits(table, quantity), marks)
    return columns


def summary_notes(table: pd.DataFrame, quantity: Quantity) -> Notes:
    notes = _general_notes(table, quantity)
    if quantity.of == "error" and "unseen" in table and table.unseen.any():
        notes.append("An unseen error is one of which no sample was wrong. It counts as its upper bound.")
    if quantity.is_count and table.censored.any():
        notes.append(_LOWER)
    if undecided := table.undecided.sum():
        notes.append(f"{undecided:,} trials were undecided, and may differ from exact arithmetic.")
    if (table.sampling_unit == "target").any() and not quantity.is_skewed:
        notes.append(_BY_TARGET)
    return notes


def contrast(table: pd.DataFrame, quantity: Quantity, against: Mapping[str, object]) -> Sheet:
    ours, theirs = _lower(table, quantity), _lower(table, quantity, "baseline_censored")
    marks = np.select([(ours != "") & (theirs != ""), theirs != ""], ["?", "<="], ours)
    digits = _digits(table, quantity)
    columns = [
        *counts(table, "runs", "missing"),
        Column("censored", map("{} + {}".format, table.censored, table.baseline_censored)),
        Column("paired by", table.sampling_unit.where(table.paired, "nothing"), right=False),
        _numbers("mean", table["mean"], digits, ours),
        _numbers("baseline", table.baseline, digits, theirs),
        *_estimate(table, "ratio", "#.3g" if table.ratio_high.max() < 100 else ".3g", marks),
        *_estimate(table, "difference", digits, marks),
    ]
    meanings = {
        ">=": "marks a lower bound: the group has censored runs.",
        "<=": "marks an upper bound: the baseline has censored runs.",
        "?": "marks a value that bounds nothing: both sides have censored runs.",
    }
    notes: Notes = [
        f"The baseline has {described(against, ' and ')}. Censored runs are the group's + the baseline's."
    ]
    notes += [Cell(meaning, mark) for mark, meaning in meanings.items() if mark in (*marks, *theirs)]
    return _findings(table, contrasts.COLUMNS, quantity, columns, notes)


def fit(table: pd.DataFrame, quantity: Quantity, x: str) -> Sheet:
    marks = np.where(_lower(table, quantity) != "", "?", "")
    slope_digits = ".1f" if 10 < table.slope.abs().max() < 1e6 else ".3g"
    columns = counts(table, "points", "runs", "missing", "censored")
    for law, name, digits in (("logarithm", "slope", slope_digits), ("power", "exponent", ".3f")):
        misses = [rounded(miss, ".0%") for miss in table[f"{law}_miss"]]
        own = [*_estimate(table, name, digits, marks), Column("miss", misses)]
        columns += [column._replace(group=law) for column in own]
    columns.append(Column("better", map(label, table.better), right=False))
    notes: Notes = [
        f"The slope is on ln {x}, and the exponent is of {x}. A miss is a law's largest relative error."
    ]
    if "?" in marks:
        notes.append(Cell("marks a fit to means of which some are lower bounds, from censored runs.", "?"))
    return _findings(table, growth.COLUMNS, quantity, columns, notes)


def choice(table: pd.DataFrame, quantity: Quantity, over: str) -> Sheet:
    marks, digits = _lower(table, quantity), _digits(table, quantity)
    columns = [
        *counts(table, "candidates", "chosen_on", "reported_on", "missing"),
        Column("censored", map("{} + {}".format, table.choice_censored, table.censored)),
        _numbers("mean", table["mean"], digits, marks),
        _interval(table.low, table.high, digits, marks),
    ]
    if table.contenders.str.contains(", ").any():
        columns.append(Column("contenders", table.contenders, right=False))
    units = " or ".join(f"{unit}s" for unit in table.sampling_unit.unique())
    notes: Notes = [
        f"The {over} with the lowest mean is chosen on some {units}, and reported on the others. "
        "It is named only if it is significantly better than each other."
    ]
    if ">=" in marks:
        notes.append(_LOWER)
    return _findings(table, tuning.COLUMNS, quantity, columns, notes)


def _findings(
    table: pd.DataFrame,
    found: Sequence[str],
    quantity: Quantity,
    columns: list[Column],
    notes: Notes,
) -> Sheet:
    """Put the parameters first, and each group's note last, as the number of a footnote."""
    columns = [*parameters(table, table.columns[: list(table).index(found[0])]), *columns]
    notes = notes + _general_notes(table, quantity)
    if table.sampling_unit.astype(str).str.contains("target").any():
        notes.append(_BY_TARGET)
    distinct = table.note[table.note != ""].unique()
    remarks = {note: f"({number})" for number, note in enumerate(distinct, 1)}
    if remarks:
        columns.append(Column("note", [remarks.get(note, "") for note in table.note]))
        notes += [f"{number} {note[0].upper()}{note[1:]}." for note, number in remarks.items()]
    return columns, notes


def _general_notes(table: pd.DataFrame, quantity: Quantity) -> Notes:
    notes: Notes = [table.attrs[NOTICE]] if table.attrs[NOTICE] else []
    if quantity.reach is not None:
        notes.append(f"These are the trials until the error is at most {label(float(quantity.reach))}.")
    return notes


def _digits(table: pd.DataFrame, quantity: Quantity) -> str:
    is_whole = "max" in table and pd.api.types.is_integer_dtype(table["max"])
    return ".1f" if not quantity.is_skewed and (is_whole or table["mean"].abs().max() > 10) else ".3g"


def _lower(table: pd.DataFrame, quantity: Quantity, censored: str = "censored") -> NDArray[np.str_]:
    return np.where(quantity.is_count & (table[censored].to_numpy(int) > 0), ">=", "")


def counts(table: pd.DataFrame, *names: str) -> list[Column]:
    """Those that the table has."""
    return [Column(name.replace("_", " "), map(str, table[name])) for name in names if name in table]


def _numbers(heading: str, values: Iterable[float], digits: str, marks: Iterable[str]) -> Column:
    return Column(heading, [Cell(rounded(v, digits), mark) for v, mark in zip(values, marks, strict=True)])


def _interval(lows: Iterable[float], highs: Iterable[float], digits: str, marks: Iterable[str]) -> Column:
    ends = zip(lows, highs, marks, strict=True)
    return Column("95% interval", [span(low, high, digits, mark) for low, high, mark in ends])


def _estimate(table: pd.DataFrame, name: str, digits: str, marks: Iterable[str]) -> list[Column]:
    ends = table[f"{name}_low"], table[f"{name}_high"]
    return [_numbers(name, table[name], digits, marks), _interval(*ends, digits, marks)]
