"""One-sided feedback, beside the plain transcription of the learner within."""

import jax
import numpy as np
import pytest
from scipy import stats

import mlw_jax as mlw
from tests import reference

N, TRIALS = 10, 2000
XS = np.random.default_rng(0).random((TRIALS, N)) < 0.3
YS = XS[:, 0] & ~XS[:, 1]


def tasted(explore, xs=XS, ys=YS, seed=0):
    state, mistakes = mlw.replay(mlw.AppleTaster(mlw.MultiLayeredWinnow(2), explore), xs, ys, seed=seed)
    return state, np.asarray(mistakes) ^ ys


@pytest.mark.parametrize("explore", [0, 0.2, 1])
def test_it_learns_from_the_labels_that_it_sees_and_from_no_other(explore):
    state, said = tasted(explore)
    plain, guesses = reference.MultiLayeredWinnow(N, 2), []
    for x, y, takes in zip(XS, YS, said, strict=True):
        guesses.append(plain.predict(x))
        if takes:
            reference.play(plain, [x], [y])
    assert mlw.MultiLayeredWinnow(2).weights(state.own).tolist() == plain.w

    guesses = np.array(guesses, bool)
    assert said[guesses].all()
    assert stats.binomtest(said[~guesses].sum(), (~guesses).sum(), explore).pvalue > 0.001


def test_a_label_that_is_withheld_changes_nothing_but_the_count():
    state, said = tasted(0.2)
    other_state, other_said = tasted(0.2, ys=YS ^ ~said)
    assert other_said.tolist() == said.tolist()
    assert jax.tree.all(jax.tree.map(np.array_equal, state, other_state))


def test_one_instance_has_a_new_coin_on_each_trial_and_for_each_seed():
    nothing = np.zeros((TRIALS, N), bool), np.zeros(TRIALS, bool)
    first, second = (tasted(0.2, *nothing, seed)[1] for seed in (0, 1))
    for said, chance in ((first, 0.2), (first & second, 0.04), (first[::2] & first[1::2], 0.04)):
        assert stats.binomtest(said.sum(), len(said), chance).pvalue > 0.001


def test_a_state_that_stands_still_explores_on_its_share_of_the_instances():
    taster = mlw.AppleTaster(mlw.Winnow(), 0.2)
    said = jax.vmap(taster.predict, (None, 0))(taster.init(500), np.eye(500, dtype=bool))
    assert stats.binomtest(int(said.sum()), 500, 0.2).pvalue > 0.001


@pytest.mark.parametrize("explore", [-0.1, 1.5, np.nan])
def test_explore_is_a_chance(explore):
    with pytest.raises(ValueError, match="explore must"):
        mlw.AppleTaster(mlw.Winnow(), explore)
