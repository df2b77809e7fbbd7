"""The closed forms against the lifted chain, and the paper's results on small chains."""

import itertools
from collections import defaultdict

import numpy as np
import pytest

from mlw_jax import walks
from mlw_jax.walks import BinaryTree, Complete, Graph, Line, Nested, expected_records

DURATIONS = [{"steps": [0, 1, 2, 7, 60, 501]}, {"kill": 0.3}, {"kill": 1e-5}, {"kill": 1}]


def random_chain(seed, size=5, count=6):
    """A weighted graph, and a table of sets that are not nested."""
    rng = np.random.default_rng(seed)
    weights = rng.random((size, size)) ** 4
    return Graph(weights + weights.T), np.vstack([rng.random((count, size)) < 0.65, np.ones(size, bool)])


@pytest.mark.parametrize("stay", [0, 2 / 3])
@pytest.mark.parametrize("duration", DURATIONS, ids=str)
def test_closed_forms_equal_the_lifted_chain(duration, stay):
    levels = [3, 1, 1, 0, 7, 3, 3, 9]
    for closed, graph, sets, start in [
        (walks.line_records(12, **duration, stay=stay), Line(25), Nested.balls(Line(25), 12), 12),
        (walks.line_records(140, **duration, stay=stay), Line(141), Nested(range(141)), 0),
        (walks.tree_records(5, **duration, stay=stay), BinaryTree(5), Nested.balls(BinaryTree(5), 0), 0),
        (walks.complete_records(levels, 1, **duration, stay=stay), Complete(8), Nested(levels), 1),
    ]:
        assert closed == pytest.approx(
            expected_records(graph.lazy(stay), sets, start, **duration).mean, abs=1e-8
        )


def test_a_long_line_has_the_records_of_brownian_motion():
    assert walks.line_records(10**9, steps=10**8) == pytest.approx(np.sqrt(np.pi / 2 * 10**8) - 0.5, abs=1e-3)


def record_chances(graph, table, start, g):
    """The paper's rho_i(j, v), with time 0 as a record. Lifts the chain by the set of vertices seen."""
    matrix, rho = graph.transitions().toarray(), np.zeros(table.T.shape)
    subsets = [s for k in range(graph.size + 1) for s in itertools.combinations(range(graph.size), k)]
    value = {frozenset(seen): table[:, list(seen)].all(axis=1).argmax() for seen in subsets}
    law, rho[start, value[frozenset([start])]] = {(start, frozenset([start])): 1.0}, 1
    while sum(law.values()) > 1e-14:
        following = defaultdict(float)
        for ((x, seen), chance), j in itertools.product(law.items(), range(graph.size)):
            following[j, seen | {j}] += (moved := chance * g * matrix[x, j])
            rho[j, value[seen | {j}]] += moved * (value[seen | {j}] > value[seen])
        law = following
    return rho


def visits_within(graph, inside, g):
    """Entry (k, j): from k, the visits to j before the walk leaves a set or is killed."""
    kept = graph.transitions().toarray() * np.outer(inside, inside)
    return np.linalg.inv(np.eye(graph.size) - g * kept) * inside[:, None]


@pytest.mark.parametrize("seed", range(3))
def test_lemma_3_holds_with_pi_k_over_pi_j_and_not_as_printed(seed):
    (graph, table), g = random_chain(seed), 0.6
    pi, rho = graph.stationary(), record_chances(graph, table, 0, g)
    tilde = np.array([visits_within(graph, inside, g) for inside in table])
    visits = visits_within(graph, table[-1], g)[0]
    np.testing.assert_allclose(np.einsum("jv,vkj,k,j->k", rho, tilde, pi, 1 / pi), visits, atol=1e-10)
    assert not np.allclose(np.einsum("jv,vkj,k->k", rho, tilde, pi) / pi[0], visits, atol=1e-3)
    assert rho.sum() - 1 == pytest.approx(expected_records(graph, table, 0, kill=1 - g).mean, abs=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_multiplicity_counts_the_values_over_all_orders_and_extends_lemma_2(seed):
    graph, table = random_chain(seed, count=seed // 2)
    pairs = set()
    for order in itertools.permutations(range(5)):
        z = [-1] + [table[:, list(order[:t])].all(axis=1).argmax() for t in range(1, 6)]
        pairs |= {(j, z[t + 1]) for t, j in enumerate(order) if z[t + 1] > z[t]}
    assert (found := walks.multiplicity(graph, table)) == np.bincount([j for j, _ in pairs]).max()
    for kill in (0.9, 0.3, 0.01):
        assert expected_records(graph, table, kill=kill).mean + 1 <= walks.lemma2_bound(kill, found)


def test_lemma_2_is_nearly_sharp_when_nested_and_false_otherwise():
    ratio = (expected_records(Line(300), Nested(range(300)), kill=0.5).mean + 1) / walks.lemma2_bound(0.5)
    assert 0.95 < ratio <= 1
    by_size = [members for k in range(1, 7) for members in itertools.combinations(range(6), k)]
    assert expected_records(Complete(6), by_size, kill=0.25).mean + 1 > 1.3 * walks.lemma2_bound(0.25)


def test_the_complete_graph_bound_holds_where_every_new_vertex_is_a_record():
    by_size = [members for k in range(1, 9) for members in itertools.combinations(range(8), k)]
    assert (mean := expected_records(Complete(8), by_size, 0, steps=1000).mean) == pytest.approx(7)
    assert mean < walks.complete_bound(8, len(by_size)) == pytest.approx(22.14, abs=0.01)


def test_the_conjectures_ratio_has_the_two_ones():
    assert walks.conjecture_ratio(6, steps=9, concepts=1, pi=1) == 2
    assert walks.conjecture_ratio(6, steps=9, concepts=20, pi=np.exp(-2)) == pytest.approx(
        2 / 3 / 3.99573, rel=1e-5
    )
