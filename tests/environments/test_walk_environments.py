"""Learners on walks: the environments' laws, the engines' agreement, the Occam learner, and sweeps."""

import itertools
import shutil

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mlw_jax as mlw
from mlw_jax.walks import BinaryTree, Graph, Line, OccamList, Product, walk
from tests import FORMATS

TARGET = mlw.DecisionList.parse("x3:0 x1:1 x7:1 x2:0 x5:1")
GRAPH = Graph.from_edges(np.random.default_rng(0).integers(60, size=(400, 2)))
EXAMPLES = np.random.default_rng(1).random((60, 12)) < 0.3


def instances(environment, trials, seeds):
    def one(seed):
        return jax.lax.scan(lambda state, _: environment.step(state), environment.init(seed), length=trials)[
            1
        ]

    return np.asarray(jax.jit(jax.vmap(one))(np.arange(seeds)))


@pytest.mark.parametrize("n", [5, 40])
def test_redrawing_every_bit_gives_bernoullis_very_instances(n):
    walked, independent = mlw.HypercubeWalk(n, 0.2, resample=n), mlw.Bernoulli(n, 0.2)
    assert np.array_equal(instances(walked, 50, 3), instances(independent, 50, 3))


@pytest.mark.slow
@pytest.mark.parametrize(("n", "resample"), [(3, 1), (5, 3), (30, 20)])
def test_the_first_and_last_bits_of_a_hypercube_walk_have_their_joint_law(n, resample):
    xs = instances(mlw.HypercubeWalk(n, 0.3, resample), 2, 200_000)[..., [0, -1]]
    chances, law = np.zeros((2, 2, 2, 2)), [0.7, 0.3]
    for *cell, first, second in itertools.product((0, 1), repeat=6):
        redrawn = stats.hypergeom.pmf(first + second, n, 2, resample) / (1 + (first != second))
        moves = [
            law[cell[2 + j]] if fresh else cell[j] == cell[2 + j] for j, fresh in enumerate([first, second])
        ]
        chances[*cell] += law[cell[0]] * law[cell[1]] * redrawn * np.prod(moves)
    counts, chances = np.bincount(xs.reshape(-1, 4) @ [8, 4, 2, 1], minlength=16), chances.ravel()
    assert counts[chances == 0].sum() == 0
    assert stats.chisquare(counts[chances > 0], len(xs) * chances[chances > 0]).pvalue > 1e-4


@pytest.mark.slow
def test_a_graph_walk_shows_the_example_of_each_vertex_of_the_seeds_walk():
    assert np.array_equal(
        instances(mlw.GraphWalk(GRAPH, examples=EXAMPLES), 30, 2)[1], EXAMPLES[walk(GRAPH, None, 29, 1)]
    )
    graph = Product(Line(4), BinaryTree(2))
    hashed = [mlw.GraphWalk(graph, 3000, 0.2, placement=placement, start=(1, 2)) for placement in (0, 1)]
    tables = np.array([jax.vmap(each.example)(graph.vertices(np.arange(28))) for each in hashed])
    assert np.array_equal(
        instances(hashed[0], 30, 2)[1], tables[0, walk(graph, (1, 2), 29, 1) @ np.array([7, 1])]
    )
    assert stats.binomtest(tables.sum(), tables.size, 0.2).pvalue > 1e-3
    assert np.abs(np.corrcoef(tables.reshape(56, -1)) - np.eye(56)).max() < 5 / 3000**0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "environment"),
    [
        (mlw.Hybrid(4, "3/2"), mlw.HypercubeWalk(300, 0.1)),
        (mlw.BalancedWinnow(), mlw.HypercubeWalk(8, 0.3, resample=5, noise=0.01)),
        (mlw.Rivest(4), mlw.HypercubeWalk(40, 0.1, resample=20)),
        (mlw.Rivest(4), mlw.GraphWalk(GRAPH, examples=EXAMPLES, start=5, noise=0.01)),
        (mlw.Rivest(4), mlw.GraphWalk(Product(Line(9), BinaryTree(30)).lazy(), 50, 0.1)),
    ],
    ids=lambda part: part.name,
)
def test_block_and_scan_give_rollouts_runs(learner, environment):
    flags = jax.vmap(lambda seed: mlw.rollout(learner, environment, TARGET, seed, 20_000)[1])(np.arange(4))
    expected = [[row.sum(), 1 + np.flatnonzero(row)[-1]] for row in np.asarray(flags)]
    engines = ["block", "scan"] if learner.name == "rivest" else ["block"]
    runs = mlw.sweep(learner, environment, TARGET, 4, 20_000, 20_000, engines)
    assert runs[["mistakes", "last_mistake"]].values.tolist() == expected * len(engines)


def first_consistent_layers(xs, ys, depth):
    """Brute force, over vectors of layers in lexicographic order. Layer `depth` is the default's."""
    vectors = np.array(list(itertools.product(range(depth + 1), repeat=xs.shape[1])))
    outputs = (depth - np.where(xs[None], vectors[:, None], depth).min(axis=2)) % 2
    return vectors[np.logical_and.accumulate(outputs == ys, axis=1).argmax(axis=0)]


def layers_after_each_trial(learner, xs, ys):
    def step(state, trial):
        state, _ = learner.step(state, *trial)
        return state, (learner.weights(state) == 0).sum(axis=0)

    play = jax.vmap(lambda *trials: jax.lax.scan(step, learner.init(xs.shape[-1]), trials)[1])
    return np.asarray(play(xs, ys))


def labelled_streams(count, trials, n, depth):
    rng = np.random.default_rng(2)
    xs, layers = rng.random((count, trials, n)) < 0.4, rng.integers(depth + 1, size=(count, 1, n))
    return xs, (depth - np.where(xs, layers, depth).min(axis=2)) % 2


def test_with_room_for_every_example_the_list_learner_is_strict_occam():
    xs, ys = labelled_streams(100, 30, n=5, depth=3)
    expected = [first_consistent_layers(*stream, depth=3) for stream in zip(xs, ys, strict=True)]
    assert np.array_equal(layers_after_each_trial(OccamList(3, buffer=29), xs, ys), expected)


@pytest.mark.slow
@pytest.mark.parametrize("buffer", [0, 3])
def test_a_small_buffer_replays_only_the_last_examples(buffer):
    xs, ys = labelled_streams(30, 60, n=11, depth=4)
    xs[:, 1::3], ys[:, 1::3] = xs[:, ::3], ys[:, ::3]
    ys[:10, 20] ^= 1  # so that no list fits
    for found, *stream in zip(layers_after_each_trial(OccamList(4, buffer), xs, ys), xs, ys, strict=True):
        layers, seen = np.zeros(11, int), []
        for after, x, y in zip(found, *stream, strict=True):
            seen += [(x.tolist(), y)] * (seen[-1:] != [(x.tolist(), y)])
            for old, label in seen[-buffer - 1 :] * 50 * int((4 - layers[x].min(initial=4)) % 2 != y):
                if (fired := layers[old].min(initial=4)) < 4 and (4 - fired) % 2 != label:
                    layers += np.array(old) & (layers == fired)
            assert after.tolist() == layers.tolist()


def test_a_stored_sweep_over_walks_opens_and_lacks_no_run(tmp_path):
    folder = shutil.copytree(FORMATS / "results-1-walks", tmp_path / "results")
    stored, files = mlw.read_results(folder), set(folder.iterdir())
    arguments = mlw.read_sweep(FORMATS / "sweep-1-walks.toml")  # which reads roads.csv
    pd.testing.assert_frame_equal(mlw.sweep(**arguments, out=folder), stored)
    assert set(folder.iterdir()) == files


@pytest.mark.slow
def test_a_stored_sweep_over_walks_and_buffers_is_complete_and_has_the_runs_of_simulate(tmp_path):
    arguments = mlw.read_sweep(FORMATS / "sweep-1-walks.toml")
    stored = mlw.read_results(FORMATS / "results-1-walks")
    pd.testing.assert_frame_equal(mlw.sweep(**arguments, out=tmp_path), stored)
    assert stored.buffer.unique().tolist() == [0, 20]
    assert set(stored.start.dropna()) == {"Oslo", "Rome"}
    graph = Graph.from_file(FORMATS / "roads.csv").lazy(0.25)
    environment = mlw.GraphWalk(graph, 8, 0.4, placement=3, start="Rome")
    run = mlw.simulate(OccamList(3, 20), environment, arguments["targets"][0], 1, 200, 1000)
    row = stored.query("buffer == 20 and start == 'Rome' and placement == 3 and seed == 1").iloc[0]
    assert (run.mistakes, run.last_mistake) == (row.mistakes, row.last_mistake)
    assert len(mlw.summarise(stored)) == len(stored) // 2
    assert mlw.plot_mistakes(stored, "buffer").get_xlabel() == "buffer"


@pytest.mark.slow
def test_graphs_and_tables_of_one_shape_are_told_apart_in_a_sweep():
    environments = [mlw.GraphWalk(GRAPH, examples=table) for table in (EXAMPLES, ~EXAMPLES)]
    runs = mlw.sweep(mlw.Rivest(4), environments, TARGET, 1, 500, 500).set_index("examples")
    for environment in environments:
        expected = mlw.rollout(mlw.Rivest(4), environment, TARGET, 0, 500)[1].sum()
        assert runs.mistakes[environment.result_columns()["examples"]] == expected
    assert runs.mistakes.nunique() == 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mlw.HypercubeWalk(5, 0.5, resample=6), "resample"),
        (lambda: mlw.GraphWalk(GRAPH, n=5), "either examples, or both n and p"),
        (lambda: mlw.GraphWalk(GRAPH, examples=EXAMPLES[1:]), r"examples must have shape \(60, n\)"),
        (lambda: mlw.GraphWalk(GRAPH, 5, 0.5, start=60), "start"),
        (lambda: OccamList(buffer=-1), "buffer"),
        (lambda: OccamList(buffer=10**7).init(10**5), "buffer times n"),
        (lambda: mlw.simulate(mlw.Rivest(), mlw.HypercubeWalk(9, 0.5), TARGET, engine="leap"), "Bernoulli"),
    ],
)
def test_bad_arguments_are_refused_by_name(make, message):
    with pytest.raises(ValueError, match=message):
        make()
