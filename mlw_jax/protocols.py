"""What a learner, an environment and a target must have, and the capabilities that they may add.

A class needs no base: it has a protocol by having its members. Each part is also a pytree of numbers. The
shortest way to an exact learner is `MistakeDriven`, with one of the forms of a `Hypothesis`.
"""

from mlw_jax._core.capabilities import offers
from mlw_jax._core.protocols import (
    Adaptive,
    Environment,
    HasExactRows,
    HasProbability,
    HasRows,
    HasScore,
    IndependentBits,
    IsThreshold,
    Learner,
    ReadsFew,
    Rows,
    Shifts,
    State,
    Target,
    Work,
)
from mlw_jax.learners.base import HasMistakeBound, MistakeDriven
from mlw_jax.learners.hypotheses import Balance, Disjunctions, Halfspace, Hypothesis, Powers, SignedPowers
from mlw_jax.targets.decision_list import IsList

__all__ = [
    "Adaptive",
    "Balance",
    "Disjunctions",
    "Environment",
    "Halfspace",
    "HasExactRows",
    "HasMistakeBound",
    "HasProbability",
    "HasRows",
    "HasScore",
    "Hypothesis",
    "IndependentBits",
    "IsList",
    "IsThreshold",
    "Learner",
    "MistakeDriven",
    "Powers",
    "ReadsFew",
    "Rows",
    "Shifts",
    "SignedPowers",
    "State",
    "Target",
    "Work",
    "offers",
]
