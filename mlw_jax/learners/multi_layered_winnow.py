"""Multi-Layered Winnow (Nevo and El-Yaniv, Figure 5)."""

from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from mlw_jax._core.arrays import Whole
from mlw_jax._core.pytrees import added, static
from mlw_jax.learners import bounds
from mlw_jax.learners.base import MistakeDriven
from mlw_jax.learners.depths import Depth, Layered, depth_or_target
from mlw_jax.learners.floors import FloorLike, alpha_and_floor, raised_to
from mlw_jax.learners.hypotheses import Powers
from mlw_jax.learners.ratio import Ratio, RatioLike
from mlw_jax.learners.winnow import USUAL_ALPHAS, Exponents
from mlw_jax.targets import DecisionList


class MultiLayeredWinnow(Layered, MistakeDriven[Exponents]):
    """Multi-Layered Winnow (MLW), which learns a decision list in O(r^D log n) mistakes (Figure 5).

    It keeps a Winnow for each of the D layers, and every weight starts at 1. The last layer says 1, those
    above it alternate, and the output is 0 if none fires.

        predict the output of the first layer i with w[i] @ x >= n
        after a mistake, for each j with x[j] = 1:
            w[i, j]     /= alpha    the layer that fired, if one did
            w[i - 1, j] *= alpha    the layer above it, or the last layer if none fired

    Args:
        depth: D, from 1 to 1,000, or `"target"` for as many layers as the target of each run has.
        alpha: The rate, above 1: a number, a `Fraction` or a text such as `"3/2"`.
        floor: A whole number from 0, or `None` for no floor. No weight goes below `alpha ** -floor`, so one
            that noise has pushed down can recover.

    >>> learner = MultiLayeredWinnow(depth=2, alpha=2)
    >>> state, mistake = learner.step(learner.init(n=3), x=[1, 0, 1], y=1)
    >>> learner.weights(state).tolist()
    [[1.0, 1.0, 1.0], [2.0, 1.0, 2.0]]
    """

    name: ClassVar[str] = "mlw"
    local_updates: ClassVar[bool] = True
    overlapping_rows: ClassVar[bool] = True  # an attribute stays heavy in several layers
    tuning_grid = tuple({"depth": depth, "alpha": alpha} for depth in (2, 3, 4) for alpha in USUAL_ALPHAS)
    depth: int = static()
    alpha: Ratio
    floor: Whole | None = added(None)

    def __init__(self, depth: Depth = 4, alpha: RatioLike = 2, floor: FloorLike = None) -> None:
        self._set(depth=depth_or_target(depth), **alpha_and_floor(alpha, floor))

    def start(self, n: int) -> Exponents:
        return Exponents(jnp.zeros((self.depth, n), jnp.int32), undecided=jnp.int32(0))

    def hypothesis(self, state: Exponents, n: int) -> Powers:
        return Powers(self.alpha, state.exponents, n)

    def update(self, state: Exponents, x: Array, fired: Array) -> Exponents:
        exponents = demote_and_promote(state.exponents, x, fired)
        return state._replace(exponents=raised_to(self.floor, exponents, x))

    def mistake_bound(self, n: int, target: DecisionList) -> bounds.Bound | None:
        """The bound of Theorem 26, or `None` if the target is too deep or the learner has a floor."""
        return theorem_26(n, target, self._depth(), self.alpha) if self.floor is None else None


def demote_and_promote(exponents: Array, x: Array, fired: Array) -> Array:
    """Demote the layer that fired and promote the one above it (Figure 5, step 6)."""
    layer = jnp.arange(len(exponents), dtype=jnp.int32)[:, None]
    change = (layer == fired - 1).astype(jnp.int32) - (layer == fired).astype(jnp.int32)
    return exponents + jnp.where(x[None], change, 0)


def theorem_26(n: int, target: DecisionList, depth: int, alpha: Ratio) -> bounds.Bound | None:
    r = max(target.r, min(depth, 2))  # Theorem 24 sums r + ... + r^D, which is below 2 r^D only from r = 2
    return bounds.mlw(n, r, depth, alpha) if target.depth <= depth else None
