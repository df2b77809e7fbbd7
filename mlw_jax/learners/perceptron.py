"""The Perceptron (Rosenblatt, 1958), as a baseline."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from mlw_jax._core import display
from mlw_jax._core.arrays import Real
from mlw_jax.learners.base import MistakeDriven
from mlw_jax.learners.hypotheses import Halfspace
from mlw_jax.learners.logistic import check_rate


@display.state
class Steps(NamedTuple):
    """Each weight is `learning_rate * steps`."""

    steps: Array
    undecided: Array


class Perceptron(MistakeDriven[Steps]):
    """The Perceptron, a baseline whose updates add where Winnow's multiply.

    Every weight starts at 0.

        predict 1 if w @ x > 0
        after a false 0:  w += learning_rate * x
        after a false 1:  w -= learning_rate * x

    This is `optax.sgd` on the perceptron loss. The weights are kept as whole numbers of steps, so every
    decision is exact.

    Args:
        learning_rate: A number above 0. It only scales the weights, and changes no prediction.

    >>> learner = Perceptron(learning_rate=0.5)
    >>> state, mistake = learner.step(learner.init(n=3), x=[1, 0, 1], y=1)
    >>> bool(mistake), learner.weights(state).tolist()
    (True, [0.5, 0.0, 0.5])
    """

    name: ClassVar[str] = "perceptron"
    local_updates: ClassVar[bool] = True
    learning_rate: Real

    def __init__(self, learning_rate: Real = 1.0) -> None:
        self._set(learning_rate=check_rate(learning_rate))

    def start(self, n: int) -> Steps:
        return Steps(jnp.zeros(n, jnp.int32), undecided=jnp.int32(0))

    def hypothesis(self, state: Steps, n: int) -> Halfspace:
        return Halfspace(state.steps, self.learning_rate)

    def update(self, state: Steps, x: Array, fired: Array) -> Steps:
        return state._replace(steps=state.steps + jnp.where(x, 1 - 2 * self.output(fired), 0))
