"""The public names. A learner, environment or target that is exported here is also registered."""

from mlw_jax import data as data
from mlw_jax import protocols as protocols
from mlw_jax import testing as testing
from mlw_jax import theory as theory
from mlw_jax import walks as walks
from mlw_jax.concepts.decision_list import DecisionList as DecisionList
from mlw_jax.concepts.expansion import Expansion as Expansion
from mlw_jax.concepts.junta import Junta as Junta
from mlw_jax.concepts.k_decision_list import KDecisionList as KDecisionList
from mlw_jax.concepts.shifting import Shifting as Shifting
from mlw_jax.concepts.threshold import Threshold as Threshold
from mlw_jax.engines.pure import replay as replay
from mlw_jax.engines.pure import rollout as rollout
from mlw_jax.engines.simulation import Run as Run
from mlw_jax.engines.simulation import simulate as simulate
from mlw_jax.environments.bernoulli import Bernoulli as Bernoulli
from mlw_jax.environments.graded import Graded as Graded
from mlw_jax.environments.graph_walk import GraphWalk as GraphWalk
from mlw_jax.environments.hypercube_walk import HypercubeWalk as HypercubeWalk
from mlw_jax.environments.independent import Independent as Independent
from mlw_jax.environments.independent import Zipf as Zipf
from mlw_jax.learners.balanced_winnow import BalancedWinnow as BalancedWinnow
from mlw_jax.learners.dhagat_hellerstein import dhagat_hellerstein as dhagat_hellerstein
from mlw_jax.learners.expanded import Expanded as Expanded
from mlw_jax.learners.halving import Halving as Halving
from mlw_jax.learners.hybrid import Hybrid as Hybrid
from mlw_jax.learners.logistic import Logistic as Logistic
from mlw_jax.learners.multi_layered_winnow import MultiLayeredWinnow as MultiLayeredWinnow
from mlw_jax.learners.occam_list import OccamList as OccamList
from mlw_jax.learners.p_norm import PNorm as PNorm
from mlw_jax.learners.perceptron import Perceptron as Perceptron
from mlw_jax.learners.randomised_mlw import RandomisedMLW as RandomisedMLW
from mlw_jax.learners.real_mlw import RealMLW as RealMLW
from mlw_jax.learners.rivest import Rivest as Rivest
from mlw_jax.learners.unknown_depth import UnknownDepth as UnknownDepth
from mlw_jax.learners.winnow import Winnow as Winnow
from mlw_jax.registry import register as register
from mlw_jax.reports.contrasts import contrast as contrast
from mlw_jax.reports.figures import plot_curves as plot_curves
from mlw_jax.reports.figures import plot_heatmap as plot_heatmap
from mlw_jax.reports.figures import plot_mistakes as plot_mistakes
from mlw_jax.reports.growth import fit_growth as fit_growth
from mlw_jax.reports.summaries import summarise as summarise
from mlw_jax.reports.table1 import table1 as table1
from mlw_jax.reports.tables import report as report
from mlw_jax.reports.tuning import best as best
from mlw_jax.sweeps.folder import read_results as read_results
from mlw_jax.sweeps.running import sweep as sweep
from mlw_jax.sweeps.spec import read_sweep as read_sweep

__version__: str
__all__: list[str]
