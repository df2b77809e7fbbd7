"""What every graph offers: a step of its walk on the device, and the law of that step on the host."""

import abc
import math
import numbers
from collections.abc import Callable, Hashable
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from numpy.typing import NDArray
from scipy import sparse

from mlw_jax._core import bits, checks, display
from mlw_jax._core.arrays import AnyArray, Flags, Floats, Integers
from mlw_jax._core.pytrees import Frozen

MAX_VERTICES = 2**31 - 1
MAX_LISTED = 10**8
"""The most vertices or arcs that are ever written out as an array."""

SameArray = TypeVar("SameArray", NDArray[Any], Array)
"""The host's arrays throughout a call, or the device's."""
Distances = Integers | Callable[..., AnyArray]


class Arcs(NamedTuple):
    """Moves out of some vertices. `sources` are places in that list, and `targets` are vertex numbers."""

    sources: Integers
    targets: Integers
    chances: Floats

    @staticmethod
    def of(targets: Integers, chances: Floats | float) -> "Arcs":
        """From tables with a row for each vertex."""
        chances = np.broadcast_to(chances, targets.shape)
        sources, columns = np.nonzero(chances)
        return Arcs(sources, targets[sources, columns], chances[sources, columns])

    @staticmethod
    def mixture(parts: list["Arcs"], shares: list[float]) -> "Arcs":
        scaled = [part._replace(chances=part.chances * s) for part, s in zip(parts, shares, strict=True) if s]
        return Arcs(*map(np.concatenate, zip(*scaled, strict=True)))


class Walkable(Frozen, abc.ABC):
    """A reversible Markov chain on the vertices 0 to `size - 1`.

    On the device a vertex is its int32 number, or in a product the vector of its factors' numbers.
    """

    @property
    @abc.abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The number of vertices, or that of each factor of a product."""

    @abc.abstractmethod
    def _move(self, vertex: Array, key: bits.Key) -> Array:
        """One step of the walk."""

    @abc.abstractmethod
    def _draw(self, key: bits.Key) -> Array:
        """A vertex from the stationary law."""

    @abc.abstractmethod
    def _arcs(self, vertices: Integers) -> Arcs:
        """The law of `_move` from each of these vertex numbers, in float64. An arc may come in pieces."""

    @abc.abstractmethod
    def _count_arcs(self, vertices: Integers) -> int:
        """The length of `_arcs`, or a little more, without making them."""

    @abc.abstractmethod
    def _stationary(self, vertices: Integers) -> Floats: ...

    @abc.abstractmethod
    def distance_from(self, centre: int) -> Distances:
        """The number of edges from one vertex to each.

        Args:
            centre: The number of the vertex from which to count.

        Returns:
            An array with an entry for each vertex, or a pytree function of NumPy or JAX vertices.
        """

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def stationary(self, vertex: object = None) -> Floats | float:
        """The stationary chance of one vertex, or by default of each.

        Args:
            vertex: A vertex, in any form that `number` takes.

        Returns:
            A float for one vertex, or else an array with an entry for each.
        """
        if vertex is None:
            return self._stationary(self._every_vertex())
        return float(self._stationary(np.array([self.number(vertex)]))[0])

    def transitions(self) -> sparse.csr_array:
        """The transition matrix.

        Returns:
            A SciPy sparse array, whose entry (u, v) is the chance of a step from u to v.
        """
        vertices = self._every_vertex()
        checks.whole(f"the number of arcs of {self} to list", self._count_arcs(vertices), 0, MAX_LISTED)
        sources, targets, chances = self._arcs(vertices)
        return sparse.csr_array((chances, (sources, targets)), shape=(self.size, self.size))

    def lazy(self, stay: float = 0.5) -> "Walkable":
        """The walk that stays where it is with chance `stay`, and else moves like this one.

        Args:
            stay: The chance that a step stays put, from 0 to below 1.

        Returns:
            A graph with the same vertices and the same stationary law.
        """
        return Lazy(self, stay)

    def component(self, start: int | None) -> "Walkable":
        """The part that a walk from `start` can reach, with the same numbers. Warns if that is not all.

        Args:
            start: The number of a vertex, or `None` to keep every component.

        Returns:
            The graph itself if it is connected, or else one in which the other vertices are isolated.
        """
        return self

    def _reachable(self) -> Flags:
        """A flag for each vertex that is not isolated."""
        return np.ones(len(self._every_vertex()), bool)

    def _joined_to(self, vertex: Array) -> Array:
        """On the device: a flag for each vertex, true at least for those that a walk from here can reach."""
        return jnp.ones(self.size, bool)

    def _marginals(self) -> list[tuple["Walkable", float]]:
        """Each coordinate of the walk is itself a lazy walk: on which graph, and with what chance to stay."""
        return [(self, 0.0)]

    def number(self, vertex: object, role: str = "vertex") -> int:
        """The number of a vertex as a user gives it.

        Args:
            vertex: A number, a name if the graph has names, or in a product a tuple of these.
            role: What errors call the vertex.

        Returns:
            An integer from 0 to `size - 1`.
        """
        if isinstance(vertex, str) and vertex.strip().isdecimal():
            vertex = int(vertex)
        if not isinstance(vertex, numbers.Real | np.ndarray | Array):
            raise ValueError(f"{role} {vertex!r} is not in {self}, whose vertices are numbers")
        return checks.whole(role, vertex, 0, self.size - 1)

    def name(self, number: int) -> Hashable:
        """The reverse of `number`.

        Args:
            number: The number of a vertex.

        Returns:
            Its name, a tuple in a product, or else the number itself.
        """
        return number

    def vertices(self, numbers: Integers | int) -> NDArray[np.int32]:
        """Vertex numbers in the form that the device takes.

        Args:
            numbers: One number, or an array of them.

        Returns:
            An int32 array of the same shape. In a product it has a last axis for the factors.
        """
        coordinates = np.unravel_index(numbers, self.shape)
        return (np.stack(coordinates, axis=-1) if len(self.shape) > 1 else coordinates[0]).astype(np.int32)

    def _repr_html_(self) -> str | None:
        if checks.is_traced(self) or self._is_stacked():
            return None
        facts = display.table(repr(self), [("vertices", f"{self.size:,}")])
        if self.size > display.MOST_VERTICES:
            return facts
        return facts + display.network(self.transitions(), [self.name(vertex) for vertex in range(self.size)])

    def _every_vertex(self) -> Integers:
        return np.arange(checks.whole(f"the number of vertices of {self} to list", self.size, 1, MAX_LISTED))


class Lazy(Walkable):
    """What `graph.lazy(stay)` gives. It is beside `Walkable` because each of the two needs the other."""

    graph: Walkable
    stay: float  # a leaf, so it may be traced in `_move`

    def __init__(self, graph: Walkable, stay: float) -> None:
        self._set(graph=graph, stay=checks.chance_to_stay(stay))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.graph.shape

    def _move(self, vertex: Array, key: bits.Key) -> Array:
        stays = bits.coins(key, 0, self.stay)
        return jnp.where(stays, vertex, self.graph._move(vertex, bits.fold(key, 0, 0)))

    def _draw(self, key: bits.Key) -> Array:
        return self.graph._draw(key)

    def _arcs(self, vertices: Integers) -> Arcs:
        loops = Arcs.of(vertices[:, None], 1.0)
        return Arcs.mixture([loops, self.graph._arcs(vertices)], [self.stay, 1 - self.stay])

    def _count_arcs(self, vertices: Integers) -> int:
        return len(vertices) + self.graph._count_arcs(vertices)

    def distance_from(self, centre: int) -> Distances:
        return self.graph.distance_from(centre)

    def component(self, start: int | None) -> Walkable:
        return Lazy(self.graph.component(start), self.stay)

    def _reachable(self) -> Flags:
        return self.graph._reachable()

    def _joined_to(self, vertex: Array) -> Array:
        return self.graph._joined_to(vertex)

    def _marginals(self) -> list[tuple[Walkable, float]]:
        return [(graph, 1 - (1 - stay) * (1 - self.stay)) for graph, stay in self.graph._marginals()]

    def number(self, vertex: object, role: str = "vertex") -> int:
        return self.graph.number(vertex, role)

    def name(self, number: int) -> Hashable:
        return self.graph.name(number)

    def _stationary(self, vertices: Integers) -> Floats:
        return self.graph._stationary(vertices)

    def __repr__(self) -> str:
        return f"{self.graph}.lazy({self.stay})"


def namespace(array: ArrayLike) -> ModuleType:
    """NumPy for the host's arrays and `jax.numpy` for the device's, so that one formula serves both."""
    return jnp if isinstance(array, Array) else np


def look_up(table: AnyArray, vertices: SameArray, dimensions: int) -> SameArray:
    """The entries for some vertices, of a table whose first axes have the shape of their graph."""
    table = namespace(vertices).asarray(table)
    return table[tuple(vertices[..., axis] for axis in range(dimensions)) if dimensions > 1 else vertices]


def check_graph(graph: object) -> Walkable:
    if not isinstance(graph, Walkable):
        raise TypeError(f"graph must be one of mlw.walks, such as Line(9) or a Graph, not {graph!r:.60}")
    return graph


def check_vertices(name: str, given: object, shape: tuple[int, ...], leading: int = 0) -> Array:
    """Vertices in the device's form along `leading` axes, for a graph of this shape; () fits any."""
    is_traced = checks.is_traced(given)
    vertices = jnp.asarray(given) if is_traced else np.asarray(given)
    own_form = (len(shape),) if len(shape) > 1 else ()  # the shape of one vertex
    forms = [own_form] if shape else [(), vertices.shape[-1:]]
    if vertices.dtype.kind not in "iu" or vertices.ndim < leading or vertices.shape[leading:] not in forms:
        what = "vertices" if leading else "a vertex"
        raise TypeError(
            f"{name} must be {what} as walk gives them, not {vertices.dtype} of shape {vertices.shape}"
        )
    if not is_traced and not ((vertices >= 0) & (vertices < np.array(shape or MAX_VERTICES))).all():
        raise ValueError(f"{name} holds a vertex that is not in the graph")
    return jnp.asarray(vertices, jnp.int32)
