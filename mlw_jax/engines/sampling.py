"""Lanes that count the mistakes of a frozen state, so that the driver batches them as it does runs.

The job's `state` is the frozen one, and its horizon's patience is the number of mistakes to find. A tally
counts samples as its trials. The error is the share of them that are mistakes, times their mixture's mass.
"""

import math
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core import bits
from mlw_jax._core.counts import Count
from mlw_jax._core.protocols import IndependentBits
from mlw_jax._core.pytrees import select
from mlw_jax._xla.compiler import fresh_buffer
from mlw_jax._xla.rarely import rarely
from mlw_jax.engines.lanes import Rare, RareWork
from mlw_jax.engines.leap import candidates, lane, partitions
from mlw_jax.engines.leap.candidates import Proposal
from mlw_jax.engines.leap.chances import Coin
from mlw_jax.engines.leap.mixture import Roots, Shares
from mlw_jax.engines.leap.parts import Parts
from mlw_jax.engines.pace import Pace
from mlw_jax.engines.runs import Job, Tally
from mlw_jax.engines.screen import Screen, Suspect
from mlw_jax.engines.trials import as_seen, or_fault

_PILOT = 64  # candidates between two refinements
_COST = 500  # the candidates that a refinement must be able to save
_MOST_ROUNDS = 200
_UNDERFLOW = -745.0  # the logarithm of the least float64


class Mass(NamedTuple):
    """It stands in a tally for the state, and so reaches the host."""

    log_mass: Array


class Pilot(NamedTuple):
    """What has been seen while the mixture was still being refined. None of it counts in the estimate."""

    going: Array
    rounds: Array
    mistakes: Array
    worth: Array  # all its candidates, as so many of the present mixture


class Importance(NamedTuple):
    """Draws from leap's mixture, in which a mistake is common however rare it is under P."""

    tally: Tally
    key: bits.Key
    proposal: Proposal
    pilot: Pilot
    doubt: Suspect

    behaviour_version, leaps, fills_a_core = 2, True, True  # type: ignore[misc]
    least_width, most_padding = lane.NARROW, math.inf  # type: ignore[misc]

    @staticmethod
    def obstacle(job: Job) -> str | None:
        return lane.obstacle_to_a_mixture(job)

    @staticmethod
    def start(job: Job) -> "Importance":
        n, coin = job.environment.n, Coin.of(cast(IndependentBits, job.environment).chance_on())
        screen = Screen.of(job.learner, job.can, job.first_state(), job.width)
        cells = partitions.cells_of(job.target, None, coin, n, screen.rows)
        screen, zero = cells.screen(screen), jnp.float32(0)
        parts, roots = Parts.none(screen, cells), Roots.of(screen, cells)
        shares = Shares.of(parts.masses(roots, False))
        proposal = Proposal(screen, cells, roots, parts, shares, shares.rate > 0.5, zero)
        tally = _counting(job, proposal, Count.of(_PILOT))
        pilot = Pilot(jnp.bool_(True), jnp.int32(0), zero, zero)
        return Importance(tally, bits.key(job.seed, bits.Purpose.ERROR), proposal, pilot, Suspect.none(n))

    def advance(self, job: Job, pace: Pace) -> "Importance":
        tally, key = self.tally, bits.fold(self.key, self.pilot.going, self.pilot.rounds)
        allowed = jnp.where(self.doubt.present, 0, tally.trials.gap_to(tally.deadline))
        numbers = tally.trials.plus(jnp.arange(lane.batch_length(job.environment.n, pace), dtype=jnp.int32))
        drawn, _, suspect = candidates.draw(
            bits.fold(key, *numbers), allowed, self.proposal, job.target, pace
        )
        sure = suspect.outcome >= 0
        doubt = select(self.doubt.present, self.doubt, suspect._replace(present=suspect.present & ~sure))
        return self._replace(tally=_counted(job, tally, drawn, suspect.present & sure), doubt=doubt)

    def waiting(self) -> Array:
        due = Rare.REFINING.where(self.pilot.going & ~self.tally.running())
        return Rare.EXACT.where(self.doubt.present, due)

    def attend(self, job: Job, rare: Rare) -> "Importance":
        tally, doubt, no = self.tally, self.doubt, jnp.bool_(False)
        if Rare.EXACT in rare:
            trial = job._replace(environment=None, target=None), doubt.x, doubt.y  # type: ignore[arg-type]
            tally = _counted(job, tally, 0, rarely(doubt.present, _errs, trial, no))
            doubt = doubt._replace(present=no)
        settled = self._replace(tally=tally, doubt=doubt)
        if Rare.REFINING not in rare:
            return settled
        arguments = settled, job._replace(target=None)  # type: ignore[arg-type]
        return rarely(settled.waiting() == Rare.REFINING.value, Importance._next_round, arguments, settled)

    @staticmethod
    def rare_work(job: Job) -> RareWork:
        return RareWork(Rare.EXACT | Rare.REFINING, usual=Rare.REFINING)

    def workspace(self, job: Job) -> int:
        return lane.workspace(job.environment.n, self.proposal.screen, self.proposal.cells)

    def _next_round(self, job: Job) -> "Importance":
        """Refine the mixture, and go on doing so while the samples that it would need cost more."""
        old, pilot = self.proposal, self.pilot
        parts = old.parts.refined(pilot.rounds > 0, old.roots, old.screen, old.cells, _UNDERFLOW)
        shares = Shares.of(parts.masses(old.roots, True))
        proposal = old._replace(parts=parts, shares=shares, direct=shares.rate > 0.5)

        gain = jnp.exp(_log_mass(proposal) - _log_mass(old))
        mistakes, worth = pilot.mistakes + self.tally.mistakes.low, (pilot.worth + _PILOT) * gain
        needed = job.horizon.patience.low * jnp.maximum(worth, 1) / (mistakes + 0.01)
        rounds = pilot.rounds + 1
        going = (needed > _COST * rounds) & (rounds < _MOST_ROUNDS) & ~parts.final & (shares.ends[-1] > 0)
        tally = _counting(job, proposal, select(going, Count.of(_PILOT), job.horizon.max_trials))
        return self._replace(tally=tally, proposal=proposal, pilot=Pilot(going, rounds, mistakes, worth))


class Plain(NamedTuple):
    """Draws the first instances of independent seeds, and asks the learner. It serves all parts."""

    tally: Tally

    behaviour_version, leaps, fills_a_core = 1, False, True  # type: ignore[misc]
    least_width, most_padding = 1, -1.0  # type: ignore[misc]

    @staticmethod
    def obstacle(job: Job) -> str | None:
        return None

    @staticmethod
    def start(job: Job) -> "Plain":
        return Plain(Tally.start(job)._replace(state=Mass(jnp.float32(0)), deadline=job.horizon.max_trials))

    def advance(self, job: Job, pace: Pace) -> "Plain":
        def sample(seed: Array) -> tuple[Array, Array]:
            position = job.environment.init(seed)
            x = job.environment.step(position)[1]
            return as_seen(job, position, x), or_fault(job, x, jnp.asarray(job.target(x)))

        done, places = Count.of(0).gap_to(self.tally.trials), jnp.arange(_at_once(job), dtype=jnp.int32)
        seeds = bits.words(bits.key(job.seed, bits.Purpose.ERROR), done + places)  # no two are equal
        xs, ys = jax.vmap(sample)(fresh_buffer(seeds))
        wanted = places < self.tally.trials.gap_to(self.tally.deadline)
        wrong = jax.vmap(_errs, (None, 0, 0))(job, fresh_buffer(xs), ys) & wanted
        tally = self.tally._replace(fault=jnp.maximum(self.tally.fault, -ys.min()))
        return Plain(_counted(job, tally, wanted.sum(dtype=jnp.int32), wrong.sum(dtype=jnp.int32)))

    def waiting(self) -> Array:
        return jnp.int32(Rare.NONE)

    def attend(self, job: Job, rare: Rare) -> "Plain":
        return self

    @staticmethod
    def rare_work(job: Job) -> RareWork:
        return RareWork()

    def workspace(self, job: Job) -> int:
        return 64 * _at_once(job) * job.breadth()


def _at_once(job: Job) -> int:
    return min(max(2**16 // job.breadth(), 1), 256)


def _errs(job: Job, x: Array, y: Array) -> Array:
    return job.step(job.first_state(), x, y)[1]  # the update is never compiled


def _log_mass(proposal: Proposal) -> Array:
    return jnp.where(proposal.direct, 0, proposal.shares.log_rate)


def _counting(job: Job, proposal: Proposal, samples: Count) -> Tally:
    """A tally that starts anew. An empty mixture shows that there is no mistake to find."""
    log_mass, zero = _log_mass(proposal), Count.of(0)
    deadline = select(log_mass > -jnp.inf, samples, zero)
    return Tally(Mass(log_mass), zero, zero, zero, None, deadline, jnp.int32(0), None, None, None, None)


def _counted(job: Job, tally: Tally, samples: Array | int, mistakes: Array) -> Tally:
    trials, found = tally.trials.plus(samples), tally.mistakes.plus(mistakes)
    deadline = select(found.below(job.horizon.patience), tally.deadline, trials)
    return tally._replace(trials=trials, mistakes=found, deadline=deadline)
