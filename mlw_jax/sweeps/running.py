"""A sweep from start to end: see what is stored, compute the rest, and keep rows as they come."""

import contextlib
import functools
import math
import os
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mlw_jax import migrations
from mlw_jax._core import checks
from mlw_jax._core.progress import Activity, accounting, shown
from mlw_jax._core.protocols import Environment, Learner, Target
from mlw_jax.engines.choice import ENGINES
from mlw_jax.engines.horizon import LIMIT, PATIENCE
from mlw_jax.engines.runtime.batching import check_fit
from mlw_jax.engines.simulation import RESUMABLE
from mlw_jax.sweeps import behaviours, rechecks, results
from mlw_jax.sweeps.checkpoints import Checkpoints
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.local import Local
from mlw_jax.sweeps.measures import Function, chosen
from mlw_jax.sweeps.plan import Plan
from mlw_jax.sweeps.store import ROWS_AT_ONCE, Json, Store

if TYPE_CHECKING:  # Dask is an extra
    from distributed import Client

    from mlw_jax.sweeps.cluster import Cluster

SAVE_SECONDS = 20


def sweep(
    learners: Learner | Iterable[Learner],
    environments: Environment | Iterable[Environment],
    targets: Target | Iterable[Target],
    seeds: int | Iterable[int] = 1000,
    patience: int | Iterable[int] = PATIENCE,
    max_trials: int | Iterable[int] = LIMIT,
    engine: str | Iterable[str] = "auto",
    out: str | os.PathLike[str] | None = None,
    *,
    trials: int | Iterable[int] | None = None,
    zip: Sequence[str] | None = None,
    curve: bool = False,
    equivalent: bool = False,
    error: bool = False,
    loss: str | None = None,
    measures: Mapping[str, Function] | None = None,
    shard: tuple[int, int] | None = None,
    client: "Client | None" = None,
    memory: float | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Run `simulate` for every combination of some settings, in batches on all local devices.

    Each of the arguments from `learners` to `engine`, and `trials`, may be a list, which is then an axis of
    the grid. Those from `curve` to `measures` add columns, and change no run.

    Args:
        learners: One with `depth="target"` takes each target's own depth.
        environments: The sources of the instances.
        targets: The functions that label them.
        seeds: A list, or a count, which means 0, 1, 2 and so on.
        patience: A run ends after so many clean trials in a row, by default 10^7.
        max_trials: Or else it is censored after so many in all, by default 5 x 10^7.
        engine: `"auto"`, `"scan"`, `"block"` or `"leap"`, as in `simulate`.
        out: A results folder. Runs that are there are not computed again, and new ones are saved there as
            they end. Long runs leave checkpoints there, from which a later call goes on.
        trials: In place of `patience` and `max_trials`, the exact length of each run.
        zip: `["patience", "max_trials"]` makes those two lists one axis. To link other values, make the parts
            in a comprehension over Python's `zip`.
        curve: Whether to keep learning curves.
        equivalent: Whether to ask `theory.equivalence` if each last state computes its target.
        error: Whether to give each last state's `theory.error`, and with `curve` that of each checkpoint.
        loss: `"absolute"`, `"square"` or `"log"`, as in `simulate`.
        measures: Your own columns: a name for each function from a learner and its last state to a number.
        shard: `(i, k)` takes only every k-th run, from the i-th, where i is from 0 to k - 1.
        client: A Dask client to run on.
        memory: The budget for batches in GB, by default half of what the device or the Dask worker has.
        progress: Whether to show progress in a terminal or a notebook.

    Returns:
        A table with a row for each run of this call, whatever else `out` holds. Its columns are the
        parameters, the `seed`, and outcomes such as `mistakes`, `trials` and `censored`.

    >>> import mlw_jax as mlw
    >>> learners = [mlw.Winnow(alpha) for alpha in (1.5, 2, 4)]
    >>> target = mlw.DecisionList.parse("x1:1 x2:1")
    >>> frame = mlw.sweep(learners, mlw.Bernoulli(n=20, p=0.1), target, seeds=10, patience=1000)
    >>> frame.groupby("alpha").size().to_dict()
    {1.5: 10, 2.0: 10, 4.0: 10}
    """
    asked = {"curve": curve, "equivalent": equivalent, "error": error, "loss": loss, "measures": measures}
    grid = Grid(learners, environments, targets, seeds, patience, max_trials, engine, trials, zip, **asked)
    with grid.present_code():
        work = Sweep(Plan(grid, shard), out, client, memory)
        work.take_stock()
        work.run(progress)
    return work.frame()


class Sweep:
    """A plan, with a place for its rows and an executor. Making one checks everything and changes nothing."""

    def __init__(
        self,
        plan: Plan,
        out: str | os.PathLike[str] | None = None,
        client: "Client | None" = None,
        memory: float | None = None,
    ) -> None:
        self.plan = plan
        self.store = None if out is None else Store(out)
        self.executor = _executor(client)
        self._budget = None if memory is None else checks.positive("memory", memory) * 1e9
        self.memory = self._budget or self.executor.memory()
        for group in plan.groups:
            check_fit(ENGINES[group.engine], group.example, self.memory, group.team)

        self._again = functools.partial(sweep, client=client, memory=memory, progress=False)
        self._behaviours: list[behaviours.Record] = []
        self._doubts: list[behaviours.Doubt] = []
        self._checkpoints: Checkpoints | None = None
        self._unstored: list[pa.Table] = []  # the rows, if there is no store
        self._stored = 0  # of the wanted runs
        self.totals = Counter[str]()  # of the columns of numbers, over the runs computed here

    def take_stock(self, set_aside: bool = True) -> None:
        """Strike the stored runs off the missing ones, and refuse if other code of the user's made them."""
        if self.store is None:
            return
        plan = self.plan
        for rows in self.store.tables(set_aside):
            plan.missing[plan.grid.tickets_among(rows)] = False
        migrations.resume(plan.grid, self.store, plan.wanted, plan.missing)
        self._behaviours, self._doubts = behaviours.checked(plan.grid, self.store)

    def run(self, progress: bool = True) -> None:
        if self.store and self._doubts:
            rechecks.settle(self._doubts, self.plan.grid, self.store, self.executor.machine(), self._again)
        if not self.plan.missing.any():
            return
        machine = self.executor.machine()
        if self.store:
            self.store.record({"spec": self.plan.grid.spec(), **machine})
            self._checkpoints = Checkpoints(self.store.path, self.plan, machine, self._behaviours)
        self._stored = int(self.plan.wanted.sum() - self.plan.missing.sum())
        with accounting(self._what_is_kept):
            self._compute(machine, progress)
        for measure in chosen(self.plan.grid.asked):
            if measure.warn:
                measure.warn(self.totals[measure.last_column])

    def frame(self) -> pd.DataFrame:
        """The plan's own rows, whatever else the folder holds."""
        tables = []
        for rows in self.store.tables() if self.store else self._unstored:
            tickets = self.plan.grid.tickets(rows)
            rows = rows.filter(np.logical_and(tickets >= 0, self.plan.wanted[tickets]))
            tables.append(rows.select(self.plan.grid.column_names()))
        return results.as_frame(tables)

    def _compute(self, machine: Json, shows_progress: bool) -> None:
        total = int(self.plan.wanted.sum())
        done = total - int(self.plan.missing.sum())
        ended = Activity()
        unsaved = _Unsaved()
        try:
            with (
                shown("Runs", total, shows_progress) as show,
                contextlib.closing(self.executor.run(self.plan, self._budget, self._checkpoints)) as reports,
            ):
                for outcomes, activity in reports:
                    if len(outcomes):
                        tickets = outcomes["ticket"].to_numpy()
                        new = outcomes.filter(self.plan.missing[tickets])  # a cluster may send a run twice
                        unsaved.add(new)
                        self.plan.missing[tickets] = False
                        done += len(new)
                        ended = ended.plus(_total(new, "mistakes"), _total(new, "trials"))
                    show(done, activity.plus(ended.mistakes, ended.trials))
                    if unsaved.is_due():
                        self._save(unsaved, machine)
        finally:
            self._save(unsaved, machine)
            if self._checkpoints:
                self._checkpoints.write()

    def _what_is_kept(self) -> str:
        total = int(self.plan.wanted.sum())
        if not (self.store and self._checkpoints):
            ended = total - int(self.plan.missing.sum())
            return f"{ended:,} of {total:,} runs had ended, and none is kept. {RESUMABLE}"
        runs = f"{self._stored:,} of {total:,} runs"
        kept = f"{self.store.path} keeps {runs}, and checkpoints of {self._checkpoints.count():,} more"
        return f"{kept}. The same sweep goes on from there."

    def _save(self, unsaved: "_Unsaved", machine: Json) -> None:
        if not unsaved.outcomes:
            return
        outcomes = pa.concat_tables(unsaved.outcomes, promote_options="permissive")
        rows = self.plan.grid.rows(outcomes)
        if self.store:
            self.store.add(rows, machine, behaviours.of_rows(self._behaviours, rows))
            self._stored += len(rows)
        else:
            self._unstored.append(rows)
        unsaved.clear()
        if self._checkpoints:
            self._checkpoints.forget(outcomes["ticket"].to_numpy())
        for name in results.OUTCOME + results.EXTRA:
            if pa.types.is_primitive(rows[name].type):
                self.totals[name] += pc.sum(rows[name], min_count=0).as_py()


class _Unsaved:
    """Finished runs that wait to make a part. A young sweep saves more often, to show its first rows soon."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self.clear()

    def clear(self) -> None:
        self.outcomes: list[pa.Table] = []
        self._rows = 0
        self._deadline = math.inf

    def add(self, outcomes: pa.Table) -> None:
        if len(outcomes):
            now = time.monotonic()
            self.outcomes.append(outcomes)
            self._rows += len(outcomes)
            wait = min((now - self._began) / 8, SAVE_SECONDS)
            self._deadline = min(self._deadline, now + wait)

    def is_due(self) -> bool:
        return time.monotonic() >= self._deadline or self._rows >= ROWS_AT_ONCE


def _total(outcomes: pa.Table, name: str) -> float:
    return outcomes[name].to_numpy().sum(dtype=float)


def _executor(client: "Client | None") -> "Local | Cluster":
    if client is None:
        return Local()
    from mlw_jax.sweeps.cluster import Cluster

    return Cluster(client)
