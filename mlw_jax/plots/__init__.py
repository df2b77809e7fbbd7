"""Figures from plain arrays. Each is drawn on the given axes or on new ones, which are returned."""

from matplotlib.axes import Axes


def axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(8, 4.5), layout="constrained")[1]


def literal(text: str) -> str:
    """Matplotlib would read what stands between dollar signs as mathematics."""
    return text.replace("$", r"\$")
