"""The exact mean and variance of the number of records, in float64 on the host.

Let Q be the lifted chain's matrix, M its part that makes records, and g = 1 - kill. From each state, the
mean m and the second moment s of a walk that is one step longer are

    m' = g (Q m + M 1)        s' = g (Q s + M (2 m + 1))

and those of a killed walk are the fixed point.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from mlw_jax._core import checks
from mlw_jax._core.arrays import Floats, Integers
from mlw_jax.graphs.base import Walkable
from mlw_jax.walks.lifted import Lifted, TooLarge, lift
from mlw_jax.walks.nested import Nested
from mlw_jax.walks.problem import Duration, Problem, Steps, plain
from mlw_jax.walks.sets import AnySets

MAX_STATES = 1_000_000

_WORK_A_STATE = 10_000
_WORK_A_STEP = 10_000  # what a step of the recursion costs in Python, in moves
_MOST_TO_FACTOR = 4_000


class Expectation(NamedTuple):
    """The result of `expected_records`.

    Attributes:
        mean: Of the number of records after time 0. It is a float, or an array for a list of `steps`.
        variance: Of the same number, in the same form.
        first_mistake: The chance that the strict Occam learner also errs at time 0, which is no record.
    """

    mean: Floats | float
    variance: Floats | float
    first_mistake: float


def expected_records(
    graph: Walkable,
    sets: AnySets,
    start: object = None,
    steps: Steps = None,
    kill: float | None = None,
    *,
    max_states: int = MAX_STATES,
) -> Expectation:
    """Give the exact mean and variance of the number of records along a random walk.

    Concepts come in a fixed order, and the set A_v holds the vertices on which concept v is right. The strict
    Occam learner uses the first concept that has been right on every vertex so far. A record is a step after
    time 0 at which that concept changes, which is just when the learner errs.

    Args:
        graph: The graph to walk on.
        sets: A_0, A_1, ... as a `Nested` or `Sets`, a dict from each vertex to its level, a list of lists of
            vertices, or a boolean table with a row for each set. One set must cover the graph.
        start: The first vertex, or `None` to draw it from the stationary law.
        steps: t, the length of the walk, or a list of lengths.
        kill: In place of `steps`, the chance that the walk ends before each step, from 1e-7 to 1.
        max_states: The most pairs of a vertex and a memory of the learner, up to 10^8. A larger problem is
            refused.

    Returns:
        The mean and the variance, computed in float64, and the chance of a mistake at time 0.

    >>> from mlw_jax.walks import Line
    >>> expected_records(Line(3), [[0], [0, 1], [0, 1, 2]], start=0, steps=2)
    Expectation(mean=1.5, variance=0.25, first_mistake=0.0)
    """
    duration = Duration.checked(steps, kill)
    max_states = checks.whole("max_states", max_states, 1, 10**8)
    return expect(Problem.checked(graph, sets, start), duration, max_states)


def expect(problem: Problem, duration: Duration, max_states: int) -> Expectation:
    steps = np.array(_negligible_after(duration.kill)) if duration.kill else duration.steps
    try:
        chain = lift(problem, int(steps.max()), max_states)
    except TooLarge as error:
        raise TooLarge(error.what, max_states, 0 if duration.kill else error.steps) from None
    affordable = _WORK_A_STATE * max(max_states, 1000) // (chain.moves.nnz + _WORK_A_STEP)
    if duration.kill and steps > affordable / 10 and _factors_stay_small(problem, chain):
        mean, second = _solve(chain, 1 - duration.kill)
    elif steps.max() <= affordable:
        mean, second = _iterate(chain, 1 - duration.kill, steps)
    else:
        raise TooLarge("arithmetic", max_states, 0 if duration.kill else affordable)
    return Expectation(plain(mean), plain(np.maximum(second - mean**2, 0)), chain.first_mistake)


def _negligible_after(kill: float) -> int:
    """The steps past which a killed walk adds less than 1e-16 to either moment."""
    return 0 if kill == 1 else math.ceil(math.log(1e-18 * kill**2) / math.log1p(-kill))


def _factors_stay_small(problem: Problem, chain: Lifted) -> bool:
    """The LU factors may be dense, unless the graph is a tree or a cycle and the memory is one level."""
    if chain.moves.shape[0] <= _MOST_TO_FACTOR:
        return True
    graph, sets, _ = problem
    if type(sets) is not Nested or graph.size > _MOST_TO_FACTOR:
        return False
    few_arcs = graph._count_arcs(graph._every_vertex()) <= 3 * graph.size
    return few_arcs and sparse.triu(graph.transitions(), 1).nnz <= graph.size


def _iterate(chain: Lifted, g: float, steps: Integers) -> tuple[Floats, ...]:
    moves, records = g * chain.moves, g * chain.records
    first = chain.first
    chance = records.sum(axis=1)
    mean = second = np.zeros(len(chance))
    stops, places = np.unique(steps, return_inverse=True)
    moments = []
    for more in np.diff(stops, prepend=0):
        for _ in range(more):
            mean, second = moves @ mean + chance, moves @ second + 2 * (records @ mean) + chance
        moments.append([first @ mean[: len(first)], first @ second[: len(first)]])
    return tuple(np.array(moments)[places].T)


def _solve(chain: Lifted, g: float) -> tuple[Floats, ...]:
    solve = linalg.factorized((sparse.eye_array(chain.moves.shape[0]) - g * chain.moves).tocsc())
    mean = solve(g * chain.records.sum(axis=1))
    second = solve(g * (chain.records @ (2 * mean + 1)))
    return chain.first @ mean[: len(chain.first)], chain.first @ second[: len(chain.first)]
