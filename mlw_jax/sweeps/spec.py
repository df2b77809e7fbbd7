"""Sweep files: TOML that declares the arguments of `sweep`."""

import functools
import inspect
import itertools
import math
import os
from collections.abc import Callable, Iterator
from typing import Any

from mlw_jax import checks, measures, registry
from mlw_jax.concepts import MAX_LITERALS, DecisionList, parse_target
from mlw_jax.engines import ENGINES
from mlw_jax.learners.expanded import Expanded
from mlw_jax.parts import check_width
from mlw_jax.protocols import ReadsFiles, offers
from mlw_jax.sweeps import plan
from mlw_jax.sweeps.grid import MAX_AXIS, MAX_RUNS, Grid, check_size
from mlw_jax.sweeps.running import sweep
from mlw_jax.sweeps.toml_tables import Table

FORMAT_VERSION = 1
MAX_RANDOM = 10_000

_SECTIONS = ("learners", "environments", "targets")
_SETTINGS = ("seeds", "patience", "max_trials", "engine")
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
    top.allow([*_SECTIONS, *_top_level(), "format_version"])
    defaults = inspect.signature(sweep).parameters
    settings = {key: top.values.get(key, defaults[key].default) for key in _SETTINGS}
    settings |= {key: top.values.get(key, False) for key in measures.options()}
    settings["engine"] = [top.one_of("engine", e, ["auto", *ENGINES]) for e in top.axis("engine", "auto")]
    makers = {key: [one for table in top.tables(key) for one in _parts(key[:-1], table)] for key in _SECTIONS}

    with top.blamed():
        sizes = [checks.whole(f"the number of {key}", _count(makers[key]), 1, MAX_AXIS) for key in _SECTIONS]
        seeds = settings["seeds"]
        count = len(seeds) if isinstance(seeds, list) else checks.whole("seeds", seeds, 1, MAX_RUNS)
        check_size([*sizes, count])
    learners, environments = list(_make(makers["learners"])), list(_make(makers["environments"]))
    narrowest = min(environment.n for environment in environments)
    targets = list(_make(makers["targets"], lambda target: check_width(target, narrowest)))
    with top.blamed():
        grid = Grid(learners, environments, targets, **settings)
        plan.programs(grid)  # refuses an engine that does not apply
    return grid


def _top_level() -> list[str]:
    return [*_SETTINGS, *measures.options()]


def _parts(role: str, table: Table) -> Iterator[Maker]:
    if "name" not in table.values and role == "target":
        yield _lists(table)
        return
    if "name" not in table.values:
        makers = [_maker(kind, table) for kind in registry.kinds(role).values()]
        table.allow(["name", *(key for make in makers for key in registry.arguments(make))])
        table.require(["name"])
    for name in table.axis("name"):
        with table.blamed("name"):
            kind = registry.find(role, name)
        arguments = registry.arguments(maker := _maker(kind, table))
        wrapping = ["expand", "negations"] if role == "learner" and "expand" not in arguments else []
        table.allow(["name", *arguments, *wrapping], owner=registry.name_key(kind), top_level=_top_level())
        table.require([key for key, argument in arguments.items() if argument.default is argument.empty])
        make = functools.partial(registry.build, maker)
        if (table.values.keys() - arguments) & set(wrapping):
            table.require(["expand"])
            make = functools.partial(_expanded, make)
        yield table, make, {key: table.axis(key) for key in table.values if key != "name"}


def _maker(kind: Any, table: Table) -> Callable[..., Any]:
    return kind.maker(table.path.parent) if offers(kind, ReadsFiles) else kind


def _expanded(make: Callable[..., Any], expand: Any, negations: Any = True, **arguments: Any) -> Expanded:
    return Expanded(make(**arguments), checks.whole("expand", expand, 1, MAX_LITERALS), negations)


def _lists(table: Table) -> Maker:
    if "length" in table.values:
        table.refuse("length is called r, as in the paper")
    table.allow([*_TARGET_FORMS, *_TARGET_FORMS["random"]], top_level=_top_level())
    forms = [form for form in _TARGET_FORMS if form in table.values]
    if len(forms) != 1:
        table.refuse("a target needs exactly one of layer_sizes, text and random, or the name of a class")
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
