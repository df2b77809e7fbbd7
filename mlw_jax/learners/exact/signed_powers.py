"""Weights `sign(z) |z| ** degree` of whole numbers z: the sign of their sum, and a row for the engines.

Float32 cannot hold such powers, so each z is first divided by one power of two, which rounds nothing. The
largest power then lies between 2^-63 and 1, and one that underflows is less than 2^-63 of it.
"""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core.arithmetic import power_of_two, reciprocal
from mlw_jax.learners.exact import long_integers
from mlw_jax.learners.exact.thresholds import grouped_sum, settled
from mlw_jax.learners.exact.ties import Decision

MAX_DEGREE = 63
_ROUNDING = 2.0**-23  # twice the relative error of one operation
_MARGIN = 1.001  # far above the error of a power of a quotient
_LEVELS = 16  # a level for each of the largest sizes, of which the last holds all the rest too
_TINY = 2.0**-60
"""In a row, whose weights total about 1, a smaller weight is given as this, so that it keeps its sign."""


def power(values: Array, degree: Array) -> Array:
    """By squaring. It errs as `degree - 1` roundings do, and not at all if the result fits a float32."""
    result = jnp.ones_like(values)
    for bit in reversed(range(MAX_DEGREE.bit_length())):
        result = result * result * jnp.where(degree >> bit & 1, values, 1)
    return result


@functools.partial(jax.jit, static_argnames="quickly")
def sum_is_positive(steps: Array, degree: Array, quickly: bool = False) -> Decision:
    """A float32 filter with an error bound, then the sum in long integers, which leaves nothing undecided."""
    sizes = jnp.abs(steps)
    shift = _bit_length(sizes.max())
    terms = _scaled(sizes, shift, degree)
    sides = jnp.stack([jnp.where(steps > 0, terms, 0), jnp.where(steps < 0, terms, 0)])
    (gain, loss), _, roundings = grouped_sum(sides, (sides.view(jnp.int32), jax.lax.max, 0))
    band = (gain + loss) * _ROUNDING * (2 * degree + roundings).astype(jnp.float32)
    sure = (jnp.abs(gain - loss) > band) | _fits(gain + loss, -shift * degree)
    return settled(Decision(gain > loss, ~sure), quickly, _long_sum_is_positive, steps, degree)


@jax.jit
def _long_sum_is_positive(steps: Array, degree: Array) -> Decision:
    """Terms of one size are taken together, so equal and opposite ones cost no multiplication."""

    def add_largest(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        size, total = carry
        count = jnp.where(sizes == size, jnp.sign(steps), 0).sum(dtype=jnp.int32)
        factors, start = jnp.where(count == 0, 0, degree), long_integers.of(count)
        term = jax.lax.fori_loop(jnp.int32(0), factors, lambda _, a: long_integers.times(a, size), start)
        return jnp.where(sizes < size, sizes, 0).max(), long_integers.plus(total, term)

    sizes = jnp.abs(steps)
    start = sizes.max(), long_integers.of(jnp.int32(0))
    _, total = jax.lax.while_loop(lambda carry: carry[0] > 0, add_largest, start)
    return Decision(long_integers.is_positive(total), jnp.bool_(False))


def row(steps: Array, degree: Array) -> tuple[Array, Array]:
    """Weights whose sums have the signs of the true sums, and bounds on their relative errors.

    At a high degree the powers span more bits than the screen has, and it would see neither a tie of the
    large ones nor the small ones at all. But a size whose power outweighs all smaller ones together decides
    unless it cancels, and any other weight that outweighs them does the same. So from the largest down, such
    heavy sizes get small powers of two, which are exact. The light ones keep their proportions.
    """
    sizes, level = jnp.abs(steps), jnp.arange(_LEVELS, dtype=jnp.int32)
    top = sizes.max()
    levels = jnp.minimum(top - sizes, _LEVELS - 1)
    counts = ((levels[None] == level[:, None]) & (sizes[None] > 0)).sum(axis=1, dtype=jnp.int32)
    size, lower = jnp.maximum(top - level, 1).astype(jnp.float32), level[None] > level[:, None]
    shares = power(jnp.where(lower, size[None] * reciprocal(size)[:, None], 0), degree)
    below = _MARGIN * (shares * counts[None].astype(jnp.float32)).sum(axis=1)  # in units of a level's power
    is_light = (counts > 0) & ((below >= 1) | (level == _LEVELS - 1))
    cut = jnp.where(is_light, level, _LEVELS).min()

    light = jnp.where(levels >= cut, sizes, 0)
    shift = _bit_length(light.max())
    values = _scaled(light, shift, degree)
    exact = _fits(values, (_bit_length(light & -light) - 1 - shift) * degree) | (light == 0)
    total = values.max() * jnp.where(level == cut, below + _MARGIN * counts.astype(jnp.float32), 0).sum()

    # A heavy level's weight exceeds the total below it, so its c members leave a total under c + 1 weights.
    room = jnp.where(lower & (level[None] < cut), _bit_length(counts)[None], 0).sum(axis=1, dtype=jnp.int32)
    unit = power_of_two(-room[0] - _exponent(total) - 1)
    values = jnp.where(levels >= cut, values * unit, power_of_two(room - room[0])[levels])
    errors = jnp.where(exact | (values < _TINY), 0, 2 * _ROUNDING * (degree + 1).astype(jnp.float32))
    return jnp.sign(steps).astype(jnp.float32) * jnp.maximum(values, _TINY), errors


def _scaled(sizes: Array, shift: Array, degree: Array) -> Array:
    """`(sizes / 2**shift) ** degree`, within `2 * degree` roundings."""
    return power(sizes.astype(jnp.float32) * power_of_two(-shift), degree)


def _fits(values: Array, unit: Array) -> Array:
    """Whether multiples of `2**unit` are so small that nothing was rounded on the way to them."""
    return _exponent(values) < unit + 23


def _exponent(values: Array) -> Array:
    """`floor(log2(values))`, and -127 for 0."""
    return (values.view(jnp.int32) >> 23) - 127


def _bit_length(values: Array) -> Array:
    return 32 - jax.lax.clz(values)
