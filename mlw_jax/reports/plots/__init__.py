"""Figures from plain arrays. Each is drawn on the given axes or on new ones, which are returned."""

import math
import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes

MAX_PANELS = 16


def axes(ax: Axes | None, width: float = 7, height: float = 4.5) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def panels(titles: Sequence[str], ax: Axes | None, width: float, height: float, key: float = 0) -> list[Axes]:
    """Axes for each title, on shared scales. The sizes are a lone one's, and `key` is added width."""
    if len(titles) == 1:
        made = [axes(ax, width + key, height)]
    elif ax is not None:
        raise ValueError("panels make a figure of their own, so they take no ax")
    elif len(titles) > MAX_PANELS:
        raise ValueError(f"the plot would have {len(titles):,} panels, and the limit is {MAX_PANELS}")
    else:
        from matplotlib import pyplot

        across = len(titles) if len(titles) <= 3 else math.ceil(math.sqrt(len(titles)))
        down = math.ceil(len(titles) / across)
        size = 0.65 * width * across + key, max(height, 3.2 * down)
        figure = pyplot.figure(figsize=size, layout="constrained")
        made = []
        for place in range(len(titles)):
            first = made[0] if made else None
            made.append(figure.add_subplot(down, across, place + 1, sharex=first, sharey=first))
    for panel, title in zip(made, titles, strict=True):
        if title:
            panel.set_title(literal(title), loc="left", fontsize="medium")
    return made


def with_footnote(ax: Axes, text: str) -> Axes:
    """Under the label of the horizontal axis, unless the text is empty."""
    if text:
        lines = textwrap.fill(literal(text), 80)
        ax.annotate(lines, (0.5, -0.5), xycoords=ax.xaxis.label, ha="center", va="top", fontsize="x-small")
    return ax


def literal(text: str) -> str:
    """Matplotlib would read what stands between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def slant_long_ticks(ax: Axes) -> None:
    labels = [label.get_text() for label in ax.get_xticklabels()]
    if len(labels) * max(map(len, labels), default=0) > 60:
        ax.set_xticks(ax.get_xticks(), labels, rotation=40, ha="right")
