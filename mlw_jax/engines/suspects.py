"""What block and leap do with a trial that may be a mistake.

The screen's integer sums nearly always leave one outcome, and a built-in learner then only has to update.
Otherwise the trial is a doubt. Its lane waits until the stretch of turns ends, and the learner's own `step`
then settles it in exact arithmetic, which so stays out of the loop of turns.
"""

from typing import Any

import jax.numpy as jnp
from jax import Array

from mlw_jax.compiler import fresh_buffer
from mlw_jax.counts import Count
from mlw_jax.engines.runs import Job, Pace, Rare, Tally
from mlw_jax.engines.screen import Suspect
from mlw_jax.learners import Learner
from mlw_jax.learners.base import MAX_COUNTER, can_be_told
from mlw_jax.learners.ratio import rates_of
from mlw_jax.pytrees import select
from mlw_jax.rarely import rarely


def meet(
    job: Job, tally: Tally, trials: Count | Array, suspect: Suspect, doubt: Suspect, pace: Pace
) -> tuple[Tally, Array, Suspect]:
    """Move on by some trials, of which the last may be a suspect. Returns any mistake and any doubt."""
    tally, in_time = tally.wait(trials)
    present, told = suspect.present & in_time, can_be_told(job.learner)
    if told:  # a user's learner gets the instance as it came
        suspect = suspect._replace(x=suspect.x.astype(bool), y=suspect.y.astype(jnp.int32))
    # No counter exceeds the mistakes, and only `step` keeps one within its limit.
    sure = (suspect.outcome >= 0) & tally.mistakes.below(Count.of(MAX_COUNTER))
    played = present & sure if told else present

    def play(carry: tuple[Any, Array]) -> tuple[Any, Array]:
        learner: Any = job.learner
        if told:
            return fresh_buffer(learner._told(carry[0], suspect.x, suspect.outcome, played)), played
        state, mistake = learner.step(carry[0], suspect.x, suspect.y)
        return select(played, state, carry[0]), played & jnp.asarray(mistake, bool)

    state, mistake = pace.skip_unless(played, play, (tally.state, played))
    if told:
        latest = suspect._replace(present=present & ~played)
        doubt = select(doubt.present, doubt, latest) if pace is Pace.LOCKSTEP else latest
    return tally.after(job, state, mistake), mistake, doubt


def settle(job: Job, tally: Tally, doubt: Suspect, rare: Rare) -> tuple[Tally, Array, Suspect]:
    """Play the doubt, if there is one. Returns what `meet` does."""
    no = jnp.bool_(False)
    if Rare.EXACT not in rare or not can_be_told(job.learner):
        return tally, no, doubt
    arguments = job.learner, tally.state, doubt.x, doubt.y
    state, mistake = rarely(
        doubt.present, lambda learner, *trial: learner.step(*trial), arguments, (tally.state, no)
    )
    return tally.after(job, state, mistake), mistake, doubt._replace(present=no)


def expected(learner: Learner) -> Rare:
    """The screen holds powers of a whole power of two exactly, and then doubts almost never arise."""
    plain = all(rate.is_power_of_two().all() for rate in rates_of(learner))
    return Rare.NONE if can_be_told(learner) and plain else Rare.EXACT
