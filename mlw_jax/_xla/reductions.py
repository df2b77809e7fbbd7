"""Reductions along the last axis, in the forms that XLA compiles well for a CPU.

It vectorises a search among integers but not `argmax`. It also splits a lone reduction into passes over
memory, where it makes one pass for several together.
"""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core.arrays import Whole
from mlw_jax._xla import platforms

Operation = Callable[[Array, Array], Array]
Reduction = tuple[Array, Operation, float]
"""The values, how two combine, and the result for none."""


def together(*reductions: Reduction) -> list[Array]:
    values, operations, starts = zip(*reductions, strict=True)
    starts = tuple(np.array(start, value.dtype) for value, start in zip(values, starts, strict=True))

    def combine(some: Sequence[Array], others: Sequence[Array]) -> tuple[Array, ...]:
        return tuple(operation(a, b) for operation, a, b in zip(operations, some, others, strict=True))

    return list(jax.lax.reduce(values, starts, combine, [values[0].ndim - 1]))


def _alone(values: Array, operation: Operation, start: int) -> Array:
    """As two halves together. They may overlap, which a minimum or maximum allows."""
    half = (values.shape[-1] + 1) // 2
    if half <= 16:
        return together((values, operation, start))[0]
    left, right = values[..., :half], values[..., -half:]
    return operation(*together((left, operation, start), (right, operation, start)))


def some(flags: Array) -> Array:
    """Whether any flag is true."""
    return _alone(flags.astype(jnp.int32), jax.lax.max, 0) > 0


def first(flags: Array) -> Array:
    """The index of the first true flag, or their number if none is true."""
    places = jnp.where(flags, jnp.arange(len(flags), dtype=jnp.int32), len(flags))
    return _alone(places, jax.lax.min, len(flags))


def largest(values: Array) -> Array:
    """The largest float32, or 0 if none is positive."""
    return _alone(values.view(jnp.int32), jax.lax.max, 0).view(jnp.float32)


def place_of_largest(values: Array) -> Array:
    """The first flat index of the largest float32."""
    bits = values.view(jnp.int32).ravel()
    ranks = jnp.where(bits < 0, bits ^ 0x7FFFFFFF, bits)
    return first(ranks == _alone(ranks, jax.lax.max, -(2**31)))


def running_totals(counts: Array) -> Array:
    """The int32 `cumsum` of a vector. For a short one, that is two kernels here in place of six."""
    length = len(counts)
    if length > 1024:
        return jnp.cumsum(counts, dtype=jnp.int32)
    rows = jnp.pad(counts, (0, -length % 16)).reshape(-1, 16)
    earlier = np.arange(rows.size)[None] < 16 * np.arange(len(rows))[:, None]
    before = jnp.where(earlier, rows.ravel()[None], 0).sum(axis=1, dtype=jnp.int32)
    within = jnp.where(np.tri(16, dtype=bool)[None], rows[:, None], 0).sum(axis=2, dtype=jnp.int32)
    return jax.lax.optimization_barrier(within + before[:, None]).ravel()[:length]


def total(terms: Array) -> Array:
    """The sum of integers along a short first axis. A CPU vectorises it only where it is written out."""
    return sum(terms[1:], terms[0]) if platforms.current() == "cpu" else terms.sum(axis=0, dtype=terms.dtype)


def reproducible_sum(terms: Array) -> Array:
    """Of a float32 vector, to 27 bits of its largest term. A plain sum changes with the shape of a batch."""
    _, exponent = jnp.frexp(jnp.abs(terms).max())
    unit = ((jnp.maximum(exponent, -90) - 27 + 127) << 23).view(jnp.float32)
    whole = jnp.round(terms / unit).astype(jnp.int32)
    high, middle, low = (part.sum(dtype=jnp.int32) for part in (whole >> 18, whole >> 9 & 511, whole & 511))
    middle += low >> 9
    rest = (middle & 511) << 9 | low & 511
    return ((high + (middle >> 9)).astype(jnp.float32) * 2**18 + rest.astype(jnp.float32)) * unit


def sum_reaches(terms: Array, threshold: Whole) -> Array:
    """Whether floats that are not negative sum to a whole threshold, in 29 bits of it and in any batch.

    A sum that falls short by float32's last place counts, so that a tie of rounded terms usually does.
    """
    scale = 1 << (jax.lax.clz(jnp.int32(threshold)) - 3)
    whole = jnp.round(jnp.minimum(terms * jnp.float32(scale), 2.0**29)).astype(jnp.int32)
    bits = min(31 - terms.shape[-1].bit_length(), 15)  # digits so short that their sums cannot wrap
    digits = [(whole >> shift & 2**bits - 1, jax.lax.add, 0) for shift in range(0, 30, bits)]
    total = jnp.int32(0)
    for part in reversed(together(*digits)):
        total = (jnp.minimum(total, 2**29 >> bits) << bits) + jnp.minimum(part, 2**29)
    return total >= jnp.int32(threshold) * scale - 2**5
