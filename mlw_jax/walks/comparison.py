"""Simulation, exact means and bounds side by side, as `mlw records` shows them."""

import contextlib
from collections.abc import Hashable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mlw_jax._core import checks
from mlw_jax._core.arrays import Floats, Integers
from mlw_jax._core.intervals import WAITING_SKEW, interval
from mlw_jax.graphs.base import SameArray, Walkable
from mlw_jax.graphs.implicit import BinaryTree, Complete, Line
from mlw_jax.reports.plots import axes
from mlw_jax.walks import bounds, closed_forms
from mlw_jax.walks.expectations import expect
from mlw_jax.walks.lifted import TooLarge
from mlw_jax.walks.nested import Lexicographic, Nested
from mlw_jax.walks.problem import Duration, Problem
from mlw_jax.walks.records import count_records

_QUICK_STATES = 200_000
_MOST_LEVELS_TO_SUM = 10**7
_ROUND_TIMES = np.outer(10 ** np.arange(10), [1, 3]).ravel()


def usual_start(graph: Walkable) -> Hashable:
    """The middle of a line, and in any other graph the first vertex that has an edge."""
    names = []
    for factor, _ in graph._marginals():
        first = int(factor._reachable().argmax()) if hasattr(factor, "weights") else 0
        names.append(factor.name(factor.size // 2 if isinstance(factor, Line) else first))
    return tuple(names) if len(names) > 1 else names[0]


def compare(
    graph: Walkable, sets: str, start: object, steps: float | None, kill: float | None, seeds: float
) -> pd.DataFrame:
    """A row for each of a few times t up to `steps`, or mean lifetimes t up to 1 / `kill`.

    `sets` is `balls`, `order` (by vertex number), or `auto`, which is `order` on a complete graph only.
    """
    longest = Duration.checked(steps, kill)
    seeds = checks.whole("seeds", seeds, 2, 10**7)
    number = graph.number(start, "start")
    graph = graph.component(number)
    marginals = zip(graph._marginals(), np.unravel_index(number, graph.shape), strict=True)
    parts = [_Coordinate(factor, stay, int(coordinate), sets) for (factor, stay), coordinate in marginals]
    family = Lexicographic(*(part.sets for part in parts)) if len(parts) > 1 else parts[0].sets
    problem = Problem(graph, family._on(graph), number)

    last = 1 / longest.kill if longest.kill else int(longest.steps)
    times = np.append(_ROUND_TIMES[last * 0.99 > _ROUND_TIMES], last)
    durations = [Duration(kill=1 / t) for t in times] if longest.kill else [Duration(times)]
    counts = np.column_stack([count_records(problem, duration, seeds) for duration in durations])
    mean = counts.mean(axis=0)
    low, high = interval(counts, WAITING_SKEW)
    exact = sum(np.hstack([part.exact(duration) for duration in durations]) for part in parts)
    bound = sum(np.hstack([part.bound(duration) for duration in durations]) for part in parts)
    is_certain = (np.ptp(counts, axis=0) == 0) & np.isclose(mean, exact, rtol=1e-12, atol=0)
    low, high = np.where(is_certain, mean, [low, high])
    return pd.DataFrame({"t": times, "mean": mean, "low": low, "high": high, "exact": exact, "bound": bound})


def plot(table: pd.DataFrame, xlabel: str = "steps t", ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    errors = table["mean"] - table.low, table.high - table["mean"]
    ax.errorbar(table.t, table["mean"], errors, fmt="o", markersize=4, label="simulated, 95% interval")
    if table.exact.notna().any():
        ax.plot(table.t, table.exact, label="exact")
    ax.plot(table.t, table.bound, "--", color="grey", label="bound")
    if table.t.min() > 0:
        ax.set(xscale="log", yscale="log")
    ax.set(xlabel=xlabel, ylabel="mean records")
    ax.legend(frameon=False)
    return ax


class _Coordinate:
    """One factor of a product, or the whole of any other graph. Exact means and bounds add over these."""

    def __init__(self, graph: Walkable, stay: float, start: int, sets: str) -> None:
        self.graph = graph
        self.stay = stay
        self.start = start
        self.balls = sets == "balls" or (sets == "auto" and not isinstance(graph, Complete))
        self.sets = Nested(graph.distance_from(start) if self.balls else _itself)
        self.too_large = False

    def bound(self, duration: Duration) -> Floats | float:
        pi = float(self.graph.stationary(self.graph.name(self.start)))
        if duration.kill:
            return bounds.lemma1_bound(duration.kill, pi)
        return bounds.theorem_bound(duration.steps, pi)

    def exact(self, duration: Duration) -> Floats | float:
        """NaN where it would take more than a few seconds."""
        with contextlib.suppress(TooLarge):
            found = self._closed_form(duration)
            if found is not None:
                return found
        problem = Problem(self.graph.lazy(self.stay) if self.stay else self.graph, self.sets, self.start)
        return self._killed(problem, duration) if duration.kill else _within_reach(problem, duration.steps)

    def _killed(self, problem: Problem, duration: Duration) -> Floats | float:
        if not self.too_large:
            try:
                return expect(problem, duration, _QUICK_STATES).mean
            except TooLarge:
                self.too_large = True  # and so are the longer lives that follow
        return np.nan

    def _closed_form(self, duration: Duration) -> Floats | float | None:
        graph, start = self.graph, self.start
        walk = (None, duration.kill, self.stay) if duration.kill else (duration.steps, None, self.stay)
        if self.balls and isinstance(graph, Line) and start in (0, (graph.size - 1) / 2, graph.size - 1):
            return closed_forms.line_records(max(start, graph.size - 1 - start), *walk)
        if self.balls and isinstance(graph, BinaryTree) and start == 0:
            return closed_forms.tree_records(graph.height, *walk)
        if isinstance(graph, Complete) and graph.loops and graph.size <= _MOST_LEVELS_TO_SUM:
            return closed_forms.complete_records(self.sets.level(graph._every_vertex()), start, *walk)
        return None


def _within_reach(problem: Problem, steps: Integers) -> Floats:
    """The exact means after rising numbers of steps, and NaN from the first that is too costly."""
    means = np.full(len(steps), np.nan)
    while len(steps):
        try:
            means[: len(steps)] = expect(problem, Duration(steps), _QUICK_STATES).mean
            break
        except TooLarge as error:
            steps = steps[steps <= error.steps]
    return means


def _itself(vertex: SameArray) -> SameArray:
    return vertex
