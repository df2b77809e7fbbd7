"""Draw the trials of a job: an instance as the learner sees it, and its label."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core import checks
from mlw_jax._core.capabilities import member
from mlw_jax._core.parts import next_instance
from mlw_jax._core.protocols import State
from mlw_jax._xla.compiler import fresh_buffer
from mlw_jax._xla.reductions import carried_down
from mlw_jax.engines.runs import ENVIRONMENT, TARGET, Job


def is_flipped(job: Job, position: State) -> Array:
    """Whether noise flips the label of the instance drawn from this position."""
    return jnp.bool_(getattr(job.environment, "flips", lambda _: False)(position))


def label(job: Job, position: State, x: Array) -> Array:
    """The target's value on the instance drawn from this position, after any noise."""
    y = jnp.asarray(job.target(x))
    if y.ndim:
        raise ValueError(f"target must give one label for an instance, not an array of shape {y.shape}")
    y = y.astype(jnp.int32) if y.dtype == bool else y
    return jnp.where(is_flipped(job, position), 1 - y, y) if job.can.flips else y


def checked_label(job: Job, position: State, x: Array) -> Array:
    """`label` as an int32, or minus the fault of a trial that has one."""
    return or_fault(job, x, label(job, position, x))


def or_fault(job: Job, x: Array, y: Array) -> Array:
    checked = jnp.where(checks.strays(y), -TARGET, y.astype(jnp.int32))
    return jnp.where(checks.strays(x, -1, job.can.gives_reals), -ENVIRONMENT, checked)


def as_seen(job: Job, position: State, x: Array) -> Array:
    """What the learner gets of the instance drawn from this position."""
    return member(job.environment, "corrupted")(position, x) if job.can.corrupts else x


def draw(job: Job, position: State, state: State = None) -> tuple[State, Array, Array]:
    """The environment's next position, and its next instance with that instance's label.

    Only an adaptive environment needs the learner's `state`.
    """

    def predict(x: Array) -> Array:
        return jnp.int32(job.learner.predict(state, x))

    after, x = next_instance(job.environment, position, predict, lambda x: jnp.int32(job.target(x)))
    return after, as_seen(job, position, x), checked_label(job, position, x)


@functools.partial(jax.jit, static_argnames="trials")
def draw_several(job: Job, position: State, trials: int, state: State = None) -> tuple[State, Array, Array]:
    """The results of so many draws in a row, stacked."""

    def one(position: State, _: None) -> tuple[State, tuple[State, Array, Array]]:
        trial = draw(job, position, state)
        return trial[0], trial

    return jax.lax.scan(one, position, length=trials)[1]


def draw_block(job: Job, position: State, trials: int) -> tuple[State, Array, Array]:
    """`draw_several`, all at once where the environment can look ahead."""
    if job.can.ahead:
        return draw_from(job, member(job.environment, "ahead")(position, trials))
    if job.can.overlay:
        return _overlaid(job, position, trials)
    return draw_several(job, position, trials)


def draw_from(job: Job, starts: State) -> tuple[State, Array, Array]:
    """`draw` from each of some stacked positions."""
    positions, xs = jax.vmap(job.environment.step)(starts)
    return positions, *_as_given(job, starts, xs)


def _overlaid(job: Job, position: State, trials: int) -> tuple[State, Array, Array]:
    """For a walk whose steps write over some of its bits, whatever those were."""
    jump, times = member(job.environment, "jump"), jnp.arange(trials, dtype=jnp.int32)
    starts = jax.vmap(lambda time: jump(position, time, position.instance))(times)
    chosen, values = jax.vmap(member(job.environment, "overlay"))(starts)
    xs = carried_down(position.instance, chosen, values)
    return jax.vmap(lambda time, x: jump(position, time + 1, x))(times, xs), *_as_given(job, starts, xs)


def _as_given(job: Job, starts: State, xs: Array) -> tuple[Array, Array]:
    return jax.vmap(lambda at, x: (as_seen(job, at, x), checked_label(job, at, x)))(starts, fresh_buffer(xs))
