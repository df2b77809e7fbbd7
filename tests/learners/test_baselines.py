"""The Perceptron and logistic regression, against NumPy loops."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import mlw_jax as mlw

TARGET, SOURCE = mlw.DecisionList.from_layer_sizes([1, 2]), mlw.Bernoulli(12, 0.3)
XS = np.random.default_rng(0).random((200, 12)) < 0.3
YS = (XS[:, 1] | XS[:, 2]) & ~XS[:, 0]


def test_the_perceptron_adds_or_subtracts_the_instance():
    weights, expected = np.zeros(12), []
    for x, y in zip(XS, YS, strict=True):
        expected.append((weights @ x > 0) != y)
        weights += expected[-1] * (1 if y else -1) * x
    state, mistakes = mlw.replay(mlw.Perceptron(), XS, YS)
    assert (mistakes.tolist(), mlw.Perceptron().weights(state).tolist()) == (expected, weights.tolist())


def test_logistic_regression_descends_the_log_loss_with_any_optimiser():
    weights, velocity, expected = np.zeros(13), np.zeros(13), []
    for x, y in zip(np.hstack([XS, np.ones((200, 1))]), YS, strict=True):
        expected.append((weights @ x > 0) != y)
        velocity = 0.5 * velocity + (1 / (1 + np.exp(-weights @ x)) - y) * x
        weights -= 0.3 * velocity
    state, mistakes = mlw.replay(mlw.Logistic(lambda rate: optax.sgd(rate, momentum=0.5), 0.3), XS, YS)
    assert mistakes.tolist() == expected
    np.testing.assert_allclose(state.weights, weights, atol=1e-4)


@pytest.mark.slow
def test_a_sweep_file_gives_the_counts_of_a_vmap_over_the_rate(tmp_path):
    (path := tmp_path / "sweep.toml").write_text(
        """seeds = 1\npatience = 300\nmax_trials = 300
        [[learners]]\nname = "logistic"\noptimiser = "adam"\nlearning_rate = [0.01, 0.5]
        [[environments]]\nname = "bernoulli"\nn = 12\np = 0.3
        [[targets]]\nlayer_sizes = [1, 2]"""
    )
    rows = mlw.sweep(**mlw.read_sweep(path)).sort_values("learning_rate")
    play = jax.vmap(lambda rate: mlw.rollout(mlw.Logistic("adam", rate), SOURCE, TARGET, 0, 300)[1].sum())
    assert rows.mistakes.tolist() == play(jnp.array([0.01, 0.5])).tolist()
    assert rows.mistakes.nunique() == 2


def test_a_wrong_optimiser_or_rate_is_named():
    with pytest.raises(ValueError, match="adam"):
        mlw.Logistic("adamm")
    with pytest.raises(ValueError, match="learning_rate"):
        mlw.Perceptron(learning_rate=0)
