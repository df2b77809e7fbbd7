"""What every engine shares: a run's parameters, its tally, and the rule that ends it."""

from typing import Any, NamedTuple, Protocol

import jax.numpy as jnp
from jax import Array

from mlw_jax import checks
from mlw_jax.concepts.decision_list import DecisionList
from mlw_jax.counts import MAX_TRIALS, Count
from mlw_jax.environments import Environment
from mlw_jax.learners import Learner
from mlw_jax.pytrees import Frozen, select


class Job(NamedTuple):
    """The parameters of one run, as a pytree."""

    learner: Learner
    environment: Environment
    target: DecisionList
    seed: Any
    patience: Count
    max_trials: Count

    @staticmethod
    def checked(
        learner: Learner,
        environment: Environment,
        target: DecisionList,
        seed: Any,
        patience: int = MAX_TRIALS,
        max_trials: int = MAX_TRIALS,
    ) -> "Job":
        checks.provides("learner", learner, "init", "predict", "step", "conservative")
        checks.provides("environment", environment, "n", "init", "step")
        checks.provides("target", target, "check_width")
        for name, part in {"learner": learner, "environment": environment, "target": target}.items():
            if isinstance(part, Frozen) and part.is_stacked():
                raise ValueError(f"{name} holds several settings: give one, or use rollout under jax.vmap")
        target.check_width(environment.n)
        patience = checks.whole("patience", patience, 1, MAX_TRIALS)
        max_trials = checks.whole("max_trials", max_trials, 1, MAX_TRIALS)
        return Job(learner, environment, target, checks.seed(seed), Count.of(patience), Count.of(max_trials))


class Tally(NamedTuple):
    """A run so far."""

    state: Any
    trials: Count
    mistakes: Count
    last_mistake: Count
    deadline: Count  # the run ends at this trial unless a mistake comes first

    @staticmethod
    def start(job: Job) -> "Tally":
        zero = Count.of(0)
        return Tally(job.learner.init(job.environment.n, job.seed), zero, zero, zero, _deadline(job, zero))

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
        last = select(mistake, self.trials, self.last_mistake)
        return Tally(state, self.trials, self.mistakes.plus(mistake), last, _deadline(job, last)), mistake


def _deadline(job: Job, last_mistake: Count) -> Count:
    converged = last_mistake.plus(job.patience)
    return select(converged.below(job.max_trials), converged, job.max_trials)


def draw(job: Job, position: Any) -> tuple[Any, Array, Array]:
    """The environment's next position, and its next instance with that instance's label."""
    after, x = job.environment.step(position)
    flips = getattr(job.environment, "flips", None)
    return after, x, job.target(x) ^ flips(position) if flips else job.target(x)


class Lane(Protocol):
    """A run in progress, in the form that one engine keeps it. The class is the engine."""

    @property
    def tally(self) -> Tally: ...

    @staticmethod
    def start(job: Job) -> "Lane": ...

    def advance(self, job: Job) -> "Lane":
        """Do a small, bounded amount of work on a run that has not ended."""
