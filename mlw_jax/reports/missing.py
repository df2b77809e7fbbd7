"""What a report says of the runs that an unfinished sweep lacks."""

import itertools
import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from mlw_jax._core.arrays import Integers
from mlw_jax.reports.labels import described
from mlw_jax.sweeps.planned import cells
from mlw_jax.sweeps.unfinished import Unfinished

NOTICE = "mlw_jax.notice"
"""The key in the `attrs` of a report's table of the text that says what is missing."""

_MOST_EMPTY, _MOST_NAMED = 1000, 8


class Missing:
    """The runs that should have a value in `column`, and are not there, in groups that agree in `keys`."""

    def __init__(self, runs: pd.DataFrame, keys: Sequence[str], column: str) -> None:
        self._runs = runs
        self._keys = list(keys)
        self._column = column
        self._unfinished = Unfinished.carried_by(runs)
        self.total = sum(gap.weight * gap.size for gap in self._unfinished.lacking(column))

    def of(self, groups: pd.DataFrame) -> Integers:
        """How many each lacks. A group is given by its values in some columns."""
        return self._unfinished.counts(groups, self._column)

    def empty_groups(self) -> pd.DataFrame:
        """The keys of the first groups that have no run at all."""
        present = self._present()
        seen: dict[tuple[str, ...], set[tuple[object, ...]]] = {}

        def is_new(group: dict[str, object]) -> bool:
            if tuple(group) not in seen:
                seen[tuple(group)] = set(cells(present[list(group)]))
            return tuple(group.values()) not in seen[tuple(group)]

        awaited = self._unfinished.groups(self._keys, self._column)
        found = list(itertools.islice(filter(is_new, awaited), _MOST_EMPTY))
        groups = pd.DataFrame(found, columns=self._keys, dtype=object).drop_duplicates()
        return groups[self.of(groups) > 0]

    def announce(self) -> str:
        """Warn, and return the text, which is empty if nothing is missing."""
        if not self.total:
            return ""
        named = []
        for groups in (self._present(), self.empty_groups()) if self._keys else ():
            pairs = zip(groups.to_dict("records"), self.of(groups), strict=True)
            named += [(group, count) for group, count in pairs if count]
        shares = [f"{count:,} with {_described(group)}" for group, count in named[:_MOST_NAMED]]
        if len(named) > _MOST_NAMED:
            shares.append("the rest in other groups")
        which = f" ({'; '.join(shares)})" if shares else ""
        notice = (
            f"The sweep is unfinished: {self.total:,} runs are missing{which}. Short runs end first, so a "
            "group that lacks some may look too good, and has no interval or verdict. "
            "Sweep again to finish it."
        )
        warnings.warn(notice, RuntimeWarning, stacklevel=3)
        return notice

    def _present(self) -> pd.DataFrame:
        return self._runs[self._keys].drop_duplicates()


def _described(group: dict[Hashable, Any]) -> str:
    stated = [key for key, value in group.items() if not pd.isna(value)]
    return described({str(key): group[key] for key in stated or group})
