"""Whether an axis should be logarithmic, and its ticks if so."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from mlw_jax._core import checks


def span(values: np.ndarray) -> float:
    """The largest over the smallest, or 0 if they are not all positive numbers."""
    if values.dtype.kind not in "iuf":
        return 0
    finite = values[np.isfinite(values)]
    return float(finite.max() / finite.min()) if len(finite) and finite.min() > 0 else 0


def suit_log(values: np.ndarray) -> bool:
    """Whether they are far apart, or more evenly spaced in their logarithms, as 1, 2, 4 and 8 are."""
    distinct = np.unique(values)
    if not 4 <= span(values) < 30 or len(distinct) < 3:
        return span(values) >= 30
    linear, logarithmic = (gaps.std() / gaps.mean() for gaps in np.diff([distinct, np.log(distinct)]))
    return bool(logarithmic < linear)


def is_log(asked: bool | None, values: np.ndarray, label: str, otherwise: bool, zeros: bool = False) -> bool:
    """A log scale would hide a point at 0 or below. With `zeros`, a curve may enter from there."""
    if asked is None:
        return otherwise
    if checks.flag("a log scale", asked) and not span(values[values != 0] if zeros else values):
        raise ValueError(f"a log scale needs positive numbers, and {label.splitlines()[0]} has others")
    return asked


def tick_at_values(ax: Axes, values: np.ndarray) -> None:
    """Over a short range a log axis has few powers of ten, so name the values, where they have room."""
    distinct = np.unique(values)
    gaps = np.diff(np.log(distinct))
    if len(gaps) and span(distinct) < 1000 and gaps.min() > gaps.sum() / 15:
        ax.set_xticks(distinct, [str(value).removesuffix(".0") for value in distinct])
        ax.xaxis.set_minor_locator(NullLocator())
