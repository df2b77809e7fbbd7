"""Instances that change a few bits at a time."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from mlw_jax import bits, checks
from mlw_jax.environments.bernoulli import Clock
from mlw_jax.pytrees import Frozen, static


class Corner(NamedTuple):
    clock: Clock
    choices: bits.Key
    instance: Array  # the last one given


class HypercubeWalk(Frozen):
    """Each step redraws `resample` distinct attributes out of `n`, each on with chance `p`.

    The walk is reversible, and starts from its stationary law, which is that of `Bernoulli(n, p)`. With
    `resample=n` it gives that environment's very instances. Each label is flipped with chance `noise`.

    >>> environment = HypercubeWalk(n=100, p=0.5, resample=2)
    >>> state, x = environment.step(environment.init(seed=0))
    >>> state, following = environment.step(state)
    >>> int((x != following).sum()) <= 2
    True
    """

    name: ClassVar[str] = "hypercube"
    n: int = static()
    p: Any
    resample: int = static()
    noise: Any

    def __init__(self, n: int, p: Any, resample: int = 1, noise: Any = 0.0) -> None:
        self._set(n=checks.width(n), p=checks.probability("p", p), noise=checks.probability("noise", noise))
        self._set(resample=checks.whole("resample", resample, 1, self.n))

    def init(self, seed: Any = 0) -> Corner:
        instance = bits.coins(bits.key(seed, bits.Purpose.START), jnp.arange(self.n), self.p)
        return Corner(Clock.of(seed), bits.key(seed, bits.Purpose.WALK), instance)

    def step(self, state: Corner) -> tuple[Corner, Array]:
        if self.resample <= bits.FEW:
            attributes, values = self._redraws(state)
            x = state.instance.at[attributes].set(values)
        else:
            chosen = bits.subset(bits.fold(state.choices, *state.clock.trials), self.resample, self.n)
            x = jnp.where(chosen, state.clock.coins(jnp.arange(self.n), self.p), state.instance)
        return state._replace(clock=state.clock.later(1), instance=x), x

    def flips(self, state: Corner) -> Array:
        return state.clock.flips(self.noise)

    def _redraws(self, state: Corner) -> tuple[Array, Array]:
        """The few attributes that `step(state)` redraws, and their new values. The clock alone decides."""
        attributes = bits.sample(bits.fold(state.choices, *state.clock.trials), self.resample, self.n)
        return attributes, state.clock.coins(attributes, self.p)
