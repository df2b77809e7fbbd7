"""Compile a chunk for all the devices of a batch."""

import functools
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from mlw_jax import platforms
from mlw_jax.engines import padding
from mlw_jax.engines.batching import Batching
from mlw_jax.engines.chunk import Pool, Queue, chunk
from mlw_jax.engines.lanes import Lane
from mlw_jax.engines.runs import Job
from mlw_jax.pytrees import Shared, array_module, join_shared, split_shared, take

_SPLIT, _WHOLE = PartitionSpec("runs"), PartitionSpec()

_OPTIONS: dict[str, dict[str, Any]] = {
    # These cut the time to compile by half, and the time to run by more.
    "cpu": {
        # They would split sums into passes, undo `compiler.barrier`, share tiny loops among threads, and
        # make a kernel of each small value that a loop does not change.
        "xla_disable_hlo_passes": "tree_reduction_rewriter,cse_barrier_expander,cpu-parallel-task-assigner,"
        "while-loop-invariant-code-motion",
        "xla_cpu_use_fusion_emitters": False,
        "xla_cpu_experimental_ynn_fusion_type": "",
        "xla_cpu_parallel_codegen_split_count": 1,
        "xla_cpu_prefer_vector_width": 512,
        "xla_cpu_enable_fast_min_max": True,
    },
    # The autotuner would compile and time each of hundreds of small kernels in several forms.
    "gpu": {"xla_gpu_autotune_level": 0, "xla_gpu_experimental_enable_fusion_autotuner": False},
}


class Signature(NamedTuple):
    """All that a compiled program depends on. Runs with one signature share a program."""

    engine: type[Lane]
    batching: Batching
    devices: tuple[Any, ...]
    structure: Any
    types: tuple[Any, ...]
    x64: bool

    @staticmethod
    def of(engine: type[Lane], batching: Batching, jobs: Job) -> "Signature":
        """For any number of stacked jobs."""
        stacked, shared = split_shared(padding.padded(engine, jobs) if batching.padded else jobs)
        slots = batching.devices * batching.queue
        types = [((slots, *np.shape(x)[1:]), jax.dtypes.result_type(x)) for x in jax.tree.leaves(stacked)]
        types += [(np.shape(leaf), jax.dtypes.result_type(leaf)) for leaf in jax.tree.leaves(shared)]
        devices = tuple(platforms.devices()[: batching.devices])
        structure = jax.tree.structure((stacked, shared))
        x64 = jax.config.read("jax_enable_x64")
        return Signature(engine, batching, devices, structure, tuple(types), x64)

    def traced(self) -> tuple[Any, Pool]:
        """A function of a pool, a queue, the shared tables and a number of turns; and the pool's shapes."""
        engine, batching, split = self.engine, self.batching, self.sharding(_SPLIT)
        jobs, shared = self.structure.unflatten(jax.ShapeDtypeStruct(*kind) for kind in self.types)
        queue = Queue(np.zeros(batching.devices, np.int32), np.zeros(len(jobs.seed), np.int32), jobs)
        start = jax.vmap(lambda job, shared: engine.start(join_shared(job, shared)), (0, None))
        width = batching.devices * batching.lanes
        one = Pool(np.zeros(1, bool), queue.tickets, jobs, jax.eval_shape(start, jobs, shared))
        pool = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct((width, *x.shape[1:]), x.dtype, sharding=split), one
        )

        on_one = functools.partial(chunk, engine, batching)
        specs = _SPLIT, _SPLIT, _WHOLE, _WHOLE
        on_all = jax.shard_map(on_one, mesh=split.mesh, in_specs=specs, out_specs=_SPLIT, check_vma=False)
        given = list(map(self.sharding, specs))  # unless told, JAX would give back an empty leaf unsplit
        program = jax.jit(on_all, in_shardings=given, out_shardings=split, donate_argnums=0)
        return program.trace(pool, queue, shared, np.int32(0)), pool

    def sharding(self, spec: PartitionSpec) -> NamedSharding:
        return NamedSharding(Mesh(np.array(self.devices), ("runs",)), spec)


def prepare(signature: Signature, jobs: Job, shared: list[Shared]) -> tuple[Callable[..., Any], Pool]:
    """The compiled chunk, with a copy of `shared` on each device, and a pool whose lanes are all idle."""
    compiling, pool = start_compiling(signature)
    if error := compiling.exception():
        start_compiling.cache_clear()  # the cause may pass, as a lack of memory does
        raise error
    program, shared = compiling.result(), jax.device_put(shared, signature.sharding(_WHOLE))
    # An idle lane still computes. With rates of 0/0, every trial of it would need exact arithmetic.
    idle, learners = jax.tree.map(_zeros, pool), take(jobs.learner, np.zeros(len(pool.busy), int))
    idle = idle._replace(jobs=idle.jobs._replace(learner=learners))
    idle = jax.device_put(idle, signature.sharding(_SPLIT))
    return lambda pool, queue, turns: program(pool, queue, shared, np.int32(turns)), idle


@functools.lru_cache(maxsize=64)
def start_compiling(signature: Signature) -> tuple["Future[Any]", Pool]:
    """On another thread, since Python hears Ctrl-C only between calls into the compiler."""
    traced, pool = signature.traced()
    lowered, options = traced.lower(), compiler_options()
    future: Future[Any] = Future()

    def serve() -> None:
        try:
            future.set_result(lowered.compile(options))
        except Exception as error:
            future.set_exception(error)

    Thread(target=serve).start()  # no daemon: the process would abort if it ended in mid-compilation
    return future, pool


def compiler_options() -> dict[str, Any]:
    options = _OPTIONS.get(platforms.current(), {})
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


def _zeros(leaf: Any) -> Any:
    return array_module(leaf).zeros(leaf.shape, leaf.dtype)
