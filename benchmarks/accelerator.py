"""What Table 1, walks and `vmap(rollout)` cost on an H100, counted from compiled text. No GPU is needed.

    JAX_PLATFORMS=cpu python benchmarks/accelerator.py [--dump DIR]

It needs `jax[cuda13-local]` and `ptxas`. The programs are those of 1,000 seeds, batched as the driver would
batch them. The counts are exact for that compiler, and a time derived from them would be a model.
"""

import argparse
import itertools
import json
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest import mock

import hlo_cost
import jax
import jax.numpy as jnp

import mlw_jax as mlw
from mlw_jax._core.protocols import Learner
from mlw_jax._xla import compiling, platforms
from mlw_jax.engines import stretches
from mlw_jax.engines.choice import ENGINES
from mlw_jax.engines.lanes import Rare
from mlw_jax.engines.pace import STRETCH
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.driver import play
from mlw_jax.engines.runtime.programs import program_for
from mlw_jax.engines.runtime.tasks import Task
from mlw_jax.reports import table1
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.plan import Group, Plan

SEEDS, SAMPLED_SEEDS, SAMPLED_LANES = 1000, 10, 4
BUDGET = hlo_cost.H100_MEMORY * 0.75 / 2  # the default: half of what JAX may take
COLUMNS = "{:22}{:>7}{:>9}{:>11}{:>9}{:>11}{:>11}"
ROLLOUT_WIDTHS, ROLLOUT_TRIALS = (20, 2000), 4096
ROLLOUT_COLUMNS = "{:22}{:>9}{:>14}{:>13}{:>10}"
TARGET = mlw.DecisionList.from_layer_sizes([1, 2, 3, 4])


def name(group: Group) -> str:
    return f"{group.engine}-{group.example.learner.name}-{group.example.environment.n}"


def turns_per_mistake(group: Group) -> float:
    """Measured here, in lockstep. A run holds its lane for whole stretches, so turns of waiting count."""
    left, turns, mistakes = sum(map(len, group.tickets())), 0, 0
    batching = Batching(lanes=SAMPLED_LANES, queue=SAMPLED_LANES, team=group.team)
    task = Task(ENGINES[group.engine], group.jobs, group.tickets(), batching)
    for ended, tallies in play(task, STRETCH):
        turns += min(left, SAMPLED_LANES) * STRETCH
        left, mistakes = left - len(ended), mistakes + int(tallies.mistakes.value().sum())
    return turns / mistakes


def counts(text: str, lanes: int, turns: float) -> dict[str, Any]:
    """A turn bears its share of the refill between stretches, but not of the work for waiting lanes."""
    (between,) = hlo_cost.read(text).inner
    (stretch,) = (body for body in between.inner if body.trips == STRETCH)
    (kernels, written), (start_kernels, start_written) = between.total(), between.inner[0].total()
    return {
        "lanes": lanes,
        "turns_per_mistake": turns,
        "kernels_per_turn": (kernels + start_kernels) / STRETCH,
        "questions_in_a_stretch": stretch.questions(),
        "bytes_per_turn": (written + start_written) / STRETCH / lanes,
        "bytes_per_mistake": (written + start_written) / STRETCH / lanes * turns,
    }


def as_if_on(device: jax.Device) -> AbstractContextManager[object]:
    return mock.patch.multiple(platforms, current=lambda: "gpu", devices=lambda: [device], is_accurate=bool)


def rollout_counts(learner: Learner, n: int, device: jax.Device) -> tuple[float, float, float]:
    """Kernels a trial, questions in 100 trials while no lane is in doubt, and kB a lane writes a trial."""

    def play(learner: Learner, seed: jax.Array) -> object:
        return mlw.rollout(learner, mlw.Bernoulli(n, 0.05), TARGET, seed, ROLLOUT_TRIALS)

    def for_each_lane(leaf: jax.Array) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct((SEEDS,), leaf.dtype, sharding=platforms.on_one_device(device))

    with as_if_on(device):
        lowered = jax.jit(jax.vmap(play)).lower(*jax.tree.map(for_each_lane, (learner, jnp.int32(0))))
    text = lowered.compile({"xla_gpu_autotune_level": 0}).as_text()
    (stretch,) = (body for body in hlo_cost.read(text).inner if body.trips is None)
    questions = 1 + sum(body.questions() * body.trips if body.trips else 1 for body in stretch.inner)
    kernels, written = stretch.total()
    trials = stretches.TURNS * stretches.BLOCK
    return kernels / trials, 100 * questions / trials, written / trials / SEEDS / 1e3


def blocks_in_doubt(learner: Learner, n: int) -> float:
    """Measured here: the share of a lane's blocks that are played again, which does ask the host."""
    environment = mlw.Bernoulli(n, 0.05)

    def trial(carry: tuple[Any, Any], _: None) -> tuple[tuple[Any, Any], jax.Array]:
        state, position = carry
        position, x = environment.step(position)
        *_, doubt = learner.quick_step(state, x, TARGET(x))
        return (learner.step(state, x, TARGET(x))[0], position), doubt

    def doubts(seed: jax.Array) -> jax.Array:
        return jax.lax.scan(trial, (learner.init(n), environment.init(seed)), length=ROLLOUT_TRIALS)[1]

    found = jax.jit(jax.vmap(doubts))(jnp.arange(SAMPLED_SEEDS))
    return float(found.reshape(-1, stretches.BLOCK).any(axis=1).mean())


def print_rollouts(device: jax.Device) -> None:
    shapes = list(itertools.product(table1.grid().arguments["learners"], ROLLOUT_WIDTHS))
    doubts = [blocks_in_doubt(*shape) for shape in shapes]
    jax.clear_caches()  # what was traced for this machine
    print(f"vmap(rollout) in {SEEDS:,} lanes, with traced rates, over {ROLLOUT_TRIALS:,} trials.\n")
    print(ROLLOUT_COLUMNS.format("Program", "Kernels", "Questions in", "kB a trial,", "Blocks"))
    print(ROLLOUT_COLUMNS.format("", "a trial", "100 trials", "a lane", "in doubt"))
    for (learner, n), doubt in zip(shapes, doubts, strict=True):
        figures = (f"{figure:.2f}" for figure in rollout_counts(learner, n, device))
        print(ROLLOUT_COLUMNS.format(f"{learner.name}-{n}", *figures, f"{doubt:.2%}"), flush=True)
    jax.clear_caches()


def print_walks(device: jax.Device) -> None:
    print(
        f"\nMLW under block at n = 2,000, with {SEEDS:,} seeds: kernels a turn, and questions in a stretch.\n"
    )
    walks = {
        f"resample = {resample}": mlw.HypercubeWalk(2000, 0.5, resample) for resample in (1, 8, 32, 1000)
    }
    for title, walk in (walks | {"Torus(100)": mlw.GraphWalk(mlw.walks.Torus(100), 2000, 0.5)}).items():
        grid = Grid(mlw.MultiLayeredWinnow(4), walk, TARGET, SEEDS, 10**7, 5 * 10**7, "block")
        ((lanes, text),) = compile_for(device, grid=grid).values()
        found = counts(text, lanes, 1)
        print(f"{title:22}{found['kernels_per_turn']:7.0f}{found['questions_in_a_stretch']:7}", flush=True)


def compile_for(
    device: jax.Device, with_apart: bool = False, grid: Grid | None = None
) -> dict[str, tuple[int, str]]:
    """The lanes and the hot part's text for each shape, by default Table 1's. Rare parts may compile too."""
    plan, texts, found = Plan(grid or table1.grid(SEEDS)), {}, {}
    with as_if_on(device):
        for shape in plan.groups:
            batching = shape.batching(plan.count_missing(shape), BUDGET)
            program = program_for(batching.signature(ENGINES[shape.engine], shape.example))
            if program not in texts:
                parts = [Rare.NONE, *program.apart] if with_apart else [Rare.NONE]
                compiled = [program.traced(rare).lower().compile(compiling.options("gpu")) for rare in parts]
                texts[program] = compiled[0].as_text()
            found[name(shape)] = batching.lanes, texts[program]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dump", metavar="DIR", type=Path, help="write ENGINE-LEARNER-N.hlo and .json there")
    folder = parser.parse_args().dump
    try:
        device = hlo_cost.h100()
    except RuntimeError as error:
        sys.exit(f"cannot compile for an H100 without JAX's CUDA plugin, jax[cuda13-local]: {error}")
    try:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        sys.exit(f"--dump cannot write to {folder}: {error.strerror}")

    print(f"Compiled for an H100 by jax {jax.__version__}. Bytes are those written, for one lane.\n")
    print_rollouts(device)
    measured = {name(one): turns_per_mistake(one) for one in Plan(table1.grid(SAMPLED_SEEDS)).groups}
    jax.clear_caches()  # what was traced for this machine
    print_walks(device)
    compiled = compile_for(device)

    print("\nTable 1.\n")
    heads = "Program,Lanes,Kernels,Questions,Turns a,MB a,MB a", ",,a turn,a stretch,mistake,turn,mistake"
    print(*itertools.starmap(COLUMNS.format, (head.split(",") for head in heads)), sep="\n")
    for shape, (lanes, text) in compiled.items():
        found = counts(text, lanes, measured[shape])
        figures = found["turns_per_mistake"], found["bytes_per_turn"] / 1e6, found["bytes_per_mistake"] / 1e6
        whole = found["lanes"], round(found["kernels_per_turn"]), found["questions_in_a_stretch"]
        print(COLUMNS.format(shape, *whole, *(f"{figure:.2f}" for figure in figures)), flush=True)
        if folder:
            (folder / f"{shape}.hlo").write_text(text)
            (folder / f"{shape}.json").write_text(json.dumps(found, indent=2) + "\n")


if __name__ == "__main__":
    main()
