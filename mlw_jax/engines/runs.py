"""What every engine shares: a run's parameters, its tally, and the rule that ends it."""

import enum
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax import checks
from mlw_jax.compiler import fresh_buffer, when
from mlw_jax.concepts.k_decision_list import Target
from mlw_jax.counts import CHECKPOINTS, MAX_TRIALS, Count
from mlw_jax.environments import Environment
from mlw_jax.learners import Learner
from mlw_jax.pytrees import Frozen, Tree, select, static


class Horizon(Frozen):
    """When a run ends, whether it keeps a learning curve on the way, and whether its last state."""

    patience: Count
    max_trials: Count
    curve: bool = static()
    keep_state: bool = static()

    def __init__(
        self,
        patience: float = MAX_TRIALS,
        max_trials: float = MAX_TRIALS,
        curve: bool = False,
        keep_state: bool = False,
    ) -> None:
        self._set(
            patience=Count.of(checks.whole("patience", patience, 1, MAX_TRIALS)),
            max_trials=Count.of(checks.whole("max_trials", max_trials, 1, MAX_TRIALS)),
            curve=curve,
            keep_state=keep_state,
        )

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

    @staticmethod
    def checked(
        learner: Learner, environment: Environment, target: Target, horizon: Horizon, seed: Any
    ) -> "Job":
        for role, part in {"learner": learner, "environment": environment, "target": target}.items():
            check_part(role, part)
        target._check_width(environment.n)
        return Job(learner, environment, target, horizon, checks.seed(seed))


_NEEDS = {
    "learner": ("init", "predict", "step", "conservative"),
    "environment": ("n", "init", "step"),
    "target": ("attributes", "outputs"),
}


def check_part(role: str, part: Any) -> None:
    checks.provides(role, part, *_NEEDS[role])
    if isinstance(part, Frozen) and part._is_stacked():
        raise ValueError(f"{role} holds several settings: give a list of them to sweep, or vmap over rollout")
    for leaf in jax.tree.leaves(part):
        if not isinstance(leaf, int | float | np.generic | np.ndarray | jax.Array):
            hint = ": a text such as the name is a class attribute, with no annotation" * isinstance(
                leaf, str
            )
            raise TypeError(
                f"{role} must be a pytree of numbers, such as a NamedTuple, but holds {leaf!r}{hint}"
            )


class Tally(NamedTuple):
    """A run so far."""

    state: Any
    trials: Count
    mistakes: Count
    last_mistake: Count
    deadline: Count  # the run ends at this trial unless a mistake comes first
    curve: Count | None  # the mistakes so far that came by each of the `CHECKPOINTS`

    @staticmethod
    def start(job: Job) -> "Tally":
        state, zero = job.learner.init(job.environment.n, job.seed), Count.of(0)
        curve = Count.of(0 * CHECKPOINTS) if job.horizon.curve else None
        return Tally(state, zero, zero, zero, job.horizon.deadline(zero), curve)

    def running(self) -> Array:
        return self.trials.below(self.deadline)

    def wait(self, trials: Count | Array | int) -> tuple["Tally", Array]:
        """Move on by some trials, but not past the deadline. Says whether the last of them takes place."""
        trials = self.trials.plus(trials)
        late = self.deadline.below(trials)
        return self._replace(trials=select(late, self.deadline, trials)), ~late

    def play(self, job: Job, x: Array, y: Array) -> tuple["Tally", Array]:
        """Give the current trial to the learner. Says whether it was a mistake."""
        state, mistake = job.learner.step(self.state, x, y)
        mistake = jnp.asarray(mistake, bool)
        return self.after(job, fresh_buffer(state), mistake), mistake

    def after(self, job: Job, state: Any, mistake: Array) -> "Tally":
        """With the state that the current trial has left."""
        last = select(mistake, self.trials, self.last_mistake)
        curve = self.curve and self.curve.plus(mistake & ~Count.of(CHECKPOINTS).below(self.trials))
        return Tally(state, self.trials, self.mistakes.plus(mistake), last, job.horizon.deadline(last), curve)


def draw(job: Job, position: Any) -> tuple[Any, Array, Array]:
    """The environment's next position, and its next instance with that instance's label."""
    after, x = job.environment.step(position)
    return after, x, label(job, position, x)


def label(job: Job, position: Any, x: Array) -> Array:
    """The target's value on the instance drawn from this position, after any noise."""
    flips = getattr(job.environment, "flips", None)
    return job.target(x) ^ flips(position) if flips else job.target(x)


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

    fills_a_core: ClassVar[bool]
    """Whether one run keeps a CPU core busy, so that lanes gain nothing there."""
    least_width: ClassVar[int]
    """Narrower runs cost about as much as this width, and are padded to it."""
    most_padding: ClassVar[float]
    """The padded attributes, over all trials, that cost as much as compiling a program."""

    @property
    def tally(self) -> Tally: ...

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
