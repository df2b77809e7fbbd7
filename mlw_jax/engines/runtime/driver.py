"""The host's loop: keep a batch working on each core or set of devices, and compile what is needed next.

All that traces or reads results happens on the caller's thread, which so hears Ctrl-C and keeps its
settings of JAX. Other threads only compile, and call what has been compiled.
"""

import contextlib
import itertools
from collections.abc import Generator, Iterable, Iterator
from concurrent import futures
from typing import Any, NamedTuple

import jax

from mlw_jax._core.progress import Activity
from mlw_jax._xla import host
from mlw_jax.engines.lanes import Rare
from mlw_jax.engines.runs import Tally
from mlw_jax.engines.runtime.batch import SHIFT_SECONDS, Batch, Finished
from mlw_jax.engines.runtime.programs import HOT, Program, Signature
from mlw_jax.engines.runtime.tasks import Task, Tickets

_FEW_PROGRAMS = 3
"""A call that needs no more also compiles their rare parts, side by side with the hot ones, so that no later
value has to. A larger call saves more than a whole program by waiting until a lane needs them."""

_TASKS_IN_VIEW = 32
_MOST_COMPILED_AT_ONCE = 8


class _Part(NamedTuple):
    program: Program
    rare: Rare


def drive(
    tasks: Iterable[Task], turns: int | None = None
) -> Generator[tuple[list[Finished], Activity], None, None]:
    """Play all runs. Twice a second or more, yield those that have ended and what is going on.

    If the device runs out of memory, the unfinished runs of a batch go to one of half the size.
    """
    driver = _Driver(tasks, turns)
    try:
        while driver.tasks or driver.spares:
            finished = driver.collect()
            driver.dispatch()
            yield finished, driver.activity()
            driver.compile_or_wait()
    finally:
        driver.threads.shutdown(wait=False)


def play(task: Task, turns: int | None = None) -> Iterator[tuple[Tickets, Tally]]:
    """`drive` for one task: the runs that end in each shift, with their tallies."""
    for finished, _ in drive([task], turns):
        yield from ((some.tickets, some.tallies) for some in finished)


class _Driver:
    def __init__(self, tasks: Iterable[Task], turns: int | None) -> None:
        order: dict[Signature, int] = {}  # the tasks of one program go together
        self.tasks = sorted(tasks, key=lambda task: order.setdefault(task.signature, len(order)))
        self.spares: list[_Part] = []  # rare parts that are compiled ahead of need
        most = max((task.batching.threads for task in self.tasks), default=1)
        self.threads = futures.ThreadPoolExecutor(most)
        self._is_small, self._turns = len(order) <= _FEW_PROGRAMS, turns
        self._batches: list[Batch] = []
        self._working: dict[Batch, futures.Future[None]] = {}

    def collect(self) -> list[Finished]:
        """From the batches whose shift is over."""
        finished = []
        for batch in [batch for batch, shift in self._working.items() if shift.done()]:
            with self._unless_out_of_memory(batch):
                self._working.pop(batch).result()
                finished.append(batch.collect())
                if batch.is_idle() and (batch.task.pending or not batch.task.has_runs()):
                    self._batches.remove(batch)
        begun = {batch.task for batch in self._batches}
        in_view = self.tasks[:_TASKS_IN_VIEW]
        self.tasks[:_TASKS_IN_VIEW] = [task for task in in_view if task in begun or task.has_runs()]
        return finished

    def dispatch(self) -> None:
        """Give each free thread a batch that can go on, or else a new one."""
        for batch in list(self._batches):
            if batch not in self._working and batch.can_work() and self._has_thread(batch.task):
                self._start_shift(batch)
        for task in self.tasks[:_TASKS_IN_VIEW]:
            while self._has_room(task) and task.program.is_ready(HOT) and task.has_runs():
                self._batches.append(Batch(task, self._turns))
                self._start_shift(self._batches[-1])

    def activity(self) -> Activity:
        mistakes = sum(batch.mistakes for batch in self._batches)
        trials = sum(batch.trials for batch in self._batches)
        return Activity(bool(self._missing_parts()), bool(self._working), mistakes, trials)

    def compile_or_wait(self) -> None:
        """Trace the most urgent part if a core is free to compile it, and otherwise wait for any thread."""
        missing = self._missing_parts()
        compiling = [future for program, rare in missing if (future := program.parts.get(rare))]
        unstarted = [part for part in missing if part.rare not in part.program.parts]
        if unstarted and len(compiling) < min(host.cores(), _MOST_COMPILED_AT_ONCE):
            program, rare = unstarted[0]
            was_on_disk = program.start_compiling(rare).done()
            if rare == HOT and self._is_small and not was_on_disk:
                self.spares += [_Part(program, kind) for kind in program.apart]
        else:
            awaited: list[futures.Future[Any]] = [*compiling, *self._working.values()]
            futures.wait(awaited, SHIFT_SECONDS, futures.FIRST_COMPLETED)
        self.spares = [part for part in self.spares if not part.program.is_ready(part.rare)]

    def _missing_parts(self) -> list[_Part]:
        """Those that are wanted and not ready, the most urgent first."""
        awaited = (_Part(batch.program, rare) for batch in self._batches for rare in batch.wanted_parts())
        coming = (_Part(task.program, HOT) for task in self.tasks[:_TASKS_IN_VIEW])
        wanted = dict.fromkeys(itertools.chain(awaited, coming, self.spares))
        return [part for part in wanted if not part.program.is_ready(part.rare)]

    def _has_thread(self, task: Task) -> bool:
        return len(self._working) < task.batching.threads

    def _has_room(self, task: Task) -> bool:
        """For one more batch. One that waits for the compiler holds memory, but no thread."""
        own = sum(batch.task is task for batch in self._batches)
        held = sum(batch.batching.share for batch in self._batches)
        fits = not self._batches or held + task.batching.share <= 1
        return self._has_thread(task) and own < task.batching.threads and fits

    def _start_shift(self, batch: Batch) -> None:
        with self._unless_out_of_memory(batch):
            batch.fill()
            self._working[batch] = self.threads.submit(batch.work)

    @contextlib.contextmanager
    def _unless_out_of_memory(self, batch: Batch) -> Iterator[None]:
        try:
            yield
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            self._batches.remove(batch)
            batch.give_up()
