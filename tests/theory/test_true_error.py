"""The true error, against enumeration, exact convolution and the waits of real runs."""

import itertools
from fractions import Fraction

import jax
import numpy as np
import pytest
from scipy import stats

import mlw_jax as mlw
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.runs import Job
from mlw_jax.engines.sampling import Importance, Plain
from mlw_jax.theory import error
from mlw_jax.theory.true_error import sampled
from tests import reference
from tests.engines.test_engines import TARGET

N, SEEDS = 12, 200
CUBE = np.array(list(itertools.product([False, True], repeat=N)))
EITHER = mlw.DecisionList.parse("x1:1 x2:1")


def trained(learner, figure, p, trials=300):
    """A state on its way to `TARGET`, and its error by the figure's own predictions."""
    xs = np.random.default_rng(0).random((trials, N)) < 0.15
    reference.play(figure, xs, ys := TARGET(xs).tolist())
    wrong = np.array([figure.predict(x) for x in CUBE]) != TARGET(CUBE)
    return mlw.replay(learner, xs, ys)[0], np.where(CUBE, p, 1 - p).prod(axis=1) @ wrong


def assert_covers(truth, engine, learner, environment, target, state):
    """About 95 times in 100, within the precision. A bias of 20% would leave about 5."""
    job = Job.checked(learner, environment, target, Horizon(), 0, state)
    job = job._replace(state=jax.device_get(job.state))
    jobs = [job._replace(seed=np.uint32(seed)) for seed in range(SEEDS)]
    estimate, low, high = sampled(engine, jobs, 0.1, None, 1).T
    assert 0.9 <= np.mean((low <= truth) & (truth <= high)) < 1
    assert ((0.9 * estimate <= low) & (high <= 1.1 * estimate)).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "name", "settings", "p"),
    [
        (Importance, "MultiLayeredWinnow", {"depth": 4, "alpha": 2}, 2.0**-20),
        (Importance, "MultiLayeredWinnow", {"depth": 4, "alpha": 2}, 0.25),
        (Importance, "BalancedWinnow", {"alpha": 3, "beta": "1/3"}, 2.0**-6),  # many of its trials tie
        (Plain, "Rivest", {"depth": 2}, 0.125),
    ],
)
def test_the_interval_holds_the_error_that_enumeration_gives(engine, name, settings, p):
    learner, environment = getattr(mlw, name)(**settings), mlw.Bernoulli(N, p)
    state, truth = trained(learner, getattr(reference, name)(N, **settings), p)
    assert_covers(truth, engine, learner, environment, TARGET, state)


def chances_of_sums(weights, p, most):
    """Of the active whole weights, by convolution. The last entry is for `most` and more."""
    chances = np.eye(most + 1)[0]
    for weight in weights:
        moved = np.bincount(np.minimum(np.arange(most + 1) + weight, most), chances, most + 1)
        chances = (1 - p) * chances + p * moved
    return chances


@pytest.mark.slow
@pytest.mark.parametrize(("p", "levels"), [(2.0**-4, 5), (2.0**-6, 6)])
def test_the_interval_holds_the_tiny_error_of_a_wide_winnow(p, levels):
    exponents = np.append([11, 11], np.random.default_rng(0).integers(0, levels, 1998))
    truth = (1 - p) ** 2 * chances_of_sums(2 ** exponents[2:], p, 2000)[-1]
    assert 0 < truth < 1e-20
    state = mlw.Winnow().init(2000)._replace(exponents=exponents)
    assert_covers(truth, Importance, mlw.Winnow(), mlw.Bernoulli(2000, p), EITHER, state)


@pytest.mark.slow
@pytest.mark.parametrize("last", [3, 50])
def test_the_interval_holds_the_error_of_a_wide_rivest(last):
    """It errs where none of the first 100 attributes is on, and one of the last few is."""
    p, live = 0.25, (np.arange(2000) < 100) | (np.arange(2000) >= 2000 - last)
    state = mlw.Rivest(1).init(2000)._replace(eliminated=~live[None])
    truth, target = (1 - p) ** 100 * (1 - (1 - p) ** last), mlw.DecisionList.from_layer_sizes([100])
    assert_covers(truth, Importance, mlw.Rivest(1), mlw.Bernoulli(2000, p), target, state)


@pytest.mark.slow
def test_it_predicts_the_wait_for_the_next_mistake_under_block():
    class Frozen(mlw.Rivest):
        def update(self, state, x, fired):
            return state

    environment, state = mlw.Bernoulli(20, 2.0**-11), mlw.Rivest(2).init(20)
    state = state._replace(eliminated=np.array([np.arange(20) > 0, np.arange(20) < 1]))
    target = mlw.DecisionList.parse("x1:0 x2:1")
    found = error(mlw.Rivest(2), state, target, environment, precision=0.02)
    assert found.low < found.estimate < found.high
    run = mlw.simulate(
        Frozen(2), environment, target, trials=200_000, state=state, engine="block", trace=True
    )
    waits = np.diff(run.trace.trials, prepend=0)
    assert stats.kstest(waits, stats.expon(0.5, 1 / found.estimate).cdf).pvalue > 1e-3


def test_it_is_exact_where_few_attributes_matter():
    chances = [Fraction(j % 7, 8) for j in range(1, 41)]
    live = np.isin(np.arange(40), [0, 5, 6, 39])
    state = mlw.Rivest(1).init(40)._replace(eliminated=~live[None])
    off = [1 - chance for chance in chances]
    others = off[5] * off[6] * off[39]
    truth = off[0] * (chances[1] * others + off[1] * (1 - others))
    environment = mlw.Independent(list(map(float, chances)), noise=0.3)
    assert error(mlw.Rivest(1), state, EITHER, environment) == pytest.approx([truth] * 3, rel=1e-12)


def test_it_is_zero_where_the_state_equals_the_target():
    state = mlw.Winnow().init(50)._replace(exponents=np.where(np.arange(50) < 2, 6, 0))
    for environment in (mlw.Bernoulli(50, 0.5), mlw.GraphWalk(mlw.walks.Cycle(9), n=50, p=0.5)):
        assert error(mlw.Winnow(), state, EITHER, environment) == (0, 0, 0)


@pytest.mark.slow
def test_a_walk_is_sampled_from_its_stationary_law_and_a_limit_widens_the_interval():
    graph, examples = mlw.walks.Graph.from_edges([(0, 1), (1, 2), (3, 4)]), np.eye(3)[[0, 1, 2, 2, 2]]
    with pytest.warns(RuntimeWarning, match="disconnected"):
        walk = mlw.GraphWalk(graph, examples=examples, start=0)
    setting = mlw.Rivest(1), mlw.Rivest(1).init(3), EITHER, walk
    full, cut = error(*setting), error(*setting, max_samples=20)
    assert full.low < 0.25 < full.high <= 1.1 * full.estimate
    assert (cut.low, cut.high) == pytest.approx(stats.binomtest(round(20 * cut.estimate), 20).proportion_ci())


@pytest.mark.parametrize(
    "bad", [{"precision": 0}, {"precision": 2}, {"max_samples": 0}, {"seed": -1}, {"state": None}]
)
def test_bad_arguments_are_named(bad):
    given = {"state": mlw.Winnow().init(N), "target": TARGET, "environment": mlw.Bernoulli(N, 0.1)}
    with pytest.raises((ValueError, TypeError), match=min(bad)):
        error(mlw.Winnow(), **given | bad)
