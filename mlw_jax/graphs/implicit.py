"""Graphs that store nothing but their size."""

import abc
import math
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from mlw_jax._core import bits, checks
from mlw_jax._core.arrays import AnyArray, Floats, Integers
from mlw_jax._core.pytrees import static
from mlw_jax.graphs.base import MAX_VERTICES, Arcs, Distances, SameArray, Walkable, namespace


class Unweighted(Walkable):
    """A graph that is given by a formula for the k-th neighbour of a vertex, for the host and the device."""

    @abc.abstractmethod
    def degree(self, vertex: AnyArray | int) -> AnyArray | int:
        """The number of neighbours of a vertex.

        Args:
            vertex: The number of a vertex, or a NumPy or JAX array of them.

        Returns:
            The degree of each, or one integer if all vertices of the graph have the same.
        """

    @abc.abstractmethod
    def _neighbour(self, vertex: SameArray, k: SameArray | int) -> SameArray: ...

    @abc.abstractmethod
    def distance(self, centre: SameArray | int, vertex: SameArray) -> SameArray:
        """The number of edges on a shortest path.

        Args:
            centre: The number of the vertex from which to count.
            vertex: A NumPy or JAX array of vertex numbers.

        Returns:
            The distance of each from the centre.
        """

    def _move(self, vertex: Array, key: bits.Key) -> Array:
        return self._neighbour(vertex, bits.below(key, 0, self.degree(vertex)))

    def _draw(self, key: bits.Key) -> Array:
        return bits.below(key, 0, self.size)

    def _arcs(self, vertices: Integers) -> Arcs:
        degrees = np.broadcast_to(self.degree(vertices), vertices.shape)[:, None]
        ks = np.arange(degrees.max())[None]
        return Arcs.of(self._neighbour(vertices[:, None], ks), (ks < degrees) / degrees)

    def _count_arcs(self, vertices: Integers) -> int:
        return int(np.broadcast_to(self.degree(vertices), vertices.shape).sum(dtype=np.int64))

    def distance_from(self, centre: int) -> Distances:
        return Partial(type(self).distance, self, np.int32(centre))

    def _stationary(self, vertices: Integers) -> Floats:
        return np.full(len(vertices), 1 / self.size)


class OfSize(Unweighted):
    """A family with a graph for each number of vertices, from the fewest on."""

    _family: ClassVar[str]
    _fewest: ClassVar[int]
    _size: int = static()

    def __init__(self, size: int) -> None:
        self._set(_size=checks.whole("size", size, self._fewest, MAX_VERTICES))

    @property
    def shape(self) -> tuple[int, ...]:
        return (self._size,)

    def __repr__(self) -> str:
        return f"{self._family}(size={self.size})"


class Tree(Unweighted):
    """Each vertex but 0 has an edge to its parent, which is its first neighbour."""

    def _draw(self, key: bits.Key) -> Array:
        """A uniform end of a uniform edge."""
        child = 1 + bits.below(key, 0, self.size - 1)
        return jnp.where(bits.coins(key, 2, 0.5), child, self._neighbour(child, 0))

    def _stationary(self, vertices: Integers) -> Floats:
        return np.asarray(self.degree(vertices)) / (2.0 * (self.size - 1))


class Line(OfSize, Tree):
    """The vertices 0 to `size - 1` in a row. The ends reflect.

    Args:
        size: The number of vertices, at least 2.

    >>> Line(4).stationary().round(3).tolist()
    [0.167, 0.333, 0.333, 0.167]
    """

    _family, _fewest = "Line", 2

    def degree(self, vertex: AnyArray | int) -> AnyArray | int:
        return namespace(vertex).where((vertex == 0) | (vertex == self.size - 1), 1, 2)

    def _neighbour(self, vertex: SameArray, k: SameArray | int) -> SameArray:
        return abs(vertex + 2 * k - 1)

    def distance(self, centre: SameArray | int, vertex: SameArray) -> SameArray:
        return abs(vertex - centre)


class BinaryTree(Tree):
    """The complete binary tree with leaves at depth `height`. The parent of u is (u - 1) // 2.

    Args:
        height: The number of edges from the root to a leaf, from 1 to 30.

    >>> BinaryTree(height=2).size
    7
    """

    height: int = static()

    def __init__(self, height: int) -> None:
        self._set(height=checks.whole("height", height, 1, 30))

    @property
    def shape(self) -> tuple[int, ...]:
        return (2 ** (self.height + 1) - 1,)

    def degree(self, vertex: AnyArray | int) -> AnyArray | int:
        xp = namespace(vertex)
        return xp.where(vertex < self.size // 2, 2, 0) + xp.where(vertex > 0, 1, 0)

    def _neighbour(self, vertex: SameArray, k: SameArray | int) -> SameArray:
        xp = namespace(vertex)
        k = k + xp.where(vertex == 0, 1, 0)  # the root has no parent
        return xp.where(k == 0, (vertex - 1) // 2, 2 * vertex + k)

    def distance(self, centre: SameArray | int, vertex: SameArray) -> SameArray:
        # Counted from 1, a vertex spells its path from the root in binary.
        xp = namespace(vertex)
        a, b = centre + 1, vertex + 1
        gap = _bit_length(a) - _bit_length(b)
        return abs(gap) + 2 * _bit_length((a >> xp.maximum(gap, 0)) ^ (b >> xp.maximum(-gap, 0)))


class Cycle(OfSize):
    """The vertices 0 to `size - 1` in a ring.

    Args:
        size: The number of vertices, at least 3.

    >>> Cycle(4).transitions().toarray()[0].tolist()
    [0.0, 0.5, 0.0, 0.5]
    """

    _family, _fewest = "Cycle", 3

    def degree(self, vertex: AnyArray | int) -> AnyArray | int:
        return 2

    def _neighbour(self, vertex: SameArray, k: SameArray | int) -> SameArray:
        return (vertex + 2 * k - 1) % self.size

    def distance(self, centre: SameArray | int, vertex: SameArray) -> SameArray:
        return namespace(vertex).minimum((vertex - centre) % self.size, (centre - vertex) % self.size)


class Torus(Unweighted):
    """A square grid whose edges wrap around. A vertex is `row * side + column`.

    Args:
        side: The number of rows, and of columns, at least 3.

    >>> Torus(side=5).stationary(0)
    0.04
    """

    side: int = static()

    def __init__(self, side: int) -> None:
        self._set(side=checks.whole("side", side, 3, math.isqrt(MAX_VERTICES)))

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.side**2,)

    def degree(self, vertex: AnyArray | int) -> AnyArray | int:
        return 4

    def _neighbour(self, vertex: SameArray, k: SameArray | int) -> SameArray:
        row, column = vertex // self.side, vertex % self.side
        sign = k % 2 * 2 - 1
        down = namespace(vertex).where(k < 2, sign, 0)
        across = sign - down
        return (row + down) % self.side * self.side + (column + across) % self.side

    def distance(self, centre: SameArray | int, vertex: SameArray) -> SameArray:
        down, across = map(Cycle(self.side).distance, divmod(centre, self.side), divmod(vertex, self.side))
        return down + across


class Complete(OfSize):
    """Every pair is an edge. With `loops`, the walk draws independent uniform vertices: Valiant's model.

    Args:
        size: The number of vertices, at least 2.
        loops: Whether each vertex also has an edge to itself.

    >>> Complete(3, loops=False).transitions().toarray()[0].tolist()
    [0.0, 0.5, 0.5]
    """

    _family, _fewest = "Complete", 2
    loops: bool = static()

    def __init__(self, size: int, loops: bool = True) -> None:
        super().__init__(size)
        self._set(loops=checks.flag("loops", loops))

    def degree(self, vertex: AnyArray | int) -> AnyArray | int:
        return self.size - 1 + self.loops

    def _neighbour(self, vertex: SameArray, k: SameArray | int) -> SameArray:
        return k + ((k >= vertex) & (not self.loops)).astype(np.int32)

    def distance(self, centre: SameArray | int, vertex: SameArray) -> SameArray:
        return (vertex != centre).astype(np.int32)

    def __repr__(self) -> str:
        return f"{self._family}(size={self.size}, loops={self.loops})"


def _bit_length(number: SameArray | int) -> SameArray:
    for shift in (1, 2, 4, 8, 16):
        number = number | number >> shift
    return namespace(number).bitwise_count(number).astype(np.int32)
