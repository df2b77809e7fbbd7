"""Play a batch of teachers from one state to their ends, in one compiled call."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core.capabilities import offers
from mlw_jax._core.protocols import HasRows, Learner, State
from mlw_jax._core.pytrees import select

_MAX_MISSES = 16
_TIE = 1e-5


class _Play(NamedTuple):
    state: State
    given: Array  # the places in `xs` of the counterexamples so far
    mistakes: Array
    below: Array  # the instances of this rank and above have been found right in this state
    misses: Array


@functools.partial(jax.jit, static_argnames="room")
def look_ahead(
    learner: Learner, state: State, xs: Array, ys: Array, ranks: Array, most: Array, room: int
) -> tuple[Array, Array]:
    """For each row of `ranks`: the mistakes that it forces, up to `most`, and their places in `xs`.

    An instance counts only if the learner's own `step` calls it a mistake, so rounding can make a teacher
    weaker but never wrong. `room` is a size that is at least `most`.
    """
    size = len(xs)
    places = jnp.arange(size, dtype=jnp.int32)

    def play(rank: Array) -> tuple[Array, Array]:
        def turn(now: _Play) -> _Play:
            suspect = (_guesses(learner, now.state, xs) != ys) & (rank < now.below)
            code = jnp.where(suspect, rank * size + places, -1).max()  # quicker than argmax
            place = code % size
            after, mistake = learner.step(now.state, xs[place], ys[place].astype(jnp.int32))
            mistake = jnp.bool_(mistake) & (code >= 0)
            return _Play(
                state=select(mistake, after, now.state),
                given=now.given.at[now.mistakes].set(place),
                mistakes=now.mistakes + mistake,
                below=jnp.where(mistake, size, code // size),
                misses=jnp.where(mistake, 0, now.misses + 1),
            )

        def goes_on(now: _Play) -> Array:
            return (now.below > 0) & (now.misses < _MAX_MISSES) & (now.mistakes < most)

        zero = jnp.int32(0)
        start = _Play(state, jnp.zeros(room, jnp.int32), zero, jnp.int32(size), zero)
        end = jax.lax.while_loop(goes_on, turn, start)
        return end.mistakes, end.given

    # Teachers differ tenfold in length, and under vmap each would wait for the longest.
    return jax.lax.map(play, ranks)


def _guesses(learner: Learner, state: State, xs: Array) -> Array:
    """What the learner says to each instance. Float rows, where it has them, need only one matrix product."""
    if not offers(learner, HasRows):
        return jax.vmap(lambda x: learner.predict(state, x))(xs).astype(bool)
    weights, threshold = learner.rows(state)
    weights = jnp.atleast_2d(weights)
    depth = len(weights)
    threshold = jnp.broadcast_to(jnp.float32(threshold), (depth,))[:, None]
    excess = jnp.matmul(weights, xs.T.astype(jnp.float32), precision="highest") - threshold
    tie = _TIE * jnp.abs(threshold)
    fires = excess > tie if getattr(learner, "strict_rows", False) else excess >= -tie
    first = jnp.where(fires, jnp.arange(depth, dtype=jnp.int32)[:, None], depth).min(axis=0)
    return (depth - first) & 1 == 1
