"""Weighted graphs that list their edges."""

import difflib
import functools
import numbers
import os
import warnings
from collections.abc import Collection, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse import csgraph

from mlw_jax._core import bits, checks
from mlw_jax._core.arrays import Flags, Floats, Integers
from mlw_jax._core.pytrees import Shared, static
from mlw_jax._xla import compiler
from mlw_jax.graphs import alias, edge_files, edges, file_formats
from mlw_jax.graphs.base import MAX_LISTED, Arcs, Distances, Walkable
from mlw_jax.io.dialects import Dialect, Text

Matrix: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix

_MANY_WALKERS = 256


class Graph(Walkable, Shared):
    """An undirected graph. The walk takes an edge with a chance in proportion to its weight.

    A loop adds its weight to its vertex's degree once. `weights` and `names` stay on the host, and only the
    tables for one step are leaves.

    Args:
        weights: A symmetric matrix, sparse or dense, in which 0 means no edge.
        names: A distinct name for each vertex. Without them, vertices are known by their numbers.

    >>> graph = Graph.from_edges([(0, 1, 3.0), (1, 2, 1.0)])
    >>> graph.stationary().tolist()
    [0.375, 0.5, 0.125]
    """

    _offsets: NDArray[np.int32]
    _slots: NDArray[np.uint32]
    _components: NDArray[np.int32]  # a label for each vertex
    _named: bool = static()

    def __init__(self, weights: Matrix, names: Sequence[Hashable] | None = None) -> None:
        matrix = _checked(weights)
        if names is not None and not len(names) == len(set(names)) == matrix.shape[0]:
            raise ValueError(f"names must be {matrix.shape[0]:,} distinct values, one for each vertex")
        # One more row leads to every vertex by its degree, so that a stationary draw is a move too.
        degrees = matrix.sum(axis=1)
        with_hub = sparse.vstack([matrix, sparse.csr_array(degrees[None])], format="csr")
        self._set(
            _offsets=with_hub.indptr.astype(np.int32),
            _slots=alias.tables(with_hub),
            _components=csgraph.connected_components(matrix, connection="strong")[1],  # needs no transpose
            _named=names is not None,
            _names=None if names is None else tuple(names),
            _weights=matrix,
            _law=degrees / degrees.sum(),
        )

    @classmethod
    def from_edges(cls, edge_list: Iterable[Collection[Hashable]]) -> "Graph":
        """From pairs `(u, v)` or triples `(u, v, weight)`. The weights of a repeated edge add up.

        Integer vertices keep their numbers. Any others are `names`, numbered as they first appear.

        Args:
            edge_list: The pairs or triples, as any iterable, an array or a DataFrame.

        Returns:
            The graph, in which a pair has weight 1.
        """
        return cls(*edges.matrix_and_names(edge_list))

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        *,
        separator: str | None = None,
        skip: int | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
    ) -> "Graph":
        """From a list of two vertices and perhaps a weight on each line, or a Matrix Market or KONECT file.

        Args:
            path: The file, which may be packed as `.gz`, `.bz2`, `.xz` or `.zip`, or be an `.xlsx` workbook.
            separator: The mark between cells, or `"tab"`. By default it is the one that the lines have.
            skip: The number of lines to leave out at the top.
            encoding: That of the text, by default UTF-8.
            decimal: `"."` or `","`, for weights that could be read both ways, as `1,200` could.

        Returns:
            The graph, in which the weights of a repeated edge add up.

        >>> _ = open("roads.txt", "w").write("Oslo/Bern/3\\nBern/Rome/1\\n")
        >>> Graph.from_file("roads.txt", separator="/").names
        ('Oslo', 'Bern', 'Rome')
        """
        text = Text.read(Path(path).expanduser(), Dialect(separator, skip, encoding, decimal))
        weights, names = file_formats.matrix_and_names(text)
        try:
            graph = cls(weights, names)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        edge_files.warn_of_twins(path, names or ())
        graph._set(_file=os.path.basename(path))
        return graph

    @classmethod
    def from_scipy(cls, matrix: Matrix) -> "Graph":
        """From a symmetric matrix of weights.

        Args:
            matrix: A SciPy sparse matrix or array, or a dense one.

        Returns:
            The graph whose vertex i is row i.
        """
        return cls(matrix)

    @classmethod
    def from_networkx(cls, graph: Any, weight: str | None = "weight") -> "Graph":
        """From an undirected graph or multigraph. An edge without the attribute `weight` has weight 1.

        Args:
            graph: The NetworkX graph.
            weight: The attribute that holds the weights, or `None` to give every edge weight 1.

        Returns:
            The graph, whose nodes are numbered as in `from_edges`.
        """
        checks.provides("graph", graph, "edges", "is_directed")
        if graph.is_directed():
            raise ValueError("graph is directed, and the walk must be reversible: pass graph.to_undirected()")
        if weight not in (None, "weight") and not any(weight in data for *_, data in graph.edges(data=True)):
            raise ValueError(f"weight is {weight!r}, which no edge of the graph has")
        weighted = [(u, v, data.get(weight, 1)) for u, v, data in graph.edges(data=True)]
        return cls.from_edges([*((node, node, 0) for node in graph), *weighted])

    @property
    def shape(self) -> tuple[int, ...]:
        return (self._offsets.shape[-1] - 2,)

    @property
    def weights(self) -> sparse.csr_array:
        """The symmetric matrix, as a SciPy sparse array."""
        return self._on_host("_weights")

    @property
    def names(self) -> tuple[Hashable, ...] | None:
        """The name of each vertex, or `None` if they are just numbers."""
        return self._on_host("_names") if self._named else None

    def _move(self, vertex: Array, key: bits.Key) -> Array:
        offsets, slots = jnp.asarray(self._offsets), jnp.asarray(self._slots)
        key = jax.tree.map(_for_all_walkers, key)
        first, end = _read(offsets, vertex, 2)
        slot = first + bits.below(key, 0, end - first)
        threshold, neighbour, other = _read(slots, slot, 1)[0]
        following = jnp.where(bits.words(key, 2) < threshold, neighbour, other)
        return _for_all_walkers(following.astype(jnp.int32))

    def _draw(self, key: bits.Key) -> Array:
        return self._move(jnp.int32(self.size), key)

    def _arcs(self, vertices: Integers) -> Arcs:
        rows = self.weights[vertices]
        sources = np.arange(len(vertices)).repeat(np.diff(rows.indptr))
        return Arcs(sources, rows.indices.astype(np.int64), rows.data / rows.sum(axis=1)[sources])

    def _count_arcs(self, vertices: Integers) -> int:
        return int(np.diff(np.asarray(self._offsets)[[vertices, vertices + 1]], axis=0).sum(dtype=np.int64))

    def distance_from(self, centre: int) -> Distances:
        """The number of edges to each vertex. What cannot be reached counts as 0, since no walk meets it."""
        distances = csgraph.dijkstra(self.weights, indices=[centre], unweighted=True)[0]
        return np.nan_to_num(distances, posinf=0).astype(np.int32)

    def component(self, start: int | None) -> "Graph":
        labels = self._components
        used = self._reachable()
        inside = labels == labels[used.argmax() if start is None else start]
        if inside[used].all():
            return self
        where = "" if start is None else f", which has {inside.sum():,} of {used.sum():,} vertices"
        message = f"the graph is disconnected, so a walk stays in the component of its start{where}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
        return self if start is None else Graph(self.weights.multiply(inside[:, None]), self.names)

    def _reachable(self) -> Flags:
        return np.diff(self.weights.indptr) > 0

    def number(self, vertex: Any, role: str = "vertex") -> int:
        if getattr(vertex, "ndim", None) == 0:
            vertex = vertex.item()
        found = None if self.names is None else self._find(vertex)
        if found is not None:
            number = found
        elif self.names is None or (isinstance(vertex, numbers.Integral) and self._named_by_text):
            number = super().number(vertex, role)
        else:
            nearest = difflib.get_close_matches(str(vertex), list(map(str, self.names[:100_000])), n=1)
            hint = f". Did you mean {nearest[0]!r}?" if nearest else ""
            raise ValueError(f"{role} {vertex!r} is not a vertex of the graph{hint}")
        if role == "start" and not checks.is_traced(self) and self._count_arcs(np.array([number])) == 0:
            raise ValueError(f"start {vertex!r} is isolated: it has no edge of positive weight")
        return number

    def name(self, number: int) -> Hashable:
        return number if self.names is None else self.names[number]

    def _stationary(self, vertices: Integers) -> Floats:
        return self._on_host("_law")[vertices]

    def _find(self, vertex: Hashable) -> int | None:
        """By its name, or by that name as the command line spells it."""
        return self._numbers.get(vertex, self._numbers.get(edges.as_integer(vertex)))

    @functools.cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return {name: number for number, name in enumerate(self.names or ())}

    @functools.cached_property
    def _named_by_text(self) -> bool:
        return not any(isinstance(name, numbers.Number) for name in self.names or ())

    def _joined_to(self, vertex: Array) -> Array:
        labels = jnp.asarray(self._components)
        return labels == labels[vertex]

    def _tables(self) -> object:
        return self._offsets, self._slots

    def _on_host(self, name: str) -> Any:
        if name not in vars(self):
            raise TypeError("this Graph has been through JAX and has no names or weights: use the original")
        return vars(self)[name]

    def __repr__(self) -> str:
        digest = "traced" if checks.is_traced(self) else self.digest
        return f"Graph({vars(self).get('_file', f'{self.size} vertices')}, {digest})"


def _read(table: Array, first: Array, count: int) -> Array:
    """Some rows of a table. Many walkers read theirs in a loop that does nothing else."""
    rows = jax.lax.dynamic_slice_in_dim(table, _for_all_walkers(first), count, allow_negative_indices=False)
    return _for_all_walkers(rows)


@jax.custom_batching.custom_vmap
def _for_all_walkers(values: Array) -> Array:
    """The same values. Under a wide vmap, a CPU finds them for every walker before it goes on.

    Fusion would put a step's hashing and reads in one long loop, in which few misses of the cache overlap.
    On a million vertices, that takes two to three times as long.
    """
    return values


@_for_all_walkers.def_vmap
def _over_walkers(walkers: int, batched: list[bool], values: Array) -> tuple[Array, bool]:
    return compiler.barrier_on_cpu(values) if walkers >= _MANY_WALKERS else values, batched[0]


def _checked(weights: Matrix) -> sparse.csr_array:
    shape = np.shape(weights)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"weights must be a square matrix, but have shape {shape}; see Graph.from_edges")
    checks.whole("the number of vertices", shape[0], 1, MAX_LISTED)
    matrix = sparse.csr_array(weights, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if matrix.nnz == 0:
        raise ValueError("the graph has no edge of positive weight")
    checks.whole("the number of arcs", matrix.nnz, 1, 10 * MAX_LISTED)
    sound = (matrix.data > 0) & (matrix.data <= edges.MAX_WEIGHT)
    if not sound.all():
        u, v = (int(ends[sound.argmin()]) for ends in matrix.tocoo().coords)
        raise ValueError(edges.bad_weight(f"the edge ({u}, {v})", matrix[u, v]))
    return _symmetric(matrix)


def _symmetric(matrix: sparse.csr_array) -> sparse.csr_array:
    """Weights that were computed, say from distances, may differ from their mirror images by rounding."""
    lopsided = abs(matrix - matrix.T).tocoo()
    if not lopsided.nnz:
        return matrix
    wrong = lopsided.data > 1e-12 * matrix[lopsided.coords]
    if wrong.any():
        u, v = (int(ends[wrong.argmax()]) for ends in lopsided.coords)
        there, back = f"({u}, {v}) is {matrix[u, v]}", f"({v}, {u}) is {matrix[v, u]}"
        raise ValueError(f"weights must be symmetric, but {there} and {back}")
    return (matrix + matrix.T) / 2
