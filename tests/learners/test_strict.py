"""`BalancedWinnow(strict=True)`, on which a tie says 0, against Figure 4 in Fractions."""

import functools
import itertools
from fractions import Fraction

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import mlw_jax as mlw
from mlw_jax import data
from mlw_jax._core.capabilities import Capabilities
from mlw_jax._core.pytrees import stack, take
from mlw_jax.engines.screen import Screen
from tests import reference

N, TRIALS = 5, 40
CUBE = np.array(list(itertools.product([False, True], repeat=N)))
RATES = [(2, "1/2"), (2, "1/3"), ("3/2", "2/3"), ("11/10", "9/10")]
TARGET = mlw.DecisionList.parse("x1:0 x2:1 x3:1")

either_way = pytest.mark.parametrize("constant", [False, True])


@jax.jit
@jax.vmap
def play(learner, xs, ys):
    def one(state, example):
        after, mistake = learner.step(state, *example)
        return after, (state, mistake)

    return jax.lax.scan(one, learner.init(N), (xs, ys))[1]


@functools.cache
def runs(constant):
    """Stacked learners, their sparse examples, and before each trial the state and the cube's true scores."""
    rng, rates = np.random.default_rng(0), RATES * 6
    learners = stack([mlw.BalancedWinnow(*pair, constant, strict=True) for pair in rates])
    xs, ys = rng.random((len(rates), TRIALS, N)) < 0.3, rng.random((len(rates), TRIALS)) < 0.5
    signs, expected = np.zeros((len(rates), TRIALS, len(CUBE)), int), np.zeros_like(ys)
    for run, pair in enumerate(rates):
        plain = reference.BalancedWinnow(N, *pair, constant, strict=True)
        for t in range(TRIALS):
            signs[run, t] = [np.sign(plain.score(x)) for x in CUBE]
            [expected[run, t]] = reference.play(plain, xs[run, t : t + 1], ys[run, t : t + 1])
    states, mistakes = jax.device_get(play(learners, xs, ys))
    return learners, xs, ys, states, mistakes, expected, signs


@pytest.mark.slow
@either_way
def test_the_mistakes_are_those_of_the_figure_with_a_tie_saying_0(constant):
    _, xs, _, states, mistakes, expected, signs = runs(constant)
    tied = np.take_along_axis(signs, (xs @ 2 ** np.arange(N)[::-1])[..., None], 2)[..., 0] == 0
    assert (tied & xs.any(axis=2) & states.up.any(axis=2)).sum() > 30
    np.testing.assert_array_equal(mistakes, expected)
    assert not states.undecided.any()


@pytest.mark.slow
@either_way
def test_the_screen_suspects_every_mistake_and_clears_what_is_plainly_right(constant):
    learners, _, _, states, _, _, signs = runs(constant)

    def suspects(learner, state, labels):
        screen = Screen.of(learner, Capabilities.of(learner), state)
        margins = screen.margins(CUBE)
        return screen.suspects(margins, 1 - labels), screen.suspects(margins, labels)

    over_trials = jax.vmap(suspects, (None, 0, 0))
    wrong, right = jax.device_get(jax.jit(jax.vmap(over_trials))(learners, states, np.int32(signs > 0)))
    assert wrong.all()
    assert not right[signs != 0].any()
    # Every weight starts at 0. If such ties were suspects, leap would play each empty instance.
    assert not right[:, 0].any()
    assert constant or not right[:, :, 0].any()


@pytest.mark.slow
@either_way
def test_the_oracle_equals_brute_force(constant):
    _, _, _, states, _, _, signs = runs(constant)
    texts = ["x1:0", *(f"x{i}:1" for i in range(1, N + 1)), "x1:1 x2:1", "x1:0 x2:1 x3:1", "x4:0 x5:1"]
    targets = {mlw.DecisionList.parse(text): None for text in texts}
    labels = [np.asarray(target(CUBE), bool) for target in targets]
    equal = 0
    for run, t in itertools.product(range(len(signs)), range(10)):
        learner, state = mlw.BalancedWinnow(*RATES[run % 4], constant, strict=True), take(states, (run, t))
        for target, label in zip(targets, labels, strict=True):
            wrong = CUBE[(signs[run, t] > 0) != label].tolist()
            verdict = mlw.theory.oracle.decide(learner, state, target, N)
            assert verdict.equivalent == (not wrong)
            assert verdict.equivalent or verdict.counterexample.tolist() in wrong
            equal += verdict.equivalent
    assert equal > 24


@pytest.mark.slow
def test_scan_block_and_rollout_give_the_run_of_the_figure():
    learner, environment = mlw.BalancedWinnow(2, "1/2", constant=False, strict=True), mlw.Bernoulli(N, 0.2)
    xs = jax.lax.scan(lambda at, _: environment.step(at), environment.init(3), length=300)[1]
    xs, ys = np.asarray(xs), np.asarray(TARGET(xs))
    expected = reference.play(reference.BalancedWinnow(N, 2, "1/2", False, True), xs, ys)
    assert expected != reference.play(reference.BalancedWinnow(N, 2, "1/2", False, False), xs, ys)

    state, mistakes = mlw.rollout(learner, environment, TARGET, 3, 300)
    assert mistakes.tolist() == expected
    assert mlw.replay(learner, sparse.csr_array(xs), ys)[1].tolist() == expected
    for engine in ("scan", "block"):
        run = mlw.simulate(learner, environment, TARGET, 3, 300, 300, engine)
        assert (run.mistakes, run.last_mistake) == (sum(expected), np.flatnonzero(expected)[-1] + 1)
        np.testing.assert_equal(jax.device_get(run.state), jax.device_get(state))


@pytest.mark.slow
def test_it_is_the_figure_on_the_opposite_labels_and_so_has_its_bound():
    _, xs, ys, _, mistakes, _, _ = runs(True)
    for run, pair in enumerate(RATES):
        assert mistakes[run].tolist() == reference.play(reference.BalancedWinnow(N, *pair), xs[run], ~ys[run])

    half = Fraction(1, 2 * (inverse := mlw.theory.linear_form(TARGET).inverse_margin))
    tuned = {"alpha": float(1 + half), "beta": float(1 - half), "constant": True}
    settings = pd.DataFrame([tuned, tuned | {"constant": False}, tuned | {"alpha": 2.0}])
    frame = settings.assign(learner="balanced", strict=True, n=N, target=TARGET.text)
    table = mlw.summarise(frame.assign(case=range(3), mistakes=0, censored=False), "case", bound=True)
    assert table.bound.tolist() == [mlw.theory.bounds.balanced_winnow(N + 1, inverse), None, None]


@pytest.mark.slow
def test_a_model_stays_strict_in_its_predictions_its_rules_and_its_file(tmp_path):
    # One mistake gives x1 and the constant a weight, and the next takes the constant's back. The rest tie.
    model, _ = data.learn(mlw.BalancedWinnow(2, "1/2", strict=True), np.eye(N)[:2], ["yes", "no"])
    model.save(tmp_path / "model.npz")
    loaded = data.Model.load(tmp_path / "model.npz")
    expected = np.where(CUBE[:, 0] & ~CUBE[:, 1], "yes", "no").tolist()
    assert loaded.learner == mlw.BalancedWinnow(2, "1/2", constant=False, strict=True)
    assert loaded.predict(CUBE).tolist() == expected
    assert str(loaded.rules(CUBE)) == "if x2 then no\nelse if x1 then yes\nelse no"


@pytest.mark.parametrize("value", [1, "yes", None])
def test_strict_must_be_a_flag(value):
    with pytest.raises(TypeError, match="strict must be true or false"):
        mlw.BalancedWinnow(strict=value)
