"""Independent instances whose attributes have a strength."""

from collections.abc import Callable
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import bits, checks
from mlw_jax._core.arrays import Real, Whole
from mlw_jax._core.pytrees import Frozen, static
from mlw_jax.environments.bernoulli import Clock

_GRID = 2**24  # every multiple of its inverse up to 1 is a float32


class Graded(Frozen):
    """Each of `n` attributes is on with chance `p`, and then uniform on [`low`, 1]. Otherwise it is 0.

    A list tests whether an attribute is above 0, and a `Threshold` weighs its value. The learner must take
    real values, as `RealMLW` and `Logistic` do. For the same seed, the attributes that are on are those of
    `Bernoulli(n, p)`. The values are multiples of 2^-24, in float32.

    Args:
        n: The number of attributes.
        p: The chance that an attribute is on.
        low: The least value of an attribute that is on, from 0 to 1. In results its column is
            `environment_low`, since a summary has a `low` of its own.
        noise: The chance that a label is flipped.

    >>> environment = Graded(n=100, p=0.5, low=0.75)
    >>> state, x = environment.step(environment.init(seed=0))
    >>> bool(0.75 <= x[x > 0].min() < x.max() <= 1)
    True
    """

    name: ClassVar[str] = "graded"
    gives_reals: ClassVar[bool] = True
    n: int = static()
    p: Real
    low: Real
    noise: Real

    def __init__(self, n: int = 200, p: Real = 0.05, low: Real = 0.5, noise: Real = 0.0) -> None:
        self._set(
            n=checks.width(n),
            p=checks.probability("p", p),
            low=checks.probability("low", low),
            noise=checks.probability("noise", noise),
        )

    def init(self, seed: Whole = 0) -> Clock:
        return Clock.of(seed)

    def step(self, state: Clock) -> tuple[Clock, Array]:
        # In integers, because a compiler may round a float's `low + u * (1 - low)` in two ways.
        attributes = jnp.arange(self.n, dtype=jnp.uint32)
        least = jnp.clip(jnp.ceil(jnp.float32(self.low) * _GRID).astype(jnp.int32), 1, _GRID)
        key = bits.fold(bits.fold(state.instances, *state.trials), 0, 0)
        values = (least + bits.below(key, attributes, _GRID + 1 - least)).astype(jnp.float32) * (1 / _GRID)
        return state.later(1), jnp.where(state.coins(attributes, self.p), values, 0)

    def flips(self, state: Clock) -> Array:
        """Whether noise flips the label of the instance that `step(state)` gives."""
        return state.flips(self.noise)

    def ahead(self, state: Clock, trials: int) -> Clock:
        return state.ahead(trials)

    def padded(self, round_up: Callable[[int], int]) -> "Graded":
        """An attribute's value does not depend on the width."""
        return Graded(round_up(self.n), *map(np.float32, (self.p, self.low, self.noise)))

    def result_columns(self) -> dict[str, object]:
        return {"n": self.n, "p": self.p, "noise": self.noise, "environment_low": self.low}
