"""Multi-Layered Winnow that tosses coins: the fourth open problem of Nevo and El-Yaniv."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from mlw_jax._core import bits, checks, display
from mlw_jax._core.arrays import Real, Whole
from mlw_jax._core.pytrees import static
from mlw_jax.learners.base import MistakeDriven
from mlw_jax.learners.depths import Depth, Layered, depth_or_target
from mlw_jax.learners.hypotheses import Powers
from mlw_jax.learners.ratio import Ratio, RatioLike, promotion


@display.state
class SeededExponents(NamedTuple):
    """Each weight is `alpha ** exponent`. The next coins depend on the `seed` and the `updates` so far."""

    exponents: Array
    seed: Array
    updates: Array
    undecided: Array


class RandomisedMLW(Layered, MistakeDriven[SeededExponents]):
    """Multi-Layered Winnow in which a coin decides on each half of an update.

    The two coins are independent of each other, and of the instances and the noise that the same seed gives.
    They are tossed only on a mistake, so the learner can leap. It is exact, and with both chances 1 it is
    `MultiLayeredWinnow`.

    Args:
        depth: The number of layers, from 1 to 1,000, or `"target"` for as many as the target of each run has.
        alpha: The rate, above 1: a number, a `Fraction` or a text such as `"3/2"`.
        promote: The chance that the layer above the one that fired is promoted.
        demote: The chance that the layer that fired is demoted.

    >>> learner = RandomisedMLW(depth=2, promote=0, demote=1)
    >>> state, mistake = learner.step(learner.init(n=2, seed=7), x=[1, 1], y=1)
    >>> learner.weights(state).tolist()
    [[0.5, 0.5], [1.0, 1.0]]
    """

    name: ClassVar[str] = "randomised_mlw"
    local_updates: ClassVar[bool] = True
    overlapping_rows: ClassVar[bool] = True
    after_mistake = MistakeDriven.after_mistake  # said again, since `init` is new
    quick_step = MistakeDriven.quick_step
    depth: int = static()
    alpha: Ratio
    promote: Real
    demote: Real

    def __init__(
        self, depth: Depth = 4, alpha: RatioLike = 2, promote: Real = 1.0, demote: Real = 1.0
    ) -> None:
        self._set(depth=depth_or_target(depth), alpha=promotion(alpha))
        self._set(promote=checks.probability("promote", promote), demote=checks.probability("demote", demote))

    def init(self, n: int, seed: Whole = 0) -> SeededExponents:
        """The first state for instances of n attributes. The seed fixes all its coins."""
        return super().init(n, seed)._replace(seed=jnp.asarray(checks.seed(seed)).astype(jnp.uint32))

    def start(self, n: int) -> SeededExponents:
        exponents = jnp.zeros((self.depth, n), jnp.int32)
        return SeededExponents(exponents, jnp.uint32(0), jnp.uint32(0), undecided=jnp.int32(0))

    def hypothesis(self, state: SeededExponents, n: int) -> Powers:
        return Powers(self.alpha, state.exponents, n)

    def update(self, state: SeededExponents, x: Array, fired: Array) -> SeededExponents:
        """Figure 5, step 6, with a coin for each half."""
        key = bits.fold(bits.key(state.seed, bits.Purpose.LEARNER), 0, state.updates)
        layer = jnp.arange(self.depth, dtype=jnp.int32)[:, None]
        promoted = (layer == fired - 1) & bits.coins(key, 0, self.promote)
        demoted = (layer == fired) & bits.coins(key, 1, self.demote)
        change = jnp.where(x[None], promoted.astype(jnp.int32) - demoted.astype(jnp.int32), 0)
        return state._replace(exponents=state.exponents + change, updates=state.updates + 1)
