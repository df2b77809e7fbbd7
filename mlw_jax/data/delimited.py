"""A table from delimited text."""

import itertools
import re
from collections.abc import Iterator

import pandas as pd

from mlw_jax.data import tables
from mlw_jax.io import delimited
from mlw_jax.io.delimited import Text

_MOST_LINES_ABOVE = 100
_CELLS_AT_ONCE = 10**6
_LIBSVM_ROW = re.compile(r"\s*[-+]?[\d.]+(,\d+)*(\s+(0|[1-9]\d*|qid):[-+.\deE]+)+\s*(#.*)?")


def read(text: Text, header: bool | str, advice: str) -> pd.DataFrame:
    """Cells as stripped texts. `header` may be a name, and the first row that holds it is then the header."""
    top = {place: text.lines[place] for place in itertools.islice(text.filled(), _MOST_LINES_ABOVE)}
    if not top:
        raise ValueError(f"{text.path} is empty" + " below the skipped lines" * bool(text.skip))
    spaced = [line for line in top.values() if len(line.split()) > 1 and not line.startswith("#")]
    if spaced and not text.separator and all(map(_LIBSVM_ROW.fullmatch, spaced)):
        raise ValueError(f"{text.path} looks like LIBSVM: give the format libsvm, or else --separator")
    first = _header_line(text, top, header, advice) if isinstance(header, str) else min(top)
    sample = [top[place] for place in top if place >= first]
    separator = delimited.separator(text, sample, alone=not isinstance(header, str))

    rows = _even_rows(text, first, separator, delimited.cells(top[first], separator) if header else None)
    head = next(rows, [""])
    rows = rows if header else itertools.chain([head], rows)
    pieces = []
    while any(head) and (piece := list(itertools.islice(rows, _CELLS_AT_ONCE // len(head) + 1))):
        pieces.append(pd.DataFrame(piece, dtype="string[pyarrow]"))
    if not pieces:
        raise ValueError(f"{text.path} has {'a header and ' * any(head)}no rows")
    frame = pd.concat(pieces, ignore_index=True)

    # A spreadsheet may pad every row with empty cells, and writes decimal commas beside semicolons.
    while not (header and head[frame.shape[1] - 1]) and (frame.iloc[:, -1] == "").all():
        frame = frame.iloc[:, :-1]
    frame = frame.set_axis(tables.distinct((head if header else [""] * len(head))[: frame.shape[1]]), axis=1)
    if separator == ",":
        return frame
    table = frame.apply(with_decimal_points, sure=False)
    table.attrs["decimal_commas"] = [name for name in frame.columns if not frame[name].equals(table[name])]
    return table


def looks_like_header(frame: pd.DataFrame, label: str) -> bool:
    """Whether the first row has a label that no other has, and is as unlike the rest in other columns."""
    first, rest = frame.iloc[0], frame.iloc[1:]
    alone = {name for name in frame.columns if not (rest[name] == first[name]).any()}
    words = {name for name in alone if not tables.NUMBER.fullmatch(first[name])}
    counts = first.tolist()[:2] == ["0", "1"] and len(set(first)) == len(first)
    few = rest[label].nunique() < len(rest) or len(rest) == 2
    return label in alone and few and (counts or 2 * len(words) > len(first) or rest[label].nunique() == 2)


def _header_line(text: Text, top: dict[int, str], name: str, advice: str) -> int:
    """A title may mention the name too, but it has not the cells of the line below it."""
    mentions = [place for place in top if name.casefold() in top[place].casefold()]
    for place in mentions:
        sample = [top[below] for below in top if below >= place]
        separator = delimited.separator(text, sample, alone=False)
        head, *rest = (delimited.cells(line, separator) for line in sample[:2])
        named = [cell.casefold() for cell in head if cell]
        is_title = rest and (len(named) == 1 or (place != mentions[-1] and len(head) != len(rest[0])))
        if name.casefold() in named and not (is_title and len(rest[0]) > 1):
            return place
    separator = delimited.separator(text, [*top.values()], alone=False)
    widest = max((delimited.cells(top[at], separator) for at in top), key=lambda row: sum(map(bool, row)))
    holds = f"{tables.listed(widest)}. If those are not its cells, give --separator"
    raise ValueError(f"{text.path} has no column {name!r}: its first full row holds {holds}. {advice}")


def _even_rows(text: Text, first: int, separator: str, header: list[str] | None) -> Iterator[list[str]]:
    width, marks = 0, delimited.SEPARATORS.get(separator, repr(separator))
    for number, row in delimited.rows(text, first, separator, header):
        if len(row) != (width := width or len(row)):
            found = f"it has {len(row)} cells between {marks}, but line {first + 1} has {width}"
            raise ValueError(f"{text.path}, line {number}: {found}. Give --skip for a title, or --separator")
        yield row


def with_decimal_points(column: "pd.Series[str]", sure: bool) -> "pd.Series[str]":
    """Unless every comma may be one of thousands."""
    decimal = column.str.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
    if not sure and column[decimal].str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}").all():
        return column
    return column.mask(decimal, column.str.replace(",", "."))
