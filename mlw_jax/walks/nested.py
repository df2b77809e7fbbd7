"""Sets that are given by levels, so that a memory is the highest level so far."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial
from jax.typing import ArrayLike

from mlw_jax._core import checks, display
from mlw_jax._core.arrays import AnyArray, Integers, Values
from mlw_jax.graphs.base import MAX_VERTICES, SameArray, Walkable, check_graph, look_up, namespace
from mlw_jax.walks.family import Family

MAX_LEVEL = 2**31 - 1


class Nested(Family):
    """Increasing sets of vertices: A_v holds those whose level is at most v, for v = 0, 1, ...

    Args:
        levels: A whole number from 0 for each vertex, in the order of their numbers. For a graph too large to
            list, it may be a function that works on arrays of vertices, both NumPy's and JAX's. A level that
            the function gives below 0 counts as 0.

    >>> from mlw_jax.walks import Line, expected_records
    >>> expected_records(Line(3), Nested([0, 1, 2]), start=0, steps=2).mean
    1.5
    """

    levels: Any  # an array or a function, and in `Lexicographic` a `Nested` for each factor

    def __init__(self, levels: Values | Callable[..., AnyArray]) -> None:
        if callable(levels):
            levels = levels if isinstance(levels, Partial) else Partial(levels)
        elif not checks.is_traced(levels):
            levels = _checked_levels(levels)
        self._set(levels=levels)

    @staticmethod
    def balls(graph: Walkable, centre: object) -> "Nested":
        """Make the balls around a vertex.

        Args:
            graph: The graph in which distances are measured.
            centre: One of its vertices.

        Returns:
            The sets in which A_v holds the vertices that are at most v edges from `centre`.
        """
        return Nested(check_graph(graph).distance_from(graph.number(centre, "centre")))

    def level(self, vertex: SameArray) -> SameArray:
        """The level of a vertex, or of each of an array of them."""
        levels = self.levels
        found = levels(vertex) if callable(levels) else look_up(levels, vertex, levels.ndim)
        return namespace(vertex).asarray(found, np.int32)

    def _blank(self) -> Integers:
        return np.zeros(1, np.int32)

    def _keep(self, memory: SameArray, vertex: SameArray, inside: ArrayLike = True) -> SameArray:
        xp = namespace(vertex)
        return xp.maximum(memory, xp.where(inside, self._signature(vertex), 0))

    def _first(self, memory: SameArray) -> SameArray:
        return memory[..., 0]

    def _holds(self, memory: SameArray, vertex: SameArray) -> SameArray:
        return namespace(vertex).all(self._signature(vertex) <= memory, axis=-1)

    def _on(self, graph: Walkable) -> "Nested":
        if callable(self.levels):
            found = jax.eval_shape(lambda vertices: self.levels(vertices), graph.vertices(np.zeros(7, int)))
            if np.shape(found) != (7,) or found.dtype.kind not in "iub":
                raise TypeError("levels must give an integer for each of an array of vertices")
            return self
        if self.levels.shape not in ((graph.size,), graph.shape):
            raise ValueError(f"levels has shape {self.levels.shape}, but {graph} has {graph.size:,} vertices")
        return Nested(self.levels.reshape(graph.shape))

    def _graph_shape(self) -> tuple[int, ...]:
        return getattr(self.levels, "shape", ())

    def _signature(self, vertex: SameArray) -> SameArray:
        return self.level(vertex)[..., None]

    def __repr__(self) -> str:
        levels = "<a function>" if callable(self.levels) else display.summary(self.levels)
        return f"{type(self).__name__}(levels={levels})"


class Lexicographic(Nested):
    """For a product of graphs, the products of one nested set of each factor, in lexicographic order.

    They are not nested. A set's index is a vector, and a record is a record in one of the factors.

    Args:
        *factors: A `Nested` for each factor of the graph, in its order.

    >>> from mlw_jax.walks import Line, Product, expected_records
    >>> sets = Lexicographic(Nested([0, 1, 2]), Nested([0, 1]))
    >>> round(expected_records(Product(Line(3), Line(2)), sets, start=(0, 0), steps=1000).mean, 6)
    3.0
    """

    def __init__(self, *factors: Nested) -> None:
        if not all(type(factor) is Nested for factor in factors):
            raise TypeError("Lexicographic takes a Nested for each factor of the graph")
        self._set(levels=factors)

    def level(self, vertex: SameArray) -> SameArray:
        return namespace(vertex).stack([f.level(vertex[..., i]) for i, f in enumerate(self.levels)], axis=-1)

    def _blank(self) -> Integers:
        return np.zeros(len(self.levels), np.int32)

    def _first(self, memory: SameArray) -> SameArray:
        return memory

    def _on(self, graph: Walkable) -> "Lexicographic":
        if not 1 < len(self.levels) == len(graph.shape):
            raise ValueError(f"sets are for a product of {len(self.levels)} graphs, which {graph} is not")
        pairs = zip(self.levels, graph._marginals(), strict=True)
        return Lexicographic(*(sets._on(factor) for sets, (factor, _) in pairs))

    def _graph_shape(self) -> tuple[int, ...]:
        return tuple((factor._graph_shape() or [MAX_VERTICES])[0] for factor in self.levels)

    def _signature(self, vertex: SameArray) -> SameArray:
        return self.level(vertex)


def _checked_levels(levels: object) -> Integers:
    array = np.asarray(levels)
    if array.dtype.kind not in "iufb" or array.ndim == 0:
        raise TypeError(f"levels must be an array of whole numbers, or a function, not {levels!r:.60}")
    sound = (array >= 0) & (array <= MAX_LEVEL) & (np.floor(array) == array)
    if not sound.all():
        raise ValueError(
            f"levels must be whole numbers from 0 to {MAX_LEVEL:,}, not {array[~sound][0]}: use their ranks"
        )
    return array.astype(np.int32)
