"""From a list of edges to a symmetric matrix."""

import array
import math
import numbers
import re
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from scipy import sparse

from mlw_jax._core.arrays import Floats, Integers

MAX_WEIGHT = 1e290

_INTEGER = re.compile(r"-?[0-9]{1,30}(\.0+|\.[0-9]+e\+[01][0-9])?")
_HEADINGS = (
    r"source|src|from.*|u|tail|(node|vertex|id)[ _]?[1a]",
    r"target|dst|dest|to|to.?node.*|v|head|(node|vertex|id)[ _]?[2b]",
    r"weight.*|w|value|count|strength",
)


def matrix_and_names(edges: object) -> tuple[sparse.csr_array, list[Hashable] | None]:
    if isinstance(edges, str | bytes) or not isinstance(edges, Iterable):
        raise TypeError(f"edges must be a list of pairs or triples, not {edges!r:.60}; see Graph.from_file")
    if hasattr(edges, "itertuples"):
        edges = _rows_of_frame(edges)
    ends, weights, names = _from_array(edges) or _from_rows(edges)
    sound = (weights >= 0) & (weights <= MAX_WEIGHT)
    if not sound.all():
        u, v = (end if names is None else names[end] for end in ends[sound.argmin()].tolist())
        raise ValueError(bad_weight(f"the edge ({u!r}, {v!r})", weights[sound.argmin()]))
    if len(weights) == 0:
        raise ValueError("edges is empty")

    largest = _largest_number(len(weights))
    if names is not None and all(isinstance(n, numbers.Integral) and 0 <= int(n) <= largest for n in names):
        ends, names = np.array(names, np.int32)[ends], None
    size = int(ends.max()) + 1
    # Halving a loop lets the sum with the transpose count it once.
    is_loop = ends[:, 0] == ends[:, 1]
    half = sparse.csr_array((weights / (1 + is_loop), tuple(ends.T)), shape=(size, size))
    return half + half.T, names


def bad_weight(owner: str, weight: object) -> str:
    return f"{owner} has weight {weight}, and a weight must be a number from 0 to {MAX_WEIGHT}"


def headings(names: list[str]) -> list[int] | None:
    """The columns of the two vertices, and of the weight if there is one, where these are known headings."""
    found = [[i for i, name in enumerate(names) if re.fullmatch(known, name.lower())] for known in _HEADINGS]
    found[2].sort(key=lambda column: names[column].lower() != "weight")
    return [columns[0] for columns in found if columns] if found[0] and found[1] else None


def is_weight(heading: str) -> bool:
    """Whether a heading can only be one of weights. A lone `w` may be a vertex."""
    return len(heading) > 1 and bool(re.fullmatch(_HEADINGS[2], heading.lower()))


def as_integer(name: Hashable) -> Hashable:
    """The integer that a text spells, also as `np.savetxt` does, or else the name as it is."""
    match = isinstance(name, str) and _INTEGER.fullmatch(name)
    if not match:
        return name
    if not match[1]:
        return int(match[0])
    number = float(match[0])
    return int(number) if number.is_integer() else name


def _rows_of_frame(frame: Any) -> Iterable[tuple[Hashable, ...]]:
    columns = headings(list(map(str, frame.columns))) or slice(None)
    return frame.iloc[:, columns].itertuples(index=False)


def _largest_number(edges: int) -> int:
    """Larger integers count as names, so that a few large ids take little memory."""
    return 5_000_000 + 2 * edges


def _from_array(edges: Any) -> tuple[Integers, Floats, None] | None:
    """The quick way, for an array of plain vertex numbers."""
    if getattr(edges, "shape", ())[1:] not in ((2,), (3,)) or edges.dtype.kind not in "iuf":
        return None
    table = np.asarray(edges)
    ends = table[:, :2]
    if not ((ends >= 0) & (ends <= _largest_number(len(ends))) & (ends % 1 == 0)).all():
        return None
    weights = table[:, 2] * 1.0 if table.shape[1] == 3 else np.ones(len(table))
    return ends.astype(np.int32), weights, None


def _from_rows(edges: Iterable[Any]) -> tuple[Integers, Floats, list[Hashable]]:
    places: dict[Hashable, int] = {}
    ends, weights = array.array("i"), array.array("d")
    for index, edge in enumerate(edges.tolist() if hasattr(edges, "tolist") else edges):
        try:
            u, v, weight = (*edge, 1) if len(edge) == 2 else edge
            ends.extend((places.setdefault(u, len(places)), places.setdefault(v, len(places))))
            weights.append(weight)
        except (TypeError, ValueError, OverflowError):
            raise ValueError(f"edge {index} must be (u, v) or (u, v, weight), not {edge!r:.60}") from None
    if any(name is None or (isinstance(name, float) and math.isnan(name)) for name in places):
        raise ValueError("edges has a missing vertex: None or NaN")
    names = [int(name) if isinstance(name, float) and name.is_integer() else name for name in places]
    return np.array(ends).reshape(-1, 2), np.array(weights), names
