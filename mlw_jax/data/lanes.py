"""One class against the rest: a lane of vmap for each class, and the scores that choose among them."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.sparse import csr_array

from mlw_jax._core import checks
from mlw_jax._core.arrays import Floats, Integers
from mlw_jax._core.capabilities import offers
from mlw_jax._core.protocols import HasProbability, HasScore, Learner, State
from mlw_jax._core.pytrees import stack
from mlw_jax.data.classes import Classes
from mlw_jax.engines import sparse

MAX_NUMBERS = 2**29
_LEAST = 1e-30


def first_state(learner: Learner, n: int, classes: Classes) -> State:
    """Two classes have one learner, whose state is not stacked."""
    if not classes.several:
        return learner.init(n)
    count = len(classes.labels)
    size = sum(leaf.size for leaf in jax.tree.leaves(jax.eval_shape(lambda: learner.init(n))))
    checks.whole("the number of classes times the size of a learner's state", count * size, 0, MAX_NUMBERS)
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (count, *jnp.shape(leaf))), learner.init(n))


def play(
    learner: Learner,
    states: State,
    positives: Integers,
    xs: csr_array,
    ys: Integers,
    learning: bool,
    reading: sparse.Reading,
) -> tuple[State, sparse.Trials]:
    """The stacked `states` meet the same rows, of classes `ys`. Each takes one of `positives` for its 1."""
    rows, n = xs.shape
    lanes = len(positives)
    checks.whole("the number of classes times the number of rows", lanes * rows, 0, MAX_NUMBERS)
    learners = stack([learner] * lanes)
    table = sparse.Table(xs, ys.astype(np.int32))
    orders = np.broadcast_to(np.arange(rows), (lanes, rows))
    return sparse.play(learners, states, table, orders, learning, n, positives.astype(np.int32), reading)


def scores(trials: sparse.Trials, positives: Integers, ys: Integers) -> Floats:
    """With a row for each trial, and a score that is above 0 exactly where its learner said 1."""
    said = np.asarray(trials.mistakes) ^ (ys == positives[:, None])
    rough = np.asarray(trials.readings)
    return np.where(said, np.maximum(rough, _LEAST), np.minimum(rough, -_LEAST)).T


def score(learner: Any, state: State, x: Array, keywords: dict[str, Array]) -> Array:
    """The learner's own, or else the best that it has."""
    if offers(learner, HasScore):
        return learner.score(state, x, **keywords)
    if offers(learner, HasProbability):
        return 2 * probability(learner, state, x, keywords) - 1
    return jnp.where(learner.step(state, x, False, **keywords)[1], 1, -1)  # `predict` cannot be told n


def probability(learner: Any, state: State, x: Array, keywords: dict[str, Array]) -> Array:
    return jnp.reshape(learner.probability(state, x), ())
