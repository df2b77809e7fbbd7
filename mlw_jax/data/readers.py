"""From a file to its features and labels."""

import itertools
import os
import re
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mlw_jax._core import checks
from mlw_jax.data import delimited, formats, tables
from mlw_jax.data.formats import FORMATS, Request
from mlw_jax.data.tables import ColumnKey, Features, Labels
from mlw_jax.io import files
from mlw_jax.io.delimited import Text
from mlw_jax.io.delimited import separator as separator_of

_SEPARATORS = {name: format.separator for name, format in FORMATS.items() if format.is_delimited}
_EXTENSIONS = {extension: name for name, format in FORMATS.items() for extension in format.extensions}


class TextOptions(NamedTuple):
    """What a user has said of a file's text."""

    separator: str | None = None
    skip: int | None = None
    encoding: str | None = None


class Layout(NamedTuple):
    """The file that a model came from, so that the next one can be read without being described."""

    format: str
    columns: list[str]
    label: str | None
    separator: str | None = None  # these three as the user gave them
    skip: int | None = None
    encoding: str | None = None
    skipped: int | None = None  # a checksum of the skipped lines, by which they are known again
    decimal_commas: Sequence[str] = ()  # the columns that had them
    first_fit: bool = False  # the file was read by release 0.1.0, which took the first separator that fits

    @staticmethod
    def of(features: Features, labels: Labels) -> "Layout":
        if not isinstance(features, pd.DataFrame):
            return Layout("libsvm", [], None)
        label = getattr(labels, "name", None)
        columns = list(tables.named(features).columns)
        own = Layout("delimited", columns, label if isinstance(label, str) else None)
        return Layout(**layout) if (layout := tables.layout(features)) else own


def read(
    path: str | os.PathLike[str],
    label: ColumnKey | None = None,
    *,
    header: bool | None = None,
    format: str | None = None,
    drop: ColumnKey | Iterable[ColumnKey] = (),
    separator: str | None = None,
    skip: int | None = None,
    encoding: str | None = None,
) -> tuple[Any, pd.Series]:
    """The features and the labels of a file. The features are a DataFrame, or sparse rows for LIBSVM.

    The extension picks the format: `.arff`, `.parquet`, `.libsvm` or `.svm`, and otherwise delimited text.
    `format="text"` reads lines of a label, a tab and free text. A column is a name or an index. In delimited
    text a label by name means that there is a header, and one by index that there is none, unless `header`
    says otherwise.

    Args:
        path: The file. Text may be packed as `.gz`, `.bz2`, `.xz` or `.zip`, and an `.xlsx` workbook is read
            as its sheet would be in CSV.
        label: The column of labels, by default the last, or the first in LIBSVM and free text.
        header: Whether the first row names the columns.
        format: `delimited`, `csv`, `tsv`, `parquet`, `arff`, `libsvm` or `text`.
        drop: Columns to leave out.
        separator: The mark between cells, or `"tab"`. By default it is the one that the lines have.
        skip: The number of lines to leave out at the top of delimited text.
        encoding: That of the text, by default UTF-8.

    Returns:
        The features, and a Series of labels.

    >>> _ = open("pets.csv", "w").write("Our pets\\nlegs;barks;kind\\n4;yes;dog\\n2;no;hen\\n")
    >>> features, labels = read("pets.csv", label="kind", drop="legs")
    >>> features.to_dict("list"), labels.tolist()
    ({'barks': ['yes', 'no']}, ['dog', 'hen'])
    """
    path, drop = Path(path).expanduser(), tables.several(drop)
    reading = TextOptions(separator, skip, encoding)
    format = _format(path, format, "delimited", reading)
    if format == "libsvm":
        if drop or label not in (None, 0, "0"):
            raise ValueError("a LIBSVM file has its label first, and no columns to drop")
        return formats.libsvm(path, encoding)

    label = (0 if format == "text" else -1) if label is None else label
    by_name = tables.as_index(label) is None and header is not False and format in _SEPARATORS
    noted: dict[str, Any] = {"encoding": encoding}
    if format in _SEPARATORS:
        text = _text(path, format, reading)
        advice = "If it has no header, give the column's index"
        frame = delimited.read(text, str(label).strip() if by_name else bool(header), advice)
        noted |= {"skip": text.skip, "skipped": _checksum(text, text.skip) if text.skip else None}
        noted |= {"separator": None if separator is None else text.separator}
        noted |= {"decimal_commas": frame.attrs.pop("decimal_commas", [])}
    else:
        frame = _frame(path, format, Request(encoding, bool(header), labelled=True))
    names = list(frame.columns)
    label, dropped = tables.find(label, names), {tables.find(column, names) for column in drop}
    guessed = header is None and not by_name and format in _SEPARATORS
    if guessed and delimited.looks_like_header(frame, label):
        raise ValueError(
            f"{path}: the first row looks like a header, since no other has the label "
            f"{frame[label].iloc[0]!r}. Give the label by its name, or say --header or --no-header "
            "(in Python, header=True or False)"
        )
    features = frame.drop(columns=list(dropped | {label}))
    if not features.shape[1]:
        advice = ". If a mark divides its lines, give that as --separator" * (len(names) == 1)
        raise ValueError(f"{path} has no column to learn from beside the label, {label!r}{advice}")
    features.attrs = {"layout": Layout(format, names, label, **noted)._asdict()}
    return features, frame[label]


def read_like(
    path: Path,
    layout: Layout,
    needed: list[str],
    format: str | None,
    header: bool | None,
    reading: TextOptions,
) -> tuple[Any, pd.Series | None]:
    """A file with the `needed` columns of an earlier one, and its labels if it has them."""
    otherwise = layout.format if layout.format in ("libsvm", "text") else "delimited"
    format = _format(path, format, otherwise, reading)
    if reading.encoding is None and layout.encoding:
        reading = reading._replace(encoding=files.Remembered(layout.encoding))
    if format == "libsvm":
        return formats.libsvm(path, reading.encoding)
    if not layout.columns:
        raise ValueError("the model learned from a matrix, with no columns, so it reads only LIBSVM files")
    if format in _SEPARATORS:
        frame = _delimited_like(_text(path, format, reading), layout, needed, header)
        for name in frame.columns.intersection(list(layout.decimal_commas)):  # a few rows may not show it
            frame[name] = delimited.with_decimal_points(frame[name], sure=True)
    else:
        frame = _frame(path, format, Request(reading.encoding, bool(header), labelled=False))
        frame = frame if _is_named(layout) else _named_like(path, frame, layout, needed)
    labels = [name for name in frame.columns if name.casefold() == str(layout.label).casefold()]
    return frame, frame[labels[0]] if labels else None


def _delimited_like(text: Text, layout: Layout, needed: list[str], header: bool | None) -> pd.DataFrame:
    """The first file's `skip` holds only for the same lines, since others may be rows."""
    if text.skip is None and layout.skip:
        if _checksum(text, layout.skip) == layout.skipped:
            text = text._replace(skip=layout.skip)
        elif header is False or not _is_named(layout):
            raise ValueError(
                f"{text.path}: the model's file had {layout.skip} line(s) skipped, but this one starts with "
                f"others, from {text.lines[0]!r:.60}. Give --skip to say how many to leave out, or --skip 0"
            )
    return _separated_like(text, layout, needed, header)


def _separated_like(text: Text, layout: Layout, needed: list[str], header: bool | None) -> pd.DataFrame:
    """The first file's separator holds, unless the new file plainly has another."""
    earlier = layout.separator or _SEPARATORS.get(layout.format)
    top = [text.lines[place] for place in itertools.islice(text.filled(), 100)]
    by_name = _is_named(layout) and header is not False
    name = next((name for name in needed if "column " not in name), True) if by_name else bool(header)
    if by_name and len(needed) == 1 and top and top[0].strip(' "').casefold() == str(name).casefold():
        text, name = text._replace(separator="\t"), True  # that column stands alone, so this is no title

    def split(text: Text) -> pd.DataFrame:
        frame = delimited.read(text, name, "If it has no header, say --no-header (in Python, header=False)")
        return frame if by_name else _named_like(text.path, frame, layout, needed)

    bare = [re.sub(r'"[^"]*"|(?<=[\t;,|]) +', "", line) for line in top]  # without quoted text or padding
    needs_none = len(needed) == 1 and not by_name
    if earlier and not text.separator and (needs_none or 2 * sum(earlier in s for s in bare) > len(bare)):
        try:
            return split(text._replace(separator=earlier))
        except ValueError:
            if not by_name:  # only a header can prove that the file has another
                raise
    if layout.first_fit and top and not by_name:
        text = text._replace(separator=separator_of(text, top, alone=False))
    return split(text)


def _is_named(layout: Layout) -> bool:
    return not all(re.fullmatch(r"column \d+", name) for name in layout.columns)


def _named_like(path: Path, frame: pd.DataFrame, layout: Layout, needed: list[str]) -> pd.DataFrame:
    choices = layout.columns, [column for column in layout.columns if column != layout.label], needed
    names = next((names for names in choices if len(names) == frame.shape[1]), None)
    if names is None:
        raise ValueError(f"{path} has {frame.shape[1]} columns, but the model's file had {len(choices[0])}")
    return frame.set_axis(names, axis=1)


def _checksum(text: Text, lines: int) -> int:
    return zlib.crc32("\n".join(text.lines[:lines]).encode())


def _text(path: Path, format: str, reading: TextOptions) -> Text:
    separator = _SEPARATORS[format] if reading.separator is None else reading.separator
    return Text.read(path, separator, reading.skip, reading.encoding)


def _format(path: Path, given: str | None, otherwise: str, reading: TextOptions) -> str:
    format = _EXTENSIONS.get(files.suffix(path), otherwise) if given is None else str(given).lower()
    if format not in FORMATS:
        raise ValueError(checks.unknown("format", str(given), list(FORMATS)))
    if format not in _SEPARATORS and (reading.separator is not None or reading.skip):
        raise ValueError(f"--separator and --skip are for delimited text, and {path} is read as {format}")
    return format


def _frame(path: Path, format: str, request: Request) -> pd.DataFrame:
    reader = FORMATS[format].read
    assert reader is not None, f"the format {format} has no reader"
    frame = reader(path, request)
    if frame.empty:
        raise ValueError(f"{path} has no rows")
    return frame
