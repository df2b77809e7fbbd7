"""The graph files that declare their format in their first line: Matrix Market and KONECT."""

import io
import re
from typing import Any

from scipy import sparse

from mlw_jax import checks, files
from mlw_jax.delimited import Text
from mlw_jax.graphs import edge_files, edges
from mlw_jax.graphs.base import MAX_LISTED

_BANNER = re.compile(r"\s*%+\s*MatrixMarket", re.IGNORECASE)
_KONECT = re.compile(r"%\s*(sym|asym|bip)(?:\s+(\w*(?:weighted|signed)|positive|dynamic)\b.*)?\s*")


def matrix_and_names(text: Text) -> tuple[Any, list[Any] | None]:
    """Any other file is an edge list."""
    first = next(text.filled(), 0)
    if banner := _BANNER.match(text.lines[first]):
        lines = ["%%MatrixMarket" + text.lines[first][banner.end() :], *text.lines[first + 1 :], ""]
        return _matrix_market(text, "\n".join(lines).encode()), None
    if files.suffix(text.path) == ".mtx" and text.skip is None:
        raise ValueError(
            f"{text.path} has no %%MatrixMarket banner. To read it as an edge list, give --skip "
            "for the lines above the first edge, among them any line of sizes"
        )
    if konect := _KONECT.fullmatch(text.lines[first]):
        return _konect(text, konect[1], konect[2])
    return edges.matrix_and_names(edge_files.read_edges(text))


def _matrix_market(text: Text, content: bytes) -> sparse.coo_array:
    """Row i of the file, which counts from 1, is the vertex i - 1."""
    from scipy.io import mminfo, mmread  # only here, since it is slow to import

    try:
        rows, columns, entries, _, field, _ = mminfo(io.BytesIO(content))
        if rows != columns or field == "complex":
            raise ValueError(f"it is a {field} matrix of {rows:,} by {columns:,}, not a square real one")
        checks.whole("the number of vertices", rows, 1, MAX_LISTED)
        if entries > 2 * len(content):  # SciPy would make room for them all
            raise ValueError(f"it declares {entries:,} entries, and holds far fewer")
        return sparse.coo_array(mmread(io.BytesIO(content)))
    except (ValueError, OverflowError, RuntimeError) as error:
        raise ValueError(f"{text.path} cannot be read as a Matrix Market graph: {error}") from None


def _konect(text: Text, kind: str, weights: str | None) -> tuple[Any, list[Any] | None]:
    """A fourth column is a time, which is left out. Each side of a bipartite graph counts from 1."""
    lines = [" ".join(line.split()[:3]) for line in text.lines]
    if weights == "dynamic" and any(line.endswith(" -1") for line in lines):
        raise ValueError(f"{text.path} is a dynamic KONECT network that removes edges, so it is no one graph")
    found = edge_files.read_edges(text._replace(lines=lines))
    if kind == "bip":
        found = ((f"left {u}", f"right {v}", weight) for u, v, weight in found)
    return edges.matrix_and_names(found)
