"""The table of formats, and the readers of those other than delimited text."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from mlw_jax._core import checks, extras
from mlw_jax.data import tables
from mlw_jax.data.arff import parse as parse_arff
from mlw_jax.io import files
from mlw_jax.io.dialects import Dialect


class Request(NamedTuple):
    """What a reader is told of a file."""

    encoding: str | None
    header: bool
    labelled: bool  # it must have labels, as it must to be learned from


class Format(NamedTuple):
    """Each has a `read`, apart from delimited text, which takes more options, and LIBSVM, which is sparse."""

    extensions: Sequence[str] = ()  # that choose it
    read: Callable[[Path, Request], pd.DataFrame] | None = None
    is_delimited: bool = False
    separator: str | None = None  # by default the one that the lines have


def parquet(path: Path, request: Request) -> pd.DataFrame:
    with io.BytesIO(files.read_bytes(path)) if files.is_packed(path) else path.open("rb") as file:
        try:
            frame = pd.read_parquet(file)
            return tables.named(frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True))
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{path} is not a whole Parquet file: {error}") from None


def arff(path: Path, request: Request) -> pd.DataFrame:
    """Dense or sparse. `?` is a value like any other."""
    return parse_arff(_filled(path, request.encoding), path)


def libsvm(path: Path, encoding: str | None = None) -> tuple[tables.Numbered, pd.Series]:
    """An index keeps its meaning in every file. The first is 0 if the file uses 0, and else 1."""
    with extras.needs("data", "reading LIBSVM"):
        from sklearn.datasets import load_svmlight_file

    stream = io.BytesIO(_filled(path, encoding).encode())
    try:
        matrix, labels = load_svmlight_file(stream, zero_based=True)
    except (ValueError, OverflowError) as error:
        line = stream.getvalue().count(b"\n", 0, stream.tell() - 1) + 1
        raise ValueError(f"{path}, line {line} is not like '1 3:1 7:1': {error!s:.100}") from None
    checks.whole(f"the largest index of {path}", matrix.shape[1] - 1, 0, checks.MAX_WIDTH - 2)
    first = int(not (matrix.indices == 0).any())
    if np.array_equal(labels, labels.round()):
        labels = labels.astype(int)
    return tables.Numbered(matrix[:, first:], first), pd.Series(labels, name="label")


def text(path: Path, request: Request) -> pd.DataFrame:
    """Lines of a label, a tab and free text, in which a quote is an ordinary character."""
    numbered = enumerate(_filled(path, request.encoding).split("\n"), 1)
    lines = [(number, line) for number, line in numbered if line.strip()]
    body = lines[1:] if request.header else lines
    bare = [number for number, line in lines if "\t" not in line]
    if len(bare) == len(lines) and not request.labelled:
        return pd.DataFrame({"text": [line for _, line in body]})
    if bare:
        raise ValueError(f"{path}, line {bare[0]}: it has no tab between a label and a text")
    cells = [[cell.strip() for cell in line.split("\t", 1)] for _, line in body]
    return pd.DataFrame(cells, columns=["label", "text"])


FORMATS = {
    "delimited": Format([".xlsx"], is_delimited=True),
    "csv": Format(is_delimited=True, separator=","),
    "tsv": Format(is_delimited=True, separator="\t"),
    "parquet": Format([".parquet"], parquet),
    "arff": Format([".arff"], arff),
    "libsvm": Format([".libsvm", ".svm"]),
    "text": Format(read=text),
}
_EXTENSIONS = {extension: name for name, format in FORMATS.items() for extension in format.extensions}


def chosen(path: Path, name: str | None, otherwise: str, given: Dialect) -> tuple[str, Dialect]:
    """The format that the user named, or that of the extension, and the dialect with any separator of it."""
    format = _EXTENSIONS.get(files.suffix(path), otherwise) if name is None else str(name).lower()
    if format not in FORMATS:
        raise ValueError(checks.unknown("format", str(name), list(FORMATS)))
    if not FORMATS[format].is_delimited and (given.separator or given.skip or given.decimal):
        raise ValueError(f"--separator, --skip and --decimal are for delimited text, and {path} is {format}")
    return format, given._replace(separator=FORMATS[format].separator) if given.separator is None else given


def frame(path: Path, format: str, request: Request) -> pd.DataFrame:
    reader = FORMATS[format].read
    assert reader is not None, f"the format {format} has no reader"
    table = reader(path, request)
    if table.empty:
        raise ValueError(f"{path} has no rows")
    return table


def _filled(path: Path, encoding: str | None) -> str:
    content = files.read_text(path, encoding=encoding)
    if not content.strip():
        raise ValueError(f"{path} is empty")
    return content
