"""Each graph's host law against an adjacency matrix made by hand, and its sampler against that law."""

import itertools

import jax
import networkx as nx
import numpy as np
import pytest
from scipy import sparse, stats

from mlw_jax._core import bits
from mlw_jax._core.counts import Count
from mlw_jax._xla.platforms import enable_x64
from mlw_jax.graphs import alias
from mlw_jax.walks import (
    BinaryTree,
    Complete,
    Cycle,
    Graph,
    Hypercube,
    Line,
    Nested,
    Product,
    Sets,
    StrictOccam,
    Torus,
    walk,
)

WEIGHTS = np.array([[3, 1, 0, 0.5], [1, 0, 7, 2], [0, 7, 0, 0.25], [0.5, 2, 0.25, 0]])


def of_weights(weights):
    return weights / weights.sum(axis=1, keepdims=True)


def of_networkx(graph):
    return of_weights(nx.to_numpy_array(graph, nodelist=sorted(graph)))


def of_hypercube(count, p, resample):
    matrix = np.zeros((2**count, 2**count))
    subsets = list(itertools.combinations(range(count), resample))
    for u, v, redrawn in itertools.product(range(2**count), range(2**count), subsets):
        each = [[1 - p, p][v >> j & 1] if j in redrawn else (u ^ v) >> j & 1 == 0 for j in range(count)]
        matrix[u, v] += np.prod(each) / len(subsets)
    return matrix


LINE = of_networkx(nx.path_graph(3))
CASES = {
    "line": (Line(5), of_networkx(nx.path_graph(5))),
    "cycle": (Cycle(5), of_networkx(nx.cycle_graph(5))),
    "torus": (Torus(4), of_networkx(nx.grid_2d_graph(4, 4, periodic=True))),
    "tree": (BinaryTree(3), of_networkx(nx.balanced_tree(2, 3))),
    "complete": (Complete(5), np.full((5, 5), 0.2)),
    "no loops": (Complete(5, loops=False), of_networkx(nx.complete_graph(5))),
    "hypercube": (Hypercube(4, 0.3, 2), of_hypercube(4, 0.3, 2)),
    "weighted": (Graph(WEIGHTS), of_weights(WEIGHTS)),
    "lazy": (Line(3).lazy(0.3), 0.3 * np.eye(3) + 0.7 * LINE),
    "product": (
        Product(Line(3), Graph(WEIGHTS)),
        (np.kron(LINE, np.eye(4)) + np.kron(np.eye(3), of_weights(WEIGHTS))) / 2,
    ),
}


def assert_law(counts, chances):
    assert counts[chances == 0].sum() == 0
    assert stats.chisquare(counts[chances > 0], counts.sum() * chances[chances > 0]).pvalue > 1e-4


@pytest.mark.parametrize("name", CASES)
def test_the_host_has_the_chain_its_stationary_law_and_its_distances(name):
    graph, matrix = CASES[name]
    np.testing.assert_allclose(graph.transitions().toarray(), matrix, atol=1e-15)
    flow = graph.stationary()[:, None] * matrix
    np.testing.assert_allclose(flow, flow.T, atol=1e-15)
    assert flow.sum() == pytest.approx(1)
    one_edge = of_hypercube(4, 0.3, 1) if name == "hypercube" else matrix
    for centre, distances in enumerate(sparse.csgraph.shortest_path(one_edge, unweighted=True)):
        levels = Nested.balls(graph, centre)._on(graph).level(graph.vertices(graph._every_vertex()))
        assert levels.tolist() == distances.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_a_stationary_walk_has_the_chains_law_over_three_times(name):
    graph, matrix = CASES[name]
    paths = np.asarray(jax.vmap(lambda seed: walk(graph, steps=2, seed=seed))(np.arange(400_000)))
    numbers = np.ravel_multi_index(paths.reshape(len(paths), 3, -1).T, graph.shape)
    counts = np.bincount(np.ravel_multi_index(numbers, [graph.size] * 3), minlength=graph.size**3)
    chances = np.einsum("a,ab,bc->abc", graph.stationary(), matrix, matrix)
    for others in [(), (2,), (0,), (1, 2)]:
        assert_law(counts.reshape(chances.shape).sum(others), chances.sum(others))


@pytest.mark.parametrize("graph", [BinaryTree(30), Line(2**31 - 1), Cycle(2**31 - 1), Torus(46_340)], ids=str)
def test_the_largest_graphs_do_not_overflow_on_the_device(graph):
    path = np.asarray(walk(graph, start=graph.size - 1, steps=200)).astype(np.int64)
    sources, targets, _ = graph._arcs(path[:-1])
    assert set(enumerate(path[1:].tolist())) <= set(zip(sources.tolist(), targets.tolist(), strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("graph", [*(graph for graph, _ in CASES.values()), Hypercube(20, 0.3, 17)], ids=str)
def test_a_walk_and_its_look_ups_need_no_implicit_promotion(graph, x64):
    families = [Nested.balls(graph, 1)._on(graph)]
    if graph.size < 100:
        families.append(Sets.of(graph, [[0], [1], range(graph.size)]))

    def look_up(seed):
        vertex = walk(graph, steps=3, seed=seed)[-1]
        return [learner.step(learner.init(), vertex) for learner in map(StrictOccam, families)]

    with enable_x64(x64), jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        jax.eval_shape(jax.vmap(look_up), np.arange(2))


def test_a_count_adds_flags_without_implicit_promotion():
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        counts = jax.jit(Count.plus)(Count.of(2**25 - 1), np.array([False, True]))
    assert counts.value().tolist() == [2**25 - 1, 2**25]


@pytest.mark.parametrize("one", [1, True, np.int32(1)], ids=repr)
def test_a_count_past_32_bits_keeps_its_value(one):
    assert int(Count.of(2**40).plus(one)) == int(jax.jit(Count.plus)(Count.of(2**40), one)) == 2**40 + 1


def test_a_start_keeps_its_name_under_vmap_over_the_graph():
    graph = Graph.from_edges([(-1, 0), (0, 1), (1, 2)])
    assert jax.vmap(lambda stay: walk(graph.lazy(stay), 2, 0))(np.array([0.1, 0.9])).tolist() == [[3], [3]]
    assert jax.jit(lambda graph: walk(graph, 2, 0))(Graph(WEIGHTS)).tolist() == [2]


def test_alias_tables_give_each_weight_its_share():
    rng = np.random.default_rng(0)
    matrix = sparse.csr_array(rng.random((300, 300)) < 0.02, dtype=float)
    matrix.data = np.exp(5 * rng.normal(size=matrix.nnz))
    slots, lengths = alias.tables(matrix).astype(np.int64), np.diff(matrix.indptr)
    rows, found = np.arange(300).repeat(lengths), np.zeros((300, 300))
    np.add.at(found, (rows, slots[:, 1]), slots[:, 0] / 2**32 / lengths[rows])
    np.add.at(found, (rows, slots[:, 2]), (1 - slots[:, 0] / 2**32) / lengths[rows])
    np.testing.assert_allclose(found[lengths > 0], of_weights(matrix.toarray()[lengths > 0]), atol=1e-9)


def test_a_draw_below_a_count_is_the_exact_scaling_of_64_bits():
    key, counts = bits.key(3, bits.Purpose.WALK), np.random.default_rng(0).integers(1, 2**31, 2000)
    words = np.asarray(bits.words(key, np.arange(4000))).astype(object)
    expected = (words[::2] * 2**32 + words[1::2]) * counts.astype(object) >> 64
    assert bits.below(key, np.arange(2000), counts).tolist() == expected.tolist()


def test_every_source_gives_the_same_graph():
    edges = [(u, v, WEIGHTS[u, v]) for u, v in zip(*np.nonzero(np.triu(WEIGHTS)), strict=True)]
    halves = [(v, u, weight / 2) for u, v, weight in edges] + [(u, v, weight / 2) for u, v, weight in edges]
    for graph in (
        Graph.from_edges(edges[::-1]),
        Graph.from_edges(np.array(edges)),
        Graph.from_edges(halves),
        Graph.from_scipy(sparse.coo_matrix(WEIGHTS)),
        Graph.from_networkx(nx.from_numpy_array(WEIGHTS)),
    ):
        assert np.array_equal(graph.weights.toarray(), WEIGHTS)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Graph.from_edges([(0, 1, -1.0)]), r"edge \(0, 1\) has weight -1"),
        (lambda: Graph.from_edges([("a", "b", np.nan)]), r"edge \('a', 'b'\) has weight nan"),
        (lambda: Graph.from_edges([(0, 1), (2,)]), "edge 1 must be"),
        (lambda: Graph.from_edges([]), "empty"),
        (lambda: Graph.from_scipy(np.triu(WEIGHTS)), "symmetric"),
        (lambda: Graph.from_scipy(-WEIGHTS), "weight -3"),
        (lambda: Graph.from_networkx(nx.DiGraph([(0, 1)])), "directed"),
        (lambda: walk(Graph.from_edges([(0, 2)]), start=1), "start 1 is isolated"),
        (lambda: walk(Graph.from_edges([(0, 2)]), start=3), "start must be"),
        (lambda: walk(Graph.from_edges([("Oslo", "Bern")]), start="Olso"), "Did you mean 'Oslo'"),
        (lambda: walk(Product(Line(3), Line(3)), start=2), "each of 2 factors"),
        (lambda: BinaryTree(31), "height"),
        (lambda: Line(9).lazy(1), "stay must be below 1"),
    ],
)
def test_a_bad_graph_or_start_is_refused_by_name(make, message):
    with pytest.raises(ValueError, match=message):
        make()
