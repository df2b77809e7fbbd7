"""What every engine shares: a run's parameters and its tally."""

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, cast, runtime_checkable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Floats, Integers, Whole
from mlw_jax._core.capabilities import Capabilities
from mlw_jax._core.counts import CHECKPOINTS, Count
from mlw_jax._core.freshness import present_code
from mlw_jax._core.parts import check_instances, check_part, check_reads, check_width, checked_state
from mlw_jax._core.protocols import Environment, Learner, Shifts, State, Target
from mlw_jax._core.pytrees import select, size_in_bytes
from mlw_jax.engines.horizon import Horizon, Stage
from mlw_jax.engines.pace import Pace
from mlw_jax.engines.recording import LossSum, RealTraceBuffer, Snapshots, TraceBuffer
from mlw_jax.targets import OneOf


@runtime_checkable
class StandsIn(Protocol):
    """A learner that acts as one of several others."""

    def ask_acting(self, question: Callable[[Learner], Array]) -> Array: ...


class Job(NamedTuple):
    """The parameters of one run, as a pytree, and what its parts `can` do."""

    learner: Learner
    environment: Environment
    target: Target
    horizon: Horizon
    seed: Whole
    can: Capabilities
    width: Whole | None = None  # the true n, where the environment is padded
    state: State = None  # to go on from

    @staticmethod
    def of(
        learner: Learner,
        environment: Environment,
        target: Target,
        horizon: Horizon,
        seed: Whole,
        state: State = None,
    ) -> "Job":
        can = Capabilities.of(learner, environment, target)
        return Job(learner, environment, target, horizon, seed, can, state=state)

    @staticmethod
    def checked(
        learner: Learner,
        environment: Environment,
        target: Target,
        horizon: Horizon,
        seed: Whole,
        state: State = None,
    ) -> "Job":
        """`of`, for a user's arguments."""
        for role, part in {"learner": learner, "environment": environment, "target": target}.items():
            check_part(role, part)
        check_width(target, environment.n)
        check_instances(learner, environment)
        state = None if state is None else checked_state(learner, state, environment.n)
        return Job.of(learner, environment, target, horizon, checks.seed(seed), state)

    def with_parts(self, environment: Environment | None = None, target: Target | None = None) -> "Job":
        """With one of another kind in place of its own."""
        environment = self.environment if environment is None else environment
        target = self.target if target is None else target
        if environment is self.environment and target is self.target:
            return self
        can = Capabilities.of(self.learner, environment, target)
        return self._replace(environment=environment, target=target, can=can)

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """On the host: inside this, its parts' present code runs. Its target must read within an instance."""
        with self.present_code():
            check_reads([self.target], self.environment.n)
            yield

    def present_code(self) -> AbstractContextManager[None]:
        return present_code([self.environment.n], [self.learner], [self.environment], [self.target])

    def first_state(self) -> State:
        return self.learner.init(self.environment.n, self.seed) if self.state is None else self.state

    def breadth(self) -> int:
        """The work of a trial, in attributes of a learner of four layers."""
        return max(self.environment.n, size_in_bytes(jax.eval_shape(Job.first_state, self)) // 20)

    def ask_learner(self, question: Callable[[Learner], Array]) -> Array:
        """Of the learner that really plays, for which another may stand."""
        learner = self.learner
        return learner.ask_acting(question) if isinstance(learner, StandsIn) else question(learner)

    def sums_a_loss(self) -> bool:
        return self.horizon.keeps.loss is not None and self.can.probability

    def during(self, stage: Stage | None) -> "Job":
        """With the target that is in force."""
        if stage is None:
            return self
        targets, place = cast(Shifts, self.target).in_force(stage.number)
        return self._replace(target=OneOf.of(targets, place))

    def heeded(self, x: Array) -> Array:
        """Without the attributes that are padding."""
        if self.width is None:
            return x
        heeded = jnp.arange(len(x), dtype=jnp.int32) < self.width
        return x & heeded if x.dtype == bool else jnp.where(heeded, x, 0)

    def step(self, state: State, x: Array, y: Array) -> tuple[State, Array, Array]:
        """The learner's step, and any fault of it."""
        width = {} if self.width is None else {"n": self.width}
        state, mistake = self.learner.step(state, self.heeded(x), y, **width)
        if not jnp.isscalar(mistake):
            raise TypeError(FAULTS[STEP])
        return state, jnp.asarray(mistake, bool), jnp.int32(checks.strays(mistake)) * STEP


# A fault is a value that is neither 0 nor 1. It ends the run, which the host refuses. Causes rank highest.
STEP, TARGET, ENVIRONMENT = 1, 2, 3
FAULTS = {
    STEP: "the second result of step must say whether the trial was a mistake, not give a loss",
    TARGET: "target must give the label 0 or 1",
    ENVIRONMENT: (
        "environment must give numbers from 0 to 1 if it has a true `gives_reals`, and else instances that "
        "hold only 0 and 1"
    ),
}


class Brief(NamedTuple):
    """What the host hears of a last state that is not kept. Each is `None` if the state lacks it."""

    undecided: Array | None
    exhausted: Array | None
    log_mass: Array | None  # of a sampler of the true error

    @staticmethod
    def of(state: State) -> "Brief":
        return Brief._make(getattr(state, name, None) for name in Brief._fields)


class Tally(NamedTuple):
    """A run so far."""

    state: State
    trials: Count
    mistakes: Count
    last_mistake: Count
    stage: Stage | None  # if the target shifts
    deadline: Count
    fault: Array
    # These are there only if the horizon keeps them.
    curve: Count | None  # the mistakes so far that came by each of the `CHECKPOINTS`
    snapshots: Snapshots | None
    trace: TraceBuffer | None
    loss: LossSum | None

    @staticmethod
    def start(job: Job) -> "Tally":
        zero, keeps = Count.of(0), job.horizon.keeps
        stage, state = Stage.first(job.target), job.first_state()
        trace = RealTraceBuffer if job.can.gives_reals else TraceBuffer
        return Tally(
            state,
            trials=zero,
            mistakes=zero,
            last_mistake=zero,
            stage=stage,
            deadline=job.horizon.deadline(zero, stage),
            fault=jnp.int32(0),
            curve=Count.of(0 * CHECKPOINTS) if keeps.curve else None,
            snapshots=Snapshots.of(state, keeps.snapshots) if keeps.snapshots else None,
            trace=trace.empty(keeps.trace, job.environment.n) if keeps.trace else None,
            loss=LossSum(jnp.float32(0), jnp.float32(0)) if job.sums_a_loss() else None,
        )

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
        stage = self.stage and self.stage.after(self.trials)
        return self._replace(
            state=state,
            mistakes=self.mistakes.plus(mistake),
            last_mistake=last,
            stage=stage,
            deadline=job.horizon.deadline(last, stage),
            fault=jnp.maximum(self.fault, fault),
            curve=self.curve and self.curve.plus(mistake & ~Count.of(CHECKPOINTS).below(self.trials)),
        )

    def noting(self, pace: Pace, x: Array, y: Array, state: State, mistake: Array, changed: Array) -> "Tally":
        """With the current trial in any trace and snapshots. It comes before `after`."""

        def note(buffers: tuple[Any, Any]) -> tuple[Any, Any]:
            trace, snapshots = buffers
            trace = trace and trace.add(mistake, self.mistakes, self.trials, x, y)
            return trace, snapshots and snapshots.add(changed, self.trials, state)

        if not (self.trace or self.snapshots):
            return self
        trace, snapshots = pace.skip_unless(changed, note, (self.trace, self.snapshots))
        return self._replace(trace=trace, snapshots=snapshots)

    def curves(self) -> tuple[Integers, Integers, Integers]:
        """On the host, for each of some stacked runs: its number of points, their trials, and its mistakes.

        The last point is the run's end, which the rest of its row repeats.
        """
        assert self.curve is not None
        ends, mistakes = np.asarray(self.trials.value()), np.asarray(self.curve.value())
        return np.searchsorted(CHECKPOINTS, ends) + 1, np.minimum(CHECKPOINTS, ends[:, None]), mistakes

    def total_loss(self) -> Floats | np.floating:
        """On the host. A learner without a probability loses 1 at each mistake."""
        losses = self.loss.value() if self.loss else np.asarray(self.mistakes.value(), float)
        if np.isnan(losses).any():
            raise ValueError("the learner's probability must lie between 0 and 1, but once it did not")
        return losses

    def censored(self, horizon: Horizon) -> Flags:
        """On the host: whether `max_trials` ended a run that was still waiting for its patience."""
        trials, since = self.trials.value(), self.last_mistake.value()
        if stage := self.stage:
            since = np.where(stage.number < stage.last, trials, np.maximum(since, stage.since.value()))
        return (trials - since < horizon.patience.value()) & ~horizon.is_fixed()
