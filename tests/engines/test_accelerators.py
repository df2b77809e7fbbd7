"""What an accelerator needs, as far as a CPU can show it."""

import collections
import re
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import mlw_jax as mlw
from mlw_jax._core import arithmetic
from mlw_jax._core.pytrees import shapes_of, stack, take
from mlw_jax._xla import platforms
from mlw_jax._xla.rarely import rarely
from mlw_jax.engines.choice import ENGINES
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.lanes import Rare
from mlw_jax.engines.pace import ALONE, LOCKSTEP, STRETCH
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime import batch, batching, borrowing, padding
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.chunk import Ledger
from mlw_jax.engines.runtime.driver import play
from mlw_jax.engines.runtime.programs import Program
from mlw_jax.engines.runtime.tasks import Task
from mlw_jax.engines.runtime.teams import teams_of

TARGET = mlw.DecisionList.parse("x3:0 x1:1 x8:1")


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("learner", [mlw.Hybrid(), mlw.BalancedWinnow()], ids=lambda learner: learner.name)
def test_every_engine_lowers_for_cuda_and_tpu_with_no_callback_or_matrix_product(engine, learner):
    job = Job.checked(learner, mlw.Bernoulli(300, 0.1), TARGET, Horizon(10**7), 0)
    traced = Program(Batching(lanes=2048, queue=2).signature(ENGINES[engine], job)).traced(Rare.ALL)
    text = traced.lower(lowering_platforms=("cuda", "tpu")).as_text()
    assert "stablehlo.while" in text
    assert not re.search(r"custom_call @\S*callback|dot_general", text)
    assert "jax.buffer_donor" in text or "tf.aliasing_output" in text


def branches(engine, job, pace):
    """The loops of unknown length and the conditionals in one turn."""
    job = padding.padded(ENGINES[engine], job)
    turn = jax.vmap(lambda job: ENGINES[engine].start(job).advance(job, pace))
    return re.findall(r"\b(?:while|cond)\[", str(jax.make_jaxpr(turn)(stack([job, job]))))


@pytest.mark.slow
@pytest.mark.parametrize("learner", [mlw.Hybrid(), mlw.BalancedWinnow(), mlw.UnknownDepth()], ids=repr)
def test_nothing_in_a_turn_in_lockstep_asks_the_host(learner, as_on_a_gpu):
    bernoulli, walk = mlw.Bernoulli(300, 0.1), mlw.HypercubeWalk(300, 0.5)
    for engine, environment in [("leap", bernoulli), ("block", bernoulli), ("block", walk)]:
        job = Job.checked(learner, environment, TARGET, Horizon(10**7), 0)
        assert branches(engine, job, LOCKSTEP) == []
    assert branches(engine, job, ALONE)


@pytest.mark.slow
def test_a_team_in_lockstep_selects_its_member_and_does_not_branch(as_on_a_gpu):
    team = teams_of([mlw.Rivest(), mlw.Hybrid()])[shapes_of(mlw.Rivest())]
    job = Job.of(team, mlw.Bernoulli(300, 0.1), TARGET, Horizon(10**7), np.uint32(0))
    assert branches("leap", job, LOCKSTEP) == []


@pytest.mark.slow
def test_a_chunk_grows_from_the_stretch_that_it_ran_and_not_from_its_budget(monkeypatch):
    """On a clock by which one stretch takes half of the time that a chunk should."""
    call, budgets, clock = Program.call, [], [0.0]

    def timed(*arguments):
        carried, ledger = call(*arguments)
        before, after = Ledger(*arguments[-1][0]), Ledger(*ledger[0])
        budgets.append(before.budget)
        clock[0] += int(after.turns - before.turns) / STRETCH * batch.SHIFT_SECONDS * 0.51
        return carried, ledger

    monkeypatch.setattr(Program, "call", timed)
    monkeypatch.setattr(batch, "time", SimpleNamespace(perf_counter=lambda: clock[0]))
    jobs = stack([Job.checked(mlw.Rivest(2), mlw.Bernoulli(8, 0.1), TARGET, Horizon(500), 0)])
    list(play(Task(ENGINES["scan"], lambda some: take(jobs, 0 * some), [np.arange(4)], Batching(1, 4, 4096))))
    assert budgets[:3] == [1, 2 * STRETCH, 2 * STRETCH]


def test_on_an_accelerator_the_rare_branch_serves_groups_of_lanes(monkeypatch):
    monkeypatch.setattr(platforms, "current", lambda: "gpu")
    monkeypatch.setattr("mlw_jax._xla.rarely._GROUP_BYTES", 24)  # three lanes

    def branch(tens, units):
        return rarely((tens + units) % 3 == 0, lambda a, b: -a - b, (tens, units), units)

    tens, units = np.arange(10, 80, 10, dtype=np.int32), np.arange(11, dtype=np.int32)
    grid, sums = jax.jit(jax.vmap(jax.vmap(branch, (None, 0)), (0, None)))(tens, units), tens[:, None] + units
    assert np.array_equal(grid, np.where(sums % 3, units, -sums))


@pytest.mark.parametrize("name", arithmetic.BOUNDS)
def test_the_probe_fails_if_any_function_misses_its_bound(name, monkeypatch):
    measure, function = platforms.is_accurate.__wrapped__, getattr(arithmetic, name)
    monkeypatch.setattr(arithmetic, name, lambda x: function(x) * (1 + 8 * arithmetic.UNIT))
    assert not measure(platforms.current())


def test_the_probe_passes_here_even_inside_a_trace():
    assert jax.jit(lambda: platforms.is_accurate.__wrapped__(platforms.current()))()


@pytest.mark.parametrize("learner", [mlw.Winnow(), mlw.PNorm(3), mlw.Perceptron()], ids=repr)
def test_an_inaccurate_device_is_refused_before_any_exact_learner_runs(learner, monkeypatch):
    monkeypatch.setattr(platforms, "current", lambda: "tpu")
    monkeypatch.setattr(platforms, "is_accurate", lambda platform: False)
    with pytest.raises(ValueError, match=r"on this TPU err by more .* JAX_PLATFORMS=cpu"):
        mlw.replay(learner, np.ones((1, 977)), [1])


def test_a_lone_run_leaves_an_accelerator_unless_it_is_wide_or_a_device_is_chosen(monkeypatch):
    def device(n):
        job = Job.checked(mlw.Hybrid(), mlw.Bernoulli(n, 0.1), TARGET, Horizon(), 0)
        with batching.device_for_one_run(job):
            return platforms.chosen()

    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert (device(200).platform, device(10**6)) == ("cpu", None)
    monkeypatch.setattr(platforms, "chosen", lambda: "gpu")
    assert device(200) == "gpu"


@pytest.fixture
def small_device(monkeypatch):
    """A device that runs out of memory in its third call, for any batch of over `most` lanes."""
    call, calls = Program.call, collections.Counter()
    monkeypatch.setattr(platforms, "threads", lambda: 1)
    borrowing._history.cache_clear()

    def limit(most):
        def call_within(program, *arguments):
            lanes = program.signature.lanes
            calls[lanes] += 1
            if lanes > most and calls[lanes] == 1 + 2 * bool(most):
                raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
            return call(program, *arguments)

        monkeypatch.setattr(Program, "call", call_within)
        return calls

    return limit


@pytest.mark.slow
def test_a_batch_that_runs_out_of_memory_is_halved_and_gives_the_same_rows(small_device):
    setting = mlw.Rivest(2), mlw.Bernoulli(8, 0.1), TARGET, 4 * jax.local_device_count(), 500
    whole, batches = mlw.sweep(*setting), small_device(most=2)
    assert_frame_equal(mlw.sweep(*setting), whole)
    assert list(batches) == [4, 2]


@pytest.mark.slow
def test_a_run_that_cannot_fit_alone_says_so_at_once(small_device):
    batches = small_device(most=0)
    with pytest.raises(MemoryError, match="even one run"):
        mlw.sweep(mlw.Rivest(2), mlw.Bernoulli(8, 0.1), TARGET, seeds=1, patience=500)
    assert batches == {1: 1}
