"""Learning along a random walk, after Aldous and Vazirani: graphs, Occam learners, records and bounds."""

from mlw_jax.graphs.combined import Product as Product
from mlw_jax.graphs.explicit import Graph as Graph
from mlw_jax.graphs.hypercube import Hypercube as Hypercube
from mlw_jax.graphs.implicit import BinaryTree as BinaryTree
from mlw_jax.graphs.implicit import Complete as Complete
from mlw_jax.graphs.implicit import Cycle as Cycle
from mlw_jax.graphs.implicit import Line as Line
from mlw_jax.graphs.implicit import Torus as Torus
from mlw_jax.graphs.walking import walk as walk
from mlw_jax.learners.occam_list import OccamList as OccamList
from mlw_jax.walks.bounds import complete_bound as complete_bound
from mlw_jax.walks.bounds import conjecture_ratio as conjecture_ratio
from mlw_jax.walks.bounds import lemma1_bound as lemma1_bound
from mlw_jax.walks.bounds import lemma2_bound as lemma2_bound
from mlw_jax.walks.bounds import multiplicity as multiplicity
from mlw_jax.walks.bounds import theorem_bound as theorem_bound
from mlw_jax.walks.closed_forms import complete_records as complete_records
from mlw_jax.walks.closed_forms import line_records as line_records
from mlw_jax.walks.closed_forms import tree_records as tree_records
from mlw_jax.walks.differentiable import differentiable_records as differentiable_records
from mlw_jax.walks.expectations import Expectation as Expectation
from mlw_jax.walks.expectations import expected_records as expected_records
from mlw_jax.walks.nested import Lexicographic as Lexicographic
from mlw_jax.walks.nested import Nested as Nested
from mlw_jax.walks.records import simulate_records as simulate_records
from mlw_jax.walks.records import trace_records as trace_records
from mlw_jax.walks.search import WorstGraph as WorstGraph
from mlw_jax.walks.search import worst_graph as worst_graph
from mlw_jax.walks.sets import Sets as Sets
from mlw_jax.walks.strict_occam import StrictOccam as StrictOccam

__all__ = [name for name, value in dict(globals()).items() if callable(value)]
