"""From a file to its features and labels."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mlw_jax import checks
from mlw_jax.data import delimited, formats, tables
from mlw_jax.data.tables import Column

_SEPARATORS = {"delimited": None, "csv": ",", "tsv": "\t"}
FORMATS = (*_SEPARATORS, "parquet", "arff", "libsvm", "text")
_EXTENSIONS = {".arff": "arff", ".parquet": "parquet", ".libsvm": "libsvm", ".svm": "libsvm"}


class Layout(NamedTuple):
    """The file that a model came from, so that the next one can be read without being described."""

    format: str
    columns: list[str]
    label: str | None

    @staticmethod
    def of(features: Any, labels: Any) -> "Layout":
        if not isinstance(features, pd.DataFrame):
            return Layout("libsvm", [], None)
        label = getattr(labels, "name", None)
        columns = list(tables.named(features).columns)
        own = Layout("delimited", columns, label if isinstance(label, str) else None)
        return Layout(**layout) if (layout := tables.layout(features)) else own


def read(
    path: str | os.PathLike[str],
    label: Column | None = None,
    *,
    header: bool | None = None,
    format: str | None = None,
    drop: Column | Iterable[Column] = (),
) -> tuple[Any, "pd.Series[Any]"]:
    """The features and the labels of a file. The features are a DataFrame, or sparse rows for LIBSVM.

    The extension picks the format: `.arff`, `.parquet`, `.libsvm` or `.svm`, and otherwise delimited text.
    `format="text"` reads lines of a label, a tab and free text. A column is a name or an index, and the label
    is by default the last. In delimited text a name means that there is a header, and an index that there is
    none, unless `header` says otherwise.

    >>> _ = open("pets.csv", "w").write("Our pets\\nlegs;barks;kind\\n4;yes;dog\\n2;no;hen\\n")
    >>> features, labels = read("pets.csv", label="kind", drop="legs")
    >>> features.to_dict("list"), labels.tolist()
    ({'barks': ['yes', 'no']}, ['dog', 'hen'])
    """
    path, drop = Path(path).expanduser(), tables.several(drop)
    format = _format(path, format, "delimited")
    if format == "libsvm":
        if drop or label not in (None, 0, "0"):
            raise ValueError("a LIBSVM file has its label first, and no columns to drop")
        return formats.libsvm(path)

    label = (0 if format == "text" else -1) if label is None else label
    by_name = tables.as_index(label) is None and header is not False and format in _SEPARATORS
    frame = _frame(path, format, str(label).strip() if by_name else bool(header), labelled=True)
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
        raise ValueError(f"{path} has no column to learn from beside the label, {label!r}")
    features.attrs = {"layout": Layout(format, names, label)._asdict()}
    return features, frame[label]


def read_like(
    path: Path, layout: Layout, needed: list[str], format: str | None = None, header: bool | None = None
) -> tuple[Any, "pd.Series[Any] | None"]:
    """A file with the `needed` columns of an earlier one, and its labels if it has them."""
    format = _format(path, format, layout.format if layout.format in ("libsvm", "text") else "delimited")
    if format == "libsvm":
        return formats.libsvm(path)
    if not layout.columns:
        raise ValueError("the model learned from a matrix, with no columns, so it reads only LIBSVM files")
    named = not all(re.fullmatch(r"column \d+", name) for name in layout.columns)
    name = next((name for name in needed if "column " not in name), True)
    if format in _SEPARATORS and named and header is not False:
        advice = "If it has no header, say --no-header (in Python, header=False)"
        frame = delimited.read(path, name, _SEPARATORS[format], advice, may_stand_alone=len(needed) == 1)
    else:
        frame = _frame(path, format, bool(header), labelled=False)
    if not named or (header is False and format in _SEPARATORS):
        choices = layout.columns, [column for column in layout.columns if column != layout.label], needed
        names = next((names for names in choices if len(names) == frame.shape[1]), None)
        if names is None:
            has, had = frame.shape[1], len(choices[0])
            raise ValueError(f"{path} has {has} columns, but the model's file had {had}")
        frame = frame.set_axis(names, axis=1)
    labels = [name for name in frame.columns if name.casefold() == str(layout.label).casefold()]
    return frame, frame[labels[0]] if labels else None


def _format(path: Path, given: str | None, otherwise: str) -> str:
    if given is None:
        return _EXTENSIONS.get(Path(path.name.lower().removesuffix(".gz")).suffix, otherwise)
    if str(given).lower() not in FORMATS:
        raise ValueError(checks.unknown("format", str(given), FORMATS))
    return given.lower()


def _frame(path: Path, format: str, header: bool | str, labelled: bool) -> pd.DataFrame:
    match format:
        case "parquet":
            frame = formats.parquet(path)
        case "arff":
            frame = formats.arff(path)
        case "text":
            frame = formats.text(path, labelled).iloc[int(header is True) :].reset_index(drop=True)
        case _:
            frame = delimited.read(path, header, _SEPARATORS[format])
    if frame.empty:
        raise ValueError(f"{path} has no rows")
    return frame
