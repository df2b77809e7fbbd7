"""The mistake bounds, in which D is the depth and a is alpha. Users find them in `theory.bounds`."""

from mlw_jax.learners.bounds.elimination import halving, rivest, rivest_tight, sample_complexity
from mlw_jax.learners.bounds.layered import (
    correct_promotions,
    demotions,
    mlw,
    mlw_lower,
    mlw_lower_equal,
    mlw_on_k_lists,
    mlw_proof,
    restart_budget,
    unknown_depth,
)
from mlw_jax.learners.bounds.linear import (
    balanced_winnow,
    balanced_winnow_on_lists,
    floored_winnow,
    noisy_winnow,
    valiant,
    winnow,
)
from mlw_jax.learners.bounds.value import Bound

__all__ = [
    "Bound",
    "balanced_winnow",
    "balanced_winnow_on_lists",
    "correct_promotions",
    "demotions",
    "floored_winnow",
    "halving",
    "mlw",
    "mlw_lower",
    "mlw_lower_equal",
    "mlw_on_k_lists",
    "mlw_proof",
    "noisy_winnow",
    "restart_budget",
    "rivest",
    "rivest_tight",
    "sample_complexity",
    "unknown_depth",
    "valiant",
    "winnow",
]
