"""The compiled code for runs of one signature: a hot part, and a part for each kind of rare work."""

import functools
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec, Sharding, SingleDeviceSharding
from jax.stages import Compiled, Traced

from mlw_jax._xla import compiling
from mlw_jax.arrays import Integers
from mlw_jax.engines.lanes import Lane, Rare, started
from mlw_jax.engines.runs import Job, Pace
from mlw_jax.engines.runtime.chunk import Ledger, Pool, Queue, Results, attend, chunk, in_brief
from mlw_jax.pytrees import Shapes, Tree, split_shared

_SPLIT, _WHOLE = PartitionSpec("runs"), PartitionSpec()

Leaves = list[Any]
Given = tuple[Leaves, Leaves]
"""Those of the queue, and of the shared tables."""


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
    has the pool and the results. The part for `Rare.NONE` is the hot one, which has the usual rare work inside. Each
    other kind is `apart`. The part for `Rare.ALL` is the hot one with everything inside.
    """

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.parts: dict[Rare, Future[Compiled]] = {}
        self.waits = 0  # the times that a batch has left the hot part for another
        self._changed: dict[Rare, list[bool]] = {}  # a flag for each carried leaf
        self._lock = threading.Lock()  # the threads of a Dask worker share programs

        whole: Job = signature.job.stand_in()
        job, self._shared = split_shared(whole)
        lanes, queue = signature.lanes, signature.queue
        work = jax.eval_shape(signature.engine.rare_work, whole)
        self.apart = work.possible & ~work.usual
        self._inside = {Rare.NONE: work.usual, Rare.ALL: work.possible}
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

    def call(self, rare: Rare, carried: Leaves, given: Given, ledger: Integers) -> tuple[Leaves, Array]:
        """Call a part that is ready. The leaves of `carried` that it changes are used up."""
        try:
            compiled = self.parts[rare].result()
        except Exception:
            self.parts.pop(rare, None)  # the cause may pass, as a lack of memory does
            raise
        changed = self._changed[rare]
        new, after = compiled(*_split(carried, changed), *given, ledger)
        return _merged(carried, changed, new), after

    def traced(self, rare: Rare) -> Traced:
        """Rare work changes few leaves, and a call costs by the leaves that it returns."""
        engine, pace = self.signature.engine, self.signature.pace
        is_chunk = rare in self._inside
        work = (
            functools.partial(chunk, engine, pace, self._inside[rare])
            if is_chunk
            else functools.partial(attend, pace, rare)
        )
        shapes = self.carried, self._queued, self._shared
        carried, queued, shared = map(jax.tree.leaves, shapes)
        ledger = jax.ShapeDtypeStruct((len(self.signature.devices), len(Ledger._fields)), np.int32)

        @jax.jit
        def on_one(before: Leaves, queued: Leaves, shared: Leaves, ledger: Array) -> tuple[Leaves, Array]:
            pair, queue, tables = map(
                jax.tree.unflatten, map(jax.tree.structure, shapes), (before, queued, shared)
            )
            *pair, counts = work((*pair, Ledger(*jnp.unstack(ledger[0]))), queue, tables)
            after = jax.tree.leaves(pair)
            self._changed[rare] = [new is not old for new, old in zip(after, before, strict=True)]
            return _split(after, self._changed[rare])[0], jnp.stack(counts)[None]

        on_all: Any = on_one
        specs = _SPLIT, _SPLIT, _WHOLE, _SPLIT
        if len(self.signature.devices) > 1:
            on_all = jax.jit(
                jax.shard_map(on_one, mesh=self._mesh, in_specs=specs, out_specs=_SPLIT, check_vma=False)
            )
        on_all.eval_shape(carried, queued, shared, ledger)  # which finds what is changed
        changed = self._changed[rare]

        def part(changing: Leaves, fixed: Leaves, *rest: object) -> tuple[Leaves, Array]:
            return on_all(_merged(_merged(carried, changed, changing), np.logical_not(changed), fixed), *rest)

        part.__name__ = "chunk" if is_chunk else str(rare.name).lower()
        shardings = list(
            map(self._sharding, (_SPLIT, *specs))
        )  # or JAX would give back an empty leaf unsplit
        program = jax.jit(part, in_shardings=shardings, out_shardings=shardings[0], donate_argnums=0)
        return program.trace(*_split(carried, changed), queued, shared, ledger)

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


def _split(leaves: Leaves, flags: list[bool]) -> tuple[Leaves, Leaves]:
    """The flagged leaves, and the others."""
    pairs = list(zip(leaves, flags, strict=True))
    return [leaf for leaf, flag in pairs if flag], [leaf for leaf, flag in pairs if not flag]


def _merged(leaves: Leaves, flags: Iterable[bool], new: Leaves) -> Leaves:
    """With new ones in place of the flagged leaves."""
    supply = iter(new)
    return [next(supply) if flag else leaf for leaf, flag in zip(leaves, flags, strict=True)]


program_for = functools.lru_cache(maxsize=64)(Program)
