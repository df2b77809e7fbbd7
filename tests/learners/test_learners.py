"""The learners against the transcribed figures, and as pytrees."""

import dataclasses
import itertools
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax._core.capabilities import Capabilities
from mlw_jax._core.pytrees import stack
from mlw_jax.engines.screen import Screen
from mlw_jax.learners.base import MAX_COUNTER
from tests import reference

N = 6
ALPHAS = ["2", "3", "4", "3/2", "6/5", "313/312", "1000"]
SETTINGS = {
    "Winnow": [{"alpha": alpha} for alpha in ALPHAS],
    "Rivest": [{"depth": 3}],
    "BalancedWinnow": [{"alpha": a, "beta": b} for a in ALPHAS for b in ("1/3", "1/2", "99/100")],
    "MultiLayeredWinnow": [{"depth": 3, "alpha": alpha} for alpha in ALPHAS],
    "Hybrid": [{"depth": 4, "alpha": alpha} for alpha in ALPHAS],
}
CUBE = np.array(list(itertools.product([False, True], repeat=N)))


def noisy_sequence(rng, trials=150):
    xs = rng.random((trials, N)) < rng.choice([0.15, 0.4, 0.7])
    nodes = list(zip(rng.permutation(N)[:4], rng.integers(0, 2, 4), strict=True))
    flips = rng.random(trials) < rng.choice([0, 0.1, 0.5])
    return xs, np.array([reference.label(nodes, x) for x in xs]) ^ flips


@pytest.mark.slow
@pytest.mark.parametrize("kind", SETTINGS)
def test_noisy_runs_agree_with_the_figures(kind):
    rng = np.random.default_rng(1)
    settings = list(itertools.islice(itertools.cycle(SETTINGS[kind]), 105))
    learners = stack([getattr(mlw, kind)(**setting) for setting in settings])
    xs, ys = map(np.array, zip(*(noisy_sequence(rng) for _ in settings), strict=True))

    @jax.jit
    @jax.vmap
    def play(learner, xs, ys):
        state, mistakes = mlw.replay(learner, xs, ys)
        screen = Screen.of(learner, Capabilities.of(learner), state)
        margins = screen.margins(jnp.asarray(CUBE))
        suspect = [screen.first_wrong_outcome(margins, jnp.full(len(CUBE), y)) <= screen.rows for y in (0, 1)]
        return state.undecided, mistakes, learner.weights(state), jnp.stack(suspect)

    undecided, mistakes, weights, suspect = jax.device_get(play(learners, xs, ys))
    assert not undecided.any()
    for run, setting in enumerate(settings):
        figure = getattr(reference, kind)(N, **setting)
        assert mistakes[run].tolist() == reference.play(figure, xs[run], ys[run])
        exact = np.array(figure.w, object).clip(0, 10**30).astype(float)
        np.testing.assert_allclose(weights[run].clip(0, 1e30), exact, rtol=1e-3, atol=1e-30)
        # The screen that the engines use must suspect every instance whose label is not the prediction.
        predictions = np.array([figure.predict(x) for x in CUBE])
        assert suspect[run][1 - predictions, np.arange(len(CUBE))].all()
    assert (suspect[:, 0] & suspect[:, 1]).mean() < 0.05


@pytest.mark.slow
def test_a_step_from_python_equals_replay_and_resumes():
    learner, (xs, ys) = mlw.Hybrid(4, "3/2"), noisy_sequence(np.random.default_rng(2), 40)
    state, flags = learner.init(N), []
    for x, y in zip(xs[:20].astype(int).tolist(), ys[:20].tolist(), strict=True):
        wrong = learner.predict(state, x) != y
        state, mistake = learner.step(state, x, y)
        assert mistake == wrong
        flags.append(bool(mistake))
    _, rest = mlw.replay(learner, xs[20:], ys[20:], state)
    assert flags + rest.tolist() == reference.play(reference.Hybrid(N, 4, "3/2"), xs, ys)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (2, "2"),
        (1.1, "11/10"),
        (4 / 3, "4/3"),
        (np.linspace(1.1, 4, 30)[1], "6/5"),
        (np.float64(1.7), "17/10"),
        (np.int64(3), "3"),
        (Fraction(7, 5), "7/5"),
        (" 3 / 2 ", "3/2"),
        ("1.25", "5/4"),
        (np.float32(1.1), "11/10"),
        (np.array(1.1), "11/10"),
        (np.array(1.2345678), "6172839/5000000"),
        (np.float32(1.2) + np.float32(0.1), "13/10"),
    ],
)
def test_alpha_is_the_fraction_that_was_meant(given, meant):
    assert str(mlw.Winnow(given).alpha) == meant


@pytest.mark.slow
def test_a_counter_at_its_limit_stays_there_and_is_reported():
    learner = mlw.Winnow()
    state = learner.init(2)._replace(exponents=jnp.array([-MAX_COUNTER, 1], jnp.int32))
    state, mistake = learner.step(state, [1, 1], 0)
    assert (bool(mistake), state.exponents.tolist(), int(state.undecided)) == (True, [-MAX_COUNTER, 0], 1)


def test_learners_are_frozen_values_whose_rates_are_leaves():
    learner = mlw.MultiLayeredWinnow(depth=3, alpha=1.5)
    assert repr(learner) == "MultiLayeredWinnow(depth=3, alpha=3/2)"
    assert learner == mlw.MultiLayeredWinnow(3, "3/2") != mlw.Hybrid(3, "3/2")
    assert dataclasses.replace(learner, depth=2) == mlw.MultiLayeredWinnow(2, 1.5)
    assert jax.tree.structure(learner) == jax.tree.structure(mlw.MultiLayeredWinnow(3, 7))
    with pytest.raises(dataclasses.FrozenInstanceError):
        learner.depth = 5
