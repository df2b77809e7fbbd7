"""The formats other than delimited text."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from mlw_jax._core import checks, extras
from mlw_jax.data import tables
from mlw_jax.data.arff import parse as parse_arff
from mlw_jax.io import files


def parquet(path: Path) -> pd.DataFrame:
    with io.BytesIO(files.read_bytes(path)) if files.is_packed(path) else path.open("rb") as file:
        try:
            frame = pd.read_parquet(file)
            return tables.named(frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True))
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{path} is not a whole Parquet file: {error}") from None


def arff(path: Path, encoding: str | None = None) -> pd.DataFrame:
    """Dense or sparse. `?` is a value like any other."""
    return parse_arff(_filled(path, encoding), path)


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


def text(path: Path, labelled: bool, encoding: str | None = None) -> pd.DataFrame:
    """Lines of a label, a tab and free text, in which a quote is an ordinary character."""
    numbered = enumerate(_filled(path, encoding).split("\n"), 1)
    lines = [(number, line) for number, line in numbered if line.strip()]
    bare = [number for number, line in lines if "\t" not in line]
    if len(bare) == len(lines) and not labelled:
        return pd.DataFrame({"text": [line for _, line in lines]})
    if bare:
        raise ValueError(f"{path}, line {bare[0]}: it has no tab between a label and a text")
    cells = [[cell.strip() for cell in line.split("\t", 1)] for _, line in lines]
    return pd.DataFrame(cells, columns=["label", "text"])


def _filled(path: Path, encoding: str | None) -> str:
    content = files.read_text(path, encoding=encoding)
    if not content.strip():
        raise ValueError(f"{path} is empty")
    return content
