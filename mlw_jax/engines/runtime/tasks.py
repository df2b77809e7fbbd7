"""Runs of one engine and one shape, and which of them no batch has at present."""

import functools
import itertools
from collections.abc import Callable, Iterable

import numpy as np

from mlw_jax._core.arrays import Integers
from mlw_jax._core.pytrees import take
from mlw_jax.engines.lanes import Lane, started
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.programs import Leaves, Program, program_for
from mlw_jax.engines.runtime.resuming import Resuming, fits

Tickets = Integers
"""The caller's numbers for its runs, below 2^31."""


class Task:
    """A run for each ticket. `jobs` gives the stacked jobs of some, and is asked only for the next few.

    With `resuming`, runs go on from their earlier lanes before any other starts, and the lanes of long runs
    are handed out now and then.
    """

    def __init__(
        self,
        engine: type[Lane],
        jobs: Callable[[Tickets], Job],
        tickets: Iterable[Tickets],
        batching: Batching,
        resuming: Resuming | None = None,
    ) -> None:
        self.engine, self.jobs, self.resuming = engine, jobs, resuming
        supply = (some for some in tickets if len(some))
        first = next(supply)
        self.example = take(jobs(first[:1]), 0)
        self._use(batching)
        self.pending = self._fitting(resuming) if resuming else {}
        resumed = list(self.pending)
        self._supply = (some[~np.isin(some, resumed)] for some in itertools.chain([first], supply))
        self._waiting: Tickets = np.zeros(0, np.int32)

    @functools.cached_property
    def program(self) -> Program:
        return program_for(self.signature)

    def has_runs(self) -> bool:
        return bool(self.pending) or self._stock(1) > 0

    def deal(self) -> Tickets:
        """A batch's share of the next tickets, for its queue."""
        if self.pending:
            return self._waiting[:0]
        room, threads = self.batching.devices * self.batching.queue, self.batching.threads
        share = min(room, -(-self._stock(room * threads) // threads))
        dealt, self._waiting = np.split(self._waiting, [share])
        return dealt

    def deal_pending(self) -> dict[int, Leaves]:
        """The earlier lanes for a new batch."""
        tickets = list(itertools.islice(self.pending, self.batching.devices * self.batching.lanes))
        return {ticket: self.pending.pop(ticket) for ticket in tickets}

    def take_back(self, tickets: Tickets, lanes: dict[int, Leaves] | None = None) -> None:
        """Runs that a batch has not ended. They start anew, unless they are among the `lanes`."""
        if lanes:
            self.pending |= {ticket: lanes[ticket] for ticket in tickets.tolist() if ticket in lanes}
        anew = tickets[~np.isin(tickets, list(self.pending))]
        self._waiting = np.concatenate([anew, self._waiting], dtype=np.int32)

    def halve(self) -> None:
        """After a lack of memory."""
        self._use(self.batching.halved())

    def _use(self, batching: Batching) -> None:
        self.batching, self.signature = batching, batching.signature(self.engine, self.example)
        vars(self).pop("program", None)

    def _stock(self, wanted: int) -> int:
        """How many tickets wait, once there are so many or no more are to come."""
        while len(self._waiting) < wanted and (more := next(self._supply, None)) is not None:
            self._waiting = np.concatenate([self._waiting, more], dtype=np.int32)
        return len(self._waiting)

    def _fitting(self, resuming: Resuming) -> dict[int, Leaves]:
        """The earlier lanes that can go on. Their padding depended on how many runs there then were."""
        for padded in (self.batching.padded, not self.batching.padded) if resuming.earlier else ():
            job = Batching(padded=padded).signature(self.engine, self.example).job
            lane = started.eval_shape(self.engine, job.stand_in())
            if found := {ticket: leaves for ticket, leaves in resuming.earlier.items() if fits(leaves, lane)}:
                self._use(self.batching._replace(padded=padded))
                return found
        return {}
