"""The graph files that declare their format in their first line: Matrix Market and KONECT."""

import io
import itertools
import re
from collections.abc import Hashable

from scipy import sparse

from mlw_jax._core import checks
from mlw_jax.graphs import edge_files, edges
from mlw_jax.graphs.base import MAX_LISTED
from mlw_jax.io import files
from mlw_jax.io.dialects import Text

_BANNER = re.compile(r"\s*%+\s*MatrixMarket", re.IGNORECASE)
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)"
_KONECT = re.compile(r"%\s*(sym|asym|bip)(?:\s+(\w*(?:weighted|signed)|positive|dynamic)\b.*)?\s*")


def matrix_and_names(text: Text) -> tuple[sparse.sparray, list[Hashable] | None]:
    """Any other file is an edge list."""
    for place in range(text.skip or 0, len(text.lines)):
        line = text.lines[place]
        if not _is_remark(line):
            break
        if banner := _BANNER.match(line):
            return _matrix_market(text, place, line[banner.end() :].lower()), None
        if konect := _KONECT.fullmatch(line):
            return _konect(text, konect[1], konect[2])
    if text.skip is None and files.suffix(text.path) == ".mtx":
        raise ValueError(
            f"{text.path} has no %%MatrixMarket banner. To read it as an edge list, "
            "give --skip for the lines above the first edge, among them any line of sizes"
        )
    return edges.matrix_and_names(edge_files.read_edges(text))


def _is_remark(line: str) -> bool:
    return line.lstrip()[:1] in ("", "%", "#")


def _matrix_market(text: Text, place: int, kind: str) -> sparse.coo_array:
    """Row i of the file, which counts from 1, is the vertex i - 1. The banner is at `place`."""
    from scipy.io import mminfo, mmread  # only here, since it is slow to import

    # SciPy would cut 1.5 to 1 in a matrix of integers. The comments keep the numbers of the lines.
    banner = "%%MatrixMarket" + re.sub(r"\binteger\b", "real", kind)
    content = "\n".join([banner, *["%"] * place, *text.lines[place + 1 :], ""]).encode()
    try:
        rows, columns, entries, form, field, _ = mminfo(io.BytesIO(content))
        if rows != columns or field == "complex":
            raise ValueError(f"it is a {field} matrix of {rows:,} by {columns:,}, not a square real one")
        checks.whole("the number of vertices", rows, 1, MAX_LISTED)
        if entries > 2 * len(content):  # SciPy would make room for them all
            raise ValueError(f"it declares {entries:,} entries, and holds far fewer")
        parts = ["row", "column"] if form == "coordinate" else []
        if field != "pattern":
            parts.append("weight")
        _check_entries(text, parts)
        return sparse.coo_array(mmread(io.BytesIO(content), spmatrix=False))
    except (ValueError, OverflowError, RuntimeError) as error:
        raise ValueError(f"{text.path} cannot be read as a Matrix Market graph: {error}") from None


def _check_entries(text: Text, parts: list[str]) -> None:
    """SciPy passes over the rest of a line, such as the weight in a pattern, or what follows a comma."""
    entry = re.compile(r"\s+".join(_NUMBER if part == "weight" else r"\d+" for part in parts), re.IGNORECASE)
    body = (place for place in range(text.skip or 0, len(text.lines)) if not _is_remark(text.lines[place]))
    for place in itertools.islice(body, 1, None):
        line = text.lines[place].strip()
        if not entry.fullmatch(line):
            raise ValueError(f"by its banner, line {place + 1} must be '{' '.join(parts)}', not {line!r:.60}")


def _konect(text: Text, kind: str, weights: str | None) -> tuple[sparse.sparray, list[Hashable] | None]:
    """A fourth column is a time, which is left out. Each side of a bipartite graph counts from 1."""
    lines = [" ".join(line.split()[:3]) for line in text.lines]
    if weights == "dynamic" and any(line.endswith(" -1") for line in lines):
        raise ValueError(f"{text.path} is a dynamic KONECT network that removes edges, so it is no one graph")
    found = edge_files.read_edges(text._replace(lines=lines, separator=" ", skip=text.skip or 0))
    if kind == "bip":
        found = ((f"left {u}", f"right {v}", weight) for u, v, weight in found)
    return edges.matrix_and_names(found)
