"""One run, to convergence or of a fixed length."""

import dataclasses
import math
import warnings

import jax
import numpy as np

from mlw_jax._core import checks, display, progress
from mlw_jax._core.arrays import Integers
from mlw_jax._core.progress import Activity
from mlw_jax._core.protocols import Environment, Learner, State, Target
from mlw_jax._core.pytrees import stack, take
from mlw_jax.engines.choice import ENGINES, choose_engine
from mlw_jax.engines.horizon import LIMIT, PATIENCE, Horizon, limits
from mlw_jax.engines.recording import LOSSES, Trace
from mlw_jax.engines.runs import Job, Tally
from mlw_jax.engines.runtime.batching import device_for_one_run
from mlw_jax.engines.runtime.borrowing import batching_for
from mlw_jax.engines.runtime.driver import drive
from mlw_jax.engines.runtime.tasks import Task
from mlw_jax.learners.depths import suited_to

MAX_TRACED, MAX_TRACED_BITS = 10**7, 2**30
RESUMABLE = "A sweep with a results folder can be resumed."
_FIRST_BITS = 2**23


@dataclasses.dataclass(frozen=True)
class Run:
    """The result of `simulate`. Trials count from 1.

    Attributes:
        mistakes: The number of trials on which the learner's prediction was wrong.
        last_mistake: The trial of the last mistake, or 0 if there was none.
        trials: The length of the run.
        censored: Whether `max_trials` ended the run before it had `patience` clean trials in a row.
        undecided: The number of trials whose prediction may differ from that of exact arithmetic.
        engine: The one that played the run: `"scan"`, `"block"` or `"leap"`.
        state: The learner's last state.
        exhausted: Whether `UnknownDepth` came to the end of its largest depth, or `Halving` to the end of its
            lists.
        loss: With `loss`, its sum over all trials.
        trace: With `trace`, the `trials`, instances `xs` and labels `ys` of the mistakes.
        curve_trials: With `curve`, the checkpoints: eight trials to a power of ten, and then the last.
        curve_mistakes: With `curve`, the mistakes so far at each checkpoint.
    """

    mistakes: int
    last_mistake: int
    trials: int
    censored: bool
    undecided: int
    engine: str
    state: State = dataclasses.field(repr=False, compare=False)
    exhausted: bool = dataclasses.field(default=False, repr=False)
    loss: float | None = dataclasses.field(default=None, repr=False)
    trace: Trace | None = dataclasses.field(default=None, repr=False, compare=False)
    curve_trials: Integers | None = dataclasses.field(default=None, repr=False, compare=False)
    curve_mistakes: Integers | None = dataclasses.field(default=None, repr=False, compare=False)

    def _repr_html_(self) -> str:
        counts: dict[str, float] = {
            "mistakes": self.mistakes,
            "last mistake": self.last_mistake,
            "trials": self.trials,
        }
        counts |= {"undecided": self.undecided} if self.undecided else {}
        counts |= {} if self.loss is None else {"loss": round(self.loss, 3)}
        title = f"Run under {self.engine}{', censored' if self.censored else ''}"
        picture = self.state._repr_html_() if hasattr(self.state, "_repr_html_") else ""
        return display.table(title, [(name, f"{count:,}") for name, count in counts.items()]) + picture


def simulate(
    learner: Learner,
    environment: Environment,
    target: Target,
    seed: int = 0,
    patience: int = PATIENCE,
    max_trials: int = LIMIT,
    engine: str = "auto",
    *,
    trials: int | None = None,
    state: State = None,
    curve: bool = False,
    trace: bool = False,
    loss: str | None = None,
) -> Run:
    """Play one run until the learner stops making mistakes, and count them.

    On each trial the environment gives an instance, the learner predicts, and it is told the target's label.
    A trial without a mistake is clean. None of `curve`, `trace` and `loss` changes the run.

    One run is faster on a CPU than on an accelerator unless it is very wide, so it goes there. Under
    `jax.default_device` it goes to that device. It cannot be traced: under `jit` and `vmap`, use `rollout`.

    Args:
        learner: Any learner.
        environment: The source of the instances, and of any noise.
        target: The function that labels them.
        seed: A whole number from 0 to 2^32 - 1. It fixes the instances, the noise and any coins of the
            learner.
        patience: The run ends after so many clean trials in a row, by default 10^7.
        max_trials: Or else it is cut short, or censored, after so many in all, by default 5 x 10^7. Raise it
            along with `patience`. Both go up to 10^15.
        engine: `"scan"` and `"block"` give the same run as `rollout` does. `"leap"` gives another draw from
            the same law, at a cost that follows the mistakes rather than the trials. `"auto"` chooses from
            the arguments alone.
        trials: In place of `patience` and `max_trials`, play exactly so many. That suits a run that never
            converges, as under noise.
        state: The state of an earlier run, to go on from. The environment and all counts but `undecided`
            start anew, so give another `seed` for other instances.
        curve: Whether to keep the count of mistakes along the way.
        trace: Whether to keep the mistaken trials themselves.
        loss: `"absolute"`, `"square"` or `"log"`, to sum `1 - q`, `(1 - q)^2` or `-ln q`, where q is the
            chance that the learner gave to the label. A learner without a `probability` loses 1 at each
            mistake, and has no log loss.

    Returns:
        The counts, the last state, the engine that was used, and whatever was kept.

    >>> import mlw_jax as mlw
    >>> target = mlw.DecisionList.from_layer_sizes([1, 2])
    >>> run = mlw.simulate(mlw.Rivest(depth=2), mlw.Bernoulli(n=20, p=0.05), target)
    >>> run.trials - run.last_mistake, run.censored, run.engine
    (10000000, False, 'leap')
    """
    loss = None if loss is None else checks.one_of("loss", loss, LOSSES)
    length = limits(target, patience, max_trials, trials)
    horizon = Horizon(*length, state=True, curve=checks.flag("curve", curve), loss=loss)
    job = Job.checked(suited_to(target, learner), environment, target, horizon, seed, state)
    engine = choose_engine(job, engine)
    with job.entered():
        tallies = _with_a_trace(job, engine) if checks.flag("trace", trace) else _play(job, engine)
    run = _as_run(job, engine, tallies)
    warn_if_undecided(run.undecided)
    warn_if_exhausted(run.exhausted)
    return run


def _as_run(job: Job, engine: str, tallies: Tally) -> Run:
    """From a stack of one."""
    tally, keeps = take(tallies, 0), job.horizon.keeps
    run = Run(
        mistakes=int(tally.mistakes),
        last_mistake=int(tally.last_mistake),
        trials=int(tally.trials),
        censored=bool(tally.censored(job.horizon)),
        undecided=int(getattr(tally.state, "undecided", 0)),
        engine=engine,
        state=jax.device_put(tally.state),
        exhausted=bool(getattr(tally.state, "exhausted", False)),
        loss=float(tally.total_loss()) if keeps.loss else None,
        trace=tally.trace.read(int(tally.mistakes), job.environment.n) if tally.trace else None,
    )
    if not keeps.curve:
        return run
    points, trials, mistakes = take(tallies.curves(), 0)
    return dataclasses.replace(run, curve_trials=trials[:points], curve_mistakes=mistakes[:points])


def _play(job: Job, engine: str) -> Tally:
    """As a stack of one."""
    stacked, kind = stack([job]), ENGINES[engine]
    so_far = Activity()

    def what_is_kept() -> str:
        return f"The run had made {so_far.counts()}, and is not kept. {RESUMABLE}"

    with device_for_one_run(job), progress.accounting(what_is_kept), progress.shown("Run") as show:
        task = Task(kind, lambda _: stacked, [np.arange(1)], batching_for(kind, job, 1, math.inf))
        ended: list[Tally] = []
        for finished, activity in drive([task]):
            ended += [some.tallies for some in finished if len(some.tickets)]
            so_far = activity
            for tally in ended:  # rare parts may still be compiling
                so_far = so_far.plus(tally.mistakes.value().item(), tally.trials.value().item())
            show(0, so_far)
    return ended[0]


def _with_a_trace(job: Job, engine: str) -> Tally:
    """Most traces fit a small buffer. A run that overflows it is played again, with a larger one."""

    def play(room: int) -> Tally:
        keeps = job.horizon.keeps._replace(trace=room)
        return _play(job._replace(horizon=job.horizon._with(keeps=keeps)), engine)

    size = job.environment.n * (32 if job.can.gives_reals else 1)  # of an instance, in bits
    width = 1 << max(size - 1, 511).bit_length()  # so that widths share programs
    most = min(MAX_TRACED, MAX_TRACED_BITS // size)
    room = min(max(_FIRST_BITS // width, 16), most)
    tallies = play(room)
    mistakes = int(tallies.mistakes.value().item())
    if mistakes > most:
        warnings.warn(f"the trace has only the first {most:,} of {mistakes:,} mistakes", stacklevel=3)
    if min(mistakes, most) <= room:
        return tallies
    return play(min(1 << (mistakes - 1).bit_length(), most))


def warn_if_undecided(trials: int) -> None:
    if trials:
        message = f"{trials:,} trials were undecided, so the result may differ from exact arithmetic"
        warnings.warn(message, RuntimeWarning, stacklevel=3)


def warn_if_exhausted(runs: int) -> None:
    if runs:
        message = f"{runs:,} run(s) exhausted the learner's max_depth or r, perhaps too small for the target"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
