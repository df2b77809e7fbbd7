"""Plots of a results table. Each takes a table or a folder, and returns matplotlib axes."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Floats, Integers
from mlw_jax._core.counts import CHECKPOINTS
from mlw_jax.learners.bounds import Bound
from mlw_jax.reports import plots
from mlw_jax.reports.groups import grouping, is_optional
from mlw_jax.reports.growth import COLUMNS, NO_FIT, fit_growth, fitting
from mlw_jax.reports.identity import Columns, Results, as_runs
from mlw_jax.reports.labels import BLANK, label
from mlw_jax.reports.missing import NOTICE, Missing
from mlw_jax.reports.plots import heatmap, lines
from mlw_jax.reports.quantities import Quantity, check_columns, curves_of, is_numeric
from mlw_jax.reports.samples import Found
from mlw_jax.reports.summaries import summarise
from mlw_jax.reports.units import ONE_SEED, Units

_BY_QUANTILES = "median {}, and 10% to 90% of runs"
_BY_TARGET = "\n(the target is the unit)"
_WORDS = {
    "target_r": "relevant attributes",
    "target_depth": "layers of the target",
    "target_threshold": "threshold of the target",
    "target_stages": "targets in sequence",
    "target_every": "trials between shifts",
    "attribute_noise": "attribute noise",
    "learning_rate": "learning rate",
    "mistake_rate": "mistakes a trial",
    "last_mistake": "trial of the last mistake",
    "max_trials": "most trials",
    "max_depth": "greatest depth",
}
_AXES = _WORDS | {
    "n": "attributes, n",
    "p": "density, p",
    "noise": "label noise",
    "resample": "bits redrawn a step",
}


def plot_mistakes(
    results: Results,
    x: str | None = None,
    by: Columns = None,
    of: str = "mistakes",
    ax: Axes | None = None,
    *,
    panels: str | None = None,
    log_x: bool | None = None,
    log_y: bool | None = None,
    bound: bool = False,
    fit: bool = False,
) -> Axes:
    """Plot the mean mistakes and their 95% interval against a parameter.

    A learner without the parameter is a level line, and a triangle marks a mean that includes a censored run.

    Args:
        results: A table of runs from `sweep`, or a results folder.
        x: The column along the horizontal axis, by default the numeric parameter that takes most values.
        by: The columns of which each value gets a line, by default every other parameter that varies.
        of: The column to plot. The `error` is drawn on a log scale, by its median and quantiles.
        ax: The matplotlib axes to draw on, by default new ones.
        panels: A column of which each value gets a panel.
        log_x: Whether that axis is logarithmic. By default it is if its values are geometric or far apart.
        log_y: The same for the vertical axis.
        bound: Whether to draw the theorems' mistake bound.
        fit: Whether to draw the laws of `fit_growth` that pass their tests through the points.

    Returns:
        The axes, or with `panels` those of the first panel.

    >>> import mlw_jax as mlw
    >>> learners, target = [mlw.Winnow(2), mlw.Winnow(4)], mlw.DecisionList.parse("x1:1 x2:1")
    >>> runs = mlw.sweep(learners, mlw.Bernoulli(n=20, p=0.1), target, seeds=10, patience=1000)
    >>> plot_mistakes(runs, x="alpha").get_ylabel()
    'mean mistakes'
    """
    runs = as_runs(results, by, [x, panels], of)
    x = _busiest(runs) if x is None else x
    _check_axes(runs, [x])
    keys = _keys(runs, by, [x], panels)
    quantity = Quantity(of)
    if checks.flag("fit", fit) and quantity.is_skewed:
        raise ValueError(f"a fit is to means, and the figure shows the median {of}")
    table = summarise(runs, [*keys, x], of, bound)
    laws = _laws(runs, x, keys, of) if fit else {}
    shown = ("median", "q10", "q90") if quantity.is_skewed else ("mean", "low", "high")

    drawn = []
    for named, group in _groups(table[table.runs > 0], keys):
        law = laws.get(tuple(map(label, named.values())))
        for lacks_x, points in group.groupby(group[x].isna()):
            title, panel = _titles(runs, named | {x: None} if lacks_x else named, panels)
            middle, low, high = (points[name].to_numpy(float) for name in shown)
            places = None if lacks_x else _places(points[x])
            too_low = quantity.is_count & (points.censored.to_numpy() > 0)
            bounds = _heights(points.bound) if bound else None
            fitted = None if places is None or law is None else _fit(law, x, places, too_low)
            drawn.append(lines.Curve(title, places, middle, low, high, too_low, panel, bounds, fitted))

    xlabel, what = _AXES.get(x, x), _WORDS.get(of, of)
    if quantity.is_skewed:
        ax = lines.draw(drawn, xlabel, _BY_QUANTILES.format(what), ax, log_x=log_x, log_y=False)
        if log_y is not False:
            lines.on_a_log_scale(ax, drawn, least=1e-300)
    else:
        unit = _BY_TARGET if (table.sampling_unit == "target").any() else ""
        ax = lines.draw(drawn, xlabel, f"mean {what}{unit}", ax, log_x=log_x, log_y=log_y)
    return plots.with_footnote(ax, table.attrs[NOTICE])


def plot_heatmap(
    results: Results,
    x: str,
    y: str,
    by: Columns = None,
    of: str = "mistakes",
    ax: Axes | None = None,
    *,
    panels: str | None = None,
) -> Axes:
    """Plot the mean mistakes over two parameters as a heat map. Cells with a censored run are hatched.

    Args:
        results: A table of runs from `sweep`, or a results folder.
        x: The column along the horizontal axis.
        y: The column along the vertical axis.
        by: `[x, y]` pools everything else. By default only the seed may vary within a cell.
        of: The column to plot. The `error` is shown by its median.
        ax: The matplotlib axes to draw on, by default new ones.
        panels: A column of which each value gets a map, on one scale of colours.

    Returns:
        The axes, or with `panels` those of the first map.

    >>> import mlw_jax as mlw
    >>> learners, target = [mlw.Winnow(2), mlw.Winnow(4)], mlw.DecisionList.parse("x1:1 x2:1")
    >>> runs = mlw.sweep(learners, mlw.Bernoulli(n=20, p=0.1), target, seeds=10, patience=1000)
    >>> plot_heatmap(runs, x="alpha", y="p").get_xlabel()
    'alpha'
    """
    runs = as_runs(results, by, [x, y, panels], of)
    _check_axes(runs, [x, y])
    keys = _keys(runs, by, [x, y], panels)
    split = [] if panels is None else [panels]
    others = [key for key in keys if key != panels and runs[key].nunique(dropna=False) > 1]
    if others:
        remedy = "select one" if by is not None else f"select, or pool by {x},{y}"
        raise ValueError(f"a heat map would mix several values of {others[0]}: {remedy}")
    table = summarise(runs, [*split, x, y], of)
    middle = "median" if Quantity(of).is_skewed else "mean"
    if not Quantity(of).is_count:
        table["censored"] = 0  # only a count is then a lower bound
    groups = list(_groups(table, split))
    whole = table.drop_duplicates([x, y]).pivot(index=y, columns=x, values=middle)
    titles = [_titles(runs, named, panels)[1] for named, _ in groups]
    made = plots.panels(titles, ax, width=9 if split else 7, height=4.5)
    ticks = _ticks(whole.columns, x), _ticks(whole.index, y)
    labels = _AXES.get(x, x), _AXES.get(y, y), f"{middle} {_WORDS.get(of, of)}"
    for panel, (_, group) in zip(made, groups, strict=True):
        means, censored = (
            group.pivot(index=y, columns=x, values=name).reindex_like(whole).to_numpy(float, na_value=np.nan)
            for name in (middle, "censored")
        )
        heatmap.draw(means, censored > 0, ticks, labels, panel, among=table[middle].to_numpy(float))
    return plots.with_footnote(made[0], table.attrs[NOTICE])


def plot_curves(
    results: Results,
    by: Columns = None,
    ax: Axes | None = None,
    of: str = "mistakes",
    *,
    panels: str | None = None,
    log_x: bool | None = None,
    log_y: bool | None = None,
) -> Axes:
    """Plot learning curves: the mean of the mistakes so far against the trials.

    A run that has ended keeps its last count. Triangles mark the means from where a censored run has ended.

    Args:
        results: A table of runs or a results folder, from a sweep with `curve=True`.
        by: The columns of which each value gets a line, by default every parameter that varies.
        ax: The matplotlib axes to draw on, by default new ones.
        of: `"mistakes"`, or `"error"` for the median error and its quantiles, from a sweep with `error=True`
            too.
        panels: A column of which each value gets a panel.
        log_x: Whether that axis is logarithmic. By default its values decide, as in `plot_mistakes`.
        log_y: The same for the vertical axis.

    Returns:
        The axes, or with `panels` those of the first panel.

    >>> import mlw_jax as mlw
    >>> learners, target = [mlw.Winnow(2), mlw.Winnow(4)], mlw.DecisionList.parse("x1:1 x2:1")
    >>> runs = mlw.sweep(learners, mlw.Bernoulli(n=20, p=0.1), target, seeds=10, patience=1000, curve=True)
    >>> len(plot_curves(runs).lines)
    2
    """
    runs = as_runs(results, by, [panels])
    keys = _keys(runs, by, [], panels)
    missing = Missing(runs, keys, f"curve_{of}")
    curves = pd.Series(curves_of(runs, of), runs.index, dtype=object)
    drawn = []
    unit = ""
    for named, group in _groups(runs.assign(curve=curves), keys):
        trials, values = _aligned_curves(group)
        if of == "error":
            middle, low, high = values.quantile([0.5, 0.1, 0.9], interpolation="nearest").to_numpy()
            too_low = np.zeros(len(trials), bool)
        else:
            units, rows = Units(group), np.arange(len(group))
            skew = np.nan if missing.of(group[keys].head(1)).any() else Quantity(of).skew(group)
            mean = units.mean(rows, values.to_numpy(float), skew)
            if units.name(rows) == "target":
                unit = _BY_TARGET
            if len(units.shared_seeds(rows)) == 1:
                warnings.warn(ONE_SEED, RuntimeWarning, stacklevel=2)
            middle = mean.value
            low, high = mean.interval()
            too_low = trials >= group.trials[group.censored].min()
        title, panel = _titles(runs, named, panels)
        drawn.append(lines.Curve(title, trials, middle, low, high, too_low, panel))
    if of == "error":
        ax = lines.draw(drawn, "trials", _BY_QUANTILES.format(of), ax, dots=False, log_x=log_x, log_y=False)
        if log_y is not False:
            lines.on_a_log_scale(ax, drawn, least=0.01 / runs.trials.max())
    else:
        ax = lines.draw(
            drawn, "trials", f"mean mistakes so far{unit}", ax, dots=False, log_x=log_x, log_y=log_y
        )
    return plots.with_footnote(ax, missing.announce())


def _aligned_curves(runs: pd.DataFrame) -> tuple[Integers, pd.DataFrame]:
    """The checkpoints of the longest run, and each run's values there. One that has ended keeps its last."""
    longest = runs.trials.max()
    trials = np.append(CHECKPOINTS[: np.searchsorted(CHECKPOINTS, longest)], longest)
    lengths = runs.curve.map(len).to_numpy()
    starts = lengths.cumsum() - lengths
    places = starts[:, None] + np.minimum(np.arange(len(trials)), lengths[:, None] - 1)
    return trials, pd.DataFrame(np.concatenate(runs.curve.tolist())[places])


def _keys(runs: pd.DataFrame, by: Columns, axes: list[str], panels: str | None) -> list[str]:
    """The columns that part lines or maps, with that of the panels first."""
    if panels is None:
        return grouping(runs, by, axes)
    if panels in axes:
        raise ValueError(f"{panels} cannot be both an axis and the panels")
    return [panels, *grouping(runs, by, [*axes, panels])]


def _laws(runs: pd.DataFrame, x: str, keys: list[str], of: str) -> dict[tuple[str, ...], pd.Series]:
    fits = fit_growth(runs, x, keys, of)
    named = list(fits).index(COLUMNS[0])
    rows = (row for _, row in fits[fits.slope.notna()].astype(object).iterrows())
    return {tuple(map(label, row.iloc[:named])): row for row in rows}


def _fit(found: pd.Series, x: str, points: Floats, censored: Flags) -> lines.Fit:
    """Each law that passed its test is drawn, and no other."""
    places = np.append(np.geomspace(points[points > 0].min(), points.max(), 100), np.nan)  # a gap parts two
    x = f"({_WORDS[x]})" if x in _WORDS else x
    sign = "-" if found.slope < 0 else "+"
    formulas = {
        "logarithm": f"{found.intercept:.4g} {sign} {abs(found.slope):.4g} ln {x}",
        "power": f"{found.factor:.4g} {x}^{found.exponent:.3g}",
    }
    curves = {
        "logarithm": found.intercept + found.slope * np.log(places),
        "power": found.factor * places**found.exponent,
    }
    laws = fitting(found)
    formula = " or ".join(formulas[law] for law in laws)
    formula = formula or (NO_FIT if NO_FIT in found.note else "no law can be confirmed")
    if censored[points > 0].any():
        formula += " ? (fitted to lower bounds)"
    heights = np.ravel([curves[law] for law in laws])
    return lines.Fit(formula, np.tile(places, len(laws))[:-1], heights[:-1])


def _heights(bounds: Iterable[Bound | None]) -> Floats:
    """A gap where there is no bound, or it is past the range of an axis."""
    return np.array([np.nan if bound is None or bound.log10 > 100 else float(bound) for bound in bounds])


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


def _groups(table: pd.DataFrame, keys: list[str]) -> Iterator[tuple[Found, pd.DataFrame]]:
    if not keys:
        yield {}, table
        return
    for values, group in table.groupby(keys, dropna=False, observed=True):
        yield dict(zip(keys, values, strict=True)), group


def _titles(runs: pd.DataFrame, named: Found, panels: str | None) -> tuple[str, str]:
    """Of a line and of its panel.

    A blank is left out, unless the same learner has a value in other runs, as with and without a floor.
    """
    own = runs[runs.learner == named["learner"]] if "learner" in named else runs
    texts: dict[str, str] = {}
    for key, value in named.items():
        is_unset = not label(value) and (key == panels or is_optional(own, key))
        text = BLANK if is_unset else label(value, key)
        if text:
            texts[key] = text if key == "learner" else f"{_WORDS.get(key, key)} = {text}"
    panel = "" if panels is None else texts.pop(panels, "")
    return ", ".join(texts.values()), panel


def _ticks(values: pd.Index, column: str) -> list[str]:
    return [label(value, column) or BLANK for value in values]


def _places(values: pd.Series) -> np.ndarray:
    if is_numeric(values):
        return values.to_numpy(float)
    return np.array([label(value, str(values.name)) for value in values])
