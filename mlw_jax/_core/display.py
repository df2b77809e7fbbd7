"""How things show themselves: a short text, and HTML for a notebook. All text is escaped."""

import html
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import jax
import numpy as np

from mlw_jax._core import checks
from mlw_jax._core.arrays import AnyArray

Kind = TypeVar("Kind", bound=type)

MOST_ROWS, MOST_COLUMNS, MOST_VERTICES = 20, 100, 100
_BLUE, _RED = "#1f77b4", "#d62728"


def table(title: str, rows: Iterable[Sequence[object]]) -> str:
    cell = '<td style="text-align:left">{}</td>'.format
    cells = ("".join(cell(html.escape(str(value))) for value in row) for row in rows)
    return f"<b>{html.escape(title)}</b><table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


def rules(title: str, conditions: Sequence[tuple[str, object]], default: object) -> str:
    """An if/else list."""
    rows = [("else if" if i else "if", *rule) for i, rule in enumerate(conditions[:MOST_ROWS])]
    more = [("...", f"{len(conditions) - MOST_ROWS:,} more", "")] * (len(conditions) > MOST_ROWS)
    return table(title, [*rows, *more, ("else", "", default)])


def shortened(words: Sequence[str], between: str, most: int = MOST_ROWS) -> str:
    return between.join([*words[:most], *["..."] * (len(words) > most)])


def state(kind: Kind) -> Kind:
    """Makes a named tuple of arrays show their shapes and ranges, or a picture of each."""
    kind.__repr__ = _state_as_text  # type: ignore[assignment, method-assign]
    kind._repr_html_ = _state_as_html  # type: ignore[attr-defined]
    return kind


def _state_as_text(state: Any) -> str:
    fields = (f"{name}={summary(value)}" for name, value in state._asdict().items())
    return f"{type(state).__name__}({', '.join(fields)})"


def _state_as_html(state: Any) -> str:
    parts = [f"<b>{type(state).__name__}</b>"]
    for name, value in state._asdict().items():
        drawn = _is_array(value) and value.ndim in (1, 2) and value.size
        parts.append(f"<div>{name}: {html.escape(summary(value))}</div>{_heat_map(value) if drawn else ''}")
    return "".join(parts)


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray | np.generic | jax.Array) and not checks.is_traced(value)


def summary(value: Any) -> str:
    """A short text for a value, in which an array is its shape and range."""
    if hasattr(value, "_asdict"):
        return _state_as_text(value)
    if type(value) is tuple:
        return f"({', '.join(map(summary, value))})"
    if hasattr(value, "columns"):
        return f"<table of {len(value):,} rows>"
    if not (_is_array(value) and value.size):
        return f"{value!r:.200}"
    if value.ndim == 0:
        return str(value)
    value = np.asarray(value)
    size = " x ".join(map(str, value.shape))
    contents = f"{value.sum():,} true" if value.dtype == bool else f"{value.min():g} to {value.max():g}"
    return f"<{size}, {contents}>"


def _heat_map(array: AnyArray) -> str:
    """The top left corner, in blue for positive entries and red for negative ones."""
    shown = np.nan_to_num(np.atleast_2d(np.asarray(array))[:MOST_ROWS, :MOST_COLUMNS].astype(float))
    rows, columns = shown.shape
    side, scale = min(max(700 // columns, 7), 16), np.abs(shown).max() or 1
    cells = (
        f'<rect x="{column * side}" y="{row * side}" width="{side}" height="{side}" stroke="#8884" '
        f'fill="{_BLUE if value > 0 else _RED}" fill-opacity="{abs(value) / scale:.2f}">'
        f"<title>{value:g}</title></rect>"
        for (row, column), value in np.ndenumerate(shown)
    )
    cut = f"<div><small>the first {rows} x {columns}</small></div>" if shown.size < array.size else ""
    return f'<svg width="{columns * side}" height="{rows * side}">{"".join(cells)}</svg>{cut}'


def network(chances: Any, names: Sequence[object]) -> str:
    """A small graph from its transition matrix, laid out so that distances follow numbers of steps."""
    from scipy.sparse import csgraph

    steps = csgraph.shortest_path(chances, directed=False, unweighted=True)
    steps = np.where(np.isfinite(steps), steps, steps[np.isfinite(steps)].max() + 1)
    weights, angles = np.divide(1, steps**2, where=steps > 0, out=0 * steps), np.linspace(0, 6, len(steps))
    places = np.exp(1j * angles) * steps.max()
    for _ in range(200):  # stress majorisation, with points as complex numbers
        wished = places[None] + steps * np.exp(1j * np.angle(places[:, None] - places[None]))
        places = (places + (weights * wished).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-9)) / 2
    points = np.column_stack([places.real - places.real.min(), places.imag - places.imag.min()])
    points = np.round(30 + points * min(280 / max(points.max(), 1e-9), 90))

    shapes = []
    for (x1, y1), (x2, y2) in points[np.argwhere(np.triu(steps == 1) & (chances.toarray() > 0))]:
        shapes.append(f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" stroke="#8888"/>')
    for (x, y), name in zip(points, names, strict=True):
        label = html.escape(f"{name!s:.20}")
        shapes.append(f'<circle cx="{x}" cy="{y}" r="4" fill="{_BLUE}"><title>{label}</title></circle>')
        if len(names) <= 32:
            shapes.append(f'<text x="{x + 6}" y="{y - 6}" font-size="11" fill="currentColor">{label}</text>')
    width, height = points.max(axis=0) + np.array([70, 20])
    return f'<svg width="{width}" height="{height}">{"".join(shapes)}</svg>'
