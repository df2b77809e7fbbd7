"""Take long runs out of a pool as plain arrays, and put them back in, in this process or a later one."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from mlw_jax import checks
from mlw_jax.arrays import Integers
from mlw_jax.engines.batching import Batching
from mlw_jax.engines.chunk import Pool
from mlw_jax.engines.lanes import Lane
from mlw_jax.engines.padding import padded
from mlw_jax.engines.runs import Job
from mlw_jax.pytrees import stack, take

Leaves = list[Any]
"""Those of one lane, with a random key as its words. They are all that a run needs to go on."""

_LEAST_SECONDS, _MOST_SECONDS = 0.5, 60
_THRIFT = 100  # the runs get so many times the time that a copy of them took


class Resuming:
    """The `earlier` lanes of some tickets, and a function that `keeps` the present ones of long runs."""

    def __init__(self, earlier: Mapping[int, Leaves], keep: Callable[[dict[int, Leaves]], None]) -> None:
        self.pending, self._keep = dict(earlier), keep
        self._latest: dict[int, Leaves] = {}  # of the runs that are in the pool
        self._due, self._seen = 0.0, np.array(list(earlier), int)

    def suited(self, engine: type[Lane], batching: Batching, jobs: Callable[[Integers], Job]) -> Batching:
        """With the padding that the earlier lanes had, which depends on how many runs there then were."""
        for ticket, leaves in list(self.pending.items())[:1]:
            forms = (job := jobs(np.array([ticket]))), padded(engine, job)
            fits = [_fits(leaves, jax.eval_shape(engine.start, take(form, 0))) for form in forms]
            if any(fits) and not fits[batching.padded]:
                return batching._replace(padded=not batching.padded)
        return batching

    def restore(self, pool: Pool, jobs: Callable[[Integers], Job]) -> tuple[Pool, Integers, Integers]:
        """Put pending runs in idle lanes. Also returns their tickets, and those whose lanes do not fit."""
        host = jax.device_get(pool)
        slots, restored, unfit = [take(host, slot) for slot in range(len(host.busy))], {}, []
        for slot, (ticket, leaves) in zip(np.flatnonzero(~host.busy), self.pending.items(), strict=False):
            if not _fits(leaves, like := slots[slot].lanes):
                unfit.append(ticket)
                continue
            lane = jax.tree.unflatten(jax.tree.structure(like), map(_as, leaves, jax.tree.leaves(like)))
            job = jax.tree.map(_as, take(jobs(np.array([ticket])), 0), slots[slot].jobs)
            slots[slot], restored[ticket] = Pool(np.True_, np.int32(ticket), job, lane), leaves  # type: ignore[arg-type]
        pool = jax.device_put(stack(slots), pool.busy.sharding)
        for ticket in (*restored, *unfit):
            del self.pending[ticket]
        self._latest |= restored
        return pool, np.array(list(restored), np.int32), np.array(unfit, np.int32)

    def lost(self, running: Integers) -> Integers:
        """The pool is gone. Its long runs are pending again, and the others, which it returns, start anew."""
        self.pending |= {
            ticket: self._latest[ticket] for ticket in running.tolist() if ticket in self._latest
        }
        return running[~np.isin(running, list(self.pending))]

    def look_at(self, pool: Pool, running: Integers) -> None:
        """A run is long if it was there at the last look too."""
        if (began := time.monotonic()) < self._due:
            return
        self._latest = {}
        if len(long := np.intersect1d(self._seen, running)):
            busy, tickets, lanes = jax.device_get((pool.busy, pool.tickets, pool.lanes))
            leaves = list(map(np.asarray, _words(lanes)))
            slots = np.flatnonzero(busy & np.isin(tickets, long))
            self._latest = {int(tickets[slot]): [np.array(leaf[slot]) for leaf in leaves] for slot in slots}
        pause = min(max(_THRIFT * (time.monotonic() - began), _LEAST_SECONDS), _MOST_SECONDS)
        if self._latest:
            self._keep(dict(self._latest))
        self._due, self._seen = time.monotonic() + pause, running


def _fits(leaves: Leaves, lane: Any) -> bool:
    wanted = jax.eval_shape(_words, lane)
    return [(leaf.shape, leaf.dtype) for leaf in leaves] == [(one.shape, one.dtype) for one in wanted]


def _words(tree: Any) -> Leaves:
    return [jax.random.key_data(leaf) if checks.is_key(leaf) else leaf for leaf in jax.tree.leaves(tree)]


def _as(leaf: Any, like: Any) -> Any:
    if checks.is_key(like):
        return jax.random.wrap_key_data(*_words(leaf), impl=jax.random.key_impl(like))
    return np.asarray(leaf, like.dtype)
