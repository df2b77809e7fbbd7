"""The compiled code for runs of one signature: a hot part, and a part for each kind of rare work."""

import functools
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec, Sharding
from jax.stages import Compiled, Traced, Wrapped

from mlw_jax._core.arrays import Integers
from mlw_jax._core.pytrees import Shapes, Shared, Tree, split_shared
from mlw_jax._xla import compiling, platforms
from mlw_jax.engines.lanes import Lane, Rare, started
from mlw_jax.engines.pace import Pace
from mlw_jax.engines.runtime.chunk import Carry, Ledger, Pool, Queue, Results, attend, chunk, in_brief

_SPLIT, _COPIED = PartitionSpec("runs"), PartitionSpec()
_ARGUMENTS = _SPLIT, _SPLIT, _COPIED, _SPLIT

HOT, WHOLE = Rare.NONE, Rare.ALL
"""The parts that advance lanes: with the usual rare work inside, and with all of it."""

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
    version: str | None  # of any code of a user's


class Program:
    """Its parts are `HOT`, one for each kind of rare work that is `apart` from that, and `WHOLE`."""

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.parts: dict[Rare, Future[Compiled]] = {}
        self.waits = 0  # the times that a batch has left the hot part for another
        self._changed: dict[Rare, list[bool]] = {}  # for each part, a flag for each carried leaf
        self._lock = threading.Lock()  # the threads of a Dask worker share programs

        whole = signature.job.stand_in()
        work = jax.eval_shape(signature.engine.rare_work, whole)
        self.apart = work.possible & ~work.usual
        self._inside = {HOT: work.usual, WHOLE: work.possible}

        job, self._shared = split_shared(whole)
        lane = started.eval_shape(signature.engine, whole)
        flag, ticket = jax.ShapeDtypeStruct((), bool), jax.ShapeDtypeStruct((), np.int32)
        pool = self._stacked(Pool(flag, ticket, job, lane), signature.lanes)
        result = Results(ticket, jax.eval_shape(in_brief, lane.tally))
        self.carried = pool, self._stacked(result, signature.lanes + signature.queue + 1)
        self.structure = jax.tree.structure(self.carried)
        self._queued = self._stacked(Queue(ticket, job), signature.queue)

    def start_compiling(self, rare: Rare) -> Future[Compiled]:
        """It is traced on this thread, under the caller's settings of JAX."""
        with self._lock:
            if rare not in self.parts:
                with compiling.in_haste():
                    lowered = self.traced(rare).lower()
                devices = self.signature.devices
                options = compiling.options(devices[0].platform, lightly=self.signature.engine.leaps)
                self.parts[rare] = compiling.start(lowered, devices, options)
            return self.parts[rare]

    def is_ready(self, rare: Rare) -> bool:
        part = self.parts.get(rare)
        return part is not None and part.done()

    def call(
        self, rare: Rare, carried: Leaves, queued: Leaves, shared: Leaves, ledger: Integers
    ) -> tuple[Leaves, Array]:
        """The next `carried` leaves and ledger, from a part that is ready. It uses up those that it changes.

        The lists are flat, and only changed leaves come back, since a call costs by its nodes and leaves.
        """
        try:
            compiled = self.parts[rare].result()
        except Exception:
            program_for.cache_clear()  # the cause may pass, as a lack of memory does
            raise
        changed = self._changed[rare]
        new, counts = compiled(*_split(carried, changed), queued, shared, ledger)
        return _merged(carried, changed, new), counts

    def traced(self, rare: Rare) -> Traced:
        carried, queued, shared = map(jax.tree.leaves, (self.carried, self._queued, self._shared))
        ledger = jax.ShapeDtypeStruct((len(self.signature.devices), len(Ledger._fields)), np.int32)
        on_all = self._on_all_devices(rare)
        jax.eval_shape(on_all, carried, queued, shared, ledger)  # which finds what is changed
        changed = self._changed[rare]

        def part(changing: Leaves, fixed: Leaves, *others: object) -> tuple[Leaves, Array]:
            before = _merged(_merged(carried, changed, changing), np.logical_not(changed), fixed)
            return on_all(before, *others)

        part.__name__ = "chunk" if rare in self._inside else str(rare.name).lower()
        given = list(map(self._sharding, (_SPLIT, *_ARGUMENTS)))  # or an empty leaf would come back unsplit
        program = compiling.jit(part, in_shardings=given, out_shardings=given[0], donate_argnums=0)
        return program.trace(*_split(carried, changed), queued, shared, ledger)

    def dealt(self, tree: object) -> Leaves:
        """Its leaves on the devices, each of which gets an equal part of their first axis."""
        return jax.device_put(jax.tree.leaves(tree), self._sharding(_SPLIT))

    def copied(self, tree: object) -> Leaves:
        """Its leaves on each device."""
        return jax.device_put(jax.tree.leaves(tree), self._sharding(_COPIED))

    def _on_all_devices(self, rare: Rare) -> Wrapped:
        def on_one(before: Leaves, queued: Leaves, shared: Leaves, ledger: Array) -> tuple[Leaves, Array]:
            pool, results = jax.tree.unflatten(self.structure, before)
            counts = Ledger(*jnp.unstack(ledger[0]))
            queue = jax.tree.unflatten(jax.tree.structure(self._queued), queued)
            tables = jax.tree.unflatten(jax.tree.structure(self._shared), shared)
            pool, results, counts = self._work(rare)((pool, results, counts), queue, tables)
            after = jax.tree.leaves((pool, results))
            self._changed[rare] = [new is not old for new, old in zip(after, before, strict=True)]
            return _split(after, self._changed[rare])[0], jnp.stack(counts)[None]

        if len(self.signature.devices) == 1:
            return jax.jit(on_one)
        specs: dict[str, Any] = {"in_specs": _ARGUMENTS, "out_specs": _SPLIT}
        return jax.jit(jax.shard_map(on_one, mesh=self._mesh(), check_vma=False, **specs))

    def _work(self, rare: Rare) -> Callable[[Carry, Queue, list[Shared]], Carry]:
        if rare in self._inside:
            return functools.partial(chunk, self.signature.engine, self.signature.pace, self._inside[rare])
        return functools.partial(attend, self.signature.pace, rare)

    def _stacked(self, one: Tree, count: int) -> Tree:
        """The shapes of so many on each device."""
        length = len(self.signature.devices) * count
        return jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((length, *leaf.shape), leaf.dtype), one)

    def _mesh(self) -> Mesh:
        return Mesh(np.array(self.signature.devices), ("runs",))

    def _sharding(self, spec: PartitionSpec) -> Sharding:
        devices = self.signature.devices
        return NamedSharding(self._mesh(), spec) if len(devices) > 1 else platforms.on_one_device(devices[0])


program_for = functools.lru_cache(maxsize=64)(Program)


def _split(leaves: Leaves, flags: list[bool]) -> tuple[Leaves, Leaves]:
    """The flagged leaves, and the others."""
    pairs = list(zip(leaves, flags, strict=True))
    return [leaf for leaf, flag in pairs if flag], [leaf for leaf, flag in pairs if not flag]


def _merged(leaves: Leaves, flags: Iterable[bool], new: Leaves) -> Leaves:
    """With new ones in place of the flagged leaves."""
    supply = iter(new)
    return [next(supply) if flag else leaf for leaf, flag in zip(leaves, flags, strict=True)]
