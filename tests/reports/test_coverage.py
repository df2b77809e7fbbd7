"""On synthetic tables with known truth, each kind of interval covers it about 95 times in 100.

A table holds many independent studies. Where targets are pooled, each has an effect of its own, on the level
and on what is estimated, that is larger than a seed's. Seeds have an effect that their runs share.
"""

import numpy as np
import pandas as pd
import pytest

import mlw_jax as mlw

pytestmark = pytest.mark.filterwarnings("ignore:in .* groups")
STUDIES = 300


class Studies:
    def __init__(self, targets=1, seeds=6, studies=STUDIES, **axes):
        axes = {"study": range(studies), **axes, "target": range(targets), "seed": range(seeds)}
        self.runs = pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
        self.random, self.pooled = np.random.default_rng(1), targets > 1

    def effect(self, *columns):
        """A standard normal for each value of the columns. A lone target is given, so it has no effect."""
        numbers = self.runs.groupby(["study", *columns]).ngroup().to_numpy()
        return self.random.normal(size=numbers.max() + 1)[numbers] * (self.pooled or columns[0] != "target")

    def noise(self):
        return self.random.normal(size=len(self.runs))

    def table(self, mistakes, **more):
        return self.runs.assign(**{"censored": False, **more}, mistakes=mistakes)


def covers(low, high, truth):
    """The limits are three standard errors from 0.95."""
    assert 0.912 <= np.mean((low <= truth) & (truth <= high)) <= 0.988


def test_a_mean_of_pooled_targets():
    s = Studies(targets=3, seeds=12)
    table = mlw.summarise(s.table(200 + 25 * s.effect("target") + 10 * s.noise()), by="study")
    covers(table.low, table.high, 200)


def test_a_mean_of_pooled_settings_that_share_their_seeds():
    s = Studies(n=[10, 20, 30, 40])
    table = mlw.summarise(s.table(s.runs.n + 30 * s.effect("seed") + s.noise()), by="study")
    covers(table.low, table.high, 25)


@pytest.mark.parametrize(("engine", "targets"), [("scan", 1), ("leap", 1), ("leap", 4)])
def test_a_ratio_and_a_difference(engine, targets):
    s = Studies(targets, learner=["a", "b"])
    shared = 0.2 * s.effect("target") + 0.2 * (engine == "scan") * s.effect("seed")
    level = np.where(s.runs.learner == "a", 100, 150) * (1 + shared)
    runs = s.table(level + 10 * s.effect("target", "learner") + 8 * s.noise(), engine=engine)
    table = mlw.contrast(runs, {"learner": "a"}, by="study")
    covers(table.ratio_low, table.ratio_high, 1.5)
    covers(table.difference_low, table.difference_high, 50)


@pytest.mark.parametrize(
    ("law", "name", "truth", "targets"), [("logarithm", "slope", 20, 1), ("power", "exponent", 0.5, 4)]
)
def test_a_law_through_points_that_share_seeds_or_targets(law, name, truth, targets):
    s = Studies(targets, n=[10, 40, 160, 640])
    n, own = s.runs.n, 1 + 0.1 * s.effect("seed") * (targets == 1) + 0.1 * s.effect("target")
    means = 30 + 20 * np.log(n) if law == "logarithm" else 3 * n**0.5
    tilt = 1 + 0.01 * s.effect("target") * np.log(n)
    table = mlw.fit_growth(s.table(means * (own * tilt + 0.02 * s.noise())), "n", by="study")
    covers(table[f"{name}_low"], table[f"{name}_high"], truth)
    assert (table[f"{law}_p"] < 0.05).mean() < 0.088
    assert (table.better == law).equals(table[f"{law}_p"] >= 0.05)
    assert set(table.better.dropna()) == {law}


def test_a_slope_through_points_that_each_have_their_own_targets():
    s = Studies(targets=4, seeds=3, target_r=[10, 20, 50])
    runs = s.table(40 * np.log(s.runs.target_r) + 10 * s.effect("target", "target_r") + s.noise())
    table = mlw.fit_growth(runs.assign(target=runs.target + 4 * runs.target_r), "target_r", by="study")
    covers(table.slope_low, table.slope_high, 40)


@pytest.mark.parametrize(("targets", "seeds"), [(1, 10), (8, 3)])
def test_the_mean_of_the_best_of_equal_candidates_has_no_winners_luck(targets, seeds):
    s = Studies(targets, seeds, alpha=range(8))
    table = mlw.best(s.table(100 + 20 * s.effect("target", "alpha") + 10 * s.noise()), "alpha", by="study")
    covers(table.low, table.high, 100)
    assert abs(table["mean"].mean() - 100) < 3 * table["mean"].sem()


@pytest.mark.parametrize(("targets", "seeds", "studies"), [(1, 30, STUDIES), (8, 6, 200)])
def test_the_median_of_censored_stopping_times(targets, seeds, studies):
    s = Studies(targets, seeds, studies)
    times = 1000 * np.exp(s.effect("target") + 0.5 * s.noise())
    horizons = np.where(s.runs.seed % 2, 700, 5000)  # so that the plain median is too low
    runs = s.table(0, trials=np.minimum(times, horizons), censored=times > horizons)
    table = mlw.summarise(runs, by="study", of="trials")
    covers(table.km_low, table.km_high, 1000)
    assert table["median"].median() < 800 < 900 < table.km_median.median() < 1100


def crossed(s, *columns):
    return 3.7 * s.effect("target", *columns) + 7.4 * s.effect("seed", *columns) + 5.2 * s.noise()


def test_a_mean_of_targets_that_share_their_seeds():
    s = Studies(targets=10, seeds=5)
    table = mlw.summarise(s.table(200 + crossed(s)), by="study")
    covers(table.low, table.high, 200)


def test_a_contrast_and_a_slope_of_targets_that_share_their_seeds():
    s = Studies(targets=8, seeds=6, studies=150, n=[10, 100, 1000])
    runs = s.table(100 * np.log10(s.runs.n) + crossed(s, "n"))
    table = mlw.contrast(runs[runs.n < 1000], {"n": 10}, by="study")
    covers(table.ratio_low, table.ratio_high, 2)
    covers(table.difference_low, table.difference_high, 100)
    table = mlw.fit_growth(runs, "n", by="study")
    covers(table.slope_low, table.slope_high, 100 / np.log(10))


@pytest.mark.parametrize("seeds", [2, 3])
def test_a_mean_of_many_targets_under_few_seeds(seeds):
    s = Studies(targets=20, seeds=seeds, studies=600)
    table = mlw.summarise(s.table(200 + crossed(s)), by="study")
    assert np.mean((table.low <= 200) & (table.high >= 200)) >= 0.93


def test_the_median_of_targets_that_share_their_seeds():
    s = Studies(targets=20, seeds=5, studies=200)
    table = mlw.summarise(s.table(0, trials=200 + crossed(s)), by="study", of="trials")
    assert np.mean((table.km_low <= 200) & (table.km_high >= 200)) >= 0.93


@pytest.mark.parametrize("seeds", [3, 10])
def test_a_mean_of_waiting_times(seeds):
    s = Studies(seeds=seeds, studies=1000)
    table = mlw.summarise(
        s.table(0, last_mistake=s.random.exponential(size=len(s.runs))), "study", "last_mistake"
    )
    assert np.mean((table.low <= 1) & (table.high >= 1)) >= 0.93


def test_the_last_mistake_of_runs_of_fixed_length_has_no_interval():
    """Nearly all err until the end, and the few that stop early decide the mean."""
    runs = pd.DataFrame({"seed": range(6), "last_mistake": [499, 500, 497, 500, 498, 495], "censored": False})
    assert mlw.summarise(runs.assign(patience=np.nan), of="last_mistake").low.isna().all()
    assert mlw.summarise(runs.assign(patience=100), of="last_mistake").low.notna().all()


def test_the_best_has_no_luck_from_seeds_that_its_targets_share():
    s = Studies(targets=6, seeds=4, studies=60, alpha=range(6))
    table = mlw.best(s.table(100 + crossed(s, "alpha")), "alpha", by="study")
    assert abs(table["mean"].mean() - 100) < 3 * table["mean"].sem()
