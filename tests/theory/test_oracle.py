"""The equivalence oracle against brute force, and what is built on it."""

import itertools
import shutil
from fractions import Fraction

import jax
import numpy as np
import pandas as pd
import pytest

import mlw_jax as mlw
from mlw_jax._core.pytrees import stack, take
from mlw_jax.theory import equivalence, searches, teach
from mlw_jax.theory.effort import Effort
from mlw_jax.theory.inequalities import solve
from mlw_jax.theory.knapsack import Knapsack
from mlw_jax.theory.oracle import decide
from tests import FORMATS

N, STATES = 8, 2000
CUBE = np.array(list(itertools.product([False, True], repeat=N)))


def whole_weights(learner, state):
    """The rows and the threshold, from the definitions."""
    if hasattr(state, "up"):
        a, b = learner.alpha.fraction(), learner.beta.fraction()
        net = [
            a**up * b**down - b**up * a**down
            for up, down in zip(state.up.tolist(), state.down.tolist(), strict=True)
        ]
        rows, threshold = np.array([net[:-1]]), -net[-1]
    elif hasattr(state, "steps"):
        rows, threshold = state.steps[None].astype(object) * Fraction(1), Fraction(1)
    elif hasattr(state, "exponents"):
        powers = np.array([learner.alpha.fraction()]) ** np.atleast_2d(state.exponents).astype(object)
        rows, threshold = powers * ~np.bool_(getattr(state, "eliminated", False)), Fraction(N)
    else:
        rows, threshold = (~state.eliminated).astype(object) * Fraction(1), Fraction(1)
    unit = np.lcm.reduce([value.denominator for value in [threshold, *rows.ravel()]], dtype=object)
    return np.vectorize(int, [object])(rows * unit), int(threshold * unit)


def predictions(rows, threshold):
    """For each instance of the cube, in its order."""
    scores = np.zeros((1, len(rows)), object)
    for column in rows.T[::-1]:
        scores = np.vstack([scores, scores + column])
    return (
        len(rows) - np.pad(scores >= threshold, [(0, 0), (0, 1)], constant_values=True).argmax(axis=1)
    ) % 2


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["Winnow", "Rivest", "BalancedWinnow", "MultiLayeredWinnow", "Hybrid"])
def test_the_oracle_equals_brute_force_on_states_near_their_targets(kind):
    rng, depth = np.random.default_rng(0), {} if kind in ("Winnow", "BalancedWinnow") else {"depth": 5}
    rates = [{}] if kind == "Rivest" else [{"alpha": alpha} for alpha in (2, "3/2", 3, "9/8")]
    learners = [getattr(mlw, kind)(**depth, **rate) for rate in rates] * (STATES // len(rates))
    outputs = rng.random((STATES, 5)) < (0.95 if kind == "Winnow" else 0.5)
    targets = [mlw.DecisionList(rng.permutation(N)[:5], row) for row in outputs]
    labels = np.asarray(jax.vmap(lambda target: target(CUBE))(stack(targets)))
    # A run stops early by repeating one instance.
    trials = 2500 if kind == "MultiLayeredWinnow" else 600
    order = np.bitwise_and(*rng.integers(2**N, size=(2, STATES, trials)))
    order *= np.arange(trials) < 2.5 * trials * rng.random((STATES, 1)) ** 2
    states = jax.device_get(
        jax.vmap(mlw.replay)(stack(learners), CUBE[order], np.take_along_axis(labels, order, 1))[0]
    )

    answers = []
    for i, (learner, target) in enumerate(zip(learners, targets, strict=True)):
        wrong = predictions(*whole_weights(learner, state := take(states, i))) != labels[i]
        verdict = decide(learner, state, target, N)
        assert verdict.equivalent == (not wrong.any())
        assert verdict.equivalent or wrong[verdict.counterexample @ 2 ** np.arange(N)[::-1]]
        answers.append(verdict.equivalent)
    assert 0.1 < np.mean(answers) < 0.9


def random_state(rng, first):
    """Its last two attributes are light, so that it often ignores them."""
    fields = {}
    for name, leaf in first._asdict().items():
        if name == "eliminated":
            fields[name] = rng.random(leaf.shape) < np.where(np.arange(N) < N - 2, 0.6, 0.95)
        elif name == "exponents":
            fields[name] = rng.integers(-2, 6, leaf.shape) - rng.integers(9) * (np.arange(N) >= N - 2)
        elif np.ndim(leaf):
            fields[name] = rng.integers(5, size=leaf.shape) - (name == "steps") * 2
            fields[name][N - 2 : N] *= rng.random(2) < 0.3
    return first._replace(**fields)


def threshold_near(rng, said):
    """The Perceptron's fit to a truth table, which is sometimes moved by one."""
    signed = np.column_stack([CUBE, -np.ones(len(CUBE), int)]) * (2 * said - 1)[:, None]
    fit = np.zeros(N + 1, int)
    for _ in range(400):
        if (margins := signed @ fit).min() > 0:
            break
        fit += signed[margins.argmin()]
    fit[rng.integers(N + 1)] += rng.choice([0, 0, -1, 1])
    weights, threshold = fit[:-1] * (factor := rng.integers(1, 4)), fit[-1] * factor + rng.integers(2)
    repeated = mlw.Threshold([*(weights - np.eye(N, dtype=int)[2]), 1], threshold, [*range(N), 2])
    return repeated, CUBE @ weights >= threshold


def junta_near(rng, said):
    """What a truth table says when its last two attributes are off, sometimes with one entry flipped."""
    attributes = rng.permutation(N - 2)
    index, table = CUBE[:, attributes] @ 2 ** np.arange(N - 2), np.zeros(2 ** (N - 2), bool)
    table[index[::4]] = said[::4]
    table[rng.integers(len(table))] ^= rng.random() < 0.3
    return mlw.Junta(attributes, table), table[index]


@pytest.mark.parametrize("near", [threshold_near, junta_near])
@pytest.mark.parametrize(
    "learner",
    [
        mlw.Perceptron(),
        mlw.BalancedWinnow("3/2", "1/2"),
        mlw.Winnow("3/2"),
        mlw.Rivest(4),
        mlw.MultiLayeredWinnow(3, "3/2"),
        mlw.Hybrid(4, "3/2"),
    ],
    ids=lambda learner: learner.name,
)
def test_the_oracle_equals_brute_force_for_thresholds_and_juntas(learner, near, monkeypatch):
    monkeypatch.setattr(searches, "_BATCH_BITS", 5)  # so that there are two batches
    monkeypatch.delattr("mlw_jax.theory.oracle.first_wrong")
    rng, first, answers = np.random.default_rng(0), jax.device_get(learner.init(N)), []
    for _ in range(100):
        said = predictions(*whole_weights(learner, state := random_state(rng, first)))
        target, labels = near(rng, said)
        verdict, wrong = decide(learner, state, target, N), said != labels
        assert verdict.equivalent == (not wrong.any())
        assert verdict.equivalent or wrong[verdict.counterexample @ 2 ** np.arange(N)[::-1]]
        answers.append(verdict.equivalent)
    assert 0.05 < np.mean(answers) < 0.95


@pytest.mark.parametrize("count", [2, 3, 5])
def test_inequalities_are_solved_just_up_to_their_optimum(count):
    rng = np.random.default_rng(count)
    for _ in range(60):
        rows = rng.integers(-9, 10, (count, N))[:, np.arange(N) % rng.choice([2, 3, 4, N])]  # with ties
        scores = CUBE @ rows.T
        bounds = scores[rng.integers(len(CUBE))] - rng.integers(4, size=count)
        bounds[0] = scores[(scores >= bounds)[:, 1:].all(axis=1), 0].max()
        huge = np.array([10 ** int(power) for power in rng.choice([0, 400], count)], object)
        found, more = (
            solve(rows * huge[:, None], bounds * huge + extra * (np.arange(count) == 0), Effort(10**9))
            for extra in (0, 1)
        )
        assert ((rows @ found >= bounds).all(), more) == (True, None)


def test_a_pattern_is_passed_over_only_if_it_asks_more_of_every_row():
    class Stated(mlw.Perceptron):
        def exact_rows(self, weights, work):
            return weights, 10

    # With x1 the row that says 1 lacks less, but then x7 or x8 makes the row above it fire.
    weights = np.array([[9, 0, 0, 0, 0, 0, 1, 1], [5, 0, 0, 0, 0, 0, 5, 5]])
    verdict = decide(Stated(), weights, mlw.Junta(range(6), [0] * 64), N)
    assert verdict.counterexample[[0, 6, 7]].tolist() == [False, True, True]


@pytest.mark.slow
@pytest.mark.parametrize(
    "target",
    [
        mlw.Threshold.at_least(16, 16),
        mlw.Junta(range(16), np.arange(2**16) == 2**16 - 1),
        mlw.KDecisionList([(dict.fromkeys(range(16), True), 1)]),
    ],
    ids=lambda target: target.name,
)
def test_one_wrong_instance_among_2000_attributes_is_found(target):
    class Exactly(mlw.Perceptron):
        def exact_rows(self, weights, work):
            return weights, 16 * 2000

    weights = np.where(np.arange(2000) < 16, 2000, 1)
    assert decide(Exactly(), weights, target, 2000).equivalent is True
    assert decide(Exactly(), weights, target, 2000, max_work=3000).equivalent is None
    weights[:16] += np.arange(16) != 4
    weights[-1] += 1  # the others now just make up for x5, and only all of them together
    assert np.flatnonzero(~decide(Exactly(), weights, target, 2000).counterexample).tolist() == [4]


@pytest.mark.parametrize("budgets", [0, 1, 2, 3])
def test_the_knapsack_is_exact_at_its_optimum(budgets):
    rng = np.random.default_rng(budgets)
    for _ in range(60):
        values, *costs = rng.integers(1, 30, N) + rng.integers(-1, 3, (1 + budgets, N)) * rng.integers(
            2, size=N
        )
        costs, room = np.reshape(costs, (budgets, N)), rng.integers(10, 90, budgets)
        best = int((CUBE @ values)[(room >= CUBE @ costs.T).all(axis=1)].max())
        knapsack = Knapsack(values.astype(object), costs.astype(object), Effort(10**9))
        found, more = (
            knapsack.choose(np.ones(N, bool), best + extra, room.astype(object)) for extra in (0, 1)
        )
        assert (values @ found, (costs @ found <= room).all(), more) == (best, True, None)


@pytest.mark.slow
def test_the_oracle_says_when_it_reaches_its_limit():
    learner, target = mlw.MultiLayeredWinnow(2), mlw.DecisionList.parse("x1:0 x2:1")
    lesson = teach(learner, target, N)
    assert (lesson.equivalent, teach(learner, target, N, max_mistakes=2).equivalent) == (True, False)
    assert equivalence(learner, lesson.state, target, N, max_work=200).equivalent is None
    drifted = lesson.state._replace(exponents=lesson.state.exponents.at[0, -1].set(-(2**28)))
    assert equivalence(learner, drifted, target, N).equivalent is None
    with pytest.raises(ValueError, match="x must have shape"):
        equivalence(learner, lesson.state, target, N + 1)


@pytest.mark.slow
def test_the_teacher_also_serves_k_lists_and_any_learner():
    target = mlw.KDecisionList.parse("x1 and not x3: 0, x2: 1, x8: 0, else: 1")
    learner = mlw.Expanded(mlw.Rivest(target.depth), k=2)
    lesson = teach(learner, target, N)
    assert mlw.replay(learner, lesson.xs, lesson.ys)[1].all()
    assert lesson.equivalent
    assert np.array_equal(jax.vmap(learner.predict, (None, 0))(lesson.state, CUBE), target(CUBE))


@pytest.mark.slow
def test_wide_halving_and_expanded_states_are_settled_without_listing_the_cube():
    target = mlw.DecisionList.parse("x40:0 x2:1")
    for learner in (mlw.Halving(2), mlw.Expanded(mlw.Rivest(2), 1, negations=False)):
        lesson = teach(learner, target, 40, max_work=10**6)
        assert (lesson.equivalent, lesson.mistakes > 0) == (True, True)
        assert equivalence(learner, lesson.state, mlw.DecisionList.parse("x2:1"), 40).counterexample[39]


def test_the_teacher_stops_when_the_learner_cannot_learn():
    lesson = teach(mlw.Rivest(2), mlw.DecisionList.parse("x1:1 x2:0 x3:1"), N)
    assert lesson.equivalent is False
    assert lesson.mistakes <= 2 * N + 1


def test_a_stored_sweep_with_verdicts_opens_and_lacks_no_run(tmp_path):
    folder = shutil.copytree(FORMATS / "results-1-theory", tmp_path / "results")
    stored, files = mlw.read_results(folder), set(folder.iterdir())
    arguments = mlw.read_sweep(FORMATS / "sweep-1-theory.toml")
    pd.testing.assert_frame_equal(mlw.sweep(**arguments, out=folder), stored)
    assert set(folder.iterdir()) == files


@pytest.mark.slow
def test_a_sweep_adds_verdicts_to_a_stored_folder_that_lacked_them(tmp_path):
    arguments = mlw.read_sweep(FORMATS / "sweep-1-theory.toml")
    stored = mlw.read_results(FORMATS / "results-1-theory")
    folder = shutil.copytree(FORMATS / "results-1-theory", tmp_path / "results")
    pd.testing.assert_frame_equal(mlw.sweep(**arguments, out=folder), stored)
    assert mlw.summarise(stored, "learner").exhausted.tolist() == [
        stored.exhausted[stored.learner == name].sum() for name in ("halving", "rivest", "unknown_depth")
    ]
    assert len(list(folder.iterdir())) == len(list((FORMATS / "results-1-theory").iterdir()))

    setting = mlw.Rivest(2), mlw.Bernoulli(N, 0.2), mlw.DecisionList.parse("x1:0 x2:1")
    assert "equivalent" not in mlw.sweep(*setting, 20, 60, out=tmp_path / "new", curve=True)
    runs = mlw.sweep(*setting, 20, 60, out=tmp_path / "new", equivalent=True)
    states = [mlw.simulate(*setting, seed, 60).state for seed in range(20)]
    expected = [
        (predictions(*whole_weights(None, jax.device_get(s))) == setting[2](CUBE)).all() for s in states
    ]
    assert runs.equivalent.tolist() == expected
    assert 0 < mlw.summarise(runs).equivalent[0] == sum(expected) < 20
    assert mlw.read_results(tmp_path / "new")[["equivalent", "curve_mistakes"]].count().tolist() == [20, 20]
