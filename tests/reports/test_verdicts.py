"""No winner and no better law is named without evidence."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import mlw_jax as mlw
from tests.reports.test_conclusions import table

pytestmark = pytest.mark.filterwarnings("ignore:in .* groups")


def bold(runs, **asked):
    text = mlw.report(runs.assign(n=8), "csv", pivot="n", **asked)
    return pd.read_csv(io.StringIO(text))["n = 8: best"].tolist()


def test_values_that_tie_have_no_winner():
    runs = table(lambda runs: 0, alpha=[30, 40, 50], seed=range(10))
    runs["mistakes"] = runs.seed % 3
    (row,) = mlw.best(runs, "alpha").itertuples()
    assert (pd.isna(row.alpha), row.contenders, row.note) == (True, "30, 40, 50", "the contenders tie")
    assert "30, 40, 50" in mlw.report(runs, best="alpha")
    assert bold(runs) == [False] * 3


def test_a_winner_must_beat_every_other_value():
    runs = table(lambda runs: np.where(runs.alpha == 8, 60, 50), alpha=[2, 4, 8], seed=range(10))
    (row,) = mlw.best(runs, "alpha").itertuples()
    assert pd.isna(row.alpha)
    assert (sorted(row.contenders.split(", ")), row.note) == (
        ["2", "4"],
        "the contenders cannot be told apart",
    )
    assert bold(runs) == [False] * 3

    runs.loc[runs.alpha == 4, "mistakes"] -= 5
    (row,) = mlw.best(runs, "alpha").itertuples()
    assert (row.alpha, row.contenders, row.note) == (4, "4", "")
    assert bold(runs) == bold(runs.assign(error=runs.mistakes / 100), of="error") == [False, True, False]
    assert mlw.best(runs.assign(censored=runs.alpha == 4), "alpha").alpha.isna().all()


def test_equal_values_seldom_have_a_winner():
    runs = table(lambda runs: 50, study=range(200), alpha=[2, 4], seed=range(6))
    assert mlw.best(runs, "alpha", by="study").alpha.notna().mean() < 0.08


@pytest.mark.parametrize(("seeds", "wins"), [(5, False), (6, True)])
def test_a_steady_lead_wins_by_the_sign_test(seeds, wins):
    runs = table(lambda runs: 0, alpha=[2, 4], seed=range(seeds))
    assert mlw.best(runs.assign(mistakes=runs.alpha), "alpha").alpha.notna().all() == wins


@pytest.mark.parametrize(
    ("means", "seeds", "note", "laws"),
    [
        ([100, 110, 300, 120], 20, "neither law fits", 0),
        ([100, 101, 102, 103], 5, "both laws fit", 2),
        ([100, 200, 300, 400], 1, "an interval needs 2 seeds", 0),
    ],
)
def test_a_law_is_better_only_if_it_alone_fits_and_is_drawn_only_if_it_fits(means, seeds, note, laws):
    runs = table(lambda runs: np.take(means, np.log2(runs.n).astype(int)), n=[1, 2, 4, 8], seed=range(seeds))
    (row,) = mlw.fit_growth(runs, "n").itertuples()
    assert (pd.isna(row.better), row.note) == (True, note)
    ax = mlw.plot_mistakes(runs, "n", fit=True, ax=Figure().subplots())
    formula = ax.get_legend().texts[0].get_text()
    assert formula.count("ln n") + formula.count("n^") == laws
    assert np.isfinite(ax.lines[1].get_ydata()).sum() == 100 * laws


def test_lower_bounds_name_no_better_law():
    runs = table(lambda runs: 100 * runs.n, n=[1, 2, 4, 8], seed=range(5))
    assert mlw.fit_growth(runs, "n").better[0] == "power"
    assert mlw.fit_growth(runs.assign(censored=runs.n == 8), "n").better.isna().all()
