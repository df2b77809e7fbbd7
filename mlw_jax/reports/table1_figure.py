"""Table 1's means against the printed ones: as points about a diagonal, and as a named ratio for each.

A `censored` cell's mean is a lower bound, and so is the print where it is `unconverged`. Along a walk the
print is only a reference, so there is no band and no ring.
"""

import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mlw_jax.reports import table1

_ALARM, _BAND = "C3", "0.87"
_COLOURS = dict(zip(table1.TITLES, ("C0", "C1", "C2", "C4"), strict=True))


def draw(runs: pd.DataFrame, reconstructed: bool = False) -> Axes:
    """A new figure, of which the axes of the points are returned."""
    cells = _cells(runs)
    is_walk = table1.is_walk(runs)
    size = 13, max(6, 1.5 + len(cells) / 5.5)
    figure, (points, ratios) = pyplot.subplots(1, 2, figsize=size, layout="constrained", width_ratios=(3, 2))
    for row, cell in enumerate(cells):
        # A triangle points to where the true value lies.
        _mark(points, cell.paper, cell.ours, cell, ">" if cell.unconverged else "^")
        if not is_walk:
            half = cell.tolerance / cell.paper
            ratios.barh(row, half if cell.unconverged else 2 * half, left=1 - half, color=_BAND)
        _mark(ratios, cell.ours / cell.paper, row, cell, "<" if cell.unconverged else ">")

    means = [mean for cell in cells for mean in (cell.ours, cell.paper) if mean > 0]
    ends = min(means) / 1.3, max(means) * 1.3
    points.plot(ends, ends, color="0.5", linewidth=0.8, zorder=1)
    points.set(xscale="log", yscale="log", xlim=ends, ylim=ends, xlabel="printed mean", ylabel="our mean")
    _name_rows(ratios, cells)
    if is_walk:
        points.legend(handles=_key(cells), loc="best", frameon=False)
        points.set(xlabel="printed mean, for independent trials", ylabel="our mean, along the walk")
        ratios.set(xlabel="ours along the walk / printed for independent trials")
    else:
        points.legend(handles=[*_key(cells), *_key_to_test(cells)], loc="upper left", frameon=False)
    figure.suptitle(f"{_title(runs, reconstructed)}\n{table1.caption(runs)}")
    return points


def _title(runs: pd.DataFrame, reconstructed: bool) -> str:
    if not table1.is_walk(runs):
        protocol = "the reconstructed protocol, an inference" if reconstructed else "the stated protocol"
        return f"Table 1 under {protocol}"
    parts = "as reconstructed, an inference" if reconstructed else "as stated"
    walk = " ".join(table1.about_the_walk(runs))
    return f"Table 1's list and learners {parts}. The paper ran no walks.\n{walk}"


def _cells(runs: pd.DataFrame) -> list[pd.Series]:
    """In the paper's order."""
    cells = table1.as_shown(runs)
    cells["tolerance"] = table1.tolerance(cells)
    cells["censored"] = cells.censored > 0
    cells["unconverged"] = cells.paper.isna()
    cells = cells.fillna({"paper": table1.UNCONVERGED}).rename(columns={"mean": "ours"})
    return [cell for _, cell in cells.loc[list(table1.TITLES)].reset_index().iterrows()]


def _mark(ax: Axes, x: float, y: float, cell: pd.Series, triangle: str) -> None:
    bounds = sum([cell.censored, cell.unconverged])
    marker = ("o", triangle, "D")[bounds]
    ax.plot(x, y, marker, color=_COLOURS[cell.learner], markersize=7 if bounds else 5)
    if cell.differs:
        ax.plot(x, y, "o", color=_ALARM, fillstyle="none", markersize=12)


def _name_rows(ax: Axes, cells: list[pd.Series]) -> None:
    ax.use_sticky_edges = False
    ax.axvline(1, color="0.5", linewidth=0.8, zorder=1)
    ax.set(ylim=(len(cells), -1), xlabel="our mean / printed mean")
    names = [f"{table1.TITLES[cell.learner]}, n = {cell.n}, p = {cell.p}" for cell in cells]
    means = [_both_means(cell) for cell in cells]
    for side, texts in ((ax, names), (ax.secondary_yaxis("right"), means)):
        side.set_yticks(range(len(cells)), texts, fontsize="small")
        for text, cell in zip(side.get_yticklabels(), cells, strict=True):
            if cell.differs:
                text.set(color=_ALARM, fontweight="bold")


def _both_means(cell: pd.Series) -> str:
    ours = f"≥ {cell.ours:.1f}" if cell.censored else f"{cell.ours:.1f}"
    printed = f"> {cell.paper:g}" if cell.unconverged else f"{cell.paper:g}"
    return f"{ours} / {printed}"


def _key(cells: list[pd.Series]) -> list[Line2D]:
    bounds = {
        (True, False): _entry("ours is a lower bound (censored runs)", "^"),
        (False, True): _entry("the print gives only a lower bound", ">"),
        (True, True): _entry("both are lower bounds", "D"),
    }
    kinds = {(cell.censored, cell.unconverged) for cell in cells}
    return [
        *(_entry(title, "o", _COLOURS[learner]) for learner, title in table1.TITLES.items()),
        *(line for kind, line in bounds.items() if kind in kinds),
    ]


def _key_to_test(cells: list[pd.Series]) -> list[Line2D | Patch]:
    ring = _entry(f"differs ({sum(cell.differs for cell in cells)} of {len(cells)})", "o", _ALARM)
    ring.set(fillstyle="none", markersize=12)
    return [ring, Patch(color=_BAND, label="within 3 standard errors of the print")]


def _entry(label: str, marker: str, colour: str = "black") -> Line2D:
    return Line2D([], [], color=colour, marker=marker, linestyle="", label=label)
