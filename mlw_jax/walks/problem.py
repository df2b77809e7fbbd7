"""The arguments that all counts of records share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mlw_jax._core import checks
from mlw_jax._core.arrays import Floats, Integers
from mlw_jax.graphs.base import Walkable, check_graph
from mlw_jax.graphs.walking import MAX_STEPS
from mlw_jax.walks.family import Family
from mlw_jax.walks.sets import AnySets, as_family

MIN_KILL = 1e-7

Steps = ArrayLike | None
"""One number of steps, a list of them, or `None` where `kill` is given instead."""


class Problem(NamedTuple):
    """`start` is a vertex number, or `None` for the stationary law. `graph` is the start's component."""

    graph: Walkable
    sets: Family
    start: int | None

    @staticmethod
    def checked(graph: Walkable, sets: AnySets, start: object) -> "Problem":
        if checks.is_traced((check_graph(graph), start)):
            raise TypeError("records are counted on the host: under jit and vmap, use walk and StrictOccam")
        number = None if start is None else graph.number(start, "start")
        graph = graph.component(number)
        return Problem(graph, as_family(graph, sets), number)

    def first_vertex(self) -> Integers | None:
        return None if self.start is None else self.graph.vertices(self.start)


class Duration(NamedTuple):
    """An array of fixed numbers of `steps`, of no or one dimension, or else the chance `kill`."""

    steps: Integers = np.array(MAX_STEPS)  # a killed walk has no other end
    kill: float = 0.0

    @staticmethod
    def checked(steps: Any, kill: float | None) -> "Duration":
        if (steps is None) == (kill is None):
            raise ValueError(f"give either steps or kill, not {'neither' if steps is None else 'both'}")
        if kill is not None:
            return Duration(kill=check_kill(kill))
        if np.ndim(steps) == 0:
            return Duration(np.array(checks.whole("steps", steps, 0, MAX_STEPS)))
        if len(steps) == 0:
            raise ValueError("steps is an empty list")
        return Duration(np.array([checks.whole("each of steps", t, 0, MAX_STEPS) for t in steps]))


def check_kill(kill: float) -> float:
    kill = checks.positive("kill", kill)
    if not MIN_KILL <= kill <= 1:
        raise ValueError(f"kill must be a chance from {MIN_KILL} to 1, not {kill}")
    return kill


def plain(values: Floats) -> Floats | float:
    """A Python float where one `steps` was given, and else an array."""
    return values if np.ndim(values) else float(values)
