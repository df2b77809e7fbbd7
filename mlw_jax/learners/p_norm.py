"""The p-norm algorithm (Grove, Littlestone and Schuurmans, 2001)."""

from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from mlw_jax._core import checks
from mlw_jax.learners.base import MistakeDriven
from mlw_jax.learners.exact.signed_powers import MAX_DEGREE
from mlw_jax.learners.hypotheses import SignedPowers
from mlw_jax.learners.perceptron import Steps


class PNorm(MistakeDriven[Steps]):
    """The p-norm algorithm, which moves from the Perceptron towards Winnow as its order grows.

    The steps z start at 0.

        predict 1 if w @ x > 0,  where w = sign(z) * abs(z) ** (order - 1)
        after a false 0:  z += x
        after a false 1:  z -= x

    There is no bias, so it says 0 to the instance of all 0s, and a monotone list is within its reach only as
    a score above 0.

    Args:
        order: A whole number from 2 to 64. At 2 this is the Perceptron, and `2 ln n` is the usual choice
            where few attributes matter.

    >>> import mlw_jax as mlw
    >>> learner = PNorm(order=4)
    >>> state, mistakes = mlw.replay(learner, xs=[[1, 1, 0], [0, 1, 1], [1, 0, 1]], ys=[1, 0, 1])
    >>> state.steps.tolist(), learner.weights(state).tolist()
    ([2, 0, 0], [8.0, 0.0, 0.0])
    """

    name: ClassVar[str] = "pnorm"
    local_updates: ClassVar[bool] = True
    tuning_grid = tuple({"order": order} for order in (2, 3, 4, 6, 8, 12, 16))
    order: Array

    def __init__(self, order: int | Array = 2) -> None:
        self._set(order=checks.whole_leaf("order", order, 2, MAX_DEGREE + 1))

    def start(self, n: int) -> Steps:
        return Steps(jnp.zeros(n, jnp.int32), undecided=jnp.int32(0))

    def hypothesis(self, state: Steps, n: int) -> SignedPowers:
        return SignedPowers(state.steps, self.order - 1)

    def update(self, state: Steps, x: Array, fired: Array) -> Steps:
        return state._replace(steps=state.steps + jnp.where(x, 1 - 2 * self.output(fired), 0))
