"""Means with their intervals, against one axis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mlw_jax.arrays import Flags, Floats
from mlw_jax.plots import axes, literal, slant_long_ticks

MAX_LINES = 40
_DASHES = ("-", "--", "-.", ":")


class Line(NamedTuple):
    """`x` is `None` for a level that holds at every x. `censored` flags means that are lower bounds."""

    label: str
    x: Any
    mean: Floats
    low: Floats
    high: Floats
    censored: Flags


def draw(lines: Sequence[Line], xlabel: str, ylabel: str, ax: Axes | None = None, dots: bool = True) -> Axes:
    if len(lines) > MAX_LINES:
        raise ValueError(
            f"the plot would have {len(lines):,} lines, and the limit is {MAX_LINES}: "
            "select fewer runs, or say which columns to group by"
        )
    longest = max(len(line.label) for line in lines)
    ax = axes(ax, width=6.5 + min(longest, 120) / 14, height=max(4.5, 1 + len(lines) / 5))
    key = []
    for number, line in enumerate(lines):
        colour, label = f"C{number % 10}", literal(line.label)
        style: dict[str, Any] = {"color": colour, "linestyle": _DASHES[number // 10]}
        if line.x is None:
            label += " (includes censored runs)" * bool(line.censored[0])
            key.append((ax.axhline(line.mean[0], **style), label))
            ax.axhspan(line.low[0], line.high[0], color=colour, alpha=0.2, linewidth=0)
            continue
        if len(line.x) == 1 or line.x.dtype.kind == "U":
            key.append((ax.plot(line.x, line.mean, "o", markersize=4, color=colour)[0], label))
            ax.vlines(line.x, line.low, line.high, color=colour)
        else:
            key.append((ax.plot(line.x, line.mean, marker="o" * dots, markersize=4, **style)[0], label))
            ax.fill_between(line.x, line.low, line.high, color=colour, alpha=0.2, linewidth=0)
        if line.censored.any():
            where = line.x[line.censored], line.mean[line.censored]
            ax.scatter(*where, s=60, c="white", marker="^", edgecolors=colour, zorder=3)

    placed = [line for line in lines if line.x is not None]
    if any(line.censored.any() for line in placed):
        triangle = Line2D([], [], color="black", marker="^", fillstyle="none", linestyle="")
        key.append((triangle, "lower bound (censored runs)"))
    if key := [(artist, label) for artist, label in key if label]:
        artists, labels = zip(*key, strict=True)
        ax.legend(artists, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    ax.set(xlabel=literal(xlabel), ylabel=literal(ylabel))
    if any(line.x.dtype.kind == "U" for line in placed):
        slant_long_ticks(ax)
    if _spans([line.x for line in placed], 30):
        ax.set_xscale("log")
    if dots and _spans([line.mean for line in lines], 100):
        ax.set_yscale("log")
    return ax


def on_a_log_scale(ax: Axes, lines: Sequence[Line], least: float) -> Axes:
    """For chances. A line leaves the picture at the bottom where it is 0, or below `least`."""
    values = np.concatenate([values for line in lines for values in (line.low, line.mean, line.high)])
    shown = values[values >= least] if (values >= least).any() else np.array([least, 1])
    ax.set_ylim(shown.min() / (3 if len(shown) == len(values) else 30), min(3 * shown.max(), 1.5))
    ax.set_yscale("log")
    return ax


def _spans(arrays: list[Any], factor: float) -> bool:
    values = np.concatenate(arrays)
    return values.dtype.kind in "iuf" and 0 < factor * values.min() <= values.max()
