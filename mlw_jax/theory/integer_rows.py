"""A learner's hypothesis without any rounding: its rows, scaled to whole numbers."""

import math
from fractions import Fraction
from typing import Any

import jax
import numpy as np

from mlw_jax.learners.balanced_winnow import BalancedWinnow
from mlw_jax.learners.hybrid import Hybrid
from mlw_jax.learners.multi_layered_winnow import MultiLayeredWinnow
from mlw_jax.learners.occam_list import OccamList
from mlw_jax.learners.rivest import Rivest
from mlw_jax.learners.unknown_depth import UnknownDepth
from mlw_jax.learners.winnow import Winnow
from mlw_jax.theory.knapsack import Work


def integer_rows(learner: Any, state: Any, work: Work) -> tuple[Any, int] | None:
    """Weights, as Python integers, and the threshold of every row. `None` for other kinds of learner."""
    state, kind = jax.device_get(state), type(learner)
    if kind in (Rivest, OccamList):
        return np.where(getattr(state, "rivest", state).eliminated, 0, 1).astype(object), 1
    if kind is BalancedWinnow:
        alpha, beta = learner.alpha.fraction(), learner.beta.fraction()
        ups, downs = np.stack([state.up, state.down]), np.stack([state.down, state.up])
        w1, w0 = _powers(alpha, ups, work)[0] * _powers(beta, downs, work)[0]
        net, threshold = ((w1 - w0)[:-1], w0[-1] - w1[-1]) if learner.constant else (w1 - w0, 0)
        return net[None], threshold + learner.strict  # a whole number exceeds t if it reaches t + 1
    if kind is UnknownDepth:
        depth = learner.schedule(state.exponents.shape[1])[state.stage].depth
        weights, one = _powers(Fraction(2), state.exponents[-depth:], work)
    elif kind in (Winnow, MultiLayeredWinnow, Hybrid):
        eliminated = getattr(state, "eliminated", False)
        weights, one = _powers(
            learner.alpha.fraction(), np.atleast_2d(state.exponents * ~np.bool_(eliminated)), work
        )
        weights = np.where(eliminated, 0, weights)
    else:
        return None
    return weights, one * weights.shape[1]


def _powers(base: Fraction, exponents: Any, work: Work) -> tuple[Any, int]:
    """`base ** exponents` and 1, both times a common denominator."""
    distinct, places = np.unique(np.append(exponents, 0), return_inverse=True)
    (a, b), low, high = base.as_integer_ratio(), int(distinct[0]), int(distinct[-1])
    work.weigh(bits=(high - low) * math.log2(max(a, b)))
    work.spend(exponents.size)
    powers = np.array([a ** (e - low) * b ** (high - e) for e in distinct.tolist()], object)[places]
    return powers[:-1].reshape(exponents.shape), powers[-1]
