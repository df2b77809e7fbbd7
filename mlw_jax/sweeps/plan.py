"""The planner sorts a grid's runs into groups of one shape, and keeps track of which runs are missing."""

import dataclasses
import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mlw_jax._core import checks
from mlw_jax._core.arrays import Integers
from mlw_jax._core.capabilities import offers
from mlw_jax._core.parts import check_instances, noise_of
from mlw_jax._core.pytrees import Shapes, by_shape, shapes_of, stack, take
from mlw_jax._xla import platforms
from mlw_jax.engines.choice import ENGINES, choose_engine, suits_leap
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.tasks import Tickets
from mlw_jax.engines.runtime.teams import Team, teams_of
from mlw_jax.sweeps.axes import Axis
from mlw_jax.sweeps.grid import MAX_RUNS, Grid
from mlw_jax.targets.decision_list import IsList

MAX_PROGRAMS = 10_000
_TICKETS_AT_ONCE = 2**16


@dataclasses.dataclass(eq=False)
class Family:
    """The members of an axis that have one shape and the same shared tables, and so can be stacked."""

    axis: Axis
    places: Integers

    @staticmethod
    def all_of(axis: Axis, marks: Any = 0) -> list["Family"]:
        """The members of a family also agree in their `marks`."""
        marks = np.broadcast_to(marks, len(axis.members))
        return [
            Family(axis, places[marks[places] == mark])
            for places in by_shape(axis.members)
            for mark in np.unique(marks[places])[::-1]
        ]

    def only(self, kept: Any) -> "Family":
        return self if kept.all() else Family(self.axis, self.places[kept])

    @property
    def example(self) -> Any:
        return self.axis.members[self.places[0]]

    def at(self, places: Integers) -> Any:
        """The members at these places of the axis, stacked."""
        return take(self._stacked, np.searchsorted(self.places, places))

    @functools.cached_property
    def _stacked(self) -> Any:
        return stack([self.axis.members[place] for place in self.places])


@dataclasses.dataclass(eq=False)
class Roster:
    """The families of learners that leap in a grid."""

    families: set[Family] = dataclasses.field(default_factory=set)

    def team_of(self, family: Family) -> Team | None:
        return self._teams.get(shapes_of(family.example))

    @functools.cached_property
    def _teams(self) -> dict[Shapes, Team]:
        return teams_of(family.example for family in self.families)


@dataclasses.dataclass(eq=False)
class Group:
    """The runs of one engine and one shape: a product of learners, settings, targets and seeds."""

    grid: Grid
    roster: Roster
    engine: str
    families: tuple[Family, ...]  # of the learners, environments, targets and horizons
    settings: Integers  # the places of an environment and a horizon, which together decide the engine

    @functools.cached_property
    def example(self) -> Job:
        learner, environment, target, horizon = (family.example for family in self.families)
        return Job.of(learner, environment, target, horizon, self.grid.seeds[0])

    def jobs(self, tickets: Tickets) -> Job:
        *places, _, seeds = self.grid.places(tickets)
        return Job._make(
            [*map(Family.at, self.families, places), self.grid.seeds[seeds], self.example.can, None, None]
        )

    @property
    def team(self) -> Team | None:
        """Only leap has enough to share. The snapshots of a state would need the team's form too."""
        joins = ENGINES[self.engine].leaps and not self.families[3].example.keeps.snapshots
        return self.roster.team_of(self.families[0]) if joins else None

    def batching(self, runs: int, memory: float) -> Batching:
        """The best for so many of its runs on this machine, whatever has been compiled."""
        return Batching.of(ENGINES[self.engine], self.example, runs, memory, self.team, platforms.threads())

    def tickets(self) -> Iterator[Tickets]:
        learners, _, targets, _ = (family.places for family in self.families)
        shape, seeds = (len(learners), len(self.settings), len(targets)), len(self.grid.seeds)
        runs, engine = math.prod(shape) * seeds, list(ENGINES).index(self.engine)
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
        self.grid, self.groups = grid, groups(grid)
        # Zeros take no memory until they are written, and a copy would write them all.
        self.wanted, self.missing = (np.zeros(math.prod(grid.shape), bool) for _ in range(2))
        before = 0
        for group in self.groups:
            for tickets in group.tickets():
                own = tickets[(index - before) % count :: count]
                self.wanted[own] = self.missing[own] = True
                before += len(tickets)

    def keep_block_runs(self, stored: Tickets) -> None:
        """Let stored runs of block stand for the missing ones that `auto` gave to block in release 0.1.0.

        Leap then took no noise, and no target but a monotone list.
        """
        grid, (block, leap) = self.grid, map(list(ENGINES).index, ("block", "leap"))
        learner, environment, target, horizon, engine, seed = grid.places(stored)
        noisy = np.array([noise_of(one) != 0 for one in grid.environments.members])
        listed = np.array([offers(one, IsList) for one in grid.targets.members])
        twins = grid.tickets_at(learner, environment, target, horizon, leap, seed)
        kept = (engine == block) & (noisy[environment] | ~listed[target]) & self.missing[twins]
        if "leap" not in grid.requested_engines:
            self.wanted[stored[kept]], self.wanted[twins[kept]], self.missing[twins[kept]] = (
                True,
                False,
                False,
            )

    def missing_tickets(self, group: Group) -> Iterator[Tickets]:
        return (tickets[self.missing[tickets]] for tickets in group.tickets())

    def count_missing(self, group: Group) -> int:
        return sum(map(len, self.missing_tickets(group)))


def groups(grid: Grid) -> list[Group]:
    found, roster = [], Roster()
    for together in _shapes(grid):
        learners, environments, targets, horizons = together
        settings = defaultdict(list)
        for e, h in itertools.product(environments.places, horizons.places):
            environment, horizon = grid.environments.members[e], grid.horizons.members[h]
            check_instances(learners.example, environment)
            if offers(environment, "gives_reals") and grid.asked["equivalent"]:
                raise ValueError("equivalent asks about 0/1 instances: for real values, ask for the error")
            job = Job.of(learners.example, environment, targets.example, horizon, 0)
            for engine in {choose_engine(job, engine) for engine in grid.requested_engines}:
                settings[engine].append((e, h))
        for engine in sorted(settings):
            found.append(Group(grid, roster, engine, together, np.array(settings[engine])))
            if ENGINES[engine].leaps:
                roster.families.add(learners)
    return found


def _shapes(grid: Grid) -> Iterator[tuple[Family, ...]]:
    """Each family of learners, with each of environments, of the targets that it meets, and of horizons."""
    pairing = grid.pairing
    learners = Family.all_of(grid.learners, pairing.depths)
    targets = Family.all_of(grid.targets, list(map(suits_leap, grid.targets.members)))
    environments, horizons = Family.all_of(grid.environments), Family.all_of(grid.horizons)

    met = {}
    for depth, learner in {pairing.depths[one.places[0]]: one.places[0] for one in learners}.items():
        met[depth] = [one.only(kept) for one in targets if (kept := pairing.meet(learner, one.places)).any()]
    products = [([one], environments, met[pairing.depths[one.places[0]]], horizons) for one in learners]
    if (shapes := sum(math.prod(map(len, families)) for families in products)) > MAX_PROGRAMS:
        raise ValueError(
            f"the grid needs {shapes:,} programs, and the limit is {MAX_PROGRAMS:,}: each kind of "
            "learner, with a depth, an n and a length of target is compiled by itself"
        )
    return itertools.chain.from_iterable(itertools.starmap(itertools.product, products))


def _check_shard(shard: Any) -> tuple[int, int]:
    if not (isinstance(shard, Sequence) and len(shard) == 2):
        raise TypeError(f"shard must be a pair such as (0, 4), not {shard!r}")
    count = checks.whole("shard i of k: k", shard[1], 1, MAX_RUNS)
    return checks.whole(f"shard i of {count}: i", shard[0], 0, count - 1), count
