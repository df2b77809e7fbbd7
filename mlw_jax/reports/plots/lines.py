"""Means with their intervals, against one axis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mlw_jax._core.arrays import Flags, Floats
from mlw_jax.reports.plots import literal, panels, scales, slant_long_ticks

MAX_LINES = 40
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osDXP*p"  # triangles are kept for censored runs
_DEEPEST = 10  # on a log scale, an interval that falls further than this factor is cut short

_Handle = Artist | tuple[Artist, ...]
"""What stands for a curve in a legend."""


class Fit(NamedTuple):
    formula: str
    x: Floats
    y: Floats


class Curve(NamedTuple):
    """`x` is `None` for a level that holds at every x. `censored` flags means that are lower bounds.

    Lines of one label look alike in every `panel`. A `fit` is drawn in place of the line between the means.
    """

    label: str
    x: np.ndarray | None
    mean: Floats
    low: Floats
    high: Floats
    censored: Flags
    panel: str = ""
    bound: Floats | None = None
    fit: Fit | None = None


def draw(
    lines: Sequence[Curve],
    xlabel: str,
    ylabel: str,
    ax: Axes | None = None,
    dots: bool = True,
    log_x: bool | None = None,
    log_y: bool | None = None,
) -> Axes:
    """Returns the first panel. A scale that is `None` is chosen to suit the values."""
    labels = list(dict.fromkeys(line.label for line in lines))
    titles = list(dict.fromkeys(line.panel for line in lines))
    if len(labels) > MAX_LINES:
        raise ValueError(
            f"the plot would have {len(labels):,} lines, and the limit is {MAX_LINES}: "
            "select fewer runs, or say which columns to group by"
        )
    places = np.concatenate([line.x for line in lines if line.x is not None])
    heights = np.concatenate([one for line in lines for one in (line.mean, line.bound) if one is not None])
    log_x = scales.is_log(log_x, places, xlabel, scales.suit_log(places))
    log_y = scales.is_log(log_y, heights, ylabel, dots and scales.span(heights) >= 100, zeros=not dots)
    names = list(dict.fromkeys(places)) if places.dtype.kind == "U" else []

    room = min(max(map(len, labels)), 120) / 14  # for the legend
    if len(titles) == 1 and any(line.fit for line in lines):
        room += 2
    made = panels(titles, ax, width=6.5, height=max(4.5, 1 + len(labels) / 5), key=room)
    key: dict[str, _Handle] = {}
    for title, panel in zip(titles, made, strict=True):
        panel.set(xlabel=literal(xlabel), ylabel=literal(ylabel))
        own = [line for line in lines if line.panel == title]
        key |= _draw_panel(panel, own, labels, names, dots=dots, log_y=log_y, alone=len(made) == 1)
    if log_x:
        made[0].set_xscale("log")
        scales.tick_at_values(made[0], places)
    if log_y:
        made[0].set_yscale("log")

    if any(line.censored.any() for line in lines if line.x is not None):
        triangle = Line2D([], [], color="black", marker="^", fillstyle="none", linestyle="")
        key["lower bound (censored runs)"] = triangle
    if log_y and any(_is_cut(line).any() for line in lines):
        key["the interval goes on down"] = Line2D([], [], color="black", marker=7, linestyle="")
    key.pop("", None)
    if key:
        _legend_beside(made, key)
    return made[0]


def _draw_panel(
    ax: Axes, lines: list[Curve], labels: list[str], names: list[str], *, dots: bool, log_y: bool, alone: bool
) -> dict[str, _Handle]:
    """Returns its entries for the figure's legend. `names` are those along an axis that has no numbers."""
    key: dict[str, _Handle] = {}
    fits: dict[str, _Handle] = {}
    for line in lines:
        number = labels.index(line.label)
        if names and line.x is not None:  # side by side, so that none hides another
            shift = (number - (len(labels) - 1) / 2) * min(0.15, 0.7 / len(labels))
            line = line._replace(x=np.array([names.index(name) for name in line.x]) + shift)
        handle = _draw_line(ax, line, number, dots, log_y, joined=not names)
        entry = line.label
        if line.x is None and line.censored[0]:
            entry += " (includes censored runs)"
        elif line.fit and alone:
            entry = f"{entry}: {line.fit.formula}" if entry else line.fit.formula
        elif line.fit:
            fits[line.fit.formula + " " * len(fits)] = handle  # the spaces keep equal formulas apart
        key[entry] = handle
        if line.bound is not None and not np.isnan(line.bound).all():
            key[f"{line.label}: bound".lstrip(": ")] = _draw_bound(ax, line.x, line.bound, number, not names)
    if fits:
        ax.legend(list(fits.values()), list(map(literal, fits)), frameon=False, fontsize="x-small")
    if names:
        ax.set_xticks(range(len(names)), [literal(name) for name in names])
        ax.set_xlim(-0.5, len(names) - 0.5)
        slant_long_ticks(ax)
    return key


def _style(number: int) -> dict[str, Any]:
    return {"color": f"C{number % 10}", "marker": _MARKERS[number % len(_MARKERS)], "markersize": 5}


def _draw_line(ax: Axes, line: Curve, number: int, dots: bool, log_y: bool, joined: bool) -> _Handle:
    style = _style(number)
    colour = style["color"]
    dashes = _DASHES[number % len(_DASHES)]
    is_cut = _is_cut(line) & log_y
    low = np.where(is_cut, line.mean, line.low)
    if line.x is None:
        level = ax.axhline(line.mean[0], color=colour, linestyle=dashes)
        ax.axhspan(low[0], line.high[0], color=colour, alpha=0.2, linewidth=0)
        return level
    if len(line.x) == 1 or line.fit or not joined:
        (means,) = ax.plot(line.x, line.mean, linestyle="", **style)
        ax.vlines(line.x, low, line.high, color=colour)
    else:
        every = None if dots else (0.03 * (number % 5), 0.15)
        (means,) = ax.plot(line.x, line.mean, linestyle=dashes, markevery=every, **style)
        ax.fill_between(line.x, low, line.high, color=colour, alpha=0.2, linewidth=0)
    if line.censored.any():
        where = line.x[line.censored], line.mean[line.censored]
        ax.scatter(*where, s=60, c="white", marker="^", edgecolors=colour, zorder=3)
    if is_cut.any():
        x, mean = line.x[is_cut], line.mean[is_cut]
        ax.vlines(x, mean / 2, mean, color=colour, linewidth=0.8)
        ax.scatter(x, mean / 2, s=25, color=colour, marker=7)
    if line.fit:
        (law,) = ax.plot(line.fit.x, line.fit.y, color=colour, linestyle=dashes, linewidth=1.2)
        return means, law
    return means


def _draw_bound(ax: Axes, x: np.ndarray | None, bound: Floats, number: int, joined: bool) -> Line2D:
    style = _style(number)
    if x is None:
        return ax.axhline(bound[0], color=style["color"], linewidth=0.7)
    dashes = "-" if joined else ""
    return ax.plot(x, bound, linestyle=dashes, linewidth=0.7, markerfacecolor="white", **style)[0]


def _is_cut(line: Curve) -> Flags:
    return (line.low * _DEEPEST < line.mean) & (line.mean > 0)


def _legend_beside(made: list[Axes], key: dict[str, _Handle]) -> None:
    """To the right of the last panel in the top row."""
    corner = made[0]
    spec = corner.get_subplotspec()
    if spec and len(made) > 1:
        across = spec.get_geometry()[1]
        corner = made[across - 1]
        if formulas := corner.get_legend():
            corner.add_artist(formulas)  # or the next legend would replace it
    corner.legend(
        list(key.values()),
        list(map(literal, key)),
        frameon=False,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        fontsize="small",
        handlelength=3,
    )


def on_a_log_scale(ax: Axes, lines: Sequence[Curve], least: float) -> None:
    """For chances. A line leaves the picture at the bottom where it is 0, or below `least`."""
    values = np.concatenate([values for line in lines for values in (line.low, line.mean, line.high)])
    shown = values[values >= least] if (values >= least).any() else np.array([least, 1])
    ax.set_ylim(shown.min() / (3 if len(shown) == len(values) else 30), min(3 * shown.max(), 1.5))
    ax.set_yscale("log")
