"""The host's loop: it calls short compiled chunks, retires finished runs and refills their lanes."""

import functools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from threading import Thread
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax.engines.runs import Job, Lane, Tally
from mlw_jax.pytrees import Tree, select

CHUNK_SECONDS = 0.2


def drive(
    engine: type[Lane], jobs: Sequence[Job], lanes: int = 1, turns: int | None = None
) -> Iterator[tuple[int, Tally]]:
    """Run jobs of one shape, `lanes` at a time, and yield each one's index and tally as it ends.

    A chunk is `turns` turns of the engine's loop, or by default as many as take `CHUNK_SECONDS`. Neither
    number changes any result.
    """
    waiting = iter(range(lanes, len(jobs)))
    playing: list[int | None] = [lane if lane < len(jobs) else None for lane in range(lanes)]
    batch = [jobs[index or 0] for index in playing]
    fresh = np.array([index is not None for index in playing])
    stacked = _stack(batch)
    chunk, state = _prepare(engine, stacked)
    budget = turns or 1

    while any(index is not None for index in playing):
        began = time.perf_counter()
        state, running, taken = chunk(stacked, state, fresh, np.int32(budget))
        running, taken = jax.device_get((running, taken))
        if turns is None and taken == budget:
            budget = math.ceil(min(budget * CHUNK_SECONDS / (time.perf_counter() - began), 8 * budget, 2**30))

        fresh = np.zeros(lanes, bool)
        ended = [
            (lane, index) for lane, index in enumerate(playing) if index is not None and not running[lane]
        ]
        tallies = jax.tree.map(np.array, state.tally) if ended else None
        for lane, index in ended:
            yield index, jax.tree.map(lambda leaf, lane=lane: leaf[lane].copy(), tallies)
            playing[lane] = following = next(waiting, None)
            if following is not None:
                batch[lane], fresh[lane] = jobs[following], True
        if fresh.any():
            stacked = _stack(batch)


def _stack(jobs: list[Job]) -> Job:
    return jax.device_put(jax.tree.map(lambda *leaves: np.stack(leaves), *jobs))


def _prepare(engine: type[Lane], jobs: Job) -> tuple[Callable[..., Any], Any]:
    """The compiled chunk, and lanes that hold ended runs."""
    leaves, structure = jax.tree.flatten(jobs)
    chunk, shapes = _compile(engine, structure, tuple(jax.ShapeDtypeStruct(a.shape, a.dtype) for a in leaves))
    return chunk, jax.tree.map(lambda leaf: jax.device_put(np.zeros(leaf.shape, leaf.dtype)), shapes)


@functools.lru_cache(maxsize=128)
def _compile(engine: type[Lane], structure: Any, leaves: tuple[Any, ...]) -> tuple[Callable[..., Any], Any]:
    jobs = jax.tree.unflatten(structure, leaves)
    shapes = jax.eval_shape(jax.vmap(engine.start), jobs)
    fresh = jax.ShapeDtypeStruct(jobs.seed.shape, bool)
    lowered = jax.jit(functools.partial(_chunk, engine), donate_argnums=1).lower(
        jobs, shapes, fresh, np.int32(0)
    )
    return _interruptibly(lambda: lowered.compile(_compiler_options())), shapes


def _compiler_options() -> dict[str, Any]:
    """On a CPU these cut the time to compile by up to 60%, and the loops run no slower."""
    if jax.default_backend() != "cpu":
        return {}
    older_code_generator = {"xla_cpu_use_fusion_emitters": False} if jax.__version_info__ < (0, 11) else {}
    return {"xla_disable_hlo_passes": "tree_reduction_rewriter", **older_code_generator}


def _interruptibly(work: Callable[[], Tree]) -> Tree:
    """Python hears Ctrl-C only between calls into the compiler, so wait for that on another thread."""
    future: Future[Tree] = Future()

    def serve() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    Thread(target=serve, daemon=True).start()
    return future.result()


def _chunk(
    engine: type[Lane], jobs: Job, lanes: Lane, fresh: Array, turns: Array
) -> tuple[Lane, Array, Array]:
    """Start the fresh lanes, then advance until all runs have ended or the turns are spent."""

    def play(job: Job, lane: Lane, fresh: Array) -> tuple[Lane, Array, Array]:
        lane, taken = jax.lax.while_loop(
            lambda carry: carry[0].tally.running() & (carry[1] < turns),
            lambda carry: (carry[0].advance(job), carry[1] + 1),
            (select(fresh, engine.start(job), lane), jnp.int32(0)),
        )
        return lane, lane.tally.running(), taken

    if len(fresh) == 1:
        result = jax.tree.map(
            lambda leaf: leaf[None], play(*jax.tree.map(lambda leaf: leaf[0], (jobs, lanes, fresh)))
        )
    else:
        result = jax.vmap(play)(jobs, lanes, fresh)
    return result[0], result[1], result[2].max()
