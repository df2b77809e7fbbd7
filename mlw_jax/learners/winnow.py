"""Winnow (Nevo and El-Yaniv, Figure 2; Littlestone, 1988)."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from mlw_jax import display
from mlw_jax.concepts import DecisionList
from mlw_jax.learners import bounds
from mlw_jax.learners.base import MistakeDriven
from mlw_jax.learners.hypotheses import Powers
from mlw_jax.learners.ratio import Ratio, RatioLike, promotion

USUAL_ALPHAS = ("5/4", "3/2", 2, 4)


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
    nonnegative_rows: ClassVar[bool] = True
    tuning_grid = tuple({"alpha": alpha} for alpha in USUAL_ALPHAS)
    alpha: Ratio

    def __init__(self, alpha: RatioLike = 2) -> None:
        self._set(alpha=promotion(alpha))

    def start(self, n: int) -> Exponents:
        return Exponents(jnp.zeros(n, jnp.int32), undecided=jnp.int32(0))

    def _hypothesis(self, state: Exponents, n: int) -> Powers:
        return Powers(self.alpha, state.exponents, n)

    def update(self, state: Exponents, x: Array, fired: Array) -> Exponents:
        change = 1 - 2 * self.output(fired)
        return state._replace(exponents=state.exponents + jnp.where(x, change, 0))

    def mistake_bound(self, n: int, target: DecisionList) -> bounds.Bound | None:
        """Theorem 5."""
        return bounds.winnow(n, max(target.r, 1), self.alpha) if target.depth <= 1 else None
