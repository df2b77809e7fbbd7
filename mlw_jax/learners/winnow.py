"""Winnow (Nevo and El-Yaniv, Figure 2; Littlestone, 1988)."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from mlw_jax._core import display
from mlw_jax._core.arrays import Whole
from mlw_jax._core.pytrees import added
from mlw_jax.learners import bounds
from mlw_jax.learners.base import MistakeDriven
from mlw_jax.learners.floors import FloorLike, alpha_and_floor, raised_to
from mlw_jax.learners.hypotheses import Powers
from mlw_jax.learners.ratio import Ratio, RatioLike
from mlw_jax.targets import DecisionList

USUAL_ALPHAS = ("5/4", "3/2", 2, 4)


@display.state
class Exponents(NamedTuple):
    """Each weight is `alpha ** exponent`."""

    exponents: Array
    undecided: Array


class Winnow(MistakeDriven[Exponents]):
    """Winnow, which learns a monotone disjunction such as `x1 or x7` in O(r log n) mistakes (Figure 2).

    Every weight starts at 1. An attribute is active if it is 1 in the instance x.

        predict 1 if w @ x >= n
        after a false 0:  w[j] *= alpha  for each active j
        after a false 1:  w[j] /= alpha  for each active j

    Args:
        alpha: The rate, above 1: a number, a `Fraction` or a text such as `"3/2"`.
        floor: A whole number from 0, or `None` for no floor. No weight goes below `alpha ** -floor`, so one
            that noise has pushed down can recover.

    >>> learner = Winnow(alpha=2)
    >>> state, mistake = learner.step(learner.init(n=3), x=[1, 0, 1], y=1)
    >>> bool(mistake), learner.weights(state).tolist()
    (True, [2.0, 1.0, 2.0])
    """

    name: ClassVar[str] = "winnow"
    local_updates: ClassVar[bool] = True
    tuning_grid = tuple({"alpha": alpha} for alpha in USUAL_ALPHAS)
    alpha: Ratio
    floor: Whole | None = added(None)

    def __init__(self, alpha: RatioLike = 2, floor: FloorLike = None) -> None:
        self._set(**alpha_and_floor(alpha, floor))

    def start(self, n: int) -> Exponents:
        return Exponents(jnp.zeros(n, jnp.int32), undecided=jnp.int32(0))

    def hypothesis(self, state: Exponents, n: int) -> Powers:
        return Powers(self.alpha, state.exponents, n)

    def update(self, state: Exponents, x: Array, fired: Array) -> Exponents:
        change = 1 - 2 * self.output(fired)
        exponents = state.exponents + jnp.where(x, change, 0)
        return state._replace(exponents=raised_to(self.floor, exponents, x))

    def mistake_bound(self, n: int, target: DecisionList) -> bounds.Bound | None:
        """The bound of Theorem 5, or with a floor `bounds.floored_winnow`. `None` for several layers."""
        if target.depth > 1:
            return None
        if self.floor is None:
            return bounds.winnow(n, max(target.r, 1), self.alpha)
        return (
            bounds.floored_winnow(n, target.r, int(self.floor), self.alpha)
            if target.r or self.floor
            else None
        )
