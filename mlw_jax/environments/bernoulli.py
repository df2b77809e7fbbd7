"""Independent instances, as in the experiments of Nevo and El-Yaniv."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax import bits, checks
from mlw_jax.counts import Count
from mlw_jax.pytrees import Frozen, static


class Clock(NamedTuple):
    """The random bits of one trial, which depend on the seed and the trial's number alone."""

    instances: bits.Key
    noise: bits.Key
    trials: Count

    @staticmethod
    def of(seed: Any) -> "Clock":
        return Clock(bits.key(seed, bits.Purpose.INSTANCES), bits.key(seed, bits.Purpose.NOISE), Count.of(0))

    def later(self, trials: Array | int) -> "Clock":
        return self._replace(trials=self.trials.plus(trials))

    def coins(self, attributes: Array, p: Any) -> Array:
        return bits.coins(bits.fold(self.instances, *self.trials), attributes, p)

    def flips(self, noise: Any) -> Array:
        return bits.coins(bits.fold(self.noise, *self.trials), 0, noise)


class Bernoulli(Frozen):
    """Each of `n` attributes is on with chance `p`, and each label is flipped with chance `noise`.

    Instance t depends on the seed and t alone, so all learners and all noise levels meet the same
    instances. Both chances are used at their float32 values.

    >>> environment = Bernoulli(n=8, p=0.5)
    >>> state, x = environment.step(environment.init(seed=0))
    >>> x.shape, x.dtype
    ((8,), dtype('bool'))
    """

    name: ClassVar[str] = "bernoulli"
    n: int = static()
    p: Any
    noise: Any

    def __init__(self, n: int, p: Any, noise: Any = 0.0) -> None:
        self._set(n=checks.width(n), p=checks.probability("p", p), noise=checks.probability("noise", noise))

    def init(self, seed: Any = 0) -> Clock:
        return Clock.of(seed)

    def step(self, state: Clock) -> tuple[Clock, Array]:
        return state.later(1), state.coins(jnp.arange(self.n, dtype=jnp.uint32), self.p)

    def flips(self, state: Clock) -> Array:
        """Whether noise flips the label of the instance that `step(state)` gives."""
        return state.flips(self.noise)

    def ahead(self, state: Clock, trials: int) -> Clock:
        return jax.vmap(state.later)(jnp.arange(trials, dtype=jnp.int32))

    def chance_on(self) -> Any:
        return self.p

    def padded(self, round_up: Callable[[int], int]) -> "Bernoulli":
        """An attribute's bits do not depend on the width."""
        return Bernoulli(round_up(self.n), np.float32(self.p), np.float32(self.noise))
