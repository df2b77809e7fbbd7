"""The trials of a walk that redraws few bits, at a cost that follows the redraws and not the width.

The screen's margins and the target's sums are integers, so to follow them change by change gives exactly the
same numbers. A CPU does that in a tight loop, and lanes in lockstep by prefix sums over many steps at once.
"""

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core.capabilities import member
from mlw_jax._core.protocols import State
from mlw_jax._xla.compiler import barrier, transposed
from mlw_jax._xla.reductions import first
from mlw_jax.engines import labels, tight_loops
from mlw_jax.engines.pace import Pace
from mlw_jax.engines.redraws import Stop, Walk
from mlw_jax.engines.runs import Job
from mlw_jax.engines.screen import Screen, Sighting, Suspect

_AT_ONCE = 256  # redraws, whose prefix sums are taken together
_MOST_BY_PREFIX_SUMS = 16  # bits of a step. With more, a turn would have too few trials


def applies(job: Job, pace: Pace, screen: Screen) -> bool:
    sums = labels.count_sums(job.target) if job.can.redraws else None
    if sums is None or sums > labels.MAX_SUMS:
        return False
    most = _AT_ONCE if _is_tight(pace, len(screen.least) + sums) else _MOST_BY_PREFIX_SUMS
    return bool(member(job.environment, "bits_redrawn") <= most)


def _is_tight(pace: Pace, sums: int) -> bool:
    return pace.pick(alone=sums <= tight_loops.MOST_SUMS, lockstep=False)


def follow(
    job: Job, pace: Pace, position: State, screen: Screen, stage: Array | None, most: Array
) -> Sighting:
    """At least one trial, and otherwise at `most` so many."""
    target = labels.labelling_of(job.target, stage, job.environment.n)
    weights = jnp.vstack([screen.weights, target.weights])
    sums = jnp.where(position.instance[None], weights, 0).sum(axis=1, dtype=jnp.int32)
    sums -= jnp.pad(screen.least, (0, len(target.weights)))
    walk = Walk(job, position, screen, target.label, transposed(weights))

    go = tight_loops.follow if _is_tight(pace, len(sums)) else _by_prefix_sums
    stop = go(walk, sums, jnp.maximum(most, 1))
    flagged, y = walk.judged(stop.sums, stop.flipped)
    suspect = Suspect(flagged, stop.x, y, screen.outcome(stop.sums))
    return Sighting(walk.after(stop.trials, stop.x), stop.trials, suspect)


def _by_prefix_sums(walk: Walk, before: Array, most: Array) -> Stop:
    instance, trials = walk.position.instance, jnp.arange(_AT_ONCE // walk.redrawn, dtype=jnp.int32)
    redraws = walk.ahead(member(walk.job.environment, "redraws"), trials)
    attributes, values = barrier(redraws)  # or each use would hash them again
    changes = values.astype(jnp.int32) - _overwritten(instance, attributes, values)
    steps = (changes[..., None] * walk.columns[attributes]).sum(axis=1, dtype=jnp.int32)
    sums, flips = before[None] + jnp.cumsum(steps, axis=0), walk.flips(trials)

    flagged, _ = jax.vmap(walk.judged)(sums, flips)
    last = jnp.minimum(first(flagged), jnp.minimum(most, len(trials)) - 1)
    so_far = jnp.where(trials[:, None] <= last, changes, 0).astype(jnp.int8)
    x = instance.astype(jnp.int8).at[attributes].add(so_far) > 0
    return Stop(last + 1, x, sums[last], flips[last])


def _overwritten(instance: Array, attributes: Array, values: Array) -> Array:
    """What each redraw replaces: the last earlier redraw of its attribute, or else the instance's bit."""
    flat, order = attributes.ravel(), jnp.arange(attributes.size, dtype=jnp.int32)
    earlier = (flat[:, None] == flat[None]) & (order[None] < order[:, None])
    last = jnp.where(earlier, (2 * order + values.ravel())[None], -1).max(axis=1).reshape(attributes.shape)
    return jnp.where(last < 0, instance[attributes], last & 1)
