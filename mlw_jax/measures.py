"""What a sweep records of each run. A new measurement is one function here, and nothing anywhere else.

The name of a new column must be no likely parameter of a user's class, whose stored column it would shadow.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mlw_jax import checks
from mlw_jax.counts import CHECKPOINTS
from mlw_jax.engines import Horizon, Job, Tally, warn_if_exhausted, warn_if_undecided
from mlw_jax.pytrees import take
from mlw_jax.theory.oracle import decide

Reading = Callable[[Job, Tally], Iterable[Any]]
"""From the stacked jobs and tallies of some ended runs to the values of each column, or None for blanks."""


class Measure(NamedTuple):
    read: Reading
    columns: dict[str, pa.DataType]
    """A run has been measured if the last is not blank. Summaries count the true values of a flag."""
    option: str | None = None
    """The flag of `sweep` and of a sweep file that asks for it, unless all runs have it."""
    fields: tuple[str, ...] = ()
    """The attributes that it reads of the last state. Each is None if the state lacks it."""
    keep_state: bool = False
    curve: bool = False
    warn: Callable[[int], None] | None = None
    """It is given the sum of the last column over the runs that a sweep has computed."""


MEASURES: list[Measure] = []


def measure(columns: dict[str, pa.DataType], **needs: Any) -> Callable[[Reading], None]:
    return lambda read: MEASURES.append(Measure(read, columns, **needs))


@measure({"mistakes": pa.int64(), "last_mistake": pa.int64(), "trials": pa.int64(), "censored": pa.bool_()})
def _counts(jobs: Job, tallies: Tally) -> Iterable[Any]:
    counts = tallies.mistakes, tallies.last_mistake, tallies.trials
    return *(count.value() for count in counts), tallies.censored(jobs.horizon)


@measure({"undecided": pa.int64()}, fields=("undecided",), warn=warn_if_undecided)
def _undecided(jobs: Job, tallies: Tally) -> Iterable[Any]:
    counts = getattr(tallies.state, "undecided", None)
    return [np.zeros(len(jobs.seed), int) if counts is None else counts]


@measure({"exhausted": pa.bool_()}, fields=("exhausted",), warn=warn_if_exhausted)
def _exhausted(jobs: Job, tallies: Tally) -> Iterable[Any]:
    return [getattr(tallies.state, "exhausted", None)]


@measure({"equivalent": pa.bool_(), "oracle_work": pa.int64()}, option="equivalent", keep_state=True)
def _verdicts(jobs: Job, tallies: Tally) -> Iterable[Any]:
    runs = (take((jobs.learner, tallies.state, jobs.target), i) for i in range(len(jobs.seed)))
    verdicts = [decide(*run, jobs.environment.n) for run in runs]
    return [verdict.equivalent for verdict in verdicts], [verdict.work for verdict in verdicts]


@measure(dict.fromkeys(["curve_trials", "curve_mistakes"], pa.list_(pa.int64())), option="curve", curve=True)
def _curves(jobs: Job, tallies: Tally) -> Iterable[Any]:
    """A run keeps the checkpoints before its last trial, and then that trial."""
    assert tallies.curve is not None
    trials = np.asarray(tallies.trials.value())
    kept = np.searchsorted(CHECKPOINTS, trials) + 1
    within, offsets = np.arange(len(CHECKPOINTS)) < kept[:, None], np.append(0, np.cumsum(kept))
    lists = np.minimum(CHECKPOINTS, trials[:, None]), np.asarray(tallies.curve.value())
    return [pa.ListArray.from_arrays(offsets, values[within]) for values in lists]


def options(**given: Any) -> dict[str, bool]:
    """All the flags that ask for a measure, false unless they are given."""
    known = [measure.option for measure in MEASURES if measure.option]
    for name in given.keys() - known:
        raise TypeError(checks.unknown("argument", name, known))
    return {name: checks.flag(name, given.get(name, False)) for name in known}


def chosen(asked: Mapping[str, bool]) -> list[Measure]:
    return [measure for measure in MEASURES if measure.option is None or asked[measure.option]]


def horizon(asked: Mapping[str, bool], patience: int | None, max_trials: int) -> Horizon:
    """One that keeps what the measures need."""
    measures = chosen(asked)
    curve, keep_state = any(one.curve for one in measures), any(one.keep_state for one in measures)
    fields = dict.fromkeys(name for one in measures for name in one.fields)
    return Horizon(patience, max_trials, curve, keep_state, tuple(fields))


def read(asked: Mapping[str, bool], jobs: Job, tallies: Tally) -> pa.Table:
    columns = {}
    for measure in chosen(asked):
        for (name, kind), values in zip(measure.columns.items(), measure.read(jobs, tallies), strict=True):
            columns[name] = pa.array([None] * len(jobs.seed) if values is None else values).cast(kind)
    return pa.table(columns)
