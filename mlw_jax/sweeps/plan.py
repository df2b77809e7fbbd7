"""The planner sorts a grid's runs into groups of one shape, and keeps track of which runs are missing."""

import dataclasses
import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Integers
from mlw_jax._core.capabilities import offers
from mlw_jax._core.parts import check_instances
from mlw_jax._core.protocols import Environment, Learner, Target
from mlw_jax._core.pytrees import Shapes, by_shape, shapes_of, stack, take
from mlw_jax._xla import platforms
from mlw_jax.engines.choice import ENGINES, choose_engine, suits_leap
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.tasks import Tickets
from mlw_jax.engines.runtime.teams import Team, teams_of
from mlw_jax.sweeps.axes import Axis, Entry, Given
from mlw_jax.sweeps.grid import MAX_RUNS, Grid

MAX_PROGRAMS = 10_000
_TICKETS_AT_ONCE = 2**16


@dataclasses.dataclass(eq=False)
class Stack(Generic[Entry]):
    """The members of an axis that have one shape and the same shared tables, and so can be stacked."""

    axis: Axis[Entry]
    places: Integers

    def only(self, kept: Flags) -> "Stack[Entry]":
        return self if kept.all() else Stack(self.axis, self.places[kept])

    @property
    def example(self) -> Entry:
        return self.axis.members[self.places[0]]

    def at(self, places: Integers) -> Entry:
        """The members at these places of the axis, stacked."""
        return take(self._stacked, np.searchsorted(self.places, places))

    @functools.cached_property
    def _stacked(self) -> Entry:
        return stack([self.axis.members[place] for place in self.places])


class Stacks(NamedTuple):
    """One of each axis. All their combinations have one shape."""

    learners: Stack[Learner]
    environments: Stack[Environment]
    targets: Stack[Target]
    horizons: Stack[Horizon]


@dataclasses.dataclass(eq=False)
class Roster:
    """The learners that leap in a grid."""

    stacks: set[Stack[Learner]] = dataclasses.field(default_factory=set)

    def team_of(self, learners: Stack[Learner]) -> Team | None:
        return self._teams.get(shapes_of(learners.example))

    @functools.cached_property
    def _teams(self) -> dict[Shapes, Team]:
        return teams_of(learners.example for learners in self.stacks)


@dataclasses.dataclass(eq=False)
class Group:
    """The runs of one engine and one shape: a product of learners, settings, targets and seeds."""

    grid: Grid
    roster: Roster
    engine: str
    stacks: Stacks
    settings: Integers  # the places of an environment and a horizon, which together decide the engine

    @functools.cached_property
    def example(self) -> Job:
        learners, environments, targets, horizons = self.stacks
        seed = self.grid.seeds[0]
        return Job.of(learners.example, environments.example, targets.example, horizons.example, seed)

    def jobs(self, tickets: Tickets) -> Job:
        learner, environment, target, horizon, _, seed = self.grid.places(tickets)
        return self.example._replace(
            learner=self.stacks.learners.at(learner),
            environment=self.stacks.environments.at(environment),
            target=self.stacks.targets.at(target),
            horizon=self.stacks.horizons.at(horizon),
            seed=self.grid.seeds[seed],
        )

    @property
    def team(self) -> Team | None:
        """Only leap has enough to share. The snapshots of a state would need the team's form too."""
        joins = ENGINES[self.engine].leaps and not self.stacks.horizons.example.keeps.snapshots
        return self.roster.team_of(self.stacks.learners) if joins else None

    def batching(self, runs: int, memory: float) -> Batching:
        """The best for so many of its runs on this machine, whatever has been compiled."""
        return Batching.of(ENGINES[self.engine], self.example, runs, memory, self.team, platforms.threads())

    def tickets(self) -> Iterator[Tickets]:
        learners, targets = self.stacks.learners.places, self.stacks.targets.places
        engine = list(ENGINES).index(self.engine)
        shape = len(learners), len(self.settings), len(targets)
        seeds = len(self.grid.seeds)
        runs = math.prod(shape) * seeds
        for start in range(0, runs, _TICKETS_AT_ONCE):
            # The seeds of a cell have tickets in a row, so only the first of each cell is worked out.
            stop = min(start + _TICKETS_AT_ONCE, runs)
            cells = np.arange(start // seeds, (stop - 1) // seeds + 1)
            learner, setting, target = np.unravel_index(cells, shape)
            environment, horizon = self.settings[setting].T
            firsts = self.grid.tickets_at(learners[learner], environment, targets[target], horizon, engine, 0)
            counts = np.diff(np.maximum(cells * seeds, start), append=stop)
            yield np.arange(start, stop) + np.repeat(firsts - cells * seeds, counts)


class Plan:
    """Shard i of k has every k-th run of the grid, whatever has been computed."""

    def __init__(self, grid: Grid, shard: tuple[int, int] | None = None) -> None:
        index, count = _check_shard((0, 1) if shard is None else shard)
        self.grid = grid
        self.groups = groups(grid)
        # Zeros take no memory until they are written, and a copy would write them all.
        self.wanted = np.zeros(math.prod(grid.shape), bool)
        self.missing = np.zeros(math.prod(grid.shape), bool)
        before = 0
        for group in self.groups:
            for tickets in group.tickets():
                own = tickets[(index - before) % count :: count]
                self.wanted[own] = self.missing[own] = True
                before += len(tickets)

    def missing_tickets(self, group: Group) -> Iterator[Tickets]:
        return (tickets[self.missing[tickets]] for tickets in group.tickets())

    def count_missing(self, group: Group) -> int:
        return sum(map(len, self.missing_tickets(group)))


def groups(grid: Grid) -> list[Group]:
    found = []
    roster = Roster()
    for stacks in _shapes(grid):
        settings = _settings_by_engine(grid, stacks)
        for engine in sorted(settings):
            found.append(Group(grid, roster, engine, stacks, np.array(settings[engine])))
            if ENGINES[engine].leaps:
                roster.stacks.add(stacks.learners)
    return found


def _settings_by_engine(grid: Grid, stacks: Stacks) -> dict[str, list[tuple[int, int]]]:
    learner, target = stacks.learners.example, stacks.targets.example
    settings = defaultdict(list)
    for setting in itertools.product(stacks.environments.places, stacks.horizons.places):
        environment = grid.environments.members[setting[0]]
        horizon = grid.horizons.members[setting[1]]
        check_instances(learner, environment)
        if offers(environment, "gives_reals") and grid.asked["equivalent"]:
            raise ValueError("equivalent asks about 0/1 instances: for real values, ask for the error")
        job = Job.of(learner, environment, target, horizon, 0)
        for engine in {choose_engine(job, requested) for requested in grid.requested_engines}:
            settings[engine].append(setting)
    return settings


def _shapes(grid: Grid) -> Iterator[Stacks]:
    """Each stack of learners, with each of environments, of the targets that it meets, and of horizons."""
    learners = _stacks(grid.learners, grid.pairing.depths)
    targets = _stacks(grid.targets, list(map(suits_leap, grid.targets.members)))
    environments = _stacks(grid.environments)
    horizons = _stacks(grid.horizons)

    depths = [grid.pairing.depths[some.places[0]] for some in learners]
    met: dict[int, list[Stack[Target]]] = {}
    for depth, some in dict(zip(depths, learners, strict=True)).items():
        meeting = [(one, grid.pairing.meet(some.places[0], one.places)) for one in targets]
        met[depth] = [one.only(kept) for one, kept in meeting if kept.any()]

    count = sum(len(met[depth]) for depth in depths) * len(environments) * len(horizons)
    if count > MAX_PROGRAMS:
        raise ValueError(
            f"the grid needs {count:,} programs, and the limit is {MAX_PROGRAMS:,}: each kind of "
            "learner, with a depth, an n and a length of target is compiled by itself"
        )
    for some, depth in zip(learners, depths, strict=True):
        for others in itertools.product(environments, met[depth], horizons):
            yield Stacks(some, *others)


def _stacks(axis: Axis[Given], marks: ArrayLike = 0) -> list[Stack[Given]]:
    """The members of a stack also agree in their `marks`."""
    marks = np.broadcast_to(marks, len(axis.members))
    return [
        Stack(axis, places[marks[places] == mark])
        for places in by_shape(axis.members)
        for mark in np.unique(marks[places])[::-1]
    ]


def _check_shard(shard: object) -> tuple[int, int]:
    if not (isinstance(shard, Sequence) and len(shard) == 2):
        raise TypeError(f"shard must be a pair such as (0, 4), not {shard!r}")
    count = checks.whole("shard i of k: k", shard[1], 1, MAX_RUNS)
    return checks.whole(f"shard i of {count}: i", shard[0], 0, count - 1), count
