"""The potentials of a run of MLW, and the weights of each of its rows."""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from mlw_jax._core.arrays import Integers

MAX_ROWS = 20


def check_rows(depth: int) -> None:
    if depth > MAX_ROWS:
        raise ValueError(f"the plot would have {depth} rows of weights, and the limit is {MAX_ROWS}")


def draw(
    updates: pd.DataFrame, exponents: NDArray[np.number], layers: Integers, threshold: float
) -> list[Axes]:
    """`layers` has the row that each column of `exponents` belongs to, but for the last, the irrelevant."""
    depth = exponents.shape[1]
    check_rows(depth)
    size = 9, 3.5 + 1.4 * depth
    figure, panels = pyplot.subplots(2 + depth, sharex=True, figsize=size, layout="constrained")
    count = np.arange(len(updates))
    colours = [f"C{max(case - 1, 0)}" for case in updates["case"][1:]]
    for ax, name, symbol in zip(panels, ("phi", "psi"), (r"$\Phi$", r"$\Psi$"), strict=False):
        ax.plot(count, updates[name], color="lightgrey", zorder=1)
        ax.scatter(count[1:], updates[name][1:], s=5, c=colours)
        ax.set_ylabel(symbol)
    dots = [Line2D([], [], color=f"C{i}", marker="o", linestyle="", label=f"Case {i + 1}") for i in range(5)]
    panels[0].legend(handles=dots, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")

    kinds = {"its own layer": "C9", "layers above": "C6", "layers below": "C8", "largest irrelevant": "grey"}
    for row, ax in enumerate(panels[2:]):
        groups = [*map(np.flatnonzero, [layers == row, layers < row, layers > row]), np.array([-1])]
        for colour, columns in zip(kinds.values(), groups, strict=True):
            if len(columns):
                ax.plot(count, exponents[:, row, columns], color=colour, linewidth=1)
        ax.axhline(threshold, color="black", linestyle=":", linewidth=1)
        # Weights far below 1 have no say, and would squeeze the others.
        ax.set_ylim(max(ax.get_ylim()[0], -2 * threshold - 2), threshold + 2)
        ax.set_ylabel(f"row {row + 1}\n" + r"$\log_\alpha w$")
    key = [Line2D([], [], color=colour, label=kind) for kind, colour in kinds.items()]
    key.append(Line2D([], [], color="black", linestyle=":", label="threshold"))
    figure.legend(handles=key, loc="outside lower center", ncols=5, frameon=False, fontsize="small")
    panels[-1].set_xlabel("updates")
    return list(panels)
