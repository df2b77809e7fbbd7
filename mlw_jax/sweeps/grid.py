"""A grid of runs. Each run has a ticket, one number that gives its place along every axis."""

import functools
import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mlw_jax import checks, measures
from mlw_jax.engines import ENGINES, Horizon, Tickets, last_shift, limits
from mlw_jax.parts import NEEDS, check_part, check_width
from mlw_jax.sweeps import parameters, results

MAX_RUNS = 50_000_000
MAX_AXIS = 100_000


class Axis(NamedTuple):
    """Distinct members, and a row of the results' columns for each."""

    members: list[Any]
    columns: pa.Table

    @staticmethod
    def of(name: str, members: Iterable[Any], describe: Callable[[Any], dict[str, Any]]) -> "Axis":
        distinct: dict[Any, Any] = {}
        for member in members:
            row = tuple(describe(member).items())
            if type(distinct.setdefault(row, member)) is not type(member):
                raise ValueError(f"{name} has two kinds with the same name and parameters: {dict(row)}")
        rows, columns = list(map(dict, distinct)), {}
        for key in dict.fromkeys(key for row in rows for key in row):
            kind = results.SCHEMA.field(key).type if key in results.SCHEMA.names else None
            try:
                columns[key] = pa.array([row.get(key) for row in rows], kind)
            except (pa.ArrowException, OverflowError) as error:
                raise TypeError(f"{name} have values of {key} that do not fit one column: {error}") from None
        return Axis(list(distinct.values()), pa.table(columns))

    def find(self, rows: pa.Table) -> Any:
        """The member that each row was run with, or -1."""

        def codes(table: pa.Table) -> pd.MultiIndex:
            names = results.identity(self.columns.column_names)
            found = (pc.index_in(table[name], self.columns[name].cast(rows[name].type)) for name in names)
            return pd.MultiIndex.from_arrays([column.fill_null(-1).to_numpy() for column in found])

        return codes(self.columns).get_indexer(codes(rows))


class Grid:
    """Every combination of the arguments of `sweep`, each of which is one value or an axis of them."""

    def __init__(
        self,
        learners: Any,
        environments: Any,
        targets: Any,
        seeds: Any,
        patience: Any,
        max_trials: Any,
        engine: Any,
        trials: Any = None,
        **asked: Any,
    ) -> None:
        given = {"learners": learners, "environments": environments, "targets": targets}
        given |= {"patience": patience, "max_trials": max_trials, "trials": trials, "engine": engine}
        lists = {name: _listed(name, value) for name, value in given.items()}
        several = _is_axis(seeds)
        seeds = _listed("seeds", seeds, MAX_RUNS) if several else checks.whole("seeds", seeds, 1, MAX_RUNS)
        check_size([seeds if isinstance(seeds, int) else len(seeds), *map(len, lists.values())])
        lengths = [lists[name] for name in ("patience", "max_trials", "trials")]
        checks.whole("the number of horizons", math.prod(map(len, lengths)), 1, MAX_AXIS)
        self.asked, self.requested_engines = measures.options(**asked), lists["engine"]
        unused = ("trials",) if trials is None else ("patience", "max_trials")
        self.arguments = (
            {name: lists[name] for name in lists if name not in unused} | {"seeds": seeds} | self.asked
        )
        self.seeds = np.unique(checks.seeds(seeds, MAX_RUNS))

        parts = [Axis.of(f"{role}s", lists[f"{role}s"], functools.partial(_describe, role)) for role in NEEDS]
        self.learners, self.environments, self.targets = parts
        latest = max(self.targets.members, key=last_shift)
        horizons = (
            measures.horizon(self.asked, *limits(latest, *one)) for one in itertools.product(*lengths)
        )
        self.horizons = Axis.of("horizons", horizons, _describe_horizon)
        # All engines have a place, since `auto` may choose any of them for one run.
        versions = {name: engine.behaviour_version for name, engine in ENGINES.items()}
        self.engines = Axis.of("engines", ENGINES, lambda e: {"engine": e, "behaviour_version": versions[e]})
        self.axes = (self.learners, self.environments, self.targets, self.horizons, self.engines)
        self.shape = (*(len(axis.members) for axis in self.axes), len(self.seeds))

        for (one, ours), (other, theirs) in itertools.combinations(zip(NEEDS, parts, strict=True), 2):
            if both := set(ours.columns.column_names) & set(theirs.columns.column_names):
                raise ValueError(f"{one}s and {other}s both have a parameter {min(both)}: rename one")
        taken = {*results.SCHEMA.names, *self.column_names(), "loss"}
        for name in taken & self.asked.get("measures", {}).keys():
            raise ValueError(f"measures has one called {name!r}, which is another column: rename it")
        if self.asked["loss"] and "loss" in self.column_names():
            warnings.warn(
                f"`loss` is a parameter here, so the sum is only {self.asked['loss']}_loss", stacklevel=3
            )
        narrowest = min(environment.n for environment in self.environments.members)
        for target in self.targets.members:
            check_width(target, narrowest)

    def column_names(self) -> list[str]:
        of_axes = [name for axis in self.axes for name in axis.columns.column_names]
        return [*of_axes, "seed", *(name for one in measures.chosen(self.asked) for name in one.columns)]

    def rows(self, outcomes: pa.Table) -> pa.Table:
        """Whole rows, from those that have a `ticket` and the measures' columns."""
        *places, seeds = np.unravel_index(outcomes["ticket"].to_numpy(), self.shape)
        columns = {"seed": self.seeds[seeds].astype(np.int64)}
        for axis, place in zip(self.axes, places, strict=True):
            columns |= {name: axis.columns[name].take(place) for name in axis.columns.column_names}
        columns |= {name: outcomes[name] for name in outcomes.column_names if name != "ticket"}
        return results.concatenate([pa.table(columns)])

    def tickets(self, rows: pa.Table, measured: bool = True) -> Tickets:
        """The ticket of each stored row, or -1 if it is not on the grid or lacks what is to be `measured`."""
        columns = pa.schema(column for one in measures.chosen(self.asked) for column in one.columns.items())
        blanks = [columns.empty_table(), *(axis.columns.slice(0, 0) for axis in self.axes)]
        rows = results.concatenate([*blanks, rows])
        seeds = rows["seed"].to_numpy().astype(np.uint32)
        places = [*(axis.find(rows) for axis in self.axes), np.searchsorted(self.seeds, seeds)]
        found = (np.min(places, axis=0) >= 0) & (self.seeds.take(places[-1], mode="clip") == seeds)

        for name in set(results.identity(rows.column_names)) - set(self.column_names()):
            found &= rows[name].is_null().to_numpy()
        for measure in measures.chosen(self.asked):
            if measured and measure.asked_by:
                found &= rows[list(measure.columns)[-1]].is_valid().to_numpy()
        return np.where(found, np.ravel_multi_index(places, self.shape, mode="clip"), -1)

    def spec(self) -> dict[str, Any]:
        """The axes as plain data, for a manifest."""
        spec: dict[str, Any] = {}
        for name in ("learners", "environments", "targets", "horizons"):
            rows = getattr(self, name).columns.to_pylist()
            spec[name] = [{key: cell for key, cell in row.items() if cell is not None} for row in rows]
        seeds = len(self.seeds) if self.seeds[-1] == len(self.seeds) - 1 else self.seeds.tolist()
        asked = self.asked | {"measures": list(self.asked.get("measures", ()))}
        return spec | {"seeds": seeds, "engine": self.requested_engines} | asked


def check_size(lengths: Sequence[int]) -> None:
    if (runs := math.prod(lengths)) > MAX_RUNS:
        raise ValueError(f"the grid has {runs:,} runs, and the limit is {MAX_RUNS:,}: split it into several")


def _is_axis(value: Any) -> bool:
    """A named tuple is one learner or environment, not an axis."""
    single = isinstance(value, str | dict) or hasattr(value, "_fields") or getattr(value, "ndim", None) == 0
    return isinstance(value, Iterable) and not single


def _listed(name: str, value: Any, most: int = MAX_AXIS) -> list[Any]:
    members: Any = value if _is_axis(value) else [value]
    if not isinstance(members, Sized):
        members = list(itertools.islice(members, most + 1))
    if not 0 < len(members) <= most:
        raise ValueError(f"{name} has over {most:,} values" if len(members) else f"{name} is an empty list")
    return list(members)


def _describe(role: str, part: Any) -> dict[str, Any]:
    check_part(role, part)
    if checks.is_traced(part):
        raise TypeError("sweep runs on the host, so it cannot be traced: use rollout under jit and vmap")
    return parameters.of_part(role, part)


def _describe_horizon(horizon: Horizon) -> dict[str, Any]:
    return {
        "patience": None if horizon.is_fixed() else int(horizon.patience),
        "max_trials": int(horizon.max_trials),
    }
