"""Learning along a random walk, after Aldous and Vazirani: graphs, Occam learners, records and bounds."""

from mlw_jax.graphs.combined import Product
from mlw_jax.graphs.explicit import Graph
from mlw_jax.graphs.hypercube import Hypercube
from mlw_jax.graphs.implicit import BinaryTree, Complete, Cycle, Line, Torus
from mlw_jax.graphs.walking import walk
from mlw_jax.learners.occam_list import OccamList
from mlw_jax.walks.bounds import (
    complete_bound,
    conjecture_ratio,
    lemma1_bound,
    lemma2_bound,
    multiplicity,
    theorem_bound,
)
from mlw_jax.walks.closed_forms import complete_records, line_records, tree_records
from mlw_jax.walks.differentiable import differentiable_records
from mlw_jax.walks.expectations import Expectation, expected_records
from mlw_jax.walks.nested import Lexicographic, Nested
from mlw_jax.walks.records import simulate_records, trace_records
from mlw_jax.walks.search import WorstGraph, worst_graph
from mlw_jax.walks.sets import Sets
from mlw_jax.walks.strict_occam import StrictOccam

__all__ = [
    "BinaryTree",
    "Complete",
    "Cycle",
    "Expectation",
    "Graph",
    "Hypercube",
    "Lexicographic",
    "Line",
    "Nested",
    "OccamList",
    "Product",
    "Sets",
    "StrictOccam",
    "Torus",
    "WorstGraph",
    "complete_bound",
    "complete_records",
    "conjecture_ratio",
    "differentiable_records",
    "expected_records",
    "lemma1_bound",
    "lemma2_bound",
    "line_records",
    "multiplicity",
    "simulate_records",
    "theorem_bound",
    "trace_records",
    "tree_records",
    "walk",
    "worst_graph",
]
