"""Sweep files: TOML that declares the arguments of `sweep`."""

import inspect
import os
from collections.abc import Callable
from typing import Any

from mlw_jax._core import checks
from mlw_jax._core.parts import check_width
from mlw_jax.engines.choice import ENGINES
from mlw_jax.sweeps import measures, plan
from mlw_jax.sweeps.axes import MAX_AXIS
from mlw_jax.sweeps.grid import MAX_RUNS, Grid, check_size
from mlw_jax.sweeps.part_tables import Recipe, recipes
from mlw_jax.sweeps.running import sweep
from mlw_jax.sweeps.toml_tables import TomlTable
from mlw_jax.sweeps.zipped import links, unzipped

FORMAT_VERSION = 1

_SECTIONS = ("learners", "environments", "targets")
_SETTINGS = ("seeds", "patience", "max_trials", "trials", "engine")


def read_sweep(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read a sweep file, which declares the arguments of `sweep` in TOML.

    Args:
        path: The file.

    Returns:
        The checked arguments by name, as in `mlw.sweep(**mlw.read_sweep(path), out=...)`.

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
    top = TomlTable.read(path)
    version = top.values.get("format_version", 1)
    if version != FORMAT_VERSION:
        advice = "upgrade mlw-jax" if type(version) is int and version > FORMAT_VERSION else "correct it"
        top.refuse(f"format_version is {version!r}, and this mlw-jax reads {FORMAT_VERSION}: {advice}")
    top.allow([*_SECTIONS, *_top_level(), "format_version"])
    defaults = inspect.signature(sweep).parameters
    settings = {key: top.values.get(key, defaults[key].default) for key in _SETTINGS}
    settings |= {key: top.values[key] for key in measures.options() if key in top.values}
    settings["engine"] = [top.one_of("engine", e, ["auto", *ENGINES]) for e in top.axis("engine", "auto")]
    settings["zip"] = [key for group in links(top) for key in group]
    declared = {key: _declared(top, key) for key in _SECTIONS}

    with top.blamed():
        sizes = [
            checks.whole(f"the number of {key}", _count(declared[key]), 1, MAX_AXIS) for key in _SECTIONS
        ]
        seeds = settings["seeds"]
        count = len(seeds) if isinstance(seeds, list) else checks.whole("seeds", seeds, 1, MAX_RUNS)
        check_size([*sizes, count])
    learners, environments = _make(declared["learners"]), _make(declared["environments"])
    narrowest = min(environment.n for environment in environments)
    targets = _make(declared["targets"], lambda target: check_width(target, narrowest))
    with top.blamed():
        grid = Grid(learners, environments, targets, **settings)
        plan.groups(grid)  # refuses an engine that does not apply
    return grid


def _top_level() -> list[str]:
    return [*_SETTINGS, *measures.options()]


def _declared(top: TomlTable, section: str) -> list[Recipe]:
    tables = (one for table in top.tables(section) for one in unzipped(table))
    return [recipe for table in tables for recipe in recipes(section[:-1], table, _top_level())]


def _count(declared: list[Recipe]) -> int:
    return sum(recipe.size() for recipe in declared)


def _make(declared: list[Recipe], check: Callable[[Any], None] = lambda made: None) -> list[Any]:
    return [part for recipe in declared for part in recipe.parts(check)]
