"""Padding lets few programs serve many widths and lists, and changes no run of scan or block."""

import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax._core.pytrees import stack
from mlw_jax.engines.choice import ENGINES
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime import borrowing, padding, programs
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.driver import play
from mlw_jax.engines.runtime.tasks import Task
from mlw_jax.sweeps.dry_run import describe
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.plan import Plan
from tests.engines.test_engines import TARGET, same


def dry_run(widths, lengths, engine, seeds=1):
    environments = [mlw.Bernoulli(n, 0.05) for n in widths]
    targets = [mlw.DecisionList.from_layer_sizes([1, r - 1]) for r in lengths]
    grid = Grid(mlw.Rivest(2), environments, targets, seeds, 500, 10**4, engine)
    return grid, int(describe(Plan(grid), 1e10).split("Programs: ")[1].split()[0])


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_few_programs_serve_many_widths_and_lengths(engine):
    assert dry_run(np.geomspace(10, 100_000, 40).round(), [5], engine)[1] <= 12
    assert dry_run([200], range(5, 101, 5), engine)[1] == 4


@pytest.mark.slow
def test_the_dry_run_counts_the_programs_that_are_compiled():
    grid, counted = dry_run([8, 20, 31, 40, 100], [2, 3, 7], "scan")
    programs.program_for.cache_clear()
    borrowing._history.cache_clear()
    assert len(mlw.sweep(**grid.arguments)) == 15
    assert programs.program_for.cache_info().misses == counted == 2


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["scan", "block"])
def test_padding_changes_no_run(engine):
    job = Job.checked(mlw.BalancedWinnow(), mlw.Bernoulli(12, 0.2, 0.01), TARGET, Horizon(3000, 3000), 5)

    def tally(padded):
        batching = Batching(keep_state=True, padded=padded)
        return list(play(Task(ENGINES[engine], lambda _: stack([job]), [np.arange(1)], batching)))[-1][1]

    assert tally(True).mistakes.value() > 50
    assert same(tally(True), tally(False))


def test_long_work_is_not_padded_except_by_leap_whose_draws_depend_on_it():
    job = Job.checked(mlw.Hybrid(), mlw.Bernoulli(6000, 0.05), TARGET, Horizon(10**5), 0)
    assert [padding.pays(ENGINES["block"], job, runs) for runs in (1, 1000)] == [True, False]
    assert padding.pays(ENGINES["leap"], job, 10**7)


@pytest.mark.parametrize("text", ["", "x2:1", "x1:1 x2:0 x3:1"])
def test_a_padded_list_is_the_same_function(text):
    target, cube = mlw.DecisionList.parse(text), np.indices((2, 2, 2)).reshape(3, -1).T
    job = padding.padded(ENGINES["leap"], Job.of(mlw.Hybrid(), mlw.Bernoulli(3, 0.5), target, Horizon(), 0))
    assert len(job.target.attributes) == 10
    assert np.array_equal(job.target(cube), target(cube))
