"""The host's loop: deal jobs to the devices, call short compiled chunks, and collect the runs that end."""

import functools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from threading import Thread
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.typing import NDArray

from mlw_jax.engines.batching import Batching
from mlw_jax.engines.chunk import Pool, Queue, chunk
from mlw_jax.engines.runs import Job, Lane, Tally
from mlw_jax.pytrees import Shared, Tree, join_shared, split_shared, take

CHUNK_SECONDS = 0.2
_SPLIT, _WHOLE = PartitionSpec("runs"), PartitionSpec()

Tickets = NDArray[np.integer]


def drive(
    engine: type[Lane],
    jobs: Callable[[Tickets], Job],
    tickets: Iterable[Tickets],
    batching: Batching,
    turns: int | None = None,
) -> Iterator[tuple[Tickets, Tally]]:
    """Run a job for each ticket. After each chunk, yield the tickets that ended in it, with their tallies.

    `jobs` gives the stacked jobs of some tickets, which are numbers below 2^31, and is asked only for the
    next few. A chunk is `turns` turns of the engine's loop, or by default as many as take `CHUNK_SECONDS`.
    """
    devices, supply = batching.devices, iter(tickets)
    slots = devices * batching.queue
    waiting, busy, budget = np.zeros(0, np.int32), 0, turns or 1
    program = pool = None

    while True:
        while len(waiting) < slots and (more := next(supply, None)) is not None:
            waiting = np.append(waiting, more.astype(np.int32))
        if not (busy or len(waiting)):
            return
        if len(waiting):
            # Dealt like cards, so that the last few jobs spread over all devices.
            dealt = np.resize(waiting[:slots], (batching.queue, devices)).T.ravel()
            stacked, shared = split_shared(jobs(dealt))
        place = np.arange(min(len(waiting), slots))
        queue = Queue(np.bincount(place % devices, minlength=devices).astype(np.int32), dealt, stacked)
        if program is None:
            program, pool = _prepare(engine, batching, queue, shared)

        began = time.perf_counter()
        pool, report = program(pool, queue, budget)
        report = jax.device_get(report)
        if turns is None and report.turns.max() >= budget:
            budget = math.ceil(min(budget * CHUNK_SECONDS / (time.perf_counter() - began), 8 * budget, 2**30))

        waiting = np.delete(waiting, place[place // devices < report.taken[place % devices]])
        busy += report.taken.sum() - report.ended.sum()
        ended = np.arange(report.tickets.shape[1]) < report.ended[:, None]
        yield take((report.tickets, report.tallies), ended)


def _prepare(
    engine: type[Lane], batching: Batching, queue: Queue, shared: list[Shared]
) -> tuple[Callable[..., Any], Pool]:
    """The compiled chunk, with a copy of `shared` on each device, and a pool whose lanes are all idle."""
    leaves, structure = jax.tree.flatten((queue, shared))
    types = tuple((np.shape(leaf), jax.dtypes.result_type(leaf)) for leaf in leaves)
    program, pool = _compile(engine, batching, structure, types, jax.config.read("jax_enable_x64"))
    shared = jax.device_put(shared, NamedSharding(_mesh(batching), _WHOLE))
    idle = jax.tree.map(lambda leaf: jax.device_put(np.zeros(leaf.shape, leaf.dtype), leaf.sharding), pool)
    return lambda pool, queue, turns: program(pool, queue, shared, np.int32(turns)), idle


@functools.lru_cache(maxsize=64)
def _compile(
    engine: type[Lane], batching: Batching, structure: Any, types: tuple[Any, ...], x64: bool
) -> tuple[Callable[..., Any], Pool]:
    mesh, width = _mesh(batching), batching.devices * batching.lanes
    queue, shared = jax.tree.unflatten(structure, [jax.ShapeDtypeStruct(*kind) for kind in types])
    start = jax.vmap(lambda job, shared: engine.start(join_shared(job, shared)), (0, None))
    lanes = jax.eval_shape(start, queue.jobs, shared)
    split = NamedSharding(mesh, _SPLIT)
    pool = jax.tree.map(
        lambda leaf: jax.ShapeDtypeStruct((width, *leaf.shape[1:]), leaf.dtype, sharding=split),
        Pool(np.zeros(1, bool), queue.tickets, queue.jobs, lanes),
    )

    on_one_device = functools.partial(chunk, engine, batching.keep_state)
    specs = _SPLIT, _SPLIT, _WHOLE, _WHOLE
    on_all = jax.shard_map(on_one_device, mesh=mesh, in_specs=specs, out_specs=_SPLIT, check_vma=False)
    program = jax.jit(on_all, in_shardings=[NamedSharding(mesh, spec) for spec in specs], donate_argnums=0)
    lowered = program.lower(pool, queue, shared, np.int32(0))
    return _interruptibly(lambda: lowered.compile(_compiler_options())), pool


def _mesh(batching: Batching) -> Mesh:
    return Mesh(np.array(jax.local_devices()[: batching.devices]), ("runs",))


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
