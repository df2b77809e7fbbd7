"""Balanced Winnow (Nevo and El-Yaniv, Figure 4; Littlestone, 1989)."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from mlw_jax import checks, display
from mlw_jax.learners import Rows
from mlw_jax.learners.base import MistakeDriven
from mlw_jax.learners.exact import thresholds, ties, weights
from mlw_jax.learners.ratio import Ratio, RatioLike, demotion, promotion
from mlw_jax.pytrees import added, static


@display.state
class Counters(NamedTuple):
    """An attribute's two weights are `w1 = alpha**up * beta**down` and `w0 = beta**up * alpha**down`."""

    up: Array
    down: Array
    undecided: Array


class BalancedWinnow(MistakeDriven[Counters]):
    """Keeps two weights an attribute, all 1 at first, and says 1 if `(w1 - w0) @ x >= 0`.

    After a mistake, the active weights of the true label are multiplied by alpha and the others by beta.
    With `constant`, it adds a last attribute that is always on; without one it says 1 to the zero instance
    for ever. With `strict` the sum must exceed 0, so a tie says 0, and so does that instance.

    >>> learner = BalancedWinnow(alpha=2, beta="1/4")
    >>> state, mistake = learner.step(learner.init(n=2), x=[1, 0], y=0)
    >>> state.down.tolist(), int(learner.predict(state, [0, 0]))
    ([1, 0, 1], 0)
    """

    name: ClassVar[str] = "balanced"
    alpha: Ratio
    beta: Ratio
    constant: bool = static()
    strict: bool = added(False, static=True)

    def __init__(
        self, alpha: RatioLike = 2, beta: RatioLike = "1/3", constant: bool = True, strict: bool = False
    ) -> None:
        self._set(alpha=promotion(alpha), beta=demotion(beta))
        self._set(constant=checks.flag("constant", constant), strict=checks.flag("strict", strict))

    def start(self, n: int) -> Counters:
        zeros = jnp.zeros(n + self.constant, jnp.int32)
        return Counters(up=zeros, down=zeros, undecided=jnp.int32(0))

    def first_to_fire(self, state: Counters, x: Array, n: int) -> tuple[Array, Array]:
        # A sum is positive unless its negation, which swaps the counters, is at least 0.
        up, down = (state.down, state.up) if self.strict else (state.up, state.down)
        verdict = thresholds.balance_is_nonnegative(up, down, self._extend(x), self.alpha, self.beta)
        return (verdict.fires == self.strict).astype(jnp.int32), verdict.undecided

    def update(self, state: Counters, x: Array, fired: Array) -> Counters:
        x, said_one = self._extend(x), self.output(fired) == 1
        return state._replace(up=state.up + (x & ~said_one), down=state.down + (x & said_one))

    def weights(self, state: Counters) -> Array:
        """The rows w0 and w1 in float32, for looking at. The constant attribute's column is the last."""
        alphas, betas = jnp.stack([state.down, state.up]), jnp.stack([state.up, state.down])
        return jnp.exp(ties.log_powers(alphas, betas, self.alpha, self.beta)[0])

    def _rows_among(self, state: Counters, n: int) -> Rows:
        net, constant = self._split(
            weights.scaled_net_weights(state.up, state.down, self.alpha, self.beta)[0]
        )
        return Rows(net, -constant)

    def rounding(self, state: Counters) -> Rows:
        return self._split(weights.scaled_net_weights(state.up, state.down, self.alpha, self.beta)[1])

    @property
    def _strict_rows(self) -> bool:
        """Whether a row must exceed its threshold to fire."""
        return self.strict

    def _split(self, entries: Array) -> Rows:
        return Rows(entries[None, :-1], entries[-1]) if self.constant else Rows(entries[None], 0)

    def _extend(self, x: Array) -> Array:
        return jnp.append(x, True) if self.constant else x

    def _width(self, state: Counters) -> int:
        return state.up.shape[-1] - self.constant
