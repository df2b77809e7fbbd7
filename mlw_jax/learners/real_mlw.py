"""Multi-Layered Winnow on real-valued instances: the third open problem of Nevo and El-Yaniv."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from mlw_jax._core import arithmetic, checks, display
from mlw_jax._core.arrays import Values, Whole
from mlw_jax._core.freshness import jit_method
from mlw_jax._core.pytrees import static
from mlw_jax._xla.compiler import fresh_buffer
from mlw_jax._xla.reductions import first, sum_reaches
from mlw_jax.learners.base import MAX_WEIGHTS
from mlw_jax.learners.depths import Depth, Layered, depth_or_target
from mlw_jax.learners.exact import weights
from mlw_jax.learners.ratio import Ratio, RatioLike, promotion


@display.state
class RealExponents(NamedTuple):
    """Each weight is `alpha ** exponent`. The exponents are float32, with a row for each layer."""

    exponents: Array


class RealMLW(Layered):
    """Multi-Layered Winnow for instances in [0, 1]^n, as Littlestone (1988) extends Winnow to them.

        predict the output of the first layer i with w[i] @ x >= n
        after a mistake:  w[i] /= alpha ** x,  w[i - 1] *= alpha ** x

    This learner is **not exact**. It keeps the weights' logarithms in float32, so a sum within about a
    millionth of n may fall on either side, and the rounding of the logarithms adds up over the mistakes.
    Apart from that, on 0/1 instances it is `MultiLayeredWinnow` (Figure 5).

    Args:
        depth: The number of layers, from 1 to 1,000, or `"target"` for as many as the target of each run has.
        alpha: The rate, above 1: a number, a `Fraction` or a text such as `"3/2"`.

    >>> learner = RealMLW(depth=2, alpha=4)
    >>> state, mistake = learner.step(learner.init(n=3), x=[1, 0, 0.5], y=1)
    >>> learner.weights(state).round(3).tolist()
    [[1.0, 1.0, 1.0], [4.0, 1.0, 2.0]]
    """

    name: ClassVar[str] = "real_mlw"
    conservative: ClassVar[bool] = True
    local_updates: ClassVar[bool] = True
    takes_reals: ClassVar[bool] = True
    depth: int = static()
    alpha: Ratio

    def __init__(self, depth: Depth = 4, alpha: RatioLike = 2) -> None:
        self._set(depth=depth_or_target(depth), alpha=promotion(alpha))

    def init(self, n: int, seed: Whole = 0) -> RealExponents:
        """The first state for instances of n attributes, in which every weight is 1."""
        checks.seed(seed)
        n = checks.width(n)
        checks.whole("depth times n", self._depth() * n, 1, MAX_WEIGHTS)
        return RealExponents(jnp.zeros((self.depth, n), jnp.float32))

    def predict(self, state: RealExponents, x: Values) -> Array:
        """The label, 0 or 1, that the state gives to x."""
        x = self._instance(state, x)
        return (self.depth - self._first_to_fire(state, x, len(x))) & 1

    def step(
        self, state: RealExponents, x: Values, y: Values, *, n: Whole | None = None
    ) -> tuple[RealExponents, Array]:
        """One trial: the next state, and whether the prediction for x differed from y."""
        x = self._instance(state, x)
        return self._step(state, x, checks.binary("y", y, ()), len(x) if n is None else n)

    def weights(self, state: RealExponents) -> Array:
        """In float32, with a row for each layer and a column for each attribute."""
        # Whole powers are taken apart, since they can be exact. Ties on 0/1 instances then fall as in MLW.
        whole = jnp.round(state.exponents)
        powers, _ = weights.powers(self.alpha, whole.astype(jnp.int32))
        return powers * arithmetic.exp((state.exponents - whole) * self.alpha.log())

    @jit_method
    def _step(self, state: RealExponents, x: Array, y: Array, n: Whole) -> tuple[RealExponents, Array]:
        fired, layer = self._first_to_fire(state, x, n), jnp.arange(self.depth, dtype=jnp.int32)[:, None]
        mistake = (self.depth - fired) & 1 != jnp.int32(y)
        promotions, demotions = (jnp.where(mistake & (layer == i), x[None], 0) for i in (fired - 1, fired))
        return RealExponents(state.exponents + promotions - demotions), mistake

    @jit_method
    def _first_to_fire(self, state: RealExponents, x: Array, n: Whole) -> Array:
        terms = jnp.where(x[None] > 0, fresh_buffer(self.weights(state)) * x[None], 0)
        return first(sum_reaches(terms, n))

    def _instance(self, state: RealExponents, x: Values) -> Array:
        if self._is_stacked():
            raise ValueError("learner holds several settings: vmap over it")
        if not isinstance(state, RealExponents) or state.exponents.shape[:-1] != (self._depth(),):
            raise ValueError(f"state must come from the init of a learner of this kind and depth, {self}")
        return checks.real("x", x, state.exponents.shape[-1:]).astype(jnp.float32)
