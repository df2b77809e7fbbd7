"""The attributes of one column of a table. Each kind is plain data, so that a model can save it."""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from mlw_jax._core.arrays import Flags, Floats, Integers
from mlw_jax.data import tables
from mlw_jax.data.tables import Factor, number_or_flag

_WORD = re.compile(r"[A-Za-z0-9]+")
_LIKE_A_NUMBER = re.compile(r"[-+$€£]* ?\d[\d.,' ]*[%€]?")
_DRESSED_NUMBER = re.compile(r"[-+$€£(]*\s?(\d+|[1-9]\d{0,2}([.,'\s]\d{3})+)([.,\uff0e]\d+)?\s?[-%€)]?")
_MOST_MARKERS = 5  # texts such as ? and NA, in a column of numbers


class Categories(NamedTuple):
    """An attribute for each value."""

    column: str
    values: list[str]

    def names(self) -> list[str]:
        return [f"{self.column} = {value}" if value else f"{self.column} is empty" for value in self.values]

    def has_numbers(self) -> bool:
        """Whether some values are numbers, and none is a code with a number's marks, such as `1,2`."""
        like_numbers = [value for value in self.values if _LIKE_A_NUMBER.fullmatch(value)]
        return bool(like_numbers) and all(map(tables.NUMBER.fullmatch, like_numbers))

    def encode(self, cells: Factor, warn: bool = True) -> sparse.csr_array:
        """A row for each distinct cell. A number in a new spelling, such as 1.0 or TRUE for 1, is not new."""
        texts = cells.texts()
        places = pd.Index(self.values, dtype=object).get_indexer(pd.Index(texts, dtype=object))
        if (places < 0).any():
            numbers = {number_or_flag(value): place for place, value in enumerate(self.values)}
            numbers.pop(None, None)
            places = np.where(places < 0, [numbers.get(number_or_flag(text), -1) for text in texts], places)
        unseen = places[cells.codes] < 0
        if warn and len(unseen) >= 5 and unseen.mean() > 0.5:
            example = texts[cells.codes[unseen.argmax()]]
            message = f"most values of {self.column!r}, such as {example!r}, are new and so set no attribute"
            warnings.warn(f"{message}. The encoder knows {tables.listed(self.values[:5])}", stacklevel=2)
        return _rows(places[places >= 0], places >= 0, len(self.values))


class Thresholds(NamedTuple):
    """An attribute for each side of each cut, since the learners' lists are monotone, and for each marker."""

    column: str
    cuts: list[float]
    markers: list[str]

    def names(self) -> list[str]:
        sides = [f"{self.column} {side} {cut:.15g}" for side in ("<=", ">") for cut in self.cuts]
        return sides + Categories(self.column, self.markers).names()

    def has_numbers(self) -> bool:
        return True

    def encode(self, cells: Factor) -> sparse.csr_array:
        numbers = cells.numbers()[:, None]
        texts = cells._replace(values=cells.values[np.isnan(numbers[:, 0])]).texts()
        _refuse_dressed_numbers(self.column, [text for text in texts if text not in self.markers])
        sides = sparse.csr_array(np.hstack([numbers <= self.cuts, numbers > self.cuts]))
        markers = Categories(self.column, self.markers)
        return sparse.hstack([sides, markers.encode(cells, warn=False)]) if self.markers else sides


class Words(NamedTuple):
    """An attribute for each run of the letters A to Z and digits, in lower case."""

    column: str
    words: list[str]

    def names(self) -> list[str]:
        return [f'{self.column} has "{word}"' for word in self.words]

    def has_numbers(self) -> bool:
        return False

    def encode(self, cells: Factor) -> sparse.csr_array:
        places = {word: place for place, word in enumerate(self.words)}
        rows = [sorted(places[word] for word in _words(text) if word in places) for text in cells.texts()]
        return _rows([place for row in rows for place in row], list(map(len, rows)), len(self.words))


ColumnCode = Categories | Thresholds | Words


def fit(column: str, cells: Factor, bins: int, words: bool) -> ColumnCode:
    if words:
        found = {word for text in cells.texts() for word in _words(text)}
        if not found:
            warnings.warn(f"{column!r} has no words of the letters A to Z and digits", stacklevel=2)
        return Words(column, sorted(found))
    numbers = cells.numbers()
    missing = np.isnan(numbers)
    texts = cells._replace(values=cells.values[missing]).texts()
    markers = [text for text in texts if not _DRESSED_NUMBER.fullmatch(text)]
    if len(numbers) - len(markers) > bins and len(markers) <= _MOST_MARKERS:
        _refuse_dressed_numbers(column, texts)
    _warn_of_identifiers(column, cells, numbers)
    distinct = np.unique(numbers[~missing])
    _warn_of_odd_cells(column, cells, missing)
    if len(distinct) > bins and len(markers) <= _MOST_MARKERS:
        cuts = np.nanquantile(numbers[cells.codes], np.arange(1, bins) / bins, method="lower")
        return Thresholds(column, np.unique(np.minimum(cuts, distinct[-2])).tolist(), sorted(set(markers)))
    values = sorted(set(cells.texts()))
    _warn_of_twins(column, values)
    if sum(bool(_LIKE_A_NUMBER.fullmatch(value)) for value in values) > max(bins, 0.9 * len(values)):
        example = next(value for value in values[::-1] if np.isnan(tables.number(value)))
        message = f"{column!r} is taken for {len(values):,} categories, since {example!r} is no plain number"
        warnings.warn(message, stacklevel=2)
    return Categories(column, values)


def _refuse_dressed_numbers(column: str, texts: list[str]) -> None:
    """In a column that is cut at its quantiles, 1,200 or 5% would fall on no side of any cut."""
    for text in filter(_DRESSED_NUMBER.fullmatch, texts):
        raise ValueError(
            f"{column!r} holds the number {text!r}, which has a unit, or marks that are not read. "
            "Write its numbers as in 1200 or -1.2, or drop it"
        )


def _warn_of_twins(column: str, values: list[str]) -> None:
    """Values are compared as they are written, since `a` and `A` are different codes in some tables."""
    seen: dict[str, str] = {}
    for value in values:
        twin = seen.setdefault(tables.loosely(value) or value, value)
        if twin != value:
            message = f"{column!r} has both {twin!a} and {value!a}, which count as different values"
            return warnings.warn(message, stacklevel=2)


def _warn_of_odd_cells(column: str, cells: Factor, not_numbers: Flags) -> None:
    """A text in one row among numbers is likely to be a slip, as in 1O. A category recurs."""
    if not 0 < not_numbers.sum() <= _MOST_MARKERS or (~not_numbers)[cells.codes].mean() < 0.75:
        return
    texts = cells.texts()
    for place in np.flatnonzero(not_numbers & (cells.counts() == 1)):
        if not tables.looks_missing(texts[place]):
            where = f"{texts[place]!r:.60} in row {cells.first_row(place):,}"
            message = f"{column!r} holds numbers, but {where} is none, and counts as a category"
            return warnings.warn(message, stacklevel=2)


def _warn_of_identifiers(column: str, cells: Factor, numbers: Floats) -> None:
    rows = len(cells.codes)
    if rows < 10 or len(numbers) < 0.95 * rows:
        return
    if np.isnan(numbers).sum() > _MOST_MARKERS:
        advice = "drop it, or ask for its words if it is free text"
    elif (numbers % 1 == 0).all() and (
        np.ptp(numbers) < 2 * rows
        or (np.diff(numbers) > 0).all()
        or re.search(r"(\b|_)(?i:id)\b|[a-z]I[dD]\b", column)
    ):
        advice = "drop it, unless its order means something"
    else:
        return
    message = f"{column!r} looks like identifiers, with {len(numbers):,} values in {rows:,} rows: {advice}"
    warnings.warn(message, stacklevel=2)


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}


def _rows(attributes: Integers | list[int], lengths: ArrayLike, width: int) -> sparse.csr_array:
    starts = np.append(0, np.cumsum(lengths)).astype(np.int32)
    parts = np.ones(len(attributes), bool), np.asarray(attributes, np.int32), starts
    return sparse.csr_array(parts, (len(starts) - 1, width))
