"""Edge lists as people save them."""

import csv
import gzip
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mlw_jax.graphs.edges import MAX_WEIGHT, as_integer, bad_weight

MAX_BYTES = 10**9

_MOST_LINES_ABOVE = 10
_HEADINGS = (
    r"source|src|from.*|u|tail|(node|vertex|id)[ _]?[1a]",
    r"target|dst|dest|to|to.?node.*|v|head|(node|vertex|id)[ _]?[2b]",
    r"weights?|w",
)
_NETWORKX_DATA = re.compile(r"\s\{(?:.*'weight': ([^,}]+))?.*\}\s*$")

Row = tuple[int, list[str]]


def read_edges(path: str | os.PathLike[str]) -> Iterator[tuple[Any, Any, float]]:
    path = Path(path).expanduser()
    lines = _lines(path)
    separator = _separator([line for _, line in lines[:1000]])
    above = _lines_above_the_edges(lines, separator)
    columns = _columns(path, [(number, _fields(line, separator)) for number, line in lines[: above + 1]])
    for number, line in lines[above:]:
        try:
            yield _edge(_fields(line, separator), columns, separator)
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None


def _lines(path: Path) -> list[tuple[int, str]]:
    """With their numbers, and without comments and empty rows."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = "" if path.stat().st_size > MAX_BYTES else file.read(MAX_BYTES + 1)
    except (UnicodeDecodeError, EOFError):
        raise ValueError(f"{path} is not whole UTF-8 text: save it as UTF-8") from None
    if max(path.stat().st_size, len(text)) > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES:,} bytes: use Graph.from_scipy")
    if text.startswith("%%MatrixMarket"):
        raise ValueError(f"{path} is a Matrix Market file: use Graph.from_scipy(scipy.io.mmread(path))")
    text = re.sub(r'(?m)^[ \t]*[#%].*|[ \t]#[^"\n]*$|\Asep=.$', "", text)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;|"')]
    if not lines:
        raise ValueError(f"{path} holds no edges")
    return lines


def _separator(sample: list[str]) -> str:
    """The first of the usual ones that at least half of the lines have. A space means any white space."""
    bare = [re.sub(r'"[^"]*"|\{.*\}|(?<=\s)\d+,\d+\s*$(?<!, )', "0", line).strip() for line in sample]
    if all(re.fullmatch(r"[^\s,;|]+\s+[^\s,;|]+(\s+[-+\d.eE]+)?", line) for line in bare):
        return " "
    return next((mark for mark in "\t;,|" if 2 * sum(mark in line for line in bare) >= len(bare)), " ")


def _fields(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = (_NETWORKX_DATA.sub(r" \1", line) if "{" in line else line).replace("\t", " ").strip()
    if '"' in line:
        return [
            field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    return line.split() if separator == " " else [field.strip() for field in line.split(separator)]


def _lines_above_the_edges(lines: list[tuple[int, str]], separator: str) -> int:
    """A title or a header starts with words that are vertices of no other line, and has no weight."""
    for place, (_, line) in enumerate(lines[:_MOST_LINES_ABOVE]):
        fields = _fields(line, separator)
        words = set(fields[:2]) - {""}
        weighted = len(fields) == 3 and re.fullmatch(r"[-+\d.,eE]+", fields[2])
        if weighted or place == len(lines) - 1 or all(isinstance(as_integer(w), int) for w in words):
            return place
        others = (text for _, text in lines[place + 1 :] if any(word in text for word in words))
        if (len(words) == 2 and len(fields) <= 3) and any(
            words & {*_fields(t, separator)[:2]} for t in others
        ):
            return place
        if _headings(fields):
            return place + 1
    return 0


def _headings(fields: list[str]) -> list[int] | None:
    """The columns of the two vertices, and of the weight if there is one, where this is a known header."""
    found = [[i for i, f in enumerate(fields) if re.fullmatch(names, f.lower())] for names in _HEADINGS]
    return [columns[0] for columns in found if columns] if found[0] and found[1] else None


def _columns(path: Path, rows: list[Row]) -> list[int] | None:
    """From the rows down to the first edge. `None` means two vertices and then perhaps a weight."""
    *above, (_, first_edge) = rows
    for number, fields in above:
        if columns := _headings(fields):
            # An only third column is the weight, whatever it is called.
            return columns if len(columns) == 3 or len(fields) != 3 else [*columns, 3 - sum(columns)]
        if len(fields) == 2 == len(first_edge) and not isinstance(as_integer(first_edge[0]), int):
            message = f"{path}, line {number} is taken for a header; if it is an edge, give it a weight"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
    return None


def _edge(fields: list[str], columns: list[int] | None, separator: str) -> tuple[Any, Any, float]:
    if columns is None:
        while len(fields) > 3 and not fields[-1]:
            fields.pop()
        u, v, weight, *extra = *fields, *[""] * (3 - len(fields))
    else:
        u, v, weight, *extra = (
            *(fields[i] if i < len(fields) else "" for i in columns),
            *[""] * (3 - len(columns)),
        )
    if extra or not (u and v):
        raise ValueError(f"expected two vertices and perhaps a weight, but found {fields}")
    if not weight and columns and len(columns) == 3:
        raise ValueError("the weight is missing")
    try:
        value = float((weight.replace(",", ".") if separator == ";" else weight) or 1)
    except ValueError:
        raise ValueError(f"the weight {weight!r} is not a number") from None
    if not 0 <= value <= MAX_WEIGHT:
        raise ValueError(bad_weight("the edge", weight))
    return as_integer(u), as_integer(v), value
