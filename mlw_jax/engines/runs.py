"""What every engine shares: a run's parameters, its tally, and the rule that ends it."""

import enum
import functools
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax import checks
from mlw_jax.compiler import when
from mlw_jax.counts import CHECKPOINTS, MAX_TRIALS, Count
from mlw_jax.parts import check_part, check_width
from mlw_jax.protocols import Environment, Learner, State, Target
from mlw_jax.pytrees import Frozen, Tree, select, static


class Horizon(Frozen):
    """When a run ends, and what it keeps: a learning curve, and its last state or some `fields` of that."""

    patience: Count
    max_trials: Count
    curve: bool = static()
    keep_state: bool = static()
    fields: tuple[str, ...] = static()

    def __init__(
        self,
        patience: float = MAX_TRIALS,
        max_trials: float = MAX_TRIALS,
        curve: bool = False,
        keep_state: bool = False,
        fields: tuple[str, ...] = (),
    ) -> None:
        self._set(patience=Count.of(checks.whole("patience", patience, 1, MAX_TRIALS)))
        self._set(max_trials=Count.of(checks.whole("max_trials", max_trials, 1, MAX_TRIALS)))
        self._set(curve=curve, keep_state=keep_state, fields=fields)

    def deadline(self, last_mistake: Count) -> Count:
        converged = last_mistake.plus(self.patience)
        return select(converged.below(self.max_trials), converged, self.max_trials)


class Job(NamedTuple):
    """The parameters of one run, as a pytree."""

    learner: Learner
    environment: Environment
    target: Target
    horizon: Horizon
    seed: Any
    width: Any = None  # the true n, where the environment is padded

    @staticmethod
    def checked(
        learner: Learner, environment: Environment, target: Target, horizon: Horizon, seed: Any
    ) -> "Job":
        for role, part in {"learner": learner, "environment": environment, "target": target}.items():
            check_part(role, part)
        check_width(target, environment.n)
        return Job(learner, environment, target, horizon, checks.seed(seed))

    def heeded(self, x: Array) -> Array:
        """Without the attributes that are padding."""
        return x if self.width is None else x & (jnp.arange(len(x), dtype=jnp.int32) < self.width)

    def step(self, state: State, x: Array, y: Array) -> tuple[State, Array, Array]:
        """The learner's step, and any fault of it."""
        width = {} if self.width is None else {"n": self.width}
        state, mistake = self.learner.step(state, self.heeded(x), y, **width)
        if not jnp.isscalar(mistake):
            raise TypeError(FAULTS[_STEP])
        return state, jnp.asarray(mistake, bool), jnp.int32(checks.strays(mistake)) * _STEP


# A fault is a value that is neither 0 nor 1. It ends the run, which the host refuses. Causes rank highest.
_STEP, _TARGET, _ENVIRONMENT = 1, 2, 3
FAULTS = {
    _STEP: "the second result of step must say whether the trial was a mistake, not give a loss",
    _TARGET: "target must give the label 0 or 1",
    _ENVIRONMENT: "environment must give instances that hold only 0 and 1",
}


class Tally(NamedTuple):
    """A run so far."""

    state: State
    trials: Count
    mistakes: Count
    last_mistake: Count
    deadline: Count  # the run ends at this trial unless a mistake comes first
    curve: Count | None  # the mistakes so far that came by each of the `CHECKPOINTS`
    fault: Array

    @staticmethod
    def start(job: Job) -> "Tally":
        state, zero = job.learner.init(job.environment.n, job.seed), Count.of(0)
        curve = Count.of(0 * CHECKPOINTS) if job.horizon.curve else None
        return Tally(state, zero, zero, zero, job.horizon.deadline(zero), curve, jnp.int32(0))

    def running(self) -> Array:
        return self.trials.below(self.deadline) & (self.fault == 0)

    def wait(self, trials: Count | Array | int) -> tuple["Tally", Array]:
        """Move on by some trials, but not past the deadline. Says whether the last of them takes place."""
        trials = self.trials.plus(trials)
        late = self.deadline.below(trials)
        return self._replace(trials=select(late, self.deadline, trials)), ~late

    def after(self, job: Job, state: State, mistake: Array, fault: Array | int = 0) -> "Tally":
        """With the state that the current trial has left."""
        last = select(mistake, self.trials, self.last_mistake)
        curve = self.curve and self.curve.plus(mistake & ~Count.of(CHECKPOINTS).below(self.trials))
        counts = self.trials, self.mistakes.plus(mistake), last, job.horizon.deadline(last)
        return Tally(state, *counts, curve, jnp.maximum(self.fault, fault))


def label(job: Job, position: State, x: Array) -> Array:
    """The target's value on the instance drawn from this position, after any noise."""
    y = jnp.asarray(job.target(x))
    if y.ndim:
        raise ValueError(f"target must give one label for an instance, not an array of shape {y.shape}")
    y = y.astype(jnp.int32) if y.dtype == bool else y
    flips = getattr(job.environment, "flips", None)
    return jnp.where(flips(position), 1 - y, y) if flips else y


def checked_label(job: Job, position: State, x: Array) -> Array:
    """`label` as an int32, or minus the fault of a trial that has one."""
    y = label(job, position, x)
    fault = jnp.where(checks.strays(x, -1), _ENVIRONMENT, checks.strays(y) * _TARGET)
    return jnp.where(fault > 0, -jnp.int32(fault), y.astype(jnp.int32))


def draw(
    job: Job, position: State, label: Callable[..., Array] = checked_label
) -> tuple[State, Array, Array]:
    """The environment's next position, and its next instance with that instance's label."""
    after, x = job.environment.step(position)
    return after, x, label(job, position, x)


@functools.partial(jax.jit, static_argnames="trials")
def draw_several(job: Job, position: State, trials: int) -> tuple[State, Array, Array]:
    """The results of so many draws in a row, stacked."""

    def one(position: State, _: None) -> tuple[State, tuple[State, Array, Array]]:
        trial = draw(job, position)
        return trial[0], trial

    return jax.lax.scan(one, position, length=trials)[1]


class Pace(enum.Enum):
    """How lanes take their turns. It changes no run."""

    ALONE = enum.auto()
    """One lane on a CPU core, where a branch costs nothing."""
    LOCKSTEP = enum.auto()
    """Lanes side by side, where a branch would ask the host which way to go."""

    def skip_unless(self, needed: Array, change: Callable[[Tree], Tree], tree: Tree) -> Tree:
        """`change(tree)`, which a lane that is alone skips. It must do no harm where it is not `needed`."""
        return when(needed, change, tree) if self is Pace.ALONE else change(tree)


class Rare(enum.Flag):
    """Work that a lane waits for. It is half of what there is to compile, so a program may leave it out."""

    NONE = 0
    EXACT = enum.auto()
    REFINING = enum.auto()
    ALL = EXACT | REFINING


class Lane(Protocol):
    """A run in progress, in the form that one engine keeps it. The class is the engine."""

    behaviour_version: ClassVar[int]
    """It takes the largest of all engines plus one when the same parameters and seed give it another run."""
    fills_a_core: ClassVar[bool]
    """Whether one run keeps a CPU core busy, so that lanes gain nothing there."""
    least_width: ClassVar[int]
    """Narrower runs cost about as much as this width, and are padded to it."""
    most_padding: ClassVar[float]
    """The padded attributes, over all trials, that cost as much as compiling a program."""

    @property
    def tally(self) -> Tally: ...

    @staticmethod
    def obstacle(job: Job) -> str | None:
        """What the engine needs and the job lacks."""

    @staticmethod
    def start(job: Job) -> "Lane": ...

    def advance(self, job: Job, pace: Pace) -> "Lane":
        """One turn: a small, bounded amount of work. In lockstep, an ended or waiting run stands still."""

    def waiting(self) -> Array:
        """Whether the run needs rare and costly work before its next turn."""

    def attend(self, job: Job, rare: Rare) -> "Lane":
        """Do that work, if it is of these kinds."""

    @staticmethod
    def expects(learner: Learner, n: int) -> Rare:
        """The kinds that runs of these stacked learners usually need. A wrong guess costs a compilation."""

    def workspace(self, job: Job) -> int:
        """An estimate of the bytes of the engine's own temporary arrays, from the shapes of a lane."""
