"""From a file to its features and labels."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from mlw_jax.data import delimited, formats, layouts, tables
from mlw_jax.data.formats import FORMATS, Request
from mlw_jax.data.layouts import Layout
from mlw_jax.data.tables import ColumnKey
from mlw_jax.io import dialects
from mlw_jax.io.dialects import Dialect, Text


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
    decimal: str | None = None,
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
        decimal: `"."` or `","`, for a column whose numbers could be read both ways, as `1,200` could.

    Returns:
        The features, and a Series of labels.

    >>> _ = open("pets.csv", "w").write("Our pets\\nlegs;barks;kind\\n4;yes;dog\\n2;no;hen\\n")
    >>> features, labels = read("pets.csv", label="kind", drop="legs")
    >>> features.to_dict("list"), labels.tolist()
    ({'barks': ['yes', 'no']}, ['dog', 'hen'])
    """
    path, drop = Path(path).expanduser(), tables.several(drop)
    format, given = formats.chosen(path, format, "delimited", Dialect(separator, skip, encoding, decimal))
    if format == "libsvm":
        if drop or label not in (None, 0, "0"):
            raise ValueError("a LIBSVM file has its label first, and no columns to drop")
        return formats.libsvm(path, encoding)

    label = (0 if format == "text" else -1) if label is None else label
    if not FORMATS[format].is_delimited:
        frame = formats.frame(path, format, Request(encoding, bool(header), labelled=True))
        features, label = _without_label(path, frame, label, drop)
        return Layout(format, list(frame.columns), label, encoding=encoding).note(features), frame[label]

    text = Text.read(path, given)
    by_name = tables.as_index(label) is None and header is not False
    heading = str(label).strip() if by_name else bool(header)
    settled, frame = delimited.read(text, heading, dialects.likely_separators(text.sample()))
    features, label = _without_label(path, frame, label, drop)
    if header is None and not by_name and delimited.looks_like_header(frame, label):
        raise ValueError(
            f"{path}: the first row looks like a header, since no other has the label "
            f"{frame[label].iloc[0]!r}. Give the label by its name, or say --header or --no-header "
            "(in Python, header=True or False)"
        )
    numeric = [name for name in features.columns if delimited.holds_numbers(features[name])]
    features, decimals = delimited.read_numbers(settled, features, dict.fromkeys(numeric))
    layout = Layout(
        format,
        list(frame.columns),
        label,
        separator=None if given.separator is None else text.separator,
        skip=text.skip,
        encoding=encoding,
        skipped=layouts.checksum(text, text.skip) if text.skip else None,
        separators=[str(settled.separator)],
        decimals=decimals,
    )
    return layout.note(features), frame[label]


def _without_label(
    path: Path, frame: pd.DataFrame, label: ColumnKey, drop: list[ColumnKey]
) -> tuple[pd.DataFrame, str]:
    """The columns to learn from, and the label's name."""
    names = list(frame.columns)
    label = tables.find(label, names)
    features = frame.drop(columns=[label, *(tables.find(column, names) for column in drop)])
    if not features.shape[1]:
        advice = ". If a mark divides its lines, give that as --separator" * (len(names) == 1)
        raise ValueError(f"{path} has no column to learn from beside the label, {label!r}{advice}")
    return features, label
