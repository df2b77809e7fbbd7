"""The block engine scores many trials against a frozen state, and plays only the first that might be wrong.

It meets the same instances as the scan engine, so their runs are identical.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax.engines.runs import Job, Tally, draw
from mlw_jax.engines.screen import Screen
from mlw_jax.learners.exact.thresholds import first
from mlw_jax.pytrees import take, when


def block_length(n: int) -> int:
    """Enough trials to hide the cost of a turn of the loop, and few enough to stay in cache."""
    return min(max(2**16 // n, 8), 512)


class Block(NamedTuple):
    tally: Tally
    position: Any
    screen: Screen | None  # None for a learner without rows
    stale: Array

    @staticmethod
    def start(job: Job) -> "Block":
        tally = Tally.start(job)
        screen = Screen.blank(job.learner, tally.state) if hasattr(job.learner, "rows") else None
        return Block(tally, job.environment.init(job.seed), screen, stale=jnp.bool_(True))

    def advance(self, job: Job) -> "Block":
        positions, xs, ys = _draw_block(job, self.position)
        screen = self.screen
        if screen is None:
            suspects = jax.vmap(job.learner.predict, (None, 0))(self.tally.state, xs) != ys
        else:
            screen = when(self.stale, lambda _: Screen.of(job.learner, self.tally.state), screen)
            suspects = screen.first_wrong_outcome(screen.margins(xs), ys) <= screen.rows

        last = jnp.minimum(first(suspects), len(xs) - 1)
        tally, in_time = self.tally.wait(last + 1)
        x, y = xs[last], ys[last]
        tally, mistake = when(
            suspects[last] & in_time, lambda c: c[0].play(job, x, y), (tally, jnp.bool_(False))
        )
        return Block(tally, take(positions, last), screen, stale=mistake)


def _draw_block(job: Job, position: Any) -> tuple[Any, Array, Array]:
    """The next instances and their labels, with the environment's position after each."""
    length = block_length(job.environment.n)
    if skip := getattr(job.environment, "skip", None):
        starts = jax.vmap(functools.partial(skip, position))(jnp.arange(length, dtype=jnp.int32))
        return jax.vmap(functools.partial(draw, job))(starts)

    def one(position: Any, _: None) -> tuple[Any, tuple[Any, Array, Array]]:
        trial = draw(job, position)
        return trial[0], trial

    return jax.lax.scan(one, position, length=length)[1]
