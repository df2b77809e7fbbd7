"""Exact, fast simulation of online learners of decision lists, in JAX."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mlw_jax import data as data
    from mlw_jax import testing as testing
    from mlw_jax import theory as theory
    from mlw_jax import walks as walks
    from mlw_jax.concepts.decision_list import DecisionList as DecisionList
    from mlw_jax.concepts.expansion import Expansion as Expansion
    from mlw_jax.concepts.k_decision_list import KDecisionList as KDecisionList
    from mlw_jax.engines.pure import replay as replay
    from mlw_jax.engines.pure import rollout as rollout
    from mlw_jax.engines.simulation import Run as Run
    from mlw_jax.engines.simulation import simulate as simulate
    from mlw_jax.environments.bernoulli import Bernoulli as Bernoulli
    from mlw_jax.environments.graph_walk import GraphWalk as GraphWalk
    from mlw_jax.environments.hypercube_walk import HypercubeWalk as HypercubeWalk
    from mlw_jax.learners.balanced_winnow import BalancedWinnow as BalancedWinnow
    from mlw_jax.learners.dhagat_hellerstein import dhagat_hellerstein as dhagat_hellerstein
    from mlw_jax.learners.expanded import Expanded as Expanded
    from mlw_jax.learners.halving import Halving as Halving
    from mlw_jax.learners.hybrid import Hybrid as Hybrid
    from mlw_jax.learners.logistic import Logistic as Logistic
    from mlw_jax.learners.multi_layered_winnow import MultiLayeredWinnow as MultiLayeredWinnow
    from mlw_jax.learners.perceptron import Perceptron as Perceptron
    from mlw_jax.learners.rivest import Rivest as Rivest
    from mlw_jax.learners.unknown_depth import UnknownDepth as UnknownDepth
    from mlw_jax.learners.winnow import Winnow as Winnow
    from mlw_jax.sweeps.figures import plot_curves as plot_curves
    from mlw_jax.sweeps.figures import plot_heatmap as plot_heatmap
    from mlw_jax.sweeps.figures import plot_mistakes as plot_mistakes
    from mlw_jax.sweeps.reports import report as report
    from mlw_jax.sweeps.running import sweep as sweep
    from mlw_jax.sweeps.spec import read_sweep as read_sweep
    from mlw_jax.sweeps.store import read_results as read_results
    from mlw_jax.sweeps.summaries import summarise as summarise
    from mlw_jax.sweeps.table1 import table1 as table1

__version__ = "0.1.0"

# Names load on first use, so that the command line can show its help without importing JAX.
_MODULES = {
    "BalancedWinnow": "learners.balanced_winnow",
    "Bernoulli": "environments.bernoulli",
    "DecisionList": "concepts.decision_list",
    "GraphWalk": "environments.graph_walk",
    "HypercubeWalk": "environments.hypercube_walk",
    "Hybrid": "learners.hybrid",
    "MultiLayeredWinnow": "learners.multi_layered_winnow",
    "Logistic": "learners.logistic",
    "Perceptron": "learners.perceptron",
    "Rivest": "learners.rivest",
    "Expansion": "concepts.expansion",
    "KDecisionList": "concepts.k_decision_list",
    "Expanded": "learners.expanded",
    "Halving": "learners.halving",
    "UnknownDepth": "learners.unknown_depth",
    "dhagat_hellerstein": "learners.dhagat_hellerstein",
    "Run": "engines.simulation",
    "Winnow": "learners.winnow",
    "replay": "engines.pure",
    "rollout": "engines.pure",
    "simulate": "engines.simulation",
    "plot_curves": "sweeps.figures",
    "plot_heatmap": "sweeps.figures",
    "plot_mistakes": "sweeps.figures",
    "report": "sweeps.reports",
    "sweep": "sweeps.running",
    "read_sweep": "sweeps.spec",
    "read_results": "sweeps.store",
    "summarise": "sweeps.summaries",
    "table1": "sweeps.table1",
}
_PACKAGES = ("data", "testing", "theory", "walks")
__all__ = [*_MODULES, *_PACKAGES]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
