"""Delimited text, read so that no row is lost in silence."""

import csv
import itertools
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from mlw_jax import files
from mlw_jax.data import tables

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_MOST_LINES_ABOVE = 100
_CELLS_AT_ONCE = 10**6
_LIBSVM_ROW = r"\s*[-+]?\d+(\s+\d+:1){2,}\s*"
_DECIMAL_COMMA = r"[-+]?\d*,\d+([eE][-+]?\d+)?"


def read(
    path: Path,
    header: bool | str,
    separator: str | None = None,
    advice: str = "If it has no header, give the column's index",
    may_stand_alone: bool = False,
) -> pd.DataFrame:
    """Cells as stripped texts. `header` may be a name, and the first row that holds it is then the header.

    If that column `may_stand_alone`, a first line of only its name is no title.
    """
    lines = files.read_text(path).split("\n")
    filled = (i for i, line in enumerate(lines) if line.strip(' \t,;|"') and not line.startswith("sep="))
    top = list(itertools.islice(filled, _MOST_LINES_ABOVE))
    if not top:
        raise ValueError(f"{path} is empty")
    if re.fullmatch(_LIBSVM_ROW, lines[top[0]]):
        raise ValueError(f"{path} looks like LIBSVM: give the format libsvm")
    if may_stand_alone and lines[top[0]].strip(' "').casefold() == str(header).casefold():
        header, separator = True, "\t"
    first = _header_line(path, lines, top, header, advice) if isinstance(header, str) else top[0]
    separator = separator or _separator([lines[place] for place in top if place >= first])

    rows = _rows(path, lines, first, separator)
    head = next(rows)
    rows = rows if header else itertools.chain([head], rows)
    pieces = []
    while piece := list(itertools.islice(rows, _CELLS_AT_ONCE // len(head) + 1)):
        pieces.append(pd.DataFrame(piece, dtype="string[pyarrow]"))
    if not pieces:
        raise ValueError(f"{path} has a header and no rows")
    frame = pd.concat(pieces, ignore_index=True)

    # A spreadsheet may pad every row with empty cells, and writes decimal commas beside semicolons.
    while not (header and head[frame.shape[1] - 1]) and (frame.iloc[:, -1] == "").all():
        frame = frame.iloc[:, :-1]
    if separator != ",":
        frame = frame.apply(_with_decimal_points, sure=separator == ";")
    return frame.set_axis(tables.distinct((head if header else [""] * len(head))[: frame.shape[1]]), axis=1)


def _with_decimal_points(column: "pd.Series[str]", sure: bool) -> "pd.Series[str]":
    """Unless every comma may be one of thousands."""
    decimal = column.str.fullmatch(_DECIMAL_COMMA)
    if not sure and column[decimal].str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}").all():
        return column
    return column.mask(decimal, column.str.replace(",", "."))


def looks_like_header(frame: pd.DataFrame, label: str) -> bool:
    """Whether the first row has a label that no other has, and is as unlike the rest in other columns."""
    first, rest = frame.iloc[0], frame.iloc[1:]
    alone = {name for name in frame.columns if not (rest[name] == first[name]).any()}
    words = {name for name in alone if not tables.NUMBER.fullmatch(first[name])}
    counts = first.tolist()[:2] == ["0", "1"] and len(set(first)) == len(first)
    few = rest[label].nunique() < len(rest) or len(rest) == 2
    return label in alone and few and (counts or 2 * len(words) > len(first) or rest[label].nunique() == 2)


def _header_line(path: Path, lines: list[str], top: list[int], name: str, advice: str) -> int:
    """A title may mention the name too, but it has not the cells of the line below it."""
    mentions = [place for place in top if name.casefold() in lines[place].casefold()]
    for place in mentions:
        sample = [lines[below] for below in top if below >= place]
        head, *rest = (_cells(line, _separator(sample)) for line in sample[:3])
        named = [cell.casefold() for cell in head if cell]
        is_title = rest and (len(named) == 1 or (place != mentions[-1] and len(head) != len(rest[0])))
        if name.casefold() in named and not (is_title and len(rest[0]) > 1):
            return place
    separator = _separator([lines[place] for place in top])
    widest = max((_cells(lines[place], separator) for place in top), key=lambda row: sum(map(bool, row)))
    holds = tables.listed(widest)
    raise ValueError(f"{path} has no column {name!r}: its first full row holds {holds}. {advice}")


def _separator(sample: list[str]) -> str:
    """Quoted text is hidden from the sniffer, which would take any character beside a quote."""
    bare = [re.sub(r'"[^"]*"|["\']', "x", line).strip(" ") for line in sample]
    usual = [mark for mark in _SEPARATORS if 2 * sum(mark in line for line in bare) > len(bare)]
    if not (among := "".join(mark for mark in usual if mark in bare[0])):
        return next(iter(usual), ",")
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    return sniffer.sniff(bare[0][:100_000], among).delimiter


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip(" ")[: csv.field_size_limit()]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _rows(path: Path, lines: list[str], first: int, separator: str) -> Iterator[list[str]]:
    source = (line.strip(" ") + "\n" for line in itertools.islice(lines, first, None))
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    width, start = 0, first
    try:
        for row in reader:
            end = first + reader.line_num
            if end > start + 1:
                _check_quotes(f"{path}, line {start + 1}", lines[start:end], separator, len(row))
            if any(row := [cell.strip() for cell in row]):
                width = width or len(row)
                if len(row) != width:
                    title = " If that is a title, give the label by its name" * (width < len(row))
                    raise ValueError(
                        f"{path}, line {start + 1}: it has {len(row)} cells between "
                        f"{_SEPARATORS[separator]}, but line {first + 1} has {width}.{title}"
                    )
                yield row
            start = end
    except csv.Error as error:
        raise ValueError(f"{path}, line {start + 1}: {error}, as when a quote is not closed") from None


def _check_quotes(where: str, lines: list[str], separator: str, width: int) -> None:
    """A cell may span lines, but so does one whose quote was never meant to open."""
    advice = 'For lines of a label, a tab and free text, use the format "text"'
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise ValueError(f"{where}: a quote opens and is not closed in its cell. {advice}") from None
    if all(line.count(separator) >= width - 1 for line in lines):
        message = f"{where}: a quoted cell takes in {len(lines) - 1} line(s) that look like rows. {advice}"
        warnings.warn(message, stacklevel=2)
