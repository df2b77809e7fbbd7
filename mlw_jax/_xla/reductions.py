"""Reductions along the last axis, in the forms that XLA compiles well for a CPU.

It vectorises a search among integers but not `argmax`. It also splits a lone reduction into passes over
memory, where it makes one pass for several together.
"""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core.arithmetic import power_of_two, reciprocal
from mlw_jax._core.arrays import Whole
from mlw_jax._core.pytrees import select
from mlw_jax._xla import platforms

Operation = Callable[[Array, Array], Array]
Reduction = tuple[Array, Operation, float]
"""The values, how two combine, and the result for none."""

_Bracket = tuple[Array, Array, Array, Array]  # two cuts, each with the number of words below it

_LEAST = -(2**31)
_FEW = 4


def together(*reductions: Reduction) -> list[Array]:
    values, operations, starts = zip(*reductions, strict=True)
    starts = tuple(np.array(start, value.dtype) for value, start in zip(values, starts, strict=True))

    def combine(some: Sequence[Array], others: Sequence[Array]) -> tuple[Array, ...]:
        return tuple(operation(a, b) for operation, a, b in zip(operations, some, others, strict=True))

    return list(jax.lax.reduce(values, starts, combine, [values[0].ndim - 1]))


def _alone(values: Array, operation: Operation, start: int) -> Array:
    """On a CPU, as two halves together. They may overlap, which a minimum or maximum allows.

    On an accelerator a reduction is a kernel, so a short one is written out.
    """
    is_cpu, half = platforms.current() == "cpu", (values.shape[-1] + 1) // 2
    if not is_cpu and 0 < values.shape[-1] <= _FEW:
        return functools.reduce(operation, jnp.moveaxis(values, -1, 0))
    if not is_cpu or half <= 16:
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


def at_largest(values: Array, *columns: Array) -> list[Array]:
    """The entry of each int32 column at the largest float32, or its highest entry at several that tie."""
    bits = values.view(jnp.int32)
    ranks = jnp.where(bits < 0, bits ^ 0x7FFFFFFF, bits)
    if platforms.current() != "cpu":  # where a second pass would be a kernel
        starts = (np.int32(_LEAST),) * (1 + len(columns))
        return list(jax.lax.reduce((ranks, *columns), starts, _higher, [0]))[1:]
    is_largest = ranks == _alone(ranks, jax.lax.max, _LEAST)
    return together(*((jnp.where(is_largest, column, _LEAST), jax.lax.max, _LEAST) for column in columns))


def _higher(some: Sequence[Array], others: Sequence[Array]) -> tuple[Array, ...]:
    """Of two ranks with their entries."""
    return tuple(
        jnp.where(some[0] == others[0], jnp.maximum(a, b), jnp.where(some[0] > others[0], a, b))
        for a, b in zip(some, others, strict=True)
    )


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


def carried_down(top: Array, chosen: Array, values: Array) -> Array:
    """Rows of flags. Each is the row above, or at first `top`, with its own `values` where `chosen`."""
    if platforms.current() == "cpu":

        def write(above: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
            kept, written = row
            below = above & kept | written
            return below, below

        return jax.lax.scan(write, top, (~chosen, chosen & values))[1]
    order = jnp.arange(len(chosen), dtype=jnp.int32)[:, None]
    latest = jax.lax.cummax(
        jnp.where(chosen, 2 * order + jnp.int32(values), -1)
    )  # a loop would be many kernels
    return jnp.where(latest < 0, top[None], latest & 1 == 1)


def least(words: Array, count: int) -> Array:
    """Flags of the `count` least of some distinct uint32s, which are spread evenly.

    A CPU finds the cut by interpolation, in about five passes. Elsewhere a loop of unknown length would ask
    the host, so the cut is settled bit by bit.
    """

    def below(cut: Array) -> Array:
        return (words < cut).sum(dtype=jnp.int32)

    def settle_bit(i: Array, cut: Array) -> Array:
        higher = cut | (np.uint32(2**31) >> jnp.asarray(i).astype(jnp.uint32))
        return jnp.where(below(higher) <= count, higher, cut)

    if platforms.current() != "cpu":
        return words < jax.lax.fori_loop(0, 32, settle_bit, np.uint32(0))

    def narrow(ends: _Bracket) -> _Bracket:
        low, few, high, many = ends
        share = (jnp.float32(count - few) + 0.5) * reciprocal(jnp.float32(many - few + 1))
        cut = low + jnp.clip((jnp.float32(high - low) * share).astype(jnp.uint32), 1, high - low)
        found = below(cut)
        return select(found <= count, (cut, found, high, many), (low, few, cut - 1, found))

    start = jnp.uint32(0), jnp.int32(0), jnp.uint32(2**32 - 1), jnp.int32(len(words))
    return words < jax.lax.while_loop(lambda ends: ends[1] < count, narrow, start)[0]


def total(terms: Array) -> Array:
    """The sum of integers along a short first axis. A CPU vectorises it only where it is written out."""
    return sum(terms[1:], terms[0]) if platforms.current() == "cpu" else terms.sum(axis=0, dtype=terms.dtype)


def reproducible_sum(terms: Array) -> Array:
    """Of a float32 vector, to 27 bits of its largest term. A plain sum changes with the shape of a batch."""
    _, exponent = jnp.frexp(jnp.abs(terms).max())
    shift = jnp.maximum(exponent, -90) - 27
    whole = jnp.round(terms * power_of_two(-shift)).astype(jnp.int32)
    high, middle, low = (part.sum(dtype=jnp.int32) for part in (whole >> 18, whole >> 9 & 511, whole & 511))
    middle += low >> 9
    rest = (middle & 511) << 9 | low & 511
    return ((high + (middle >> 9)).astype(jnp.float32) * 2**18 + rest.astype(jnp.float32)) * power_of_two(
        shift
    )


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
