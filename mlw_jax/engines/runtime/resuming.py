"""Take long runs out of a pool as plain arrays, and put them back in, in this process or a later one."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import numpy as np

from mlw_jax._core import checks
from mlw_jax._core.arrays import Integers
from mlw_jax.engines.lanes import Lane
from mlw_jax.engines.runtime.programs import Leaves

_LEAST_SECONDS, _MOST_SECONDS = 0.5, 60
_THRIFT = 100  # the runs get so many times the time that a copy of them took


class Resuming(NamedTuple):
    """The `earlier` lanes of some tickets, and a function that `keeps` the present ones of long runs.

    A lane is given as its leaves, with a random key as its words. They are all that a run needs to go on.
    """

    earlier: Mapping[int, Leaves]
    keep: Callable[[dict[int, Leaves]], None]


class Copies:
    """The `latest` lanes of a batch's long runs. A run is long if it was there at the last look too."""

    def __init__(self, restored: dict[int, Leaves]) -> None:
        self.latest = restored
        self._due, self._seen = 0.0, np.array(list(restored), int)

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def renew(self, slots: Integers, tickets: Integers, lanes: Lane) -> None:
        """From the stacked lanes, of which those in the `slots` have these tickets."""
        began, long = time.monotonic(), np.isin(tickets, self._seen)
        leaves = list(map(np.asarray, _words(lanes))) if long.any() else []
        pairs = zip(tickets[long].tolist(), slots[long], strict=True)
        self.latest = {ticket: [np.array(leaf[slot]) for leaf in leaves] for ticket, slot in pairs}
        pause = min(max(_THRIFT * (time.monotonic() - began), _LEAST_SECONDS), _MOST_SECONDS)
        self._due, self._seen = time.monotonic() + pause, tickets


def fits(leaves: Leaves, lane: Lane) -> bool:
    wanted = jax.eval_shape(_words, lane)
    return [(leaf.shape, leaf.dtype) for leaf in leaves] == [(one.shape, one.dtype) for one in wanted]


def as_lane(leaves: Leaves, like: Lane) -> Lane:
    """Of leaves that fit."""
    wrapped = (
        jax.random.wrap_key_data(leaf, impl=jax.random.key_impl(one)) if checks.is_key(one) else leaf
        for leaf, one in zip(leaves, jax.tree.leaves(like), strict=True)
    )
    return jax.tree.unflatten(jax.tree.structure(like), wrapped)


def _words(lanes: Lane) -> Leaves:
    return [jax.random.key_data(leaf) if checks.is_key(leaf) else leaf for leaf in jax.tree.leaves(lanes)]
