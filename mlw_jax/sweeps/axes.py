"""The axes of a grid: their distinct members, and which learners meet which targets."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Integers
from mlw_jax._core.authorship import is_built_in
from mlw_jax._core.capabilities import offers
from mlw_jax._core.freshness import source_of_part
from mlw_jax._core.protocols import Learner, Target
from mlw_jax.learners.depths import OF_TARGET, depth_needed
from mlw_jax.sweeps import results
from mlw_jax.sweeps.parameters import Row

MAX_AXIS = 100_000
ANY_DEPTH = 0

Entry = TypeVar("Entry", covariant=True)
Given = TypeVar("Given")


class Axis(NamedTuple, Generic[Entry]):
    """Distinct members, and a row of the results' columns for each."""

    members: Sequence[Entry]
    columns: pa.Table

    @staticmethod
    def of(name: str, members: Iterable[Given], describe: Callable[[Given], Row]) -> "Axis[Given]":
        axis, _ = _placed(name, members, describe)
        return axis

    def find(self, rows: pa.Table) -> Integers:
        """The member that each row was run with, or -1."""

        def codes(table: pa.Table) -> pd.MultiIndex:
            names = results.identity(self.columns.column_names)
            kinds = {name: rows[name].type for name in names}  # a column of blanks has none of its own
            found = (
                pc.index_in(table[name].cast(kind), self.columns[name].cast(kind))
                for name, kind in kinds.items()
            )
            return pd.MultiIndex.from_arrays([column.fill_null(-1).to_numpy() for column in found])

        return codes(self.columns).get_indexer(codes(rows))


def _placed(
    name: str, members: Iterable[Given], describe: Callable[[Given], Row]
) -> tuple[Axis[Given], list[int]]:
    """An axis, and the place that each of those given has on it."""
    distinct: dict[tuple[tuple[str, object], ...], tuple[int, Given]] = {}
    places = []
    for member in members:
        row = tuple(describe(member).items())
        place, first = distinct.setdefault(row, (len(distinct), member))
        places.append(place)
        if first is not member and not _are_alike(first, member):
            raise ValueError(
                f"{name} has two kinds with the same name and parameters: {dict(row)}. "
                "Give each class and each function a name of its own"
            )
    columns = _table(name, list(map(dict, distinct)))
    return Axis([member for _, member in distinct.values()], columns), places


def _table(name: str, rows: list[Row]) -> pa.Table:
    columns = {}
    for key in dict.fromkeys(key for row in rows for key in row):
        kind = results.SCHEMA.field(key).type if key in results.SCHEMA.names else None
        try:
            columns[key] = pa.array([row.get(key) for row in rows], kind)
        except (pa.ArrowException, OverflowError) as error:
            raise TypeError(f"{name} have values of {key} that do not fit one column: {error}") from None
    return pa.table(columns)


def _are_alike(one: object, other: object) -> bool:
    """Of two with the same columns. Those of a user's part may leave out a leaf, and only name a function."""
    if type(one) is not type(other) or (is_built_in(one) and is_built_in(other)):
        return type(one) is type(other)
    ours, theirs = jax.tree.leaves(one), jax.tree.leaves(other)
    same_leaves = len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs))
    return same_leaves and source_of_part(one) == source_of_part(other)


class Pairing:
    """Which learners meet which targets.

    One whose depth is "target" stands for a learner of each depth, which meets only the targets of that
    depth. Those share one slot among the tickets, so no room is kept for the pairs that never meet. A learner
    that is also given with its own depth meets every target once.
    """

    def __init__(
        self, learners: Sequence[Any], targets: Sequence[Target], describe: Callable[[Learner], Row]
    ) -> None:
        for one in learners:
            checks.provides("learner", one)  # refuses a class, which would seem to await a depth
        awaiting = [one for one in learners if offers(one, "awaits_depth")]
        self._of_targets = np.array([depth_needed(one) if awaiting else ANY_DEPTH for one in targets])
        depths = sorted(set(self._of_targets.tolist()))
        checks.whole("the number of learners at all depths", len(awaiting) * len(depths), 0, MAX_AXIS)

        plain = [one for one in learners if not offers(one, "awaits_depth")]
        made = [one.with_depth(depth) for one in awaiting for depth in depths]
        self.learners, places = _placed("learners", plain + made, describe)
        self._plain = len(set(places[: len(plain)]))  # they come first, and each has the slot of its place
        self._made = np.unique(np.array(places[len(plain) :], int).reshape(-1, len(depths)), axis=0)
        self._column = np.searchsorted(depths, self._of_targets)  # of `_made`, which has a row a slot
        self.size = self._plain + len(self._made)

        self._slots = np.arange(len(self.learners.members))
        self.depths = np.full(len(self._slots), ANY_DEPTH)
        """For each learner, that of the targets which it meets."""
        rows, columns = np.nonzero(self._made >= self._plain)
        self._slots[self._made[rows, columns]] = self._plain + rows
        self.depths[self._made[rows, columns]] = np.array(depths)[columns]

    def meet(self, learners: Integers | np.integer, targets: Integers) -> Flags:
        """Whether those at these places do."""
        return (self.depths[learners] == ANY_DEPTH) | (self.depths[learners] == self._of_targets[targets])

    def slot(self, learners: Integers) -> Integers:
        return self._slots[learners]

    def learner(self, slots: Integers, targets: Integers) -> Integers:
        """The place of the one that each slot holds for its target."""
        if not len(self._made):
            return slots
        made = self._made[np.maximum(slots - self._plain, 0), self._column[targets]]
        return np.where(slots < self._plain, slots, made)

    def declared(self) -> list[Row]:
        """The columns of each slot."""
        rows = self.learners.columns.to_pylist()
        return rows[: self._plain] + [rows[place] | {"depth": OF_TARGET} for place in self._made[:, 0]]
