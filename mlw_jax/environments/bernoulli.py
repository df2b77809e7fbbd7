"""Independent instances, as in the experiments of Nevo and El-Yaniv."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import bits, checks
from mlw_jax._core.arrays import Real, Whole
from mlw_jax._core.counts import Count
from mlw_jax._core.pytrees import Frozen, added, static


class Clock(NamedTuple):
    """The random bits of one trial, which depend on the seed and the trial's number alone."""

    instances: bits.Key
    noise: bits.Key
    trials: Count

    @staticmethod
    def of(seed: Whole) -> "Clock":
        return Clock(bits.key(seed, bits.Purpose.INSTANCES), bits.key(seed, bits.Purpose.NOISE), Count.of(0))

    def later(self, trials: Array | int) -> "Clock":
        return self._replace(trials=self.trials.plus(trials))

    def ahead(self, trials: int) -> "Clock":
        """The clocks of so many trials, beginning with this one."""
        return jax.vmap(self.later)(jnp.arange(trials, dtype=jnp.int32))

    def key(self) -> bits.Key:
        """Of this trial's instance."""
        return bits.fold(self.instances, *self.trials)

    def coins(self, attributes: Array, p: Real) -> Array:
        return bits.coins(self.key(), attributes, p)

    def flips(self, noise: Real) -> Array:
        return bits.coins(bits.fold(self.noise, *self.trials), 0, noise)

    def attribute_flips(self, n: int, noise: Real) -> Array:
        return bits.coins(bits.fold(self.noise, *self.trials), jnp.arange(1, n + 1, dtype=jnp.uint32), noise)


class Bernoulli(Frozen):
    """Independent instances in which every attribute is on with the same chance, as in Table 1.

    Instance t depends on the seed and t alone, so all learners and all noise levels meet the same instances.
    All chances lie from 0 to 1, and are used at their float32 values.

    Args:
        n: The number of attributes, from 1 to 4,000,000.
        p: The chance that an attribute is on.
        noise: The chance that a label is flipped.
        attribute_noise: The chance that each attribute is flipped, after the target has labelled the
            instance.

    >>> environment = Bernoulli(n=8, p=0.5)
    >>> state, x = environment.step(environment.init(seed=0))
    >>> x.shape, x.dtype
    ((8,), dtype('bool'))
    """

    name: ClassVar[str] = "bernoulli"
    n: int = static()
    p: Real
    noise: Real
    attribute_noise: Real = added(0.0)

    def __init__(self, n: int, p: Real, noise: Real = 0.0, attribute_noise: Real = 0.0) -> None:
        self._set(n=checks.width(n), p=checks.probability("p", p))
        self._set_noise(noise, attribute_noise)

    def init(self, seed: Whole = 0) -> Clock:
        """The state before the first instance. The seed fixes all instances and all noise."""
        return Clock.of(seed)

    def step(self, state: Clock) -> tuple[Clock, Array]:
        """The next state, and an instance of n booleans, before any attribute noise."""
        return state.later(1), state.coins(jnp.arange(self.n, dtype=jnp.uint32), self.chance_on())

    def flips(self, state: Clock) -> Array:
        """Whether noise flips the label of the instance that `step(state)` gives."""
        return state.flips(self.noise)

    def ahead(self, state: Clock, trials: int) -> Clock:
        return state.ahead(trials)

    def chance_on(self) -> Real:
        return self.p

    @property
    def corrupts(self) -> bool:
        return "attribute_noise" in vars(self)

    def corrupted(self, state: Clock, x: Array) -> Array:
        """What the learner sees of the x that `step(state)` gives."""
        return x ^ state.attribute_flips(self.n, self.attribute_noise)

    def padded(self, round_up: Callable[[int], int]) -> "Bernoulli":
        """An attribute's bits do not depend on the width."""
        return Bernoulli(round_up(self.n), np.float32(self.p))._with(**self._noise_in_float32())

    def _set_noise(self, noise: Real, attribute_noise: Real) -> None:
        self._set(noise=checks.probability("noise", noise))
        chance = checks.probability("attribute_noise", attribute_noise)
        if not isinstance(chance, float) or chance:  # a plain 0 is left unset, which saves half of the draws
            self._set(attribute_noise=chance)

    def _noise_in_float32(self) -> dict[str, Real]:
        noises = vars(self).keys() & {"noise", "attribute_noise"}
        return {name: np.float32(getattr(self, name)) for name in noises}
