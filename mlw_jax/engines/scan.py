"""The scan engine gives every trial to the learner. It serves any learner, and is the reference."""

import functools
from typing import NamedTuple, cast

import jax.numpy as jnp
from jax import Array

from mlw_jax._core.protocols import HasProbability, State
from mlw_jax._xla.compiler import fresh_buffer, unfused
from mlw_jax.engines.lanes import Rare, RareWork
from mlw_jax.engines.pace import Pace
from mlw_jax.engines.runs import Job, Tally
from mlw_jax.engines.trials import draw


class Scan(NamedTuple):
    tally: Tally
    coming: tuple[State, Array, Array]  # drawn a turn early, or the compiler would draw it again in each use

    behaviour_version, leaps, fills_a_core = 1, False, False  # type: ignore[misc]
    least_width, most_padding = 1, 2.0**27  # type: ignore[misc]

    @staticmethod
    def obstacle(job: Job) -> str | None:
        return None

    @staticmethod
    def start(job: Job) -> "Scan":
        # Fused, the seed's hash and the trial's make one chain, on which LLVM's vectoriser can take hours.
        position = unfused(lambda: job.environment.init(job.seed), job.horizon.patience.high)
        tally = Tally.start(job)
        return Scan(tally, draw(job.during(tally.stage), position, tally.state))

    def advance(self, job: Job, pace: Pace) -> "Scan":
        position, x, y = self.coming
        tally = self.tally
        moving = pace.pick(alone=jnp.bool_(True), lockstep=tally.running())
        if_moving = functools.partial(pace.if_moving, moving)

        state, mistake, fault = job.step(tally.state, x, y)
        state, mistake = if_moving(fresh_buffer(state), tally.state), mistake & moving
        if tally.loss:
            probability = cast(HasProbability, job.learner).probability(tally.state, job.heeded(x))
            loss = tally.loss.add(str(job.horizon.keeps.loss), jnp.reshape(probability, ()), y)
            tally = tally._replace(loss=if_moving(loss, tally.loss))
        changed = mistake if job.can.conservative else moving
        tally = tally.wait(moving)[0].noting(pace, x, y, state, mistake, changed)
        tally = tally.after(job, state, mistake, jnp.maximum(fault, -y) * moving)
        return Scan(tally, if_moving(draw(job.during(tally.stage), position, tally.state), self.coming))

    def waiting(self) -> Array:
        return jnp.int32(Rare.NONE)

    def attend(self, job: Job, rare: Rare) -> "Scan":
        return self

    @staticmethod
    def rare_work(job: Job) -> RareWork:
        return RareWork()

    def workspace(self, job: Job) -> int:
        return 0
