"""A plan's runs and shards, against plain loops, and without a list of all seeds."""

import itertools
import tracemalloc

import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax.sweeps import plan
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.seeds import Seeds
from tests.sweeps.test_linked_axes import rows
from tests.sweeps.test_sweep import SMALL, TARGETS


@pytest.mark.parametrize("at_once", [1, 4, 7, 1000])
def test_a_shard_has_every_kth_run_in_the_order_of_programs_and_axes(monkeypatch, at_once):
    monkeypatch.setattr(plan, "_TICKETS_AT_ONCE", at_once)
    learners = [mlw.Hybrid(depth, alpha) for alpha in (2, 3) for depth in (1, 2)]
    grid = Grid(**SMALL | {"learners": learners, "seeds": [9, 2, 5, 2]}, engine=["scan", "block"])
    axes = {"depth": (1, 2), "engine": ("block", "scan"), "alpha": (2, 3), "p": (0.1, 0.5)}
    axes |= {"target": [target.text for target in TARGETS], "seed": (2, 5, 9)}
    found = [tuple(row[name] for name in axes) for row in rows(plan.Plan(grid, (3, 5))).to_pylist()]
    assert found == list(itertools.product(*axes.values()))[3::5]


@pytest.mark.parametrize("given", [3, range(2, 5), range(9, 0, -4), [2, 0, 1, 0], range(2**32 - 2, 2**32)])
def test_seeds_are_distinct_and_sorted_however_they_are_given(given):
    seeds, plain = Seeds(given, 10), sorted(set(range(given) if given == 3 else given))
    assert seeds[np.arange(len(seeds))].tolist() == plain
    assert seeds[0].dtype == seeds[np.arange(2)].dtype == np.uint32
    asked = [*range(11), 2**32 - 1]
    assert seeds.find(np.array(asked)).tolist() == [plain.index(s) if s in plain else -1 for s in asked]
    assert seeds.spec() == (3 if plain == [0, 1, 2] else plain)


@pytest.mark.parametrize("seeds", [50_000_000, range(7, 50_000_007)])
def test_a_grid_does_not_write_out_a_count_of_seeds(seeds):
    tracemalloc.start()
    try:
        grid = Grid(mlw.Rivest(2), mlw.Bernoulli(8, 0.1), TARGETS[0], seeds, 100, 5000, "scan")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < len(grid.seeds) == 50_000_000
