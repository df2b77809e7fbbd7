"""Whether a few linear inequalities of any signs have a solution in 0s and 1s, decided in exact integers.

Floats only advise: a linear programme proposes a solution, or a sum of the rows that has none, and integers
check either.
"""

from typing import NamedTuple

import numpy as np

from mlw_jax._core.arrays import Exact, Flags, Floats, Integers
from mlw_jax._core.protocols import Work
from mlw_jax.theory.knapsack import Knapsack

_WORK_OF_A_PROGRAMME = 5000


class _Rest(NamedTuple):
    """What is left, `rows @ x[free] >= bounds`, once those `on` are on and the rest are off."""

    rows: Exact
    bounds: Exact
    free: Integers
    on: Flags

    def with_on(self, chosen: Flags) -> Flags:
        """An instance, from flags of the free attributes."""
        x = self.on.copy()
        x[self.free[chosen]] = True
        return x


def solve(rows: Exact, bounds: Exact, work: Work) -> Flags | None:
    """Some x with `rows @ x >= bounds`, or `None`. Both are arrays of Python integers.

    >>> from mlw_jax.theory.effort import Effort
    >>> rows = np.array([[3, 3, -2], [-1, -2, 0], [0, 1, 1]], object)
    >>> solve(rows, np.array([1, -1, 1], object), Effort(10**6)).tolist()
    [True, False, True]
    """
    stack: list[tuple[Integers, Flags]] = [(np.arange(rows.shape[1]), np.zeros(rows.shape[1], bool))]
    while stack:
        free, on = stack.pop()
        rest = _simplified(_Rest(rows[:, free], bounds - rows[:, on].sum(axis=1), free, on), work)
        if rest is None:
            continue
        if not len(rest.rows):
            return rest.on
        row = _opposed_row(rest.rows)
        if row is not None:
            chosen = _as_knapsack(rest, row, work)
            if chosen is not None:
                return rest.with_on(chosen)
            continue
        point, prices = _relaxed(rest, work)
        if np.maximum(prices @ rest.rows, 0).sum() < prices @ rest.bounds:
            continue
        if (rest.rows[:, point > 0.5].sum(axis=1) >= rest.bounds).all():
            return rest.with_on(point > 0.5)
        stack += _branches(rest, point)
    return None


def _simplified(rest: _Rest, work: Work) -> _Rest | None:
    """Without rows that always hold, or attributes whose best value is plain. `None` if a row cannot hold."""
    while True:
        work.spend(2 * rest.rows.size + len(rest.on) // 10 + 100)
        lacks = rest.bounds - np.minimum(rest.rows, 0).sum(axis=1)  # at the row's worst
        rows, lacks = rest.rows[lacks > 0], lacks[lacks > 0]
        rows = np.clip(rows, -lacks[:, None], lacks[:, None])  # to give more than a row lacks is no use
        bounds = lacks + np.minimum(rows, 0).sum(axis=1)
        spare = np.abs(rows).sum(axis=1) - lacks
        if (spare < 0).any():
            return None
        off = (rows <= 0).all(axis=0) | (-rows > spare[:, None]).any(axis=0)
        on = ~off & ((rows >= 0).all(axis=0) | (rows > spare[:, None]).any(axis=0))
        free = ~(on | off)
        rest = _Rest(rows[:, free], bounds - rows[:, on].sum(axis=1), rest.free[free], rest.with_on(on))
        if free.all():
            return rest


def _opposed_row(rows: Exact) -> int | None:
    """A row such that whatever helps it helps no other. After `_simplified`, either of two rows is one."""
    signs = (rows > 0).astype(int) - (rows < 0)
    alone = (signs != 0) & (np.where(signs > 0, (signs > 0).sum(axis=0), (signs < 0).sum(axis=0)) == 1)
    return next(iter(np.flatnonzero(alone.all(axis=1)).tolist()), None)


def _as_knapsack(rest: _Rest, row: int, work: Work) -> Flags | None:
    """An item is to give an attribute the value that helps that row, and it costs the other rows."""
    negated = rest.rows[row] < 0
    others = np.arange(len(rest.rows)) != row
    lacks = rest.bounds - rest.rows[:, negated].sum(axis=1)
    sizes = np.abs(rest.rows)
    if len(sizes) > 2:
        work.spend(_WORK_OF_A_PROGRAMME)  # by which it blends several budgets
    knapsack = Knapsack(sizes[row], sizes[others], work)
    items = knapsack.choose(np.ones(len(negated), bool), lacks[row], -lacks[others])
    return None if items is None else items ^ negated


def _relaxed(rest: _Rest, work: Work) -> tuple[Floats, Exact]:
    """The point of the solid cube with the best margin, and whole prices of the rows, none negative."""
    from scipy.optimize import linprog

    work.spend(_WORK_OF_A_PROGRAMME + 10 * rest.rows.size)
    count, width = rest.rows.shape
    units = np.abs(rest.rows).max(axis=1)
    rows = np.column_stack([(-rest.rows / units[:, None]).astype(float), np.ones(count)])
    aim = np.append(np.zeros(width), -1)  # the last variable is the margin
    ranges = [(0, 1)] * width + [(None, None)]
    solved = linprog(aim, rows, (-rest.bounds / units).astype(float), bounds=ranges)
    if not solved.success:
        return np.full(width, 0.5), np.zeros(count, object)
    prices = [int(max(-price, 0) * 2**40) for price in solved.ineqlin.marginals]
    return solved.x[:-1], np.array(prices, object) * (units.max() * 2**40 // units)


def _branches(rest: _Rest, point: Floats) -> list[tuple[Integers, Flags]]:
    """Split on an attribute that is heavy and in doubt. The side that is nearer the point comes last.

    An attribute that is on can hand over to one that is as good in every row. So if there is a solution,
    there is one in which all that are better than an attribute that is on are on too. Places break ties.
    """
    sizes = np.abs(rest.rows)
    heaviness = (sizes / sizes.max(axis=1)[:, None]).astype(float).sum(axis=0)
    j = (heaviness * (np.minimum(point, 1 - point) + 1e-6)).argmax()
    as_good = (rest.rows >= rest.rows[:, [j]]).all(axis=0)
    as_bad = (rest.rows <= rest.rows[:, [j]]).all(axis=0)
    places = np.arange(len(point))
    better = as_good & (~as_bad | (places <= j))
    worse = as_bad & (~as_good | (places >= j))
    sides = [(rest.free[~worse], rest.on), (rest.free[~better], rest.with_on(better))]
    return sides if point[j] > 0.5 else sides[::-1]
