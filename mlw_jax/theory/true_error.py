"""The chance that a state errs on the next instance, however small it is."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from scipy import special

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Floats
from mlw_jax._core.capabilities import member, offers
from mlw_jax._core.parts import name_of, target_at
from mlw_jax._core.protocols import (
    Environment,
    HasExactRows,
    HasRows,
    IndependentBits,
    Learner,
    ReadsFew,
    State,
    Target,
)
from mlw_jax._core.pytrees import by_shape, stack, take
from mlw_jax._xla import platforms
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.runs import Job
from mlw_jax.engines.runtime.batching import Batching, default_memory, device_for_one_run
from mlw_jax.engines.runtime.driver import play
from mlw_jax.engines.runtime.tasks import Task
from mlw_jax.engines.sampling import Importance, Plain
from mlw_jax.targets.combinations import patterns
from mlw_jax.theory.brute_force import answers
from mlw_jax.theory.oracle import decide

MAX_SAMPLES = 5 * 10**8

_FEW = 16  # attributes that matter
_MOST_ENUMERATED = 2**27  # their patterns, times the work of a prediction
_ORACLE_WORK = 3 * 10**6
_BATCH = 512  # the states that a program is compiled for, however many there are


class Estimate(NamedTuple):
    """A chance and its 95% interval. All three are equal where the chance is known exactly.

    Attributes:
        estimate: The chance.
        low: The lower end of the interval.
        high: The upper end.
    """

    estimate: float
    low: float
    high: float


def error(
    learner: Learner,
    state: State,
    target: Target,
    environment: Environment,
    precision: float = 0.1,
    seed: int = 0,
    max_samples: int | None = None,
) -> Estimate:
    """Find the true error of a state: its chance of a mistake on a fresh instance, however small.

        error = P(predict(state, x) != target(x)),    for x from the environment, without label noise

    On 0/1 instances without attribute noise, it is exact where the state is shown to equal the target, and
    where the attributes are independent and at most 16 of them matter. Otherwise it is sampled. Where the
    leap engine applies, the samples come from leap's mixture, which favours mistakes, so the work hardly
    depends on how small the error is. Elsewhere it takes about `4 / (error * precision**2)` samples.

    Args:
        learner: Any learner.
        state: One of its states, such as the `state` of a run.
        target: Any target. One that shifts stands for its last.
        environment: A walk stands for its stationary law, and any other environment for the law of its first
            instance.
        precision: The interval reaches at most this share of the estimate to either side, from 0.001 to 1.
        seed: It fixes the samples.
        max_samples: Up to 500,000,000. Where they do not suffice, the interval is as wide as they leave it.
            By default they take some seconds at the default precision.

    Returns:
        The error and its 95% interval.

    >>> import mlw_jax as mlw
    >>> learner, target = mlw.Rivest(depth=1), mlw.DecisionList.parse("x1:1")
    >>> error(learner, learner.init(n=2), target, mlw.Bernoulli(n=2, p=0.25))  # on x2 alone
    Estimate(estimate=0.1875, low=0.1875, high=0.1875)
    """
    if state is None:
        raise TypeError("state must be a state of the learner, such as the `state` of a run, and not None")
    job = Job.checked(learner, environment, target, Horizon(), seed, state)
    check_has_a_law(environment)
    if checks.is_traced(job):
        raise TypeError("error runs on the host, so it cannot be traced: for many states, use sweep")
    precision = checks.within("precision", checks.positive("precision", precision), 0.001, 1)
    max_samples = None if max_samples is None else checks.whole("max_samples", max_samples, 1, MAX_SAMPLES)
    with device_for_one_run(job), job.entered():
        job = job.with_parts(target=target_at(target))._replace(state=jax.device_get(job.state))
        return Estimate(*errors([job], precision, max_samples, batch=1)[0].tolist())


def check_has_a_law(environment: Environment) -> None:
    if offers(environment, "respond"):
        raise ValueError(
            f"the true error needs independent trials, and {name_of(environment)} is adaptive: "
            "give the last state of a run to mlw.theory.error, with an environment that is not"
        )


def errors(
    jobs: Sequence[Job],
    precision: float = 0.1,
    max_samples: int | None = None,
    known_to_err: Sequence[bool] | None = None,
    batch: int = _BATCH,
) -> Floats:
    """A row of an `Estimate` for the `state` of each job. Their learners must have one shape."""
    jobs = [job.with_parts(environment=_long_run(job.environment)) for job in jobs]
    exact = map(_exact, jobs, [False] * len(jobs) if known_to_err is None else known_to_err)
    found = np.repeat(np.fromiter(exact, float)[:, None], 3, axis=1)
    unknown = np.flatnonzero(np.isnan(found[:, 0]))
    for places in by_shape([(jobs[i].environment, jobs[i].target) for i in unknown]):
        alike = unknown[places]
        plain = np.array([bool(Importance.obstacle(jobs[i])) for i in alike])
        for engine, chosen in ((Importance, alike[~plain]), (Plain, alike[plain])):
            if len(chosen):
                found[chosen] = sampled(engine, [jobs[i] for i in chosen], precision, max_samples, batch)
    return found


def sampled(engine: Any, jobs: Sequence[Job], precision: float, samples: int | None, batch: int) -> Floats:
    """Sample until enough mistakes are found. The interval is Clopper and Pearson's."""
    goal = _enough_mistakes(precision)
    if not samples:
        for_each_mistake = min(max(5 * 10**6 // jobs[0].breadth(), 10), 2500)
        samples = min(goal * for_each_mistake, MAX_SAMPLES)
    horizon = Horizon(goal, samples)
    jobs = [job._replace(horizon=horizon) for job in jobs]
    batching = Batching.of(engine, jobs[0], batch, default_memory(), threads=platforms.threads())
    batching = batching._replace(queue=min(batching.queue, 16 * batching.lanes))  # each place holds a state
    found = np.zeros((len(jobs), 3))
    task = Task(engine, functools.partial(take, stack(jobs)), [np.arange(len(jobs))], batching)
    for ended, tallies in play(task):
        wrong = tallies.mistakes.value()
        drawn = np.maximum(tallies.trials.value(), 1)
        low = np.where(wrong > 0, special.betaincinv(wrong, drawn - wrong + 1, 0.025), 0)
        high = np.where(wrong < drawn, special.betaincinv(wrong + 1, drawn - wrong, 0.975), 1)
        log_mass = tallies.state.log_mass.astype(float)
        found[ended] = np.exp(log_mass)[:, None] * np.column_stack([wrong / drawn, low, high])
        found[ended, 2] = np.maximum(found[ended, 2], np.where(log_mass > -np.inf, np.finfo(float).tiny, 0))
    return found


def _enough_mistakes(precision: float) -> int:
    """The interval is widest where mistakes are rare, so that their count is Poisson, and longest above."""
    counts = np.unique(np.geomspace(1, 10**7, 5000).astype(int))
    return int(counts[np.argmax(special.gammaincinv(counts + 1, 0.975) <= counts * (1 + precision))])


def _long_run(environment: Environment) -> Environment:
    stationary = member(environment, "stationary")
    return stationary() if stationary else environment


def _exact(job: Job, known_to_err: bool) -> float:
    """NaN where it must be sampled."""
    learner, environment, target = job[:3]
    if job.can.corrupts or job.can.gives_reals:
        return np.nan
    searched = not known_to_err and (offers(learner, HasExactRows) or offers(learner, "expansion"))
    if searched and decide(learner, job.state, target, job.environment.n, _ORACLE_WORK).equivalent:
        return 0
    if not offers(environment, IndependentBits):
        return np.nan
    chances = np.asarray(environment.chance_on(), np.float32).astype(float)
    return _enumerated(job, np.broadcast_to(chances, job.environment.n))


def _enumerated(job: Job, chances: Floats) -> float:
    """The sum over all patterns of the attributes that matter, or NaN if they are too many."""
    free = np.flatnonzero(_matters(job) & (chances > 0) & (chances < 1))
    if len(free) > _FEW:
        return np.nan
    breadth = job.breadth()
    if 2 ** len(free) * breadth > _MOST_ENUMERATED:
        return np.nan

    batch = min(max(2**20 // breadth, 1), 4096)
    xs = np.tile(chances == 1, (batch, 1))
    total = 0.0
    for some in np.split(patterns(len(free)), range(batch, 2 ** len(free), batch)):
        xs[: len(some), free] = some
        said, labels = jax.device_get(answers(job.learner, job.state, job.target, xs))
        wrong = some[(said != labels)[: len(some)]]
        total += np.where(wrong, chances[free], 1 - chances[free]).prod(axis=1).sum()
    return total


def _matters(job: Job) -> Flags:
    """Flags for all attributes that the prediction or the label may depend on."""
    learner, environment, target = job[:3]
    matters = np.ones(environment.n, bool)
    if offers(target, ReadsFew) and environment.n > _FEW:
        used = member(learner, "attributes_used")
        if used:
            matters = np.isin(np.arange(environment.n), used(job.state))
        elif offers(learner, HasRows):
            matters = np.array(_weighed(learner, job.state))
        matters[np.asarray(target.attributes_read())] = True
    return matters


@jax.jit
def _weighed(learner: HasRows, state: State) -> Array:
    return (learner.rows(state)[0] != 0).any(axis=0)
