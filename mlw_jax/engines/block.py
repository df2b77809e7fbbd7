"""The block engine scores many trials against a frozen state, and plays only the first that might be wrong.

It meets the same instances as the scan engine, so their runs are identical. It draws every bit: drawing only
the set ones gains little even at p = 0.01, and would make a program's shapes depend on p.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core.protocols import State
from mlw_jax._core.pytrees import size_in_bytes, take
from mlw_jax._xla.reductions import first
from mlw_jax.engines import increments, suspects
from mlw_jax.engines.lanes import Rare, RareWork
from mlw_jax.engines.pace import LOCKSTEP, Pace
from mlw_jax.engines.runs import Job, Tally
from mlw_jax.engines.scan import Scan
from mlw_jax.engines.screen import Screen, Suspect
from mlw_jax.engines.trials import draw_block
from mlw_jax.learners.expanded import seen_width


def block_length(n: int, pace: Pace) -> int:
    """Enough trials to hide the cost of a turn, which in lockstep includes making the screen."""
    return pace.pick(alone=min(max(2**15 // n, 4), 256) * 2, lockstep=min(max(2**17 // n, 16), 512))


class Block(NamedTuple):
    tally: Tally
    position: State
    screen: Screen | None  # None for a learner without rows, and for real values
    stale: Array  # the state has changed since the screen was made
    doubt: Suspect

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
        return Block(tally, job.environment.init(job.seed), screen, jnp.bool_(True), doubt)

    def advance(self, job: Job, pace: Pace) -> "Block":
        state, job = self.tally.state, job.during(self.tally.stage)
        screen = self.screen and self.screen.renewed(self.stale, job, state, pace)
        flagged, ys, margins, arrive = _look_ahead(job, pace, self.position, state, screen)
        flagged |= ys < 0  # a fault
        last = jnp.minimum(first(flagged), len(ys) - 1)
        if self.tally.stage:  # the instances after a shift need other labels
            last = jnp.clip(self.tally.trials.gap_to(self.tally.deadline) - 1, 0, last)
        position, x = arrive(last)
        outcome = screen.outcome(margins[last]) if screen else jnp.int32(-1)
        moving = self.tally.running() & ~self.doubt.present
        standing = self.position, jnp.int32(0), jnp.bool_(False)
        position, trials, present = pace.if_moving(moving, (position, last + 1, flagged[last]), standing)
        suspect = Suspect(present, x, ys[last], outcome)
        tally, mistake, doubt = suspects.meet(job, self.tally, trials, suspect, self.doubt, pace)
        return Block(tally, position, screen, mistake, doubt)

    def waiting(self) -> Array:
        return Rare.EXACT.where(self.doubt.present)

    def attend(self, job: Job, rare: Rare) -> "Block":
        if Rare.EXACT not in rare:
            return self
        tally, mistake, doubt = suspects.settle(job, self.tally, self.doubt)
        return self._replace(tally=tally, stale=self.stale | mistake, doubt=doubt)

    @staticmethod
    def rare_work(job: Job) -> RareWork:
        return RareWork() if job.sums_a_loss() else suspects.rare_work(job)

    def workspace(self, job: Job) -> int:
        n = seen_width(job.learner, job.environment.n)
        return 12 * block_length(n, LOCKSTEP) * n + 2 * size_in_bytes(self.screen)


def _look_ahead(
    job: Job, pace: Pace, position: State, state: State, screen: Screen | None
) -> tuple[Array, Array, Any, Callable[[Array], tuple[State, Array]]]:
    """Which of the next trials may be mistakes, their labels and margins, and the way to each."""
    if screen and increments.applies(job):
        margins, ys, arrive = increments.follow(job, pace, position, screen)
        return screen.suspects(margins, ys), ys, margins, arrive
    length = block_length(seen_width(job.learner, job.environment.n), pace)
    positions, xs, ys = draw_block(job, position, length)
    arrive = functools.partial(take, (positions, xs))
    if not screen:
        return jax.vmap(job.step, (None, 0, 0))(state, xs, ys)[1], ys, None, arrive  # no update is compiled
    margins = screen.margins(xs)
    return screen.suspects(margins, ys), ys, margins, arrive
