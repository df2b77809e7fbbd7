"""Runs a plan on the devices of this machine."""

import platform
from collections.abc import Callable, Generator, Iterable, Iterator
from importlib.metadata import version
from typing import Any

import numpy as np

from mlw_jax import __version__, host, platforms
from mlw_jax.engines.batching import Batching, default_memory
from mlw_jax.engines.choice import BEHAVIOUR_VERSION, ENGINES
from mlw_jax.engines.driver import Tickets, drive
from mlw_jax.engines.programs import Signature, start_compiling
from mlw_jax.engines.runs import Job
from mlw_jax.pytrees import take
from mlw_jax.sweeps.plan import Plan
from mlw_jax.sweeps.results import Outcomes
from mlw_jax.theory.oracle import decide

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

    def run(self, plan: Plan, memory: float) -> Generator[Outcomes | None, None, None]:
        work = [(program, runs) for program in plan.programs if (runs := plan.count_missing(program))]
        signatures = [program.signature(runs, memory) for program, runs in work]
        for place, ((program, _), signature) in enumerate(zip(work, signatures, strict=True)):
            _compile_ahead(signatures[place:])
            yield from compute(
                program.engine, program.jobs, plan.missing_tickets(program), signature.batching
            )
            yield None  # compiling the next program may take a while


def _compile_ahead(signatures: list[Signature]) -> None:
    """While the first program compiles, start on the next ones, with up to half of the host's cores."""
    first, _ = start_compiling(signatures[0])
    for coming in list(dict.fromkeys(signatures[:100]))[1 : min(host.cores() // 2, _MOST_COMPILED_AT_ONCE)]:
        if not first.done():
            start_compiling(coming)


def compute(
    engine: str, jobs: Callable[[Tickets], Job], tickets: Iterable[Tickets], batching: Batching
) -> Iterator[Outcomes]:
    for ended, tally in drive(ENGINES[engine], jobs, tickets, batching):
        counts = (count.value() for count in (tally.mistakes, tally.last_mistake, tally.trials))
        curves = np.zeros((len(ended), 0), np.int64) if tally.curve is None else tally.curve.value()
        state, blank = tally.state, np.full(len(ended), -1)
        undecided, exhausted = getattr(state, "undecided", 0 * blank), getattr(state, "exhausted", None)
        warnings = undecided.astype(np.int64), blank if exhausted is None else exhausted.astype(np.int64)
        outcomes = Outcomes._make([ended, *counts, *warnings, blank, blank, curves])
        if not (batching.keep_state and len(ended)):
            yield outcomes
            continue
        job = jobs(ended)
        for i in range(len(ended)):  # one at a time, since the oracle may take long
            equivalent, _, work = decide(*take((job.learner, state, job.target), i), job.environment.n)
            answer = np.array([-1 if equivalent is None else int(equivalent)])
            yield take(outcomes, slice(i, i + 1))._replace(equivalent=answer, oracle_work=np.array([work]))
