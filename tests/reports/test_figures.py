"""Scales, styles, panels, bounds and fits in figures."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import mlw_jax as mlw
from tests.reports.test_conclusions import table


@pytest.fixture(autouse=True)
def closing():
    yield
    pyplot.close("all")


@pytest.fixture
def runs():
    axes = {"learner": ["mlw", "rivest"], "depth": [2], "alpha": [2], "n": [10, 20, 40], "p": [0.1, 0.5]}
    return table(lambda runs: 100 * runs.p * runs.n, **axes, target=["x1:0 x2:1"], seed=range(4))


def test_an_axis_is_logarithmic_for_geometric_values_or_on_request(runs):
    even = runs.replace({"n": {20: 25}})
    assert [mlw.plot_mistakes(one, "n").get_xscale() for one in (runs, even)] == ["log", "linear"]
    ax = mlw.plot_mistakes(runs, "n", log_x=False, log_y=True)
    assert (ax.get_xscale(), ax.get_yscale()) == ("linear", "log")
    with pytest.raises(ValueError, match="needs positive numbers"):
        mlw.plot_mistakes(runs.replace({"n": {10: 0}}), "n", log_x=True)


def test_lines_differ_without_colour_and_labels_are_words(runs):
    ax = mlw.plot_mistakes(runs.rename(columns={"n": "target_r"}), "target_r")
    assert (
        len({line.get_marker() for line in ax.lines}) == len({line.get_linestyle() for line in ax.lines}) == 4
    )
    assert ax.get_xlabel() == "relevant attributes"


def test_an_interval_below_zero_does_not_flood_a_log_axis():
    runs = pd.DataFrame({"n": [1, 1, 2, 2], "mistakes": [1, 99, 50, 51], "censored": False})
    ax = mlw.plot_mistakes(runs, "n", log_y=True)
    assert ax.collections[0].get_paths()[0].vertices[:, 1].min() > 25
    assert "goes on down" in ax.get_legend().texts[0].get_text()


def test_points_of_one_category_stand_side_by_side(runs):
    places = np.array([line.get_xdata() for line in mlw.plot_mistakes(runs, "learner").lines])
    assert len(np.unique(places)) == places.size == 12
    assert (places.round() == [0, 1]).all()


def test_each_panel_has_its_own_runs_on_shared_scales(runs):
    panels = mlw.plot_mistakes(runs, "n", panels="p").figure.axes
    assert [panel.get_title("left") for panel in panels] == ["p = 0.1", "p = 0.5"]
    assert [panel.lines[0].get_ydata()[0] for panel in panels] == pytest.approx([100, 500], abs=2)
    assert panels[0].get_ylim() == panels[1].get_ylim()
    runs["mistakes"] *= np.where(runs.learner == "mlw", 1, 2)
    first, second = (
        ax.images[0] for ax in mlw.plot_heatmap(runs, "n", "p", panels="learner").figure.axes[:2]
    )
    assert first.get_clim() == second.get_clim() == (first.get_array().min(), second.get_array().max())


@pytest.mark.filterwarnings("ignore:in .* groups")
def test_the_bound_and_the_fit_are_drawn(runs):
    runs = runs.query("learner == 'mlw' and p == 0.1")
    points, fit, bound = mlw.plot_mistakes(runs, "n", bound=True, fit=True).lines
    assert fit.get_ydata() == pytest.approx(10 * fit.get_xdata(), rel=0.02)
    assert bound.get_ydata().tolist() == [float(mlw.theory.bounds.mlw(n, 2, 2)) for n in points.get_xdata()]


def test_a_curve_of_pooled_targets_has_their_interval():
    runs = table(lambda runs: 0, target=[1, 2, 6], seed=range(9)).assign(trials=2)
    runs = runs.assign(mistakes=runs.target, curve_mistakes=[[0, count] for count in runs.target])
    band = mlw.plot_curves(runs, by=[]).collections[0].get_paths()[0].vertices
    assert band[:, 1].max() == pytest.approx(mlw.summarise(runs, by=[]).high[0])


def test_a_curve_heeds_the_seeds_that_its_targets_share():
    runs = table(lambda runs: 10 * runs.seed, target=range(6), seed=range(4)).assign(trials=2)
    runs = runs.assign(curve_mistakes=[[0, count] for count in runs.mistakes])
    band = mlw.plot_curves(runs, by=[]).collections[0].get_paths()[0].vertices
    assert band[:, 1].max() == pytest.approx(mlw.summarise(runs, by=[]).high[0])
    assert band[:, 1].max() > 30


@pytest.mark.filterwarnings("ignore:in .* groups")
def test_a_formula_is_in_words_and_is_marked_if_it_rests_on_censored_runs():
    runs = table(lambda runs: 10 * runs.target_r, target_r=[10, 20, 40], seed=range(4))
    for censored in (False, True):
        ax = mlw.plot_mistakes(runs.assign(censored=censored), "target_r", fit=True)
        formula = ax.get_legend().texts[0].get_text()
        assert ("relevant attributes" in formula, "?" in formula) == (True, censored)
