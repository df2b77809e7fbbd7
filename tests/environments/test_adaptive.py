"""Environments that see the learner, and `Hardest` beside a plain transcription."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax.reports.guarantees import guarantees
from mlw_jax.reports.identity import as_runs
from tests import reference

N, TRIALS = 12, 120
COINS, TARGET = mlw.Bernoulli(N, 0.25), mlw.DecisionList.parse("x2:0 x1:1 x5:1")
NODES = [(1, 0), (0, 1), (4, 1)]


def instances(environment, seed, count):
    start = environment.init(seed)
    return np.asarray(jax.lax.scan(lambda at, _: environment.step(at), start, length=count)[1])


def hardest_run(learner, draws, tries):
    mistakes = []
    for some in draws.reshape(-1, tries, N):
        wrong = [x for x in some if learner.predict(x) != reference.label(NODES, x)]
        x = min(wrong, key=np.count_nonzero) if wrong else some[0]
        mistakes += reference.play(learner, [x], [reference.label(NODES, x)])
    return mistakes


@pytest.mark.slow
def test_hardest_matches_a_transcription_under_jit_and_vmap_and_in_a_sweep():
    alphas, seeds, environment = [1.5, 2], range(4), mlw.Hardest(COINS, 5)

    def flags(alpha, seed):
        return mlw.rollout(mlw.MultiLayeredWinnow(2, alpha), environment, TARGET, seed, TRIALS)[1]

    found = jax.jit(jax.vmap(jax.vmap(flags, (None, 0)), (0, None)))(jnp.array(alphas), jnp.array(seeds))
    draws = [instances(COINS, seed, 5 * TRIALS) for seed in seeds]
    expected = [
        [hardest_run(reference.MultiLayeredWinnow(N, 2, alpha), own, 5) for own in draws] for alpha in alphas
    ]
    assert found.tolist() == expected

    learners = [mlw.MultiLayeredWinnow(2, alpha) for alpha in alphas]
    runs = mlw.sweep(learners, environment, TARGET, seeds, trials=TRIALS, equivalent=True)
    assert runs.mistakes.tolist() == np.sum(expected, axis=2).ravel().tolist()
    shown = runs[["environment", "environment_environment", "tries", "n", "p", "engine"]].drop_duplicates()
    assert shown.to_numpy().tolist() == [["hardest", "bernoulli", 5, N, 0.25, "scan"]]
    bounds = [float(learner.mistake_bound(N, TARGET)) for learner in learners]
    assert (runs.groupby("alpha").mistakes.max() <= bounds).all()
    assert guarantees(as_runs(runs)).map(float).tolist()[::4] == bounds


@pytest.mark.slow
@pytest.mark.parametrize(
    "environment", [mlw.Bernoulli(N, 0.25, 0.1, attribute_noise=0.1), mlw.HypercubeWalk(N, 0.25, 2, 0.1)]
)
def test_one_try_gives_the_runs_of_the_environment_with_its_noise(environment):
    plain, hard = (
        mlw.rollout(mlw.Rivest(2), one, TARGET, 3, TRIALS)[1]
        for one in (environment, mlw.Hardest(environment, 1))
    )
    assert hard.tolist() == plain.tolist()
    assert plain.sum() > 10


class Teacher(NamedTuple):
    """Shows the first single attribute that the learner gets wrong."""

    name, n = "teacher", N

    def init(self, seed):
        return ()

    def respond(self, state, predict, label):
        singles = jnp.eye(N, dtype=bool)
        return state, singles[jnp.argmax(jax.vmap(predict)(singles) != jax.vmap(label)(singles))]


@pytest.mark.slow
def test_a_users_teacher_sees_the_present_state_and_the_target_in_force():
    mlw.testing.check_environment(Teacher())
    target = mlw.Shifting(["x3:1 x4:1", "x4:1"], every=50)
    run = mlw.simulate(mlw.Rivest(1), Teacher(), target, trace=True, patience=100)
    assert run.engine == "scan"
    assert run.trace.trials.tolist() == [*range(1, N - 1), 51]
    assert run.trace.xs.argmax(axis=1).tolist() == [0, 1, *range(4, N), 2]


@pytest.mark.slow
def test_a_folder_refuses_an_environment_that_has_become_adaptive(tmp_path, monkeypatch):
    class Dull(NamedTuple):
        name, n, init = "dull", N, Teacher.init

        def step(self, state):
            return state, jnp.ones(N, bool)

    mlw.sweep(mlw.Rivest(1), Dull(), TARGET, seeds=1, trials=20, out=tmp_path)
    monkeypatch.setattr(Dull, "respond", Teacher.respond, raising=False)
    with pytest.raises(ValueError, match="'dull' has changed"):
        mlw.sweep(mlw.Rivest(1), Dull(), TARGET, seeds=2, trials=20, out=tmp_path)


def test_the_check_catches_a_response_of_the_wrong_width():
    class Short(Teacher):
        def respond(self, state, predict, label):
            return state, jnp.zeros(N - 1, bool)

    with pytest.raises(AssertionError, match="respond must give n = 12 booleans"):
        mlw.testing.check_environment(Short())


@pytest.mark.parametrize("engine", ["block", "leap"])
def test_an_engine_that_needs_independent_trials_refuses_by_name(engine):
    with pytest.raises(ValueError, match=f"'{engine}' does not apply.*hardest is adaptive"):
        mlw.simulate(mlw.Winnow(), mlw.Hardest(COINS), TARGET, engine=engine)


def test_so_do_the_true_error_and_the_analysis():
    learner = mlw.MultiLayeredWinnow(2)
    with pytest.raises(ValueError, match="true error needs independent trials, and teacher is adaptive"):
        mlw.sweep(learner, [COINS, Teacher()], TARGET, error=True)
    with pytest.raises(ValueError, match="true error needs independent trials, and hardest is adaptive"):
        mlw.theory.error(learner, learner.init(N), TARGET, mlw.Hardest(COINS))
    with pytest.raises(ValueError, match="hardest is adaptive: give a run"):
        mlw.theory.analyse(learner, mlw.Hardest(COINS), TARGET)


@pytest.mark.parametrize("tries", [0, -1, 1_000_001])
def test_tries_has_limits(tries):
    with pytest.raises(ValueError, match=r"tries must be .*1,000,000"):
        mlw.Hardest(COINS, tries)
