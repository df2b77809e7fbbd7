"""`zip` and `depth = "target"` plan the runs that the same values give when they are written out."""

import itertools
import json

import jax
import numpy as np
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import mlw_jax as mlw
from mlw_jax import Bernoulli, DecisionList, Hybrid, Rivest, Threshold
from mlw_jax._core.pytrees import take
from mlw_jax.learners.depths import suited_to
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.plan import Plan
from mlw_jax.sweeps.spec import read_grid
from tests.sweeps.test_sweep import SMALL, contents, sweep

DEPTHS = {"x1:1 x2:1 x3:1": 1, "x1:1 x2:0 x3:1": 3, "x1:0 x2:1 x3:1": 2, "x1:0 x2:1": 2, "x1:0": 1}
TARGETS = list(map(DecisionList.parse, DEPTHS))
SECTIONS = {
    "learners": 'name = "rivest"',
    "environments": 'name = "bernoulli"\nn = 8\np = 0.5',
    "targets": 'text = "x1:1"',
}


def grid(learners, targets=TARGETS, seeds=2):
    return Grid(learners, Bernoulli(8, 0.5), targets, seeds, 100, 5000, "scan")


def tickets(plan):
    return np.concatenate([some for group in plan.groups for some in plan.missing_tickets(group)])


def rows(plan):
    return plan.grid.rows(pa.table({"ticket": tickets(plan)}))


def runs(plan):
    return sorted(json.dumps(row) for row in rows(plan).to_pylist())


@pytest.fixture
def file(tmp_path):
    def file(top="", **sections):
        tables = (f"[[{name}]]\n{text}" for name, text in (SECTIONS | sections).items())
        (tmp_path / "spec.toml").write_text("\n".join([top, *tables]))
        return tmp_path / "spec.toml"

    return file


@pytest.mark.parametrize(
    "kind",
    [
        Rivest,
        mlw.OccamList,
        lambda d: mlw.MultiLayeredWinnow(d, 3, floor=2),
        lambda d: mlw.Expanded(Hybrid(d)),
    ],
)
def test_each_target_meets_the_learner_of_its_own_depth(kind):
    one_by_one = (Plan(grid(kind(depth), DecisionList.parse(text))) for text, depth in DEPTHS.items())
    plan = Plan(grid(kind("target")))
    assert runs(plan) == sorted(run for one in one_by_one for run in runs(one))
    assert len(plan.wanted) == len(Plan(grid(kind(1))).wanted)


def test_a_mix_plans_each_run_once_and_gives_it_the_parts_that_its_row_names():
    plan = Plan(grid([Hybrid("target", 2), Hybrid(2, 2), Hybrid("Target", 2), Hybrid("target", 3)]))
    expected = {(2, 2, text) for text in DEPTHS} | {(d, a, t) for t, d in DEPTHS.items() for a in (2, 3)}
    found = [(row["depth"], row["alpha"], row["target"]) for row in rows(plan).to_pylist()]
    assert sorted(found) == sorted([*expected] * 2)
    assert plan.wanted.sum() == len(found)
    for group in plan.groups:
        [some] = group.tickets()
        for place, row in enumerate(plan.grid.rows(pa.table({"ticket": some})).to_pylist()):
            job = take(group.jobs(some), place)
            assert job.learner == Hybrid(row["depth"], row["alpha"])
            assert (job.target.text, job.seed) == (row["target"], row["seed"])
    assert [one["depth"] for one in plan.grid.spec()["learners"]] == [2, "target", "target"]


def test_shards_divide_only_the_wanted_runs():
    linked = grid(Rivest("target"), seeds=3)
    shards = [runs(Plan(linked, (i, 4))) for i in range(4)]
    assert list(map(len, shards)) == [4, 4, 4, 3]
    assert sorted(itertools.chain(*shards)) == runs(Plan(linked))


def test_a_stored_run_of_another_depth_stands_for_none():
    stored, linked = rows(Plan(grid([Rivest(depth) for depth in (1, 2, 3, 4)]))), grid(Rivest("target"))
    found = linked.tickets(stored)
    assert (found >= 0).tolist() == [row["depth"] == DEPTHS[row["target"]] for row in stored.to_pylist()]
    assert linked.rows(pa.table({"ticket": found[found >= 0]})) == stored.filter(found >= 0)


def test_a_folder_of_explicit_depths_resumes(tmp_path):
    sweep(out=tmp_path, targets=SMALL["targets"])
    before = contents(tmp_path)
    deep = {"targets": SMALL["targets"][0], "out": tmp_path}
    assert_frame_equal(sweep(**deep, learners=Rivest("target")), sweep(**deep))
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("target", "depth"),
    [
        (mlw.Shifting(["x1:1", "x1:0 x2:1", "x3:1"], 10), 2),
        (mlw.KDecisionList.parse("x1 and x2: 0, x3: 1"), 2),
    ],
)
def test_other_kinds_of_list_have_a_depth(target, depth):
    assert suited_to(target, mlw.Expanded(Rivest("target"), 2)) == mlw.Expanded(Rivest(depth), 2)


@pytest.mark.slow
def test_simulate_and_rollout_take_the_targets_depth():
    problem = Bernoulli(8, 0.5), TARGETS[3]
    assert mlw.simulate(Rivest("target"), *problem, trials=50) == mlw.simulate(Rivest(2), *problem, trials=50)
    assert mlw.rollout(Rivest("target"), *problem, trials=5)[0].eliminated.shape == (2, 8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: grid(Rivest("target"), Threshold.at_least(1, 2)), "a threshold target has no depth"),
        (lambda: mlw.replay(Hybrid("target"), [[1]], [1]), "only sweep, simulate and rollout"),
        (lambda: mlw.OccamList("target").init(3), "only sweep, simulate and rollout"),
        (lambda: Rivest("target").predict(Rivest(2).init(1), [1]), "only sweep, simulate and rollout"),
        (lambda: Hybrid("target").mistake_bound(8, TARGETS[0]), "only sweep, simulate and rollout"),
        (lambda: jax.jit(lambda t: mlw.rollout(Rivest("target"), Bernoulli(8, 1), t))(TARGETS[0]), "traced"),
        (lambda: grid(Rivest), "learner must be an instance"),
        (lambda: Rivest("targets"), 'depth must be a whole number or "target"'),
    ],
)
def test_a_depth_that_cannot_be_filled_in_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    ("section", "table", "parts"),
    [
        (
            "environments",
            'name = "bernoulli"\nn = [8, 9]\np = [0.5, 0.1]\nnoise = [0, 0.2]\nZIP = ["N", "p"]',
            [Bernoulli(n, p, noise) for n, p in [(8, 0.5), (9, 0.1)] for noise in (0, 0.2)],
        ),
        (
            "learners",
            'name = ["mlw", "hybrid"]\nalpha = [2, 3]\ndepth = [1, "target"]\nexpand = [1, 2]\n'
            'zip = [["name", "alpha"], ["depth", "expand"]]',
            [
                mlw.Expanded(kind(depth, alpha), k)
                for kind, alpha in [(mlw.MultiLayeredWinnow, 2), (Hybrid, 3)]
                for depth, k in [(1, 1), ("target", 2)]
            ],
        ),
        (
            "targets",
            'name = "threshold"\nweights = [[2, 1], [3]]\nthreshold = [2, 1]\nzip = ["weights", "threshold"]',
            [Threshold([2, 1], 2), Threshold([3], 1)],
        ),
    ],
    ids=["beside an axis", "names and two groups", "lists"],
)
def test_zip_makes_lists_one_axis(file, section, table, parts):
    assert mlw.read_sweep(file(**{section: table}))[section] == parts


def test_zip_links_random_targets(file, monkeypatch):
    monkeypatch.setattr(DecisionList, "random", lambda n, r, depth, seed: DecisionList([r, seed], [0, 1]))
    targets = mlw.read_sweep(file(targets='random = [2, 1]\nr = [5, 6]\ndepth = 2\nzip = ["random", "r"]'))
    assert [target.attributes.tolist() for target in targets["targets"]] == [[5, 0], [5, 1], [6, 0]]


def test_zip_at_the_top_links_patience_with_max_trials(file):
    path = file('seeds = 1\npatience = [10, 20]\nmax_trials = [50, 90]\nzip = ["max_trials", "patience"]')
    for one in (read_grid(path), Grid(**mlw.read_sweep(path))):
        assert [(row["patience"], row["max_trials"]) for row in rows(Plan(one)).to_pylist()] == [
            (10, 50),
            (20, 90),
        ]


@pytest.mark.parametrize(
    ("top", "keys", "message"),
    [
        ("", 'p = [0.1]\nzip = ["n", "p"]', "line 8, .*one length, but n has 2 and p has 1"),
        ("", 'p = 0.1\nzip = ["n", "p"]', "line 7, .*p, which is not a list"),
        ("", 'p = []\nzip = ["n", "p"]', "line 7, .*p is an empty list"),
        ("", 'p = [0.1, 7]\nzip = ["n", "p"]', "line 7, .*p must be between"),
        ("", 'p = [0.1, 1]\nzip = ["n", "pp"]', "line 8, .*Did you mean 'p'"),
        ("", 'p = [0.1, 1]\nzip = ["n", "n"]', "line 8, .*names n twice"),
        ("", 'p = [0.1, 1]\nzip = "n"', "line 8, .*two keys or more"),
        ("", 'p = [0.1, 1]\nzipp = ["n", "p"]', "line 8, .*Did you mean 'zip'"),
        ('zip = ["n", "p"]', "p = [0.1, 1]", "line 1: zip links the keys beside it"),
        ('zip = ["seeds", "trials"]\nseeds = [1]\ntrials = [1]', "p = 1", "line 1: zip can only be"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_mistake_in_zip_is_refused_with_its_place(file, top, keys, message):
    with pytest.raises(ValueError, match=rf"spec\.toml.*{message}"):
        mlw.read_sweep(file(top, environments=f'name = "bernoulli"\nn = [8, 9]\n{keys}'))
