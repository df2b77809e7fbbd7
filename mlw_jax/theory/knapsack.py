"""Whether some items are worth enough within a few budgets: branch and bound, in exact integers."""

import functools
from typing import NamedTuple

import numpy as np

from mlw_jax._core.arrays import Exact, Flags, Integers
from mlw_jax._core.protocols import Work


class _Blend(NamedTuple):
    """One budget that is a weighted sum of several, with its items in order of value for cost."""

    weights: Exact
    costs: Exact
    order: Integers


class Knapsack:
    """`values` and the rows of `costs` are arrays of Python integers, none negative."""

    def __init__(self, values: Exact, costs: Exact, work: Work) -> None:
        work.spend(5 * (values.size + costs.size))
        self.values = values
        self.costs = costs
        self.work = work
        self.orders = [_by_ratio(values, row) for row in costs]
        self.ranks = np.array([np.unique(row, return_inverse=True)[1] for row in (-values, *costs)])

    def choose(self, allowed: Flags, need: int, room: Exact) -> Flags | None:
        """Flags of some `allowed` items worth `need` or more, whose costs are within `room`; or `None`."""
        stack = [(np.zeros(len(allowed), bool), allowed & (self.values > 0), need, room)]
        blend = None
        while stack:
            chosen, free, need, room = stack.pop()
            self.work.spend(len(free) * (1 + len(room)) + 100)
            if (room < 0).any():
                continue
            if need <= 0:
                return chosen
            free = free & (self.costs <= room[:, None]).all(axis=0)
            if self.values[free].sum() < need:
                continue
            budgets = list(zip(self.costs, room, self.orders, strict=True))
            if any(self._cannot(free, need, *budget) for budget in budgets):
                continue
            if len(budgets) > 1:
                blend = blend or self._blend(free, need, room)
                budgets.append((blend.costs, blend.weights @ room, blend.order))
                if self._cannot(free, need, *budgets[-1]):
                    continue
            order = budgets[-1][2] if budgets else np.arange(len(free))
            order = order[free[order]]
            fitting = (self.costs[:, order].cumsum(axis=1) <= room[:, None]).all(axis=0).sum()
            if self.values[order[:fitting]].sum() >= need:
                chosen = chosen.copy()
                chosen[order[:fitting]] = True
                return chosen

            # Branch on the most valuable item up to the first that does not fit. A set that lacks it may
            # as well lack every item that is no better in any way.
            item = order[self.ranks[0, order[: fitting + 1]].argmin()]
            this = np.arange(len(free)) == item
            no_better = (self.ranks >= self.ranks[:, [item]]).all(axis=0)
            stack.append((chosen, free & ~no_better, need, room))
            stack.append((chosen | this, free & ~this, need - self.values[item], room - self.costs[:, item]))
        return None

    def _cannot(self, free: Flags, need: int, costs: Exact, room: int, order: Integers) -> bool:
        """Whether even fractions of items fall short, under one budget."""
        order = order[free[order]]
        spent = np.append([0], costs[order].cumsum())
        whole = np.count_nonzero(spent <= room) - 1
        lack = need - self.values[order[:whole]].sum()
        if lack <= 0 or whole == len(order):
            return lack > 0
        return self.values[order[whole]] * (room - spent[whole]) < lack * costs[order[whole]]

    def _blend(self, free: Flags, need: int, room: Exact) -> _Blend:
        """A weighted sum of the budgets. Any weights are valid, and a linear programme's prices are best."""
        from scipy.optimize import linprog

        units = room + 1
        values = np.minimum(self.values[free], need) / need
        costs = self.costs[:, free] / units[:, None]
        solved = linprog(-values.astype(float), costs.astype(float), np.ones(len(room)), bounds=(0, 1))
        prices = -solved.ineqlin.marginals if solved.success else np.ones(len(room))
        prices = np.maximum(prices / max(prices.max(), 1e-300), 0) * 2**30 + 1
        scales = units.max() * 2**30 // units
        weights = np.array([int(price) for price in prices], object) * scales
        blended = weights @ self.costs
        return _Blend(weights, blended, _by_ratio(self.values, blended))


def _by_ratio(values: Exact, costs: Exact) -> Integers:
    """Most value for its cost first."""
    pairs = list(zip(values, costs, strict=True))
    distinct = sorted(set(pairs), key=functools.cmp_to_key(_compare))
    places = {pair: place for place, pair in enumerate(distinct)}
    return np.argsort([places[pair] for pair in pairs], kind="stable")


def _compare(a: tuple[int, int], b: tuple[int, int]) -> int:
    """Pairs of a value and a cost. Cross-multiplying is far cheaper than reducing long fractions."""
    (value_a, cost_a), (value_b, cost_b) = a, b
    return cost_a * value_b - cost_b * value_a if value_a and value_b else value_b - value_a
