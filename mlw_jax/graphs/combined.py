"""Products of graphs."""

import functools
import math
from collections.abc import Hashable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from mlw_jax._core import bits, checks
from mlw_jax._core.arrays import AnyArray, Flags, Floats, Integers
from mlw_jax.graphs.base import Arcs, Distances, SameArray, Walkable, check_graph, look_up

MAX_PRODUCT = 2**62


class Product(Walkable):
    """A vertex is a vertex of each factor, and a step moves in one factor, chosen uniformly.

    Give a vertex as a tuple or as a text with commas. In sets it may also be its number in row-major order.

    Args:
        *factors: Two or more graphs. A product among them gives its own factors.

    >>> from mlw_jax.walks import BinaryTree, Complete, Line
    >>> graph = Product(Line(101), BinaryTree(20), Complete(1000))
    >>> graph.size, graph.number((0, 1, 2))
    (211812251000, 1002)
    """

    factors: tuple[Walkable, ...]

    def __init__(self, *factors: Walkable) -> None:
        flat: list[Walkable] = []
        for factor in map(check_graph, factors):
            flat += factor.factors if isinstance(factor, Product) else [factor]
        if len(flat) < 2 or any(len(factor.shape) > 1 for factor in flat):
            raise ValueError("a product needs two or more factors, of which none is a lazy product")
        self._set(factors=tuple(flat))
        checks.whole("the number of vertices of a product", self.size, 1, MAX_PRODUCT)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(factor.size for factor in self.factors)

    def _move(self, vertex: Array, key: bits.Key) -> Array:
        moves = [factor._move(vertex[i], bits.fold(key, 0, 0)) for i, factor in enumerate(self.factors)]
        chosen = jnp.arange(len(moves), dtype=jnp.int32) == bits.below(key, 0, len(moves))
        return jnp.where(chosen, jnp.stack(moves), vertex)

    def _draw(self, key: bits.Key) -> Array:
        return jnp.stack([factor._draw(bits.fold(key, 0, i)) for i, factor in enumerate(self.factors)])

    def _arcs(self, vertices: Integers) -> Arcs:
        parts = []
        for i, (factor, coordinates) in enumerate(self._split(vertices)):
            sources, targets, chances = factor._arcs(coordinates)
            shift = (targets - coordinates[sources]) * math.prod(self.shape[i + 1 :])
            parts.append(Arcs(sources, vertices[sources] + shift, chances))
        return Arcs.mixture(parts, [1 / len(parts)] * len(parts))

    def _count_arcs(self, vertices: Integers) -> int:
        return sum(factor._count_arcs(coordinates) for factor, coordinates in self._split(vertices))

    def distance_from(self, centre: int) -> Distances:
        return Partial(_total, [factor.distance_from(int(c)) for factor, c in self._split(centre)])

    def component(self, start: int | None) -> Walkable:
        split = self._split(start or 0)
        return Product(*(factor.component(None if start is None else int(c)) for factor, c in split))

    def _reachable(self) -> Flags:
        return np.all([factor._reachable()[c] for factor, c in self._split(self._every_vertex())], axis=0)

    def _joined_to(self, vertex: Array) -> Array:
        each = (factor._joined_to(vertex[i]) for i, factor in enumerate(self.factors))
        return functools.reduce(lambda outer, inner: (outer[:, None] & inner[None]).ravel(), each)

    def _marginals(self) -> list[tuple[Walkable, float]]:
        own = [marginal for factor in self.factors for marginal in factor._marginals()]
        return [(graph, 1 - (1 - stay) / len(own)) for graph, stay in own]

    def number(self, vertex: Any, role: str = "vertex") -> int:
        if isinstance(vertex, str) and "," in vertex:
            vertex = [name.strip() for name in vertex.strip("() ").split(",")]
        listed = isinstance(vertex, tuple | list) or np.ndim(vertex)
        if not listed and role != "start":
            return super().number(vertex, role)
        if not listed or len(vertex) != len(self.factors):
            wanted = f"a vertex of each of {len(self.factors)} factors, as in '4,0'"
            raise ValueError(f"{role} must name {wanted}, not {vertex}")
        coordinates = [factor.number(v, role) for factor, v in zip(self.factors, vertex, strict=True)]
        return int(np.ravel_multi_index(coordinates, self.shape))

    def name(self, number: int) -> Hashable:
        return tuple(factor.name(int(coordinate)) for factor, coordinate in self._split(number))

    def _stationary(self, vertices: Integers) -> Floats:
        return np.prod([factor._stationary(c) for factor, c in self._split(vertices)], axis=0)

    def _split(self, numbers: Integers | int) -> list[tuple[Walkable, Any]]:
        return list(zip(self.factors, np.unravel_index(numbers, self.shape), strict=True))

    def __repr__(self) -> str:
        return f"Product({', '.join(map(repr, self.factors))})"


def _total(distances: list[Distances], vertex: SameArray) -> AnyArray | int:
    total: AnyArray | int = 0
    for i, distance in enumerate(distances):
        coordinate = vertex[..., i]
        total = total + (distance(coordinate) if callable(distance) else look_up(distance, coordinate, 1))
    return total
