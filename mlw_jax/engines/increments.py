"""A block of a walk that redraws few bits, at a cost that follows the redraws and not the width.

The screen's margins are integer sums, so following them change by change gives exactly the same numbers.

Such a walk has `bits_redrawn`; `redraws(state)`, the distinct attributes that `step(state)` sets and their
values; and `jump(state, trials, x)`, the state after so many steps of which the last gave x. Its state has
the last `instance`, on which neither `redraws` nor `flips` depends.
"""

import functools
from collections.abc import Callable
from typing import Any, cast

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core import bits
from mlw_jax._core.capabilities import member, offers
from mlw_jax._core.protocols import State
from mlw_jax.engines.pace import Pace
from mlw_jax.engines.runs import Job
from mlw_jax.engines.screen import Screen
from mlw_jax.targets import DecisionList
from mlw_jax.targets.decision_list import IsList

REDRAWS = 256
_MAX_NODES = 1_000


def applies(job: Job) -> bool:
    few = job.can.redraws and member(job.environment, "bits_redrawn") <= bits.FEW and not job.can.corrupts
    return few and offers(job.target, IsList) and len(job.target.as_list().attributes) <= _MAX_NODES


def follow(
    job: Job, pace: Pace, position: State, screen: Screen
) -> tuple[Array, Array, Callable[[Array], tuple[State, Array]]]:
    """The margins and labels of the next trials, and a function from a trial to its position and instance."""
    walk: Any = job.environment
    target = cast(IsList, job.target).as_list()
    trials, instance = jnp.arange(REDRAWS // walk.bits_redrawn, dtype=jnp.int32), position.instance
    ahead = jax.vmap(lambda trial: walk.jump(position, trial, instance))(trials)
    redraws = functools.partial(jax.vmap(walk.redraws), ahead)
    # Fused, they would be hashed again for each use. In lockstep a loop would ask the host.
    attributes, values = pace.apart(redraws, job.horizon.patience.high)
    changes = values.astype(jnp.int32) - _overwritten(instance, attributes, values)

    # Each node of the target is one more sum, which is 1 while its attribute is on.
    nodes = target.attributes
    weights = jnp.concatenate([screen.weights.T[attributes], attributes[..., None] == nodes[None, None]], -1)
    margins = jnp.where(instance[None], screen.weights, 0).sum(axis=1, dtype=jnp.int32) - screen.least
    before = jnp.concatenate([margins, instance[nodes]])
    sums = before[None] + jnp.cumsum((changes[..., None] * weights).sum(axis=1, dtype=jnp.int32), axis=0)
    margins, on = jnp.split(sums, [len(margins)], axis=1)
    labels = DecisionList(jnp.arange(len(nodes)), target.outputs)(on)
    if job.can.flips:
        labels ^= jax.vmap(walk.flips)(ahead)

    def arrive(last: Array) -> tuple[State, Array]:
        so_far = jnp.where(trials[:, None] <= last, changes, 0).astype(jnp.int8)
        x = instance.astype(jnp.int8).at[attributes].add(so_far) > 0
        return walk.jump(position, last + 1, x), x

    return margins, labels, arrive


def _overwritten(instance: Array, attributes: Array, values: Array) -> Array:
    """What each redraw replaces: the last earlier redraw of its attribute, or else the instance's bit."""
    flat, order = attributes.ravel(), jnp.arange(attributes.size, dtype=jnp.int32)
    earlier = (flat[:, None] == flat[None]) & (order[None] < order[:, None])
    last = jnp.where(earlier, (2 * order + values.ravel())[None], -1).max(axis=1).reshape(attributes.shape)
    return jnp.where(last < 0, instance[attributes], last & 1)
