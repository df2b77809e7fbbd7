"""Plots of a results table. Each takes a table or a folder, and returns matplotlib axes."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mlw_jax.counts import CHECKPOINTS
from mlw_jax.intervals import interval
from mlw_jax.plots import heatmap, lines, literal
from mlw_jax.reports.quantities import Quantity, check_columns, curves_of
from mlw_jax.reports.summaries import Columns, Results, as_runs, grouping, is_optional, label, summarise

_BY_QUANTILES = "median {}, and 10% to 90% of runs"


def plot_mistakes(
    results: Results, x: str | None = None, by: Columns = None, of: str = "mistakes", ax: Axes | None = None
) -> Axes:
    """The mean and its 95% interval against the column `x`, by default the number that takes most values.

    There is a line for each value of `by`, by default of every other parameter that varies. A learner without
    the parameter `x` is a level line, and a triangle marks a mean that includes a censored run. The
    `error` is drawn on a log scale, by its median and quantiles.

    >>> import mlw_jax as mlw
    >>> learners, target = [mlw.Winnow(2), mlw.Winnow(4)], mlw.DecisionList.parse("x1:1 x2:1")
    >>> runs = mlw.sweep(learners, mlw.Bernoulli(n=20, p=0.1), target, seeds=10, patience=1000)
    >>> plot_mistakes(runs, x="alpha").get_ylabel()
    'mean mistakes'
    """
    runs = as_runs(results)
    x = _busiest(runs) if x is None else x
    _check_axes(runs, [x])
    keys, drawn = grouping(runs, by, [x]), []
    shown = ("median", "q10", "q90") if (is_error := Quantity(of).is_skewed) else ("mean", "low", "high")
    for named, group in _groups(summarise(runs, [*keys, x], of), keys):
        for lacks_x, points in group.groupby(group[x].isna()):
            title = _title(runs, named | ({x: None} if lacks_x else {}))
            statistics = (points[name].to_numpy(float) for name in shown)
            places, too_low = (
                None if lacks_x else _places(points[x]),
                points.censored.to_numpy() * Quantity(of).is_count,
            )
            drawn.append(lines.Line._make([title, places, *statistics, too_low > 0]))
    ax = lines.draw(drawn, x, _BY_QUANTILES.format(of) if is_error else f"mean {of}", ax)
    return lines.on_a_log_scale(ax, drawn, least=1e-300) if is_error else ax


def plot_heatmap(
    results: Results, x: str, y: str, by: Columns = None, of: str = "mistakes", ax: Axes | None = None
) -> Axes:
    """The mean over the columns `x` and `y`. Censored cells are hatched.

    Only the seed may vary within a cell, unless `by=[x, y]` asks to pool everything else.

    >>> import mlw_jax as mlw
    >>> learners, target = [mlw.Winnow(2), mlw.Winnow(4)], mlw.DecisionList.parse("x1:1 x2:1")
    >>> runs = mlw.sweep(learners, mlw.Bernoulli(n=20, p=0.1), target, seeds=10, patience=1000)
    >>> plot_heatmap(runs, x="alpha", y="p").get_xlabel()
    'alpha'
    """
    runs = as_runs(results)
    _check_axes(runs, [x, y])
    if others := [key for key in grouping(runs, by, [x, y]) if runs[key].nunique(dropna=False) > 1]:
        raise ValueError(f"a heat map would mix several values of {others[0]}: select, or pool by {x},{y}")
    table = summarise(runs, [x, y], of)
    middle = "median" if Quantity(of).is_skewed else "mean"
    table["censored"] *= Quantity(of).is_count
    means, censored = (table.pivot(index=y, columns=x, values=name) for name in (middle, "censored"))
    ticks = _ticks(means.columns, x), _ticks(means.index, y)
    return heatmap.draw(
        means.to_numpy(float), censored.to_numpy(float) > 0, ticks, (x, y, f"{middle} {of}"), ax
    )


def plot_curves(results: Results, by: Columns = None, ax: Axes | None = None, of: str = "mistakes") -> Axes:
    """Mean cumulative mistakes against trials, from a sweep with `curve=True`: a line a value of `by`.

    A run that has ended keeps its last count. Triangles mark the means from where a censored run has ended.
    With `of="error"`, from a sweep with `error=True` too, it draws the median error and its quantiles.

    >>> import mlw_jax as mlw
    >>> learners, target = [mlw.Winnow(2), mlw.Winnow(4)], mlw.DecisionList.parse("x1:1 x2:1")
    >>> runs = mlw.sweep(learners, mlw.Bernoulli(n=20, p=0.1), target, seeds=10, patience=1000, curve=True)
    >>> len(plot_curves(runs).lines)
    2
    """
    runs = as_runs(results)
    keys, drawn = grouping(runs, by), []
    for named, group in _groups(runs.assign(curve=curves_of(runs, of)), keys):
        longest = group.trials.max()
        trials = np.append(CHECKPOINTS[: np.searchsorted(CHECKPOINTS, longest)], longest)
        lengths = group.curve.map(len).to_numpy()
        starts = lengths.cumsum() - lengths
        places = starts[:, None] + np.minimum(np.arange(len(trials)), lengths[:, None] - 1)
        values = pd.DataFrame(np.concatenate(group.curve.tolist())[places])
        if of == "error":
            middle, low, high = values.quantile([0.5, 0.1, 0.9], interpolation="nearest").to_numpy()
            too_low = np.zeros(len(trials), bool)
        else:
            middle, too_low = values.mean().to_numpy(), trials >= group.trials[group.censored].min()
            low, high = interval(middle, values.std(), len(group))
        drawn.append(lines.Line(_title(runs, named), trials, middle, low, high, too_low))
    if of == "error":
        ax = lines.draw(drawn, "trials", _BY_QUANTILES.format(of), ax, dots=False)
        return lines.on_a_log_scale(ax, drawn, least=0.01 / runs.trials.max())
    return lines.draw(drawn, "trials", "mean mistakes so far", ax, dots=False)


def _check_axes(runs: pd.DataFrame, columns: list[str]) -> None:
    check_columns(runs, columns)
    for column in columns:
        if runs[column].isna().all():
            raise ValueError(f"{column} cannot be an axis, since none of these runs has one")
    if len(set(columns)) < len(columns):
        raise ValueError(f"x and y must differ, and both are {columns[0]}")


def _busiest(runs: pd.DataFrame) -> str:
    keys = grouping(runs, None)
    numbers = runs[keys].select_dtypes("number").nunique()
    return str(numbers.idxmax()) if len(numbers) else next(iter(keys), "learner")


def _groups(table: pd.DataFrame, keys: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    groups: Any = table.groupby(keys, dropna=False, observed=True) if keys else [((), table)]
    for values, group in groups:
        yield dict(zip(keys, values, strict=True)), group


def _title(runs: pd.DataFrame, named: dict[str, Any]) -> str:
    """A blank is left out, unless the same learner has a value in other runs, as with and without a floor."""
    own = runs[runs.learner == named["learner"]] if "learner" in named else runs
    unset = {key for key, value in named.items() if pd.isna(value) and is_optional(own, key)}
    texts = {key: "none" if key in unset else label(value, key) for key, value in named.items()}
    return ", ".join(text if key == "learner" else f"{key} = {text}" for key, text in texts.items() if text)


def _ticks(values: Iterable[Any], column: str) -> list[str]:
    return ["none" if pd.isna(value) else label(value, column) for value in values]


def _places(values: "pd.Series[Any]") -> Any:
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
        return values.to_numpy(float)
    return np.array([literal(label(value, str(values.name))) for value in values])
