"""Float32 functions made of products, sums and integer operations, so that every device has one error bound.

A TPU's own `log` errs by thousands of units in the last place, and even a GPU's division by two. Whatever a
decision or the law of a draw rests on is computed here. What only steers the work may use JAX's functions.

Errors are relative, in units of 2^-24, which is the most that one product or sum rounds. The bounds hold
whether or not the compiler fuses a product with a sum. Subnormal numbers count as 0, since only some devices
have them. Each polynomial is a minimax fit, and its own error is that of its float32 coefficients.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array, lax

UNIT = 2.0**-24
BOUNDS = {"exp": 3, "expm1": 6, "log": 4, "log1p": 5, "reciprocal": 3}
"""In units."""

LEAST_NORMAL = 2.0**-126

_LN2 = math.log(2)
_LN2_HEAD = 355 / 512  # of nine bits, so that its product with an exponent is exact
_EXP = (0.49999994, 0.1666652, 0.041668393, 0.008368781, 0.0013814466)
_LOG = (-0.4999999, 0.3333395, -0.2500176, 0.19962022, -0.16570306, 0.14918348, -0.1430931, 0.087360315)
_SQRT_HALF = 0x3F3504F3  # as bits
_TWICE_ONE = 0x7EF311C7  # the bits of x and of 1 / x sum to about this


def power_of_two(exponent: Array) -> Array:
    """Exactly, which `jnp.exp2` is not. The exponent is clipped to that of a normal number."""
    return _two_to(jnp.clip(exponent, -126, 127))


@jax.jit
def exp(x: Array) -> Array:
    """From -87 to 88. It is 0 from -88 down, and infinite from 89 up.

    `_split` gives the factor `1 + rest`, at least 0.7, within 1.3 units of 1. Adding 1 rounds once more.
    """
    power, rest = _split(x)
    return (1 + rest) * power


@jax.jit
def expm1(x: Array) -> Array:
    """Up to 88.

    Next to 0 the power is 1, and the result is `rest`. Elsewhere it is at least 0.4 of the power in size,
    which magnifies the 1.3 units of `rest` to 3.3. Two sums round once each.
    """
    power, rest = _split(x)
    return rest * power + (power - 1)


def _split(x: Array) -> tuple[Array, Array]:
    """`exp(x)` as `power * (1 + rest)`.

    The reduced argument is within 0.35 of 0. Its first difference is exact, and its second rounds by 0.25
    units of 1, which with the tail's own error moves `rest` by 0.45. The polynomial errs by 0.1, its
    roundings by 0.35, and the last sum by 0.25.
    """
    x = jnp.clip(x, -88, 89)
    whole = jnp.floor(x * (1 / _LN2) + 0.5)
    reduced = (x - whole * _LN2_HEAD) - whole * (_LN2 - _LN2_HEAD)
    return _two_to(whole.astype(jnp.int32)), _series(reduced, _EXP)


@jax.jit
def log(x: Array) -> Array:
    """Of a finite number, and minus infinity for 0 or less."""
    exponent = _nearest_exponent(x)
    mantissa = _from_bits(_bits(x) - (exponent << 23))
    return jnp.where(x >= LEAST_NORMAL, _log_of(exponent, mantissa - 1), -jnp.inf)


def log_rounded_up(x: Array) -> Array:
    """For bounds, and too high by up to 0.07. The bits of x follow the chords of its logarithm in base 2."""
    return (_bits(x) - (127 << 23)).astype(jnp.float32) * (_LN2 * 2.0**-23) + 0.061


@jax.jit
def log1p(x: Array) -> Array:
    """Above -1 and up to 2^126. At -1 it is -88.

    The rounded `1 + x` gives only the exponent. The excess rounds once, which adds 1.1 units to `_log_of`'s.
    """
    exponent = _nearest_exponent(1 + x)
    scale = _two_to(-exponent)
    return _log_of(exponent, x * scale + (scale - 1))


def _log_of(exponent: Array, excess: Array) -> Array:
    """The logarithm of `2**exponent * (1 + excess)`, where the last factor lies within the root of 2 of 1.

    The polynomial errs by 0.6 units and its roundings by 2.1. The whole part is exact but for 0.1 where it
    cancels most, at an exponent of 1, and the result is then no smaller than the series. The sum rounds once.
    """
    return exponent.astype(jnp.float32) * _LN2 + _series(excess, _LOG)


@jax.jit
def log_ratio(difference: Array, smaller: Array) -> Array:
    """`log(a / b)` from `a - b` and the smaller of the two, within 9 units even where they are close.

    That is the sum of the bounds for `reciprocal`, one product and `log1p`, which magnifies no error above 0.
    """
    size = log1p(jnp.abs(difference) * reciprocal(smaller))
    return jnp.where(difference < 0, -size, size)


@jax.jit
def reciprocal(x: Array) -> Array:
    """For sizes from 2^-126 to 2^125.

    The guess errs by 5.1%, and each of Newton's steps squares the error. So only the last step's roundings
    are left: its two products and its difference.
    """
    guess = _from_bits(_TWICE_ONE - _bits(x))
    for _ in range(3):
        guess = guess * (2 - x * guess)
    return guess


def _series(x: Array, coefficients: tuple[float, ...]) -> Array:
    """`x + x**2 (c0 + c1 x + ...)`, by Horner's rule."""
    total = coefficients[-1] * x
    for coefficient in coefficients[-2::-1]:
        total = (total + coefficient) * x
    return x + total * x


def _nearest_exponent(x: Array) -> Array:
    return (_bits(x) - _SQRT_HALF) >> 23


def _two_to(exponent: Array) -> Array:
    """It is 0 at -127, and infinite at 128."""
    return _from_bits((exponent + 127) << 23)


def _bits(x: Array) -> Array:
    return lax.bitcast_convert_type(x, jnp.int32)


def _from_bits(bits: Array) -> Array:
    return lax.bitcast_convert_type(bits, jnp.float32)
