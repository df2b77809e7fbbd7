"""Sets that need not be nested, so that a memory has a bit for each."""

import functools
from collections.abc import Hashable, Iterable, Mapping, MutableSequence
from typing import Any, TypeAlias

import numpy as np
from jax.typing import ArrayLike
from numpy.typing import NDArray

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Integers, Values
from mlw_jax._core.pytrees import static
from mlw_jax.graphs.base import SameArray, Walkable, look_up, namespace
from mlw_jax.walks.family import Family
from mlw_jax.walks.nested import Nested

MAX_SETS = 100_000
MAX_TABLE = 4 * 10**9
"""The most sets times vertices."""

AnySets: TypeAlias = Family | Mapping[Any, int] | Iterable[Iterable[Hashable]] | Flags
"""As users give them: a family, the level of each vertex, the vertices of each set, or a table of flags."""


class Sets(Family):
    """Any sets of vertices, A_0, A_1, ..., which need not be nested.

    For concepts with a table of `predictions`, the paper's sets are `Sets(predictions == labels)`.

    Args:
        table: Flags of shape `(sets, vertices)`, true where the set holds the vertex, for up to 100,000 sets.

    >>> Sets([[True, False, False], [True, True, True]])
    Sets(2 sets of 3 vertices)
    """

    count: int = static()
    _lacking: NDArray[np.uint8]  # a row of bytes for each vertex, whose bit v says that A_v lacks it

    def __init__(self, table: Values) -> None:
        flags = checks.binary("table", table, ("sets", "vertices"))
        self._set(count=_checked_count(*flags.shape), _lacking=_pack(~flags.T))

    @staticmethod
    def of(graph: Walkable, lists: Iterable[Iterable[Hashable]]) -> "Sets":
        """Make sets from lists of their vertices.

        Args:
            graph: The graph that has those vertices.
            lists: A list of vertices for each set, in order.

        Returns:
            The sets.
        """
        lists = list(lists)
        count = _checked_count(len(lists), graph.size)
        outside = np.tile(_pack(np.ones(count, bool)), (graph.size, 1))
        number = functools.cache(lambda vertex: graph.number(vertex, "in sets, vertex"))
        for v, members in enumerate(lists):
            if isinstance(members, str) or not isinstance(members, Iterable):
                advice = "for levels, use Nested(levels)"
                raise TypeError(f"sets must be lists of vertices, but set {v} is {members!r}: {advice}")
            members = members.tolist() if hasattr(members, "tolist") else members
            numbers = [
                number(tuple(member) if isinstance(member, MutableSequence) else member) for member in members
            ]
            outside[numbers, v // 8] &= 255 - 2 ** (v % 8)
        return Sets._packed(count, outside.reshape(*graph.shape, -1))

    def table(self) -> Flags:
        """The flags, as the constructor takes them."""
        return np.unpackbits(self._rows(), axis=1, count=self.count, bitorder="little").T == 0

    def _blank(self) -> Integers:
        return ~_pack(np.ones(self.count, bool))

    def _keep(self, memory: SameArray, vertex: SameArray, inside: ArrayLike = True) -> SameArray:
        xp = namespace(vertex)
        outside = self._outside(vertex)
        after = memory | xp.where(inside, outside, ~outside)
        return xp.where((after == 255).all(axis=-1, keepdims=True), memory, after)

    def _first(self, memory: SameArray) -> SameArray:
        xp = namespace(memory)
        place = xp.argmax(memory != 255, axis=-1, keepdims=True)
        byte = xp.take_along_axis(memory, place, axis=-1)
        trailing_ones = xp.bitwise_count(byte & ~(byte + 1))
        return (8 * place.astype(np.int32) + trailing_ones.astype(np.int32))[..., 0]

    def _holds(self, memory: SameArray, vertex: SameArray) -> SameArray:
        v = self._first(memory)[..., None]
        byte = namespace(vertex).take_along_axis(self._outside(vertex), v // 8, axis=-1)
        return (byte.astype(np.int32) >> v % 8 & 1)[..., 0] == 0

    def _on(self, graph: Walkable) -> Family:
        """Cut after the first set that covers the graph, and as levels if they turn out to be nested."""
        rows = self._rows()
        if len(rows) != graph.size:
            raise ValueError(f"sets are for {len(rows):,} vertices, but {graph} has {graph.size:,}")
        reached = graph._reachable()
        lacking = np.bitwise_or.reduce(rows[reached], axis=0) | self._blank()
        if (lacking == 255).all():
            missed = np.flatnonzero(reached & (rows[:, -1] >> (self.count - 1) % 8 & 1 == 1))[0]
            raise ValueError(
                "none of the sets covers the graph, as the target's must: "
                f"the last one lacks vertex {graph.name(int(missed))!r} (a table of flags must be bool)"
            )
        count = int(self._first(lacking)) + 1
        kept = _pack(np.ones(count, bool))
        rows = np.where(reached[:, None], rows[:, : len(kept)] & kept, 0)
        levels = self._first(rows)
        if np.array_equal(levels, np.bitwise_count(rows).sum(axis=1)):
            return Nested(levels)._on(graph)
        return Sets._packed(count, rows.reshape(*graph.shape, -1))

    def _graph_shape(self) -> tuple[int, ...]:
        return self._lacking.shape[:-1]

    @staticmethod
    def _packed(count: int, outside: NDArray[np.uint8]) -> "Sets":
        sets = object.__new__(Sets)
        sets._set(count=count, _lacking=outside)
        return sets

    def _rows(self) -> NDArray[np.uint8]:
        return self._lacking.reshape(-1, self._lacking.shape[-1])

    def _outside(self, vertex: SameArray) -> SameArray:
        return look_up(self._lacking, vertex, self._lacking.ndim - 1)

    def __repr__(self) -> str:
        return f"Sets({self.count} sets of {len(self._rows())} vertices)"


def as_family(graph: Walkable, sets: Any) -> Family:
    """From `AnySets`, checked against the graph."""
    if isinstance(sets, Mapping):
        levels = np.zeros(len(graph._every_vertex()))
        numbers = [graph.number(vertex, "in sets, vertex") for vertex in sets]
        missing = np.setdiff1d(np.flatnonzero(graph._reachable()), numbers)
        if len(missing):
            raise ValueError(f"sets gives no level for vertex {graph.name(int(missing[0]))!r}")
        levels[numbers] = list(sets.values())
        sets = Nested(levels)
    elif getattr(sets, "dtype", None) == np.bool_:
        sets = Sets(sets)
    elif isinstance(sets, Iterable) and not isinstance(sets, str):
        sets = Sets.of(graph, sets)
    if not isinstance(sets, Family):
        raise TypeError(f"sets must be Nested(levels) or a list of lists of vertices, not {sets!r:.60}")
    return sets._on(graph)


def _pack(flags: Flags) -> NDArray[np.uint8]:
    return np.packbits(flags, axis=-1, bitorder="little")


def _checked_count(sets: int, vertices: int) -> int:
    checks.whole("the number of sets times the number of vertices", sets * vertices, 0, MAX_TABLE)
    return checks.whole("the number of sets", sets, 1, MAX_SETS)
