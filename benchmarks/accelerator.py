"""What Table 1's programs cost on an H100, counted from their compiled text. No GPU is needed.

    JAX_PLATFORMS=cpu python benchmarks/accelerator.py [--dump DIR]

It needs `jax[cuda13-local]` and `ptxas`. The programs are those of 1,000 seeds, batched as the driver would
batch them. The counts are exact for that compiler, and a time derived from them would be a model.
"""

import argparse
import itertools
import json
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import hlo_cost
import jax

from mlw_jax._xla import compiling, platforms
from mlw_jax.engines.choice import ENGINES
from mlw_jax.engines.lanes import Rare
from mlw_jax.engines.pace import STRETCH
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.driver import play
from mlw_jax.engines.runtime.programs import program_for
from mlw_jax.engines.runtime.tasks import Task
from mlw_jax.reports import table1
from mlw_jax.sweeps.plan import Group, Plan

SEEDS, SAMPLED_SEEDS, SAMPLED_LANES = 1000, 10, 4
BUDGET = hlo_cost.H100_MEMORY * 0.75 / 2  # the default: half of what JAX may take
COLUMNS = "{:22}{:>7}{:>9}{:>11}{:>9}{:>11}{:>11}"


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


def compile_for(device: jax.Device, with_apart: bool = False) -> dict[str, tuple[int, str]]:
    """The lanes and the text of the hot part for each shape. The rare parts may be compiled too."""
    plan, texts, found = Plan(table1.grid(SEEDS)), {}, {}
    as_h100 = {"current": lambda: "gpu", "devices": lambda: [device], "check_accuracy": lambda: None}
    with mock.patch.multiple(platforms, **as_h100):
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

    measured = {name(one): turns_per_mistake(one) for one in Plan(table1.grid(SAMPLED_SEEDS)).groups}
    jax.clear_caches()  # what was traced for this machine
    compiled = compile_for(device)

    print(f"Compiled for an H100 by jax {jax.__version__}. Bytes are those written, for one lane.\n")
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
