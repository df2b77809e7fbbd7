"""Delimited text, for tables and edge lists alike, read so that no row is lost in silence."""

import csv
import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mlw_jax._core import checks
from mlw_jax.io import files, workbooks

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_DECIMAL_COMMA = re.compile(r"(?<![^\s;|])([-+]?\d*),(?=\d+([eE][-+]?\d+)?(?![^\s;|]))")
_FREE_TEXT = 'For lines of a label, a tab and free text, use the format "text"'


class Text(NamedTuple):
    path: Path
    lines: list[str]
    separator: str | None
    skip: int | None

    def filled(self) -> Iterator[int]:
        """The places of the lines that are neither skipped, nor empty rows, nor Excel's `sep=`."""
        for place in range(self.skip or 0, len(self.lines)):
            if self.lines[place].strip(' \t,;|"') and not self.lines[place].startswith("sep="):
                yield place

    @staticmethod
    def read(path: Path, separator: str | None, skip: int | None, encoding: str | None) -> "Text":
        separator = None if separator is None else checks.separator(separator)
        skip = None if skip is None else checks.whole("skip", skip, 0, files.MAX_BYTES)
        if files.suffix(path) == ".xlsx":
            return Text(path, workbooks.as_csv(path).split("\n"), ",", skip)
        lines = files.read_text(path, encoding=encoding).split("\n")
        stated = re.fullmatch(r'sep=([^\w"])', lines[0])
        return Text(path, lines, separator or (stated[1] if stated else None), skip)


def separator(text: Text, sample: list[str], otherwise: str = ",", alone: bool = True) -> str:
    """The first mark that most lines have, and the first line too. If `alone`, no other may fit as well."""
    if text.separator:
        return text.separator
    hidden = r'"[^"]*"' + "|, " * all(re.search(";(?! )", line) for line in sample)  # as in `Smith, J;yes`
    bare = [re.sub(r" *([\t;,|]) *", r"\1", re.sub(hidden, "x", line).strip(" ")) for line in sample]
    usual = [mark for mark in SEPARATORS if 2 * sum(mark in line for line in bare) > len(bare)]
    best, *others = [mark for mark in usual if mark in bare[0]] or usual[:1] or [otherwise]
    bare = [_DECIMAL_COMMA.sub(r"\1.", line) for line in bare]
    for other in others if alone and best != "\t" else ():  # a cell seldom holds a tab, and often spaces
        count, *uneven = {line.count(other) for line in bare}
        if not uneven and count >= max(1, bare[0].count(best)) and (other != " " or best not in bare[0]):
            both = f"{SEPARATORS[best]} or {SEPARATORS[other]}"
            raise ValueError(f"{text.path}: its cells may lie between {both}. Say which with --separator")
    return best


def cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(_reader([line[: csv.field_size_limit() - 1]], separator))]


def rows(text: Text, first: int, separator: str, header: list[str] | None) -> Iterator[tuple[int, list[str]]]:
    """The stripped cells of each row from the place `first` on that has any, with its line's number."""
    reader, start = _reader(text.lines[first:], separator), first
    unquoted_width = functools.cache(lambda: _unquoted_width(text._replace(skip=first), separator))
    try:
        for cells in reader:
            row = [cell.strip() for cell in cells]
            lines = text.lines[start : first + reader.line_num]
            if len(lines) > 1:
                # A cell may span lines, but so does one whose quote was never meant to open.
                list(_reader(lines, separator, strict=True))
                if unquoted_width() == len(row):
                    raise ValueError(
                        f"{text.path}, line {start + 1}: a quoted cell takes in {len(lines) - 1} line(s) "
                        f"that may be rows. Put the cell on one line, or delete the quote. {_FREE_TEXT}"
                    )
            if header and start > first and _repeats(row, header):
                raise ValueError(
                    f"{text.path}, line {start + 1} repeats the header: delete it, "
                    "or rename a column if it is a row"
                )
            if any(row):
                yield start + 1, row
            start += len(lines)
    except csv.Error:
        problem = "a quote opens and is not closed in its cell, or the cell is far too long"
        raise ValueError(f"{text.path}, line {start + 1}: {problem}. {_FREE_TEXT}") from None


def _unquoted_width(text: Text, separator: str) -> int | None:
    """The number of cells that every line has if a quote is an ordinary character, or None if they differ."""
    mark = None if separator == " " else separator
    widths = {len(text.lines[place].split(mark)) for place in text.filled()}
    return widths.pop() if len(widths) == 1 else None


def _repeats(row: list[str], header: list[str]) -> bool:
    """The second of two joined files may bring its byte order mark, which hides a quote from the parser."""
    return len(row) > 1 and row[1:] == header[1:] and row[0].strip('\ufeff"') == header[0]


def _reader(lines: list[str], separator: str, strict: bool = False) -> Any:
    """The library takes one character, so a control character stands in for a longer separator."""
    mark = separator if len(separator) == 1 else "\x1f"
    source = (line.strip(" ").replace(separator, mark) + "\n" for line in lines)
    return csv.reader(source, delimiter=mark, skipinitialspace=True, strict=strict)
