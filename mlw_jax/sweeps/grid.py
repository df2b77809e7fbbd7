"""A grid of runs. Each run has a ticket, one number that gives its place along every axis."""

import functools
import itertools
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence, Sized
from contextlib import AbstractContextManager
from typing import Any, TypeGuard

import numpy as np
import pyarrow as pa

from mlw_jax._core import checks
from mlw_jax._core.arrays import Integers
from mlw_jax._core.freshness import present_code
from mlw_jax._core.parts import NEEDS, check_part, check_reads
from mlw_jax._core.protocols import Environment, Target
from mlw_jax.engines.choice import ENGINES, behaviour_version
from mlw_jax.engines.horizon import Horizon, last_shift, limits
from mlw_jax.engines.runtime.tasks import Tickets
from mlw_jax.sweeps import measures, results
from mlw_jax.sweeps.axes import MAX_AXIS, Axis, Pairing
from mlw_jax.sweeps.parameters import Row, filled, of_part
from mlw_jax.sweeps.seeds import Seeds
from mlw_jax.sweeps.store import Json

MAX_RUNS = 50_000_000
LINKABLE = ["patience", "max_trials"]

_Length = tuple[object, object, object]
"""The `patience`, `max_trials` and `trials` of a horizon, as they were given."""


class Grid:
    """Every combination of the arguments of `sweep`, each of which is one value or an axis of them."""

    def __init__(
        self,
        learners: object,
        environments: object,
        targets: object,
        seeds: object,
        patience: object,
        max_trials: object,
        engine: object,
        trials: object = None,
        zip: object = None,
        **asked: object,
    ) -> None:
        lists = {
            "learners": _listed("learners", learners),
            "environments": _listed("environments", environments),
            "targets": _listed("targets", targets),
            "patience": _listed("patience", patience),
            "max_trials": _listed("max_trials", max_trials),
            "trials": _listed("trials", trials),
            "engine": _listed("engine", engine),
        }
        seeds = _count_or_list(seeds)
        lengths = _lengths(lists, linked=zip)
        sizes = [len(lists[name]) for name in ("learners", "environments", "targets", "engine")]
        check_size([*sizes, len(lengths), seeds if isinstance(seeds, int) else len(seeds)])

        self.asked = measures.options(**asked)
        self.requested_engines: list[str] = lists["engine"]
        unused = ("trials",) if trials is None else ("patience", "max_trials")
        self.arguments: dict[str, Any] = {name: lists[name] for name in lists if name not in unused}
        self.arguments |= {"seeds": seeds, **self.asked}
        if zip:
            self.arguments["zip"] = list(LINKABLE)

        self.seeds = Seeds(seeds, MAX_RUNS)
        self._lay_out(lists, lengths)
        self._check_columns()
        for measure, environment in itertools.product(measures.chosen(self.asked), self.environments.members):
            if measure.check:
                measure.check(environment)
        narrowest = min(environment.n for environment in self.environments.members)
        with present_code([narrowest], targets=self.targets.members):
            check_reads(self.targets.members, narrowest)

    def _lay_out(self, lists: Mapping[str, list[Any]], lengths: list[_Length]) -> None:
        """Make the axes, and the shape of the array in which a ticket is an index."""
        describe = {role: functools.partial(_describe, role) for role in NEEDS}
        self.environments: Axis[Environment] = Axis.of(
            "environments", lists["environments"], describe["environment"]
        )
        self.targets: Axis[Target] = Axis.of("targets", lists["targets"], describe["target"])
        self.pairing = Pairing(lists["learners"], self.targets.members, describe["learner"])
        self.learners = self.pairing.learners
        latest = max(self.targets.members, key=last_shift)
        horizons = (measures.horizon(self.asked, *limits(latest, *length)) for length in lengths)
        self.horizons = Axis.of("horizons", horizons, _describe_horizon)
        # All engines have a place, since `auto` may choose any of them for one run.
        self.engines = Axis.of("engines", ENGINES, _describe_engine)
        self._versions = np.array(
            [[behaviour_version(engine, one) for one in self.environments.members] for engine in ENGINES]
        )

        self.of_parts: dict[str, Axis[Any]] = {
            "learner": self.learners,
            "environment": self.environments,
            "target": self.targets,
        }
        self.axes = (*self.of_parts.values(), self.horizons, self.engines)
        # The engine leads a ticket, so that a plan never touches the memory of one that is not used.
        sizes = (len(axis.members) for axis in (self.environments, self.targets, self.horizons))
        self.shape = (len(ENGINES), self.pairing.size, *sizes, len(self.seeds))

    def _check_columns(self) -> None:
        """No column may have two meanings."""
        names = {role: set(axis.columns.column_names) for role, axis in self.of_parts.items()}
        for one, other in itertools.combinations(names, 2):
            both = names[one] & names[other]
            if both:
                raise ValueError(f"{one}s and {other}s both have a parameter {min(both)}: rename one")
        taken = {*results.SCHEMA.names, *self.column_names(), "loss"}
        for name in self.asked.get("measures", ()):
            if name in taken:
                raise ValueError(f"measures has one called {name!r}, which is another column: rename it")
        loss = self.asked["loss"]
        if loss and "loss" in self.column_names():
            warnings.warn(f"`loss` is a parameter here, so the sum is only {loss}_loss", stacklevel=4)

    def parts(self, role: str) -> Sequence[Any]:
        return self.of_parts[role].members

    def present_code(self) -> AbstractContextManager[None]:
        widths = (environment.n for environment in self.environments.members)
        return present_code(widths, self.learners.members, self.environments.members, self.targets.members)

    def column_names(self) -> list[str]:
        of_axes = [name for axis in self.axes for name in axis.columns.column_names]
        of_measures = [name for one in measures.chosen(self.asked) for name in one.columns]
        return [*of_axes, "behaviour_version", "seed", *of_measures]

    def places(self, tickets: Tickets) -> tuple[Integers, ...]:
        """Of each run, along the `axes` and then the seeds."""
        engine, slot, environment, target, horizon, seed = np.unravel_index(tickets, self.shape)
        return self.pairing.learner(slot, target), environment, target, horizon, engine, seed

    def tickets_at(self, *places: Integers | int) -> Tickets:
        """The reverse of `places`, where each learner meets its target."""
        learner, *others, engine, seed = places
        index = engine, self.pairing.slot(np.asarray(learner)), *others, seed
        return np.ravel_multi_index(index, self.shape, "clip")

    def rows(self, outcomes: pa.Table) -> pa.Table:
        """Whole rows, from those that have a `ticket` and the measures' columns."""
        *places, seeds = self.places(outcomes["ticket"].to_numpy())
        columns = {"seed": self.seeds[seeds].astype(np.int64)}
        for axis, place in zip(self.axes, places, strict=True):
            columns |= {name: axis.columns[name].take(place) for name in axis.columns.column_names}
        _, environment, _, _, engine = places
        columns["behaviour_version"] = self._versions[engine, environment]
        columns |= {name: outcomes[name] for name in outcomes.column_names if name != "ticket"}
        return results.concatenate([pa.table(columns)])

    def tickets(self, rows: pa.Table, measured: bool = True) -> Tickets:
        """The ticket of each stored row, or -1 if it is not on the grid or lacks what is to be `measured`."""
        columns = pa.schema(column for one in measures.chosen(self.asked) for column in one.columns.items())
        blanks = [columns.empty_table(), *(axis.columns.slice(0, 0) for axis in self.axes)]
        rows = results.concatenate([*blanks, rows])
        places = [*(axis.find(rows) for axis in self.axes), self.seeds.find(rows["seed"].to_numpy())]
        learner, environment, target, _, engine, _ = places
        found = (np.min(places, axis=0) >= 0) & self.pairing.meet(learner, target)
        found &= rows["behaviour_version"].to_numpy() == self._versions[engine, environment]

        for name in set(results.identity(rows.column_names)) - set(self.column_names()):
            found &= rows[name].is_null().to_numpy()
        for measure in measures.chosen(self.asked):
            if measured and measure.asked_by:
                found &= rows[measure.last_column].is_valid().to_numpy()
        return np.where(found, self.tickets_at(*places), -1)

    def tickets_among(self, rows: pa.Table, measured: bool = True) -> Tickets:
        """The same, of only the rows that have one."""
        tickets = self.tickets(rows, measured)
        return tickets[tickets >= 0]

    def spec(self) -> Json:
        """The axes as plain data, for a manifest."""
        rows = {
            "learners": self.pairing.declared(),
            "environments": self.environments.columns.to_pylist(),
            "targets": self.targets.columns.to_pylist(),
            "horizons": self.horizons.columns.to_pylist(),
        }
        spec: Json = {name: list(map(filled, rows[name])) for name in rows}
        spec |= {"seeds": self.seeds.spec(), "engine": self.requested_engines}
        return spec | self.asked | {"measures": list(self.asked.get("measures", ()))}


def check_size(lengths: Sequence[int]) -> None:
    runs = math.prod(lengths)
    if runs > MAX_RUNS:
        raise ValueError(f"the grid has {runs:,} runs, and the limit is {MAX_RUNS:,}: split it into several")


def check_lengths(lists: Mapping[str, Sized]) -> None:
    """Of those that `zip` links."""
    if len(set(map(len, lists.values()))) > 1:
        lengths = " and ".join(f"{name} has {len(values):,}" for name, values in lists.items())
        raise ValueError(f"zip needs lists of one length, but {lengths}")


def _lengths(lists: Mapping[str, list[object]], linked: object) -> list[_Length]:
    patience, max_trials, trials = lists["patience"], lists["max_trials"], lists["trials"]
    pairs: Iterable[tuple[object, object]] = itertools.product(patience, max_trials)
    count = len(patience) * len(max_trials)
    if linked:
        if not isinstance(linked, Sequence) or sorted(map(str, linked)) != sorted(LINKABLE):
            advice = "link the arguments of a learner, environment or target where it is made"
            raise ValueError(f"zip can only be {LINKABLE} here, not {linked!r:.60}: {advice}")
        check_lengths({name: lists[name] for name in LINKABLE})
        pairs = zip(patience, max_trials, strict=True)
        count = len(patience)
    checks.whole("the number of horizons", count * len(trials), 1, MAX_AXIS)
    return [(*pair, exact) for pair in pairs for exact in trials]


def _is_axis(value: object) -> TypeGuard[Iterable[object]]:
    """A named tuple is one learner or environment, not an axis."""
    is_named_tuple = hasattr(value, "_fields")
    is_single = isinstance(value, str | Mapping) or is_named_tuple or getattr(value, "ndim", None) == 0
    return isinstance(value, Iterable) and not is_single


def _listed(name: str, value: object, most: int = MAX_AXIS) -> list[Any]:
    members = value if _is_axis(value) else [value]
    if not isinstance(members, Sized):
        members = list(itertools.islice(members, most + 1))  # a generator may have no end
    _check_count(name, len(members), most)
    return list(members)


def _count_or_list(seeds: object) -> int | Sequence[int]:
    checks.refuse_key("seeds", seeds)
    if isinstance(seeds, range):  # it may be too long to write out
        _check_count("seeds", len(seeds), MAX_RUNS)
        return seeds
    return _listed("seeds", seeds, MAX_RUNS) if _is_axis(seeds) else checks.whole("seeds", seeds, 1, MAX_RUNS)


def _check_count(name: str, count: int, most: int) -> None:
    if count == 0:
        raise ValueError(f"{name} is an empty list")
    if count > most:
        raise ValueError(f"{name} has over {most:,} values")


def _describe(role: str, part: object) -> Row:
    check_part(role, part)
    if checks.is_traced(part):
        raise TypeError("sweep runs on the host, so it cannot be traced: use rollout under jit and vmap")
    return of_part(role, part)


def _describe_horizon(horizon: Horizon) -> Row:
    return {
        "patience": None if horizon.is_fixed() else int(horizon.patience),
        "max_trials": int(horizon.max_trials),
    }


def _describe_engine(name: str) -> Row:
    return {"engine": name}
