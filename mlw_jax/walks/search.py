"""A search for the graph and the sets that are hardest on the conjecture of Aldous and Vazirani."""

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import log_softmax, logsumexp, softmax

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Floats, Integers
from mlw_jax.graphs.explicit import Graph
from mlw_jax.walks import best_sets
from mlw_jax.walks.bounds import conjecture_ratio
from mlw_jax.walks.differentiable import MAX_KEPT, expected_rewards
from mlw_jax.walks.expectations import expected_records

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_VERTICES = 14
MAX_CONCEPTS = MAX_STEPS = MAX_RESTARTS = MAX_ROUNDS = 1_000
MIN_PI = 1e-30

_UPDATES_A_ROUND = 25
_LEARNING_RATE = 0.3


class WorstGraph(NamedTuple):
    """What `worst_graph` found. Its first four fields are the arguments of `expected_records`.

    Attributes:
        graph: The graph, with its edge weights.
        sets: Flags with a row for each set and a column for each vertex. Only the last set covers the graph.
        start: The first vertex of the walk.
        steps: The length of the walk.
        records: The exact mean, from `expected_records`.
        ratio: The `conjecture_ratio` of that mean.
    """

    graph: Graph
    sets: Flags
    start: int
    steps: int
    records: float
    ratio: float

    def plot(self, axes: "Sequence[Axes] | None" = None) -> "Sequence[Axes]":
        """Draw the graph, and the vertices that each set holds.

        Args:
            axes: Two matplotlib axes to draw on, by default new ones.

        Returns:
            The two axes.
        """
        from mlw_jax.reports.plots.graph_and_sets import draw

        law = np.asarray(self.graph.stationary())
        return draw(self.graph.transitions().toarray(), law, self.sets, self.start, axes)


def worst_graph(
    vertices: int,
    concepts: int,
    pi: float,
    steps: int,
    *,
    nested: bool = False,
    restarts: int = 16,
    rounds: int = 8,
    seed: int = 0,
) -> WorstGraph:
    """Search for the weights and sets with the largest `records / (sqrt(t) (1 + ln k) (1 + ln 1/pi))`.

    It holds t, k and pi fixed, as tiny cases have large ratios but say nothing about growth. In each round,
    Adam climbs the exact mean in the logarithms of the weights, for all restarts at once under vmap. Then
    each set in turn gives way to the best possible one. This is a local search, so the true worst ratio may
    be larger. Its cost more than doubles with each vertex.

    Args:
        vertices: The size of the graph, from 2 to 14. It may have any edges and loops.
        concepts: k, the number of sets. Only the last covers the graph, and others may repeat.
        pi: The stationary chance of the start, at most 1/2. It is met to within float32 rounding.
        steps: t, the length of the walk.
        nested: Whether each set must hold the one before it, as in the paper's theorem.
        restarts: The number of random graphs and families to begin from.
        rounds: How many times to improve the weights, by 25 updates, and then the sets.
        seed: It fixes the random beginnings. Rounding may lead another machine to another graph.

    Returns:
        The graph, sets, start and steps, with the mean and ratio that `expected_records` gives for them.

    >>> found = worst_graph(vertices=4, concepts=4, pi=0.25, steps=4, restarts=4, rounds=3)
    >>> expected_records(found.graph, found.sets, found.start, found.steps).mean == found.records
    True
    >>> round(found.ratio, 1)
    0.2
    """
    vertices = checks.whole("vertices", vertices, 2, MAX_VERTICES)
    concepts = checks.whole("concepts", concepts, 2, MAX_CONCEPTS)
    pi = checks.within("pi", checks.positive("pi", pi), MIN_PI, 0.5)
    steps = checks.whole("steps", steps, 1, MAX_STEPS)
    nested = checks.flag("nested", nested)
    restarts = checks.whole("restarts", restarts, 1, MAX_RESTARTS)
    rounds = checks.whole("rounds", rounds, 1, MAX_ROUNDS)
    kept = restarts * max(steps, 10) * vertices * 2 ** (vertices - 1)
    checks.whole("restarts * max(steps, 10) * vertices * 2^(vertices - 1)", kept, 1, MAX_KEPT)
    rng = np.random.default_rng(checks.whole("seed", seed, 0, checks.MAX_SEED))

    logits = np.array([_random_logits(rng, vertices, pi) for _ in range(restarts)], np.float32)
    # A quarter of the families begin nested in any case, as the worst ones may be close to that.
    families = [
        best_sets.random_family(rng, vertices, concepts, nested or i % 4 == 0) for i in range(restarts)
    ]
    is_record = np.array([best_sets.is_record(family, vertices) for family in families])
    for _ in range(rounds):
        logits, log_weights, first_visits = jax.device_get(_climb(logits, is_record, np.float32(pi), steps))
        families = [best_sets.improve(*pair, nested) for pair in zip(families, first_visits, strict=True)]
        is_record = np.array([best_sets.is_record(family, vertices) for family in families])
    best = np.sum(first_visits * is_record, axis=(1, 2)).argmax()
    return _confirmed(log_weights[best], families[best], steps)


def _random_logits(rng: np.random.Generator, size: int, pi: float) -> Floats:
    """From nearly complete graphs to nearly lines, with weights that grow away from a light start."""
    u, v = np.indices((size, size))
    locality = 3 * rng.random()
    growth = rng.random() * max(-math.log(pi * size), 0) / size
    return rng.normal(size=(size, size)) - locality * abs(u - v) - 3 * (u == v) + growth * (u + v) / 2


def _log_weights(logits: Array, pi: Array) -> Array:
    """Symmetric weights that sum to 1, with pi in row 0, so that vertex 0 has stationary chance pi."""
    logits = (logits + logits.T) / 2
    row = jnp.log(pi) + log_softmax(logits[0])
    # The rest is 1 less that row and its mirror column, which share the loop. The floor keeps out ln 0.
    left_over = jnp.logaddexp(jnp.log(jnp.maximum(1 - 2 * pi, 1e-30)), row[0])
    rest = left_over + logits[1:, 1:] - logsumexp(logits[1:, 1:])
    return jnp.block([[row[None]], [row[1:, None], rest]])


@functools.partial(jax.jit, static_argnames="steps")
def _climb(logits: Array, is_record: Array, pi: Array, steps: int) -> tuple[Array, Array, Array]:
    """For each restart, better logits, their log weights, and the chances F of `best_sets`.

    The memory is the set of vertices seen, so that one program serves every family of sets.
    """
    import optax

    adam = optax.adam(_LEARNING_RATE, b2=0.9)
    after = best_sets.unions(logits.shape[-1])

    def mean(logits: Array, rewards: Array) -> Array:
        return expected_rewards(softmax(_log_weights(logits, pi)), after, rewards, steps)[0, 0]

    def climb(logits: Array, rewards: Array) -> tuple[Array, Array, Array]:
        def update(_: Array, carry: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
            logits, state = carry
            change, state = adam.update(-jax.grad(mean)(logits, rewards), state)
            return optax.apply_updates(logits, change), state

        logits, _ = jax.lax.fori_loop(0, _UPDATES_A_ROUND, update, (logits, adam.init(logits)))
        # The mean is linear in the rewards, so its gradient in them is how often each is earned.
        return logits, _log_weights(logits, pi), jax.grad(mean, argnums=1)(logits, rewards)

    with jax.numpy_dtype_promotion("standard"):  # on which optax relies
        return jax.vmap(climb)(logits, is_record.astype(logits.dtype))


def _confirmed(log_weights: Floats, family: Integers, steps: int) -> WorstGraph:
    """In float64, by code that the search does not use. Vertices that more sets hold get lower numbers."""
    sets = best_sets.as_table(family, len(log_weights))
    order = np.argsort(-sets.sum(axis=0), kind="stable")
    weights = np.exp(np.maximum(log_weights.astype(float), -600))  # so that no vertex is cut off
    graph = Graph(weights[np.ix_(order, order)])
    sets = sets[:, order]
    records = float(expected_records(graph, sets, 0, steps).mean)
    ratio = float(conjecture_ratio(records, steps, len(sets), float(graph.stationary(0))))
    return WorstGraph(graph, sets, 0, steps, records, ratio)
