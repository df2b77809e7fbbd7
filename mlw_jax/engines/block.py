"""The block engine scores many trials against a frozen state, and plays only the first that might be wrong.

It meets the same instances as the scan engine, so their runs are identical. It draws every bit: drawing only
the set ones gains little even at p = 0.01, and would make a program's shapes depend on p.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core.protocols import State
from mlw_jax._core.pytrees import size_in_bytes
from mlw_jax._xla.reductions import first
from mlw_jax.engines import increments, suspects, visits
from mlw_jax.engines.judging import Judged
from mlw_jax.engines.lanes import Rare, RareWork
from mlw_jax.engines.pace import LOCKSTEP, Pace
from mlw_jax.engines.runs import Job, Tally
from mlw_jax.engines.scan import Scan
from mlw_jax.engines.screen import Screen, Sighting, Suspect
from mlw_jax.engines.trials import draw_block
from mlw_jax.engines.visits import Verdicts
from mlw_jax.learners.expanded import seen_width


def block_length(n: int, pace: Pace) -> int:
    """Enough trials to hide the cost of a turn, which in lockstep includes making the screen."""
    return pace.pick(alone=min(max(2**15 // n, 4), 256) * 2, lockstep=min(max(2**17 // n, 16), 512))


class Block(NamedTuple):
    tally: Tally
    position: State
    screen: Screen | None  # None for a learner without rows, and for real values
    stale: Array  # the state has changed since the screen was made, or the target since the verdicts
    doubt: Suspect
    verdicts: Verdicts | None  # of the vertices of a graph

    behaviour_version, leaps, fills_a_core = 1, False, True  # type: ignore[misc]
    least_width, most_padding = 1, 2.0**32  # type: ignore[misc]

    @staticmethod
    def obstacle(job: Job) -> str | None:
        return suspects.obstacle(job)

    @staticmethod
    def start(job: Job) -> "Block | Scan":
        if job.sums_a_loss():  # that needs every trial, and scan gives the same run
            return Scan.start(job)
        tally = Tally.start(job)
        screened = job.can.rows and not job.can.gives_reals
        screen = Screen.blank(job, tally.state) if screened else None
        doubt = Suspect.none(job.environment.n)
        return Block(
            tally, job.environment.init(job.seed), screen, jnp.bool_(True), doubt, Verdicts.none(job)
        )

    def advance(self, job: Job, pace: Pace) -> "Block":
        screen = self.screen and self.screen.renewed(self.stale, job, self.tally.state, pace)
        known = self.verdicts and self.verdicts.forgotten(self.stale, pace)
        (position, trials, suspect), verdicts = self._look_ahead(job, pace, screen, known)
        moving = self.tally.running() & ~self.doubt.present
        going = position, trials, suspect.present, verdicts
        standing = self.position, jax.tree.map(jnp.zeros_like, trials), jnp.bool_(False), known
        position, trials, present, verdicts = pace.if_moving(moving, going, standing)
        suspect = suspect._replace(present=present)
        tally, mistake, doubt = suspects.meet(job, self.tally, trials, suspect, self.doubt, pace)
        return self._replace(position=position, screen=screen, verdicts=verdicts)._after(
            tally, mistake, doubt
        )

    def waiting(self) -> Array:
        return Rare.EXACT.where(self.doubt.present)

    def attend(self, job: Job, rare: Rare) -> "Block":
        if Rare.EXACT not in rare:
            return self
        tally, mistake, doubt = suspects.settle(job, self.tally, self.doubt)
        return self._after(tally, self.stale | mistake, doubt)

    @staticmethod
    def rare_work(job: Job) -> RareWork:
        return RareWork() if job.sums_a_loss() else suspects.rare_work(job)

    def workspace(self, job: Job) -> int:
        n = seen_width(job.learner, job.environment.n)
        return 12 * block_length(n, LOCKSTEP) * n + 2 * size_in_bytes(self.screen)

    def _look_ahead(
        self, job: Job, pace: Pace, screen: Screen | None, verdicts: Verdicts | None
    ) -> tuple[Sighting, Verdicts | None]:
        """No further than the next shift, after which the instances need other labels."""
        tally, most = self.tally, self.tally.trials.gap_to(self.tally.deadline)
        if screen and increments.applies(job, pace, screen):
            stage = tally.stage and tally.stage.number
            return increments.follow(job, pace, self.position, screen, stage, most), None
        job = job.during(tally.stage)
        length = block_length(seen_width(job.learner, job.environment.n), pace)
        judged = functools.partial(Judged.of, job, tally.state, screen)
        if verdicts:
            return visits.follow(job, pace, self.position, verdicts, tally, length, judged)
        block = judged(*draw_block(job, self.position, length))
        last = jnp.clip(most - 1, 0, jnp.minimum(first(block.flagged), length - 1))
        return block.sighting(last, last + 1), None

    def _after(self, tally: Tally, stale: Array, doubt: Suspect) -> "Block":
        if self.verdicts and tally.stage and self.tally.stage:
            stale |= tally.stage.number != self.tally.stage.number
        if self.verdicts and hasattr(tally.state, "undecided"):  # such a trial must count at each visit
            stale |= tally.state.undecided != self.tally.state.undecided
        return self._replace(tally=tally, stale=stale, doubt=doubt)
