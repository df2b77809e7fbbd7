"""Sweep files: TOML that declares the arguments of `sweep`."""

import functools
import inspect
import itertools
import math
import os
from collections.abc import Callable, Iterator
from typing import Any

from mlw_jax import checks
from mlw_jax.concepts.decision_list import DecisionList
from mlw_jax.concepts.expansion import MAX_LITERALS
from mlw_jax.concepts.k_decision_list import parse_target
from mlw_jax.engines.choice import ENGINES
from mlw_jax.environments.graph_walk import GraphWalk
from mlw_jax.graphs.named import parse_graph, with_laziness
from mlw_jax.learners.expanded import Expanded
from mlw_jax.sweeps import plan
from mlw_jax.sweeps.grid import MAX_AXIS, MAX_RUNS, Grid, check_size
from mlw_jax.sweeps.kinds import KINDS
from mlw_jax.sweeps.running import sweep
from mlw_jax.sweeps.toml_tables import Table

FORMAT_VERSION = 1
MAX_RANDOM = 10_000

_SECTIONS = ("learners", "environments", "targets")
_SETTINGS = ("seeds", "patience", "max_trials", "engine", "curve", "equivalent")
_TARGET_FORMS = {"layer_sizes": (), "text": (), "random": ("r", "depth", "n", "seed")}

Maker = tuple[Table, Callable[..., Any], dict[str, Any]]
"""A table of the file, a constructor and an axis for each argument, so as to count before making."""


def read_sweep(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The checked arguments of a sweep file, as in `mlw.sweep(**mlw.read_sweep(path), out=...)`.

    >>> _ = open("sweep.toml", "w").write('''
    ... learners = [{ name = "winnow", alpha = [2, 4] }]
    ... environments = [{ name = "bernoulli", n = 20, p = 0.1 }]
    ... targets = [{ text = "x1:1 x2:1" }]
    ... ''')
    >>> read_sweep("sweep.toml")["learners"]
    [Winnow(alpha=2), Winnow(alpha=4)]
    """
    return read_grid(path).arguments


def read_grid(path: str | os.PathLike[str]) -> Grid:
    top = Table.read(path)
    if (version := top.values.get("format_version", 1)) != FORMAT_VERSION:
        advice = "upgrade mlw-jax" if type(version) is int and version > FORMAT_VERSION else "correct it"
        top.refuse(f"format_version is {version!r}, and this mlw-jax reads {FORMAT_VERSION}: {advice}")
    top.allow([*_SECTIONS, *_SETTINGS, "format_version"])
    defaults = inspect.signature(sweep).parameters
    settings = {key: top.values.get(key, defaults[key].default) for key in _SETTINGS}
    settings["engine"] = [top.one_of("engine", e, ["auto", *ENGINES]) for e in top.axis("engine", "auto")]
    makers = {
        "learners": [maker for table in top.tables("learners") for maker in _parts("learner", table)],
        "environments": [
            maker for table in top.tables("environments") for maker in _parts("environment", table)
        ],
        "targets": [_targets(table) for table in top.tables("targets")],
    }

    with top.blamed():
        sizes = [checks.whole(f"the number of {key}", _count(makers[key]), 1, MAX_AXIS) for key in _SECTIONS]
        seeds = settings["seeds"]
        check_size(
            [*sizes, len(seeds) if isinstance(seeds, list) else checks.whole("seeds", seeds, 1, MAX_RUNS)]
        )
    learners, environments = list(_make(makers["learners"])), list(_make(makers["environments"]))
    narrowest = min(environment.n for environment in environments)
    targets = list(_make(makers["targets"], lambda target: target._check_width(narrowest)))
    with top.blamed():
        grid = Grid(learners, environments, targets, **settings)
        plan.programs(grid)  # refuses an engine that does not apply
    return grid


def _parts(role: str, table: Table) -> Iterator[Maker]:
    kinds = KINDS[role]
    makers = {name: _graph_walks(table) if kind is GraphWalk else kind for name, kind in kinds.items()}
    if "name" not in table.values:
        table.allow(
            ["name", *(key for make in makers.values() for key in inspect.signature(make).parameters)]
        )
        table.require(["name"])
    for name in table.axis("name"):
        name = {kind.__name__.lower(): kind.name for kind in kinds.values()}.get(str(name).lower(), name)
        name = table.one_of(role, name, list(kinds), key="name")
        parameters = inspect.signature(makers[name]).parameters
        wrapping = ["expand", "negations"] if role == "learner" else []
        table.allow(["name", *parameters, *wrapping], owner=name, top_level=_SETTINGS)
        table.require([key for key, parameter in parameters.items() if parameter.default is parameter.empty])
        table.require(["expand"] * ("negations" in table.values))
        make = functools.partial(_expanded, makers[name]) if "expand" in table.values else makers[name]
        yield table, make, {key: table.axis(key) for key in table.values if key != "name"}


def _expanded(kind: Callable[..., Any], expand: Any, negations: Any = True, **arguments: Any) -> Expanded:
    return Expanded(kind(**arguments), checks.whole("expand", expand, 1, MAX_LITERALS), negations)


def _graph_walks(table: Table) -> Callable[..., GraphWalk]:
    """A file that a sweep file names lies beside it, and is read once."""
    read = functools.cache(functools.partial(parse_graph, folder=table.path.parent))

    def make(
        graph: Any, n: Any, p: Any, placement: Any = 0, start: Any = None, lazy: Any = 0.0, noise: Any = 0.0
    ) -> GraphWalk:
        if not isinstance(graph, str):
            raise TypeError(f"graph must be a text such as 'line:101', or the path of a file, not {graph!r}")
        walked = with_laziness(read(graph), lazy)
        return GraphWalk(walked, n, p, placement=placement, start=start, noise=noise)

    return make


def _targets(table: Table) -> Maker:
    if "length" in table.values:
        table.refuse("length is called r, as in the paper")
    table.allow([*_TARGET_FORMS, *_TARGET_FORMS["random"]], top_level=_SETTINGS)
    forms = [form for form in _TARGET_FORMS if form in table.values]
    if len(forms) != 1:
        table.refuse("a target needs exactly one of layer_sizes, text and random")
    table.allow([*forms, *_TARGET_FORMS[forms[0]]], owner=f"a target given by {forms[0]}")
    if forms == ["text"]:
        return table, parse_target, {"text": table.axis("text")}
    if forms == ["layer_sizes"]:
        sizes = table.axis("layer_sizes")
        several = all(isinstance(entry, list) and entry for entry in sizes)
        return table, DecisionList.from_layer_sizes, {"layer_sizes": sizes if several else [sizes]}

    table.require(["r", "depth"])
    with table.blamed():
        count = checks.whole("random", table.values["random"], 1, MAX_RANDOM)
        first = checks.whole("seed", table.values.get("seed", 0), 0, checks.MAX_SEED - count)
    axes = {key: table.axis(key) for key in ("r", "depth", "n") if key in table.values}
    return table, _random_list, axes | {"seed": range(first, first + count)}


def _random_list(r: Any, depth: Any, seed: int, n: Any = None) -> DecisionList:
    return DecisionList.random(checks.whole("r", r, 1, checks.MAX_WIDTH) if n is None else n, r, depth, seed)


def _count(makers: list[Maker]) -> int:
    return sum(math.prod(map(len, axes.values())) for _, _, axes in makers)


def _make(makers: list[Maker], check: Callable[[Any], None] = lambda made: None) -> Iterator[Any]:
    for table, kind, axes in makers:
        with table.blamed():
            for values in itertools.product(*axes.values()):
                made = kind(**dict(zip(axes, values, strict=True)))
                check(made)
                yield made
