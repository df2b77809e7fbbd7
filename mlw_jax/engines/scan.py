"""The scan engine gives every trial to the learner. It serves any learner, and is the reference."""

from typing import Any, NamedTuple

from jax import Array

from mlw_jax.engines.runs import Job, Tally, draw


class Scan(NamedTuple):
    tally: Tally
    coming: tuple[Any, Array, Array]  # drawn a turn early, or the compiler would draw it again in each use

    @staticmethod
    def start(job: Job) -> "Scan":
        return Scan(Tally.start(job), draw(job, job.environment.init(job.seed)))

    def advance(self, job: Job) -> "Scan":
        position, x, y = self.coming
        tally, _ = self.tally.wait(1)
        tally, _ = tally.play(job, x, y)
        return Scan(tally, draw(job, position))
