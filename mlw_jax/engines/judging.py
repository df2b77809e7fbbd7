"""Which of some trials may be mistakes of a state that stands still."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core.protocols import State
from mlw_jax._core.pytrees import take
from mlw_jax.engines.runs import Job
from mlw_jax.engines.screen import Screen, Sighting, Suspect


class Judged(NamedTuple):
    positions: State  # the environment's, after each trial
    xs: Array
    ys: Array
    flagged: Array  # a fault is flagged too
    screen: Screen | None
    margins: Array  # with no columns if there is no screen

    @staticmethod
    def of(job: Job, state: State, screen: Screen | None, positions: State, xs: Array, ys: Array) -> "Judged":
        if screen:
            margins = screen.margins(xs)
            flagged = screen.suspects(margins, ys)
        else:
            margins = jnp.zeros((len(ys), 0), jnp.int32)
            flagged = jax.vmap(job.step, (None, 0, 0))(state, xs, ys)[1]  # no update is compiled
        return Judged(positions, xs, ys, flagged | (ys < 0), screen, margins)

    def sighting(self, last: Array, trials: Array) -> Sighting:
        """Of so many trials, of which the last is at this place."""
        position, x, y, flagged, margins = take(
            (self.positions, self.xs, self.ys, self.flagged, self.margins), last
        )
        outcome = self.screen.outcome(margins) if self.screen else jnp.int32(-1)
        return Sighting(position, trials, Suspect(flagged, x, y, outcome))
