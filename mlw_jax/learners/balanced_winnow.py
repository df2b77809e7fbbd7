"""Balanced Winnow (Nevo and El-Yaniv, Figure 4; Littlestone, 1989)."""

import math
from typing import ClassVar, NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from mlw_jax._core import checks, display
from mlw_jax._core.pytrees import added, static
from mlw_jax.learners import bounds
from mlw_jax.learners.base import MistakeDriven
from mlw_jax.learners.hypotheses import Balance, with_constant
from mlw_jax.learners.ratio import Ratio, RatioLike, inverse_if_near, promotion
from mlw_jax.targets import DecisionList, linear_form

_USUAL_RATES = [("11/10", "9/10"), ("3/2", "2/3"), (2, "1/2"), (2, "1/3")]


@display.state
class Counters(NamedTuple):
    """An attribute's two weights are `w1 = alpha**up * beta**down` and `w0 = beta**up * alpha**down`."""

    up: Array
    down: Array
    undecided: Array


class BalancedWinnow(MistakeDriven[Counters]):
    """Balanced Winnow, which learns a linear threshold function with weights of either sign (Figure 4).

    Each attribute has a weight for each label, and all start at 1. `weights` gives the rows w0 and w1.

        predict 1 if (w1 - w0) @ x >= 0
        after a false 0:  w1[j] *= alpha,  w0[j] *= beta   for each j with x[j] = 1
        after a false 1:  w1[j] *= beta,   w0[j] *= alpha

    Args:
        alpha: The rate of promotion, above 1: a number, a `Fraction` or a text such as `"3/2"`.
        beta: The rate of demotion, strictly between 0 and 1, in the same forms.
        constant: Whether to add a last attribute that is always on. Without one, the instance of all 0s is a
            tie for ever.
        strict: Whether the sum must exceed 0, so that a tie says 0.

    >>> learner = BalancedWinnow(alpha=2, beta="1/4")
    >>> state, mistake = learner.step(learner.init(n=2), x=[1, 0], y=0)
    >>> state.down.tolist(), int(learner.predict(state, [0, 0]))
    ([1, 0, 1], 0)
    """

    name: ClassVar[str] = "balanced"
    local_updates: ClassVar[bool] = True
    tuning_grid = tuple({"alpha": alpha, "beta": beta} for alpha, beta in _USUAL_RATES)
    alpha: Ratio
    beta: Ratio
    constant: bool = static()
    strict: bool = added(False, static=True)

    def __init__(
        self, alpha: RatioLike = 2, beta: RatioLike = "1/3", constant: bool = True, strict: bool = False
    ) -> None:
        self._set(alpha=promotion(alpha))
        self._set(beta=inverse_if_near(beta, self.alpha))
        self._set(constant=checks.flag("constant", constant), strict=checks.flag("strict", strict))

    def start(self, n: int) -> Counters:
        zeros = jnp.zeros(n + self.constant, jnp.int32)
        return Counters(up=zeros, down=zeros, undecided=jnp.int32(0))

    def hypothesis(self, state: Counters, n: int) -> Balance:
        return Balance(self.alpha, self.beta, state.up, state.down, self.constant, self.strict)

    def update(self, state: Counters, x: Array, fired: Array) -> Counters:
        x, said = jnp.int32(with_constant(x, self.constant)), self.output(fired)
        return state._replace(up=state.up + x * (1 - said), down=state.down + x * said)

    def mistake_bound(self, n: int, target: DecisionList) -> bounds.Bound | None:
        """Theorem 9, at the rates 1 +- delta / 2 for a margin delta that the target has.

        It covers `strict` too: that is Figure 4 on the opposite labels, which have the same margin.
        """
        gain, loss = float(self.alpha) - 1, 1 - float(self.beta)
        inverse = round(1 / (2 * gain))
        tuned = inverse > 1 and all(math.isclose(rate * 2 * inverse, 1) for rate in (gain, loss))
        fits = tuned and self.constant and inverse >= linear_form(target).inverse_margin
        return bounds.balanced_winnow(n + 1, inverse) if fits else None

    def without_constant(self) -> Self:
        return self._with(constant=False)

    def _width(self, state: Counters) -> int:
        return state.up.shape[-1] - self.constant
