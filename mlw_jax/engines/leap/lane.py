"""The leap engine's loop: build the mixture, leap, play what is kept, and refine when that pays."""

import math
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import bits
from mlw_jax._core.counts import Count
from mlw_jax._core.parts import noise_of
from mlw_jax._core.protocols import IndependentBits, Learner
from mlw_jax._core.pytrees import size_in_bytes
from mlw_jax._xla.compiler import barrier_on_cpu, when
from mlw_jax._xla.rarely import rarely
from mlw_jax.engines import suspects
from mlw_jax.engines.lanes import Rare, RareWork
from mlw_jax.engines.leap import candidates, partitions
from mlw_jax.engines.leap.cells import Cells
from mlw_jax.engines.leap.chances import Coin
from mlw_jax.engines.leap.mixture import Roots, Shares
from mlw_jax.engines.leap.parts import AT_ONCE, Parts
from mlw_jax.engines.pace import LOCKSTEP, Pace
from mlw_jax.engines.runs import Job, Tally
from mlw_jax.engines.screen import Screen, Suspect
from mlw_jax.learners.ratio import rates_of

MAX_ROWS = 100

NARROW = 256

_DIRECT = 16
"""While mistakes come within this many trials, as many are drawn directly before the mixture is built."""

_BEFORE_REFINING = 128
"""A refinement costs about as much as this many candidates, so neither can take most of the time in vain."""

_TRIALS_BEFORE_REFINING = 1024
"""Where mistakes come sooner, as under noise, to draw every trial costs less than the refinements would."""

_FREE_STREAKS = 100
"""Where refining is unusual, so many streaks of rejections pass first. Most such runs then never need it."""


def batch_length(n: int, pace: Pace) -> int:
    """In lockstep every turn builds the mixture, so it should seldom end without a suspect."""
    return pace.pick(alone=min(max(2**13 // n, 4), 16), lockstep=min(max(2**15 // n, 8), 16))


class Leaping(NamedTuple):
    tally: Tally
    stage: Array | None  # that the cells are of, if the target shifts
    key: bits.Key
    drawn: Count  # candidates, in the whole stage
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

    behaviour_version, leaps, fills_a_core = 4, True, True  # type: ignore[misc]
    least_width, most_padding = NARROW, math.inf  # type: ignore[misc]

    @staticmethod
    def obstacle(job: Job) -> str | None:
        return suspects.obstacle(job) or obstacle_to_a_mixture(job)

    @staticmethod
    def start(job: Job) -> "Leaping":
        return Leaping._of_stage(job, Tally.start(job))

    @staticmethod
    def _of_stage(job: Job, tally: Tally) -> "Leaping":
        """A wait has no memory, so a shift may cut it. Nothing that was drawn past the cut is kept."""
        n = job.environment.n
        coin = Coin.of(cast(IndependentBits, job.environment).chance_on())
        key, no = bits.key(job.seed, bits.Purpose.LEAP), jnp.bool_(False)
        stage = tally.stage and tally.stage.number
        key = key if stage is None else bits.fold(key, -1, stage)
        screen = Screen.blank(job, tally.state)
        cells = partitions.cells_of(job.target, stage, coin, n, screen.rows)
        screen = cells.screen(screen)
        parts = Parts.none(screen, cells)
        shapes = _mixture.eval_shape(screen, cells, parts, no)
        roots, shares = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)
        return Leaping(
            tally,
            stage,
            key,
            drawn=Count.of(0),
            age=jnp.int32(-_DIRECT),
            streaks=jnp.where(_usually_refines(job), 0, jnp.int32(_FREE_STREAKS)),
            cells=cells,
            screen=screen,
            roots=roots,
            shares=shares,
            parts=parts,
            stale=~no,
            refined=no,
            doubt=Suspect.none(n),
        )

    def advance(self, job: Job, pace: Pace) -> "Leaping":
        proposal = self._proposal(job, pace)
        leap = self._leap(job, proposal, pace)
        age, streaks = self._aged(leap)
        lane = self._replace(
            screen=proposal.screen,
            roots=proposal.roots,
            shares=proposal.shares,
            stale=jnp.bool_(False),
            drawn=self.drawn.plus(leap.candidates),
            age=age,
            streaks=streaks,
        )
        return lane._after(*suspects.meet(job, self.tally, leap.trials, leap.suspect, self.doubt, pace))

    def waiting(self) -> Array:
        running = self.tally.running()
        due = Rare.REFINING.where(running & (self.age == _BEFORE_REFINING))
        return Rare.EXACT.where(self.doubt.present, Rare.SHIFTING.where(running & self._has_shifted(), due))

    def attend(self, job: Job, rare: Rare) -> "Leaping":
        lane = self
        if Rare.EXACT in rare:
            lane = lane._after(*suspects.settle(job, lane.tally, lane.doubt))
        if Rare.SHIFTING in rare:
            has_shifted = lane.waiting() == Rare.SHIFTING.value
            lane = when(has_shifted, lambda old: old._of_stage(job, old.tally), lane)
        return lane._refined() if Rare.REFINING in rare else lane

    @staticmethod
    def rare_work(job: Job) -> RareWork:
        doubts = suspects.rare_work(job)
        shifts = Rare.SHIFTING if job.can.shifts else Rare.NONE
        refines = Rare.REFINING if _shape_refines(job, job.can.overlapping_rows) else Rare.NONE
        return RareWork(doubts.possible | shifts | Rare.REFINING, usual=doubts.usual | shifts | refines)

    def workspace(self, job: Job) -> int:
        return workspace(job.environment.n, self.screen, self.cells)

    def _proposal(self, job: Job, pace: Pace) -> candidates.Proposal:
        """With a new screen after a mistake, and a new mixture when that is due."""
        screen = self.screen.renewed(self.stale, job, self.tally.state, pace)

        def weigh(_: tuple[Roots, Shares]) -> tuple[Roots, Shares]:
            return _mixture(screen, self.cells, self.parts, self.refined)

        roots, shares = pace.skip_unless(self.age == 0, weigh, (self.roots, self.shares))
        direct = (self.age < 0) | (shares.rate > 0.5)  # a mixture that heavy is of no help
        noise = jnp.float32(noise_of(job.environment) if job.can.flips else 0)
        return candidates.Proposal(screen, self.cells, roots, self.parts, shares, direct, noise)

    def _leap(self, job: Job, proposal: candidates.Proposal, pace: Pace) -> candidates.Leap:
        """A batch stops where the mixture is due to change, so that the run does not depend on its length."""
        target = job.during(self.tally.stage).target
        allowed = jnp.where(self.age < 0, 0, _BEFORE_REFINING) - self.age
        moving = self.tally.running() & ~self.doubt.present & ~self._has_shifted()
        numbers = self.drawn.plus(jnp.arange(batch_length(job.environment.n, pace), dtype=jnp.int32))
        return candidates.draw(
            bits.fold(self.key, *numbers), jnp.where(moving, allowed, 0), proposal, target, pace
        )

    def _aged(self, leap: candidates.Leap) -> tuple[Array, Array]:
        """The next `age` and `streaks`. A streak of rejections passes if refining would not pay."""
        age = self.age + leap.candidates
        too_soon = self.streaks > 0
        in_vain = self.refined & self.parts.final
        soon = self.tally.last_mistake.plus(_TRIALS_BEFORE_REFINING)
        errs_often = self.tally.trials.plus(leap.trials).below(soon)
        passes = (too_soon | in_vain | errs_often) & (age == _BEFORE_REFINING)
        return jnp.where(passes, 1, age), self.streaks - (passes & too_soon)

    def _refined(self) -> "Leaping":
        due = self.waiting() == Rare.REFINING.value
        arguments = self.parts, self.refined, self.roots, self.screen, self.cells
        parts = rarely(due, Parts.refined, arguments, self.parts)
        return self._replace(parts=parts, refined=self.refined | due, age=jnp.where(due, 0, self.age))

    def _has_shifted(self) -> Array | np.bool_ | bool:
        return self.stage != self.tally.stage.number if self.tally.stage else np.False_

    def _after(self, tally: Tally, mistake: Array, doubt: Suspect) -> "Leaping":
        frequent = tally.trials.below(self.tally.last_mistake.plus(_DIRECT))
        age = jnp.where(mistake, jnp.where(frequent, jnp.int32(-_DIRECT), 0), self.age)
        stale, refined = self.stale | mistake, self.refined & ~mistake
        return self._replace(tally=tally, age=age, stale=stale, refined=refined, doubt=doubt)


def obstacle_to_a_mixture(job: Job) -> str | None:
    learner, environment, target = job[:3]
    if not job.can.chance_on or np.isnan(noise_of(environment)):
        return "a Bernoulli, Independent or Zipf environment, or another that offers IndependentBits"
    if job.can.gives_reals:
        return "instances of 0s and 1s"
    if job.can.corrupts:
        return "an environment without attribute noise"
    if not job.can.rows:
        return "a learner that has rows(state), defined no higher up its classes than its predictions"
    if getattr(learner, "depth", getattr(learner, "max_depth", 1)) > MAX_ROWS:
        return f"a depth of at most {MAX_ROWS}"
    return partitions.obstacle(target, job.environment.n)


def workspace(n: int, screen: Screen, cells: Cells) -> int:
    """The bytes that it takes to weigh, refine and draw from a mixture."""
    conditions, count = len(screen.least), len(cells.log_chance)
    drawing = 24 * batch_length(n, LOCKSTEP) * n + 6 * size_in_bytes(screen)
    return drawing + 4 * conditions * (count + 32) * (128 + conditions) + 64 * AT_ONCE * n


def _usually_refines(job: Job) -> Array:
    """By its shape, or by a rate between 1/2 and 2."""

    def with_learner(learner: Learner) -> Array:
        usual = jnp.bool_(_shape_refines(job, getattr(learner, "overlapping_rows", False)))
        for rate in rates_of(learner):
            usual |= (rate.numerator >> 1 < rate.denominator) & (rate.denominator >> 1 < rate.numerator)
        return usual

    return job.ask_learner(with_learner)


def _shape_refines(job: Job, overlapping_rows: bool) -> bool:
    """Where narrow rows share their heavy attributes, and for a threshold."""
    overlap = job.environment.n <= NARROW and overlapping_rows
    return overlap or partitions.needs_joint_tilts(job.target)


@jax.jit
def _mixture(screen: Screen, cells: Cells, parts: Parts, refined: Array) -> tuple[Roots, Shares]:
    roots = Roots.of(screen, cells)
    return roots, Shares.of(barrier_on_cpu(parts.masses(roots, refined)))
