"""Records of simulated walks: the strict Occam learner's mistakes after time 0."""

import functools
import math
from contextlib import AbstractContextManager
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from numpy.typing import ArrayLike

from mlw_jax._core import bits, checks
from mlw_jax._core.arrays import Integers, Values, Whole
from mlw_jax._core.freshness import present_code_of
from mlw_jax._xla import compiling, platforms
from mlw_jax.engines.runtime.batching import batches
from mlw_jax.graphs.base import Walkable
from mlw_jax.graphs.walking import Walker
from mlw_jax.walks.problem import Duration, Problem, Steps
from mlw_jax.walks.sets import AnySets
from mlw_jax.walks.strict_occam import StrictOccam

MAX_COUNTS = 10**8
"""The most seeds times values of steps."""

_STEPS_A_CALL = 1024  # so that Ctrl-C is heard


class _Run(NamedTuple):
    walker: Walker
    state: Array

    @staticmethod
    def start(graph: Walkable, learner: StrictOccam, start: Values | None, seed: Whole) -> "_Run":
        walker = Walker.of(graph, start, seed)
        return _Run(walker, learner.step(learner.init(), walker.vertex)[0])

    def step(self, graph: Walkable, learner: StrictOccam, time: Array) -> tuple["_Run", Array]:
        walker = self.walker.moved(graph, time)
        state, record = learner.step(self.state, walker.vertex)
        return _Run(walker, state), record


def simulate_records(
    graph: Walkable,
    sets: AnySets,
    start: object = None,
    steps: Steps = None,
    kill: float | None = None,
    seeds: ArrayLike = 10_000,
) -> Integers:
    """Count the records of many random walks, one for each seed.

    Args:
        graph: The graph to walk on.
        sets: In any form that `expected_records` takes.
        start: The first vertex, or `None` to draw it from the stationary law.
        steps: The length of the walks, or a list of lengths, which are all read off the same walks.
        kill: In place of `steps`, the chance that the walk ends before each step, from 1e-7 to 1.
        seeds: A list, or a count, which means 0, 1, 2 and so on.

    Returns:
        The numbers of records after time 0, as a NumPy array with an entry for each seed. For a list of
        `steps` it has a row for each seed and a column for each length.

    >>> from mlw_jax.walks import Line, Nested
    >>> simulate_records(Line(3), Nested([0, 1, 2]), start=0, steps=[0, 1, 1000], seeds=2).tolist()
    [[0, 1, 2], [0, 1, 2]]
    """
    duration = Duration.checked(steps, kill)
    return count_records(Problem.checked(graph, sets, start), duration, seeds)


def count_records(problem: Problem, duration: Duration, given_seeds: ArrayLike) -> Integers:
    seeds = checks.seeds(given_seeds, MAX_COUNTS // duration.steps.size)
    graph, learner = jax.device_put((problem.graph, StrictOccam(problem.sets)))
    stops, columns = np.unique(duration.steps, return_inverse=True)
    lives = _lives(seeds, duration)
    order = np.argsort(lives, kind="stable")  # so that the walks of a batch end together
    most = min(2 ** (len(seeds) - 1).bit_length(), 2**12)
    fit = 2**20 // problem.sets._blank().nbytes
    # Our options keep the barriers by which a `Graph` overlaps its walkers' reads from memory.
    advance_all = jax.jit(_advance_all, compiler_options=compiling.options(platforms.current()))

    counts = np.zeros((len(seeds), len(stops)), np.int64)
    with _present_code(graph, learner):
        for batch in batches(order, most, fit):
            runs = _start_all(graph, learner, problem.first_vertex(), seeds[batch])
            time = 0
            for column, stop in enumerate(np.minimum(stops, lives[batch].max()).tolist()):
                while time < stop:
                    until = min(time + _STEPS_A_CALL, stop)
                    runs = advance_all(graph, learner, runs, lives[batch], time, until)
                    jax.block_until_ready(runs)
                    time = until
                counts[batch, column] = runs[1]
    return counts[:, columns]


def trace_records(
    graph: Walkable,
    sets: AnySets,
    start: object = None,
    steps: int | None = None,
    kill: float | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """List the records of one random walk.

    Args:
        graph: The graph to walk on.
        sets: In any form that `expected_records` takes.
        start: The first vertex, or `None` to draw it from the stationary law.
        steps: The length of the walk.
        kill: In place of `steps`, the chance that the walk ends before each step, from 1e-7 to 1.
        seed: It fixes the walk, which is the one that `walk` and `simulate_records` have for this seed.

    Returns:
        A table with a row for each record. `time` is its step, `value` the index from 0 of the set that the
        learner moves to, and `place` its vertex.

    >>> from mlw_jax.walks import Line, Nested
    >>> trace_records(Line(2), Nested([0, 5]), start=0, steps=10).values.tolist()
    [[1, 5, 1]]
    """
    if steps is not None and np.ndim(steps):
        raise TypeError(f"steps must be one number here, not {steps!r:.60}")
    duration = Duration.checked(steps, kill)
    seed = checks.seed(seed)
    problem = Problem.checked(graph, sets, start)
    life = int(_lives(np.array([seed]), duration)[0])
    walked, learner = jax.device_put((problem.graph, StrictOccam(problem.sets)))
    run = _Run.start(walked, learner, problem.first_vertex(), seed)
    rows = []
    with _present_code(walked, learner):
        for time in range(0, life, _STEPS_A_CALL):
            run, found = _trace(walked, learner, run, time)
            records, values, places = jax.device_get(found)
            for i in np.flatnonzero(records[: life - time]):
                value = tuple(values[i].tolist()) if values.ndim > 1 else values[i].tolist()
                number = np.ravel_multi_index(np.atleast_1d(places[i]), graph.shape)
                rows.append((time + i + 1, value, graph.name(int(number))))
    return pd.DataFrame(rows, columns=["time", "value", "place"])


def _present_code(graph: Walkable, learner: StrictOccam) -> AbstractContextManager[None]:
    """The levels of the sets may be a user's function."""

    def first_step(parts: tuple[Walkable, StrictOccam]) -> object:
        return _Run.start(*parts, None, 0).step(*parts, jnp.int32(0))

    return present_code_of((graph, learner), first_step)


@jax.jit
def _start_all(
    graph: Walkable, learner: StrictOccam, start: Values | None, seeds: Array
) -> tuple[_Run, Array]:
    runs = jax.vmap(functools.partial(_Run.start, graph, learner, start))(seeds)
    return runs, jnp.zeros(len(seeds), jnp.int32)


def _advance_all(
    graph: Walkable, learner: StrictOccam, runs: tuple[_Run, Array], lives: Array, time: Array, until: Array
) -> tuple[_Run, Array]:
    def step(time: Array, carry: tuple[_Run, Array]) -> tuple[_Run, Array]:
        runs, records = jax.vmap(lambda run: run.step(graph, learner, time))(carry[0])
        return runs, carry[1] + jnp.int32(records & (time < lives))

    return jax.lax.fori_loop(jnp.int32(time), jnp.int32(until), step, runs)


@jax.jit
def _trace(graph: Walkable, learner: StrictOccam, run: _Run, time: Array) -> tuple[_Run, tuple[Array, ...]]:
    def step(run: _Run, time: Array) -> tuple[_Run, tuple[Array, ...]]:
        run, record = run.step(graph, learner, time)
        return run, (record, learner.hypothesis(run.state), run.walker.vertex)

    return jax.lax.scan(step, run, jnp.int32(time) + jnp.arange(_STEPS_A_CALL, dtype=jnp.int32))


def _lives(seeds: Integers, duration: Duration) -> Integers:
    """The steps that each walk takes. A killed one takes s or more with chance (1 - kill)^s."""
    if not duration.kill:
        return np.full(len(seeds), duration.steps.max(), np.int32)
    if duration.kill == 1:
        return np.zeros(len(seeds), np.int32)
    key = jax.vmap(lambda seed: bits.key(seed, bits.Purpose.KILL))(seeds)
    uniform = (np.asarray(key.first) + (np.asarray(key.second) + 0.5) * 2.0**-32) * 2.0**-32
    return (np.log(uniform) / math.log1p(-duration.kill)).astype(np.int32)
