"""One pool of lanes on its devices. The driver's thread fills and empties it, and another makes it work."""

import math
import time
from typing import Any, NamedTuple

import jax
import numpy as np

from mlw_jax._core.arrays import Integers
from mlw_jax._core.pytrees import array_module, size_in_bytes, split_shared, stack, take
from mlw_jax._xla.platforms import enable_x64
from mlw_jax.engines.lanes import Lane, Rare
from mlw_jax.engines.pace import ALONE
from mlw_jax.engines.runs import FAULTS, Job, Tally
from mlw_jax.engines.runtime import padding
from mlw_jax.engines.runtime.chunk import Ledger, Pool, Queue, Results
from mlw_jax.engines.runtime.programs import HOT, WHOLE, Leaves
from mlw_jax.engines.runtime.resuming import Copies, as_lane
from mlw_jax.engines.runtime.tasks import Task, Tickets

SHIFT_SECONDS = 0.4

_WAITS_FOR_A_PROGRAM = 5_000  # on a CPU, so many calls of rare parts cost as much as to compile them inside
_MOST_KEPT = 2**24  # a shift ends once it has kept so many bytes of last states


class Finished(NamedTuple):
    """Runs of a task that have ended, with their stacked tallies."""

    task: Task
    tickets: Tickets
    tallies: Tally


class Batch:
    """It works in shifts, each of which is a `fill`, a `work` and a `collect`."""

    def __init__(self, task: Task, turns: int | None = None) -> None:
        """A shift is so many `turns`, or by default as many as take about `SHIFT_SECONDS`."""
        self.task, self.batching, self.program = task, task.batching, task.program
        self.mistakes = self.trials = 0.0  # of its runs in progress
        self._turns, self._is_timed = turns or 1, turns is None
        self._copies = Copies(task.deal_pending())
        self._running = np.array(list(self._copies.latest), np.int32)
        self._needs = Rare.NONE  # the work for which its lanes wait
        # What is on the devices, from the first `fill` on.
        self._carried: Leaves = []
        self._queued: Leaves = []
        self._shared: Leaves = []
        # The present shift's tickets, how many each device got, their account, and any whole tallies.
        self._dealt: Tickets = self._running[:0]
        self._lengths = np.zeros(self.batching.devices, int)
        self._ledger = Ledger(self._lengths, self._turns)
        self._kept: list[Results] = []

    def is_idle(self) -> bool:
        return not len(self._running)

    def can_work(self) -> bool:
        return all(map(self.program.is_ready, self._needs))

    def wanted_parts(self) -> list[Rare]:
        """Those of its program that it waits for, or would gain by."""
        waits_often = self.program.signature.pace is ALONE and self.program.waits > _WAITS_FOR_A_PROGRAM
        return [*self._needs, WHOLE] if waits_often else list(self._needs)

    def fill(self) -> None:
        """Deal the queues like cards, so that the last few jobs spread over all devices."""
        self._dealt, devices = self.task.deal(), self.batching.devices
        if len(self._dealt) or not self._carried:
            tickets = self._dealt if len(self._dealt) else self._running
            order = np.resize(np.arange(len(tickets)), (self.batching.queue, devices)).T.ravel()
            jobs, shared = split_shared(self._jobs(tickets))
            self._queued = self.program.dealt(take(Queue(tickets, jobs), order))
            if not self._carried:
                self._shared = self.program.copied(shared)
                self._carried = jax.tree.leaves(self._first(jobs))
        self._lengths = np.bincount(np.arange(len(self._dealt)) % devices, minlength=devices)
        self._ledger = Ledger(self._lengths, self._turns)
        self._kept = []

    def work(self) -> None:
        """Call the program until the shift is over, or a lane waits for a part that is not ready."""
        began = time.perf_counter()
        with enable_x64(self.program.signature.x64):  # which each thread has for itself
            while self.can_work():
                for rare in self._needs:
                    self._call(rare)
                    self.program.waits += 1
                self._advance()
                if not self._goes_on(time.perf_counter() - began):
                    return

    def collect(self) -> Finished:
        """The runs that have ended. Jobs that no lane has taken go back to the task."""
        ended, tallies = self._whole_results() if self._kept else self._results(since=0)
        for run in np.flatnonzero(tallies.fault):
            trial, fault = int(take(tallies.trials, run)), int(tallies.fault[run])
            raise ValueError(f"{FAULTS[fault]}, but at trial {trial:,} there was another value")
        self._look_at_pool()
        places, devices = np.arange(len(self._dealt)), self.batching.devices
        self.task.take_back(self._dealt[places // devices >= self._ledger.taken[places % devices]])
        self._dealt = self._dealt[:0]

        return Finished(self.task, ended, tallies)

    def give_up(self) -> None:
        """After a lack of memory. Its runs go back to the task, the long ones with their latest lanes."""
        self.task.take_back(np.append(self._running, self._dealt), self._copies.latest)
        if self.batching is self.task.batching:  # or another batch has halved it already
            self.task.halve()

    def _advance(self) -> None:
        """One call of the hot part."""
        before, offered = self._ledger, self._lengths
        if self.batching.keep_state:  # a lane is refilled only once its last state has been read
            idle = ~np.asarray(self._unflattened()[0].busy).reshape(self.batching.devices, -1)
            offered = np.minimum(offered, before.taken + idle.sum(axis=1))
        self._ledger = before._replace(offered=offered, budget=self._turns, needs=0)
        after = self._call(WHOLE if self.program.is_ready(WHOLE) else HOT)
        self._ledger = Ledger(*np.asarray(after).T)
        self._needs = Rare(int(np.bitwise_or.reduce(self._ledger.needs)))
        if self.batching.keep_state and np.any(self._ledger.ended > before.ended):
            pool = self._unflattened()[0]
            whole = jax.device_get(Results(pool.tickets, pool.lanes.tally))
            self._kept.append(take(whole, np.isin(whole.tickets, self._results(before.ended).tickets)))

    def _call(self, rare: Rare) -> jax.Array:
        ledger = np.empty((self.batching.devices, len(Ledger._fields)), np.int32)
        for column, values in enumerate(self._ledger):
            ledger[:, column] = values
        self._carried, after = self.program.call(rare, self._carried, self._queued, self._shared, ledger)
        return after

    def _goes_on(self, seconds: float) -> bool:
        """After so long. The turns allowed grow from those spent, which a stretch rounds up."""
        spent = int(self._ledger.turns.max())
        if spent < self._turns:
            may_refill = np.any(self._ledger.taken < self._lengths) and size_in_bytes(self._kept) < _MOST_KEPT
            return bool(self._needs or may_refill) and not (self._is_timed and seconds > SHIFT_SECONDS)
        if self._is_timed:
            self._turns = math.ceil(min(spent * SHIFT_SECONDS / seconds, 8 * spent, 2**30))
        return self._is_timed and seconds < SHIFT_SECONDS / 2

    def _results(self, since: Integers | int) -> Results:
        """Of this shift, after so many on each device."""
        results = jax.device_get(self._unflattened()[1])
        slots = np.arange(len(results.tickets) // self.batching.devices)
        wanted = (slots >= np.reshape(since, (-1, 1))) & (slots < self._ledger.ended[:, None])
        return take(results, np.flatnonzero(wanted))

    def _whole_results(self) -> Results:
        """Those that the shift has kept, with the states of the task's own learner and width."""
        tickets, tallies = jax.tree.map(_joined, *self._kept)
        tallies = self._own(tallies)
        if self.batching.padded:
            tallies = padding.trimmed(self.task.engine, self.task.example, tallies)
        return Results(tickets, tallies)

    def _look_at_pool(self) -> None:
        pool = self._unflattened()[0]
        tally = pool.lanes.tally
        busy, tickets, *counts = jax.device_get((pool.busy, pool.tickets, tally.mistakes, tally.trials))
        self.mistakes, self.trials = (count.value()[busy].sum(dtype=float) for count in counts)
        if self.task.resuming and self._copies.is_due():
            lanes = pool.lanes._replace(tally=self._own(tally))
            self._copies.renew(np.flatnonzero(busy), tickets[busy], lanes)
            self.task.resuming.keep(dict(self._copies.latest))
        self._running = tickets[busy]

    def _first(self, jobs: Job) -> tuple[Pool, Results]:
        """The earlier lanes, and then idle ones.

        An idle lane has a horizon of 0, but still computes. So it gets a real learner: at rates of 0/0, each
        trial would need exact sums.
        """
        pool, results = jax.tree.map(_zeros, self.program.carried)
        learners = take(jobs.learner, np.zeros(len(pool.busy), int))
        pool = pool._replace(tickets=pool.tickets - 1, jobs=pool.jobs._replace(learner=learners))
        if self.is_idle():
            return pool, results
        slots = [take(pool, slot) for slot in range(len(pool.busy))]
        own_jobs = split_shared(self._jobs(self._running))[0]
        for slot, (ticket, leaves) in enumerate(self._copies.latest.items()):
            lane = self._restored(leaves, slots[slot].lanes)
            slots[slot] = Pool(np.True_, np.int32(ticket), take(own_jobs, slot), lane)
        return stack(slots), results

    def _restored(self, leaves: Leaves, idle: Lane) -> Lane:
        """A lane is stored with its own learner's state, so that it can go on in any team or none."""
        lane = as_lane(leaves, idle._replace(tally=self._own(idle.tally)))
        if not self.batching.team:
            return lane
        state = idle.tally.state._replace(**lane.tally.state._asdict())
        return lane._replace(tally=lane.tally._replace(state=state))

    def _own(self, tallies: Tally) -> Tally:
        """With the states of the task's own learner."""
        if not self.batching.team:
            return tallies
        return tallies._replace(state=self.batching.team.own_state(self.task.example.learner, tallies.state))

    def _jobs(self, tickets: Tickets) -> Job:
        return self.batching.compiled_form(self.task.engine, self.task.jobs(tickets))

    def _unflattened(self) -> tuple[Pool, Results]:
        return jax.tree.unflatten(self.program.structure, self._carried)


def _zeros(leaf: jax.ShapeDtypeStruct) -> Any:
    return array_module(leaf).zeros(leaf.shape, leaf.dtype)


def _joined(*leaves: Any) -> Any:
    return array_module(leaves[0]).concatenate(leaves)
