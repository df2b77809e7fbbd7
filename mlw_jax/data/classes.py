"""The user's labels, and the numbers from 0 that learners see."""

import difflib
import re
import warnings
from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Integers
from mlw_jax.data import tables
from mlw_jax.data.tables import Factor, Labels

MAX_CLASSES = 1_000
# One letter, or a number with a needless 0: `a` and `A` may be two codes, and so may `1.1` and `1.10`.
_CODE = re.compile(r"[^\W\d]|0\d+|\d+\.\d*[1-9]0+")


_Key = tuple[float, str]
"""What the spellings of one label have in common. Numbers sort before words."""


class Classes(NamedTuple):
    """Of two `labels`, the first is negative. More are each learned against the rest.

    With `rest`, every label but the positive one is negative, and the first is only a name for them.
    """

    labels: tuple[Hashable, ...]
    rest: bool = False

    @staticmethod
    def of(labels: Labels, positive: Hashable = None, one_vs_rest: bool = False) -> "Classes":
        """Of two classes, the positive one is by default the later in sorted order."""
        if checks.flag("one_vs_rest", one_vs_rest) and positive is not None:
            raise ValueError("give either a positive label or one-vs-rest, not both")
        spellings, counts = _spellings(_cells(labels))
        keys = sorted(spellings)
        names = tuple(spellings[key] for key in keys)
        if positive is None:
            _check_classes(names, [counts[key] for key in keys], one_vs_rest)
            return Classes(names)

        chosen = _key(positive)
        if chosen not in keys:
            raise ValueError(
                f"no row has the positive label {positive!r}: the labels are {tables.listed(names)}"
            )
        if len(keys) != 2:
            return Classes.against_the_rest(spellings[chosen])
        return Classes(names if chosen == keys[1] else names[::-1])

    @staticmethod
    def against_the_rest(label: Hashable) -> "Classes":
        return Classes((f"not {label}", label), rest=True)

    @property
    def several(self) -> bool:
        return len(self.labels) > 2

    @property
    def positives(self) -> Integers:
        """The classes that have a learner."""
        return np.arange(0 if self.several else 1, len(self.labels))

    def encode(self, labels: Labels, rows: int) -> Integers:
        cells = _cells(labels)
        if len(cells.codes) != rows:
            raise ValueError(f"there are {rows:,} rows, but {len(cells.codes):,} labels")
        known = {_key(label): place for place, label in enumerate(self.labels)}
        if self.rest:
            self._check_rest(cells)
        otherwise = 0 if self.rest else -1
        places = np.array([known.get(_key(value), otherwise) for value in cells.values])[cells.codes]
        row = places.argmin()
        if places[row] < 0:
            names = tables.listed(self.labels) if self.several else " and ".join(map(repr, self.labels))
            label = cells.values[cells.codes[row]]
            raise ValueError(f"row {row + 1:,} has the label {label!r}, but the model knows only {names}")
        return places

    def decode(self, ys: ArrayLike) -> np.ndarray:
        return np.array(self.labels, object if self.rest else None)[np.asarray(ys, int)]

    def warn_of_doubtful(self, labels: Labels) -> None:
        """Of those that look missing, and those that look like a slip for a positive label."""
        cells = _cells(labels)
        counts: dict[str, int] = dict(zip(cells.texts(), cells.counts().tolist(), strict=True))
        positives = {_key(self.labels[place]): str(self.labels[place]) for place in self.positives}
        by_look = {tables.loosely(label): label for label in positives.values()}
        positive = str(self.labels[1])
        for text, count in counts.items():
            is_class = _key(text) in positives
            twin = by_look.get(tables.loosely(text))
            is_rare = 10 * count <= counts.get(positive, 0)
            if twin is None and self.rest and is_rare and _is_misspelt(text, positive):
                twin = positive
            if tables.looks_missing(text):
                role = "a class" if is_class else "negative"
                doubt = f"looks missing, and counts as {role}: remove those rows if their class is unknown"
            elif twin is not None and _key(twin) != _key(text):
                role = "a class of its own" if is_class else "negative"
                doubt = f"nearly equals {twin!r}, but counts as {role}"
            else:
                continue
            warnings.warn(f"the label {text!r} of {count:,} row(s) {doubt}", stacklevel=3)

    def _check_rest(self, cells: Factor) -> None:
        """No output tells the negative labels apart, so none may be unknown, or the positive one misspelt."""
        positive = str(self.labels[1])
        for code, text in enumerate(cells.texts()):
            if _key(text) == _key(positive):
                continue
            if tables.looks_missing(text):
                doubt = "looks missing. Remove such rows, or rename the label if it is a class"
            elif tables.loosely(text) == tables.loosely(positive):
                doubt = f"nearly equals the positive {positive!r}. Spell the two alike, or rename one"
            else:
                continue
            row = cells.first_row(code)
            raise ValueError(f"row {row:,} would count as negative, but its label {text!r} {doubt}")


def are_present(labels: Labels) -> Flags:
    """Which rows have a label, and not a blank or a placeholder such as `?`."""
    cells = Factor.of(pd.Series(labels))
    absent = [tables.looks_missing(text) for text in cells.texts()]
    return ~np.array(absent, bool)[cells.codes]


def check_apart(labels: np.ndarray) -> None:
    """For a caller who takes each of these distinct labels for a class."""
    seen: dict[_Key, Hashable] = {}
    for label in labels.tolist():
        twin = seen.setdefault(_key(label), label)
        if twin != label:
            raise _not_apart(twin, label)


def _check_classes(names: tuple[Hashable, ...], counts: list[int], one_vs_rest: bool) -> None:
    """Where the user has named no positive one."""
    if len(names) == 1:
        raise ValueError(f"every row has the label {tables.listed(names)}, so there is only one class")
    if len(names) > 2 and not one_vs_rest:
        raise ValueError(
            f"there are {len(names):,} classes, so say which is positive: {tables.listed(names)}. They have "
            f"{tables.listed(counts)} rows. To learn each against the rest, say "
            "--one-vs-rest to mlw learn (in Python, one_vs_rest=True)"
        )
    checks.whole("the number of classes", len(names), 2, MAX_CLASSES)
    if len(names) > 10 and 2 * len(names) > sum(counts):
        message = f"there are {len(names):,} classes in {sum(counts):,} rows: is the label a measurement?"
        warnings.warn(message, stacklevel=4)


def _not_apart(one: object, other: object) -> ValueError:
    return ValueError(f"the labels {one!r} and {other!r} count as one: merge them, or rename one")


def _is_misspelt(text: str, label: str) -> bool:
    words = tables.loosely(text), tables.loosely(label)
    return all(map(str.isalpha, words)) and difflib.SequenceMatcher(None, *words).ratio() >= 0.75


def _spellings(cells: Factor) -> tuple[dict[_Key, Hashable], Counter[_Key]]:
    """The commonest spelling of each class, and its number of rows."""
    spellings: dict[_Key, Hashable] = {}
    counts: Counter[_Key] = Counter()
    rows = cells.counts()
    for place in np.argsort(-rows, kind="stable"):
        value = cells.values[place]
        value = value.item() if isinstance(value, np.generic) else value
        key = _key(value)
        usual = spellings.setdefault(key, value)
        if usual != value:
            if _CODE.fullmatch(str(usual)) or _CODE.fullmatch(str(value)):
                raise _not_apart(usual, value)
            warnings.warn(f"the labels {usual!r} and {value!r} are taken for one class", stacklevel=4)
        counts[key] += int(rows[place])
    return spellings, counts


def _cells(labels: Labels) -> Factor:
    if np.ndim(labels) != 1 or not len(labels):
        shape = np.shape(labels)
        raise ValueError(f"labels must be one value a row, for at least one row, not of shape {shape}")
    column = labels if isinstance(labels, pd.Series) else pd.Series(np.asarray(labels), name="labels")
    cells = Factor.of(column)
    texts = cells.texts()
    if "" in texts:
        raise ValueError(f"row {cells.first_row(texts.index('')):,} has no label")
    return cells


def _key(label: Hashable) -> _Key:
    """The same for 1, "+1" and "1.0", and for "Yes" and "yes"."""
    text = str(label).strip().casefold()
    if re.fullmatch(r"[-+]?[0-9]{1,100}", text):  # a float would merge long codes
        return int(text), ""
    number = tables.number_or_flag(text)
    return (np.inf, text) if number is None else (number, "")
