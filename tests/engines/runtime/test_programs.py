"""Few programs serve many runs, and how the runs share programs and threads changes none of them."""

import threading
from typing import NamedTuple

import jax
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import mlw_jax as mlw
from mlw_jax._core.pytrees import shapes_of, stack, take
from mlw_jax._xla import host, platforms
from mlw_jax.engines.choice import ENGINES
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.lanes import Rare
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime import batch, borrowing, driver, programs
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.borrowing import batching_for
from mlw_jax.engines.runtime.driver import play
from mlw_jax.engines.runtime.tasks import Task
from mlw_jax.engines.runtime.teams import teams_of
from mlw_jax.reports import table1
from mlw_jax.sweeps.dry_run import describe
from mlw_jax.sweeps.plan import Plan
from tests.engines.test_engines import TARGET, LeapingPerceptron, same

LAYERED = [mlw.Rivest(2), mlw.MultiLayeredWinnow(2, 1.5), mlw.Hybrid(2, 3)]
PAIR = mlw.DecisionList.parse("x7:1 x4:1")
NOISY = mlw.Bernoulli(8, 0.8, 0.3)  # at alpha = 3, thirds may sum to exactly n
SHALLOW = mlw.DecisionList.parse("x3:0 x1:1 x8:1")


@pytest.fixture(scope="session")
def compilations():
    """The oldest JAX cannot remove a listener, so there is one for all tests."""
    names = []

    def note(event, _, fun_name="", **__):
        if "backend_compile" in event:
            names.append(fun_name)

    jax.monitoring.register_event_duration_secs_listener(note)
    return names


@pytest.fixture
def compiled(compilations):
    """The names of all that JAX compiles from now on, in a process that has no program of ours."""
    programs.program_for.cache_clear()
    borrowing._history.cache_clear()
    compilations.clear()
    return compilations


@pytest.mark.slow
@pytest.mark.parametrize("patience", [300, 5000, 10**6], ids=["scan", "block", "leap"])
def test_no_value_compiles_after_one_sweep_and_neither_does_simulate(compiled, monkeypatch, patience):
    monkeypatch.setattr(driver, "_FEW_PROGRAMS", 3)
    mlw.sweep(
        [mlw.Winnow(2), mlw.Winnow(4)],
        mlw.Bernoulli(20, 0.1),
        mlw.DecisionList.parse("x1:1 x2:1"),
        4,
        patience,
    )
    assert "jit(chunk)" in compiled
    compiled.clear()

    called, call = set(), programs.Program.call
    monkeypatch.setattr(programs.Program, "call", lambda *given: called.add(given[1]) or call(*given))
    learners, target = [mlw.Winnow(3), mlw.Winnow("21/20")], PAIR
    frame = mlw.sweep(
        learners, mlw.Bernoulli(20, 0.9, 1e-7), target, range(50, 70), 2 * patience, 9 * patience
    )
    run = mlw.simulate(learners[0], mlw.Bernoulli(20, 0.9, 1e-7), target, 55, 2 * patience, 9 * patience)
    assert compiled == []
    assert run.mistakes == frame.query("alpha == 3 and seed == 55").mistakes.item()
    assert called - {Rare.NONE} or run.engine == "scan", "these values needed no rare work"


@pytest.mark.slow
def test_a_team_gives_each_learner_its_own_runs_and_states(compiled):
    setting = mlw.Bernoulli(12, 0.1), SHALLOW
    together = mlw.sweep(LAYERED, *setting, 6, curve=True, equivalent=True)
    borrowed = [mlw.simulate(learner, *setting, seed=3, curve=True) for learner in LAYERED]
    assert compiled.count("jit(chunk)") == 1

    borrowing._history.cache_clear()
    for learner, run in zip(LAYERED, borrowed, strict=True):
        alone = mlw.sweep(learner, *setting, 6, curve=True, equivalent=True)
        ours = together[together.learner == learner.name].reset_index(drop=True)
        assert_frame_equal(
            ours[alone.columns].drop(columns="alpha", errors="ignore"),
            alone.drop(columns="alpha", errors="ignore"),
        )
        assert same(run.state, mlw.simulate(learner, *setting, seed=3, curve=True).state)
    assert compiled.count("jit(chunk)") == 4


def test_learners_form_a_team_only_where_their_rows_and_states_agree():
    others = [mlw.Rivest(3), mlw.BalancedWinnow(), mlw.BalancedWinnow(strict=True), LeapingPerceptron()]
    rivals = [mlw.Winnow(), mlw.MultiLayeredWinnow(1)]  # their exponents differ in shape
    teams = teams_of([*others, *LAYERED, *rivals])
    assert set(teams) == set(map(shapes_of, LAYERED))
    assert len(set(map(shapes_of, [*teams.values(), *teams_of(LAYERED[::-1]).values()]))) == 1


@pytest.mark.slow
def test_table_1_has_four_programs():
    assert "Programs: 4\n" in describe(Plan(table1.grid()), 1e10)


@pytest.mark.slow
def test_rare_work_is_compiled_when_first_needed_and_goes_inside_once_it_is_frequent(compiled, monkeypatch):
    def tallies(alpha):
        jobs = stack([Job.checked(mlw.Winnow(alpha), NOISY, PAIR, Horizon(None, 2000), 0)])
        task = Task(
            ENGINES["block"], lambda some: take(jobs, 0 * some), [np.arange(1)], Batching(keep_state=True)
        )
        return list(play(task))[-1][1], task.program

    assert list(tallies(2)[1].parts) == [Rare.NONE]
    apart, program = tallies(3)
    assert list(program.parts) == [Rare.NONE, Rare.EXACT]
    assert int(apart.mistakes.value()[0]) == mlw.rollout(mlw.Winnow(3), NOISY, PAIR, 0, 2000)[1].sum()

    monkeypatch.setattr(batch, "_WAITS_FOR_A_PROGRAM", 0)
    tallies(3)
    program.parts[Rare.ALL].result()
    waits = program.waits
    assert same(tallies(3)[0], apart)
    assert program.waits == waits > 0


def test_a_program_is_borrowed_until_its_waste_would_have_paid_for_the_best():
    def lanes(runs, trials):
        job = Job.checked(mlw.Rivest(2), mlw.Bernoulli(32, 0.1), TARGET, Horizon(None, trials), 0)
        return batching_for(ENGINES["scan"], job, runs, 1e9).lanes

    borrowing._history.cache_clear()
    with jax.default_device(jax.devices("cpu")[0]):
        assert lanes(16, 1000) == 16
        chosen = [lanes(1, 30_000) for _ in range(10)]
    assert chosen == sorted(chosen, reverse=True)
    assert (chosen[0], chosen[-1]) == (16, 1)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["scan", "leap"])
def test_several_threads_work_at_once_and_give_the_rows_of_one(monkeypatch, engine):
    setting = LAYERED[0], [mlw.Bernoulli(12, p) for p in (0.1, 0.5)], SHALLOW, 30, 2000
    monkeypatch.setattr(platforms, "threads", lambda: 1)
    alone = mlw.sweep(*setting, engine=engine)

    work, meeting, met = batch.Batch.work, threading.Barrier(3, timeout=60), []

    def work_together(self):
        if not met:
            met.append(meeting.wait())
        work(self)

    monkeypatch.setattr(platforms, "threads", lambda: 3)
    monkeypatch.setattr(batch.Batch, "work", work_together)
    assert_frame_equal(mlw.sweep(*setting, engine=engine), alone)
    assert sorted(met) == [0, 1, 2]


@pytest.mark.slow
def test_a_sweep_reads_a_count_that_a_state_computes():
    class State(NamedTuple):
        ones: jax.Array

        @property
        def exhausted(self):
            return self.ones.sum() > 8

    class Counting(NamedTuple):
        name, conservative = "counting", False

        def init(self, n, seed=0):
            return State(jax.numpy.zeros(n, int))

        def predict(self, state, x):
            return 0

        def step(self, state, x, y):
            return State(state.ones + x), y == 1

    with pytest.warns(RuntimeWarning, match="2 run.s. exhausted"):
        frame = mlw.sweep(Counting(), mlw.Bernoulli(8, 1), PAIR, seeds=2, trials=[1, 2])
    assert frame.exhausted.tolist() == (frame.trials == 2).tolist()


def test_a_cpu_gets_a_thread_for_each_core(monkeypatch):
    monkeypatch.setattr(host, "cores", lambda: 5)
    with jax.default_device(jax.devices("cpu")[0]):
        assert platforms.threads() == 5
        monkeypatch.setattr(platforms, "devices", lambda: ["one", "two"])
        assert platforms.threads() == 1
