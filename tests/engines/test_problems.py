"""Shifts, noise, skewed attributes and other targets in every engine; fixed horizons and earlier states."""

import functools

import jax
import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

import mlw_jax as mlw
from mlw_jax._core.pytrees import stack, take
from mlw_jax.engines.choice import ENGINES, choose_engine
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.driver import play as play_task
from mlw_jax.engines.runtime.tasks import Task
from tests import reference
from tests.engines.test_engines import TARGET, outcome, same

N, WINNOW = 12, mlw.Winnow()
TEXTS = ["x1:1 x2:1", "x3:1 x9:1", "x12:1 x2:1"]
ZIPF = mlw.Zipf(N, 0.4)


def runs_of(*setting, engine=("block", "leap"), seeds=300, **horizon):
    """The runs of each engine."""
    return [runs for _, runs in mlw.sweep(*setting, seeds, engine=engine, **horizon).groupby("engine")]


def assert_same_law(block, leap):
    for name in ("mistakes", "last_mistake"):
        assert stats.mannwhitneyu(leap[name], block[name]).pvalue > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("every", [1, 37, 600])
def test_scan_block_and_rollout_follow_the_figure_through_shifts_and_both_noises(every):
    environment = mlw.Zipf(N, 0.4, noise=0.01, attribute_noise=0.02)
    texts, trials = ["x1:1 x2:1", "2 of x1..x3", "x4:1 x1:1"], 1500
    clocks = environment.ahead(environment.init(3), trials)
    xs = np.asarray(jax.vmap(environment.step)(clocks)[1])
    labels = np.array([xs[:, 0] | xs[:, 1], xs[:, :3].sum(axis=1) >= 2, xs[:, 3] | xs[:, 0]])
    ys = labels[np.minimum(np.arange(trials) // every, 2), np.arange(trials)] ^ jax.vmap(environment.flips)(
        clocks
    )
    seen = np.asarray(jax.vmap(environment.corrupted)(clocks, xs))
    assert stats.binomtest(int((seen != xs).sum()), xs.size, 0.02).pvalue > 1e-3
    flags = reference.play(reference.Winnow(N, 2), seen, ys.tolist())

    setting = WINNOW, environment, mlw.Shifting(texts, every), 3
    assert mlw.rollout(*setting, trials)[1].tolist() == flags
    for engine in ("scan", "block"):
        run = mlw.simulate(*setting, engine=engine, trials=trials)
        assert outcome(run) == (sum(flags), np.flatnonzero(flags)[-1] + 1, trials, False)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["block", "leap"])
def test_patience_counts_from_the_last_shift(engine):
    def play(texts, max_trials):
        setting = WINNOW, ZIPF, mlw.Shifting(texts, every=5000)
        [run] = mlw.sweep(*setting, [0], 2000, max_trials, engine).itertuples()
        return run.last_mistake, run.trials, run.censored

    assert play(TEXTS[:1] * 3, 10**6)[1:] == (12_000, False)
    assert play(TEXTS[:1] * 3, 11_999)[1:] == (11_999, True)
    assert play(TEXTS[:1] * 3, 9_000)[1:] == (9_000, True)
    last, trials, censored = play(TEXTS, 10**6)
    assert (last > 10_000, trials - last, censored) == (True, 2000, False)


@pytest.mark.slow
@pytest.mark.parametrize("every", [1, 5, 16, 17, 1000])
def test_leap_shifts_at_the_very_trial_where_nothing_is_random(every):
    setting = WINNOW, mlw.Independent([1, 0, 1] + [0] * 9), mlw.Shifting(["x2:1", "x1:1", "x2:1"], every)
    block, leap = runs_of(*setting, seeds=1, patience=100)
    assert block.last_mistake.item() > every
    assert_frame_equal(
        *(runs[["mistakes", "last_mistake", "trials"]].reset_index(drop=True) for runs in (block, leap))
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("environment", "target"),
    [
        (mlw.Zipf(N, 0.3, 2), mlw.Shifting(TEXTS[1:2] * 3, 3000)),
        (mlw.Zipf(N, 0.1, 0, noise=0.003), mlw.Shifting(TEXTS[:1] * 3, 3000)),
        (mlw.Zipf(N, 0.01, 0), mlw.Shifting(TEXTS, 3000)),
    ],
    ids=["skew", "noise", "shifts"],
)
def test_leap_has_the_law_of_block(environment, target):
    assert_same_law(*runs_of(WINNOW, environment, target, trials=7000))


@pytest.mark.slow
@pytest.mark.parametrize("text", ["3 of x1..x6", "x1 x4 x7 -> 00011111"], ids=["threshold", "junta"])
def test_leap_has_the_law_of_block_on_other_targets(text):
    setting = mlw.Winnow("5/4"), mlw.Bernoulli(N, 0.06), mlw.Shifting([text], 1).at(1)
    assert_same_law(*runs_of(*setting, trials=20_000))


@pytest.mark.slow
def test_one_of_k_has_the_law_of_the_disjunction_and_equal_chances_that_of_bernoulli():
    def leap(environment, target):
        return runs_of(mlw.Winnow("5/4"), environment, target, engine="leap", trials=10**8)[0]

    disjunction = mlw.Shifting([mlw.DecisionList.from_layer_sizes([6])] * 3, 1000)
    ours = leap(mlw.Bernoulli(N, 0.06), mlw.Threshold.at_least(1, 6))
    assert_same_law(leap(mlw.Independent([0.06] * N), disjunction), ours)


@pytest.mark.slow
def test_a_leaping_run_through_shifts_does_not_depend_on_its_batch():
    setting = WINNOW, mlw.Zipf(N, 0.2, noise=1e-4), mlw.Shifting(TEXTS, 777), Horizon(None, 10**5)
    jobs = stack([Job.checked(*setting, seed) for seed in range(5)])

    def tallies(lanes, turns):
        batching = Batching(lanes=lanes, queue=2, keep_state=True)
        chunks = play_task(
            Task(ENGINES["leap"], functools.partial(take, jobs), [np.arange(5)], batching), turns
        )
        return {ticket: take(tally, i) for ended, tally in chunks for i, ticket in enumerate(ended.tolist())}

    assert same(tallies(1, 3), tallies(2, None))


@pytest.mark.parametrize(
    ("environment", "target", "engine"),
    [
        (mlw.Zipf(N, noise=1e-6), mlw.Shifting(TEXTS, 100), "leap"),
        (mlw.Zipf(N, attribute_noise=1e-6), TARGET, "block"),
        (ZIPF, mlw.Threshold.at_least(6, 12), "leap"),
        (ZIPF, mlw.Junta.parity(10), "leap"),
        (ZIPF, mlw.Junta.parity(11), "block"),
        (ZIPF, mlw.Shifting(["x1:1", "2 of x1..x3"], 100), "leap"),
        (ZIPF, mlw.Shifting(["x1:1", "2 of x1..x11"], 100), "block"),
        (ZIPF, mlw.Shifting(["x1:1", "2 of x2..x11"], 100), "block"),  # padding adds x1
    ],
)
def test_auto_leaps_where_it_can(environment, target, engine):
    assert choose_engine(Job.checked(WINNOW, environment, target, Horizon(None, 10**7), 0), "auto") == engine


@pytest.mark.slow
def test_a_run_goes_on_from_a_state():
    learner, environment = mlw.Rivest(4), mlw.Bernoulli(N, 0.05)
    first = mlw.simulate(learner, environment, TARGET, trials=30)
    xs = np.asarray(jax.vmap(environment.step)(environment.ahead(environment.init(1), 3000))[1])
    state, flags = mlw.replay(learner, xs, TARGET(xs), first.state)
    assert 0 < flags.sum() < mlw.replay(learner, xs, TARGET(xs))[1].sum()
    assert same(mlw.rollout(learner, environment, TARGET, 1, 3000, first.state), (state, flags))
    run = mlw.simulate(learner, environment, TARGET, 1, trials=3000, state=first.state)
    assert same((run.state, run.mistakes), (state, flags.sum()))


def test_a_state_of_another_learner_or_width_is_refused():
    for state in (
        WINNOW.init(N + 1),
        mlw.Perceptron().init(N),
        WINNOW.init(N)._replace(exponents=np.zeros(N)),
    ):
        with pytest.raises(ValueError, match=r"state must be one of Winnow\(alpha=2\) for n = 12"):
            mlw.simulate(WINNOW, ZIPF, TARGET, state=state)


def test_replay_gives_its_seed_to_the_learner():
    class Seeded(mlw.Winnow):
        def init(self, n, seed=0):
            return super().init(n)._replace(exponents=np.full(n, seed, np.int32))

    assert mlw.replay(Seeded(), [[0, 0]], [0], seed=7)[0].exponents.tolist() == [7, 7]


@pytest.mark.parametrize("play", [mlw.simulate, mlw.sweep])
@pytest.mark.parametrize("other", [{"patience": 10**7}, {"max_trials": 100}])
def test_trials_goes_with_no_other_limit(play, other):
    with pytest.raises(ValueError, match=f"trials fixes .* {min(other)}"):
        play(WINNOW, ZIPF, TARGET, trials=100, **other)


@pytest.mark.parametrize(("target", "patience"), [(TARGET, 10**8), (mlw.Shifting(TEXTS, 2 * 10**7), 10**7)])
def test_a_patience_beyond_the_default_limit_is_warned_of(target, patience):
    for play in (mlw.simulate, mlw.sweep):
        with pytest.warns(UserWarning, match="default max_trials"), pytest.raises(ValueError, match="engine"):
            play(WINNOW, ZIPF, target, patience=patience, engine="none")
