"""Instances that change a few bits at a time."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from mlw_jax._core import bits, checks
from mlw_jax._core.arrays import Real, Whole
from mlw_jax._core.pytrees import Frozen, static
from mlw_jax._xla.compiler import barrier
from mlw_jax.environments.bernoulli import Bernoulli, Clock
from mlw_jax.graphs import subsets


class Position(NamedTuple):
    clock: Clock
    choices: bits.Key
    instance: Array  # the last one given

    def key(self) -> bits.Key:
        """Of the next step's choice of attributes."""
        return bits.fold(self.choices, *self.clock.trials)


class HypercubeWalk(Frozen):
    """A random walk on instances, in which each differs from the one before in a few attributes.

    The walk is reversible, and starts from its stationary law, which is that of `Bernoulli(n, p)`.

    Args:
        n: The number of attributes, from 1 to 4,000,000.
        p: The chance that an attribute is on after it is redrawn.
        resample: How many distinct attributes each step redraws, from 1 to n. At n, the instances are those
            of `Bernoulli(n, p)`.
        noise: The chance that a label is flipped.

    >>> environment = HypercubeWalk(n=100, p=0.5, resample=2)
    >>> state, x = environment.step(environment.init(seed=0))
    >>> state, following = environment.step(state)
    >>> int((x != following).sum()) <= 2
    True
    """

    name: ClassVar[str] = "hypercube"
    n: int = static()
    p: Real
    resample: int = static()
    noise: Real

    def __init__(self, n: int, p: Real, resample: int = 1, noise: Real = 0.0) -> None:
        self._set(n=checks.width(n), p=checks.probability("p", p), noise=checks.probability("noise", noise))
        self._set(resample=checks.whole("resample", resample, 1, self.n))

    def init(self, seed: Whole = 0) -> Position:
        instance = bits.coins(bits.key(seed, bits.Purpose.START), jnp.arange(self.n), self.p)
        return Position(Clock.of(seed), bits.key(seed, bits.Purpose.WALK), instance)

    def step(self, state: Position) -> tuple[Position, Array]:
        if self.bits_redrawn:
            attributes, values = self.redraws(state)
            x = state.instance.at[attributes].set(values)
        else:
            x = jnp.where(*self.overlay(state), state.instance)
        return self.jump(state, 1, x), x

    def flips(self, state: Position) -> Array:
        return state.clock.flips(self.noise)

    def stationary(self) -> Bernoulli:
        return Bernoulli(self.n, self.p, self.noise)

    @property
    def bits_redrawn(self) -> int:
        """`resample` if that is few, and else 0."""
        return self.resample if subsets.is_few(self.resample, self.n) else 0

    @property
    def behaviour_version(self) -> int:
        """That of its runs under any engine, if it is the higher."""
        return 5 if self.bits_redrawn > subsets.ALWAYS_FEW else 0

    def jump(self, state: Position, trials: Array | int, x: Array) -> Position:
        return state._replace(clock=state.clock.later(trials), instance=x)

    def overlay(self, state: Position) -> tuple[Array, Array]:
        """Flags of the attributes that `step(state)` redraws, and a new value for every attribute."""
        chosen = subsets.subset(state.key(), self.resample, self.n)
        return chosen, state.clock.coins(jnp.arange(self.n, dtype=jnp.int32), self.p)

    def redraws(self, state: Position) -> tuple[Array, Array]:
        """The few attributes that `step(state)` redraws, and their new values. The clock alone decides."""
        attributes = bits.sample(state.key(), self.resample, self.n)
        return attributes, state.clock.coins(attributes, self.p)

    def proposals(self, state: Position) -> tuple[Array, Array, Array]:
        """Floyd's draws for `redraws`, their values, and the values of their substitutes."""
        of_choices, of_values = barrier((state.key(), state.clock.key()))  # so that many are hashed at once
        drawn, substitutes = bits.proposals(of_choices, self.resample, self.n)
        return drawn, bits.coins(of_values, drawn, self.p), bits.coins(of_values, substitutes, self.p)
