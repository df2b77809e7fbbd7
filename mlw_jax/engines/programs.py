"""Compile a chunk for all the devices of a batch."""

import functools
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from mlw_jax.engines.batching import Batching
from mlw_jax.engines.chunk import Pool, Queue, chunk
from mlw_jax.engines.runs import Lane
from mlw_jax.pytrees import Shared, Tree, join_shared

_SPLIT, _WHOLE = PartitionSpec("runs"), PartitionSpec()


def prepare(
    engine: type[Lane], batching: Batching, queue: Queue, shared: list[Shared]
) -> tuple[Callable[..., Any], Pool]:
    """The compiled chunk, with a copy of `shared` on each device, and a pool whose lanes are all idle."""
    leaves, structure = jax.tree.flatten((queue, shared))
    types = tuple((np.shape(leaf), jax.dtypes.result_type(leaf)) for leaf in leaves)
    program, pool = _compile(engine, batching, structure, types, jax.config.read("jax_enable_x64"))
    shared = jax.device_put(shared, NamedSharding(_mesh(batching), _WHOLE))
    idle = jax.tree.map(lambda leaf: jax.device_put(_zeros(leaf), leaf.sharding), pool)
    return lambda pool, queue, turns: program(pool, queue, shared, np.int32(turns)), idle


@functools.lru_cache(maxsize=64)
def _compile(
    engine: type[Lane], batching: Batching, structure: Any, types: tuple[Any, ...], x64: bool
) -> tuple[Callable[..., Any], Pool]:
    queue, shared = jax.tree.unflatten(structure, [jax.ShapeDtypeStruct(*kind) for kind in types])
    program, pool = jitted(engine, batching, queue, shared)
    lowered = program.lower(pool, queue, shared, np.int32(0))
    return _interruptibly(lambda: lowered.compile(compiler_options())), pool


def jitted(engine: type[Lane], batching: Batching, queue: Queue, shared: list[Shared]) -> tuple[Any, Pool]:
    """A function of a pool, a queue, the shared tables and a number of turns; and the shapes of its pool."""
    mesh, width = _mesh(batching), batching.devices * batching.lanes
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
    return jax.jit(on_all, in_shardings=[NamedSharding(mesh, spec) for spec in specs], donate_argnums=0), pool


def _zeros(leaf: Any) -> Any:
    """NumPy's need no compiling, but it has no dtype for the keys of `jax.random`."""
    return (jax.numpy if jax.numpy.issubdtype(leaf.dtype, jax.dtypes.prng_key) else np).zeros(
        leaf.shape, leaf.dtype
    )


def _mesh(batching: Batching) -> Mesh:
    return Mesh(np.array(jax.local_devices()[: batching.devices]), ("runs",))


def compiler_options() -> dict[str, Any]:
    """On a CPU these cut the time to compile by half, and the time to run by more."""
    if jax.default_backend() != "cpu":
        return {}
    options = {
        # They would split sums into passes, undo `pytrees.apart`, and share tiny loops among threads.
        "xla_disable_hlo_passes": "tree_reduction_rewriter,cse_barrier_expander,cpu-parallel-task-assigner",
        "xla_cpu_use_fusion_emitters": False,
        "xla_cpu_experimental_ynn_fusion_type": "",
        "xla_cpu_parallel_codegen_split_count": 1,
        "xla_cpu_prefer_vector_width": 512,
        "xla_cpu_enable_fast_min_max": True,
    }
    return {name: value for name, value in options.items() if _is_known(name, value)}


@functools.cache
def _is_known(option: str, value: Any) -> bool:
    """The options come and go with the versions of JAX, and only speed depends on them."""

    def probe() -> None:
        """An empty program, which the benchmarks leave out of their count by its name."""

    try:
        jax.jit(probe).lower().compile({option: value})
    except jax.errors.JaxRuntimeError:
        return False
    return True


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
