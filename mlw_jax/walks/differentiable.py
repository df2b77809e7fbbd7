"""The exact mean number of records as a JAX function of the edge weights.

The strict Occam learner's memory depends on the sets and on the vertices that it has seen, but not on the
weights. So the host lists the memories once, and only a recursion over dense tables is traced.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from mlw_jax._core import checks
from mlw_jax._core.arrays import AnyArray, Flags, Integers
from mlw_jax.graphs.explicit import Graph
from mlw_jax.graphs.implicit import Complete
from mlw_jax.walks.family import Family
from mlw_jax.walks.sets import AnySets, Sets, as_family

MAX_VERTICES = 1_000
MAX_SETS = 4_096
MAX_STEPS = 10_000
MAX_STATES = 250_000
"""The most memories times vertices."""
MAX_KEPT = 10**8
"""The most states times steps. A gradient keeps a number for each."""


def differentiable_records(weights: ArrayLike, sets: AnySets, start: int | None, steps: int) -> Array:
    """The mean of `expected_records`, as a function of the weights that works under `grad`, `jit` and `vmap`.

    Let `P[x, y] = W[x, y] / sum(W[x])`. With memory m at vertex x, the mean records of the next s steps are

        V_s(m, x) = sum over y of P[x, y] (record(m, y) + V_{s-1}(after(m, y), y)),    V_0 = 0.

    Nothing is sampled or smoothed. The arithmetic is float32 unless JAX's x64 mode is on, and its relative
    error can grow by about 1e-7 a step.

    Args:
        weights: A dense symmetric matrix of edge weights. W is its mean with its transpose, so the gradient
            is symmetric, and the derivative in an edge is the sum of its two entries. Traced weights cannot
            be refused, so a negative one or an isolated start gives NaN.
        sets: In any form that `expected_records` takes. One must hold every vertex. They cannot be traced.
        start: The number of the first vertex, or `None` for the stationary law. It cannot be traced.
        steps: The length of the walk. It cannot be traced.

    Returns:
        The expected number of records after time 0, as a scalar.

    >>> line = jnp.array([[0.0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> mean, slope = jax.value_and_grad(differentiable_records)(line, [[0], [0, 1], [0, 1, 2]], 0, 2)
    >>> float(mean), float(slope[1, 2] + slope[2, 1])
    (1.5, 0.25)
    """
    if checks.is_traced((sets, start)):
        raise TypeError("only the weights can be traced: pass sets and start as plain values")
    steps = checks.whole("steps", steps, 0, MAX_STEPS)
    matrix = _checked(weights, start)
    graph = Complete(len(matrix))
    start = None if start is None else graph.number(start, "start")
    family = as_family(graph, sets)
    if isinstance(family, Sets):
        checks.whole("the number of sets that are not nested", family.count, 1, MAX_SETS)
    after, is_record = _tables(family, len(matrix), min(MAX_STATES, MAX_KEPT // max(steps, 1)))
    return _mean(matrix, after, is_record, start, steps)


def expected_rewards(transitions: Array, after: AnyArray, rewards: Array, steps: int) -> Array:
    """V[m, x], when a step to y with memory m earns `rewards[m, y]` and leaves the memory `after[m, y]`."""

    def one_step_longer(values: Array, _: None) -> tuple[Array, None]:
        on_arrival = rewards + jnp.take_along_axis(values, after, axis=0, mode="promise_in_bounds")
        return jnp.matmul(on_arrival, transitions.T, precision="highest"), None

    return jax.lax.scan(one_step_longer, jnp.zeros_like(rewards), length=steps)[0]


@functools.partial(jax.jit, static_argnames=("start", "steps"))
def _mean(weights: Array, after: Array, is_record: Array, start: int | None, steps: int) -> Array:
    weights = weights / 2 + weights.T / 2
    degrees = weights.sum(axis=1)
    values = expected_rewards(_shares(weights), after, is_record.astype(weights.dtype), steps)
    by_start = values[after[0], jnp.arange(len(weights))]
    if start is None:
        mean = jnp.sum(_shares(degrees) * by_start)
        can_move = degrees.max() > 0
    else:
        mean = by_start[start]
        can_move = degrees[start] > 0
    return mean * jnp.where(can_move & (weights >= 0).all(), 1, jnp.nan)


def _shares(weights: Array) -> Array:
    """Rows that sum to 1, or stay 0. They are scaled first, as the gradient divides by a sum's square."""
    largest = jax.lax.stop_gradient(weights.max(axis=-1, keepdims=True))
    scaled = weights / jnp.where(largest > 0, largest, 1)
    return scaled / jnp.where(largest > 0, scaled.sum(axis=-1, keepdims=True), 1)


def _tables(sets: Family, size: int, max_states: int) -> tuple[Integers, Flags]:
    """For each memory and next vertex, the next memory's number and whether that step is a record.

    Memory 0 is the one before time 0.
    """
    vertices = np.arange(size)
    memories = [sets._blank()]
    numbers = {memories[0].tobytes(): 0}
    after, is_record = [], []
    for memory in memories:  # which grows as new ones are found
        if len(memories) * size > max_states:
            raise ValueError(
                f"the sets give more than {max_states:,} pairs of a memory and a vertex, the limit for so "
                "many steps: use fewer sets, vertices or steps, or use expected_records"
            )
        before = np.tile(memory, (size, 1))
        kept = sets._keep(before, vertices)
        for reached in kept:
            if numbers.setdefault(reached.tobytes(), len(numbers)) == len(memories):
                memories.append(reached.copy())
        after.append([numbers[reached.tobytes()] for reached in kept])
        is_record.append(~sets._holds(before, vertices))
    return np.array(after, np.int32), np.array(is_record)


def _checked(weights: ArrayLike, start: int | None) -> Array:
    if hasattr(weights, "toarray") or hasattr(weights, "transitions"):
        raise TypeError("weights must be a dense matrix, such as graph.weights.toarray()")
    matrix = jnp.asarray(weights) if checks.is_traced(weights) else np.asarray(weights)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"weights must be a square matrix, but have shape {matrix.shape}")
    checks.whole("the number of vertices", len(matrix), 1, MAX_VERTICES)
    if not checks.is_traced(matrix):
        graph = Graph(matrix)
        if start is not None:
            graph.number(start, "start")
        limits = jnp.finfo(jnp.result_type(float))
        least, most = 2 * float(limits.tiny), float(limits.max) / len(matrix)
        checks.within(f"in {limits.dtype}, each positive weight", graph.weights.data, least, most)
    return jnp.asarray(matrix, float)
