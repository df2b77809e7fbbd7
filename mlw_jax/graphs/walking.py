"""The walk of a seed. Everything that walks a graph takes these steps, so one seed means one path."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from mlw_jax._core import bits, checks
from mlw_jax._core.arrays import AnyArray, Values
from mlw_jax._core.counts import Count
from mlw_jax._core.refusals import required
from mlw_jax.graphs.base import Walkable, check_graph, check_vertices

MAX_STEPS = 2**31 - 2


class Walker(NamedTuple):
    key: bits.Key
    vertex: Array

    @staticmethod
    def of(graph: Walkable, start: Values | None, seed: ArrayLike) -> "Walker":
        """At time 0. `start` comes from `first_vertex`."""
        vertex = graph._draw(bits.key(seed, bits.Purpose.START)) if start is None else start
        return Walker(bits.key(seed, bits.Purpose.WALK), jnp.asarray(vertex, jnp.int32))

    def moved(self, graph: Walkable, time: Count | Array) -> "Walker":
        """From X_time to X_(time + 1)."""
        key = bits.fold(self.key, *Count.of(0).plus(time))
        return self._replace(vertex=graph._move(self.vertex, key))

    def path(self, graph: Walkable, times: Count | Array) -> Array:
        """The vertex at each of some times in a row, of which the first is now."""
        return jax.lax.scan(lambda walker, time: (walker.moved(graph, time), walker.vertex), self, times)[1]


def first_vertex(graph: Walkable, start: object) -> AnyArray | None:
    """A user's start in the device's form, or `None` for a stationary one. Warns of a disconnected graph."""
    check_graph(graph)
    if checks.is_traced(start):
        vertex = check_vertices("start", start, graph.shape)
        inside = (vertex >= 0) & (vertex < np.reshape(graph.shape, vertex.shape))
        return required(inside, "start must be a vertex of the graph, not {}", vertex, vertex)
    number = None if start is None else graph.number(start, "start")
    if not checks.is_traced(graph):
        graph.component(number)
    return None if number is None else graph.vertices(number)


def walk(graph: Walkable, start: object = None, steps: int = 1000, seed: ArrayLike = 0) -> Array:
    """The vertices X_0 to X_steps of one random walk.

    The graph and the seed may be traced, and so may a start that is a number.

    Args:
        graph: One of the graphs of `mlw.walks`.
        start: X_0, by its number or name. Without it, X_0 comes from the stationary law.
        steps: The number of moves.
        seed: It decides the walk.

    Returns:
        An int32 array of `steps + 1` vertex numbers, or in a product a row of coordinates for each.

    >>> from mlw_jax.walks import Line
    >>> jax.vmap(lambda seed: walk(Line(2), start=0, steps=3, seed=seed))(jnp.arange(2)).tolist()
    [[0, 1, 0, 1], [0, 1, 0, 1]]
    """
    steps = checks.whole("steps", steps, 0, MAX_STEPS)
    return _walk(graph, first_vertex(graph, start), steps, checks.seed(seed))


@functools.partial(jax.jit, static_argnums=2)
def _walk(graph: Walkable, start: ArrayLike | None, steps: int, seed: ArrayLike) -> Array:
    return Walker.of(graph, start, seed).path(graph, jnp.arange(steps + 1, dtype=jnp.int32))
