"""Parts that hold parts, in columns, folders, sweep files, `--set`, reports and saved models."""

import io
import shutil
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats

import mlw_jax as mlw
from mlw_jax import registry
from mlw_jax._core.nesting import is_part
from mlw_jax.cli.learners import named_learner
from mlw_jax.sweeps import results
from mlw_jax.sweeps.parameters import from_row, of_part
from mlw_jax.sweeps.store import Store
from tests import FORMATS

COINS, TARGET = mlw.Bernoulli(20, 0.1), mlw.DecisionList.parse("x1:1")
REST = """
[[environments]]
name = "bernoulli"
n = 20
p = 0.1

[[targets]]
text = "x1:1"
"""
TASTERS = """
seeds = 3
trials = 200

[[learners]]
name = "apple_taster"
explore = [0.01, 0.1]
learner = { name = "mlw", alpha = [2, 4] }
"""


@mlw.register
class Pair(NamedTuple):
    """It does what its `first` does."""

    first: mlw.protocols.Learner
    second: mlw.protocols.Learner | None = None
    name, conservative = "pair", True

    def init(self, n, seed=0):
        return self.first.init(n, seed)

    def predict(self, state, x):
        return self.first.predict(state, x)

    def step(self, state, x, y):
        return self.first.step(state, x, y)

    def mistake_bound(self, n, target):
        return self.first.mistake_bound(n, target)


@mlw.register
class Not(NamedTuple):
    inner: mlw.protocols.Target
    name = "not"

    def __call__(self, x):
        return 1 - self.inner(x)


def read(tmp_path, text):
    (tmp_path / "sweep.toml").write_text(text)
    return mlw.read_sweep(tmp_path / "sweep.toml")


@pytest.mark.parametrize(
    ("learner", "cells"),
    [
        (Pair(mlw.Winnow(3)), {"first": "winnow", "second": None, "alpha": 3}),
        (
            Pair(mlw.Winnow(3), mlw.Hybrid(2, 4)),
            {"first": "winnow", "second": "hybrid", "first_alpha": 3, "second_alpha": 4, "depth": 2},
        ),
        (
            Pair(mlw.Rivest(1), mlw.AppleTaster(mlw.Winnow(3), 0.5)),
            {"first": "rivest", "second": "apple_taster", "learner_learner": "winnow"}
            | {"depth": 1, "explore": 0.5, "alpha": 3},
        ),
        (
            Pair(mlw.Expanded(mlw.Winnow(3), 2)),
            {"first": "expanded", "second": None, "learner_learner": "winnow"}
            | {"k": 2, "negations": True, "alpha": 3},
        ),
        (
            Pair(Pair(mlw.Winnow(3)), mlw.Rivest(2)),
            {"first": "pair", "second": "rivest", "first_first": "winnow", "first_second": None}
            | {"alpha": 3, "depth": 2},
        ),
    ],
)
def test_inner_parameters_have_their_usual_columns_unless_two_collide(learner, cells):
    row = of_part("learner", learner)
    assert row == {"learner": "pair"} | cells
    assert from_row("learner", Pair, row | of_part("environment", COINS)) == learner


def test_different_nests_never_share_a_row():
    plain, floored = mlw.Winnow(), mlw.Winnow(floor=2)
    nests = [
        Pair(plain, floored),
        Pair(floored, plain),
        Pair(plain, (plain, floored)),
        Pair(plain, (floored, plain)),
        Pair(mlw.Rivest(2)),
        Pair(mlw.Rivest(3)),
        Pair(mlw.Expanded(plain, 2), mlw.Rivest(1)),
        Pair(plain, mlw.Expanded(mlw.Rivest(1), 2)),
        mlw.Expanded(Pair(plain, mlw.Rivest(1)), 2),
        mlw.Expanded(mlw.AppleTaster(plain)),
        mlw.AppleTaster(mlw.Expanded(plain)),
    ]
    assert len({frozenset(of_part("learner", one).items()) for one in nests}) == len(nests)


def test_a_part_in_another_role_leaves_the_usual_columns_to_the_runs_own():
    row = of_part("learner", Pair(mlw.Rivest(2), COINS))
    assert (row["second"], row["second_n"], row["second_p"]) == ("bernoulli", 20, 0.1)


def test_expanded_keeps_the_columns_of_the_learner_within():
    cells = {"learner": "rivest", "depth": 2, "expand": 2, "negations": True}
    assert of_part("learner", mlw.Expanded(mlw.Rivest(2), k=2)) == cells


def test_a_shifting_target_tells_apart_what_its_targets_hold():
    inner = TARGET, mlw.DecisionList.parse("x2:1")
    assert mlw.Shifting(list(map(Not, inner)), 5).text.split(" | ") == [
        "not(inner=x1:1, r=1, depth=1)",
        "not(inner=x2:1, r=1, depth=1)",
        "every 5",
    ]


def test_tables_within_a_sweep_file_have_axes_of_their_own(tmp_path):
    found = read(
        tmp_path,
        """
        [[learners]]
        name = "pair"
        first = ["winnow", { name = "rivest", depth = [1, 2], expand = 2 }]
        [learners.second]
        name = "expanded"
        learner = { name = "hybrid", depth = [2, 3], alpha = [4, 5], zip = ["depth", "alpha"] }

        [[environments]]
        name = "hardest"
        tries = 4
        environment = { name = "bernoulli", n = [20, 30], p = 0.1 }

        [[targets]]
        name = "shifting"
        every = 9
        targets = ["x1:1", { name = "not", inner = ["x2:1", { layer_sizes = [1] }] }]
        """,
    )
    firsts = [mlw.Winnow(), *(mlw.Expanded(mlw.Rivest(depth), 2) for depth in (1, 2))]
    seconds = [mlw.Expanded(mlw.Hybrid(*pair)) for pair in ((2, 4), (3, 5))]
    assert found["learners"] == [Pair(first, second) for first in firsts for second in seconds]
    assert found["environments"] == [mlw.Hardest(mlw.Bernoulli(n, 0.1), 4) for n in (20, 30)]
    lasts = mlw.DecisionList.parse("x2:1"), mlw.DecisionList.from_layer_sizes([1])
    assert found["targets"] == [mlw.Shifting([TARGET, Not(last)], 9) for last in lasts]


@pytest.mark.parametrize(
    ("inner", "message"),
    [
        ('{ name = "mlw", alpah = 2 }', r"line 3, \[\[learners]] table 1, in learner: unknown key 'alpah'"),
        ('{ name = "mlw", alpha = 0.5 }', "^[^:]*line 3[^:]*in learner: alpha must"),
        ('{ name = "bernoulli" }', "unknown learner 'bernoulli'"),
        ("{ alpha = 2 }", "in learner: name is missing"),
        ('"winow"', "unknown learner 'winow'"),
    ],
)
def test_an_error_within_is_given_its_place(tmp_path, inner, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, f'[[learners]]\nname = "apple_taster"\nlearner = {inner}\n{REST}')


@pytest.mark.slow
def test_a_sweep_resumes_and_reports_by_inner_and_outer_parameters(tmp_path):
    arguments = read(tmp_path, TASTERS + REST)
    runs = mlw.sweep(**arguments, out=tmp_path / "runs")
    parts = sorted((tmp_path / "runs").iterdir())
    pd.testing.assert_frame_equal(mlw.sweep(**arguments, out=tmp_path / "runs"), runs)
    assert sorted((tmp_path / "runs").iterdir()) == parts

    summary = mlw.summarise(tmp_path / "runs")
    assert summary[["alpha", "explore", "runs"]].to_numpy().tolist() == [
        [alpha, explore, 3] for alpha in (2, 4) for explore in (0.01, 0.1)
    ]
    last = mlw.AppleTaster(mlw.MultiLayeredWinnow(alpha=4), 0.1)
    assert runs.mistakes.iloc[-1] == mlw.simulate(last, COINS, TARGET, seed=2, trials=200).mistakes


@pytest.mark.slow
def test_a_users_nest_keeps_its_groups_and_its_bound_through_csv():
    learners = [Pair(mlw.Winnow(alpha), mlw.Winnow(2)) for alpha in (2, 4)]
    runs = mlw.sweep(learners, COINS, TARGET, seeds=3, trials=200)
    table = mlw.summarise(pd.read_csv(io.StringIO(runs.to_csv(index=False))), bound=True)
    assert table.first_alpha.tolist() == [2, 4]
    assert list(map(float, table.bound)) == [float(one.mistake_bound(20, TARGET)) for one in learners]


@pytest.mark.slow
def test_a_folder_takes_another_inner_part_and_refuses_an_edited_holder(tmp_path, monkeypatch):
    def sweep(learner):
        return mlw.sweep(learner, COINS, TARGET, seeds=3, trials=200, out=tmp_path)

    sweep(Pair(mlw.Winnow(), mlw.Winnow()))
    sweep(Pair(mlw.Rivest(1)))
    assert len(mlw.read_results(tmp_path)) == 6
    monkeypatch.setattr(Pair, "step", lambda self, state, x, y: (state, self.predict(state, x) != y))
    with pytest.raises(ValueError, match="'pair' has changed"):
        sweep(Pair(mlw.Hybrid(1)))


def test_rows_that_show_an_inner_part_as_a_digest_are_not_computed_again(tmp_path):
    [row] = pq.read_table(FORMATS / "results-1").slice(0, 1).to_pylist()
    rows = pa.Table.from_pylist([row | {"learner": "pair", "first": "0123456789abcdef"}])
    Store(tmp_path).add(results.concatenate([rows]), {"versions": {"mlw-jax": "0.2.0"}})
    with pytest.raises(ValueError, match="did not record the parameters of the part within it"):
        mlw.sweep(Pair(mlw.Winnow()), COINS, TARGET, seeds=3, trials=200, out=tmp_path)
    assert mlw.read_results(tmp_path)["first"].tolist() == ["0123456789abcdef"]


def test_reports_know_the_defaults_and_the_kinds_of_inner_parts():
    learners = [mlw.AppleTaster(mlw.Winnow()), mlw.AppleTaster(mlw.Rivest(3))]
    environments = [mlw.Hardest(mlw.Bernoulli(8, 0.3, attribute_noise=chance)) for chance in (0, 0.25)]
    runs = pd.DataFrame(
        of_part("learner", learner)
        | of_part("environment", environment)
        | {"seed": seed, "mistakes": 10 * place + seed**2 * (1 + place), "censored": False}
        for place, learner in enumerate(learners)
        for environment in environments
        for seed in range(3)
    )
    table = mlw.contrast(runs, against={"learner_learner": "winnow"})
    assert table.attribute_noise.tolist() == [0, 0.25]
    assert table.difference.tolist() == pytest.approx([10 + 5 / 3] * 2)


def test_a_text_or_a_callable_is_not_taken_for_a_part():
    class Plain(NamedTuple):
        loss: object = None

    assert registry.build(Plain, loss="logistic") == Plain("logistic")
    assert not is_part(stats.norm)


def test_the_samples_of_this_release_open_and_resume(tmp_path):
    folder = shutil.copytree(FORMATS / "results-1-nested", tmp_path / "results")
    runs = mlw.sweep(**mlw.read_sweep(FORMATS / "sweep-1-nested.toml"), out=folder)
    assert runs.mistakes.tolist() == [118, 159, 242, 248]
    assert len(list(folder.iterdir())) == 2
    model = mlw.data.Model.load(FORMATS / "model-3-nested.npz")
    assert (model.learner, model.mistakes) == (mlw.AppleTaster(mlw.Winnow("3/2"), 0.5), 9)
    assert model.learner.learner.weights(model.state.own).tolist() == [1.5, 1, 1.5]


def test_set_reaches_the_learners_within(capsys):
    words = ["first=apple_taster", "learner=mlw", "explore=1/4", "second=winnow", "second.alpha=5"]
    learner = named_learner("pair", {"alpha": "3", "depth": 2, "beta": "1/2"}, words)
    assert learner == Pair(mlw.AppleTaster(mlw.MultiLayeredWinnow(2, 3), 0.25), mlw.Winnow(5))
    assert capsys.readouterr().err.splitlines() == ["mlw: warning: pair has no use for --beta"]
    with pytest.raises(ValueError, match="unknown key 'alpah'"):
        named_learner("apple_taster", {}, ["learner=mlw", "alpah=2"])
    with pytest.raises(TypeError, match="AppleTaster needs a setting for its learner"):
        named_learner("apple_taster", {}, [])


@pytest.mark.slow
def test_a_saved_model_keeps_the_learners_within(tmp_path):
    xs = np.random.default_rng(0).random((40, 4)) < 0.5
    learner = Pair(mlw.AppleTaster(mlw.Expanded(mlw.Rivest(2), 2), 0.3), (mlw.Winnow("4/3"), mlw.Rivest(1)))
    model, _ = mlw.data.learn(learner, xs, xs[:, 0])
    model.save(tmp_path / "model.npz")
    again = mlw.data.Model.load(tmp_path / "model.npz")
    assert again.learner == learner
    assert again.predict(xs).tolist() == model.predict(xs).tolist()
