"""The learners and environments that sweep files and results tables know by name."""

from typing import Any

from mlw_jax.environments.bernoulli import Bernoulli
from mlw_jax.environments.graph_walk import GraphWalk
from mlw_jax.environments.hypercube_walk import HypercubeWalk
from mlw_jax.learners.balanced_winnow import BalancedWinnow
from mlw_jax.learners.halving import Halving
from mlw_jax.learners.hybrid import Hybrid
from mlw_jax.learners.logistic import Logistic
from mlw_jax.learners.multi_layered_winnow import MultiLayeredWinnow
from mlw_jax.learners.occam_list import OccamList
from mlw_jax.learners.perceptron import Perceptron
from mlw_jax.learners.rivest import Rivest
from mlw_jax.learners.unknown_depth import UnknownDepth
from mlw_jax.learners.winnow import Winnow

_LEARNERS = (
    Winnow,
    Rivest,
    BalancedWinnow,
    MultiLayeredWinnow,
    Hybrid,
    UnknownDepth,
    Halving,
    OccamList,
    Perceptron,
    Logistic,
)
KINDS: dict[str, dict[str, Any]] = {
    "learner": {kind.name: kind for kind in _LEARNERS},
    "environment": {kind.name: kind for kind in (Bernoulli, HypercubeWalk, GraphWalk)},
}
