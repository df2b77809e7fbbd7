"""The search for a counterexample where nothing is known of a learner but its predictions."""

from collections.abc import Iterator

import jax
import numpy as np
from jax import Array

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Integers
from mlw_jax._core.capabilities import member, offers
from mlw_jax._core.protocols import Learner, ReadsFew, State, Target, Work

_PROBES = 2**13


def first_wrong(learner: Learner, state: State, target: Target, n: int, work: Work) -> Flags | None:
    attributes = np.arange(n)
    used = member(learner, "attributes_used")
    if used and offers(target, ReadsFew):
        attributes = np.union1d(used(state), np.ravel(target.attributes_read()))
    cost = 1 + sum(np.size(leaf) for leaf in jax.tree.leaves(state)) // 100 + n // 10
    batch = 2 ** min(n, max(14 - cost.bit_length(), 0))
    for values in _instances(len(attributes), batch):
        work.spend(batch * cost + 1000)
        xs = np.zeros((batch, n), bool)
        xs[:, attributes] = values
        said, labels = answers(learner, state, target, xs)
        wrong = np.asarray(said) != checks.binary("the target's labels", labels)
        if wrong.any():
            return xs[wrong.argmax()]
    return None


def _instances(n: int, batch: int) -> Iterator[Flags | Integers]:
    """All of them. Counting reaches the last attributes late, so random ones of every density go first."""
    rng = np.random.default_rng(0)
    count = 1 << n
    if count > _PROBES:
        for _ in range(_PROBES // batch):
            yield rng.random((batch, n)) < n ** -rng.random((batch, 1))
    for first in range(0, count, batch):
        yield (first + np.arange(batch))[:, None] >> np.minimum(np.arange(n), 63) & 1


@jax.jit
def answers(learner: Learner, state: State, target: Target, xs: Array) -> tuple[Array, Array]:
    return jax.vmap(learner.predict, (None, 0))(state, xs), jax.vmap(lambda x: target(x))(xs)
