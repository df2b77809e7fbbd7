"""Summaries, their four formats, and their figures."""

import csv
import io
import statistics
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from scipy import stats

import mlw_jax as mlw
from mlw_jax.reports.labels import label
from mlw_jax.reports.summaries import where
from tests import FORMATS

FOLDER = FORMATS / "results-1"


@pytest.fixture
def runs():
    """MLW at two alphas and Rivest, at two widths. One run of one group is censored."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "learner": learner,
            "depth": 4,
            "alpha": alpha,
            "n": n,
            "seed": seed,
            "mistakes": rng.integers(n, 2 * n),
        }
        for learner, alpha in [("mlw", 2.0), ("mlw", 4.0), ("rivest", np.nan)]
        for n in (20, 2000)
        for seed in range(5)
    )
    return frame.assign(
        engine=np.where(frame.n > 20, "leap", "block"), censored=frame.index == 7, undecided=0
    )


@pytest.fixture
def ax():
    return Figure().subplots()


def test_a_summary_agrees_with_the_textbook(runs):
    table = mlw.summarise(runs)
    assert (
        " ".join(table.columns)
        == "learner alpha n runs censored undecided max mean std low high median q10 q90"
        " sampling_unit sampling_units"
    )
    assert table.censored.tolist() == [0, 1, 0, 0, 0, 0]
    for row, values in zip(table.itertuples(), runs.mistakes.to_numpy().reshape(6, 5).tolist(), strict=True):
        interval = stats.ttest_1samp(values, 0).confidence_interval(0.95)
        expected = 5, max(values), statistics.mean(values), statistics.stdev(values), *interval
        assert (row.runs, row.max, row.mean, row.std, row.low, row.high) == pytest.approx(expected)
    assert mlw.summarise(runs, by="learner").runs.tolist() == [20, 10]
    assert mlw.summarise(runs, by=[]).runs.tolist() == [30]


@pytest.mark.parametrize(("format", "mark"), [("text", ">="), ("markdown", "&ge;"), ("latex", r"$\geq$")])
def test_a_censored_group_is_marked_and_explained(runs, format, mark):
    row, note = (line for line in mlw.report(runs, format).splitlines() if mark in line)
    assert f"{mark} {runs.mistakes[5:10].mean():.1f}" in row
    assert "censored" in note
    assert mark not in mlw.report(runs.assign(censored=False), format)


def test_one_run_has_no_spread(runs):
    assert mlw.report(runs.head(1)).splitlines()[1].split() == ["1", "0", "37", "37.0"]


@pytest.mark.parametrize("name", ["=1+1", "@a", "-b", "a_b_ 5% | *c* <i>&amp; [d](e) `f` \\"])
def test_a_name_stays_text_in_csv_and_markdown(runs, name):
    runs = runs.assign(**{name: name})
    heading, row = csv.reader(io.StringIO(mlw.report(runs, "csv", by=name)))
    assert heading[0] == row[0] == "'" * (name[0] in "=@-") + name

    tokens = MarkdownIt().enable("table").parse(mlw.report(runs, "markdown", by=name))
    cells = [[(child.type, child.content) for child in token.children] for token in tokens if token.children]
    assert cells[0] == cells[7] == [("text", name)]


def test_a_name_stays_text_in_latex(runs):
    text = mlw.report(runs.assign(my_name=r"[a_b] 5% | & \x{~}"), "latex", by="my_name")
    assert r"my\_name" in text
    assert r"{[}a\_b{]} 5\% \textbar{} \& \textbackslash{}x\{\textasciitilde{}\} &" in text


def test_a_plot_has_a_line_a_group_and_marks_the_censored_mean(runs, ax):
    assert mlw.plot_mistakes(runs, "n", ax=ax) is ax
    means = runs.mistakes.to_numpy().reshape(3, 2, 5).mean(axis=2)
    assert [line.get_ydata().tolist() for line in ax.lines] == means.tolist()
    assert ax.collections[1].get_offsets().tolist() == [[2000, means[0, 1]]]
    assert [text.get_text() for text in ax.get_legend().texts] == [
        *("mlw, alpha = 2", "mlw, alpha = 4", "rivest", "lower bound (censored runs)")
    ]
    assert ax.get_xscale() == "log"


def test_a_learner_without_the_parameter_is_a_level(runs, ax):
    mlw.plot_mistakes(runs.query("n == 20"), ax=ax)
    assert ax.get_xlabel() == "alpha"
    assert list(ax.lines[1].get_ydata()) == [runs.mistakes[20:25].mean()] * 2


def test_names_that_look_like_mathematics_can_be_drawn(runs, ax):
    mlw.plot_mistakes(runs.replace({"mlw": r"$\nonsense$"}), "learner", ax=ax).figure.savefig(io.BytesIO())
    assert len(ax.get_xticklabels()) == 2


def test_a_heat_map_shows_means_and_refuses_to_mix_groups(runs, ax):
    with pytest.raises(ValueError, match="mix several values of learner"):
        mlw.plot_heatmap(runs, "n", "alpha")
    mlw.plot_heatmap(runs.query("learner == 'mlw'"), "n", "alpha", ax=ax)
    assert (
        ax.images[0].get_array().tolist() == runs.mistakes[:20].to_numpy().reshape(2, 2, 5).mean(2).tolist()
    )
    assert [text.get_text()[0] == "≥" for text in ax.texts] == [False, True, False, False]


def test_a_mean_curve_holds_each_run_at_its_last_count(ax):
    runs = pd.DataFrame(
        {"trials": [3, 5], "censored": [True, False], "curve_mistakes": [[1, 1, 2], [0, 1, 2, 3, 4]]}
    )
    mlw.plot_curves(runs, ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[1, 0.5], [2, 1], [3, 2], [4, 2.5], [5, 3]]
    assert ax.collections[1].get_offsets()[:, 0].tolist() == [3, 4, 5]
    with pytest.raises(ValueError, match="no learning curve"):
        mlw.plot_curves(runs.drop(columns="curve_mistakes"))


def in_a_process(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "mlw_jax", "report", *arguments], capture_output=True, text=True
    )


@pytest.mark.slow
def test_the_command_prints_the_report_and_draws_the_figure(tmp_path):
    options = [
        "--format",
        "LaTeX",
        "--by",
        "beta, target_r",
        "--where",
        "Learner=Balanced",
        "--where",
        "seed=0,7",
    ]
    done = in_a_process(FOLDER, *options, "--curves", "--plot", tmp_path / "figure.pdf")
    runs = mlw.read_results(FOLDER).query("learner == 'balanced'")
    assert done.stdout == mlw.report(runs, "latex", by=["beta", "target_r"]) + "\n"
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["no/such/folder"], "holds no results"),
        ([FOLDER, "--by", "lerner"], "Did you mean 'learner'"),
        ([FOLDER, "--where", "n=9"], "no run has n = 9"),
        ([FOLDER, "--x", "n"], "need --plot"),
    ],
)
def test_the_command_refuses_in_one_line(command, arguments, message):
    done = command("report", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_a_blank_parameter_is_a_value_and_an_added_column_is_not(runs):
    assert len(mlw.summarise(runs.replace({"alpha": {4.0: np.nan}}))) == 6
    table = mlw.summarise(runs.assign(rate=runs.mistakes / runs.n).reset_index(), of="rate")
    assert table.runs.tolist() == [5] * 6
    assert table["mean"].between(1, 2).all()


def test_long_targets_get_short_names_that_differ_and_can_be_selected():
    targets = [mlw.DecisionList.from_layer_sizes([9, k]) for k in (1, 2)]
    targets += [mlw.DecisionList.random(100, 100, 4, seed) for seed in (1, 2)]
    runs = pd.DataFrame({"target": [t.text for t in targets], "alpha": 1.5, "mistakes": 1, "censored": False})
    names = [line.split("  ")[0] for line in mlw.report(runs).splitlines()[1:5]]
    assert {"layers 9+1", "layers 9+2"} < set(names)
    assert [len(where(runs, [f"target={name}", "alpha=3/2"])) for name in set(names)] == [1] * 4


def test_a_heat_map_pools_on_request(runs, ax):
    mlw.plot_heatmap(runs, "n", "learner", by=["n", "learner"], ax=ax)
    assert ax.images[0].get_array()[0, 0] == runs.query("learner == 'mlw' and n == 20").mistakes.mean()


def test_the_legend_of_forty_lines_fits_in_the_figure():
    runs = pd.DataFrame({"alpha": np.arange(80) // 2, "n": [1, 2] * 40, "mistakes": 1, "censored": False})
    ax = mlw.plot_mistakes(runs, "n")
    ax.figure.draw_without_rendering()
    assert ax.figure.bbox.count_contains(ax.get_legend().get_window_extent().corners()) == 4


def test_a_behaviour_version_parts_groups_only_within_one_engine():
    runs = pd.DataFrame({"learner": ["a", "b"], "engine": ["scan", "leap"], "behaviour_version": [1, 2]})
    runs = runs.assign(seed=0, mistakes=3, censored=False, undecided=0)
    assert "behaviour_version" not in mlw.summarise(runs)
    assert mlw.summarise(pd.concat([runs, runs.assign(behaviour_version=3)])).runs.tolist() == [1] * 4


def test_where_selects_values_that_hold_commas():
    texts = [mlw.KDecisionList([({0: True, 1: False}, 1), ({2: True}, y)] * 3).text for y in (0, 1)]
    runs = pd.DataFrame({"target": [*texts, "x1:1"], "start": ["(0, 1)", "0", "(0, 1), b"]})

    def selected(condition):
        return where(runs, [condition]).index.tolist()

    assert "," in texts[0]
    assert selected(f"target={texts[0]}") == [0]
    assert selected(f"target=x1:1, {texts[1].upper()} ,{texts[0]}") == [0, 1, 2]
    assert selected(f"target={label(texts[1], 'target')}") == [1]
    assert selected("start=0,(0, 1)") == [0, 1]
    assert selected("start=(0, 1), b") == [2]
    with pytest.raises(ValueError, match="no run has start = 1"):
        selected("start=0,1")
