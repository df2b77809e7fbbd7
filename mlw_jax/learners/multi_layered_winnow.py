"""Multi-Layered Winnow (Nevo and El-Yaniv, Figure 5)."""

from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from mlw_jax.learners import Rows
from mlw_jax.learners.base import MistakeDriven, check_depth
from mlw_jax.learners.exact import thresholds, weights
from mlw_jax.learners.ratio import Ratio, RatioLike, promotion
from mlw_jax.learners.winnow import Exponents
from mlw_jax.pytrees import static


class MultiLayeredWinnow(MistakeDriven[Exponents]):
    """A Winnow for each layer of the list. The first layer with `w[i] @ x >= n` gives the output.

    After a mistake, that layer's active weights are divided by alpha, and those of the layer above it,
    which has the right output, are multiplied by alpha.

    >>> learner = MultiLayeredWinnow(depth=2, alpha=2)
    >>> state, mistake = learner.step(learner.init(n=3), x=[1, 0, 1], y=1)
    >>> learner.weights(state).tolist()
    [[1.0, 1.0, 1.0], [2.0, 1.0, 2.0]]
    """

    name: ClassVar[str] = "mlw"
    _nonnegative_rows: ClassVar[bool] = True
    _overlapping_rows: ClassVar[bool] = True  # an attribute stays heavy in several layers
    depth: int = static()
    alpha: Ratio

    def __init__(self, depth: int = 4, alpha: RatioLike = 2) -> None:
        self._set(depth=check_depth(depth), alpha=promotion(alpha))

    def start(self, n: int) -> Exponents:
        return Exponents(jnp.zeros((self.depth, n), jnp.int32), undecided=jnp.int32(0))

    def first_to_fire(self, state: Exponents, x: Array, n: int) -> tuple[Array, Array]:
        return thresholds.first_to_reach_n(state.exponents, x, self.alpha, n)

    def update(self, state: Exponents, x: Array, fired: Array) -> Exponents:
        return state._replace(exponents=demote_and_promote(state.exponents, x, fired))

    def weights(self, state: Exponents) -> Array:
        """The depth x n weights in float32, for looking at."""
        return weights.powers(self.alpha, state.exponents)[0]

    def _rows_among(self, state: Exponents, n: int) -> Rows:
        return Rows(weights.clipped_powers(self.alpha, state.exponents)[0], n)

    def rounding(self, state: Exponents) -> Rows:
        return Rows(weights.clipped_powers(self.alpha, state.exponents)[1], 0)


def demote_and_promote(exponents: Array, x: Array, fired: Array) -> Array:
    """Demote the layer that fired and promote the one above it (Figure 5, step 6)."""
    layer = jnp.arange(len(exponents))[:, None]
    change = (layer == fired - 1).astype(jnp.int32) - (layer == fired).astype(jnp.int32)
    return exponents + jnp.where(x, change, 0)
