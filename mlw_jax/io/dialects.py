"""Delimited text, for tables and edge lists alike. A reading is accepted only if it alone fits the file."""

import csv
import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from mlw_jax._core import checks
from mlw_jax.io import files, workbooks

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
TOP = 100
"""The number of lines among which a header is sought, and from which the separator is told."""

_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"(?<![^\s;|])[-+]?[\d.]*,\d+([eE][-+]?\d+)?(?![^\s;|])")
_NO_CHARACTER = "\ud800"  # no text holds it, so it can stand in for a separator of several characters
_FREE_TEXT = 'For lines of a label, a tab and free text, use the format "text"'

Row = tuple[int, list[str]]
"""The number of a line, from 1, and its cells."""
_Reading = TypeVar("_Reading")


class Dialect(NamedTuple):
    """How a file is written. None stands for what is not settled."""

    separator: str | None = None
    skip: int | None = None
    encoding: str | None = None
    decimal: str | None = None


class Text(NamedTuple):
    path: Path
    lines: list[str]
    separator: str | None
    skip: int | None
    decimal: str | None
    typed_numbers: frozenset[str] | None = None  # of a workbook: the fractions that are not held as text

    @staticmethod
    def read(path: Path, given: Dialect) -> "Text":
        separator = None if given.separator is None else checks.separator(given.separator)
        skip = None if given.skip is None else checks.whole("skip", given.skip, 0, files.MAX_BYTES)
        decimal = None if given.decimal is None else checks.decimal(given.decimal)
        if files.suffix(path) == ".xlsx":
            content, typed_numbers = workbooks.as_csv(path)
            return Text(path, content.split("\n"), ",", skip, decimal, typed_numbers)
        lines = files.read_text(path, encoding=given.encoding).split("\n")
        excel_hint = re.fullmatch(r'sep=([^\w"]) *', lines[0])
        if excel_hint:
            lines[0], separator = "", separator or excel_hint[1]
        return Text(path, lines, separator, skip, decimal)

    def rows(self) -> Iterator[Row]:
        """Those that hold anything. A cell loses its quotes and the spaces around it, and nothing else."""
        separator, first = self.separator or ",", self.skip or 0
        lines = self.lines[first:]
        is_even = functools.cache(lambda: len({line.count(separator) for line in lines if line.strip()}) == 1)
        start = 0
        try:
            for end, cells in _parse(lines, separator):
                if end > start + 1:  # A cell may span lines, but so does a quote that was not meant to open.
                    list(_parse(lines[start:end], separator, strict=True))
                    if is_even() and len(cells) == lines[start].count(separator) + 1:
                        problem = f"a quoted cell takes in {end - start - 1} line(s) that may be rows"
                        raise self.fault(first + start + 1, f"{problem}. Put it on one line. {_FREE_TEXT}")
                if any(cells):
                    yield first + start + 1, cells
                start = end
        except csv.Error:
            problem = "a quote opens and is not closed in its cell, or the cell is far too long"
            raise self.fault(first + start + 1, f"{problem}. {_FREE_TEXT}") from None

    def top(self) -> list[Row]:
        """The first rows, among which any header is."""
        return list(itertools.islice(self.rows(), TOP))

    def below(self, header: Row) -> Iterator[Row]:
        line, names = header[0], [name.casefold() for name in header[1]]
        for number, cells in itertools.islice(self._replace(skip=line - 1).rows(), 1, None):
            # The second of two joined files may bring its byte order mark, which hides a quote.
            starts_alike = len(cells) > 1 and cells[0].strip('\ufeff"').casefold() == names[0]
            if starts_alike and [cell.casefold() for cell in cells[1:]] == names[1:]:
                raise ValueError(f"{self.path}, line {number} repeats the header: delete it")
            yield number, cells

    def sample(self) -> list[str]:
        """Lines from near the top that are likely to be below any title, without their quoted cells."""
        filled = (line for line in self.lines[self.skip :] if line.strip(' \t,;|"'))
        lines = _QUOTED.sub("x", "\n".join(itertools.islice(filled, TOP))).split("\n")
        return [line.strip(" ") for line in lines[len(lines) // 2 :]]

    def fault(self, line: int, problem: str) -> ValueError:
        return ValueError(f"{self.path}, line {line}: {problem}")


def settle(text: Text, separators: Sequence[str], read: Callable[[Text], _Reading]) -> _Reading:
    """What `read` makes of the text with the user's separator, or else with the only one that it takes."""
    readings: dict[str, _Reading] = {}
    samples, faults = [], []
    for separator in [text.separator] if text.separator else dict.fromkeys(separators or [","]):
        candidate = text._replace(separator=separator)
        try:
            top = candidate.top()
            sample = top[len(top) // 2 :]
            if sample not in samples:  # two marks that give the same cells are one reading
                readings[separator] = read(candidate)
                samples.append(sample)
        except ValueError as fault:
            faults.append(fault)
    if not readings:
        raise faults[0]
    if len(readings) > 1:
        marks = " or ".join(SEPARATORS.get(mark, repr(mark)) for mark in readings)
        raise ValueError(f"{text.path}: its cells may lie between {marks}. Say which with --separator")
    return readings.popitem()[1]


def likely_separators(lines: list[str], weak: str = ", ") -> list[str]:
    """The marks that most lines have. Those that cells often hold, the `weak`, count if there is no other."""
    bare = [_DECIMAL_COMMA.sub("x", line) for line in lines]
    if all(re.search(";(?! )", line) for line in lines):
        bare = [line.replace(", ", "x") for line in bare]  # as in `Smith, J;yes`
    return in_most(bare, "\t") or in_most(bare, ";,|") or in_most(lines, weak)


def in_most(lines: list[str], marks: Sequence[str]) -> list[str]:
    return [mark for mark in marks if 2 * sum(mark in line for line in lines) > len(lines)]


def _parse(lines: list[str], separator: str, strict: bool = False) -> Iterator[Row]:
    """Each row, with the number of its last line. Among spaces, a tab counts as one."""
    mark = separator if len(separator) == 1 else _NO_CHARACTER
    spaced = (line.expandtabs(1).strip() for line in lines) if separator == " " else lines
    source = (line.replace(separator, mark).rstrip(" ") + "\n" for line in spaced)
    reader = csv.reader(source, delimiter=mark, skipinitialspace=True, strict=strict)
    for cells in reader:
        restored = cells if mark == separator else [cell.replace(mark, separator) for cell in cells]
        yield reader.line_num, list(map(str.strip, restored))
