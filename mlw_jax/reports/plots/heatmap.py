"""Means over two axes."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.patches import Rectangle

from mlw_jax._core.arrays import Flags, Floats
from mlw_jax.reports.plots import literal, slant_long_ticks

_MOST_TICKS = 14


def draw(
    means: Floats,
    censored: Flags,
    ticks: tuple[Sequence[str], Sequence[str]],
    labels: tuple[str, str, str],
    ax: Axes,
    among: Floats,
) -> None:
    """`means` has a row for each y tick. `ticks` are those of x and y, and `labels` also name the colour.

    The colours span the means that these are `among`, so that several panels can agree.
    """
    lowest, most = float(np.nanmin(among)), float(np.nanmax(among))
    least = float(np.min(among[among > 0], initial=np.inf))
    are_chances = lowest >= 0 and most < 1
    is_wide = 30 * least <= most and (are_chances or lowest > 0)
    norm = LogNorm(lowest or least / 10, most) if is_wide else Normalize(lowest, most)
    shades = np.where(means == 0, least / 10, means) if is_wide else means
    image = ax.imshow(shades, origin="lower", aspect="auto", norm=norm)
    ax.figure.colorbar(image, ax=ax, label=literal(labels[2]))
    for axis, names, label in zip((ax.xaxis, ax.yaxis), ticks, labels, strict=False):
        shown = range(0, len(names), math.ceil(len(names) / _MOST_TICKS))
        axis.set_ticks(shown, [literal(names[place]) for place in shown])
        axis.set_label_text(literal(label))
    slant_long_ticks(ax)

    if max(means.shape) <= _MOST_TICKS:
        for row, column in np.argwhere(~np.isnan(means)):
            mean = means[row, column]
            digits = ".0f" if mean >= 100 else ".1f"
            text = format(mean, ".2g" if are_chances else digits)
            if censored[row, column]:
                text = f"≥{text}"
            colour = "black" if norm(shades[row, column]) > 0.6 else "white"
            ax.text(column, row, text, ha="center", va="center", color=colour)
    for row, column in np.argwhere(censored):
        corner = column - 0.5, row - 0.5
        ax.add_patch(Rectangle(corner, 1, 1, fill=False, hatch="//", color="grey", linewidth=0))
    if censored.any():
        ax.set_title("hatched: lower bound (censored runs)", loc="right", fontsize="small")
