"""A grid of runs. Each run has a ticket, one number that gives its place along every axis."""

import functools
import itertools
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence, Sized
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pyarrow as pa

from mlw_jax._core import checks
from mlw_jax._core.arrays import Integers
from mlw_jax._core.freshness import present_code
from mlw_jax._core.parts import NEEDS, check_part, check_reads
from mlw_jax.engines.choice import ENGINES
from mlw_jax.engines.horizon import Horizon, last_shift, limits
from mlw_jax.engines.runtime.tasks import Tickets
from mlw_jax.sweeps import measures, parameters, results
from mlw_jax.sweeps.axes import MAX_AXIS, Axis, Pairing
from mlw_jax.sweeps.seeds import Seeds

MAX_RUNS = 50_000_000
LINKABLE = ["patience", "max_trials"]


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
        checks.refuse_key("seeds", seeds)
        several, linked = _is_axis(seeds), asked.pop("zip", None)
        seeds = _listed("seeds", seeds, MAX_RUNS) if several else checks.whole("seeds", seeds, 1, MAX_RUNS)
        lengths = _lengths(lists, linked)
        others = (len(lists[name]) for name in ("learners", "environments", "targets", "engine"))
        check_size([seeds if isinstance(seeds, int) else len(seeds), len(lengths), *others])
        self.asked, self.requested_engines = measures.options(**asked), lists["engine"]
        unused = ("trials",) if trials is None else ("patience", "max_trials")
        self.arguments = (
            {name: lists[name] for name in lists if name not in unused} | {"seeds": seeds} | self.asked
        )
        self.arguments |= {"zip": list(LINKABLE)} if linked else {}
        self.seeds = Seeds(seeds, MAX_RUNS)

        describe = {role: functools.partial(_describe, role) for role in NEEDS}
        self.environments = Axis.of("environments", lists["environments"], describe["environment"])
        self.targets = Axis.of("targets", lists["targets"], describe["target"])
        self.pairing = Pairing(lists["learners"], self.targets.members, describe["learner"])
        self.learners = self.pairing.learners
        parts = self.learners, self.environments, self.targets
        latest = max(self.targets.members, key=last_shift)
        horizons = (measures.horizon(self.asked, *limits(latest, *one)) for one in lengths)
        self.horizons = Axis.of("horizons", horizons, _describe_horizon)
        # All engines have a place, since `auto` may choose any of them for one run.
        versions = {name: engine.behaviour_version for name, engine in ENGINES.items()}
        self.engines = Axis.of("engines", ENGINES, lambda e: {"engine": e, "behaviour_version": versions[e]})
        self.axes = (self.learners, self.environments, self.targets, self.horizons, self.engines)
        # The engine leads a ticket, so that a plan never touches the memory of one that is not used.
        sizes = (len(axis.members) for axis in (self.environments, self.targets, self.horizons))
        self.shape = (len(ENGINES), self.pairing.size, *sizes, len(self.seeds))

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
        with present_code([narrowest], targets=self.targets.members):
            check_reads(self.targets.members, narrowest)

    def present_code(self) -> AbstractContextManager[None]:
        widths = (environment.n for environment in self.environments.members)
        return present_code(widths, self.learners.members, self.environments.members, self.targets.members)

    def column_names(self) -> list[str]:
        of_axes = [name for axis in self.axes for name in axis.columns.column_names]
        return [*of_axes, "seed", *(name for one in measures.chosen(self.asked) for name in one.columns)]

    def places(self, tickets: Tickets) -> tuple[Integers, ...]:
        """Of each run, along the `axes` and then the seeds."""
        engine, slot, environment, target, horizon, seed = np.unravel_index(tickets, self.shape)
        return self.pairing.learner(slot, target), environment, target, horizon, engine, seed

    def tickets_at(self, *places: Any) -> Tickets:
        """The reverse of `places`, where each learner meets its target."""
        learner, *others, engine, seed = places
        return np.ravel_multi_index((engine, self.pairing.slot(learner), *others, seed), self.shape, "clip")

    def rows(self, outcomes: pa.Table) -> pa.Table:
        """Whole rows, from those that have a `ticket` and the measures' columns."""
        *places, seeds = self.places(outcomes["ticket"].to_numpy())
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
        places = [*(axis.find(rows) for axis in self.axes), self.seeds.find(rows["seed"].to_numpy())]
        found = (np.min(places, axis=0) >= 0) & self.pairing.meet(places[0], places[2])

        for name in set(results.identity(rows.column_names)) - set(self.column_names()):
            found &= rows[name].is_null().to_numpy()
        for measure in measures.chosen(self.asked):
            if measured and measure.asked_by:
                found &= rows[list(measure.columns)[-1]].is_valid().to_numpy()
        return np.where(found, self.tickets_at(*places), -1)

    def spec(self) -> dict[str, Any]:
        """The axes as plain data, for a manifest."""
        spec: dict[str, Any] = {}
        for name in ("learners", "environments", "targets", "horizons"):
            rows = self.pairing.declared() if name == "learners" else getattr(self, name).columns.to_pylist()
            spec[name] = [{key: cell for key, cell in row.items() if cell is not None} for row in rows]
        asked = self.asked | {"measures": list(self.asked.get("measures", ()))}
        return spec | {"seeds": self.seeds.spec(), "engine": self.requested_engines} | asked


def check_size(lengths: Sequence[int]) -> None:
    if (runs := math.prod(lengths)) > MAX_RUNS:
        raise ValueError(f"the grid has {runs:,} runs, and the limit is {MAX_RUNS:,}: split it into several")


def check_lengths(lists: Mapping[str, Sized]) -> None:
    """Of those that `zip` links."""
    if len(set(map(len, lists.values()))) > 1:
        lengths = " and ".join(f"{name} has {len(values):,}" for name, values in lists.items())
        raise ValueError(f"zip needs lists of one length, but {lengths}")


def _lengths(lists: Mapping[str, Any], linked: Any) -> list[tuple[Any, ...]]:
    """The `patience`, `max_trials` and `trials` of each horizon."""
    axes = [[(value,) for value in lists[name]] for name in (*LINKABLE, "trials")]
    if linked:
        if not isinstance(linked, Sequence) or sorted(map(str, linked)) != sorted(LINKABLE):
            advice = "link the arguments of a learner, environment or target where it is made"
            raise ValueError(f"zip can only be {LINKABLE} here, not {linked!r:.60}: {advice}")
        check_lengths(pair := {name: lists[name] for name in LINKABLE})
        axes[:2] = [list(zip(*pair.values(), strict=True))]
    checks.whole("the number of horizons", math.prod(map(len, axes)), 1, MAX_AXIS)
    return [sum(values, ()) for values in itertools.product(*axes)]


def _is_axis(value: Any) -> bool:
    """A named tuple is one learner or environment, not an axis."""
    single = (
        isinstance(value, str | Mapping) or hasattr(value, "_fields") or getattr(value, "ndim", None) == 0
    )
    return isinstance(value, Iterable) and not single


def _listed(name: str, value: Any, most: int = MAX_AXIS) -> Any:
    members: Any = value if _is_axis(value) else [value]
    if not isinstance(members, Sized):
        members = list(itertools.islice(members, most + 1))
    if not 0 < len(members) <= most:
        raise ValueError(f"{name} has over {most:,} values" if len(members) else f"{name} is an empty list")
    return members if isinstance(members, range) and name == "seeds" else list(members)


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
