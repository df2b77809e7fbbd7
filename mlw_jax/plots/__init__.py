"""Figures from plain arrays. Each is drawn on the given axes or on new ones, which are returned."""

from matplotlib.axes import Axes


def axes(ax: Axes | None, width: float = 7, height: float = 4.5) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def literal(text: str) -> str:
    """Matplotlib would read what stands between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def slant_long_ticks(ax: Axes) -> None:
    labels = [label.get_text() for label in ax.get_xticklabels()]
    if len(labels) * max(map(len, labels), default=0) > 60:
        ax.set_xticks(ax.get_xticks(), labels, rotation=40, ha="right")
