"""The attributes of a sparse matrix. A zero sets none, so the rows stay sparse."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from mlw_jax._core import checks
from mlw_jax._core.arrays import Floats
from mlw_jax.data.monomials import from_entries
from mlw_jax.data.tables import Features, Numbered
from mlw_jax.engines.sparse import checked


class Levels(NamedTuple):
    """A column of 0s and 1s is one attribute. Another has `x >= cut` or, below 0, `x <= cut` for each cut."""

    first: int
    width: int
    cuts: list[tuple[int, list[float]]]  # of those other columns

    @staticmethod
    def fit(features: Features, bins: int) -> "Levels":
        table = numbered(features)
        other = np.unique(table.matrix.indices[(table.matrix.data != 1) & (table.matrix.data != 0)])
        columns = table.matrix[:, other].tocsc()
        values = np.split(columns.data, columns.indptr[1:-1])
        cuts = [(column, _cuts(values[place], bins)) for place, column in enumerate(other.tolist())]
        return Levels(table.first, table.shape[1], cuts)

    def counts(self) -> NDArray[np.int32]:
        """The number of attributes of each column."""
        counts = np.ones(self.width, np.int32)
        counts[[column for column, _ in self.cuts]] = [len(cuts) for _, cuts in self.cuts]
        return counts

    def names(self) -> list[str]:
        cuts = dict(self.cuts)
        names = []
        for column in range(self.width):
            name = f"x{self.first + column}"
            if column in cuts:
                names += [f"{name} {'>=' if cut > 0 else '<='} {cut:.15g}" for cut in cuts[column]]
            else:
                names.append(name)
        return names

    def encode(self, features: Features) -> sparse.csr_array:
        bare = not isinstance(features, Numbered)
        if self.cuts and sparse.issparse(features):  # which may then hold any numbers
            features = Numbered(sparse.csr_array(features))
        table = numbered(features)
        if bare and table.shape[1] != self.width:
            raise ValueError(f"features have {table.shape[1]:,} columns, but the encoder has {self.width:,}")
        shift = 0 if bare else table.first - self.first
        if table.matrix.dtype == bool and not (shift or self.cuts) and table.shape[1] == self.width:
            return table.matrix

        entries = table.matrix.tocoo()
        columns = entries.col + shift
        known = (columns >= 0) & (columns < self.width)
        rows, columns, values = entries.row[known], columns[known], entries.data[known]
        counts = self.counts()
        starts = counts.cumsum() - counts
        cuts = np.ones(counts.sum())  # of each attribute
        for column, own in self.cuts:
            cuts[starts[column] : starts[column] + len(own)] = own
        found = []
        for level in range(counts.max(initial=1)):
            cut = cuts.take(starts[columns] + level, mode="clip")
            on = (level < counts[columns]) & np.where(cut > 0, values >= cut, values <= cut)
            found.append(np.stack([rows[on], starts[columns[on]] + level]).astype(np.int32))
        return from_entries(found, (len(table), len(cuts)))


def numbered(features: Features) -> Numbered:
    """A bare array or matrix must hold only 0 and 1."""
    if isinstance(features, Numbered):
        bad = np.flatnonzero(~np.isfinite(features.matrix.data))
        if len(bad):
            row = np.searchsorted(features.matrix.indptr, bad[0], side="right")
            raise ValueError(f"row {row:,} has no finite x{features.first + features.matrix.indices[bad[0]]}")
        return features
    if sparse.issparse(features):
        return Numbered(checked("features", features))
    try:
        bits = checks.binary("features", features, ("rows", "n"))
    except ValueError as error:
        advice = "" if isinstance(features, pd.DataFrame) else ". Give other values as a DataFrame"
        raise ValueError(f"{error}{advice}") from None
    return Numbered(sparse.csr_array(bits))


def _cuts(values: Floats, bins: int) -> list[float]:
    cuts = []
    for sign in (-1, 1):
        sizes = np.sort(sign * values[sign * values > 0])
        if len(np.unique(sizes)) > bins:
            sizes = sizes[np.arange(bins) * len(sizes) // bins]
        cuts += (sign * np.unique(sizes)).tolist()
    return cuts
