"""Multi-Layered Winnow for an unknown number of layers (Nevo and El-Yaniv, Figure 6)."""

import functools
from decimal import Decimal, localcontext
from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from mlw_jax._core import checks, display
from mlw_jax._core.arrays import AnyArray
from mlw_jax._core.protocols import Work
from mlw_jax._core.pytrees import static
from mlw_jax.learners import bounds
from mlw_jax.learners.base import MAX_COUNTER, MistakeDriven
from mlw_jax.learners.depths import check_depth
from mlw_jax.learners.hypotheses import Powers
from mlw_jax.learners.multi_layered_winnow import demote_and_promote
from mlw_jax.learners.ratio import promotion
from mlw_jax.targets import DecisionList

ALPHA = promotion(2)


class Guess(NamedTuple):
    """One run of MLW(`depth`, 2), which ends with its `mistakes`-th mistake."""

    r: int
    d: int
    depth: int
    mistakes: int


@display.state
class Attempt(NamedTuple):
    """The current run's weights are `2 ** exponents` in the bottom rows. `mistakes` are those of this run."""

    exponents: Array
    stage: Array
    mistakes: Array
    exhausted: Array
    undecided: Array


class UnknownDepth(MistakeDriven[Attempt]):
    """Multi-Layered Winnow for a list of unknown depth, which restarts with ever larger guesses (Figure 6).

        for r = 1..n,  d = 1..r,  D = 1..d:
            run a fresh MLW(depth=D, alpha=2) until its mistakes exceed 8 (2r)^d log2(2n)

    This is slow by design: an MLW that is too deep learns far sooner.

    Args:
        max_depth: The largest D, from 1 to 1,000. Where the figure would go deeper, or past r = n, the last
            run goes on for ever instead, and the state says `exhausted`.

    >>> UnknownDepth(max_depth=2).schedule(n=4)[:2]
    (Guess(r=1, d=1, depth=1, mistakes=49), Guess(r=2, d=1, depth=1, mistakes=97))
    """

    name: ClassVar[str] = "unknown_depth"
    max_depth: int = static()

    def __init__(self, max_depth: int = 4) -> None:
        self._set(max_depth=check_depth(max_depth, "max_depth"))

    def schedule(self, n: int) -> tuple[Guess, ...]:
        """List the runs of MLW in order.

        Args:
            n: The number of attributes.

        Returns:
            For each run its `r`, `d` and `depth`, and the count of `mistakes` at which it ends. `state.stage`
            is an index into this.
        """
        return _schedule(checks.width(n), self.max_depth)

    def start(self, n: int) -> Attempt:
        zero = jnp.int32(0)
        return Attempt(jnp.zeros((self.max_depth, n), jnp.int32), zero, zero, jnp.bool_(False), zero)

    def hypothesis(self, state: Attempt, n: int) -> Powers:
        """Outputs are anchored at the bottom, so the last D rows are an MLW of depth D."""
        depths = jnp.array([stage.depth for stage in self.schedule(self._width(state))], jnp.int32)
        in_use = jnp.arange(self.max_depth, dtype=jnp.int32) >= self.max_depth - depths[state.stage]
        return Powers(ALPHA, state.exponents, n, live=in_use[:, None])

    def update(self, state: Attempt, x: Array, fired: Array) -> Attempt:
        ends = jnp.array([min(stage.mistakes, MAX_COUNTER + 1) for stage in self.schedule(len(x))], jnp.int32)
        exponents = demote_and_promote(state.exponents, x, fired)
        mistakes = state.mistakes + jnp.int32(~state.exhausted)
        ended = mistakes == ends[state.stage]
        restart = ended & (state.stage + 1 < len(ends))
        return state._replace(
            exponents=jnp.where(restart, 0, exponents),
            stage=state.stage + jnp.int32(restart),
            mistakes=jnp.where(restart, 0, mistakes),
            exhausted=ended & ~restart,
        )

    def exact_rows(self, state: Attempt, work: Work) -> tuple[AnyArray, int]:
        """Only those in use, which saves the oracle work."""
        n = self._width(state)
        depth = self.schedule(n)[state.stage].depth
        return Powers(ALPHA, state.exponents[-depth:], n).exact_rows(work)

    def mistake_bound(self, n: int, target: DecisionList) -> bounds.Bound | None:
        """The bound of Theorem 33, or `None` if the target is deeper than `max_depth`."""
        fits = target.depth <= self.max_depth
        return bounds.unknown_depth(n, max(target.r, 1), max(target.depth, 1)) if fits else None

    def _depth(self) -> int:
        return self.max_depth


@functools.lru_cache(maxsize=64)
def _schedule(n: int, max_depth: int) -> tuple[Guess, ...]:
    stages: list[Guess] = []
    loops = ((r, d, depth) for r in range(1, n + 1) for d in range(1, r + 1) for depth in range(1, d + 1))
    for r, d, depth in loops:
        if depth > max_depth or (stages and stages[-1].mistakes > MAX_COUNTER):  # no count gets that far
            break
        with localcontext(prec=50):
            log = n.bit_length() if n.bit_count() == 1 else Decimal(2 * n).ln() / Decimal(2).ln()
            stages.append(Guess(r, d, depth, int(8 * (2 * r) ** d * log) + 1))
    return tuple(stages)
