"""Targets: the functions that label instances."""

from mlw_jax.concepts.decision_list import MAX_NODES, DecisionList
from mlw_jax.concepts.expansion import MAX_LITERALS, Expansion, check_literals
from mlw_jax.concepts.junta import Junta
from mlw_jax.concepts.k_decision_list import AnyList, KDecisionList
from mlw_jax.concepts.margins import check_monotone, linear_form, list_of
from mlw_jax.concepts.parsing import parse_target
from mlw_jax.concepts.shifting import OneOf
from mlw_jax.concepts.threshold import Threshold
