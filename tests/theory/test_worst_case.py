"""The search for a worst case, against the true worst case of small problems and against `replay`."""

import functools
import itertools
import json
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import mlw_jax as mlw
from mlw_jax.cli import run
from mlw_jax.theory import bounds, teach, worst_case

N, LIST = 5, mlw.DecisionList.parse("x1:0 x2:1")
PAPER = mlw.DecisionList.from_layer_sizes([1, 2, 3, 4])


class Forgetful(NamedTuple):
    """Learns a disjunction, but skips the updates that its seed chooses. It has no float rows."""

    name, conservative = "forgetful", True

    def init(self, n, seed=0):
        return jnp.ones(n, bool), jnp.uint32(seed)

    def predict(self, state, x):
        return (state[0] & x).any().astype(jnp.int32)

    def step(self, state, x, y):
        (members, count), mistake = state, self.predict(state, x) != y
        return (members & ~(x & mistake & (count % 3 == 0)), count + mistake), mistake

    def exact_rows(self, state, work):
        return state[0][None], 1


def confirmed(learner, target, lesson, seed=0):
    state, mistakes = mlw.replay(learner, lesson.xs, target(lesson.xs), seed=seed)
    assert mistakes.all()
    assert np.array_equal(lesson.ys, target(lesson.xs))
    assert all(map(np.array_equal, state, lesson.state))
    return lesson.mistakes


def true_worst_case_of_mlw(target, n):
    """The longest path through the states of Figure 5 at alpha = 2, in plain Python."""
    cube, depth = list(itertools.product([0, 1], repeat=n)), target.depth
    labels = target(np.array(cube)).tolist()

    @functools.cache
    def longest(rows):
        counts = [0]
        for x, y in zip(cube, labels, strict=True):
            fired = next((i for i, row in enumerate(rows) if sum(itertools.compress(row, x)) >= n), depth)
            if (depth - fired) % 2 != y:
                factors = [{fired: 0.5, fired - 1: 2}.get(i, 1) for i in range(depth)]
                after = (
                    tuple(w * factors[i] ** on for w, on in zip(row, x, strict=True))
                    for i, row in enumerate(rows)
                )
                counts.append(1 + longest(tuple(after)))
        return max(counts)

    return longest(((1,) * n,) * depth)


@pytest.mark.slow
def test_it_reaches_the_tight_bound_of_rivest_and_repeats_with_its_seed():
    learner = mlw.Rivest(depth=2)
    lesson, again = (worst_case(learner, LIST, N, rounds=8, seed=3) for _ in range(2))
    assert confirmed(learner, LIST, lesson) == bounds.rivest_tight(N, [1, 1]).value
    assert lesson.equivalent is True
    assert np.array_equal(lesson.xs, again.xs)


@pytest.mark.slow
def test_without_rounds_it_is_teach():
    learner = mlw.Rivest(depth=2)
    assert np.array_equal(worst_case(learner, LIST, N, rounds=0).xs, teach(learner, LIST, N).xs)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_a_users_learner_gets_the_seed(seed):
    target = mlw.DecisionList.parse("x1:1 x2:1")
    lesson = worst_case(Forgetful(), target, N, rounds=4, seed=seed)
    # It updates on every third mistake, and each update drops one of three attributes.
    assert confirmed(Forgetful(), target, lesson, seed) == 7 + -seed % 3


@pytest.mark.slow
def test_a_learner_that_cannot_represent_the_target_stops_at_max_mistakes():
    lesson = worst_case(Forgetful(), LIST, N, max_mistakes=30)
    assert (confirmed(Forgetful(), LIST, lesson), lesson.equivalent) == (30, False)
    stuck = worst_case(mlw.Rivest(depth=2), mlw.DecisionList.parse("x1:1 x2:0 x3:1"), N, max_mistakes=30)
    assert (stuck.mistakes, stuck.equivalent) == (30, False)


@pytest.mark.slow
def test_the_search_itself_stops_at_max_mistakes():
    target = mlw.DecisionList.parse("x1:1 x2:1")
    assert worst_case(Forgetful(), target, N, rounds=0).mistakes < 5
    lesson = worst_case(Forgetful(), target, N, max_mistakes=5)
    assert (confirmed(Forgetful(), target, lesson), lesson.equivalent) == (5, False)


@pytest.mark.slow
@pytest.mark.parametrize("text", ["x1:0 x2:1", "x1:0 x2:1 x3:1"])
def test_it_finds_the_true_worst_case_of_a_small_mlw(text):
    learner, target = mlw.MultiLayeredWinnow(depth=2), mlw.DecisionList.parse(text)
    assert confirmed(learner, target, worst_case(learner, target, 3)) == true_worst_case_of_mlw(target, 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "target"),
    [
        (mlw.Perceptron(), mlw.Threshold.at_least(2, 3)),
        (mlw.PNorm(3), mlw.Junta([0, 1], [0, 1, 1, 1])),
        (mlw.BalancedWinnow(strict=True), LIST),
        (mlw.OccamList(2, buffer=8), LIST),
        (mlw.UnknownDepth(2), LIST),
    ],
    ids=lambda part: part.name,
)
def test_it_forces_at_least_what_teach_does(learner, target):
    lesson = worst_case(learner, target, N, rounds=4, max_mistakes=300)
    assert mlw.replay(learner, lesson.xs, target(lesson.xs))[1].all()
    assert lesson.mistakes >= teach(learner, target, N, max_mistakes=300).mistakes > 0


@pytest.mark.slow
@pytest.mark.parametrize(("learner", "least"), [(mlw.MultiLayeredWinnow(4), 920), (mlw.Hybrid(4), 400)])
def test_it_beats_figure_8_and_teach_on_the_papers_list(learner, least):
    lesson = worst_case(learner, PAPER, 20)
    assert least <= confirmed(learner, PAPER, lesson) <= learner.mistake_bound(20, PAPER)


@pytest.mark.slow
def test_the_command_prints_and_saves_a_sequence_that_replays(tmp_path, capsys):
    words = ["adversary", "--layer-sizes", "1,1", "--n", "5", "--learner", "rivest", "--rounds", "8"]
    assert run([*words, "--json", "--save", str(tmp_path / "worst.csv")]) == 0
    expected = {"learner": "rivest", "depth": 2, "mistakes": 7, "bound": 10, "equivalent": True}
    assert json.loads(capsys.readouterr().out).items() >= expected.items()
    rows = pd.read_csv(tmp_path / "worst.csv")
    assert mlw.replay(mlw.Rivest(2), rows.drop(columns="y"), rows.y)[1].tolist() == [True] * 7
    assert run(words) == 0
    assert capsys.readouterr().out == "Learner: rivest (depth 2)\nMistakes: 7\nUpper bound: 10\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--learner halving", "halving has none"),
        ("--learner hybrid --n 2001", "n must be"),
        ("--learner hybrid --n 1", "x2"),
        ("--learner hybrid --n 2000 --depth 100", "100,000"),
        ("--learner hybrid --rounds -1", "rounds must be"),
        ("--learner hybrid --seed -1", "seed must be"),
        ("--learner hybrid --max-mistakes 1e7", "max_mistakes must be"),
        ("--learner hybrid --save missing/worst.csv", "--save cannot write"),
        ("--learner hybrid --plot worst.png", "--plot draws only"),
        ("--learner hybird", "Did you mean 'hybrid'"),
        ("--seed 0", "give --learner too"),
    ],
)
def test_bad_input_is_refused_with_its_cause(words, cause, capsys):
    assert run(["adversary", "--layer-sizes", "1,1", *words.split()]) == 2
    assert cause in capsys.readouterr().err
