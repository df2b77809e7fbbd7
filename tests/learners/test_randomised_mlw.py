import jax
import numpy as np
import pytest
from scipy import stats

import mlw_jax as mlw

N, TRIALS, LIST = 12, 400, mlw.DecisionList.parse("x3:1 x1:0 x7:1")


@pytest.mark.parametrize("alpha", [2, "3/2"])
def test_with_both_chances_1_it_is_mlw(alpha):
    rng = np.random.default_rng(0)
    xs, ys = rng.random((TRIALS, N)) < 0.4, rng.random(TRIALS) < 0.5
    ours, mistakes = mlw.replay(mlw.RandomisedMLW(3, alpha), xs, ys, seed=5)
    theirs, expected = mlw.replay(mlw.MultiLayeredWinnow(3, alpha), xs, ys)
    assert np.array_equal(mistakes, expected)
    assert np.array_equal(ours.exponents, theirs.exponents)


def test_its_coins_have_their_chances_whatever_the_instances_the_noise_and_the_earlier_coins():
    learner, environment = mlw.RandomisedMLW(2, promote=0.3, demote=0.6), mlw.Bernoulli(2, 0.3, noise=0.3)

    def events(seed):
        x, position = np.ones(2, bool), environment.init(seed)
        first = learner.update(learner.init(2, seed), x, fired=1)
        second = learner.update(first, x, fired=1).exponents - first.exponents
        coins = *(first.exponents[:, 0] != 0), *(second[:, 0] != 0)
        return *coins, *environment.step(position)[1], environment.flips(position)

    found = np.array(jax.jit(jax.vmap(events))(np.arange(100_000)))
    patterns, chances = np.arange(128)[:, None] >> np.arange(7) & 1, np.array([0.3, 0.6] * 2 + [0.3] * 3)
    expected = 100_000 * np.where(patterns, chances, 1 - chances).prod(axis=1)
    assert stats.chisquare(np.bincount(2 ** np.arange(7) @ found, minlength=128), expected).pvalue > 0.001


@pytest.mark.slow
def test_a_lesson_replays_with_its_seed_and_not_with_another():
    learner = mlw.RandomisedMLW(3, promote=0.7, demote=0.7)
    lesson = mlw.theory.teach(learner, LIST, N, seed=3)
    assert lesson.equivalent
    assert [bool(mlw.replay(learner, lesson.xs, lesson.ys, seed=s)[1].all()) for s in (3, 4)] == [True, False]


@pytest.mark.slow
def test_it_leaps_to_the_target():
    learner = mlw.RandomisedMLW(3, promote=0.7, demote=0.7)
    run = mlw.simulate(learner, mlw.Bernoulli(N, 0.5), LIST)
    assert (run.engine, run.undecided, int(run.state.updates)) == ("leap", 0, run.mistakes)
    assert mlw.theory.equivalence(learner, run.state, LIST, N).equivalent


def test_a_chance_outside_0_to_1_is_refused():
    with pytest.raises(ValueError, match="demote must be between 0 and 1"):
        mlw.RandomisedMLW(demote=1.5)


def test_the_analysis_of_mlw_refuses_it():
    with pytest.raises(TypeError, match="both halves of every update"):
        mlw.theory.analyse(mlw.RandomisedMLW(3, promote=0.5), mlw.Bernoulli(N, 0.5), LIST)
