"""The block engine scores many trials against a frozen state, and plays only the first that might be wrong.

It meets the same instances as the scan engine, so their runs are identical.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax.engines import increments
from mlw_jax.engines.runs import Job, Tally, draw, label
from mlw_jax.engines.screen import Screen
from mlw_jax.learners.expanded import seen_width
from mlw_jax.pytrees import apart, take, when
from mlw_jax.reductions import first


def block_length(n: int) -> int:
    """Enough trials to hide the cost of a turn of the loop, and few enough to stay in cache."""
    return min(max(2**15 // n, 4), 256) * 2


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
        screen = self.screen and when(
            self.stale, lambda _: Screen.of(job.learner, self.tally.state), self.screen
        )
        suspects, ys, arrive = _look_ahead(job, self.position, self.tally.state, screen)
        last = jnp.minimum(first(suspects), len(ys) - 1)
        (position, x), y = arrive(last), ys[last]
        tally, in_time = self.tally.wait(last + 1)
        tally, mistake = when(
            suspects[last] & in_time, lambda c: c[0].play(job, x, y), (tally, jnp.bool_(False))
        )
        return Block(tally, position, screen, stale=mistake)


def _look_ahead(
    job: Job, position: Any, state: Any, screen: Screen | None
) -> tuple[Array, Array, Callable[[Array], Any]]:
    """Which of the next trials may be mistakes, their labels, and the way to a position and instance."""
    if screen and increments.applies(job):
        margins, ys, arrive = increments.follow(job, position, screen)
        return screen.suspects(margins, ys), ys, arrive
    positions, xs, ys = draw_block(job, position)
    if screen:
        suspects = screen.suspects(screen.margins(xs), ys)
    else:
        suspects = jax.vmap(job.learner.predict, (None, 0))(state, xs) != ys
    return suspects, ys, functools.partial(take, (positions, xs))


def draw_block(job: Job, position: Any) -> tuple[Any, Array, Array]:
    """The next instances and their labels, with the environment's position after each."""
    length = block_length(seen_width(job.learner, job.environment.n))
    if ahead := getattr(job.environment, "ahead", None):
        starts = ahead(position, length)
        positions, xs = jax.vmap(job.environment.step)(starts)
        xs = apart(xs)
        return positions, xs, jax.vmap(functools.partial(label, job))(starts, xs)

    def one(position: Any, _: None) -> tuple[Any, tuple[Any, Array, Array]]:
        trial = draw(job, position)
        return trial[0], trial

    return jax.lax.scan(one, position, length=length)[1]
