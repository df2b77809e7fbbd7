"""What block and leap do with a trial that may be a mistake.

The screen's integer sums nearly always leave one outcome, and a learner with `after_mistake` then only has
to update. Otherwise the trial is a doubt. Its lane waits until the stretch of turns ends, and the learner's
own `step` then settles it in exact arithmetic, which so stays out of the loop of turns.
"""

import jax.numpy as jnp
from jax import Array

from mlw_jax._core.capabilities import member
from mlw_jax._core.counts import Count
from mlw_jax._core.parts import name_of
from mlw_jax._core.protocols import State
from mlw_jax._core.pytrees import select
from mlw_jax._xla.compiler import fresh_buffer
from mlw_jax._xla.rarely import rarely
from mlw_jax.engines.lanes import Rare, RareWork
from mlw_jax.engines.pace import LOCKSTEP, Pace
from mlw_jax.engines.runs import Job, Tally
from mlw_jax.engines.screen import Suspect
from mlw_jax.learners.base import MAX_COUNTER


def meet(
    job: Job, tally: Tally, trials: Count | Array, suspect: Suspect, doubt: Suspect, pace: Pace
) -> tuple[Tally, Array, Suspect]:
    """Move on by some trials, of which the last may be a suspect. Returns any mistake and any doubt."""
    tally, in_time = tally.wait(trials)
    present, told = suspect.present & in_time, Rare.EXACT in rare_work(job).possible
    fault = jnp.where(present, jnp.maximum(-suspect.y, 0), 0)
    if told:  # any other learner gets the instance as it came
        suspect = suspect._replace(x=suspect.x.astype(bool))
    # No counter exceeds the mistakes, and only `step` keeps one within its limit.
    sure = (suspect.outcome >= 0) & tally.mistakes.below(Count.of(MAX_COUNTER))
    played = present & sure if told else present

    def play(carry: tuple[State, Array, Array]) -> tuple[State, Array, Array]:
        before = carry[0]
        if told:
            after_mistake = member(job.learner, "after_mistake")
            state = after_mistake(before, job.heeded(suspect.x), suspect.outcome)
            return fresh_buffer(select(played, state, before)), played, fault
        state, mistake, own_fault = job.step(before, suspect.x, suspect.y)
        return select(played, state, before), played & mistake, jnp.maximum(fault, played * own_fault)

    state, mistake, fault = pace.skip_unless(played, play, (tally.state, played, fault))
    if told:
        latest = suspect._replace(present=present & ~played)
        doubt = pace.if_moving(~doubt.present, latest, doubt)
    tally = tally.noting(pace, suspect.x, suspect.y, state, mistake, mistake)
    return tally.after(job, state, mistake, fault), mistake, doubt


def settle(job: Job, tally: Tally, doubt: Suspect) -> tuple[Tally, Array, Suspect]:
    """Play the doubt, if there is one. Returns what `meet` does."""
    no = jnp.bool_(False)
    arguments = job._replace(environment=None, target=None, state=None), tally.state, doubt.x, doubt.y  # type: ignore[arg-type]
    state, mistake, fault = rarely(doubt.present, Job.step, arguments, (tally.state, no, tally.fault))
    tally = tally.noting(LOCKSTEP, doubt.x, doubt.y, state, mistake, mistake)
    return tally.after(job, state, mistake, fault), mistake, doubt._replace(present=no)


def rare_work(job: Job) -> RareWork:
    """A learner that is not told plays each suspect itself. Weights of both signs often cancel exactly."""
    if not job.can.after_mistake or job.can.gives_reals:
        return RareWork()
    return RareWork(Rare.EXACT, usual=Rare.NONE if job.can.nonnegative_rows else Rare.EXACT)


def obstacle(job: Job) -> str | None:
    """Only the suspects are played, so the other trials must change nothing."""
    if job.can.responds:
        return f"an environment that does not see the learner, and {name_of(job.environment)} is adaptive"
    if job.can.conservative:
        return None
    lack = "a conservative learner, one that changes only on a mistake"
    if job.learner.conservative:
        lack += (
            f". {name_of(job.learner)} overrides a method of the class that promised this: "
            "if it still holds, say `conservative = True` in its own class"
        )
    return lack
