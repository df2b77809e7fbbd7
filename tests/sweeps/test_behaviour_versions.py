"""An environment may have a behaviour version of its own, which parts its runs from older ones alone."""

import pyarrow as pa
import pytest
from matplotlib.figure import Figure

import mlw_jax as mlw
from mlw_jax.engines.choice import BEHAVIOUR_VERSION, ENGINES, ENVIRONMENT_VERSIONS, behaviour_version
from mlw_jax.sweeps import local, rechecks
from mlw_jax.sweeps.behaviours import Doubt
from mlw_jax.sweeps.checkpoints import Checkpoints
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.plan import Plan
from mlw_jax.sweeps.running import Sweep
from mlw_jax.sweeps.store import Store

pytestmark = pytest.mark.filterwarnings("error:The sweep is unfinished", "ignore:in .* groups")

RESAMPLES, SEEDS = [1, 16, 32, 256], 4
TARGET = mlw.DecisionList.parse("x1:1 x2:1")
MACHINE = local.Local().machine()


def plan(resamples=RESAMPLES, engine="block"):
    walks = [mlw.HypercubeWalk(256, 0.5, resample) for resample in resamples]
    learners = [mlw.Winnow(2), mlw.Winnow(4)]
    return Plan(Grid(learners, walks, TARGET, SEEDS, 100, 1000, engine))


@pytest.fixture
def old_plan(monkeypatch):
    """As a release made it in which no walk had a version."""
    with monkeypatch.context() as patch:
        patch.setattr(mlw.HypercubeWalk, "behaviour_version", 0)
        return plan()


def rows_of(plan):
    """With made-up outcomes, so that nothing is compiled."""
    [tickets] = plan.wanted.nonzero()
    outcomes = {"ticket": tickets, "mistakes": 10 + tickets**2 % 13}
    alike = {"last_mistake": 50, "trials": 150, "censored": False, "undecided": 0}
    return plan.grid.rows(pa.table(outcomes | {name: [cell] * len(tickets) for name, cell in alike.items()}))


def store(folder, plan, rows=None):
    Store(folder).record({"spec": plan.grid.spec(), **MACHINE})
    Store(folder).add(rows_of(plan) if rows is None else rows, MACHINE)
    return folder


def versions(rows):
    return set(zip(rows["resample"].to_pylist(), rows["behaviour_version"].to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("n", "resample", "version"),
    [(256, 16, 1), (256, 17, 5), (256, 32, 5), (256, 33, 1), (135, 17, 1), (4000, 256, 5), (4000, 257, 1)],
)
def test_only_walks_with_another_stream_have_version_5(n, resample, version):
    walk = mlw.HypercubeWalk(n, 0.5, resample)
    assert [behaviour_version(engine, walk) for engine in ("scan", "block")] == [version] * 2
    assert walk.behaviour_version in (0, *ENVIRONMENT_VERSIONS)


def test_other_environments_have_their_engines_version_and_a_header_has_the_highest():
    assert [behaviour_version(engine, mlw.Bernoulli(256, 0.5)) for engine in ENGINES] == [1, 1, 4]
    assert MACHINE["behaviour_version"] == BEHAVIOUR_VERSION == 5


@pytest.mark.parametrize("engine", ["scan", "block"])
def test_each_row_has_the_version_of_its_walk(engine):
    assert versions(rows_of(plan(engine=engine))) == {(1, 1), (16, 1), (32, 5), (256, 1)}


def test_only_the_old_rows_of_such_a_walk_are_computed_again_and_they_stay(tmp_path, old_plan):
    store(tmp_path, old_plan)
    work = Sweep(plan(), tmp_path)
    work.take_stock()
    [missing] = work.plan.missing.nonzero()
    assert len(missing) == 2 * SEEDS
    assert versions(work.plan.grid.rows(pa.table({"ticket": missing}))) == {(32, 5)}

    store(tmp_path, plan([32]))
    assert work.frame().groupby("resample").behaviour_version.agg(set).tolist() == [{1}, {1}, {5}, {1}]
    assert len(mlw.read_results(tmp_path)) == 5 * 2 * SEEDS


def test_only_the_old_checkpoints_of_such_a_walk_are_passed_over_and_they_stay(tmp_path, old_plan):
    [tickets] = old_plan.wanted.nonzero()
    lane = [tickets]
    old = Checkpoints(tmp_path, old_plan, MACHINE, [])
    old.keep(dict.fromkeys(tickets.tolist(), lane))
    old.write()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    present = Checkpoints(tmp_path, plan(), MACHINE, [])
    resumed = present.plan.grid.rows(pa.table({"ticket": list(present.earlier([tickets]))}))
    assert versions(resumed) == {(1, 1), (16, 1), (256, 1)}
    present.forget(tickets)
    left = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert len(left) == 2 * SEEDS
    assert left.items() <= before.items()


@pytest.mark.parametrize("resamples", [[1, 32], [2]], ids=["on the grid", "off the grid"])
def test_only_rows_of_the_present_version_are_rechecked(old_plan, resamples):
    grid = plan(resamples).grid
    stored = pa.concat_tables([rows_of(old_plan), rows_of(plan([32]))])
    rows, _ = rechecks._in_doubt(Doubt("learner", "winnow", [0, 1], True), grid, stored)
    assert versions(rows) == {(1, 1), (16, 1), (32, 5), (256, 1)}


def test_a_version_that_follows_from_the_walk_splits_no_report(tmp_path):
    runs = mlw.read_results(store(tmp_path, plan()))
    tables = [
        mlw.summarise(runs),
        mlw.summarise(runs, by="alpha"),
        mlw.contrast(runs, against={"resample": 1}),
    ]
    assert [len(table) for table in tables] == [8, 2, 6]
    assert not any({"behaviour_version", "missing"} & set(table) for table in tables[:2])
    assert tables[2].baseline_runs.tolist() == [SEEDS] * 6
    for asked in ({"pivot": "resample"}, {"fit": "resample"}, {"best": "resample"}):
        assert "version" not in mlw.report(runs, **asked)
    ax = mlw.plot_mistakes(runs, "resample", ax=Figure().subplots())
    assert len(ax.get_legend().get_texts()) == 2


def test_two_versions_of_one_walk_are_kept_apart(tmp_path, old_plan):
    store(store(tmp_path, old_plan), plan(), rows_of(plan([32])))
    for by in (None, "resample"):
        summary = mlw.summarise(tmp_path, by)
        assert "missing" not in summary
        assert set(summary.behaviour_version[summary["resample"] == 32]) == {1, 5}
        assert summary.runs.nunique() == 1
    changed = mlw.read_results(tmp_path).query("resample == 32")
    assert mlw.contrast(changed, against={"behaviour_version": 1}).paired.tolist() == [False] * 2


def test_an_unfinished_sweep_of_two_versions_lacks_just_its_missing_runs(tmp_path):
    rows = rows_of(plan())
    store(tmp_path, plan(), rows.filter(rows["seed"].to_numpy() > 0))
    with pytest.warns(RuntimeWarning, match=" 8 runs are missing"):
        assert mlw.summarise(tmp_path).missing.tolist() == [1] * 8


def test_old_rows_do_not_fill_the_gaps_of_the_new(tmp_path, old_plan):
    store(store(tmp_path, old_plan), plan(), rows_of(plan([32])).slice(1))
    with pytest.warns(RuntimeWarning, match=" 1 runs are missing"):
        summary = mlw.summarise(tmp_path, "resample")
    assert summary.query("missing > 0")[["resample", "behaviour_version"]].to_numpy().tolist() == [[32, 5]]
