"""Multi-Layered Winnow (Nevo and El-Yaniv, Figure 5)."""

from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from mlw_jax.concepts import DecisionList
from mlw_jax.learners import bounds
from mlw_jax.learners.base import MistakeDriven
from mlw_jax.learners.depths import Depth, Layered, depth_or_target
from mlw_jax.learners.floors import FloorLike, alpha_and_floor, floor_of, raised_to
from mlw_jax.learners.hypotheses import Powers
from mlw_jax.learners.ratio import Ratio, RatioLike
from mlw_jax.learners.winnow import USUAL_ALPHAS, Exponents
from mlw_jax.pytrees import added, static


class MultiLayeredWinnow(Layered, MistakeDriven[Exponents]):
    """A Winnow for each layer of the list. The first layer with `w[i] @ x >= n` gives the output.

    After a mistake, that layer's active weights are divided by alpha, and those of the layer above it,
    which has the right output, are multiplied by alpha. With a whole `floor`, no weight goes below
    `alpha ** -floor`, so one that noise has pushed down can recover. In `sweep`, `simulate` and
    `rollout`, `depth="target"` takes each target's own.

    >>> learner = MultiLayeredWinnow(depth=2, alpha=2)
    >>> state, mistake = learner.step(learner.init(n=3), x=[1, 0, 1], y=1)
    >>> learner.weights(state).tolist()
    [[1.0, 1.0, 1.0], [2.0, 1.0, 2.0]]
    """

    name: ClassVar[str] = "mlw"
    nonnegative_rows: ClassVar[bool] = True
    overlapping_rows: ClassVar[bool] = True  # an attribute stays heavy in several layers
    tuning_grid = tuple({"depth": depth, "alpha": alpha} for depth in (2, 3, 4) for alpha in USUAL_ALPHAS)
    depth: int = static()
    alpha: Ratio
    floor: Any = added(None)

    def __init__(self, depth: Depth = 4, alpha: RatioLike = 2, floor: FloorLike = None) -> None:
        self._set(depth=depth_or_target(depth), **alpha_and_floor(alpha, floor))

    def start(self, n: int) -> Exponents:
        return Exponents(jnp.zeros((self.depth, n), jnp.int32), undecided=jnp.int32(0))

    def _hypothesis(self, state: Exponents, n: int) -> Powers:
        return Powers(self.alpha, state.exponents, n)

    def update(self, state: Exponents, x: Array, fired: Array) -> Exponents:
        exponents = demote_and_promote(state.exponents, x, fired)
        return state._replace(exponents=raised_to(floor_of(self), exponents, x))

    def mistake_bound(self, n: int, target: DecisionList) -> bounds.Bound | None:
        """Theorem 26, whose proof does not allow for a floor."""
        return theorem_26(n, target, self._depth(), self.alpha) if floor_of(self) is None else None


def demote_and_promote(exponents: Array, x: Array, fired: Array) -> Array:
    """Demote the layer that fired and promote the one above it (Figure 5, step 6)."""
    layer = jnp.arange(len(exponents), dtype=jnp.int32)[:, None]
    change = (layer == fired - 1).astype(jnp.int32) - (layer == fired).astype(jnp.int32)
    return exponents + jnp.where(x[None], change, 0)


def theorem_26(n: int, target: DecisionList, depth: int, alpha: Ratio) -> bounds.Bound | None:
    r = max(target.r, min(depth, 2))  # Theorem 24 sums r + ... + r^D, which is below 2 r^D only from r = 2
    return bounds.mlw(n, r, depth, alpha) if target.depth <= depth else None
