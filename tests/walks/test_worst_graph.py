import itertools
import json

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from mlw_jax import walks
from mlw_jax.walks import best_sets, search
from tests import ROOT

SETS = [[0, 1], [0, 2, 3], [1, 2], [0, 1, 3, 4], [0, 1, 2, 4], [0, 1, 2, 3, 4]]
STEPS = 7


def random_weights(seed, size=5):
    weights = np.exp(np.random.default_rng(seed).normal(size=(size, size)))
    return weights + weights.T


def exact(weights, sets=SETS, start=0, steps=STEPS):
    return walks.expected_records(walks.Graph(weights), sets, start, steps).mean


def mean_and_slope(weights):
    return jax.value_and_grad(walks.differentiable_records)(weights, SETS, 0, STEPS)


@pytest.fixture(scope="module")
def batched():
    """It takes three matrices."""
    return jax.jit(jax.vmap(mean_and_slope))


@pytest.mark.slow
def test_the_gradient_matches_finite_differences_in_float64(batched):
    stack = np.array([random_weights(seed) for seed in range(3)])
    stack[1, 0, 3] = stack[1, 3, 0] = 0
    stack[2] *= 1e-25
    means, slopes = batched(stack)
    for weights, mean, slope in zip(stack, means, np.asarray(slopes, float), strict=True):
        assert mean == pytest.approx(exact(weights), rel=2e-6)
        scale, here = weights.max(), exact(weights)
        for u, v in itertools.combinations_with_replacement(range(5), 2):
            edge = np.zeros((5, 5))
            edge[u, v] = edge[v, u] = scale
            difference = (exact(weights + 1e-8 * edge) - here) / 1e-8  # one-sided, as an edge may be absent
            assert np.sum(slope * edge) == pytest.approx(difference, rel=1e-4, abs=1e-5)


@pytest.mark.slow
def test_traced_weights_that_would_be_refused_give_nan_and_an_isolated_vertex_does_no_harm(batched):
    stack = np.array([random_weights(0)] * 3)
    stack[0, 1, 2] = stack[0, 2, 1] = -1
    stack[1, 0] = stack[1, :, 0] = stack[2, 3] = stack[2, :, 3] = 0
    means, slopes = batched(stack)
    assert np.isnan(means[:2]).all()
    assert means[2] == pytest.approx(exact(stack[2]), rel=2e-6)
    assert np.isfinite(slopes[2]).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sets", "start", "steps"),
    [(SETS, None, STEPS), (SETS, 2, 1000), (walks.Nested([1, 0, 3, 3, 7]), 1, STEPS), (SETS, 0, 0)],
)
def test_the_mean_is_that_of_expected_records(sets, start, steps):
    weights = random_weights(3)
    mean = walks.differentiable_records(weights, sets, start, steps)
    assert mean == pytest.approx(exact(weights, sets, start, steps), rel=2e-6 + 1e-7 * steps)


def first_visits(weights, steps):
    """By listing every path from vertex 0."""
    size, transitions = len(weights), weights / weights.sum(axis=1, keepdims=True)
    chances = np.zeros((2 ** (size - 1), size))
    for path in itertools.product(range(size), repeat=steps):
        chance = transitions[(0, *path[:-1]), path].prod()
        for time, vertex in enumerate(path):
            chances[sum(2 ** (seen - 1) for seen in set(path[:time]) - {0}), vertex] += chance
    return chances


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_each_set_gives_way_to_the_best_by_brute_force(seed, nested):
    weights, steps = random_weights(seed), 4
    chances = first_visits(weights, steps)
    before = best_sets.random_family(np.random.default_rng(seed), 5, 5, nested)
    after = best_sets.improve(before, chances, nested)

    def records(family):
        return np.sum(chances * best_sets.is_record(np.array(family), 5))

    assert records(after) == pytest.approx(exact(weights, best_sets.as_table(after, 5), 0, steps))
    for v in range(4):
        families = [[*after[:v], other, *before[v + 1 :]] for other in range(15)]
        allowed = [f for f in families if not nested or all(a & b == a for a, b in itertools.pairwise(f))]
        assert families[after[v]] in allowed
        assert records(families[after[v]]) == pytest.approx(max(map(records, allowed)))


def small_search(concepts, pi, **options):
    return walks.worst_graph(4, concepts, pi, 4, restarts=4, rounds=4, **options)


@pytest.mark.slow
@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("pi", [0.5, 0.25, 1e-30])
def test_what_is_found_has_the_sizes_asked_for_and_is_confirmed(pi, nested):
    found = small_search(6, pi, nested=nested)
    assert found.graph.stationary(found.start) == pytest.approx(pi, rel=1e-4, abs=0)
    assert found.sets.all(axis=1).tolist() == [False] * 5 + [True]
    assert not nested or (found.sets[:-1] <= found.sets[1:]).all()
    assert found.records == walks.expected_records(*found[:4]).mean
    assert found.ratio == pytest.approx(found.records / (2 * (1 + np.log(6)) * (1 - np.log(pi))), rel=1e-5)


@pytest.mark.slow
def test_the_search_reaches_a_known_maximum_and_gains_from_sets_that_are_not_nested():
    # A line whose weights grow steeply makes a record at each new vertex, and there are three.
    assert small_search(4, 1e-12).records == pytest.approx(3, abs=0.01)
    assert small_search(8, 0.25).records > small_search(8, 0.25, nested=True).records + 0.05


@pytest.mark.slow
def test_the_seed_fixes_the_search_and_its_result_draws_itself():
    found, again, other = (small_search(5, 0.2, seed=seed) for seed in (1, 1, 2))
    assert (found.graph.weights != again.graph.weights).nnz == 0
    assert (found.graph.weights != other.graph.weights).nnz > 0
    graph, sets = found.plot()
    assert len(graph.patches) == (found.graph.transitions().toarray() >= 0.05).sum()
    assert np.array_equal(sets.images[0].get_array(), found.sets)
    with pytest.raises(ValueError, match="two matplotlib axes"):
        found.plot(graph)
    pyplot.close(graph.figure)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vertices": 15}, "vertices must"),
        ({"concepts": 1}, "concepts must"),
        ({"concepts": 1001}, "concepts must"),
        ({"pi": 0.6}, "pi must"),
        ({"pi": 1e-31}, "pi must"),
        ({"steps": 0}, "steps must"),
        ({"restarts": 1001}, "restarts must"),
        ({"rounds": 0}, "rounds must"),
        ({"seed": -1}, "seed must"),
        ({"vertices": 14, "steps": 100}, r"restarts \* max"),
    ],
)
def test_a_search_past_a_limit_is_refused_before_it_begins(change, message, monkeypatch):
    monkeypatch.delattr(search, "_random_logits")
    with pytest.raises(ValueError, match=message):
        walks.worst_graph(**{"vertices": 4, "concepts": 4, "pi": 0.25, "steps": 4} | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": np.ones((5, 4))}, "square"),
        ({"weights": np.triu(np.ones((5, 5)))}, "symmetric"),
        ({"weights": np.full((5, 5), 1e-50)}, "in float32"),
        ({"weights": np.ones((1001, 1001))}, "number of vertices"),
        ({"weights": walks.Line(5)}, "dense matrix"),
        ({"weights": np.diag([0, 1, 1, 1, 1])}, "isolated"),
        ({"start": 5}, "start"),
        ({"steps": 10_001}, "steps must"),
        ({"sets": SETS[:-1]}, "covers"),
        ({"sets": [[0], [1]] * 2048 + [range(5)]}, "number of sets"),
        ({"weights": np.ones((30, 30)), "sets": ~np.eye(31, 30, dtype=bool), "steps": 10_000}, "a memory"),
    ],
)
def test_bad_arguments_of_differentiable_records_are_refused(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        walks.differentiable_records(
            **{"weights": np.ones((5, 5)), "sets": SETS, "start": 0, "steps": 3} | change
        )


def test_only_the_weights_can_be_traced():
    with pytest.raises(TypeError, match="only the weights"):
        jax.eval_shape(
            lambda start: walks.differentiable_records(np.ones((5, 5)), SETS, start, 3), jnp.int32(0)
        )


@pytest.mark.slow
def test_the_experiments_stored_graphs_have_the_ratios_that_it_reports():
    table = pd.read_csv(ROOT / "experiments" / "worst_graph.csv")
    lines = (ROOT / "experiments" / "worst_graph.jsonl").read_text().splitlines()
    for row, stored in zip(table.to_dict("records"), map(json.loads, lines), strict=True):
        graph = walks.Graph(stored["weights"])
        assert (graph.size, len(stored["sets"]), stored["steps"]) == (row["vertices"], row["k"], row["t"])
        assert 1 / graph.stationary(0) == pytest.approx(row["1/pi"], rel=1e-5)
        mean = walks.expected_records(graph, stored["sets"], 0, row["t"]).mean
        ratio = walks.conjecture_ratio(mean, row["t"], row["k"], graph.stationary(0))
        assert (mean, ratio) == pytest.approx((row["records"], row["ratio"]), abs=1e-6)
