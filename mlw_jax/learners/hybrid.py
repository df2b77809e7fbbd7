"""The hybrid of Multi-Layered Winnow and Rivest's algorithm (Nevo and El-Yaniv, Figure 7)."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from mlw_jax._core import display
from mlw_jax._core.pytrees import static
from mlw_jax.learners import bounds
from mlw_jax.learners.base import MistakeDriven
from mlw_jax.learners.depths import Depth, Layered, depth_or_target
from mlw_jax.learners.hypotheses import Disjunctions, Powers
from mlw_jax.learners.multi_layered_winnow import demote_and_promote, theorem_26
from mlw_jax.learners.ratio import Ratio, RatioLike, promotion
from mlw_jax.learners.winnow import USUAL_ALPHAS
from mlw_jax.targets import DecisionList


@display.state
class Layers(NamedTuple):
    """Each weight is `alpha ** exponent`, or 0 for good once it is eliminated."""

    exponents: Array
    eliminated: Array
    undecided: Array


class Hybrid(Layered, MistakeDriven[Layers]):
    """Multi-Layered Winnow that also eliminates attributes, as Rivest's algorithm does (Figure 7).

    It predicts and updates as `MultiLayeredWinnow` does. After a mistake it also finds the first layer k with
    `w[k] @ x > 0`, which `Rivest` would have used. If that layer's output is wrong too, its weights of the
    attributes that are on become 0 for good.

    Args:
        depth: The number of layers, from 1 to 1,000, or `"target"` for as many as the target of each run has.
        alpha: The rate, above 1: a number, a `Fraction` or a text such as `"3/2"`.

    >>> learner = Hybrid(depth=2, alpha=2)
    >>> state, mistake = learner.step(learner.init(n=3), x=[1, 0, 1], y=1)
    >>> learner.weights(state).tolist()
    [[0.0, 1.0, 0.0], [2.0, 1.0, 2.0]]
    """

    name: ClassVar[str] = "hybrid"
    local_updates: ClassVar[bool] = True
    tuning_grid = tuple({"depth": depth, "alpha": alpha} for depth in (1, 2, 3, 4) for alpha in USUAL_ALPHAS)
    depth: int = static()
    alpha: Ratio

    def __init__(self, depth: Depth = 4, alpha: RatioLike = 2) -> None:
        self._set(depth=depth_or_target(depth), alpha=promotion(alpha))

    def start(self, n: int) -> Layers:
        shape = (self.depth, n)
        return Layers(jnp.zeros(shape, jnp.int32), jnp.zeros(shape, bool), undecided=jnp.int32(0))

    def hypothesis(self, state: Layers, n: int) -> Powers:
        return Powers(self.alpha, state.exponents, n, live=~state.eliminated)

    def update(self, state: Layers, x: Array, fired: Array) -> Layers:
        """Figure 7, step 7: `fired` is its i*, and `positive` its k*."""
        positive, _ = Disjunctions(~state.eliminated).first_to_fire(x)
        also_wrong = self.output(positive) == self.output(fired)
        layer = jnp.arange(self.depth, dtype=jnp.int32)[:, None]
        eliminated = state.eliminated | (also_wrong & (layer == positive) & x[None])
        return state._replace(exponents=demote_and_promote(state.exponents, x, fired), eliminated=eliminated)

    def rules_out(self, state: Layers, x: Array) -> Array:
        """Whether no later state can say 1 to x, which has no attribute left in a layer that says 1."""
        return ~(x[None] & ~state.eliminated[::-2]).any()

    def mistake_bound(self, n: int, target: DecisionList) -> bounds.Bound | None:
        """The bound of MLW, by Theorem 34, or `None` if the target is deeper than the learner."""
        return theorem_26(n, target, self._depth(), self.alpha)
