"""Scan, block and rollout give one and the same run, and the driver does not change any run."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax._core.pytrees import stack, take
from mlw_jax._xla.platforms import enable_x64
from mlw_jax.engines.choice import ENGINES, choose_engine
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.driver import play
from mlw_jax.engines.runtime.tasks import Task
from mlw_jax.learners.base import MAX_COUNTER
from tests import reference, slow_except

TARGET = mlw.DecisionList.parse("x3:0 x1:1 x8:1 x5:0 x2:1")
LEARNERS = [mlw.Winnow(3), mlw.Rivest(4), mlw.BalancedWinnow(), mlw.MultiLayeredWinnow(4, 1.5), mlw.Hybrid(4)]


class Perceptron(NamedTuple):
    """A user's learner, with float weights and no rows."""

    rate: float = 0.3
    name, conservative = "perceptron", True

    def init(self, n, seed=0):
        return jnp.zeros(n, jnp.float32), jnp.float32(0)

    def predict(self, state, x):
        return (jnp.where(x, state[0], 0).sum() + state[1] >= 0.01).astype(jnp.int32)

    def step(self, state, x, y):
        change = jnp.float32(self.rate) * (y - self.predict(state, x))
        return (state[0] + change * x, state[1] + change), change != 0


class LeapingPerceptron(Perceptron):
    def rows(self, state):
        return state[0][None], 0.01 - state[1]


class Restless(Perceptron):
    conservative = False


class Counter(NamedTuple):
    """A user's environment, which counts in binary and cannot skip."""

    n = 8

    def init(self, seed):
        return jnp.asarray(seed).astype(jnp.int32)

    def step(self, state):
        return state + 37, (state >> jnp.arange(8)) & 1 == 1


def stopped(flags, patience, max_trials):
    """The protocol, applied to a flag a trial."""
    mistakes = last = trials = 0
    while trials - last < patience and trials < max_trials:
        trials += 1
        if flags[trials - 1]:
            mistakes, last = mistakes + 1, trials
    return mistakes, last, trials, trials - last < patience


def outcome(run):
    return run.mistakes, run.last_mistake, run.trials, run.censored


def same(a, b):
    return all(jax.tree.leaves(jax.tree.map(np.array_equal, a, b)))


@pytest.mark.parametrize(
    "learner",
    slow_except(mlw.Rivest(4), [*LEARNERS, Perceptron(), LeapingPerceptron()]),
    ids=lambda a: type(a).__name__,
)
def test_scan_and_block_give_the_run_of_rollout(learner):
    for seed, p, noise, patience in [
        (0, 0.2, 0, 700),
        (1, 0.05, 0, 5000),
        (2, 0.5, 0.02, 150),
        (3, 0.3, 0, 1),
    ]:
        environment = mlw.Bernoulli(12, p, noise)
        state, flags = mlw.rollout(learner, environment, TARGET, seed, trials=3000)
        scan, block = (
            mlw.simulate(learner, environment, TARGET, seed, patience, 3000, e) for e in ("scan", "block")
        )
        assert outcome(scan) == outcome(block) == stopped(np.asarray(flags), patience, 3000)
        assert same(scan.state, block.state)
        assert scan.trials < 3000 or same(scan.state, state)


@pytest.mark.slow
def test_block_serves_an_environment_that_cannot_look_ahead():
    xs = [[(5 + 37 * trial) >> bit & 1 for bit in range(8)] for trial in range(2000)]
    flags = reference.play(reference.Rivest(8, 4), xs, TARGET(xs).tolist())
    run = mlw.simulate(mlw.Rivest(4), Counter(), TARGET, seed=5, patience=1500)
    assert (run.engine, outcome(run)) == ("block", stopped(flags, 1500, 2000))


@pytest.mark.slow
def test_block_gives_a_users_learner_the_instances_as_they_come():
    class Reals(Counter):
        def step(self, state):
            state, x = super().step(state)
            return state, x.astype(jnp.float32)

    class Normalised(Perceptron):
        conservative = True

        def step(self, state, x, y):
            return super().step(state, x / (1 + x @ x), y)

    scan, block = (mlw.simulate(Normalised(), Reals(), TARGET, 0, 99, 99, e) for e in ("scan", "block"))
    assert same(scan.state, block.state)


@pytest.mark.slow
def test_rollout_under_three_vmaps_follows_the_figure():
    alphas, seeds, environment = [1.5, 2.0, 3.0], range(3), mlw.Bernoulli(8, 0.3, noise=0.1)
    targets = [TARGET, mlw.DecisionList.random(8, 5, 3)]

    def flags(alpha, target, seed):
        return mlw.rollout(mlw.MultiLayeredWinnow(4, alpha), environment, target, seed, trials=200)[1]

    grid = jax.jit(jax.vmap(jax.vmap(jax.vmap(flags, (0, None, None)), (None, 0, None)), (None, None, 0)))
    result = grid(
        jnp.array(alphas), jax.tree.map(lambda *leaves: jnp.stack(leaves), *targets), jnp.array(seeds)
    )

    def trial(state, _):
        after, x = environment.step(state)
        return after, (x, environment.flips(state))

    for seed, t, a in np.ndindex(3, 2, 3):
        xs, flips = jax.device_get(jax.lax.scan(trial, environment.init(seed), length=200)[1])
        expected = reference.play(
            reference.MultiLayeredWinnow(8, 4, alphas[a]), xs, np.asarray(targets[t](xs)) ^ flips
        )
        assert result[seed, t, a].tolist() == expected


@pytest.mark.slow
def test_block_finds_every_mistake_after_a_long_drift():
    setting = mlw.BalancedWinnow(10, "1/100"), mlw.Bernoulli(2, 0.5, 0.1), mlw.DecisionList.parse("x1:1"), 0
    run = mlw.simulate(*setting, max_trials=20_000, engine="block")
    assert run.mistakes == mlw.rollout(*setting, trials=20_000)[1].sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "kind"),
    [("scan", "mlw"), ("block", "mlw"), ("leap", "mlw"), ("block", "ties"), ("leap", "ties")],
)
def test_batch_size_and_chunk_length_change_no_run(engine, kind):
    """Leap refines its mixture at the rates near 1, and Balanced Winnow's ties make lanes wait."""
    horizon = Horizon(10**9 if engine == "leap" else 300, 10**10, curve=True)
    settings = [(2, 0.1), (1.5, 0.5), (3, 0.02), (1.125, 0.05), (1.25, 0.1)]

    def learner(alpha):
        return mlw.MultiLayeredWinnow(4, alpha) if kind == "mlw" else mlw.BalancedWinnow(alpha, 1 / alpha)

    jobs = stack(
        [
            Job.checked(learner(alpha), mlw.Bernoulli(12, p), TARGET, horizon, seed)
            for seed, (alpha, p) in enumerate(settings)
        ]
    )

    def tallies(tickets, lanes, turns):
        batching = Batching(lanes=lanes, queue=2, keep_state=True)
        chunks = play(
            Task(ENGINES[engine], lambda some: take(jobs, some), [np.array(tickets)], batching), turns
        )
        return {ticket: take(tally, i) for ended, tally in chunks for i, ticket in enumerate(ended.tolist())}

    alone = {ticket: tallies([ticket], 1, None)[ticket] for ticket in range(5)}
    assert len({int(tally.last_mistake) for tally in alone.values()}) == 5
    for lanes, turns in [(1, 1), (1, 7), (1, None), (3, None), (3, 5)]:
        assert same(tallies([4, 0, 2, 1, 3], lanes, turns), alone)
    assert same(tallies([1], 3, None), {1: alone[1]})


@pytest.mark.slow
@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize(
    ("engine", "learner"), [("block", LEARNERS[4]), ("leap", LEARNERS[2]), ("leap", LEARNERS[3])]
)
def test_runs_are_pinned_with_x64_on_and_off(engine, learner, x64):
    """If these change, raise the engine's behaviour_version."""
    with enable_x64(x64):
        run = mlw.simulate(learner, mlw.Bernoulli(12, 0.1), TARGET, 7, 10**5, engine=engine)
    pinned = {"hybrid": (65, 3672), "balanced": (36, 1513), "mlw": (122, 77961)}
    mistakes, last_mistake = pinned[learner.name]
    assert run.mistakes == mistakes
    assert run.last_mistake == pytest.approx(last_mistake, rel=1e-4)  # a leap's length uses the device's log


def test_leap_counts_trials_past_32_bits_and_censors():
    learner, environment = mlw.Rivest(4), mlw.Bernoulli(12, 1e-6)
    run = mlw.simulate(learner, environment, TARGET, patience=10**14 + 1, max_trials=10**15)
    assert run.last_mistake > 2**32
    assert (run.trials - run.last_mistake, run.censored) == (10**14 + 1, False)
    cut = mlw.simulate(learner, environment, TARGET, patience=10**14, max_trials=run.last_mistake - 1)
    assert (cut.mistakes, cut.trials, cut.censored) == (run.mistakes - 1, run.last_mistake - 1, True)


@pytest.mark.slow
@pytest.mark.parametrize("p", [0, 1])
def test_leap_equals_block_where_nothing_is_random(p):
    for learner in LEARNERS[1:4]:
        leap, block = (
            mlw.simulate(
                learner, mlw.Bernoulli(12, p), mlw.DecisionList([0, 1, 1, 2, 3], [1] * 5), 0, 10**5, engine=e
            )
            for e in ("leap", "block")
        )
        assert outcome(leap) == outcome(block)


@pytest.mark.slow
def test_a_users_learner_with_rows_can_leap():
    learner = LeapingPerceptron()
    run = mlw.simulate(learner, mlw.Bernoulli(8, 0.2), TARGET)
    cube = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(bool)
    assert run.engine == "leap"
    assert np.array_equal(jax.vmap(learner.predict, (None, 0))(run.state, cube), TARGET(cube))


@pytest.mark.parametrize(
    ("learner", "noise", "patience", "engine"),
    [
        (mlw.Hybrid(), 0, 10**7, "leap"),
        (mlw.Hybrid(), 0, 1000, "scan"),
        (mlw.Hybrid(), 0, 1001, "block"),
        (mlw.Hybrid(), 0.001, 10**7, "block"),
        (mlw.Hybrid(), 0.2, 10**7, "scan"),
        (mlw.Hybrid(depth=500), 0, 10**7, "block"),
        (Perceptron(), 0, 10**7, "block"),
        (Restless(), 0, 10**7, "scan"),
    ],
)
def test_auto_chooses_an_engine_that_applies(learner, noise, patience, engine):
    job = Job.checked(learner, mlw.Bernoulli(12, 0.1, noise), TARGET, Horizon(patience), 0)
    assert choose_engine(job, "auto") == engine


@pytest.mark.slow
def test_undecided_trials_are_warned_of():
    learner = mlw.Winnow()
    full = learner.init(12)._replace(exponents=np.full(12, MAX_COUNTER + 100, np.int32))
    with pytest.warns(RuntimeWarning, match="1 trials were undecided"):
        run = mlw.simulate(learner, mlw.Bernoulli(12, 0.5), TARGET, max_trials=9, engine="scan", state=full)
    assert run.undecided == 1


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS[2:4], ids=lambda learner: learner.name)
def test_a_padded_leap_returns_a_state_of_its_own_width(learner):
    run = mlw.simulate(learner, mlw.Bernoulli(8, 0.5), TARGET)
    cube = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(bool)
    assert np.array_equal(jax.vmap(learner.predict, (None, 0))(run.state, cube), TARGET(cube))
