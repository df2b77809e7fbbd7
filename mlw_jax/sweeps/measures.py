"""What a sweep records of each run. A new measurement is one function here.

Give a new column a name that is no likely parameter of a user's class, or stored runs may have it already.
`migrations` renames such a clash, as of `error`, only in the parts that release 0.1.0 wrote.
"""

import functools
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import pyarrow as pa
from jax.typing import ArrayLike

from mlw_jax._core import checks
from mlw_jax._core.counts import CHECKPOINTS
from mlw_jax._core.parts import noise_of, target_at
from mlw_jax._core.protocols import Environment, Learner, State
from mlw_jax._core.pytrees import take
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.recording import LOSSES
from mlw_jax.engines.runs import Job, Tally
from mlw_jax.engines.simulation import warn_if_exhausted, warn_if_undecided
from mlw_jax.theory.oracle import decide
from mlw_jax.theory.true_error import check_has_a_law, errors

Reading = Callable[[Job, Tally], Iterable[object]]
"""From the stacked jobs and tallies of some ended runs to the values of each column, or None for blanks."""
Function = Callable[[Learner, State], ArrayLike]
Asked = Mapping[str, Any]
"""The arguments of `sweep` that ask for measures, as `options` gives them."""

USERS = "measure:"
"""It begins the stored column of a user's measure, which is so told from a parameter."""


class Measure(NamedTuple):
    read: Reading
    columns: dict[str, pa.DataType]
    """A run has been measured if the last is not blank. Summaries count the true values of a flag."""
    asked_by: Mapping[str, object] = {}
    """The arguments of `sweep`, or keys of a sweep file, that ask for it. Without any, all runs have it.

    Sweep files take a new one at once. `sweep` must declare it, and pass it on in `asked`.
    """
    keeps: Mapping[str, Any] = {}
    """What a run must keep for it, as in `Keeping`."""
    sums: Sequence[str] = ()
    """Its columns that add up over a run's trials. A censored run's is a lower bound."""
    times: Sequence[str] = ()
    """Those that are the number of some trial. They are lower bounds too, but skewed as waits are."""
    check: Callable[[Environment], None] | None = None
    """It refuses an environment before any run begins."""
    slow: bool = False
    """It may take long for each run."""
    warn: Callable[[int], None] | None = None
    """It is given the sum of the last column over the runs that a sweep has computed."""

    @property
    def last_column(self) -> str:
        return list(self.columns)[-1]

    def is_asked_for(self, asked: Asked) -> bool:
        return all(asked.get(name) == value for name, value in self.asked_by.items())


MEASURES: list[Measure] = []


def measure(columns: dict[str, pa.DataType], **needs: Any) -> Callable[[Reading], None]:
    return lambda read: MEASURES.append(Measure(read, columns, **needs))


@measure(
    {"mistakes": pa.int64(), "last_mistake": pa.int64(), "trials": pa.int64(), "censored": pa.bool_()},
    sums=["mistakes"],
    times=["last_mistake", "trials"],
)
def _counts(jobs: Job, tallies: Tally) -> Iterable[object]:
    counts = tallies.mistakes, tallies.last_mistake, tallies.trials
    return *(count.value() for count in counts), tallies.censored(jobs.horizon)


@measure({"undecided": pa.int64()}, warn=warn_if_undecided)
def _undecided(jobs: Job, tallies: Tally) -> Iterable[object]:
    counts = getattr(tallies.state, "undecided", None)
    return [np.zeros(np.size(jobs.seed), int) if counts is None else counts]


@measure({"exhausted": pa.bool_()}, warn=warn_if_exhausted)
def _exhausted(jobs: Job, tallies: Tally) -> Iterable[object]:
    return [getattr(tallies.state, "exhausted", None)]


_VERDICTS = {"equivalent": pa.bool_(), "oracle_work": pa.int64()}


@measure(_VERDICTS, asked_by={"equivalent": True}, keeps={"state": True}, slow=True)
def _verdicts(jobs: Job, tallies: Tally) -> Iterable[object]:
    verdicts = [decide(job.learner, job.state, job.target, job.environment.n) for job in _ends(jobs, tallies)]
    return [verdict.equivalent for verdict in verdicts], [verdict.work for verdict in verdicts]


for _loss in LOSSES:  # each has its own column, so that a folder never mixes them
    _column = f"{_loss}_loss"
    measure({_column: pa.float64()}, asked_by={"loss": _loss}, keeps={"loss": _loss}, sums=[_column])(
        lambda jobs, tallies: [tallies.total_loss()]
    )

ERRORS = dict.fromkeys(["error", "error_low", "error_high"], pa.float64())


@measure(ERRORS, asked_by={"error": True}, keeps={"state": True}, check=check_has_a_law)
def _errors(jobs: Job, tallies: Tally) -> Iterable[object]:
    return errors(list(_ends(jobs, tallies))).T


_CURVES = dict.fromkeys(["curve_trials", "curve_mistakes"], pa.list_(pa.int64()))


@measure(_CURVES, asked_by={"curve": True}, keeps={"curve": True})
def _curves(jobs: Job, tallies: Tally) -> Iterable[object]:
    """A run keeps the checkpoints before its last trial, and then that trial."""
    lengths, *lists = tallies.curves()
    within = np.arange(lists[0].shape[1]) < lengths[:, None]
    offsets = np.append(0, np.cumsum(lengths))
    return [pa.ListArray.from_arrays(offsets, values[within]) for values in lists]


@measure(
    dict.fromkeys(["curve_error", "curve_error_high"], pa.list_(pa.float64())),
    asked_by={"curve": True, "error": True},
    keeps={"snapshots": True},
)
def _error_curves(jobs: Job, tallies: Tally) -> Iterable[object]:
    """Each distinct state is measured once, or for a shifting target once at each checkpoint."""
    frozen: list[Job] = []
    known_to_err, places = [], []
    for run, (length, trials, mistakes) in enumerate(zip(*tallies.curves(), strict=True)):
        job, snapshots = take((jobs, tallies.snapshots), run)
        assert snapshots is not None
        shifts, changed = job.can.shifts, snapshots.changed[:length]
        latest = np.maximum.accumulate(np.where(changed, np.arange(length), 0))
        places.append(len(frozen) + np.cumsum(changed | shifts) - 1)
        for point in np.flatnonzero(changed | shifts):
            state = take(snapshots.states, latest[point])
            target = target_at(job.target, int(trials[point]))
            frozen.append(job.with_parts(target=target)._replace(state=state))
            known_to_err.append(mistakes[point] < mistakes[-1] and not (shifts or noise_of(job.environment)))
    estimates, _, highs = errors(frozen, known_to_err=known_to_err).T
    return [[values[some] for some in places] for values in (estimates, highs)]


def _users(name: str, function: Function, jobs: Job, tallies: Tally) -> Iterable[object]:
    values = [np.asarray(function(job.learner, jax.device_put(job.state))) for job in _ends(jobs, tallies)]
    for value in values:
        if value.size != 1 or not isinstance(value.item(), numbers.Real):
            raise TypeError(f"the measure {name!r} must give one number or flag, not {value.tolist()!r:.60}")
    return [[float(value.item()) for value in values]]


def _ends(jobs: Job, tallies: Tally) -> Iterator[Job]:
    """Each job with its last state, and the target that was then in force."""
    for run, trials in enumerate(np.asarray(tallies.trials.value()).tolist()):
        job = take(jobs._replace(state=tallies.state), run)
        yield job.with_parts(target=target_at(job.target, trials))


def options(**given: object) -> dict[str, Any]:
    """All the arguments that ask for a measure, checked, and false or `None` unless they are given."""
    choices: dict[str, list[Any]] = {}
    for measure in MEASURES:
        for name, value in measure.asked_by.items():
            choices.setdefault(name, []).append(value)
    asked: dict[str, Any] = {}
    for name, values in choices.items():
        if True in values:
            asked[name] = checks.flag(name, given.get(name, False))
        else:
            asked[name] = None if given.get(name) is None else checks.one_of(name, given[name], values)
    if given.get("measures") is not None:
        asked["measures"] = _checked(given["measures"])
    return asked


def _checked(functions: object) -> dict[str, Function]:
    if isinstance(functions, Mapping):
        are_named = all(name and isinstance(name, str) for name in functions)
        if are_named and all(map(callable, functions.values())):
            return dict(functions)
    raise TypeError(f"measures must map names to functions of a learner and state, not {functions!r:.60}")


def chosen(asked: Asked) -> list[Measure]:
    found = [one for one in MEASURES if one.is_asked_for(asked)]
    for name, function in asked.get("measures", {}).items():
        read = functools.partial(_users, name, function)
        found.append(Measure(read, {USERS + name: pa.float64()}, {"measures": name}, {"state": True}))
    return found


def horizon(asked: Asked, patience: int | None, max_trials: int) -> Horizon:
    """One that keeps what the measures need."""
    keeps = {name: value for one in chosen(asked) for name, value in one.keeps.items()}
    if "snapshots" in keeps:  # in a few sizes, so that horizons share programs
        keeps["snapshots"] = 20 * (int(np.searchsorted(CHECKPOINTS, max_trials)) // 20 + 1)
    return Horizon(patience, max_trials, **keeps)


def read(asked: Asked, jobs: Job, tallies: Tally) -> pa.Table:
    columns = {}
    for measure in chosen(asked):
        for (name, kind), values in zip(measure.columns.items(), measure.read(jobs, tallies), strict=True):
            columns[name] = pa.array([None] * np.size(jobs.seed) if values is None else values).cast(kind)
    return pa.table(columns)
