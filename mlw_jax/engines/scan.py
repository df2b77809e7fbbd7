"""The scan engine gives every trial to the learner. It serves any learner, and is the reference."""

from typing import Any, NamedTuple

from mlw_jax.engines.runs import Job, Tally, draw


class Scan(NamedTuple):
    tally: Tally
    position: Any

    @staticmethod
    def start(job: Job) -> "Scan":
        return Scan(Tally.start(job), job.environment.init(job.seed))

    def advance(self, job: Job) -> "Scan":
        position, x, y = draw(job, self.position)
        tally, _ = self.tally.wait(1)
        tally, _ = tally.play(job, x, y)
        return Scan(tally, position)
