"""Features as the encoder takes them, and how their columns and cells are named."""

import dataclasses
import re
import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from mlw_jax._core.arrays import Floats, Integers

ColumnKey = str | int
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_MOST_LISTED = 30


@dataclasses.dataclass(frozen=True, eq=False)
class Numbered:
    """A sparse matrix of numbers, whose column j is called `x{first + j}`. Index it by rows."""

    matrix: sparse.csr_array
    first: int = 1

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Integers) -> "Numbered":
        return Numbered(self.matrix[rows], self.first)


Features = pd.DataFrame | Numbered | sparse.sparray | sparse.spmatrix | ArrayLike
"""A table, the rows of a LIBSVM file, or an array or sparse matrix of 0s and 1s."""
Labels = pd.Series | np.ndarray | Sequence[Any]
"""One for each row, in the user's own words or numbers."""


class Factor(NamedTuple):
    """A column, as its distinct values and the place of each cell among them."""

    values: pd.Index
    codes: Integers

    @staticmethod
    def of(column: pd.Series) -> "Factor":
        try:
            codes, values = pd.factorize(column, use_na_sentinel=False)
        except TypeError:
            raise TypeError(f"{column.name!r} holds lists or the like, not single values: drop it") from None
        return Factor(values, codes)

    def texts(self) -> list[str]:
        """A missing value is the empty text, as in a file."""
        missing = self.values.isna()
        return ["" if gone else str(value) for value, gone in zip(self.values, missing, strict=True)]

    def counts(self) -> Integers:
        """The number of rows that have each value."""
        return np.bincount(self.codes)

    def first_row(self, place: int | np.integer) -> int:
        """The first to have the value at this place, counted from 1 as in messages."""
        return int(np.argmax(self.codes == place)) + 1

    def numbers(self) -> Floats:
        """NaN where a value is no finite number."""
        if self.values.dtype.kind in "iuf":
            found = self.values.to_numpy(float, na_value=np.nan)
        else:
            found = np.array([number(text) for text in self.texts()], float)
        return np.where(np.isfinite(found), found, np.nan)


def number(text: str) -> float:
    return float(text) if NUMBER.fullmatch(text) else np.nan


def number_or_flag(text: str) -> float | None:
    """The number that a text spells, where false is 0 and true is 1."""
    return float(text) if NUMBER.fullmatch(text) else {"false": 0.0, "true": 1.0}.get(text.casefold())


def looks_missing(text: str) -> bool:
    """`None` and `-` are left out, since they are often real answers."""
    return text.strip().casefold() in ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "null")


def loosely(text: str) -> str:
    """The same for texts that differ only in letter case, width, spaces, outer quotes or a last period."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split()).strip("'\"").removesuffix(".")


def unnamed(place: int) -> str:
    return f"column {place}"


def named(frame: pd.DataFrame) -> pd.DataFrame:
    """With a text of its own as the name of each column."""
    names = [unnamed(int(name)) if isinstance(name, Integral) else str(name) for name in frame.columns]
    return frame.set_axis(distinct(names), axis=1)


def layout(frame: pd.DataFrame) -> dict[str, Any]:
    """What `read` noted of the frame's file, unless the frame has gained other columns since."""
    noted = frame.attrs.get("layout", {})
    return noted if set(frame.columns) <= set(noted.get("columns", ())) else {}


def distinct(names: Sequence[str]) -> list[str]:
    names = [name or unnamed(place) for place, name in enumerate(names)]
    again = pd.Index(names).duplicated()
    return [f"{name} ({unnamed(place)})" if again[place] else name for place, name in enumerate(names)]


def as_index(column: ColumnKey) -> int | None:
    if isinstance(column, bool) or not isinstance(column, str | Integral):
        raise TypeError(f"a column is a name or an index, not {column!r}")
    return int(column) if re.fullmatch(r"-?\d{1,18}", str(column).strip(), re.ASCII) else None


def find(column: ColumnKey, names: Sequence[str] | pd.Index, by_index: bool = True) -> str:
    """The name that a user means. Letter case counts only where it tells two names apart."""
    index = as_index(column) if by_index else None
    if index is not None and -len(names) <= index < len(names):
        return names[index]
    if column in names:
        return str(column)
    alike = [name for name in names if name.strip().casefold() == str(column).strip().casefold()]
    if len(alike) != 1:
        raise ValueError(f"there is no column {column!r}: the {len(names):,} columns are {listed(names)}")
    return alike[0]


def several(columns: ColumnKey | Iterable[ColumnKey]) -> list[ColumnKey]:
    return list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]


def listed(values: Sequence[object] | pd.Index) -> str:
    shown = ", ".join(f"{value!r:.60}" for value in values[:_MOST_LISTED])
    return shown + (f" and {len(values) - _MOST_LISTED:,} more" if len(values) > _MOST_LISTED else "")
