"""Figure 6, Halving, and Dhagat and Hellerstein's learner."""

import itertools
import math

import numpy as np
import pytest

import mlw_jax as mlw
from tests import reference

PAPER = mlw.DecisionList.from_layer_sizes([1, 2, 3, 4])


def figure_6(xs, ys, max_depth):
    """The flags of the figure's three loops, until it wants more depth."""
    n, trials, flags = xs.shape[1], zip(xs, ys, strict=True), []
    for r in range(1, n + 1):
        for d in range(1, r + 1):
            for depth in range(1, d + 1):
                if depth > max_depth:
                    return flags
                run, mistakes = reference.MultiLayeredWinnow(n, depth), 0
                while mistakes <= 8 * (2 * r) ** d * math.log2(2 * n):
                    x, y = next(trials)
                    flags += reference.play(run, [x], [y])
                    mistakes += flags[-1]
    return flags


@pytest.mark.slow
def test_unknown_depth_restarts_three_times_and_then_converges():
    learner = mlw.UnknownDepth(max_depth=2)
    lesson = mlw.theory.teach(learner, mlw.DecisionList.from_layer_sizes([1, 1]), n=4)
    state, stages = learner.init(4), []
    for x, y in zip(lesson.xs, lesson.ys, strict=True):
        stages.append(int(state.stage))
        state, mistake = learner.step(state, x, y)
        assert mistake
    assert np.bincount(stages)[:-1].tolist() == [49, 97, 385]
    assert (lesson.equivalent, bool(state.exhausted)) == (True, False)
    before_depth_4 = itertools.takewhile(lambda stage: stage.depth < 4, mlw.UnknownDepth(4).schedule(20))
    assert sum(stage.mistakes for stage in before_depth_4) == 626_889


@pytest.mark.slow
def test_unknown_depth_follows_figure_6_on_noise_and_says_when_its_depth_ends():
    rng, learner = np.random.default_rng(0), mlw.UnknownDepth(max_depth=2)
    xs, ys = rng.random((30_000, 5)) < 0.5, rng.integers(2, size=30_000)
    expected = figure_6(xs, ys.tolist(), max_depth=2)
    state, flags = mlw.replay(learner, xs[: len(expected) - 1], ys[: len(expected) - 1])
    assert (flags.tolist(), bool(state.exhausted)) == (expected[:-1], False)
    for x, y in [(xs[len(flags)], ys[len(flags)]), ([0] * 5, 1)]:
        state, mistake = learner.step(state, x, y)
        assert (bool(mistake), bool(state.exhausted)) == (True, True)


@pytest.mark.slow
def test_unknown_depth_leaps_to_its_target_or_warns():
    learner, environment = mlw.UnknownDepth(max_depth=2), mlw.Bernoulli(5, 0.4)
    run = mlw.simulate(learner, environment, target := mlw.DecisionList.from_layer_sizes([1, 2]))
    assert (run.engine, run.exhausted, run.censored) == ("leap", False, False)
    assert mlw.theory.equivalence(learner, run.state, target, 5).equivalent
    with pytest.warns(RuntimeWarning, match="exhausted the learner's max_depth"):
        assert mlw.simulate(
            learner, environment, mlw.DecisionList.parse("x1:1 x2:0 x3:1"), 0, 10**5, 10**6
        ).exhausted


def all_functions(n, r):
    """The distinct truth tables of all sequences of up to r nodes."""
    cube, nodes = list(itertools.product((0, 1), repeat=n)), list(itertools.product(range(n), (0, 1)))
    lists = (chosen for k in range(r + 1) for chosen in itertools.permutations(nodes, k))
    return np.array(cube), np.unique([[reference.label(chosen, x) for x in cube] for chosen in lists], axis=0)


def test_halving_takes_the_majority_of_all_distinct_lists():
    (cube, functions), rng, learner = all_functions(5, 4), np.random.default_rng(0), mlw.Halving(4)
    assert [learner.size(5), mlw.Halving(3).size(20), learner.size(20)] == [len(functions), 15_411, 378_786]
    for target in [*functions[rng.integers(len(functions), size=30)], rng.integers(2, size=32)]:
        order, left, expected, exhausted = rng.integers(32, size=40), functions, [], False
        for place in order:
            expected.append((left[:, place].mean() > 0.5) != target[place])
            fits = left[:, place] == target[place]
            left, exhausted = (left[fits], exhausted) if fits.any() else (left, True)
        state, flags = mlw.replay(learner, cube[order], target[order])
        assert (flags.tolist(), learner.count(state), state.exhausted) == (expected, len(left), exhausted)
        assert exhausted or flags.sum() <= mlw.theory.bounds.halving(5, 4).value
    assert exhausted


def test_too_large_a_class_is_refused_with_its_size():
    with pytest.raises(ValueError, match="would have 4,868,505,351 lists"):
        mlw.Halving(4).init(200)


def test_dhagat_and_hellerstein_recover_the_papers_list():
    xs = np.random.default_rng(0).random((1000, 200)) < 0.1
    assert mlw.dhagat_hellerstein(xs, PAPER(xs), depth=4, r=10) == PAPER


@pytest.mark.parametrize("negations", [False, True])
def test_dhagat_and_hellerstein_fit_every_realisable_sample(negations):
    rng = np.random.default_rng(1)
    for _ in range(200):
        xs, flipped = rng.random((50, 9)) < rng.uniform(0.1, 0.6), rng.random(9) < 0.5 * negations
        nodes = list(zip(rng.permutation(9)[:6], rng.integers(2, size=6), strict=True))
        ys, target = (
            [reference.label(nodes, x ^ flipped) for x in xs],
            mlw.DecisionList(*zip(*nodes, strict=True)),
        )
        found = mlw.dhagat_hellerstein(xs, ys, max(target.depth, 1), max(target.r, 1), negations)
        assert found.depth <= target.depth
        tests = (
            found.nodes
            if negations
            else [({a: 1}, o) for a, o in zip(found.attributes, found.outputs, strict=True)]
        )
        assert [next((o for m, o in tests if all(x[a] == v for a, v in m.items())), 0) for x in xs] == ys


@pytest.mark.parametrize(("ys", "depth"), [([0, 1, 1, 0], 9), ([0, 1, 0, 0], 1)])
def test_dhagat_and_hellerstein_say_when_no_list_fits(ys, depth):
    with pytest.raises(ValueError, match=f"no decision list of depth {depth}"):
        mlw.dhagat_hellerstein([[0, 0], [0, 1], [1, 0], [1, 1]], ys, depth, r=2)
