"""Targets: the functions that label instances."""

from mlw_jax.targets.decision_list import MAX_NODES, DecisionList, IsList
from mlw_jax.targets.expansion import MAX_LITERALS, Expansion, check_literals
from mlw_jax.targets.junta import Junta
from mlw_jax.targets.k_decision_list import AnyList, KDecisionList
from mlw_jax.targets.margins import check_monotone, linear_form, list_of
from mlw_jax.targets.parsing import parse_target
from mlw_jax.targets.shifting import OneOf
from mlw_jax.targets.threshold import Threshold
