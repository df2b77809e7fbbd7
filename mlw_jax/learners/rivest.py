"""The online form of Rivest's algorithm (Nevo and El-Yaniv, Figure 3)."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from mlw_jax._core import display
from mlw_jax._core.pytrees import static
from mlw_jax.learners import bounds
from mlw_jax.learners.base import MistakeDriven
from mlw_jax.learners.depths import Depth, Layered, depth_or_target
from mlw_jax.learners.hypotheses import Disjunctions
from mlw_jax.targets import DecisionList


@display.state
class Eliminations(NamedTuple):
    """Each weight is 1, or 0 once it is eliminated. Nothing is ever undecided."""

    eliminated: Array
    undecided: Array


class Rivest(Layered, MistakeDriven[Eliminations]):
    """Rivest's algorithm, which learns a decision list by elimination in at most `depth * n` mistakes.

    This is Figure 3. Every layer starts with every attribute, at weight 1. The last layer says 1, those above
    it alternate, and the output is 0 if none fires.

        predict the output of the first layer i with w[i] @ x > 0
        after a mistake:  w[i, j] = 0  for each j with x[j] = 1

    Args:
        depth: The number of layers, from 1 to 1,000, or `"target"` for as many as the target of each run has.

    >>> learner = Rivest(depth=2)
    >>> state, mistake = learner.step(learner.init(n=3), x=[1, 0, 1], y=1)
    >>> learner.weights(state).tolist()
    [[0.0, 1.0, 0.0], [1.0, 1.0, 1.0]]
    """

    name: ClassVar[str] = "rivest"
    local_updates: ClassVar[bool] = True
    tuning_grid = tuple({"depth": depth} for depth in (1, 2, 3, 4))
    depth: int = static()

    def __init__(self, depth: Depth = 4) -> None:
        self._set(depth=depth_or_target(depth))

    def start(self, n: int) -> Eliminations:
        return Eliminations(jnp.zeros((self.depth, n), bool), undecided=jnp.int32(0))

    def hypothesis(self, state: Eliminations, n: int) -> Disjunctions:
        return Disjunctions(~state.eliminated)

    def update(self, state: Eliminations, x: Array, fired: Array) -> Eliminations:
        """Eliminate in the layer that fired. A mistake of the default changes nothing."""
        layer = jnp.arange(self.depth, dtype=jnp.int32)[:, None]
        return state._replace(eliminated=state.eliminated | ((layer == fired) & x[None]))

    def rules_out(self, state: Eliminations, x: Array) -> Array:
        """Whether no later state can say 1 to x, which has no attribute left in a layer that says 1."""
        return ~(x[None] & ~state.eliminated[::-2]).any()

    def mistake_bound(self, n: int, target: DecisionList) -> bounds.Bound | None:
        """The bound of Theorem 8, or `None` if the target is deeper than the learner."""
        return bounds.rivest(n, self.depth) if target.depth <= self._depth() else None
