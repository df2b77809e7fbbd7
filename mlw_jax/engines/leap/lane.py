"""The leap engine's loop: build the mixture, leap, play what is kept, and refine when that pays."""

import math
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax import bits
from mlw_jax.compiler import barrier
from mlw_jax.concepts import DecisionList
from mlw_jax.counts import Count
from mlw_jax.engines import suspects
from mlw_jax.engines.leap import candidates
from mlw_jax.engines.leap.cells import Cells
from mlw_jax.engines.leap.chances import Coin
from mlw_jax.engines.leap.mixture import Roots, Shares
from mlw_jax.engines.leap.parts import AT_ONCE, Parts
from mlw_jax.engines.runs import Job, Pace, Rare, Tally
from mlw_jax.engines.screen import Screen, Suspect
from mlw_jax.learners.ratio import rates_of
from mlw_jax.parts import noise_of
from mlw_jax.protocols import HasRows, IndependentBits, IsList, Learner, offers
from mlw_jax.pytrees import size_in_bytes
from mlw_jax.rarely import rarely

MAX_ROWS, MAX_NODES, MAX_CELL_ENTRIES = 100, 1_000, 2**28

_NARROW = 256

_DIRECT = 16
"""While mistakes come within this many trials, as many are drawn directly before the mixture is built."""

_BEFORE_REFINING = 128
"""A refinement costs about as much as this many candidates, so neither can take most of the time in vain."""

_FREE_STREAKS = 100
"""Where refining is unusual, so many streaks of rejections pass first. Most such runs then never need it."""


def batch_length(n: int, pace: Pace) -> int:
    """In lockstep every turn builds the mixture, so it should seldom end without a suspect."""
    return min(max(2**13 // n, 4), 16) if pace is Pace.ALONE else min(max(2**15 // n, 8), 16)


class Leaping(NamedTuple):
    tally: Tally
    key: bits.Key
    drawn: Count  # candidates, in the whole run
    age: Array  # candidates since the mixture was built, and negative until it is
    streaks: Array  # that may still pass without a refinement
    cells: Cells
    screen: Screen
    roots: Roots
    shares: Shares
    parts: Parts
    stale: Array  # the state has changed since the screen was made
    refined: Array  # the parts have been refined for this state
    doubt: Suspect

    behaviour_version, fills_a_core, least_width, most_padding = 3, True, _NARROW, math.inf  # type: ignore[misc]

    @staticmethod
    def obstacle(job: Job) -> str | None:
        learner, environment, target = job[:3]
        if lack := suspects.obstacle(job):
            return lack
        if noise_of(environment) != 0 or not offers(environment, IndependentBits):
            return "a Bernoulli environment without noise, or another that offers IndependentBits"
        if np.ndim(environment.chance_on()):
            return "one chance for all attributes"
        if not offers(learner, HasRows):
            return "a learner that has rows(state), defined no higher up its classes than its predictions"
        if not offers(target, IsList):
            return "a monotone DecisionList as its target, or another that offers IsList"
        if len(target.as_list().attributes) > (most := min(MAX_NODES, MAX_CELL_ENTRIES // job.environment.n)):
            return f"a target of at most {most:,} nodes"
        if getattr(learner, "depth", getattr(learner, "max_depth", 1)) > MAX_ROWS:
            return f"a depth of at most {MAX_ROWS}"
        return None

    @staticmethod
    def start(job: Job) -> "Leaping":
        n, coin = job.environment.n, Coin.of(cast(IndependentBits, job.environment).chance_on())
        tally, key, no = Tally.start(job), bits.key(job.seed, bits.Purpose.LEAP), jnp.bool_(False)
        screen = Screen.blank(job.learner, tally.state)
        cells = Cells.of(_list(job), coin, n, screen.rows)
        parts, age, doubt = Parts.none(screen, cells), jnp.int32(-_DIRECT), Suspect.none(n)
        shapes = _mixture.eval_shape(screen, cells, parts, no)
        roots, shares = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)
        streaks = jnp.where(_usually_refines(job.learner, n), 0, jnp.int32(_FREE_STREAKS))
        counters = Count.of(0), age, streaks
        return Leaping(tally, key, *counters, cells, screen, roots, shares, parts, ~no, no, doubt)

    def advance(self, job: Job, pace: Pace) -> "Leaping":
        screen = self.screen.renewed(self.stale, job, self.tally.state, pace)
        weighing = screen, self.cells, self.parts, self.refined
        roots, shares = pace.skip_unless(
            self.age == 0, lambda _: _mixture(*weighing), (self.roots, self.shares)
        )
        direct = (self.age < 0) | (shares.rate > 0.5)  # a mixture that heavy is of no help
        proposal = candidates.Proposal(screen, self.cells, roots, self.parts, shares, direct)

        # A batch stops where the mixture is due to change, so that the run does not depend on its length.
        allowed = jnp.where(self.age < 0, 0, _BEFORE_REFINING) - self.age
        allowed = jnp.where(self.tally.running() & ~self.doubt.present, allowed, 0)
        numbers = self.drawn.plus(jnp.arange(batch_length(job.environment.n, pace), dtype=jnp.int32))
        leap = candidates.draw(bits.fold(self.key, *numbers), allowed, proposal, _list(job), pace)

        age = self.age + leap.candidates
        too_soon, in_vain = self.streaks > 0, self.refined & self.parts.final
        passes = (age == _BEFORE_REFINING) & (too_soon | in_vain)
        age, streaks = jnp.where(passes, 1, age), self.streaks - (passes & too_soon)
        lane = self._replace(screen=screen, roots=roots, shares=shares, stale=jnp.bool_(False))
        lane = lane._replace(drawn=self.drawn.plus(leap.candidates), age=age, streaks=streaks)
        return lane._after(*suspects.meet(job, self.tally, leap.trials, leap.suspect, self.doubt, pace))

    def waiting(self) -> Array:
        return self.doubt.present | ((self.age == _BEFORE_REFINING) & self.tally.running())

    def attend(self, job: Job, rare: Rare) -> "Leaping":
        lane = self._after(*suspects.settle(job, self.tally, self.doubt, rare))
        if Rare.REFINING not in rare:
            return lane
        due = lane.waiting() & ~lane.doubt.present
        arguments = lane.parts, lane.refined, lane.roots, lane.screen, lane.cells
        parts = rarely(due, Parts.refined, arguments, lane.parts)
        return lane._replace(parts=parts, refined=lane.refined | due, age=jnp.where(due, 0, lane.age))

    @staticmethod
    def expects(learner: Learner, n: int) -> Rare:
        refining = Rare.REFINING if np.any(_usually_refines(learner, n)) else Rare.NONE
        return suspects.expected(learner) | refining

    def workspace(self, job: Job) -> int:
        n, conditions, cells = job.environment.n, len(self.screen.least), len(self.cells.log_chance)
        drawing = 24 * batch_length(n, Pace.LOCKSTEP) * n + 6 * size_in_bytes(self.screen)
        return drawing + 4 * conditions * (cells + 32) * (128 + conditions) + 64 * AT_ONCE * n

    def _after(self, tally: Tally, mistake: Array, doubt: Suspect) -> "Leaping":
        frequent = tally.trials.below(self.tally.last_mistake.plus(_DIRECT))
        age = jnp.where(mistake, jnp.where(frequent, jnp.int32(-_DIRECT), 0), self.age)
        stale, refined = self.stale | mistake, self.refined & ~mistake
        return self._replace(tally=tally, age=age, stale=stale, refined=refined, doubt=doubt)


def _list(job: Job) -> DecisionList:
    return cast(IsList, job.target).as_list()


def _usually_refines(learner: Learner, n: int) -> Any:
    """As at a rate between 1/2 and 2, and where narrow rows share their heavy attributes."""
    usual: Any = n <= _NARROW and getattr(learner, "overlapping_rows", False)
    for rate in rates_of(learner):
        usual |= (rate.numerator >> 1 < rate.denominator) & (rate.denominator >> 1 < rate.numerator)
    return usual


@jax.jit
def _mixture(screen: Screen, cells: Cells, parts: Parts, refined: Array) -> tuple[Roots, Shares]:
    roots = Roots.of(screen, cells)
    return roots, Shares.of(barrier(parts.masses(roots, refined)))
