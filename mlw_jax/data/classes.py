"""The user's labels, and the 0 and 1 that learners see."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mlw_jax.arrays import Flags
from mlw_jax.data import tables
from mlw_jax.data.tables import Cells


class Classes(NamedTuple):
    """With `rest`, every label but the positive one is negative, and `negative` is only a name for them."""

    negative: Any
    positive: Any
    rest: bool

    @staticmethod
    def of(labels: Any, positive: Any = None) -> "Classes":
        """Of two classes, the positive one is by default the later in sorted order."""
        cells = _cells(labels)
        spellings: dict[tuple[float, str], Any] = {}
        for place in np.argsort(-np.bincount(cells.codes), kind="stable"):
            value = cells.values[place]
            value = value.item() if isinstance(value, np.generic) else value
            if (usual := spellings.setdefault(_key(value), value)) != value:
                warnings.warn(f"the labels {usual!r} and {value!r} are taken for one class", stacklevel=3)
        keys = sorted(spellings)
        found = tables.listed([spellings[key] for key in keys])
        if positive is None and len(keys) == 1:
            raise ValueError(f"every row has the label {found}, so there is only one class")
        if positive is None and len(keys) > 2:
            raise ValueError(f"there are {len(keys):,} classes, so say which is positive: {found}")
        chosen = keys[-1] if positive is None else _key(positive)
        if chosen not in keys:
            raise ValueError(f"no row has the positive label {positive!r}: the labels are {found}")
        if len(keys) != 2:
            return Classes(f"not {spellings[chosen]}", spellings[chosen], rest=True)
        return Classes(spellings[keys[keys[0] == chosen]], spellings[chosen], rest=False)

    def encode(self, labels: Any, rows: int) -> Flags:
        cells = _cells(labels)
        if len(cells.codes) != rows:
            raise ValueError(f"there are {rows:,} rows, but {len(cells.codes):,} labels")
        known = _key(self.negative), _key(self.positive)
        for place, value in enumerate(cells.values):
            if _key(value) not in known and not self.rest:
                raise ValueError(
                    f"row {np.argmax(cells.codes == place) + 1:,} has the label {value!r}, "
                    f"but the model knows only {self.negative!r} and {self.positive!r}"
                )
        return np.array([_key(value) == known[1] for value in cells.values], bool)[cells.codes]

    def decode(self, ys: ArrayLike) -> NDArray[Any]:
        return np.array([self.negative, self.positive], object if self.rest else None)[np.asarray(ys, int)]


def _cells(labels: Any) -> Cells:
    if np.ndim(labels) != 1 or not len(labels):
        shape = np.shape(labels)
        raise ValueError(f"labels must be one value a row, for at least one row, not of shape {shape}")
    column = labels if isinstance(labels, pd.Series) else pd.Series(np.asarray(labels), name="labels")
    cells = Cells.of(column)
    if "" in (texts := cells.texts()):
        raise ValueError(f"row {np.argmax(cells.codes == texts.index('')) + 1:,} has no label")
    return cells


def _key(label: Any) -> tuple[float, str]:
    """The same for 1, "+1" and "1.0", and for "Yes" and "yes"."""
    text = str(label).strip().casefold()
    return (np.inf, text) if (number := tables.number_or_flag(text)) is None else (number, "")
