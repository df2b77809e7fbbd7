"""Take long runs out of a pool as plain arrays, and put them back in, in this process or a later one."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from mlw_jax import checks
from mlw_jax.arrays import Integers
from mlw_jax.engines.chunk import Pool
from mlw_jax.engines.runs import Job
from mlw_jax.pytrees import stack, take

Leaves = list[Any]
"""Those of one lane, with a random key as its words. They are all that a run needs to go on."""

_LEAST_SECONDS = 0.5
_THRIFT = 100  # the runs get so many times the time that a copy of them took


class Resuming:
    """The `earlier` lanes of some tickets, and a function that `keeps` the present ones of long runs."""

    def __init__(self, earlier: Mapping[int, Leaves], keep: Callable[[dict[int, Leaves]], None]) -> None:
        self.pending, self.keep = dict(earlier), keep
        self._due, self._seen = 0.0, np.array(list(earlier), int)

    def restore(self, pool: Pool, jobs: Callable[[Integers], Job]) -> tuple[Pool, Integers, Integers]:
        """Put pending runs in idle lanes. Also returns their tickets, and those whose lanes do not fit."""
        host = jax.device_get(pool)
        slots, restored, unfit = [take(host, slot) for slot in range(len(host.busy))], [], []
        for slot, ticket in zip(np.flatnonzero(~host.busy), list(self.pending), strict=False):
            if (lane := _lane(self.pending.pop(ticket), like=slots[slot].lanes)) is None:
                unfit.append(ticket)
                continue
            job = jax.tree.map(_as, take(jobs(np.array([ticket])), 0), slots[slot].jobs)
            slots[slot] = Pool(np.True_, np.int32(ticket), job, lane)  # type: ignore[arg-type]
            restored.append(ticket)
        pool = jax.device_put(stack(slots), pool.busy.sharding)
        return pool, np.array(restored, np.int32), np.array(unfit, np.int32)

    def look_at(self, pool: Pool, running: Integers) -> None:
        """A run is long if it was there at the last look too."""
        if (began := time.monotonic()) < self._due:
            return
        if len(long := np.intersect1d(self._seen, running)):
            busy, tickets, lanes = jax.device_get((pool.busy, pool.tickets, pool.lanes))
            leaves = [np.asarray(_words(leaf)) for leaf in jax.tree.leaves(lanes)]
            slots = np.flatnonzero(busy & np.isin(tickets, long))
            self.keep({int(tickets[slot]): [np.array(leaf[slot]) for leaf in leaves] for slot in slots})
        now = time.monotonic()
        self._due, self._seen = now + max(_THRIFT * (now - began), _LEAST_SECONDS), running


def _lane(leaves: Leaves, like: Any) -> Any:
    """None if they were made for other shapes, as when the padding has changed."""
    blanks, structure = jax.tree.flatten(like)
    if [(leaf.shape, leaf.dtype) for leaf in leaves] != [
        (one.shape, one.dtype) for one in map(_words, blanks)
    ]:
        return None
    return jax.tree.unflatten(structure, map(_as, leaves, blanks))


def _words(leaf: Any) -> Any:
    return jax.random.key_data(leaf) if checks.is_key(leaf) else leaf


def _as(leaf: Any, like: Any) -> Any:
    if checks.is_key(like):
        return jax.random.wrap_key_data(_words(leaf), impl=jax.random.key_impl(like))
    return np.asarray(leaf, like.dtype)
