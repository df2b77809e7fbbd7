"""The compiled code for runs of one signature: a hot part, and a part for each kind of rare work."""

import functools
import threading
from concurrent.futures import Future
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec, Sharding, SingleDeviceSharding
from jax.stages import Compiled, Traced

from mlw_jax._xla import compiling
from mlw_jax.engines.lanes import Lane, Rare, started
from mlw_jax.engines.runs import Job, Pace
from mlw_jax.engines.runtime.chunk import Ledger, Pool, Queue, Results, attend, chunk, in_brief
from mlw_jax.pytrees import Shapes, Tree, split_shared

_SPLIT, _WHOLE = PartitionSpec("runs"), PartitionSpec()

Leaves = list[Any]


class Signature(NamedTuple):
    """All that a program depends on. Runs with one signature share a program."""

    engine: type[Lane]
    job: Shapes  # of one, in the form that is compiled
    devices: tuple[jax.Device, ...]
    lanes: int
    queue: int
    pace: Pace
    x64: bool


class Program:
    """Each part maps `(carried, queued, shared, ledger)` to `(carried, ledger)`.

    The first three are flat lists, since a call would otherwise spend most of its time on pytrees. `carried`
    has the pool and the results. The part for `Rare.NONE` is the hot one, and that for `Rare.ALL` is the same
    with all rare work inside.
    """

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.parts: dict[Rare, Future[Compiled]] = {}
        self.waits = 0  # the times that a batch has left the hot part for another
        self._lock = threading.Lock()  # the threads of a Dask worker share programs

        whole: Job = signature.job.stand_in()
        job, self._shared = split_shared(whole)
        lanes, queue = signature.lanes, signature.queue
        self.rare_work = signature.engine.rare_work(whole)
        ticket = jax.ShapeDtypeStruct((), np.int32)
        lane = started.eval_shape(signature.engine, whole)
        pool = self._stacked(Pool(jax.ShapeDtypeStruct((), bool), ticket, job, lane), lanes)
        results = self._stacked(Results(ticket, lane.tally), lanes + queue + 1)
        self.carried = pool, results._replace(tallies=in_brief(results.tallies))
        self.structure = jax.tree.structure(self.carried)
        self._queued = self._stacked(Queue(ticket, job), queue)

    def start_compiling(self, rare: Rare) -> Future[Compiled]:
        """It is traced on this thread, under the caller's settings of JAX."""
        with self._lock:
            if rare not in self.parts:
                with compiling.without_collecting():
                    lowered = self.traced(rare).lower()
                self.parts[rare] = compiling.start(lowered, self.signature.devices)
            return self.parts[rare]

    def is_ready(self, rare: Rare) -> bool:
        return rare in self.parts and self.parts[rare].done()

    def compiled(self, rare: Rare) -> Compiled:
        """A part that is ready. One that failed is forgotten, since the cause may pass as a lack of memory does."""
        try:
            return self.parts[rare].result()
        except Exception:
            self.parts.pop(rare, None)
            raise

    def traced(self, rare: Rare) -> Traced:
        engine, pace = self.signature.engine, self.signature.pace
        is_chunk = rare in (Rare.NONE, Rare.ALL)
        work = functools.partial(chunk, engine, pace, rare) if is_chunk else functools.partial(attend, pace, rare)
        shapes = self.carried, self._queued, self._shared

        def on_one(carried: Leaves, queued: Leaves, shared: Leaves, ledger: Array) -> tuple[Leaves, Array]:
            pair, queue, tables = map(jax.tree.unflatten, map(jax.tree.structure, shapes), (carried, queued, shared))
            pool, results, after = work((*pair, Ledger(*jnp.unstack(ledger[0]))), queue, tables)
            return jax.tree.leaves((pool, results)), jnp.stack(after)[None]

        on_one.__name__ = "chunk" if is_chunk else str(rare.name).lower()
        on_all: Any = on_one
        specs = _SPLIT, _SPLIT, _WHOLE, _SPLIT
        if len(self.signature.devices) > 1:
            on_all = jax.shard_map(on_one, mesh=self._mesh, in_specs=specs, out_specs=_SPLIT, check_vma=False)
        given = list(map(self._sharding, specs))  # unless told, JAX would give back an empty leaf unsplit
        program = jax.jit(on_all, in_shardings=given, out_shardings=given[0], donate_argnums=0)
        ledger = jax.ShapeDtypeStruct((len(self.signature.devices), len(Ledger._fields)), np.int32)
        return program.trace(*map(jax.tree.leaves, shapes), ledger)

    def dealt(self, tree: object) -> Leaves:
        """Its leaves on the devices, each of which gets an equal part of their first axis."""
        return jax.device_put(jax.tree.leaves(tree), self._sharding(_SPLIT))

    def copied(self, tree: object) -> Leaves:
        """Its leaves on each device."""
        return jax.device_put(jax.tree.leaves(tree), self._sharding(_WHOLE))

    def _stacked(self, one: Tree, count: int) -> Tree:
        """The shapes of so many on each device."""
        length = len(self.signature.devices) * count
        return jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((length, *leaf.shape), leaf.dtype), one)

    @property
    def _mesh(self) -> Mesh:
        return Mesh(np.array(self.signature.devices), ("runs",))

    def _sharding(self, spec: PartitionSpec) -> Sharding:
        devices = self.signature.devices
        return NamedSharding(self._mesh, spec) if len(devices) > 1 else SingleDeviceSharding(devices[0])


program_for = functools.lru_cache(maxsize=64)(Program)
