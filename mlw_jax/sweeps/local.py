"""Runs a plan on the devices of this machine."""

import platform
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from mlw_jax import __version__, host, measures, platforms
from mlw_jax.engines import (
    BEHAVIOUR_VERSION,
    ENGINES,
    Batching,
    Job,
    Resuming,
    Signature,
    Tickets,
    default_memory,
    drive,
    start_compiling,
)
from mlw_jax.pytrees import take
from mlw_jax.sweeps.checkpoints import Checkpoints
from mlw_jax.sweeps.plan import Plan

NOTHING = pa.table({"ticket": pa.array([], pa.int64())})

_MOST_COMPILED_AT_ONCE = 8


class Local:
    """An executor. Its `run` yields outcomes every second or sooner, and `None` before it falls silent."""

    def machine(self) -> dict[str, Any]:
        libraries = {name: version(name) for name in ("jax", "jaxlib", "numpy", "pyarrow")}
        return {
            "versions": {"mlw-jax": __version__, "python": platform.python_version(), **libraries},
            "behaviour_version": BEHAVIOUR_VERSION,
            "device": platforms.devices()[0].device_kind,
            "device_count": len(platforms.devices()),
        }

    def memory(self) -> float:
        return default_memory()

    def run(
        self, plan: Plan, memory: float, checkpoints: Checkpoints | None = None
    ) -> Generator[pa.Table | None, None, None]:
        work = [(program, runs) for program in plan.programs if (runs := plan.count_missing(program))]
        signatures = [program.signature(runs, memory) for program, runs in work]
        for place, ((program, _), signature) in enumerate(zip(work, signatures, strict=True)):
            _compile_ahead(signatures[place:])
            tickets = plan.missing_tickets(program)
            resuming = checkpoints.resuming(plan.missing_tickets(program)) if checkpoints else None
            yield from compute(
                program.engine, program.jobs, tickets, signature.batching, plan.grid.asked, resuming
            )
            yield None  # compiling the next program may take a while


def _compile_ahead(signatures: list[Signature]) -> None:
    """While the first program compiles, start on the next ones, with up to half of the host's cores."""
    first, _ = start_compiling(signatures[0])
    for coming in list(dict.fromkeys(signatures[:100]))[1 : min(host.cores() // 2, _MOST_COMPILED_AT_ONCE)]:
        if not first.done():
            start_compiling(coming)


def compute(
    engine: str,
    jobs: Callable[[Tickets], Job],
    tickets: Iterable[Tickets],
    batching: Batching,
    asked: Mapping[str, Any],
    resuming: Resuming | None = None,
) -> Iterator[pa.Table]:
    """Outcomes, which have the `ticket` and the measures of each run, and an empty one now and then."""
    for ended, tallies in drive(ENGINES[engine], jobs, tickets, batching, resuming=resuming):
        yield NOTHING
        size = 1 if any(measure.slow for measure in measures.chosen(asked)) else max(len(ended), 1)
        for start in range(0, len(ended), size):
            some, theirs = take((ended, tallies), slice(start, start + size))
            yield measures.read(asked, jobs(some), theirs).append_column("ticket", [some])
