"""Columns of cells as text, Markdown or LaTeX, and tables as CSV. Names stay text in each."""

import re
import textwrap
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from mlw_jax.reports.labels import label

FORMATS = ("text", "markdown", "latex", "csv")


class Cell(NamedTuple):
    """The `mark` is ">=", "<=" or "?", for a value that censored runs leave open."""

    text: str
    mark: str = ""
    bold: bool = False


class Column(NamedTuple):
    """Neighbours with one `group` stand under it."""

    heading: str
    cells: Iterable[Cell | str]
    right: bool = True
    group: str = ""


def parameters(table: pd.DataFrame, keys: Iterable[str]) -> list[Column]:
    is_number = pd.api.types.is_numeric_dtype
    return [Column(key, [label(value, key) for value in table[key]], is_number(table[key])) for key in keys]


def rounded(value: float, digits: str = ".3g") -> str:
    return "" if pd.isna(value) else format(value, digits)


def span(low: float, high: float, digits: str = ".3g", mark: str = "") -> str:
    """An interval, of which a mark leaves one end open, or both."""
    if pd.isna(low) or mark == "?":
        return ""
    start, end = rounded(low, digits), rounded(high, digits)
    return {">=": f"{start} or more", "<=": f"{end} or less", "": f"{start} to {end}"}[mark]


def write(columns: list[Column], notes: list[Cell | str], format: str) -> str:
    style = _STYLES[format]

    def written(cell: Cell | str) -> str:
        text, mark, bold = cell if isinstance(cell, Cell) else Cell(cell)
        text = style.escape(" ".join(text.split()))
        text = style.bold.format(text) if bold else text
        return f"{style.marks.get(mark, mark)} {text}" if mark and text else text

    escaped = [
        _Written([*map(written, (column.heading, *column.cells))], column.right, written(column.group))
        for column in columns
    ]
    return style.lay_out(escaped, [*map(written, notes)])


def as_csv(table: pd.DataFrame) -> str:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"'*\s*[=+\-@]", cell) else cell

    texts = table.select_dtypes(exclude=["number", "bool"]).map(inert)
    table = table.assign(**{key: texts[key] for key in texts.columns}).rename(columns=inert)
    return table.to_csv(index=False, lineterminator="\n").rstrip("\n")


class _Written(NamedTuple):
    cells: list[str]  # the heading first
    right: bool
    group: str

    def padded(self) -> list[str]:
        width = max(2, *map(len, self.cells))
        return [cell.rjust(width) if self.right else cell.ljust(width) for cell in self.cells]

    def with_group_in_heading(self) -> "_Written":
        heading, *cells = self.cells
        return self._replace(cells=[f"{self.group}: {heading}", *cells]) if self.group else self


def _rows(columns: list[_Written], between: str) -> list[str]:
    return [between.join(cells) for cells in zip(*(column.padded() for column in columns), strict=True)]


def _groups(columns: list[_Written]) -> list[tuple[str, list[_Written]]]:
    return [(group, list(members)) for group, members in groupby(columns, lambda column: column.group)]


def _text(columns: list[_Written], notes: list[str]) -> str:
    blocks = []
    for group, members in _groups(columns):
        rows = _rows(members, "  ")
        title = f" {group} ".center(len(rows[0]), "-") if group else ""
        blocks.append(_Written([title, *rows], True, ""))
    titles, *rows = _rows(blocks, "  ")
    if any(column.group for column in columns):
        rows.insert(0, titles)
    return "\n\n".join(["\n".join(row.rstrip() for row in rows), *notes])


def _markdown(columns: list[_Written], notes: list[str]) -> str:
    """It has one row of headings, so each repeats its group."""
    columns = [column.with_group_in_heading() for column in columns]
    heading, *rows = _rows(columns, " | ")
    rule = " | ".join("-" * (len(c.padded()[0]) - 1) + (":" if c.right else "-") for c in columns)
    return "\n\n".join(["\n".join(f"| {row} |" for row in (heading, rule, *rows)), *notes])


def _latex(columns: list[_Written], notes: list[str]) -> str:
    heading, *rows = (rf"{row} \\" for row in _rows(columns, " & "))
    begin = r"\begin{tabular}{" + "".join("r" if column.right else "l" for column in columns) + "}"
    titles = [rf"\multicolumn{{{len(members)}}}{{c}}{{{group}}}" for group, members in _groups(columns)]
    lines = [begin, r"\hline"]
    if any(column.group for column in columns):
        lines.append(" & ".join(titles) + r" \\")
    lines += [heading, r"\hline", *rows, r"\hline"]
    for note in notes:
        for line in textwrap.wrap(note, 100, break_long_words=False, break_on_hyphens=False):
            lines.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{\footnotesize {line}}} \\")
    return "\n".join([*lines, r"\end{tabular}"])


class _Style(NamedTuple):
    escape: Callable[[str], str]
    marks: dict[str, str]
    bold: str
    lay_out: Callable[[list[_Written], list[str]], str]


_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # at the start of a row, \\ would take these
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}"}
    | {"`": r"\textasciigrave{}", '"': r"\texttt{\char34}"}  # the default font has no straight quote
)


def _escape_latex(text: str) -> str:
    """Doubled hyphens, apostrophes and commas are parted, or they would be dashes and quotation marks."""
    return re.sub(r"([-',])(?=\1)", r"\1{}", text.translate(_LATEX))


_STYLES = {
    "text": _Style(str, {}, "*{}", _text),
    "markdown": _Style(
        lambda text: re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text),
        {">=": "&ge;", "<=": "&le;"},
        "**{}**",
        _markdown,
    ),
    "latex": _Style(_escape_latex, {">=": r"$\geq$", "<=": r"$\leq$"}, r"\textbf{{{}}}", _latex),
}
