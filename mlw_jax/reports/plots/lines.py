"""Means with their intervals, against one axis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mlw_jax._core.arrays import Flags, Floats
from mlw_jax.reports.plots import literal, panels, scales, slant_long_ticks

MAX_LINES = 40
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osDXP*p"  # triangles are kept for censored runs
_DEEPEST = 10  # on a log scale, an interval that falls further than this factor is cut short


class Fit(NamedTuple):
    formula: str
    x: Floats
    y: Floats


class Line(NamedTuple):
    """`x` is `None` for a level that holds at every x. `censored` flags means that are lower bounds.

    Lines of one label look alike in every `panel`. A `fit` is drawn in place of the line between the means.
    """

    label: str
    x: Any
    mean: Floats
    low: Floats
    high: Floats
    censored: Flags
    panel: str = ""
    bound: Floats | None = None
    fit: Fit | None = None


def draw(
    lines: Sequence[Line],
    xlabel: str,
    ylabel: str,
    ax: Axes | None = None,
    dots: bool = True,
    log_x: bool | None = None,
    log_y: bool | None = None,
) -> Axes:
    """Returns the first panel. A scale that is `None` is chosen to suit the values."""
    labels, titles = (
        list(dict.fromkeys(names)) for names in zip(*((one.label, one.panel) for one in lines), strict=True)
    )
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

    is_fitted = any(line.fit for line in lines)
    room = min(max(map(len, labels)), 120) / 14 + 2 * (is_fitted and len(titles) == 1)
    made = panels(titles, ax, width=6.5, height=max(4.5, 1 + len(labels) / 5), key=room)
    key: dict[str, Any] = {}
    for title, panel in zip(titles, made, strict=True):
        panel.set(xlabel=literal(xlabel), ylabel=literal(ylabel))
        fits: dict[str, Any] = {}
        for line in (line for line in lines if line.panel == title):
            number = labels.index(line.label)
            if names and line.x is not None:  # side by side, so that none hides another
                shift = (number - (len(labels) - 1) / 2) * min(0.15, 0.7 / len(labels))
                line = line._replace(x=np.array([names.index(name) for name in line.x]) + shift)
            artist, style = _draw_line(panel, line, number, dots, log_y, joined=not names)
            remark = " (includes censored runs)" * bool(line.x is None and line.censored[0])
            if line.fit and len(titles) == 1:
                remark = ": " * bool(line.label) + line.fit.formula
            elif line.fit:
                fits[line.fit.formula + " " * len(fits)] = artist
            key[line.label + remark] = artist
            if line.bound is not None and not np.isnan(line.bound).all():
                key[f"{line.label}: bound".lstrip(": ")] = _draw_bound(panel, line, style, joined=not names)
        if fits:
            _legend(panel, fits, fontsize="x-small")
        if names:
            panel.set_xticks(range(len(names)), [literal(name) for name in names])
            panel.set_xlim(-0.5, len(names) - 0.5)
            slant_long_ticks(panel)
    _scale(made[0], places, log_x, log_y)

    if any(line.censored.any() for line in lines if line.x is not None):
        key["lower bound (censored runs)"] = Line2D(
            [], [], color="black", marker="^", fillstyle="none", linestyle=""
        )
    if log_y and any(_is_cut(line).any() for line in lines):
        key["the interval goes on down"] = Line2D([], [], color="black", marker=7, linestyle="")
    if key := {label: artist for label, artist in key.items() if label}:
        spec = made[0].get_subplotspec()
        corner = made[spec.get_geometry()[1] - 1 if spec and len(made) > 1 else 0]
        if len(made) > 1 and (formulas := corner.get_legend()):
            corner.add_artist(formulas)  # or the next legend would replace it
        _legend(corner, key, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", handlelength=3)
    return made[0]


def _draw_line(
    ax: Axes, line: Line, number: int, dots: bool, log_y: bool, joined: bool
) -> tuple[Any, dict[str, Any]]:
    """Returns what stands for it in a legend, and its style."""
    colour = f"C{number % 10}"
    style: dict[str, Any] = {"color": colour, "marker": _MARKERS[number % len(_MARKERS)], "markersize": 5}
    dashes, is_cut = _DASHES[number % len(_DASHES)], _is_cut(line) & log_y
    low = np.where(is_cut, line.mean, line.low)
    band: dict[str, Any] = {"color": colour, "alpha": 0.2, "linewidth": 0}
    artist: Any
    if line.x is None:
        artist = ax.axhline(line.mean[0], color=colour, linestyle=dashes)
        ax.axhspan(low[0], line.high[0], **band)
        return artist, style
    if len(line.x) == 1 or line.fit or not joined:
        artist = ax.plot(line.x, line.mean, linestyle="", **style)[0]
        ax.vlines(line.x, low, line.high, color=colour)
    else:
        every = None if dots else (0.03 * (number % 5), 0.15)
        artist = ax.plot(line.x, line.mean, linestyle=dashes, markevery=every, **style)[0]
        ax.fill_between(line.x, low, line.high, **band)
    if line.censored.any():
        where = line.x[line.censored], line.mean[line.censored]
        ax.scatter(*where, s=60, c="white", marker="^", edgecolors=colour, zorder=3)
    if is_cut.any():
        x, mean = line.x[is_cut], line.mean[is_cut]
        ax.vlines(x, mean / 2, mean, color=colour, linewidth=0.8)
        ax.scatter(x, mean / 2, s=25, color=colour, marker=7)
    if line.fit:
        artist = artist, ax.plot(line.fit.x, line.fit.y, color=colour, linestyle=dashes, linewidth=1.2)[0]
    return artist, style


def _draw_bound(ax: Axes, line: Line, style: dict[str, Any], joined: bool) -> Line2D:
    assert line.bound is not None
    if line.x is None:
        return ax.axhline(line.bound[0], color=style["color"], linewidth=0.7)
    dashes = "-" if joined else ""
    return ax.plot(line.x, line.bound, linestyle=dashes, linewidth=0.7, markerfacecolor="white", **style)[0]


def _is_cut(line: Line) -> Flags:
    return (line.low * _DEEPEST < line.mean) & (line.mean > 0)


def _scale(ax: Axes, places: Any, log_x: bool, log_y: bool) -> None:
    if log_x:
        ax.set_xscale("log")
        scales.tick_at_values(ax, places)
    if log_y:
        ax.set_yscale("log")


def _legend(ax: Axes, key: dict[str, Any], **options: Any) -> Any:
    return ax.legend(list(key.values()), [literal(label) for label in key], frameon=False, **options)


def on_a_log_scale(ax: Axes, lines: Sequence[Line], least: float) -> Axes:
    """For chances. A line leaves the picture at the bottom where it is 0, or below `least`."""
    values = np.concatenate([values for line in lines for values in (line.low, line.mean, line.high)])
    shown = values[values >= least] if (values >= least).any() else np.array([least, 1])
    ax.set_ylim(shown.min() / (3 if len(shown) == len(values) else 30), min(3 * shown.max(), 1.5))
    ax.set_yscale("log")
    return ax
