"""Graphs as the command line and sweep files spell them: `line:101`, `tree:6*complete:16`, or a file."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mlw_jax._core import checks
from mlw_jax.graphs.base import Walkable
from mlw_jax.graphs.combined import Product
from mlw_jax.graphs.explicit import Graph
from mlw_jax.graphs.hypercube import Hypercube
from mlw_jax.graphs.implicit import BinaryTree, Complete, Cycle, Line, Torus

FAMILIES: dict[str, Callable[[int], Walkable]] = {
    "line": Line,
    "cycle": Cycle,
    "torus": Torus,
    "tree": BinaryTree,
    "complete": Complete,
    "hypercube": Hypercube,
}


def parse_graph(text: str, folder: Path = Path(), **reading: Any) -> Walkable:
    """A file's path is taken from `folder`, and `reading` has the keywords of `Graph.from_file`."""
    path = folder / Path(text).expanduser()
    if path.is_file() or path.is_fifo():
        return Graph.from_file(path, **reading)
    if "*" in text:
        return Product(*(parse_graph(part.strip(), folder, **reading) for part in text.split("*")))
    match = re.fullmatch(r"\s*([a-z_-]+)\s*(?::\s*([0-9][0-9_]{0,20}(?:e[0-9])?))?\s*", text.lower())
    if not match:
        raise ValueError(f"graph {text!r} is neither a file nor a family with its size, such as line:101")
    family = re.sub("^binary[_-]?", "", match[1])
    if family not in FAMILIES:
        raise ValueError(f"{checks.unknown('graph', family, list(FAMILIES))}, or a file")
    if not match[2]:
        raise ValueError(f"graph {family} needs a size, as in {family}:10")
    return FAMILIES[family](int(float(match[2].replace("_", ""))))


def with_laziness(graph: Walkable, lazy: float) -> Walkable:
    """The option `lazy`, at whose 0 the graph stays as it is."""
    return graph.lazy(lazy) if checks.chance_to_stay(lazy, "lazy") else graph
