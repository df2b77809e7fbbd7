"""Independent instances, as in the experiments of Nevo and El-Yaniv."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from mlw_jax import bits, checks
from mlw_jax.counts import Count
from mlw_jax.pytrees import Frozen, static


class Position(NamedTuple):
    instances: bits.Key
    noise: bits.Key
    trials: Count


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

    def init(self, seed: Any = 0) -> Position:
        return Position(
            bits.key(seed, bits.Purpose.INSTANCES), bits.key(seed, bits.Purpose.NOISE), Count.of(0)
        )

    def step(self, state: Position) -> tuple[Position, Array]:
        key = bits.fold(state.instances, *state.trials)
        return self.skip(state, 1), bits.coins(key, jnp.arange(self.n, dtype=jnp.uint32), self.p)

    def flips(self, state: Position) -> Array:
        """Whether noise flips the label of the instance that `step(state)` gives."""
        return bits.coins(bits.fold(state.noise, *state.trials), 0, self.noise)

    def skip(self, state: Position, trials: Array | int) -> Position:
        """The state after this many steps, which may be up to 2^30."""
        return state._replace(trials=state.trials.plus(trials))
