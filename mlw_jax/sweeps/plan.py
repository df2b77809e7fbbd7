"""The planner sorts a grid's runs into compiled programs, and keeps track of which runs are missing."""

import dataclasses
import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mlw_jax import checks
from mlw_jax.arrays import Integers
from mlw_jax.engines import ENGINES, Batching, Job, Signature, Tickets, choose_engine, suits_leap
from mlw_jax.parts import noise_of
from mlw_jax.protocols import IsList, offers
from mlw_jax.pytrees import by_shape, stack, take
from mlw_jax.sweeps.grid import MAX_RUNS, Axis, Grid

MAX_PROGRAMS = 10_000
_TICKETS_AT_ONCE = 2**16


@dataclasses.dataclass(eq=False)
class Family:
    """The members of an axis that have one shape and the same shared tables, and so can be stacked."""

    axis: Axis
    places: Integers

    @staticmethod
    def all_of(axis: Axis, flag: Callable[[Any], bool] = lambda member: True) -> list["Family"]:
        """The members of a family also agree in the `flag`."""
        flags = np.array(list(map(flag, axis.members)))
        halves = (
            places[flags[places] == value] for places in by_shape(axis.members) for value in (True, False)
        )
        return [Family(axis, places) for places in halves if len(places)]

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
class Program:
    """The runs of one engine and one shape: a product of learners, settings, targets and seeds."""

    grid: Grid
    engine: str
    families: tuple[Family, ...]  # of the learners, environments, targets and horizons
    settings: Integers  # the places of an environment and a horizon, which together decide the engine

    @property
    def example(self) -> Job:
        return Job._make([*(family.example for family in self.families), self.grid.seeds[0], None, None])

    def jobs(self, tickets: Tickets) -> Job:
        *places, _, seeds = np.unravel_index(tickets, self.grid.shape)
        return Job._make([*map(Family.at, self.families, places), self.grid.seeds[seeds], None, None])

    def signature(self, runs: int, memory: float) -> Signature:
        """What is compiled for so many of its runs. Padding lets several programs of a plan share that."""
        engine, learners = ENGINES[self.engine], self.families[0].at(self.families[0].places)
        batching = Batching.of(engine, self.example, runs, memory, learners)
        return Signature.of(engine, batching, self.jobs(next(self.tickets())[:1]))

    def tickets(self) -> Iterator[Tickets]:
        learners, _, targets, _ = (family.places for family in self.families)
        shape = len(learners), len(self.settings), len(targets), len(self.grid.seeds)
        runs, engine = math.prod(shape), list(ENGINES).index(self.engine)
        for start in range(0, runs, _TICKETS_AT_ONCE):
            ordinals = np.arange(start, min(start + _TICKETS_AT_ONCE, runs))
            learner, setting, target, seed = np.unravel_index(ordinals, shape)
            environment, horizon = self.settings[setting].T
            places = learners[learner], environment, targets[target], horizon, engine, seed
            yield np.ravel_multi_index(places, self.grid.shape)


class Plan:
    """Shard i of k has every k-th run of the grid, whatever has been computed."""

    def __init__(self, grid: Grid, shard: tuple[int, int] | None = None) -> None:
        index, count = _check_shard((0, 1) if shard is None else shard)
        self.grid, self.programs = grid, programs(grid)
        self.wanted = np.zeros(math.prod(grid.shape), bool)
        before = 0
        for program in self.programs:
            for tickets in program.tickets():
                self.wanted[tickets[(index - before) % count :: count]] = True
                before += len(tickets)
        self.missing = self.wanted.copy()

    def keep_block_runs(self, stored: Tickets) -> None:
        """Let stored runs of block stand for the missing ones that `auto` gave to block in release 0.1.0.

        Leap then took no noise, and no target but a monotone list.
        """
        grid, (block, leap) = self.grid, map(list(ENGINES).index, ("block", "leap"))
        learner, environment, target, horizon, engine, seed = np.unravel_index(stored, grid.shape)
        noisy = np.array([noise_of(one) != 0 for one in grid.environments.members])
        listed = np.array([offers(one, IsList) for one in grid.targets.members])
        twins = np.ravel_multi_index((learner, environment, target, horizon, leap, seed), grid.shape)
        kept = (engine == block) & (noisy[environment] | ~listed[target]) & self.missing[twins]
        if "leap" not in grid.requested_engines:
            self.wanted[stored[kept]], self.wanted[twins[kept]], self.missing[twins[kept]] = (
                True,
                False,
                False,
            )

    def missing_tickets(self, program: Program) -> Iterator[Tickets]:
        return (tickets[self.missing[tickets]] for tickets in program.tickets())

    def count_missing(self, program: Program) -> int:
        return sum(map(len, self.missing_tickets(program)))


def programs(grid: Grid) -> list[Program]:
    families = [Family.all_of(axis) for axis in (grid.learners, grid.environments)]
    families += [Family.all_of(grid.targets, suits_leap), Family.all_of(grid.horizons)]
    if (shapes := math.prod(map(len, families))) > MAX_PROGRAMS:
        raise ValueError(
            f"the grid needs {shapes:,} programs, and the limit is {MAX_PROGRAMS:,}: each kind of "
            "learner, with a depth, an n and a length of target is compiled by itself"
        )
    found = []
    for together in itertools.product(*families):
        learners, environments, targets, horizons = together
        settings = defaultdict(list)
        for e, h in itertools.product(environments.places, horizons.places):
            environment, horizon = grid.environments.members[e], grid.horizons.members[h]
            job = Job(learners.example, environment, targets.example, horizon, 0)
            for engine in {choose_engine(job, engine) for engine in grid.requested_engines}:
                settings[engine].append((e, h))
        found += [Program(grid, engine, together, np.array(settings[engine])) for engine in sorted(settings)]
    return found


def _check_shard(shard: Any) -> tuple[int, int]:
    if not (isinstance(shard, tuple | list) and len(shard) == 2):
        raise TypeError(f"shard must be a pair such as (0, 4), not {shard!r}")
    count = checks.whole("shard i of k: k", shard[1], 1, MAX_RUNS)
    return checks.whole(f"shard i of {count}: i", shard[0], 0, count - 1), count
