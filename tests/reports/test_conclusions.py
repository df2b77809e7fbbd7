"""Contrasts, fits, choices and pivots: against SciPy's textbook cases, in every format, and on bad input."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy import stats

import mlw_jax as mlw
from tests import FORMATS

pytestmark = pytest.mark.filterwarnings("ignore:in .* groups")


def table(law, **axes):
    runs = pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
    return runs.assign(mistakes=law(runs) + np.random.default_rng(0).normal(size=len(runs)), censored=False)


@pytest.fixture
def runs():
    def law(runs):
        return np.where(runs.learner == "mlw", 50 * np.log(runs.n), 20 * runs.n**0.5)

    return table(law, learner=["mlw", "rivest"], n=[10, 100, 1000, 10000], engine=["scan"], seed=range(6))


def test_pooled_targets_weigh_the_same_and_the_report_says_so():
    runs = table(lambda runs: 100 * runs.target, target=[1, 2, 6], seed=range(12)).iloc[5:]
    means, row = runs.groupby("target").mistakes.mean(), mlw.summarise(runs, by=[]).iloc[0]
    expected = means.mean(), *stats.ttest_1samp(means, 0).confidence_interval()
    assert (row["mean"], row.low, row.high) == pytest.approx(expected, rel=1e-3)  # seeds may add a little
    assert (row.sampling_unit, row.sampling_units) == ("target", 3)
    assert "the target is the unit" in mlw.report(runs, by=[])
    assert "the target is the unit" not in mlw.report(runs)


@pytest.mark.parametrize(
    ("engine", "against", "paired"),
    [("block", {"learner": "mlw"}, True), ("leap", {"learner": "mlw"}, False), ("scan", {"n": 10}, False)],
)
def test_a_difference_is_paired_only_on_shared_instances(runs, engine, against, paired):
    runs = runs.query("n == 10" if "learner" in against else "learner == 'mlw' and n <= 100")
    theirs, ours = runs.mistakes.to_numpy().reshape(2, 6)
    test = stats.ttest_rel(ours, theirs) if paired else stats.ttest_ind(ours, theirs, equal_var=False)
    (row,) = mlw.contrast(runs.assign(engine=engine).sample(frac=1, random_state=0), against).itertuples()
    assert (row.difference_low, row.difference_high) == pytest.approx(test.confidence_interval())
    assert (row.paired, row.ratio) == (paired, pytest.approx(ours.mean() / theirs.mean()))


def test_a_baseline_may_lack_a_parameter_but_must_be_one_group():
    runs = table(lambda runs: 10 * runs.alpha, learner=["mlw"], alpha=[2, 4], seed=range(3))
    runs = pd.concat([runs, runs.head(3).assign(learner="rivest", alpha=np.nan)])
    assert mlw.contrast(runs, {"learner": "rivest"}).ratio.round().tolist() == [1, 2]
    assert mlw.contrast(runs, {"learner": "mlw", "alpha": 4}).ratio.round(1).tolist() == [0.5, 0.5]
    with pytest.raises(ValueError, match="several values of alpha"):
        mlw.contrast(runs, {"learner": "mlw"})
    with pytest.warns(RuntimeWarning, match="no baseline"):
        assert mlw.contrast(runs, {"alpha": 2}).ratio.isna().tolist() == [False, True]


def test_censored_runs_are_marked_in_the_direction_of_their_bias(runs):
    runs["censored"] = np.where(runs.learner == "mlw", runs.n.isin([100, 1000]), runs.n.isin([10, 1000]))
    rows = mlw.report(runs, against={"learner": "mlw"}).splitlines()[1:5]
    marks = [[word for word in row.split() if word in (">=", "<=", "?")] for row in rows]
    assert marks == [[">="] * 3, [">=", "<=", "<="], [">=", ">=", "?", "?"], []]
    assert mlw.report(runs, fit="n").splitlines()[2].count("?") == 2
    assert ">=" in mlw.report(runs, best="n").splitlines()[2]
    assert mlw.best(runs, "n").note.str.contains("censored").tolist() == [False, True]


def test_a_slope_has_the_interval_of_the_seeds_own_slopes(runs):
    fits = mlw.fit_growth(runs, "n")
    slopes = np.polyfit(np.log(runs.n.unique()), runs.mistakes[:24].to_numpy().reshape(4, 6), 1)[0]
    assert (fits.slope_low[0], fits.slope_high[0]) == pytest.approx(
        stats.ttest_1samp(slopes, 0).confidence_interval()
    )
    assert fits.better.tolist() == ["logarithm", "power"]
    assert (fits.factor[1], fits.exponent[1]) == pytest.approx((20, 0.5), rel=0.01)


def test_a_bend_fits_neither_law():
    runs = table(lambda runs: 100 + (runs.n - 30) ** 2, n=[10, 20, 40, 80], seed=range(5))
    with pytest.warns(RuntimeWarning, match="neither law fits"):
        assert "Neither law fits" in mlw.report(runs, fit="n")


def test_a_linked_parameter_follows_the_axis_and_one_named_as_a_finding_is_kept(runs):
    runs.insert(2, "p", 1 / runs.n)
    assert mlw.fit_growth(runs, "n").points.tolist() == [4, 4]
    assert mlw.contrast(runs, {"n": 10}).ratio.notna().all()
    renamed = mlw.fit_growth(runs.rename(columns={"learner": "exponent"}), "n")
    assert renamed.by_exponent.tolist() == ["mlw", "rivest"]


def test_the_best_is_chosen_without_the_seeds_that_report_it():
    runs = table(
        lambda runs: np.where(runs.seed % 2, 10, -10) * runs.alpha + 100, alpha=[1, 2], seed=range(6)
    )
    (row,) = mlw.best(runs, "alpha").itertuples()
    assert (row.contenders[0], row.mean) == ("1", pytest.approx(runs.mistakes[0:6:2].mean()))


def test_one_seed_gives_a_message_and_no_interval(runs):
    one = runs.query("seed == 0")
    for found in (mlw.contrast(one, {"learner": "mlw"}), mlw.fit_growth(one, "n")):
        assert found.filter(regex="_low|_high|_p$").isna().all(axis=None)
        assert (found.note == "an interval needs 2 seeds").all()
    assert len(mlw.report(one).splitlines()) == 1 + len(one)  # programs read each line as a row


def test_kaplan_and_meiers_median_by_hand():
    """The shares that go on are 4/5 after 1, 8/15 after 3, and 4/15 after 4."""
    runs = pd.DataFrame({"trials": [1, 2, 3, 4, 5], "censored": [False, True, False, False, True]})
    row = mlw.summarise(runs, by=[], of="trials").iloc[0]
    assert (row["median"], row.km_median, np.isnan(row.km_low)) == (3, 4, True)
    assert "not reached" in mlw.report(runs.assign(censored=runs.trials > 1), by=[], of="trials")


@pytest.mark.parametrize(
    ("query", "asked", "message"),
    [
        ("n > 0", {"against": {"learner": "winnow"}}, "holds mlw, rivest"),
        ("n > 0", {"against": {"lerner": "mlw"}}, "choices are learner, n"),
        ("n == 10", {"against": {"n": 10}}, "nothing to contrast"),
        ("n > 0", {"fit": "learner"}, "column of numbers"),
        ("n < 1000", {"fit": "n"}, "needs 3 positive values of n"),
        ("seed < 2", {"best": "n"}, "needs 3 seeds"),
        ("n == 10", {"best": "n"}, "needs 2 values of n"),
        ("n > 0", {"pivot": "m"}, "unknown column"),
        ("n > 0", {"fit": "n", "best": "n"}, "give one of them"),
    ],
)
def test_what_cannot_be_concluded_is_refused(runs, query, asked, message):
    with pytest.raises(ValueError, match=message):
        mlw.report(runs.query(query), **asked)


def test_a_pivot_marks_the_best_learner_of_each_setting(runs):
    runs = runs.query("n < 10000 or learner == 'mlw'")
    means = runs.groupby(["learner", "n"]).mistakes.mean()
    winners = [f"{means[cell]:.1f}" for cell in [("mlw", 1000), ("rivest", 10), ("rivest", 100)]]
    for format, bold in [("text", "*{}"), ("markdown", "**{}**"), ("latex", r"\textbf{{{}}}")]:
        words = mlw.report(runs, format, pivot="n").split()
        assert [mean for mean in means.map("{:.1f}".format) if bold.format(mean) in words] == winners
    read = pd.read_csv(io.StringIO(mlw.report(runs, "csv", pivot="n")))
    assert read["n = 100: mean"].tolist() == pytest.approx(means[:, 100].tolist())
    assert read["n = 10000: mean"].isna().tolist() == [False, True]


@pytest.mark.parametrize("asked", ["against", "fit", "best", "pivot"])
def test_a_name_stays_text_in_headings_and_footnotes(runs, asked):
    name = "=<i>$a_b$*c*"
    runs, asked = runs.rename(columns={"n": name}), {asked: {name: 10} if asked == "against" else name}
    assert "$a" not in mlw.report(runs, "latex", **asked).replace(r"\$", "")
    page = MarkdownIt().enable("table").render(mlw.report(runs, "markdown", **asked))
    assert "&lt;i&gt;$a_b$*c*" in page
    assert "<i>" not in page
    assert not any(key[0] == "=" for key in pd.read_csv(io.StringIO(mlw.report(runs, "csv", **asked))))


@pytest.mark.parametrize(
    ("options", "asked"),
    [
        (
            ["--against", "Learner=balanced", "--by", "learner"],
            {"against": {"learner": "balanced"}, "by": "learner"},
        ),
        (["--pivot", "Learner"], {"pivot": "learner"}),
    ],
)
def test_the_command_prints_what_the_function_gives(command, options, asked):
    folder = FORMATS / "results-1"
    done = command("report", folder, "--format", "latex", *options)
    assert done.stdout == mlw.report(folder, "latex", **asked) + "\n"


def test_crossed_targets_and_seeds_each_count_with_their_own_degrees_of_freedom():
    runs = table(lambda runs: runs.target + 2 * runs.seed, target=range(5), seed=range(4))
    cells = runs.mistakes.to_numpy().reshape(5, 4)
    rest = cells - cells.mean(0) - cells.mean(1)[:, None] + cells.mean()
    terms = np.array([cells.mean(1).var(ddof=1) / 5, cells.mean(0).var(ddof=1) / 4, -(rest**2).sum() / 240])
    terms[0] *= (1 + stats.skew(cells.mean(1)) ** 2 / 5) ** 2
    reach = np.sqrt(stats.t.ppf(0.975, [4, 3, 4]) ** 2 @ terms)
    row = mlw.summarise(runs, by=[]).iloc[0]
    assert (row.low, row.high) == pytest.approx((cells.mean() - reach, cells.mean() + reach))


def test_one_shared_seed_gives_no_interval():
    runs = table(lambda runs: runs.n + 50, n=[1, 2, 4], target=range(4), seed=[0])
    with pytest.warns(RuntimeWarning, match="share one seed"):
        assert "share one seed" in mlw.report(runs, by="n")
    for asked in ({}, {"against": {"n": 1}}, {"fit": "n"}, {"best": "n"}):
        with warnings.catch_warnings(action="ignore"):
            assert "share one seed" in mlw.report(runs, by=[], **asked)
            found = pd.read_csv(io.StringIO(mlw.report(runs, "csv", by=[], **asked)))
        assert found.filter(regex="low|high").isna().all(axis=None)
    assert "too few seeds to split" in mlw.best(runs, "n", by=[]).note[0]


def test_runs_that_are_all_alike_and_means_of_errors_give_no_interval(runs):
    assert mlw.summarise(runs.assign(mistakes=0.1)).low.isna().all()
    runs = runs.assign(error=1 / runs.mistakes)
    for asked in ({}, {"against": {"n": 10}}, {"fit": "n"}, {"best": "n"}):
        found = pd.read_csv(io.StringIO(mlw.report(runs, "csv", of="error", **asked)))
        assert found.filter(regex="low|high|better").isna().all(axis=None)


def test_a_users_targets_differ_in_their_parameters():
    runs = table(
        lambda runs: runs.target_k, learner=["a"], target=["mine"], target_k=[1, 3, 7], seed=range(4)
    )
    row = mlw.summarise(runs.assign(target_added=runs.seed), by="learner").iloc[0]
    assert (row.sampling_unit, row.sampling_units) == ("target", 3)


def test_a_baseline_is_never_from_another_environment():
    runs = table(lambda runs: 50, learner=["mlw", "mine"], p=[0.05, 0.5, np.nan], seed=range(3))
    runs.insert(1, "environment", np.where(runs.p.isna(), "cube", "bernoulli"))
    runs.insert(1, "my_rate", np.where(runs.learner == "mine", runs.p.fillna(1) + 1, np.nan))
    by = ["my_rate", "environment", "p"]
    found = mlw.contrast(runs.query("learner == 'mine' or p != 0.5"), {"learner": "mlw"}, by)
    assert found.note.tolist() == ["", "no baseline is like it", ""]


def test_a_lower_bound_is_not_the_best_of_a_pivot(runs):
    text = mlw.report(runs.assign(censored=runs.learner == "rivest"), "csv", pivot="n")
    flags = pd.read_csv(io.StringIO(text)).filter(like="best")
    assert flags.to_numpy().tolist() == [[False, False, True, True], [False] * 4]


def test_a_flag_is_summarised_as_a_share(runs):
    text = mlw.report(runs.assign(censored=runs.seed < 3), "csv", pivot="n", of="censored")
    assert pd.read_csv(io.StringIO(text))["n = 10: mean"].tolist() == [0.5, 0.5]


@pytest.mark.parametrize("asked", [{"against": {"n": 10}}, {"fit": "n"}, {"best": "n"}])
def test_unseen_errors_are_noted_in_conclusions(runs, asked):
    runs = runs.assign(error=1 / runs.mistakes, error_high=0.1)
    assert "unseen" not in mlw.report(runs, of="error", **asked).lower()
    runs.loc[runs.n == 10, "error"] = 0
    assert "unseen" in mlw.report(runs, of="error", **asked).lower()


def test_too_few_seeds_for_a_choice_suggests_pooling_the_targets():
    runs = table(lambda runs: 9, learner=["a", "b"], p=[0.1, 0.5], target=range(4), seed=range(2))
    with pytest.raises(ValueError, match=r"pool the targets.*by=\['p'\]"):
        mlw.best(runs, "learner")
    assert len(mlw.best(runs, "learner", by=["p"])) == 2


def test_latex_makes_no_ligatures_of_a_name(runs):
    text = mlw.report(runs.replace({"mlw": "a---b!`\"''"}), "latex")
    assert r"a-{}-{}-b!\textasciigrave{}\texttt{\char34}'{}'" in text
