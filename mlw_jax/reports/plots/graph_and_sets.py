"""A small weighted graph beside the sets of its vertices."""

from collections.abc import Sequence

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.ticker import MaxNLocator

from mlw_jax._core.arrays import Flags, Floats

_LEAST_CHANCE = 0.05


def draw(
    transitions: Floats, law: Floats, sets: Flags, start: int, axes: Sequence[Axes] | None
) -> list[Axes]:
    if axes is None:
        axes = pyplot.subplots(1, 2, figsize=(9, 4.5), width_ratios=[3, 2], layout="constrained")[1]
    if np.shape(np.array(axes, object)) != (2,):
        raise ValueError("axes must be two matplotlib axes, one for the graph and one for the sets")
    _draw_graph(axes[0], transitions, law, start)
    _draw_sets(axes[1], sets)
    return list(axes)


def _draw_graph(ax: Axes, transitions: Floats, law: Floats, start: int) -> None:
    """The vertices lie on a circle. An arrow's width is the chance of that step."""
    angles = np.pi - 2 * np.pi * np.arange(len(law)) / len(law)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    for u, v in np.argwhere(transitions >= _LEAST_CHANCE):
        width = 4 * transitions[u, v]
        if u == v:
            ax.add_patch(Circle(1.14 * points[u], 0.11, fill=False, color="0.35", linewidth=width))
        else:
            arrow = FancyArrowPatch(points[u], points[v], arrowstyle="-|>", connectionstyle="arc3,rad=0.12")
            arrow.set(color="0.35", linewidth=width, mutation_scale=10)
            arrow.shrinkA = arrow.shrinkB = 12
            ax.add_patch(arrow)
    scale = LogNorm(max(law.min(), law[start] / 100), 1, clip=True)
    xs, ys = points.T
    dots = ax.scatter(xs, ys, s=380, c=law, norm=scale, cmap="Wistia", edgecolors="0.2", zorder=3)
    for vertex, (x, y) in enumerate(points):
        ax.text(x, y, str(vertex), ha="center", va="center", zorder=4)
    ax.figure.colorbar(dots, ax=ax, shrink=0.6, label="stationary chance")
    ax.set(xlim=(-1.3, 1.3), ylim=(-1.3, 1.3), aspect="equal")
    ax.set_title(f"Steps of chance {_LEAST_CHANCE} or more; the start is {start}", fontsize="medium")
    ax.set_axis_off()


def _draw_sets(ax: Axes, sets: Flags) -> None:
    ax.imshow(sets, cmap="Blues", vmin=0, vmax=1.4, aspect="auto", interpolation="nearest")
    ax.set(xlabel="vertex", ylabel="set", xticks=range(sets.shape[1]))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_title("The vertices that each set holds", fontsize="medium")
