"""Mean records of the paper's three examples, at sizes that the lifted chain cannot reach.

Each takes `steps` or `kill` as `expected_records` does, and the chance `stay` of a lazy walk. A factor of a
product of k graphs is a lazy walk with `stay = 1 - 1/k`, and under `Lexicographic` the factors' records add.
"""

import math

import numpy as np

from mlw_jax._core import checks
from mlw_jax._core.arrays import Floats, Values
from mlw_jax.graphs.base import MAX_VERTICES
from mlw_jax.graphs.explicit import Graph
from mlw_jax.walks.expectations import expected_records
from mlw_jax.walks.nested import Nested
from mlw_jax.walks.problem import Duration, Steps, plain

_TERMS = 64


def line_records(
    radius: int, steps: Steps = None, kill: float | None = None, stay: float = 0.0
) -> Floats | float:
    """Give the exact mean number of records on a line, where the sets are the balls around the start.

    On a long line the mean grows as `1.253 sqrt(t)`.

    Args:
        radius: The walk starts in the middle of `Line(2 * radius + 1)`, or at an end of `Line(radius + 1)`,
            which has the same records.
        steps: t, the length of the walk, or a list of lengths.
        kill: In place of `steps`, the chance that the walk ends before each step, from 1e-7 to 1.
        stay: The chance that a step stays where it is, from 0 to below 1.

    Returns:
        The mean number of records after time 0, as a float, or as an array for a list of `steps`.

    >>> round(line_records(10**9, steps=10**6), 1)
    1252.8
    """
    radius = checks.whole("radius", radius, 1, MAX_VERTICES)
    duration = Duration.checked(steps, kill)
    moving = 1 - checks.chance_to_stay(stay)
    if duration.kill == 1:
        return 0.0
    if duration.kill:
        excess = _excess(duration.kill, moving)
        rate = math.log1p(excess + math.sqrt(excess * (2 + excess)))  # arccosh(1 / g)
        distances = np.arange(1, min(radius, math.ceil(45 / rate)) + 1)
        return float((1 / np.cosh(rate * distances)).sum())
    return plain(np.vectorize(_line_in_steps, otypes=[float])(radius, duration.steps, moving))


def tree_records(
    height: int, steps: Steps = None, kill: float | None = None, stay: float = 0.0
) -> Floats | float:
    """Give the exact mean number of records on a binary tree, with the balls around its root as sets.

    Until the walk reaches a leaf, a record comes about every three steps.

    Args:
        height: From 1 to 30. The walk starts at the root of `BinaryTree(height)`.
        steps: t, the length of the walk, or a list of lengths.
        kill: In place of `steps`, the chance that the walk ends before each step, from 1e-7 to 1.
        stay: The chance that a step stays where it is, from 0 to below 1.

    Returns:
        The mean number of records after time 0, as a float, or as an array for a list of `steps`.

    >>> round(tree_records(30, steps=60) - tree_records(30, steps=30), 1)
    9.7
    """
    height = checks.whole("height", height, 1, 30)
    duration = Duration.checked(steps, kill)
    moving = 1 - checks.chance_to_stay(stay)
    if duration.kill == 1:
        return 0.0
    if duration.kill:
        inverse = 1 + _excess(duration.kill, moving)
        u = [1.0, inverse]
        while len(u) <= height and u[-1] < 1e100:
            u.append((3 * u[-1] * inverse - u[-2]) / 2)
        return sum(1 / term for term in u[1:])
    # The depth alone walks on a line whose weights double, and has surely met a leaf after 2,000 moves.
    depths = Graph.from_edges((depth, depth + 1, 2.0**depth) for depth in range(height)).lazy(stay)
    enough = np.minimum(duration.steps, math.ceil(2000 / moving))
    return expected_records(depths, Nested(np.arange(height + 1)), 0, enough).mean


def complete_records(
    levels: Values, start: int, steps: Steps = None, kill: float | None = None, stay: float = 0.0
) -> Floats | float:
    """Give the exact mean number of records of nested sets on a complete graph with loops.

    A level is the value of a record if the walk meets it before any higher one. So with N_v vertices at level
    v, T_v at that level or above, and N in all,

        mean = sum over levels v above the start's of N_v / T_v * (1 - (1 - (1 - stay) T_v / N)^t)

    Args:
        levels: The level of each vertex of `Complete(len(levels))`, as `Nested` takes an array of them.
        start: The number of the first vertex.
        steps: t, the length of the walk, or a list of lengths.
        kill: In place of `steps`, the chance that the walk ends before each step, from 1e-7 to 1.
        stay: The chance that a step stays where it is, from 0 to below 1.

    Returns:
        The mean number of records after time 0, as a float, or as an array for a list of `steps`.

    >>> round(complete_records(range(4), start=0, steps=1000), 6)  # 1/3 + 1/2 + 1
    1.833333
    """
    levels = Nested(levels).levels
    duration = Duration.checked(steps, kill)
    start = checks.whole("start", start, 0, len(levels) - 1)
    sizes = np.unique(levels[levels > levels[start]], return_counts=True)[1]
    tails = sizes[::-1].cumsum()[::-1]
    hit = (1 - checks.chance_to_stay(stay)) * tails / len(levels)
    if duration.kill:
        return float(sizes / tails @ (1 - duration.kill / (duration.kill + (1 - duration.kill) * hit)))
    mean_after = np.vectorize(lambda t: sizes / tails @ -np.expm1(t * np.log1p(-hit)), otypes=[float])
    return plain(mean_after(duration.steps))


def _excess(kill: float, moving: float) -> float:
    """1 / g - 1, where g is the chance to live until the next move."""
    return kill / ((1 - kill) * moving)


def _line_in_steps(radius: int, t: int, moving: float) -> float:
    """The sum over m of the chance to have left (-m, m), each by the eigenvalues of the walk inside.

    No walk gets ten standard deviations away, and only eigenvalues next to 1 and -1 outlast t steps.
    """
    m = np.arange(1, min(radius, t, math.ceil(10 * math.sqrt(moving * t)) + 40) + 1)
    inside = np.zeros(len(m))
    for term in range(2 * _TERMS):
        j = term if term < _TERMS else np.maximum(m - 2 * _TERMS, 0) + term
        half_angle = (2 * j + 1) * np.pi / (4 * m)
        gap = 2 * moving * np.sin(half_angle) ** 2
        power = np.where(gap < 0.5, np.exp(t * np.log1p(-np.minimum(gap, 0.5))), (1 - gap) ** t)
        inside += np.where(j < m, (-1) ** j * power / np.tan(half_angle), 0)
    return float((1 - inside / m).sum())
