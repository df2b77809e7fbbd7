"""A walk that redraws few bits, as a turn of block sees it.

Such a walk has `bits_redrawn`; `redraws(state)`, the distinct attributes that `step(state)` sets and their
values; and `jump(state, trials, x)`, the state after so many steps of which the last gave x. Its state has
the last `instance`, on which neither `redraws` nor `flips` depends.

If it picks the attributes by Floyd's algorithm, `proposals(state)` gives the draws, their values, and the
values of their substitutes. Those are the last attributes, in order.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core.capabilities import member, offers
from mlw_jax._core.protocols import State
from mlw_jax.engines.runs import Job
from mlw_jax.engines.screen import Screen
from mlw_jax.engines.trials import is_flipped


class Walk(NamedTuple):
    """What holds throughout a turn."""

    job: Job
    position: State
    screen: Screen
    label: Callable[[Array], Array]
    columns: Array  # for each attribute, its weights in the screen's margins and then in the target's sums

    @property
    def redrawn(self) -> int:
        return member(self.job.environment, "bits_redrawn")

    @property
    def proposes(self) -> bool:
        """Whether repeats are left to the tight loop, which sees them at a glance."""
        return self.redrawn > 1 and offers(self.job.environment, "proposals")

    def after(self, trials: Array, x: Array) -> State:
        return member(self.job.environment, "jump")(self.position, trials, x)

    def ahead(self, ask: Callable[[State], State], trials: Array) -> State:
        return jax.vmap(lambda trial: ask(self.after(trial, self.position.instance)))(trials)

    def flips(self, trials: Array) -> Array:
        return self.ahead(functools.partial(is_flipped, self.job), trials)

    def judged(self, sums: Array, flipped: Array) -> tuple[Array, Array]:
        """Whether the instance with these sums may be a mistake, and its label."""
        margins, own = jnp.split(sums, [len(self.screen.least)])
        y = self.label(own) ^ flipped
        return self.screen.is_suspect(margins, y), y


class Stop(NamedTuple):
    """The last of some trials."""

    trials: Array
    x: Array
    sums: Array
    flipped: Array
