"""A table from delimited text."""

import itertools
import re
from collections.abc import Iterator, Mapping

import pandas as pd

from mlw_jax.data import tables
from mlw_jax.io import dialects, numbers
from mlw_jax.io.dialects import Row, Text

_CELLS_AT_ONCE = 10**5
_MOST_CODES = 10
_LIBSVM_ROW = re.compile(r"[-+]?[\d.]+(,\d+)*(\s+(0|[1-9]\d*|qid):[-+.\deE]+)+\s*(#.*)?")


def read(text: Text, header: bool | str, separators: list[str]) -> tuple[Text, pd.DataFrame]:
    """The text with its separator, and its cells. `header` may be a name that the header holds."""
    spaced = [line for line in text.sample() if len(line.split()) > 1 and not line.startswith("#")]
    if spaced and not text.separator and all(map(_LIBSVM_ROW.fullmatch, spaced)):
        raise ValueError(f"{text.path} looks like LIBSVM: give the format libsvm, or else --separator")
    if isinstance(header, str) and not any(_sets_off(text, header, mark) for mark in separators):
        separators = [mark for mark in dialects.SEPARATORS if _sets_off(text, header, mark)] or separators
    return dialects.settle(text, separators, lambda text: (text, _table(text, header)))


def read_numbers(
    text: Text, frame: pd.DataFrame, columns: Mapping[str, str | None]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table with plain numbers in these columns, and their marks. They come with any earlier mark."""
    written = {name: list(filter(numbers.is_number, frame[name].unique().tolist())) for name in columns}
    marks = numbers.marks(text, written, {name: mark for name, mark in columns.items() if mark})
    frame = frame.copy(deep=False)
    for name, column in written.items():
        plain = [numbers.plain(text, number, marks.get(name)) for number in column]
        if plain != column:
            spellings = pd.Series(plain, pd.Index(column, dtype="string[pyarrow]"), "string[pyarrow]")
            frame[name] = frame[name].map(spellings).fillna(frame[name])
    return frame, marks


def holds_numbers(column: pd.Series) -> bool:
    """Whether most of its values are numbers, and not codes such as `1,2,3`, or `1,1` beside `1,10`."""
    values = column.unique().tolist()
    others = [value for value in values if not numbers.is_number(value) and not tables.looks_missing(value)]
    if 2 * len(others) >= len(values) or any(re.fullmatch(r"\d[\d.,]*", value) for value in others):
        return False
    with_commas = [value.rstrip("0") for value in values if "," in value and "." not in value]
    return len(values) > _MOST_CODES or len(set(with_commas)) == len(with_commas)


def looks_like_header(frame: pd.DataFrame, label: str) -> bool:
    """Whether the first row has a label that no other has, and is as unlike the rest in other columns."""
    first, rest = frame.iloc[0], frame.iloc[1:]
    alone = {name for name in frame.columns if not (rest[name] == first[name]).any()}
    words = {name for name in alone if not numbers.is_number(first[name])}
    counts = first.tolist()[:2] == ["0", "1"] and len(set(first)) == len(first)
    few = rest[label].nunique() < len(rest) or len(rest) == 2
    return label in alone and few and (counts or 2 * len(words) > len(first) or rest[label].nunique() == 2)


def _table(text: Text, header: bool | str) -> pd.DataFrame:
    top = text.top()
    if not top:
        raise ValueError(f"{text.path} is empty" + " below the skipped lines" * bool(text.skip))
    first = _named_header(text, top, header) if isinstance(header, str) else top[0]
    names = first[1] if header else [""] * len(first[1])
    rows = _as_wide(text, text.below(first) if header else text.rows(), first)
    pieces = []
    while piece := list(itertools.islice(rows, _CELLS_AT_ONCE // len(names) + 1)):
        pieces.append(pd.DataFrame(piece, dtype="string[pyarrow]"))
    if not pieces:
        raise ValueError(f"{text.path} has a header and no rows")
    frame = pd.concat(pieces, ignore_index=True)
    while not names[-1] and (frame.iloc[:, -1] == "").all():  # a spreadsheet may pad every row
        names, frame = names[:-1], frame.iloc[:, :-1]
    return frame.set_axis(tables.distinct(names), axis=1)


def _sets_off(text: Text, name: str, separator: str) -> bool:
    """Whether a line near the top has the name as a cell between such separators."""
    cells = (cell for line in text.lines[text.skip :][: dialects.TOP] for cell in line.split(separator))
    return any(cell.strip().strip('"').casefold() == name.casefold() for cell in cells)


def _named_header(text: Text, top: list[Row], name: str) -> Row:
    """A title may hold the name too, but it stands alone, or has not the width of the row below it."""
    places = [at for at, (_, cells) in enumerate(top) if name.casefold() in map(str.casefold, cells)]
    if not places:
        widest = max((cells for _, cells in top), key=lambda cells: sum(map(bool, cells)))
        raise ValueError(
            f"{text.path} has no column {name!r}: its first full row holds {tables.listed(widest)}. If those "
            "are not its cells, give --separator. With no header, say --no-header and give columns by index"
        )
    for place in places[:-1]:
        (_, cells), (_, below) = top[place : place + 2]
        if len(cells) == len(below) and sum(map(bool, cells)) >= min(2, len(below)):
            return top[place]
    return top[places[-1]]


def _as_wide(text: Text, rows: Iterator[Row], first: Row) -> Iterator[tuple[str, ...]]:
    line, width = first[0], len(first[1])
    marks = dialects.SEPARATORS.get(str(text.separator), repr(text.separator))
    for number, cells in rows:
        if len(cells) != width:
            found = f"it has {len(cells)} cells between {marks}, but line {line} has {width}"
            raise text.fault(number, f"{found}. Give --skip for a title, or --separator")
        yield tuple(cells)  # which the garbage collector, unlike a list, soon stops visiting
