"""A sweep's rows are those of `simulate`, and its folder remembers them."""

import errno
import functools
import json
import shutil
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import mlw_jax as mlw
from mlw_jax.engines.choice import ENGINES
from mlw_jax.engines.runtime.batching import Batching, run_bytes
from mlw_jax.sweeps import local
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.parameters import of_part
from mlw_jax.sweeps.plan import Plan
from tests import FORMATS
from tests.engines.test_engines import Counter, Perceptron

TARGETS = [mlw.DecisionList.parse("x3:0 x1:1"), mlw.DecisionList.parse("x2:1 x5:1")]
SMALL = {
    "learners": mlw.Rivest(2),
    "environments": [mlw.Bernoulli(8, 0.1), mlw.Bernoulli(8, 0.5)],
    "targets": TARGETS,
    "seeds": 4,
    "patience": 100,
    "max_trials": 5000,
}


def sweep(**changes):
    return mlw.sweep(**SMALL | changes)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def computed(monkeypatch):
    """The tickets of the runs that are really played."""
    tickets, compute = [], local.compute

    def spy(*arguments):
        for report in compute(*arguments):
            tickets.extend(report.outcomes["ticket"].to_pylist())
            yield report

    monkeypatch.setattr(local, "compute", spy)
    return tickets


@pytest.mark.slow
def test_each_row_is_the_run_that_simulate_gives():
    learners = [mlw.Winnow(1.1), mlw.Rivest(2), mlw.Winnow("4/3")]
    environments = [mlw.Bernoulli(8, 0.1), mlw.Bernoulli(8, 0.3, noise=0.1)]
    frame = mlw.sweep(learners, environments, TARGETS, [2**32 - 1, 3], patience=[20, 1200], max_trials=1500)
    assert len(frame) == 3 * 2 * 2 * 2 * 2
    assert (set(frame.alpha.dropna()), set(frame.p)) == ({1.1, 4 / 3}, {0.1, 0.3})
    assert (set(frame.engine), set(frame.censored)) == ({"scan", "block"}, {False, True})
    for row in frame.itertuples():
        learner = mlw.Winnow(row.alpha) if row.learner == "winnow" else mlw.Rivest(row.depth)
        environment, target = mlw.Bernoulli(row.n, row.p, row.noise), mlw.DecisionList.parse(row.target)
        run = mlw.simulate(learner, environment, target, row.seed, row.patience, row.max_trials)
        for name in ("mistakes", "last_mistake", "trials", "censored", "undecided", "engine"):
            assert getattr(row, name) == getattr(run, name)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["scan", "block"])
def test_a_curve_is_the_running_count_of_rollout(engine):
    frame = sweep(engine=engine, curve=True, max_trials=[100, 150])
    assert_frame_equal(frame.iloc[:, :-2], sweep(engine=engine, max_trials=[100, 150]))
    for row in frame.itertuples():
        target = mlw.DecisionList.parse(row.target)
        _, flags = mlw.rollout(mlw.Rivest(2), mlw.Bernoulli(8, row.p), target, row.seed, 150)
        assert row.curve_trials[:7].tolist() == [1, 2, 3, 4, 6, 7, 10]
        assert row.curve_trials[-2] < row.curve_trials[-1] == row.trials
        assert row.curve_mistakes.tolist() == np.cumsum(flags)[row.curve_trials - 1].tolist()


@pytest.mark.slow
def test_a_leaping_curve_is_what_the_run_had_made_if_cut_short_there():
    setting = {"environments": mlw.Bernoulli(8, 1e-6), "targets": TARGETS[0], "seeds": 1, "engine": "leap"}
    [row] = sweep(**setting, patience=10**15, max_trials=10**15, curve=True).itertuples()
    cut = sweep(**setting, patience=10**15, max_trials=row.curve_trials, curve=True)
    assert row.curve_mistakes.tolist() == cut.mistakes.tolist()
    assert cut.mistakes.nunique() > 4


def test_only_sizes_and_engines_need_programs_of_their_own():
    learners = [mlw.Hybrid(depth, 1 + k / 7) for depth in (3, 4) for k in range(1, 30)]
    environments = [mlw.Bernoulli(8, p, noise) for p in (0.1, 0.2, 1) for noise in (0, 0.1, 0.2)]
    plan = Plan(Grid(learners, environments, TARGETS, 5, [10**5, 10**6], 10**7, "auto"))
    assert sorted(group.engine for group in plan.groups) == ["leap", "leap", "scan", "scan"]
    assert plan.missing.sum() == 58 * 9 * 2 * 5 * 2


@pytest.mark.slow
def test_batches_shrink_to_the_memory_budget_and_give_the_same_rows():
    [group] = Plan(Grid(**SMALL, engine="scan")).groups
    one_run = run_bytes(ENGINES["scan"], group.example)
    batching = Batching.of(ENGINES["scan"], group.example, 16, 2.5 * one_run)
    assert batching.lanes == 2 < Batching.of(ENGINES["scan"], group.example, 16, 1e9).lanes
    assert_frame_equal(sweep(engine="scan", memory=2.5 * one_run / 1e9), sweep(engine="scan"))


def test_running_again_computes_only_what_is_missing(tmp_path, computed):
    first = sweep(out=tmp_path)
    before = contents(tmp_path)
    assert_frame_equal(sweep(out=tmp_path, targets=TARGETS[::-1] * 2), first)
    assert (len(computed), contents(tmp_path)) == (16, before)

    grown = {"seeds": 6, "environments": [mlw.Bernoulli(8, p) for p in (0.3, 0.5, 0.1)]}
    frame = sweep(out=tmp_path, **grown)
    assert len(computed) == len(frame) == 36
    assert_frame_equal(frame, sweep(**grown))
    assert_frame_equal(frame, mlw.read_results(tmp_path))
    assert_frame_equal(sweep(out=tmp_path), first)


@pytest.mark.parametrize(
    "change",
    [
        {"patience": 101},
        {"max_trials": 999},
        {"engine": "block"},
        {"seeds": range(4, 8)},
        {"environments": [mlw.Bernoulli(8, p, 0.001) for p in (0.1, 0.5)]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_every_parameter_is_part_of_a_runs_identity(change, tmp_path, computed):
    sweep(out=tmp_path)
    assert len(sweep(out=tmp_path, **change)) == 16
    assert len(mlw.read_results(tmp_path)) == len(computed) == 32


def test_runs_of_another_behaviour_version_are_kept_but_not_reused(tmp_path, computed, monkeypatch):
    sweep(out=tmp_path)
    for engine in ENGINES.values():
        monkeypatch.setattr(engine, "behaviour_version", 1000)
    assert set(sweep(out=tmp_path).behaviour_version) == {1000}
    assert len(mlw.read_results(tmp_path)) == len(computed) == 32


@pytest.mark.slow
def test_curves_can_be_asked_for_later(tmp_path, computed):
    plain = sweep(out=tmp_path)
    with_curves = sweep(out=tmp_path, curve=True)
    assert_frame_equal(mlw.read_results(tmp_path), with_curves)
    assert_frame_equal(sweep(out=tmp_path), plain)
    assert len(computed) == 32


def test_shards_split_the_grid_evenly(computed):
    sizes = [len(sweep(shard=(i, 3), engine=["scan", "block"])) for i in range(3)]
    assert (sizes, len(computed), len(set(computed))) == ([11, 11, 10], 32, 32)
    assert sweep(shard=(99, 100)).empty


@pytest.mark.slow
def test_a_users_learner_and_environment_get_columns_of_their_own(tmp_path, computed):
    class Seeded(NamedTuple):
        seed: int
        n = 8
        init, step = Counter.init, Counter.step

    sweep(out=tmp_path)
    own = {"learners": [Perceptron(0.25), Perceptron(0.5)], "environments": Seeded(7), "out": tmp_path}
    frame = sweep(**own)
    assert frame.groupby(["learner", "rate", "environment", "environment_seed"]).size().to_dict() == {
        ("perceptron", rate, "Seeded", 7): 8 for rate in (0.25, 0.5)
    }
    assert_frame_equal(sweep(**own), frame)
    assert "rate" not in sweep(out=tmp_path)
    assert len(mlw.read_results(tmp_path)) == len(computed) == 32


@pytest.mark.slow
def test_pyarrow_and_duckdb_read_a_folder_without_us(tmp_path):
    duckdb = pytest.importorskip("duckdb")
    sweep(out=tmp_path)
    sweep(out=tmp_path, learners=mlw.Winnow(), curve=True)
    ours = mlw.read_results(tmp_path).groupby("learner").mistakes.sum()
    query = f"select learner, sum(mistakes) from '{tmp_path}/*.parquet' group by learner"
    assert dict(duckdb.sql(query).fetchall()) == ours.to_dict()
    assert pq.read_table(tmp_path).to_pandas().groupby("learner").mistakes.sum().to_dict() == ours.to_dict()

    manifest = json.loads((tmp_path / "_manifest.json").read_text())
    assert manifest["format_version"] == 1
    assert [entry["spec"]["learners"] for entry in manifest["sweeps"]] == [
        [{"learner": "rivest", "depth": 2}],
        [{"learner": "winnow", "alpha": 2}],
    ]
    assert all(entry["device"] and entry["versions"]["jax"] for entry in manifest["sweeps"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:]],
    ids=["emptied", "cut", "one bit"],
)
def test_a_damaged_part_is_named_and_computed_again(damage, tmp_path, computed):
    sweep(out=tmp_path, seeds=1)
    part = next(tmp_path.glob("*.parquet"))
    lost, whole = len(pq.read_table(part)), sweep(out=tmp_path)
    part.write_bytes(damage(part.read_bytes()))
    with pytest.warns(RuntimeWarning, match=part.name):
        assert len(mlw.read_results(tmp_path)) == 16 - lost
    with pytest.warns(RuntimeWarning, match=part.name):
        assert_frame_equal(sweep(out=tmp_path), whole)
    assert len(computed) == 16 + lost
    assert len(pq.read_table(tmp_path)) == 16


def test_a_full_disk_leaves_the_folder_readable(tmp_path, monkeypatch):
    first = sweep(out=tmp_path, seeds=2)
    before = contents(tmp_path)

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        with pytest.raises(OSError, match="No space left"):
            sweep(out=tmp_path)
    assert contents(tmp_path) == before
    assert_frame_equal(mlw.read_results(tmp_path), first)
    assert_frame_equal(sweep(out=tmp_path), sweep())


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("thesis.tex", "", "not a results folder"),
        ("data.parquet", "", "not a results folder"),
        ("_manifest.json", "[1]", "not a results folder"),
        ("_manifest.json", '{"format": "mlw-jax results", "format_version": 2}', "format version 2"),
        ("_manifest.json", '{"format": "mlw-j', "damaged"),
    ],
)
def test_a_folder_that_we_cannot_vouch_for_is_refused_untouched(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    for call in (lambda: sweep(out=tmp_path), lambda: mlw.read_results(tmp_path)):
        with pytest.raises(ValueError, match=message):
            call()
    assert contents(tmp_path) == {name: text.encode()}


def test_parts_copied_from_several_folders_make_one(tmp_path):
    (tmp_path / "both").mkdir()
    for i in range(2):
        sweep(out=tmp_path / str(i), shard=(i, 2))
        for part in (tmp_path / str(i)).glob("*.parquet"):
            shutil.copy(part, tmp_path / "both")
    assert_frame_equal(mlw.read_results(tmp_path / "both"), sweep())


def test_a_folder_and_a_sweep_file_of_format_1_still_open(tmp_path, computed):
    folder = shutil.copytree(FORMATS / "results-1", tmp_path / "results")
    frame = mlw.read_results(folder)
    expected = pd.read_csv(FORMATS / "results-1.csv")
    assert frame[expected.columns].to_csv(index=False) == (FORMATS / "results-1.csv").read_text()
    assert [curve[-1] for curve in frame.curve_mistakes] == expected.mistakes.tolist()
    assert_frame_equal(mlw.sweep(**mlw.read_sweep(FORMATS / "sweep-1.toml"), out=folder), frame)
    assert not computed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learners": []}, "learners is an empty list"),
        ({"learners": "mlw"}, "learner cannot be a str"),
        ({"learners": [Perceptron(), type("Other", (Perceptron,), {})()]}, "same name and parameters"),
        ({"targets": mlw.DecisionList.parse("x9:1")}, "target uses x9"),
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": [1, -1]}, "each of seeds"),
        ({"seeds": 20_000_000}, "80,000,000 runs, and the limit is 50,000,000"),
        ({"seeds": range(10**12)}, "seeds has over"),
        ({"environments": [mlw.Bernoulli(n, 0.5) for n in range(8, 10_009)]}, "10,001 programs"),
        ({"engine": "leap", "environments": mlw.Bernoulli(8, 0.5, 0, 0.1)}, "engine 'leap' does not apply"),
        ({"environments": mlw.Bernoulli(4_000_000, 0.5), "memory": 0.1}, "one run of Rivest.* needs about"),
        ({"memory": 0}, "memory must be"),
        ({"shard": (2, 2)}, "shard i of 2"),
        ({"client": "tcp://127.0.0.1:1"}, "client cannot be a str"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_sweep_is_refused_before_any_work(change, message, tmp_path):
    with pytest.raises((ValueError, TypeError), match=message):
        sweep(out=tmp_path / "results", **change)
    assert not (tmp_path / "results").exists()


def test_closures_are_told_apart_by_what_they_hold():
    class Ruled(NamedTuple):
        rule: object

    def closure(k):
        return lambda x: x[:k]

    def rules():
        closures = [closure(1), closure(2)]
        partials = [functools.partial(sweep, seeds=k) for k in (1, 2)]
        return [*closures, *partials, lambda x: x + 1, lambda x: x - 1, lambda x, k=np.e: k, sweep]

    once, again = ([of_part("learner", Ruled(rule))["rule"] for rule in rules()] for _ in range(2))
    assert once == again
    assert len(set(once)) == 8
    with pytest.raises(TypeError, match="rule holds an object"):
        of_part("learner", Ruled(object()))


def test_a_folder_opens_with_a_figure_a_renamed_part_and_no_manifest(tmp_path):
    frame = sweep(out=tmp_path)
    (tmp_path / "_manifest.json").rename(tmp_path / "figure.png")
    part = next(tmp_path.glob("*.parquet"))
    part.rename(part.with_stem(f"{part.stem} (1)"))
    assert_frame_equal(mlw.read_results(tmp_path), frame)
