"""Records against the golden cases and against plain enumeration of paths."""

import itertools
import json

import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax import walks
from mlw_jax._xla.platforms import enable_x64
from mlw_jax.graphs.named import parse_graph, with_laziness
from mlw_jax.walks import Graph, Line, Nested, comparison, expected_records, simulate_records
from tests import ROOT

CASES = json.loads((ROOT / "tests" / "golden" / "records.json").read_text())["cases"]
LES_MISERABLES = ROOT.parent / "shared" / "data" / "lesmis.edgelist"
FAMILIES = {
    "line": Line,
    "cycle": walks.Cycle,
    "complete": walks.Complete,
    "binary_tree": walks.BinaryTree,
    "torus": walks.Torus,
    "hypercube": walks.Hypercube,
    "edges": lambda size, edges: Graph.from_edges(edges),
}


def arguments(case):
    shape = dict(case["graph"])
    sets = Nested(case["levels"]) if "levels" in case else case["sets"]
    return FAMILIES[shape.pop("family")](**shape), sets, case["start"], case.get("steps"), case.get("kill")


def records_of(path, sets):
    """The paper's definition: Z_t is the first set that holds X_0 to X_t."""
    left, z = list(enumerate(sets)), []
    for vertex in path:
        left = [(v, members) for v, members in left if vertex in members]
        z.append(left[0][0])
    return [[t, z[t], path[t]] for t in range(1, len(path)) if z[t] > z[t - 1]]


def random_sets(rng, size, count):
    return [np.flatnonzero(rng.random(size) < 0.7).tolist() for _ in range(count)] + [list(range(size))]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_golden_case_matches_exactly_and_by_simulation(case):
    graph, _, start, steps, kill = given = arguments(case)
    expected = case["expected"]
    for name, value in expected_records(*given)._asdict().items():
        assert value == pytest.approx(expected[name], abs=1e-9)
    pi = graph.stationary(start)
    assert pi == pytest.approx(expected["pi_start"], rel=1e-12)
    if expected["bound"] is not None:
        bound = walks.lemma1_bound(kill, pi) if kill else walks.theorem_bound(steps, pi)
        assert bound == pytest.approx(expected["bound"], rel=1e-12)

    counts = simulate_records(*given, seeds=40_000)
    assert abs(counts.mean() - expected["mean"]) <= 5 * np.sqrt(expected["variance"] / len(counts))
    squares = (counts - expected["mean"]) ** 2
    assert abs(squares.mean() - expected["variance"]) <= 5 * squares.std() / np.sqrt(len(counts)) + 1e-12


@pytest.mark.parametrize("seed", range(10))
def test_a_stationary_start_matches_the_sum_over_all_paths(seed):
    rng = np.random.default_rng(seed)
    graph = Graph((weights := rng.random((4, 4))) + weights.T).lazy(0.2)
    sets, matrix, moments = random_sets(rng, 4, 3 * seed), graph.transitions().toarray(), np.zeros(3)
    for path in itertools.product(range(4), repeat=5):
        count, chance = (
            len(records_of(path, sets)),
            graph.stationary(path[0]) * matrix[path[:-1], path[1:]].prod(),
        )
        moments += chance * np.array([count, count**2, path[0] not in sets[0]])
    assert expected_records(graph, sets, steps=4) == pytest.approx(
        moments - [0, moments[0] ** 2, 0], abs=1e-12
    )


@pytest.mark.slow
def test_a_seed_has_one_walk_in_traces_counts_and_replay():
    graph, sets = walks.Cycle(30), random_sets(np.random.default_rng(0), 30, 200)
    learner = walks.StrictOccam(walks.Sets.of(graph, sets))
    counts = simulate_records(graph, sets, 3, steps=[1500, 40], seeds=[7, 2**32 - 1])
    for seed, (late, early) in zip([7, 2**32 - 1], counts, strict=True):
        path = walks.walk(graph, 3, 1500, seed)
        expected = records_of(path.tolist(), sets)
        assert walks.trace_records(graph, sets, 3, 1500, seed=seed).values.tolist() == expected
        assert (late, early) == (len(expected), sum(time <= 40 for time, _, _ in expected))
        mistakes = mlw.replay(learner, path, np.ones(1501))[1]
        assert (1 + np.flatnonzero(mistakes[1:])).tolist() == [time for time, _, _ in expected]
    killed = [len(walks.trace_records(graph, sets, 3, kill=0.1, seed=seed)) for seed in range(8)]
    with enable_x64(True):
        assert killed == simulate_records(graph, sets, 3, kill=0.1, seeds=8).tolist()


def test_the_strict_occam_learner_takes_the_first_concept_that_fits_both_labels():
    rng = np.random.default_rng(1)
    concepts, xs = rng.random((300, 12)) < 0.5, rng.integers(12, size=40)
    ys = concepts[-1, xs]
    firsts = [(concepts[:, xs[:t]] == ys[:t]).all(axis=1).argmax() for t in range(41)]
    learner = walks.StrictOccam(walks.Sets(concepts))
    state, mistakes = mlw.replay(learner, xs, ys)
    assert mistakes.tolist() == (concepts[firsts[:-1], xs] != ys).tolist()
    assert learner.hypothesis(state) == firsts[-1]
    with pytest.raises(ValueError, match="vertex that is not in the graph"):
        learner.step(state, 12, 1)


@pytest.mark.slow
def test_lexicographic_sets_are_the_listed_products():
    graph, levels = walks.Product(Line(3), walks.Cycle(4)), ([1, 0, 2], [0, 2, 1, 3])
    listed = [
        [(u, v) for u in range(3) for v in range(4) if levels[0][u] <= a and levels[1][v] <= b]
        for a, b in itertools.product(range(3), range(4))
    ]
    sets = walks.Lexicographic(*map(Nested, levels))
    assert expected_records(graph, sets, (1, 0), 9) == pytest.approx(
        expected_records(graph, listed, (1, 0), 9)
    )
    mine, theirs = (walks.trace_records(graph, given, (1, 0), 50) for given in (sets, listed))
    assert [4 * a + b for a, b in mine.value] == theirs.value.tolist()
    assert mine.place.tolist() == theirs.place.tolist() != []


def test_a_disconnected_graph_warns_and_needs_only_the_starts_component_covered():
    graph = Graph.from_edges([("a", "b"), ("b", "c"), ("x", "y")])
    for sets in ([["a"], ["a", "b"], ["a", "b", "c"]], {"a": 0, "b": 1, "c": 2}):
        with pytest.warns(RuntimeWarning, match="disconnected.*3 of 5 vertices"):
            assert expected_records(graph, sets, "a", 2).mean == 1.5


@pytest.mark.parametrize("function", [expected_records, simulate_records, walks.trace_records])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kill": 0.1}, "either steps or kill, not both"),
        ({"steps": None}, "either steps or kill, not neither"),
        ({"steps": None, "kill": 1.5}, "kill must be"),
        ({"steps": -1}, "steps must be"),
        ({"start": 3}, "start must be"),
        ({"sets": [[0], [0, 1]]}, "none of the sets covers the graph.*lacks vertex 2"),
        ({"sets": [[0, 1, 2, 3]]}, "in sets, vertex must be"),
        ({"sets": [0, 1, 2]}, r"use Nested\(levels\)"),
        ({"sets": Nested([0, 1])}, "levels has shape"),
        ({"sets": Nested(lambda vertex: vertex / 2)}, "levels must give an integer"),
        ({"graph": [(0, 1)]}, "graph must be"),
    ],
)
def test_bad_arguments_are_refused_by_name(function, changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        function(**{"graph": Line(3), "sets": Nested([0, 1, 2]), "start": 0, "steps": 5} | changes)


@pytest.mark.parametrize(
    ("graph", "steps"), [(walks.Complete(10**9), 5), (walks.BinaryTree(30), 100), (Line(50), 10**9)], ids=str
)
def test_an_exact_computation_past_the_limit_points_to_simulation(graph, steps):
    with pytest.raises(ValueError, match="max_states = 10,000 allows: use simulate_records"):
        expected_records(graph, Nested.balls(graph, 0), 0, steps, max_states=10_000)


@pytest.mark.slow
@pytest.mark.parametrize("duration", [{"steps": 40, "kill": None}, {"steps": None, "kill": 0.1}], ids=str)
def test_the_table_for_a_product_adds_up_to_its_lifted_chain(duration):
    graph = with_laziness(parse_graph("line:5*tree:2*complete:3*cycle:4"), 0.25)
    start = comparison.usual_start(graph)
    table = comparison.compare(graph, "auto", start, seeds=4000, **duration)
    levels = [2, 1, 0, 1, 2], [0, 1, 1, 2, 2, 2, 2], [0, 1, 2], [0, 1, 2, 1]
    exact = expected_records(graph, walks.Lexicographic(*map(Nested, levels)), (2, 0, 0, 0), **duration)
    assert table.exact.iloc[-1] == pytest.approx(exact.mean, abs=1e-9)
    assert (abs(table["mean"] - table.exact) <= table.high - table.low).all()


@pytest.mark.slow
def test_the_command_prints_exact_means_where_affordable_and_plots(command, tmp_path):
    done = command("records", "torus:1000", "--steps", "1e3", "--seeds", 100, "--plot", tmp_path / "r.svg")
    rows = {row[0]: row for row in map(str.split, done.stdout.splitlines()) if len(row) == 6}
    assert rows["1"][1:5] == ["1.000"] * 4
    assert rows["1,000"][4:] == ["-", f"{np.e**2 * 1000**0.5 * (1 + np.log(10**6)):,.3f}"]
    assert (tmp_path / "r.svg").stat().st_size > 1000
    failed = command("records", "lin:5")
    assert (failed.returncode, failed.stderr.count("\n")) == (2, 1)
    assert "Did you mean 'line'" in failed.stderr


@pytest.mark.skipif(not LES_MISERABLES.exists(), reason="the public data is not beside the checkout")
def test_les_miserables_runs_as_it_is():
    graph = parse_graph(str(LES_MISERABLES))
    assert (graph.size, graph.weights.nnz) == (77, 2 * 254)
    table = comparison.compare(graph, "balls", "Valjean", 1000, None, 4000)
    assert (abs(table["mean"] - table.exact) <= table.high - table.low + 1e-3).all()


@pytest.mark.slow
def test_many_walkers_on_a_listed_graph_take_the_paths_that_each_takes_alone():
    """A wide batch reads the graph's tables in another way."""
    rng = np.random.default_rng(0)
    weights = np.triu(rng.integers(0, 4, (30, 30)))
    graph, levels = Graph(weights + weights.T), rng.permutation(30)
    counts = simulate_records(graph, Nested(levels), steps=20, seeds=300)
    paths = np.array([walks.walk(graph, None, 20, seed) for seed in range(300)])
    highest = np.maximum.accumulate(levels[paths], axis=1)
    assert counts.tolist() == np.count_nonzero(np.diff(highest), axis=1).tolist()
