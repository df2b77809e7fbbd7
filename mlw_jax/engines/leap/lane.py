"""The leap engine's loop: refine the mixture when that pays, leap, and play what is kept."""

from typing import NamedTuple, cast

import jax.numpy as jnp
from jax import Array

from mlw_jax import bits
from mlw_jax.concepts.decision_list import DecisionList
from mlw_jax.counts import Count
from mlw_jax.engines.leap import candidates
from mlw_jax.engines.leap.chernoff import Coin
from mlw_jax.engines.leap.proposals import Proposals
from mlw_jax.engines.runs import Job, Tally
from mlw_jax.engines.screen import Screen
from mlw_jax.environments.bernoulli import Bernoulli
from mlw_jax.pytrees import when

_BATCHES_PER_REFINEMENT = 3
"""A refinement costs about as much as this many batches, so neither can take most of the time in vain."""


class Leaping(NamedTuple):
    tally: Tally
    key: bits.Key
    coin: Coin
    batches: Count
    screen: Screen
    proposals: Proposals
    stale: Array  # the state has changed since the screen was made
    credit: Array  # batches until the next refinement

    @staticmethod
    def start(job: Job) -> "Leaping":
        tally = Tally.start(job)
        screen = Screen.blank(job.learner, tally.state)
        environment, target = cast(Bernoulli, job.environment), cast(DecisionList, job.target)
        key, coin = bits.key(job.seed, bits.Purpose.LEAP), Coin.of(environment.p)
        proposals, credit = Proposals.blank(screen, target), jnp.int32(_BATCHES_PER_REFINEMENT)
        return Leaping(tally, key, coin, Count.of(0), screen, proposals, jnp.bool_(True), credit)

    def advance(self, job: Job) -> "Leaping":
        environment, coin = job.environment, self.coin
        screen = when(self.stale, lambda _: Screen.of(job.learner, self.tally.state), self.screen)
        due = (self.credit == 0) & ~self.proposals.final
        proposals = when(due, lambda proposals: proposals.refine(screen, coin, job.target), self.proposals)

        leap = candidates.draw(bits.fold(self.key, *self.batches), proposals, screen, coin, job.target)
        tally, in_time = self.tally.wait(leap.trials)
        tally, mistake = when(
            leap.kept & in_time, lambda c: c[0].play(job, leap.x, leap.y), (tally, jnp.bool_(False))
        )

        # After a long wait for one mistake, the next is worth leaping to at once.
        usual = 2 * _BATCHES_PER_REFINEMENT * candidates.batch_length(environment.n)
        eager = mistake & self.tally.last_mistake.plus(usual).below(tally.trials)
        credit = jnp.where(mistake | (self.credit == 0), _BATCHES_PER_REFINEMENT, self.credit - 1)
        proposals = proposals.cleared(mistake)
        credit = jnp.where(eager, 0, credit)
        return Leaping(tally, self.key, coin, self.batches.plus(1), screen, proposals, mistake, credit)
