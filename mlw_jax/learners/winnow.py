"""Winnow (Nevo and El-Yaniv, Figure 2; Littlestone, 1988)."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from mlw_jax import display
from mlw_jax.learners import Rows
from mlw_jax.learners.base import MistakeDriven
from mlw_jax.learners.exact import thresholds, weights
from mlw_jax.learners.ratio import Ratio, RatioLike, promotion


@display.state
class Exponents(NamedTuple):
    """Each weight is `alpha ** exponent`."""

    exponents: Array
    undecided: Array


class Winnow(MistakeDriven[Exponents]):
    """Learns a monotone disjunction. Weights start at 1, and it says 1 if `w @ x >= n`.

    A false 1 divides the active weights by alpha, and a false 0 multiplies them.

    >>> learner = Winnow(alpha=2)
    >>> state, mistake = learner.step(learner.init(n=3), x=[1, 0, 1], y=1)
    >>> bool(mistake), learner.weights(state).tolist()
    (True, [2.0, 1.0, 2.0])
    """

    name: ClassVar[str] = "winnow"
    _nonnegative_rows: ClassVar[bool] = True
    alpha: Ratio

    def __init__(self, alpha: RatioLike = 2) -> None:
        self._set(alpha=promotion(alpha))

    def start(self, n: int) -> Exponents:
        return Exponents(jnp.zeros(n, jnp.int32), undecided=jnp.int32(0))

    def first_to_fire(self, state: Exponents, x: Array, n: int) -> tuple[Array, Array]:
        return thresholds.first_to_reach_n(state.exponents[None], x, self.alpha, n)

    def update(self, state: Exponents, x: Array, fired: Array) -> Exponents:
        change = 1 - 2 * self.output(fired)
        return state._replace(exponents=state.exponents + jnp.where(x, change, 0))

    def weights(self, state: Exponents) -> Array:
        """The n weights in float32, for looking at."""
        return weights.powers(self.alpha, state.exponents)[0]

    def _rows_among(self, state: Exponents, n: int) -> Rows:
        return Rows(weights.clipped_powers(self.alpha, state.exponents[None])[0], n)

    def rounding(self, state: Exponents) -> Rows:
        return Rows(weights.clipped_powers(self.alpha, state.exponents[None])[1], 0)
