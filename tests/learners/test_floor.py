"""Winnow and MLW with a floor, against the figures in Fractions, and wherever a learner's settings go."""

import itertools
from fractions import Fraction

import jax
import numpy as np
import pandas as pd
import pytest

import mlw_jax as mlw
from mlw_jax import data
from mlw_jax.cli.learners import named_learner
from mlw_jax.learners.ratio import promotion
from mlw_jax.sweeps.parameters import of_part
from mlw_jax.theory import bounds
from tests import reference

N = 6
CUBE = list(itertools.product([False, True], repeat=N))
SWEEP = """seeds = 2\npatience = 300\nmax_trials = 300\nengine = {engine}
[[learners]]\nname = "winnow"\nfloor = {floor}
[[environments]]\nname = "bernoulli"\nn = 6\np = 0.5\nnoise = 0.2
[[targets]]\ntext = "x1:1"
"""


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "sizes"), [("Winnow", {}), ("MultiLayeredWinnow", {"depth": 3})])
def test_noisy_runs_agree_on_every_trial_with_a_traced_floor(kind, sizes):
    rng, settings = np.random.default_rng(0), list(itertools.product([0, 1, 2], [2, 1.5, 3]))
    xs, ys = rng.random((len(settings), 200, N)) < 0.6, rng.random((len(settings), 200)) < 0.4

    def play(floor, alpha, xs, ys):
        return mlw.replay(getattr(mlw, kind)(**sizes, alpha=alpha, floor=floor), xs, ys)

    state, mistakes = jax.device_get(jax.jit(jax.vmap(play))(*np.float32(settings).T, xs, ys))
    assert state.undecided.tolist() == [0] * 9
    for run, (floor, alpha) in enumerate(settings):
        plain, free = (getattr(reference, kind)(N, **sizes, alpha=alpha, floor=f) for f in (floor, None))
        expected = reference.play(plain, xs[run], ys[run])
        assert mistakes[run].tolist() == expected
        assert floor > 1 or expected != reference.play(free, xs[run], ys[run])
        weights = [Fraction(alpha) ** exponent for exponent in state.exponents[run].ravel().tolist()]
        assert weights == np.ravel(plain.w).tolist()


@pytest.mark.parametrize(("floor", "r", "alpha"), [(0, 1, 2), (0, 2, "5/4"), (1, 0, "11/10"), (2, 3, 3)])
def test_a_teacher_who_wastes_each_demotion_stays_within_the_bound(floor, r, alpha):
    plain, mistakes = reference.Winnow(N, alpha, floor), 0
    while wrong := [x for x in CUBE if plain.predict(x) != any(x[:r])]:
        movable = [weight * (weight > plain.least) for weight in plain.w]
        x = max(wrong, key=lambda x: (any(x[:r]), reference.dot(movable, x) * (1 if any(x[:r]) else -1)))
        plain.update(x, any(x[:r]))
        mistakes += 1
    target = mlw.DecisionList.from_layer_sizes([r] if r else [])
    assert 0 < mistakes <= mlw.Winnow(alpha, floor).mistake_bound(N, target)


def test_a_floor_can_cost_more_than_theorem_5_allows_and_no_more_than_its_own_bound():
    """Promote as many weights as possible, and then demote as few at a time as will fire."""
    n, plain, mistakes = 64, reference.Winnow(64, 2, floor=0), 0
    while plain.w[0] < n:
        heavy = sorted(range(1, n), key=lambda j: -plain.w[j])
        tries = (np.isin(range(n), [0, *heavy[:k]]) for k in reversed(range(n)))
        mistakes += sum(reference.play(plain, [next(x for x in tries if not plain.predict(x))], [1]))
        while raised := [j for j in range(1, n) if plain.w[j] > 1]:
            level = [j for j in range(1, n) if plain.w[j] == 1]
            tries = (np.isin(range(n), level + raised[:k]) for k in range(1, n))
            mistakes += sum(reference.play(plain, [next(filter(plain.predict, tries))], [0]))
    assert bounds.winnow(n, 1) < mistakes <= bounds.floored_winnow(n, 1, 0)


def test_no_floored_run_gets_the_bound_of_an_unfloored_one():
    runs = pd.DataFrame({"learner": ["winnow"] * 4 + ["mlw"] * 2, "floor": [None, 0, 2**29, 0, None, 3]})
    runs = runs.assign(target=["x1:1"] * 3 + ["", "x1:1", "x1:1"], alpha=2.0, depth=2, n=8, case=range(6))
    found = mlw.summarise(runs.assign(mistakes=0, censored=False), "case", bound=True).bound
    # By hand: u = 4, and 4 + (2 * 4 + 2) / (1/8) = 84.
    assert [bound and bound.value for bound in found] == [14, 84, 14, None, bounds.mlw(8, 2, 2).value, None]


def test_the_proof_of_mlw_refuses_a_floor():
    with pytest.raises(ValueError, match="without a floor"):
        mlw.theory.analyse(mlw.MultiLayeredWinnow(floor=0), [[1, 0]], mlw.DecisionList.parse("x1:1"))


@pytest.mark.parametrize("floor", [-1, 0.5, 2**29 + 1, "low", True, [1], np.array([0, -1])])
def test_a_bad_floor_is_named(floor):
    with pytest.raises((TypeError, ValueError), match="floor must be a whole number"):
        mlw.Winnow(floor=floor)


class Older(mlw.Winnow):
    """It sets the fields that 0.1.0 had."""

    def __init__(self):
        self._set(alpha=promotion(2))


def test_without_a_floor_it_is_the_learner_of_0_1_0():
    assert of_part("learner", mlw.Winnow(floor="None")) == {"learner": "winnow", "alpha": 2.0}
    assert repr(mlw.MultiLayeredWinnow()) == "MultiLayeredWinnow(depth=4, alpha=2)"
    assert len(jax.tree.leaves(mlw.Winnow())) == len(jax.tree.leaves(promotion(2)))
    for learner, lowest in [(Older(), -1), (mlw.Winnow(floor=0), 0)]:
        assert learner.update(learner.init(N), np.ones(N, bool), 0).exponents.min() == lowest


@pytest.mark.slow
def test_a_sweep_resumes_and_compares_with_and_without_a_floor(tmp_path):
    def sweep(floor, engine='"scan"'):
        (tmp_path / "sweep.toml").write_text(SWEEP.format(floor=floor, engine=engine))
        return mlw.sweep(**mlw.read_sweep(tmp_path / "sweep.toml"), out=tmp_path / "out")

    assert "floor" not in (free := sweep('"none"'))
    runs = sweep('[0, 4, "none"]')
    assert runs.floor.astype("string").fillna("").tolist() == ["0", "0", "4", "4", "", ""]
    assert runs.mistakes[4:].tolist() == free.mistakes.tolist() != runs.mistakes[:2].tolist()
    assert sum(len(pd.read_parquet(part)) for part in (tmp_path / "out").glob("part-*")) == 6
    assert sweep("[0, 4]", '"block"').mistakes.tolist() == runs.mistakes[:4].tolist()

    assert mlw.summarise(runs).runs.tolist() == [2, 2, 2]
    legends = (mlw.plot_mistakes(runs, x).get_legend().get_texts() for x in ("floor", "n"))
    names = [[text.get_text() for text in legend if "floor" in text.get_text()] for legend in legends]
    assert names == [["floor = none (includes censored runs)"], ["floor = 0", "floor = 4", "floor = none"]]
    ticks = mlw.plot_heatmap(runs, "floor", "n").get_xticklabels()
    assert sorted(tick.get_text() for tick in ticks) == ["0", "4", "none"]


@pytest.mark.parametrize(("text", "floor"), [("3", 3), ("none", None)])
def test_the_command_sets_a_floor_and_a_saved_model_keeps_it(text, floor, tmp_path):
    learner = named_learner("winnow", {}, [f"floor={text}"])
    data.Model.start(learner, np.eye(2), ["yes", "no"]).save(tmp_path / "model.npz")
    assert data.Model.load(tmp_path / "model.npz").learner.floor == floor
