"""Examples that sit on the vertices of a graph, as in Aldous and Vazirani's model."""

import functools
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import bits, checks
from mlw_jax._core.arrays import AnyArray, Real, Values, Whole
from mlw_jax._core.pytrees import Frozen, Shared, static
from mlw_jax.environments.bernoulli import Clock
from mlw_jax.graphs.base import Walkable, check_vertices, look_up
from mlw_jax.graphs.named import parse_graph, with_laziness
from mlw_jax.graphs.walking import Walker, first_vertex

MAX_PLACES = 2**17


class Visit(NamedTuple):
    clock: Clock
    walker: Walker


class Hashed(Frozen):
    """Examples that are computed from their vertices."""

    n: int = static()
    p: Real
    placement: Whole

    def __init__(self, n: int, p: Real, placement: Whole) -> None:
        if not checks.is_traced(placement):
            placement = np.uint32(checks.whole("placement", placement, 0, checks.MAX_SEED))
        self._set(n=checks.width(n), p=checks.probability("p", p), placement=placement)

    def at(self, vertex: Array) -> Array:
        # Unrolled, a product's folds make one chain, which jax 0.11 takes exponential time to compile.
        key, _ = jax.lax.scan(
            lambda key, coordinate: (bits.fold(key, 0, coordinate), None),
            bits.key(self.placement, bits.Purpose.EXAMPLES),
            jnp.atleast_1d(vertex),
        )
        return bits.coins(key, jnp.arange(self.n), self.p)

    def _columns(self) -> dict[str, object]:
        return {"p": self.p, "placement": self.placement}


class Listed(Shared):
    """Examples in a table whose first axes have the shape of the graph."""

    table: AnyArray

    def __init__(self, graph: Walkable, examples: Values) -> None:
        table = checks.binary("examples", examples, (graph.size, "n"))
        self._set(table=table.reshape(*graph.shape, checks.width(table.shape[1])))

    @property
    def n(self) -> int:
        return self.table.shape[-1]

    def at(self, vertex: Array) -> Array:
        return look_up(self.table, vertex, self.table.ndim - 1)

    def _columns(self) -> dict[str, object]:
        return {"examples": self.digest}

    def __repr__(self) -> str:
        return f"a table of {self.n} attributes"


class GraphWalk(Frozen):
    """A walk on `graph` that shows the example of each vertex it visits, from X_0 on.

    Give `examples`, an array with a row of 0s and 1s for each vertex, or else `n` and `p`. Then each vertex
    holds a draw from `Bernoulli(n, p)`, which depends on the vertex and the seed `placement` alone. Without a
    `start`, X_0 comes from the stationary law. Each trial's label is flipped with chance `noise`.

    Args:
        graph: One of the graphs of `mlw.walks`.
        n: The number of attributes of the drawn examples.
        p: The chance that each of those attributes is on.
        examples: A row of 0s and 1s for each vertex, in place of `n` and `p`.
        placement: The seed that decides which drawn example sits on which vertex.
        start: The first vertex, by its number or name.
        noise: The chance that a trial's label is flipped.

    >>> from mlw_jax.walks import Line
    >>> environment = GraphWalk(Line(2), examples=[[1, 0, 0], [0, 1, 1]], start=0)
    >>> state, x = environment.step(environment.init(seed=0))
    >>> x.tolist(), environment.step(state)[1].tolist()
    ([True, False, False], [False, True, True])
    """

    name: ClassVar[str] = "graph"
    graph: Walkable
    examples: Hashed | Listed
    start: AnyArray | tuple[Whole, ...] | None  # in a product, a leaf for each factor
    noise: Real

    def __init__(
        self,
        graph: Walkable,
        n: int | None = None,
        p: Real | None = None,
        *,
        examples: Values | None = None,
        placement: Whole = 0,
        start: object = None,
        noise: Real = 0.0,
    ) -> None:
        vertex = first_vertex(graph, start)
        self._set(graph=graph, start=vertex, noise=checks.probability("noise", noise))
        if vertex is not None and len(graph.shape) > 1:
            self._set(start=tuple(vertex))
        if examples is None and n is not None and p is not None:
            self._set(examples=Hashed(n, p, placement))
        elif examples is not None and n is None and p is None:
            self._set(examples=Listed(graph, examples))
        else:
            raise ValueError("a walk on a graph needs either examples, or both n and p")

    @classmethod
    def maker(cls, folder: Path) -> Callable[..., "GraphWalk"]:
        """For a sweep file. A graph file that it names lies beside it, and is read once.

        Args:
            folder: The sweep file's folder, from which the path of a graph file starts.

        Returns:
            A function from the settings of a sweep file to the environment.
        """
        read = functools.cache(functools.partial(parse_graph, folder=folder))

        def make(
            graph: str,
            n: int,
            p: float,
            placement: int = 0,
            start: int | str | None = None,
            lazy: float = 0.0,
            noise: float = 0.0,
            separator: str | None = None,
            skip: int | None = None,
            encoding: str | None = None,
            decimal: str | None = None,
        ) -> "GraphWalk":
            if not isinstance(graph, str):
                raise TypeError(f"graph must be a text such as 'line:101', or a file's path, not {graph!r}")
            walked = read(graph, separator=separator, skip=skip, encoding=encoding, decimal=decimal)
            return cls(with_laziness(walked, lazy), n, p, placement=placement, start=start, noise=noise)

        return make

    @property
    def n(self) -> int:
        return self.examples.n

    def example(self, vertex: Values) -> Array:
        """The instance on a vertex, which is given as `walk` gives it.

        Args:
            vertex: The number of a vertex, or in a product the vector of its factors' numbers.

        Returns:
            A Boolean vector of length `n`.
        """
        return self.examples.at(check_vertices("vertex", vertex, self.graph.shape))

    def init(self, seed: Whole = 0) -> Visit:
        """The state before the first trial, which holds the first vertex. The seed fixes walk and noise."""
        return Visit(Clock.of(seed), Walker.of(self.graph, self.start, seed))

    def step(self, state: Visit) -> tuple[Visit, Array]:
        """The next state, and the instance on the vertex that the walk leaves."""
        clock, walker = state
        return Visit(clock.later(1), walker.moved(self.graph, clock.trials)), self.example(walker.vertex)

    def flips(self, state: Visit) -> Array:
        """Whether noise flips the label of the instance that `step(state)` gives."""
        return state.clock.flips(self.noise)

    def stationary(self) -> "GraphWalk":
        """The same walk from its stationary law, on the component of its start if it has one."""
        if self.start is None:
            return self
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # it has warned already
            return self._with(graph=self.graph.component(self._start_number()), start=None)

    def ahead(self, state: Visit, trials: int) -> Visit:
        """The states before each of the next trials, beginning with this one, along a first axis."""
        clocks = state.clock.ahead(trials)
        path = state.walker.path(self.graph, clocks.trials)
        return Visit(clocks, jax.vmap(lambda vertex: state.walker._replace(vertex=vertex))(path))

    @property
    def places(self) -> int:
        """The number of vertices if a run can keep a verdict for each, and else 0."""
        return self.graph.size if self.graph.size <= MAX_PLACES else 0

    def place(self, state: Visit) -> Array:
        """The number of the vertex whose instance `step(state)` gives."""
        return jnp.ravel_multi_index(tuple(jnp.atleast_1d(state.walker.vertex)), self.graph.shape, "clip")

    def placed(self, state: Visit, trials: Array, place: Array) -> Visit:
        """The state so many trials later, if the walk is then at the vertex of this number."""
        vertex = jnp.int32(jnp.unravel_index(place, self.graph.shape)).reshape(state.walker.vertex.shape)
        return Visit(state.clock.later(trials), state.walker._replace(vertex=vertex))

    def in_reach(self, state: Visit) -> Array:
        """A flag for each vertex."""
        return self.graph._joined_to(state.walker.vertex)

    def result_columns(self) -> dict[str, object]:
        """The graph, the start, the noise, and either `p` and `placement` or a digest of the examples."""
        start = "stationary" if self.start is None else str(self.graph.name(self._start_number()))
        return {"graph": str(self.graph), "start": start, "noise": self.noise} | self.examples._columns()

    def _start_number(self) -> int:
        return int(np.ravel_multi_index(jax.tree.leaves(self.start), self.graph.shape))
