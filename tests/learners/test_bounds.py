"""The bounds and margins against the golden values, exact arithmetic and a linear programme."""

import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from typer.testing import CliRunner

import mlw_jax as mlw
from mlw_jax.cli import app
from mlw_jax.theory import attribute_errors, bounds, linear_form
from tests import GOLDEN

VALUES = json.loads((GOLDEN / "bounds.json").read_text())


@pytest.mark.parametrize("case", VALUES["cases"], ids=lambda case: "{layer_sizes} {n} {alpha}".format(**case))
def test_a_golden_case_matches(case):
    sizes, n, alpha = case["layer_sizes"], case["n"], case["alpha"]
    r, depth, form = sum(sizes), len(sizes), linear_form(mlw.DecisionList.from_layer_sizes(sizes))
    assert (list(form.coefficients), form.inverse_margin) == (case["coefficients"], case["inverse_delta"])
    ours = {
        "rivest": bounds.rivest(n, depth),
        "rivest_tight": bounds.rivest_tight(n, sizes),
        "winnow_theorem5": bounds.winnow(n, r, alpha),
        "theorem24": bounds.correct_promotions(n, r, depth, alpha),
        "mlw_proof": bounds.mlw_proof(n, r, depth, alpha),
        "mlw_theorem26": bounds.mlw(n, r, depth, alpha),
        "lower_theorem28": bounds.mlw_lower(sizes),
        "meta_budget": bounds.restart_budget(n, r, depth),
        "meta_theorem33": bounds.unknown_depth(n, r, depth),
        "balanced_theorem9": bounds.balanced_winnow(n + 1, form.inverse_margin),
    }
    assert {name: bound.value for name, bound in ours.items()} == pytest.approx(
        {name: case[name] for name in ours}, rel=1e-12
    )


def test_the_command_prints_the_twelve_numbers_of_table_2():
    lines = CliRunner().invoke(app, ["table2"], catch_exceptions=False).stdout.splitlines()
    for line, name in zip(lines[1:5], ["rivest", "balanced_winnow", "mlw", "hybrid"], strict=True):
        assert line.split()[-3:] == [f"{column[name]:,}" for column in VALUES["table2"]]
    assert "(313/312, 311/312)" in lines[2]
    other = CliRunner().invoke(app, ["table2", "--layer-sizes", "5", "--n", "16"]).stdout.splitlines()
    assert [line.split()[-1] for line in other[1:4]] == ["16", f"{6 * 5 * 11**2:,}", "154"]


def test_large_values_are_exact_integers_and_then_logarithms():
    assert bounds.mlw(1024, 1000, 100).value == 101 * 2**100 * (2 * 1000**100 * 11 + 2)
    assert bounds.mlw_lower([7] * 500).value == bounds.mlw_lower_equal(3500, 500).value == 7**500
    huge = bounds.unknown_depth(2**20, 50_000, 50_000)
    assert (huge.value, str(huge)) == (None, "1.68e+250022")
    assert huge.log10 == pytest.approx(5 * 50_004 + math.log10(8 * 21), abs=1e-9)


def test_orders_of_growth_are_labelled():
    found = [
        bounds.noisy_winnow(16, 3, 5),
        bounds.balanced_winnow_on_lists(16, 3, 2),
        bounds.valiant(16, 6, 3),
        bounds.sample_complexity(16, 2, 2, epsilon=1 / 4, delta=1 / 8),
        bounds.mlw_on_k_lists(16, 3, 2, k=2),
    ]
    assert list(map(str, found)) == ["O(17)", "O(324)", "O(16,384)", "O(588)", "O(648)"]
    assert (str(bounds.halving(20, 4)), str(bounds.demotions(2, 10))) == ("18", "72")


@pytest.mark.parametrize(
    "text", ["x7:0 x3:1 x5:1 x1:0 x2:0 x4:0 x6:1", "x1:1 x2:1", "x2:1 x1:0 x4:1 x3:0 x5:1 x6:1"]
)
def test_the_linear_form_separates_with_the_best_margin(text):
    target = mlw.DecisionList.parse(text)
    form, cube = linear_form(target), np.array(list(itertools.product((0, 1), repeat=target.r)))
    signed = (2 * np.asarray(target(cube)) - 1)[:, None] * np.pad(cube, [(0, 0), (0, 1)], constant_values=1)
    weights = np.array([*(form.weights[j] for j in range(target.r)), -1])
    assert ((signed @ weights).min(), abs(weights).sum()) == (1, form.inverse_margin)
    best = linprog(np.ones(2 * len(weights)), np.hstack([-signed, signed]), -np.ones(len(cube)))
    assert best.fun == pytest.approx(form.inverse_margin)


def test_attribute_errors_are_the_fewest_flips_that_fit_the_labels():
    rng, cube = np.random.default_rng(0), np.array(list(itertools.product((0, 1), repeat=5)))
    xs, ys, labels = rng.integers(2, size=(60, 5)), rng.integers(2, size=60), cube[:, [0, 2, 3]].any(axis=1)
    fewest = sum((cube[labels == y] != x).sum(axis=1).min() for x, y in zip(xs, ys, strict=True))
    assert attribute_errors(xs, ys, mlw.DecisionList.parse("x1:1 x3:1 x4:1 x1:1")) == fewest


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ({"learner": "rivest", "depth": 3}, "48"),
        ({"learner": "rivest", "depth": 1}, None),
        ({"learner": "rivest", "depth": 2, "noise": 0.1}, None),
        ({"learner": "rivest", "depth": 2, "target": "not x1: 1"}, None),
        ({"learner": "rivest", "depth": 2, "target": "not x1: 1", "expand": 1, "negations": True}, "66"),
        ({"learner": "hybrid", "depth": 2, "alpha": 2.0}, "504"),
        ({"learner": "winnow", "alpha": 2.0, "target": "x1:1"}, "17"),
        ({"learner": "balanced", "alpha": 2.0, "beta": 1 / 3, "constant": True}, None),
        ({"learner": "balanced", "alpha": 1.1, "beta": 0.9, "constant": True, "n": 15}, "750"),
        ({"learner": "halving", "r": 2}, "8"),
        ({"learner": "halving", "r": 1}, None),
        ({"learner": "unknown_depth", "max_depth": 2}, "163,840"),
        ({"learner": "mine"}, None),
    ],
)
def test_a_report_shows_a_bound_only_where_a_theorem_applies(run, expected):
    runs = pd.DataFrame([{"n": 16, "target": "x1:0 x2:1", **run, "mistakes": 1, "censored": False}] * 2)
    text = mlw.report(runs, by="learner", bound=True)
    assert text.splitlines()[1].split()[-1] == (expected or "0.0")
    assert ("no theorem covers" in text) == (expected is None)


def test_bounds_compare_with_numbers_and_with_each_other():
    small, huge = bounds.rivest(n=20, depth=4), bounds.Bound(None, 2000.0)
    assert 79 < small <= 80 <= small < 10**400 < huge < bounds.Bound(None, 2001.0)
    assert [small < 80, small > 80, huge <= small] == [False] * 3
    with pytest.raises(TypeError, match="order of growth"):
        assert bounds.noisy_winnow(n=1024, r=5, attribute_errors=3) > 1
