"""Our means against printed ones: as points about a diagonal, and as a named ratio for each."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mlw_jax.reports.plots import literal

_ALARM, _BAND = "C3", "0.87"
_COLOURS = ("C0", "C1", "C2", "C4", "C5", "C6")


class Cell(NamedTuple):
    """Means agree within `tolerance`. `censored` makes ours a lower bound, and `bound` the printed one."""

    group: str
    name: str
    ours: float
    printed: float
    tolerance: float
    differs: bool
    censored: bool
    bound: bool


def draw(cells: Sequence[Cell], title: str, tolerance: str) -> Axes:
    """A new figure, of which the axes of the points are returned. `tolerance` says what that is in words."""
    from matplotlib import pyplot

    size = 13, max(6, 1.5 + len(cells) / 5.5)
    figure, (points, ratios) = pyplot.subplots(1, 2, figsize=size, layout="constrained", width_ratios=(3, 2))
    groups = dict.fromkeys(cell.group for cell in cells)
    colours = {group: _COLOURS[place % len(_COLOURS)] for place, group in enumerate(groups)}
    for row, cell in enumerate(cells):
        # A triangle points to where the true value lies.
        _mark(points, cell.printed, cell.ours, cell, colours[cell.group], ">" if cell.bound else "^")
        ratio, half = cell.ours / cell.printed, cell.tolerance / cell.printed
        ratios.barh(row, half if cell.bound else 2 * half, left=1 - half, color=_BAND)
        _mark(ratios, ratio, row, cell, colours[cell.group], "<" if cell.bound else ">")

    means = [mean for cell in cells for mean in (cell.ours, cell.printed) if mean > 0]
    ends = min(means) / 1.3, max(means) * 1.3
    points.plot(ends, ends, color="0.5", linewidth=0.8, zorder=1)
    points.set(xscale="log", yscale="log", xlim=ends, ylim=ends, xlabel="printed mean", ylabel="our mean")
    points.legend(handles=_key(cells, colours, tolerance), loc="upper left", frameon=False)
    _name_rows(ratios, cells)
    figure.suptitle(literal(title))
    return points


def _mark(ax: Axes, x: float, y: float, cell: Cell, colour: str, triangle: str) -> None:
    marker = "D" if cell.bound and cell.censored else triangle if cell.bound or cell.censored else "o"
    ax.plot(x, y, marker, color=colour, markersize=5 if marker == "o" else 7)
    if cell.differs:
        ax.plot(x, y, "o", color=_ALARM, fillstyle="none", markersize=12)


def _name_rows(ax: Axes, cells: Sequence[Cell]) -> None:
    ax.use_sticky_edges = False
    ax.axvline(1, color="0.5", linewidth=0.8, zorder=1)
    ax.set(ylim=(len(cells), -1), xlabel="our mean / printed mean")
    names = [literal(f"{cell.group}, {cell.name}") for cell in cells]
    means = [f"{'≥ ' * c.censored}{c.ours:.1f} / {'> ' * c.bound}{c.printed:g}" for c in cells]
    for side, texts in ((ax, names), (ax.secondary_yaxis("right"), means)):
        side.set_yticks(range(len(cells)), texts, fontsize="small")
        for text, cell in zip(side.get_yticklabels(), cells, strict=True):
            if cell.differs:
                text.set(color=_ALARM, fontweight="bold")


def _key(cells: Sequence[Cell], colours: dict[str, str], tolerance: str) -> list[Line2D | Patch]:
    def entry(label: str, marker: str, colour: str = "black") -> Line2D:
        return Line2D([], [], color=colour, marker=marker, linestyle="", label=literal(label))

    bounds = {
        (True, False): entry("ours is a lower bound (censored runs)", "^"),
        (False, True): entry("the print gives only a lower bound", ">"),
        (True, True): entry("both are lower bounds", "D"),
    }
    ring = entry(f"differs ({sum(cell.differs for cell in cells)} of {len(cells)})", "o", _ALARM)
    ring.set(fillstyle="none", markersize=12)
    return [
        *(entry(group, "o", colour) for group, colour in colours.items()),
        *(line for kind, line in bounds.items() if kind in {(cell.censored, cell.bound) for cell in cells}),
        ring,
        Patch(color=_BAND, label=literal(tolerance)),
    ]
