"""Edge lists as people save them."""

import csv
import os
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mlw_jax import files
from mlw_jax.graphs.edges import MAX_WEIGHT, as_integer, bad_weight, headings

_MOST_LINES_ABOVE = 10
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?\.?")
_NETWORKX_DATA = re.compile(r"""\s\{(?:.*['"]weight['"]:\s*([^,}]+))?.*\}\s*$""")

Line = tuple[int, str]


class _Layout(NamedTuple):
    separator: str
    decimal_commas: bool
    columns: list[int] | None = None  # of the vertices and any weight, where a header says
    width: int = 3


def read_edges(path: str | os.PathLike[str]) -> Iterator[tuple[Any, Any, float]]:
    path = Path(path).expanduser()
    lines = _lines(path)
    separator = _separator([line for _, line in lines[:1000]])
    layout = _Layout(separator, separator == ";" and any(re.search(r"\d,\d", line) for _, line in lines))
    if above := _lines_above_the_edges(lines, separator):
        (number, header), (_, first_edge) = lines[above - 1], lines[above]
        layout = _under_header(layout, f"{path}, line {number}", header, first_edge)
    for number, line in lines[above:]:
        try:
            yield _edge(_fields(line, separator), layout)
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None


def warn_of_twins(path: str | os.PathLike[str], names: Iterable[Any]) -> None:
    seen: dict[str, Any] = {}
    for name in names:
        if (twin := seen.setdefault(unicodedata.normalize("NFKC", str(name)).casefold(), name)) != name:
            _warn(f"{path}: {twin!r} and {name!r} are taken for two vertices; spell one vertex one way")
            return


def _lines(path: Path) -> list[Line]:
    """With their numbers, and without comments and empty rows."""
    text = files.read_text(path)
    if text.startswith("%%MatrixMarket"):
        raise ValueError(f"{path} is a Matrix Market file: use Graph.from_scipy(scipy.io.mmread(path))")
    text = re.sub(r'(?m)^[ \t]*[#%].*|[ \t]#+([ \t][^"\n]*)?$|\Asep=.$', "", text)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;|"')]
    if not lines:
        raise ValueError(f"{path} holds no edges")
    if too_long := [number for number, line in lines if len(line) > 100_000]:
        raise ValueError(f"{path}, line {too_long[0]}: it is far too long for an edge")
    return lines


def _separator(sample: list[str]) -> str:
    """The first of the usual ones that at least half of the lines have. A space means any white space."""
    bare = [re.sub(r'\{.*\}|"[^"]*"|(?<=\s)\d+,\d+\s*$(?<!, )', "0", line).strip() for line in sample]
    if all(re.fullmatch(r"[^\s,;|]+\s+[^\s,;|]+(\s+[-+\d.eE]+)?", line) for line in bare):
        return " "
    return next((mark for mark in "\t;,|" if 2 * sum(mark in line for line in bare) >= len(bare)), " ")


def _fields(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = (_NETWORKX_DATA.sub(r" \1", line) if "{" in line else line).replace("\t", " ").strip()
        line = re.sub(r' #[^"]*$', "", line) if "#" in line else line
    if '"' in line:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        return [field.strip() for field in fields]
    return line.split() if separator == " " else [field.strip() for field in line.split(separator)]


def _lines_above_the_edges(lines: list[Line], separator: str) -> int:
    """A title or a header starts with words that are vertices of no other line, and has no weight."""
    pair = None  # the place of a line of two unknown words. Only one such line can be a header.
    for place, (_, line) in enumerate(lines[:_MOST_LINES_ABOVE]):
        fields = _fields(line, separator)
        words, weighted = set(fields[:2]) - {""}, len(fields) > 2 and _NUMBER.fullmatch(fields[-1])
        if (weighted and len(fields) == 3) or all(map(_NUMBER.fullmatch, words)) or place == len(lines) - 1:
            return place
        if weighted:
            words = {field for field in fields if field and not _NUMBER.fullmatch(field)}
        if weighted or (len(words) == 2 and len(fields) <= 3):
            others = (text for _, text in lines[place + 1 :] if any(word in text for word in words))
            if any(words & {*_fields(text, separator)[:2]} for text in others):
                return place
        if headings(fields) or (not fields[0] and len(fields) > 2 and all(fields[1:])):
            return place + 1
        if len(fields) == 2 == len(words):
            if pair is not None:
                return pair
            pair = place
    return 0


def _under_header(layout: _Layout, where: str, header: str, first_edge: str) -> _Layout:
    names, first = _fields(header, layout.separator), _fields(first_edge, layout.separator)
    index = int(not names[0])  # pandas and R write their row numbers under no heading
    if not (columns := headings(names)):
        if len(names) == 2 and names[1].lower() == "weight":
            raise ValueError(f"{where}: the header has only one column of vertices, and an edge needs two")
        if len(names) == 2 == len(first) and not isinstance(as_integer(first[0]), int):
            _warn(f"{where} is taken for a header; if it is an edge, give it a weight")
        columns = list(range(index, len(names)))
        if layout.separator == " " or len(names) != len(first) or len(columns) not in (2, 3) or not names[-1]:
            return layout
    elif len(columns) == 2:
        later = range(max(columns) + 1, min(len(names), len(first)))
        if spare := [i for i in later if _NUMBER.fullmatch(first[i])]:
            only = len(names) - index == 3
            _warn(f"{where}: the column {names[spare[0]]!r} is {'' if only else 'not '}taken for the weight")
            columns += [spare[0]] * only
    return layout._replace(columns=columns, width=len(names))


def _edge(fields: list[str], layout: _Layout) -> tuple[Any, Any, float]:
    columns, padded = layout.columns or [0, 1, 2], fields + [""] * layout.width
    u, v, weight = [*(padded[i] for i in columns), ""][:3]
    if any(fields[layout.width :]) or not (u and v):
        if layout.columns:
            raise ValueError(f"expected the header's {layout.width} columns, but found {fields}")
        raise ValueError(f"expected two vertices and perhaps a weight, but found {fields}")
    if not weight and layout.columns and len(columns) == 3:
        raise ValueError("the weight is missing")
    if layout.decimal_commas and "." in weight:
        raise ValueError(f"the weight {weight!r} has a point, where other lines have decimal commas")
    try:
        value = float((weight.replace(",", ".") if layout.decimal_commas else weight) or 1)
    except ValueError:
        raise ValueError(f"the weight {weight!r} is not a number") from None
    if not 0 <= value <= MAX_WEIGHT:
        raise ValueError(bad_weight("the edge", weight))
    return as_integer(u), as_integer(v), value


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=2)
