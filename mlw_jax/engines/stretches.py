"""Play a fixed number of trials with no branch among them, as `rollout` and `replay` do under vmap.

A turn plays a block of trials with the learner's `quick_step`. Where that leaves a doubt, the block is played
again with `step`, so the run is that of `step` alone. On a CPU this happens at once. On an accelerator a
branch is a question to the host, so there a lane in doubt stands still until its stretch of turns has ended.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core.capabilities import member
from mlw_jax._core.protocols import Learner, State
from mlw_jax._core.pytrees import select
from mlw_jax._xla import platforms
from mlw_jax._xla.rarely import in_any_lane, rarely
from mlw_jax.learners.base import MAX_COUNTER

BLOCK = 16
TURNS = 16
"""In a stretch."""


class Source(Protocol):
    """A pytree that holds a sequence of trials. It may be read past the end."""

    def block(self, place: State) -> tuple[State, Array, Array]:
        """The place after the next `BLOCK` trials, their instances, and their labels or minus a fault."""


class _Block(NamedTuple):
    xs: Array
    ys: Array
    counts: Array  # false past the last trial


class _Lane(NamedTuple):
    state: State
    place: State
    left: Array  # trials
    fault: Array

    def look(self, source: Source) -> tuple["_Lane", _Block]:
        """The lane after its next block but for the state, and that block."""
        place, xs, ys = source.block(self.place)
        counts = jnp.arange(BLOCK, dtype=jnp.int32) < self.left
        fault = jnp.maximum(self.fault, jnp.where(counts, -ys, 0).max())
        return _Lane(self.state, place, self.left - BLOCK, fault), _Block(xs, ys, counts)


def play(
    learner: Learner, state: State, source: Source, place: State, trials: int
) -> tuple[State, Array, Array]:
    """The last state, the mistakes, and the highest-ranking fault."""
    all_turns = _in_step if platforms.current() == "cpu" else _in_stretches
    lane, mistakes = all_turns(learner, source, _Lane(state, place, jnp.int32(trials), jnp.int32(0)), trials)
    return lane.state, mistakes.ravel()[:trials], lane.fault


def _in_step(learner: Learner, source: Source, lane: _Lane, trials: int) -> tuple[_Lane, Array]:
    def turn(lane: _Lane, _: None) -> tuple[_Lane, Array]:
        lane, block = lane.look(source)
        played, doubt = _quickly(learner, lane.state, block)
        state, mistakes = rarely(doubt, _exactly, (learner, lane.state, block), played)
        return lane._replace(state=state), mistakes

    return jax.lax.scan(turn, lane, length=math.ceil(trials / BLOCK))


def _in_stretches(learner: Learner, source: Source, lane: _Lane, trials: int) -> tuple[_Lane, Array]:
    """Lanes fall behind one another, so each writes its mistakes at its own places."""
    blocks = math.ceil(trials / BLOCK)

    def turn(lane: _Lane, _: None) -> tuple[_Lane, tuple[Array, Array]]:
        after, block = lane.look(source)
        (state, mistakes), doubt = _quickly(learner, lane.state, block)
        moves = (lane.left > 0) & ~doubt
        return select(moves, after._replace(state=state), lane), (lane.left, mistakes)

    def stretch(carry: tuple[_Lane, Array]) -> tuple[_Lane, Array]:
        lane, mistakes = carry
        lane, (left, found) = jax.lax.scan(turn, lane, length=min(TURNS, blocks))
        in_vain = (left == lane.left) & (left > 0)  # the turns that were taken from where the lane stands
        after, block = lane.look(source)
        state, settled = rarely(in_vain[-1], _exactly, (learner, lane.state, block), (lane.state, found[-1]))
        lane = select(in_vain[-1], after._replace(state=state), lane)
        found = jnp.where(in_vain[:, None], settled[None], found)
        return lane, mistakes.at[(trials - left) // BLOCK].set(found, mode="drop")

    start = lane, jnp.zeros((blocks, BLOCK), bool)
    return jax.lax.while_loop(lambda carry: in_any_lane(carry[0].left > 0), stretch, start)


def _quickly(learner: Learner, state: State, block: _Block) -> tuple[tuple[State, Array], Array]:
    """What `_exactly` gives, unless the second result says that it is in doubt."""
    in_a_pass = 1 if platforms.current() == "cpu" else 4  # which saves an accelerator two kernels a trial
    state_after, flags = _through(block, member(learner, "quick_step"), state, in_a_pass)
    return (state_after, flags[:, 0]), flags[:, 1].any() | _is_near_a_limit(state)


def _exactly(learner: Learner, state: State, block: _Block) -> tuple[State, Array]:
    state, flags = _through(block, learner.step, state)
    return state, flags[:, 0]


def _through(
    block: _Block, step: Callable[..., tuple[State, ...]], state: State, in_a_pass: int = 1
) -> tuple[State, Array]:
    """The last state, and a row of the step's flags for each trial.

    A scan over the block itself would have vmap copy it, with the trials first.
    """

    def trial(state: State, place: Array) -> tuple[State, Array]:
        x, y, counts = (jax.lax.dynamic_index_in_dim(column, place, keepdims=False) for column in block)
        after, *flags = step(state, x, y)
        return select(counts, after, state), jnp.stack(flags) & counts

    return jax.lax.scan(trial, state, jnp.arange(BLOCK, dtype=jnp.uint32), unroll=in_a_pass)


def _is_near_a_limit(state: State) -> Array:
    """Only `step` keeps a counter within its limit."""
    counters = (leaf for leaf in jax.tree.leaves(state) if leaf.dtype == jnp.int32)
    return jnp.stack([(jnp.abs(leaf) > MAX_COUNTER - BLOCK).any() for leaf in counters]).any()
