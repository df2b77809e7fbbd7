"""Our means against printed ones: as points about a diagonal, and as a named ratio for each."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mlw_jax.reports.plots import literal

_ALARM, _BAND = "C3", "0.87"
_COLOURS = ("C0", "C1", "C2", "C4", "C5", "C6")


class MeanPair(NamedTuple):
    """Means agree within `tolerance`. `censored` makes ours a lower bound, and `bound` the printed one."""

    group: str
    name: str
    ours: float
    printed: float
    tolerance: float
    differs: bool
    censored: bool
    bound: bool

    def as_text(self) -> str:
        ours = f"≥ {self.ours:.1f}" if self.censored else f"{self.ours:.1f}"
        printed = f"> {self.printed:g}" if self.bound else f"{self.printed:g}"
        return f"{ours} / {printed}"


def draw(pairs: Sequence[MeanPair], title: str, tolerance: str) -> Axes:
    """A new figure, of which the axes of the points are returned. `tolerance` says what that is in words."""
    from matplotlib import pyplot

    size = 13, max(6, 1.5 + len(pairs) / 5.5)
    figure, (points, ratios) = pyplot.subplots(1, 2, figsize=size, layout="constrained", width_ratios=(3, 2))
    groups = dict.fromkeys(pair.group for pair in pairs)
    colours = {group: _COLOURS[place % len(_COLOURS)] for place, group in enumerate(groups)}
    for row, pair in enumerate(pairs):
        # A triangle points to where the true value lies.
        _mark(points, pair.printed, pair.ours, pair, colours[pair.group], ">" if pair.bound else "^")
        ratio, half = pair.ours / pair.printed, pair.tolerance / pair.printed
        ratios.barh(row, half if pair.bound else 2 * half, left=1 - half, color=_BAND)
        _mark(ratios, ratio, row, pair, colours[pair.group], "<" if pair.bound else ">")

    means = [mean for pair in pairs for mean in (pair.ours, pair.printed) if mean > 0]
    ends = min(means) / 1.3, max(means) * 1.3
    points.plot(ends, ends, color="0.5", linewidth=0.8, zorder=1)
    points.set(xscale="log", yscale="log", xlim=ends, ylim=ends, xlabel="printed mean", ylabel="our mean")
    points.legend(handles=_key(pairs, colours, tolerance), loc="upper left", frameon=False)
    _name_rows(ratios, pairs)
    figure.suptitle(literal(title))
    return points


def _mark(ax: Axes, x: float, y: float, pair: MeanPair, colour: str, triangle: str) -> None:
    marker = ("o", triangle, "D")[pair.bound + pair.censored]  # by how many of the two are bounds
    ax.plot(x, y, marker, color=colour, markersize=5 if marker == "o" else 7)
    if pair.differs:
        ax.plot(x, y, "o", color=_ALARM, fillstyle="none", markersize=12)


def _name_rows(ax: Axes, pairs: Sequence[MeanPair]) -> None:
    ax.use_sticky_edges = False
    ax.axvline(1, color="0.5", linewidth=0.8, zorder=1)
    ax.set(ylim=(len(pairs), -1), xlabel="our mean / printed mean")
    names = [literal(f"{pair.group}, {pair.name}") for pair in pairs]
    means = [pair.as_text() for pair in pairs]
    for side, texts in ((ax, names), (ax.secondary_yaxis("right"), means)):
        side.set_yticks(range(len(pairs)), texts, fontsize="small")
        for text, pair in zip(side.get_yticklabels(), pairs, strict=True):
            if pair.differs:
                text.set(color=_ALARM, fontweight="bold")


def _key(pairs: Sequence[MeanPair], colours: dict[str, str], tolerance: str) -> list[Line2D | Patch]:
    def entry(label: str, marker: str, colour: str = "black") -> Line2D:
        return Line2D([], [], color=colour, marker=marker, linestyle="", label=literal(label))

    bounds = {
        (True, False): entry("ours is a lower bound (censored runs)", "^"),
        (False, True): entry("the print gives only a lower bound", ">"),
        (True, True): entry("both are lower bounds", "D"),
    }
    ring = entry(f"differs ({sum(pair.differs for pair in pairs)} of {len(pairs)})", "o", _ALARM)
    ring.set(fillstyle="none", markersize=12)
    return [
        *(entry(group, "o", colour) for group, colour in colours.items()),
        *(line for kind, line in bounds.items() if kind in {(pair.censored, pair.bound) for pair in pairs}),
        ring,
        Patch(color=_BAND, label=literal(tolerance)),
    ]
