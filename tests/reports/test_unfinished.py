"""A report on an unfinished sweep says what is missing, and gives no verdict where anything is."""

import io
import re

import pandas as pd
import pytest
from matplotlib.figure import Figure

import mlw_jax as mlw
from mlw_jax.reports.summaries import where
from mlw_jax.sweeps import results
from mlw_jax.sweeps.store import Store
from tests.reports.test_identity import arrow, stored

pytestmark = pytest.mark.filterwarnings("ignore:in .* groups", "ignore:The sweep is unfinished")
ALPHAS, WIDTHS = [2.0, 4.0, 8.0], [10, 20, 40]


def record(folder, rows=None, alphas=ALPHAS, **changes):
    spec = {
        "learners": [{"learner": "winnow", "alpha": alpha} for alpha in alphas],
        "environments": [{"environment": "bernoulli", "n": n, "p": 0.1, "noise": 0.0} for n in WIDTHS],
        "targets": [{"target": "x1:1 x2:1", "target_r": 2, "target_depth": 1}],
        "horizons": [{"max_trials": 900}],
    }
    Store(folder).record({"spec": spec | {"seeds": 6, "engine": ["auto"]} | changes})
    if rows is not None:
        Store(folder).add(results.concatenate([arrow(rows)]), {})
    return folder


def missing(runs, **asked):
    table = mlw.summarise(runs, **asked)
    return table.missing.tolist() if "missing" in table else None


@pytest.fixture
def rows():
    return stored(alpha=ALPHAS, n=WIDTHS)


@pytest.fixture
def folder(tmp_path, rows):
    """At n = 20 one rate lacks two runs, and at n = 40 another lacks all."""
    return record(tmp_path, rows.query("not (n == 20 and alpha == 4 and seed > 3 or n == 40 and alpha == 8)"))


def test_a_summary_counts_what_each_group_lacks(folder):
    with pytest.warns(RuntimeWarning, match="8 runs are missing"):
        table = mlw.summarise(folder)
    lacking = table[table.missing > 0]
    assert lacking[["alpha", "n", "runs", "missing"]].to_numpy().tolist() == [[4, 20, 4, 2], [8, 40, 0, 6]]
    assert table.low.isna().equals(table.missing > 0)
    assert (missing(folder, by="n"), missing(folder, by=[])) == ([0, 2, 6], [8])


@pytest.mark.parametrize(
    ("format", "asked"),
    [
        ("text", {"bound": True}),
        ("markdown", {"of": "trials"}),
        ("latex", {"against": {"alpha": 2}}),
        ("text", {"fit": "n"}),
        ("markdown", {"best": "alpha"}),
        ("latex", {"pivot": "n"}),
    ],
)
def test_every_table_says_so(folder, format, asked):
    runs = mlw.read_results(folder)
    assert "8 runs are missing" in mlw.report(runs, format, **asked)
    assert "missing" in mlw.report(runs, "csv", **asked).splitlines()[0]


def test_only_complete_groups_get_a_verdict(folder):
    for runs in (folder, mlw.read_results(folder)):
        assert mlw.best(runs, "alpha").alpha.notna().tolist() == [True, False, False]
        assert mlw.fit_growth(runs, "n").better.notna().tolist() == [True, False, False]
        assert mlw.contrast(runs, {"alpha": 2}).ratio_low.notna().tolist() == [True, False, True, True, True]
        flags = pd.read_csv(io.StringIO(mlw.report(runs, "csv", pivot="n"))).filter(like="best")
        assert flags.sum().tolist() == [1, 0, 0]


def test_every_figure_says_so(tmp_path, rows):
    rows = rows.assign(
        trials=2, curve_trials=[[1, 2]] * len(rows), curve_mistakes=[[0, m] for m in rows.mistakes]
    )
    record(tmp_path, rows.iloc[1:])
    for plot, axes in ((mlw.plot_mistakes, ["n"]), (mlw.plot_heatmap, ["n", "alpha"]), (mlw.plot_curves, [])):
        ax = plot(tmp_path, *axes, ax=Figure().subplots())
        assert re.search(r"unfinished.*\(1 with", ax.texts[-1].get_text())


@pytest.mark.parametrize(
    ("condition", "expected"),
    [("n=10", None), ("n=20", [0, 2, 0]), ("n=40", [0, 0, 6]), ("alpha=2", None), ("alpha=8", [0, 0, 6])],
)
def test_a_selection_keeps_what_is_missing_from_it(folder, condition, expected):
    runs = mlw.read_results(folder)
    assert missing(where(runs, [condition])) == expected
    assert missing(runs.query(condition.replace("=", "=="))) == expected


def test_the_command_says_so_and_seeds_that_are_complete_can_be_selected(folder, command):
    done = command("report", folder, "--where", "n=20", "--best", "alpha")
    assert "2 runs are missing (2 with alpha = 4)" in done.stdout
    done = command("report", folder, "--where", "n=20", "--where", "seed=0,1,2,3")
    assert (done.returncode, "missing" in done.stdout + done.stderr) == (0, False)


def test_a_value_without_any_run_is_not_charged_to_the_others(tmp_path, rows):
    record(tmp_path, rows.query("alpha == 2 and n == 10"))
    assert missing(tmp_path) == [0] + [6] * 8
    assert mlw.best(tmp_path, "alpha").missing.tolist() == [12]


def test_sweeps_that_overlap_count_a_run_once(tmp_path, rows):
    record(tmp_path, rows.query("seed < 2"), seeds=4)
    record(tmp_path, seeds=[1, 3, 5], alphas=[2.0])
    record(tmp_path, seeds=3)
    assert missing(tmp_path, by="alpha") == [9, 6, 6]


def test_runs_of_another_engine_or_release_do_not_fill_a_gap(tmp_path, rows):
    record(tmp_path / "a", rows, engine=["block"])
    assert missing(tmp_path / "a") is None
    record(tmp_path / "a", rows.iloc[1:].assign(engine="leap"))
    assert missing(tmp_path / "a", by=[])[1] == 1

    record(tmp_path / "b", rows)
    record(tmp_path / "b", rows.iloc[1:].assign(behaviour_version=2))
    assert missing(tmp_path / "b", by=[]) == [0, 1]


def test_a_measure_that_was_asked_for_later_is_missing_only_from_its_own_reports(tmp_path, rows):
    record(tmp_path, rows)
    record(tmp_path, rows.iloc[2:].assign(**{"measure:alive": 1.0}), measures=["alive"])
    assert missing(tmp_path) is None
    with pytest.warns(UserWarning, match="have no alive"):
        assert missing(tmp_path, by=[], of="alive") == [2]


def test_fifty_million_runs_are_counted_and_not_listed(tmp_path, rows):
    targets = [{"target": f"x1:1 x{k}:1", "target_r": 2, "target_depth": 1} for k in range(2, 5002)]
    record(tmp_path, rows.query("seed == 0"), [2.0 + k for k in range(3333)], targets=targets, seeds=1)
    assert missing(tmp_path, by=[]) == [3333 * 3 * 5000 - 9]
    assert "49,994,991 runs are missing" in mlw.report(tmp_path)


@pytest.mark.slow
def test_shards_of_a_real_sweep_add_up(tmp_path):
    learners = [mlw.Rivest("target"), mlw.Rivest(2)]
    environments = [mlw.Bernoulli(6, 0.3), mlw.Bernoulli(6, 0.3, attribute_noise=0.1)]
    targets = [mlw.DecisionList.parse(text) for text in ("x1:1 x2:1", "x1:0 x2:1")]
    for shard, expected in enumerate([[12], None]):
        mlw.sweep(
            learners, environments, targets, 4, trials=20, engine="scan", out=tmp_path, shard=(shard, 2)
        )
        assert missing(tmp_path, by=[]) == expected
