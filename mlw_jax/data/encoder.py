"""From a user's columns to Boolean attributes with readable names."""

import dataclasses
import functools
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from mlw_jax._core import checks
from mlw_jax.data import columns, monomials, tables
from mlw_jax.data.columns import ColumnCode
from mlw_jax.data.levels import Levels
from mlw_jax.data.tables import ColumnKey, Factor, Features, Numbered
from mlw_jax.targets import MAX_LITERALS

MAX_BINS = 1_000


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Encoder:
    """Made by `Encoder.fit`. Call it on features to get a sparse Boolean matrix with `n` columns.

    The last attribute is always on (Lemma 2). A value that the encoder never saw sets no attribute.

    >>> encoder = Encoder.fit(pd.DataFrame({"sky": ["blue", "grey"], "wind": ["low", "low"]}))
    >>> encoder.names
    ['sky = blue', 'sky = grey', 'wind = low', 'true']
    >>> encoder(pd.DataFrame({"sky": ["red"], "wind": ["low"]})).toarray().astype(int).tolist()
    [[0, 0, 1, 1]]
    """

    _parts: tuple[ColumnCode | Levels, ...]  # one for each column of a table, or one for a whole matrix
    _negations: bool
    _conjunctions: tuple[monomials.Codes, ...]  # the codes of those of 2, 3 and more literals

    @staticmethod
    def fit(
        features: Features,
        *,
        bins: int = 10,
        words: ColumnKey | Iterable[ColumnKey] = (),
        negations: bool = False,
        conjunctions: int = 1,
    ) -> "Encoder":
        """The encoder of a DataFrame, or of an array or sparse matrix of 0s and 1s.

        Args:
            features: The training rows. By default a column gets an attribute for each of its values.
            bins: A column with more distinct numbers than this is cut at its quantiles, into so many bins.
            words: The columns of free text, which get an attribute for each word.
            negations: Whether to add the opposite of each attribute.
            conjunctions: Add every conjunction of up to so many attributes that holds in some row (Lemma 1).

        Returns:
            The encoder, which serves any later rows with these columns.
        """
        bins = checks.whole("bins", bins, 2, MAX_BINS)
        words = tables.several(words)
        size = checks.whole("conjunctions", conjunctions, 1, MAX_LITERALS)
        parts: tuple[ColumnCode | Levels, ...]
        if isinstance(features, pd.DataFrame):
            parts = _fit_columns(features, bins, words)
        elif words:
            raise ValueError("words are found in the columns of a table, and these features are a matrix")
        else:
            parts = (Levels.fit(features, bins),)
        encoder = Encoder(parts, checks.flag("negations", negations), ())
        if size > 1:
            literals = encoder._literals(features)
            # The largest size is the likeliest to be refused, so it comes first.
            found = [monomials.occurring(literals, k) for k in range(size, 1, -1)]
            encoder = dataclasses.replace(encoder, _conjunctions=tuple(reversed(found)))
        checks.whole("the number of attributes", encoder.n, 1, checks.MAX_WIDTH)
        return encoder

    def __call__(self, features: Features) -> sparse.csr_array:
        literals = self._literals(features)
        by_size = enumerate(self._conjunctions, 2)
        products = [monomials.conjunctions(literals, size, known) for size, known in by_size]
        constant = sparse.csr_array(np.ones((literals.shape[0], 1), bool))
        return sparse.hstack([literals, *products, constant], format="csr")

    @property
    def n(self) -> int:
        """The number of attributes."""
        return len(self._literal_names) + sum(map(len, self._conjunctions)) + 1

    @functools.cached_property
    def names(self) -> list[str]:
        """Of the attributes, in the user's own column names."""
        names = self._literal_names
        products = [
            " and ".join(names[member] for member in members)
            for k, codes in enumerate(self._conjunctions, 2)
            for members in monomials.members(codes, k, len(names)).tolist()
        ]
        return [*names, *products, "true"]

    @property
    def columns(self) -> list[str]:
        """Those that a table must have. The encoder of a matrix has none."""
        return [part.column for part in self._parts if not isinstance(part, Levels)]

    @property
    def _numeric_columns(self) -> list[str]:
        return [part.column for part in self._parts if not isinstance(part, Levels) and part.has_numbers()]

    @property
    def _cuts_a_matrix(self) -> bool:
        """Whether it was fitted to a matrix with other numbers than 0 and 1."""
        return isinstance(self._parts[0], Levels) and bool(self._parts[0].cuts)

    def _starts_with_header(self, frame: pd.DataFrame) -> bool:
        """Whether the first row has no value that the encoder knows, where the second has some."""
        plain = dataclasses.replace(self, _negations=False)
        has_known_values = np.diff(plain._literals(frame[:2]).indptr) > 0
        return has_known_values.tolist() == [False, True]

    def __repr__(self) -> str:
        return f"<Encoder of {self.n:,} attributes>"

    @functools.cached_property
    def _literal_names(self) -> list[str]:
        names = [name for part in self._parts for name in part.names()]
        if self._negations:
            names += [f"not ({name})" if " " in name else f"not {name}" for name in names]
        return names

    def _literals(self, features: Features) -> sparse.csr_array:
        if isinstance(self._parts[0], Levels):
            xs = self._parts[0].encode(features)
        else:
            frame = self._frame(features)
            blocks = [_encoded(frame, part) for part in self._parts if not isinstance(part, Levels)]
            xs = sparse.hstack(blocks, format="csr")
        return monomials.with_negations(xs) if self._negations else xs

    def _frame(self, features: Features) -> pd.DataFrame:
        if isinstance(features, pd.DataFrame):
            return tables.named(features)
        if isinstance(features, Numbered) or np.shape(features)[1:] != (len(self._parts),):
            raise ValueError(f"features must be a table with the columns {tables.listed(self.columns)}")
        cells = features.toarray() if hasattr(features, "toarray") else features
        return pd.DataFrame(cells, columns=self.columns)


def _fit_columns(features: pd.DataFrame, bins: int, words: list[ColumnKey]) -> tuple[ColumnCode, ...]:
    if features.empty:
        raise ValueError(f"features must have rows and columns, but have shape {features.shape}")
    frame, layout = tables.named(features), tables.layout(features)
    in_the_file = layout.get("columns") or list(frame.columns)
    free_text = {tables.find(column, in_the_file) for column in words}
    if absent := free_text - set(frame.columns):
        raise ValueError(f"words are asked of {min(absent)!r}, which is the label or is dropped")
    if layout.get("format") == "text":
        free_text.add("text")
    return tuple(columns.fit(name, Factor.of(frame[name]), bins, name in free_text) for name in frame.columns)


def _encoded(frame: pd.DataFrame, code: ColumnCode) -> sparse.csr_array:
    """Each distinct value is encoded once."""
    cells = Factor.of(frame[tables.find(code.column, frame.columns, by_index=False)])
    return sparse.csr_array(code.encode(cells))[cells.codes]
