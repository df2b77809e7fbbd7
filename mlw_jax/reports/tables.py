"""A summary as text, Markdown, LaTeX or CSV. Names stay text in each."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from mlw_jax import checks
from mlw_jax.reports.quantities import Quantity
from mlw_jax.reports.summaries import QUANTILES, STATISTICS, Columns, Results, label, summarise

FORMATS = ("text", "markdown", "latex", "csv")


def report(
    results: Results,
    format: str = "text",
    by: Columns = None,
    of: str = "mistakes",
    bound: bool = False,
    reach: float | None = None,
) -> str:
    """The table of `summarise`, written out. `results` is a results table or folder.

    Except in CSV, a group with a censored run has its mean and maximum marked as lower bounds. Errors,
    and the trials until they `reach` a value, are shown by their quantiles.

    >>> runs = pd.DataFrame({"n": [20, 20, 20], "mistakes": [10, 12, 14], "censored": False})
    >>> print(report(runs, by="n"))
     n  runs  censored  max  mean  std  95% interval
    20     3         0   14  12.0  2.0   7.0 to 17.0
    """
    if str(format).lower() not in FORMATS:
        raise ValueError(checks.unknown("format", str(format), FORMATS))
    table, format = summarise(results, by, of, bound, reach), format.lower()
    if format == "csv":
        return _csv(table.assign(bound=table.bound.map(_in_full)) if bound else table)
    style, quantity = _STYLES[format], Quantity(of, reach)
    columns = _columns(table, style, quantity)
    notes = [] if reach is None else [f"These are the trials until the error is at most {reach:g}."]
    if of == "error" and "unseen" in table and table.unseen.any():
        notes.append("An unseen error is one of which no sample was wrong. It counts as its upper bound.")
    if quantity.is_count and table.censored.any():
        reason = "the group has censored runs, counted as far as they got"
        notes.append(f"{style.at_least} marks a lower bound: {reason}.")
    if undecided := table.undecided.sum():
        notes.append(f"{undecided:,} trials were undecided, and may differ from exact arithmetic.")
    if bound and table.bound.isna().any():
        notes.append("A blank bound means that no theorem covers all runs of the group.")
    return style.lay_out(columns, notes)


class _Column(NamedTuple):
    cells: list[str]  # the heading first
    right: bool

    def padded(self) -> list[str]:
        width = max(2, *map(len, self.cells))
        return [cell.rjust(width) if self.right else cell.ljust(width) for cell in self.cells]


class _Style(NamedTuple):
    escape: Callable[[str], str]
    at_least: str
    lay_out: Callable[[list[_Column], list[str]], str]


def _columns(table: pd.DataFrame, style: _Style, quantity: Quantity) -> list[_Column]:
    is_count, whole = quantity.is_count, pd.api.types.is_integer_dtype(table["max"])
    digits = ".1f" if not quantity.is_skewed and (whole or table["mean"].abs().max() > 10) else ".3g"

    def column(heading: str, cells: Any, right: bool = True, marked: bool = False) -> _Column:
        heading, *cells = (style.escape(" ".join(cell.split())) for cell in (heading, *cells))
        marks = [f"{style.at_least} " * (marked and is_count and censored > 0) for censored in table.censored]
        return _Column([heading, *(mark + cell for mark, cell in zip(marks, cells, strict=True))], right)

    def rounded(value: float) -> str:
        return "" if pd.isna(value) else format(value, digits)

    def interval(low: float, high: float, censored: int) -> str:
        upper = "or more" if censored and is_count else f"to {rounded(high)}"
        return "" if pd.isna(low) else f"{rounded(low)} {upper}"

    moments = [
        column("max", map(str if whole else rounded, table["max"]), marked=True),
        column("mean", map(rounded, table["mean"]), marked=True),
        column("std", map(rounded, table["std"])),
        column("95% interval", map(interval, table.low, table.high, table.censored)),
    ]
    headings = {"10%": "q10", "median": "median", "90%": "q90", "max": "max"}
    quantiles = [
        column(heading, map(rounded, table[name]), marked=True) for heading, name in headings.items()
    ]
    place = list(table.columns).index(STATISTICS[0])
    parameters, extras = table.iloc[:, :place], table.iloc[:, place + len(STATISTICS) : -len(QUANTILES)]
    return [
        *(
            column(
                key, [label(value, key) for value in table[key]], pd.api.types.is_numeric_dtype(table[key])
            )
            for key in parameters.columns
        ),
        column("runs", map(str, table.runs)),
        column("censored", map(str, table.censored)),
        *(quantiles if quantity.is_skewed else moments),
        *(column(key, ["" if cell is None else str(cell) for cell in table[key]]) for key in extras.columns),
    ]


def _in_full(bound: Any) -> str:
    return "" if bound is None else str(bound if bound.value is None else bound.value)


def _rows(columns: list[_Column], between: str) -> list[str]:
    return [between.join(cells) for cells in zip(*(column.padded() for column in columns), strict=True)]


def _text(columns: list[_Column], notes: list[str]) -> str:
    return "\n\n".join(["\n".join(row.rstrip() for row in _rows(columns, "  ")), *notes])


def _markdown(columns: list[_Column], notes: list[str]) -> str:
    heading, *rows = _rows(columns, " | ")
    rule = " | ".join("-" * (len(c.padded()[0]) - 1) + (":" if c.right else "-") for c in columns)
    return "\n\n".join(["\n".join(f"| {row} |" for row in (heading, rule, *rows)), *notes])


def _latex(columns: list[_Column], notes: list[str]) -> str:
    heading, *rows = (rf"{row} \\" for row in _rows(columns, " & "))
    begin = r"\begin{tabular}{" + "".join("r" if column.right else "l" for column in columns) + "}"
    below = [rf"\multicolumn{{{len(columns)}}}{{l}}{{\footnotesize {note}}} \\" for note in notes]
    return "\n".join([begin, r"\hline", heading, r"\hline", *rows, r"\hline", *below, r"\end{tabular}"])


def _csv(table: pd.DataFrame) -> str:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell

    texts = table.select_dtypes(exclude=["number", "bool"]).map(inert)
    table = table.assign(**{key: texts[key] for key in texts.columns}).rename(columns=inert)
    return table.to_csv(index=False, lineterminator="\n").rstrip("\n")


_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # at the start of a row, \\ would take these
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}"}
)
_STYLES = {
    "text": _Style(str, ">=", _text),
    "markdown": _Style(lambda text: re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text), "&ge;", _markdown),
    "latex": _Style(lambda text: text.translate(_LATEX), r"$\geq$", _latex),
}
