"""Play runs in a program that an earlier call compiled, though another would suit them better.

The best batching depends on the number of runs, their length and the other learners of a sweep. An earlier
one serves instead, until the work that it has wasted would have paid for a compilation.
"""

import dataclasses
import functools
import math

from mlw_jax._xla import platforms
from mlw_jax.engines.lanes import Lane
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime import padding
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.programs import Signature
from mlw_jax.engines.runtime.teams import Team

_TURN = 256  # the cost of a turn beside its lanes, in attributes


@dataclasses.dataclass
class _History:
    batchings: dict[Signature, Batching] = dataclasses.field(default_factory=dict)
    wasted: float = 0


def batching_for(
    engine: type[Lane], job: Job, runs: int, memory: float, team: Team | None = None, threads: int = 1
) -> Batching:
    """`Batching.of`, or one that has served jobs of this shape before."""
    best = Batching.of(engine, job, runs, memory, team, threads)
    history, signature = _history(Batching().signature(engine, job)), best.signature(engine, job)
    if signature in history.batchings:
        return best
    for known, earlier in list(history.batchings.items()):
        other = earlier._replace(threads=threads, keep_state=best.keep_state).within(engine, job, memory)
        waste = max(_work(engine, job, runs, other) - _work(engine, job, runs, best), 0)
        serves = other.signature(engine, job) == known and _may_replace(other, best)
        if serves and history.wasted + waste <= engine.most_padding:
            history.wasted += waste
            return other
    history.batchings[signature], history.wasted = best, 0
    return best


@functools.lru_cache(maxsize=64)
def _history(plainest: Signature) -> _History:
    return _History()


def _may_replace(other: Batching, best: Batching) -> bool:
    """An accelerator loses nearly all the work of the lanes that it lacks."""
    wide_enough = platforms.current() == "cpu" or other.lanes >= best.lanes
    fits = other.share <= max(best.share, 1 / best.threads)
    return wide_enough and fits and other.devices == best.devices


def _work(engine: type[Lane], job: Job, runs: int, batching: Batching) -> float:
    """In attributes, over all trials."""
    size = padding.size(padding.padded(engine, job) if batching.padded else job)
    return math.ceil(runs / batching.lanes) * padding.likely_trials(job) * (batching.lanes * size + _TURN)
