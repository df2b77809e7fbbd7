"""Alpha and beta, held as exact fractions of two int32 leaves."""

import math
import numbers
from fractions import Fraction
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax import checks, platforms
from mlw_jax.pytrees import Frozen

_INT32_MAX = 2**31 - 1


class Ratio(Frozen):
    """A positive fraction. `exact` is false where it stands in for a traced value that would be refused."""

    numerator: Any
    denominator: Any
    exact: Any

    def __init__(self, numerator: Any, denominator: Any, exact: Any) -> None:
        self._set(numerator=numerator, denominator=denominator, exact=exact)

    def log(self) -> Array:
        """The float32 logarithm, within 11 units of 2^-24 relative to itself, even next to 1."""
        platforms.check_accuracy()
        excess = (self.numerator - self.denominator).astype(jnp.float32)
        smaller = jnp.minimum(self.numerator, self.denominator).astype(jnp.float32)
        return jnp.sign(excess) * jnp.log1p(jnp.abs(excess) / smaller)

    def is_power_of_two(self) -> Any:
        return (self.denominator == 1) & (self.numerator & (self.numerator - 1) == 0)

    def fraction(self) -> Fraction:
        return Fraction(int(self.numerator), int(self.denominator))

    def __float__(self) -> float:
        return int(self.numerator) / int(self.denominator)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, numbers.Real):
            return (float(self) if isinstance(other, float) else self.fraction()) == other
        return super().__eq__(other)

    def __repr__(self) -> str:
        if checks.is_traced(self) or np.ndim(self.numerator) or self.denominator != 1:
            return f"{self.numerator}/{self.denominator}"
        return str(self.numerator)


RatioLike: TypeAlias = int | float | Fraction | str | Array | np.ndarray[Any, Any] | Ratio
ONE = Ratio(np.int32(1), np.int32(1), np.True_)


def rates_of(learner: Any) -> list[Ratio]:
    nodes = jax.tree.leaves(learner, is_leaf=lambda node: isinstance(node, Ratio))
    return [node for node in nodes if isinstance(node, Ratio)]


def promotion(alpha: RatioLike) -> Ratio:
    return _ratio("alpha", alpha, 1, math.inf, "greater than 1")


def demotion(beta: RatioLike) -> Ratio:
    return _ratio("beta", beta, 0, 1, "strictly between 0 and 1")


def _ratio(name: str, value: RatioLike, above: int, below: float, wanted: str) -> Ratio:
    if isinstance(value, Ratio):
        if not checks.is_traced(value):
            quotients = np.asarray(value.numerator) / np.asarray(value.denominator)
            if not np.all((above < quotients) & (quotients < below)):
                raise ValueError(f"{name} must be {wanted}, not {value}")
        return value
    if checks.is_traced(value):
        return _from_traced(jnp.asarray(value, jnp.float32), above, below)
    # An array means its float32 values, so that it gives the same learner traced or not.
    is_array = isinstance(value, np.ndarray | jax.Array | np.float32)
    values = np.asarray(value, np.float32).ravel().tolist() if is_array else [value]
    fractions = [_fraction(name, item, simplest=not is_array) for item in values]
    for item, fraction in zip(values, fractions, strict=True):
        if not above < fraction < below:
            raise ValueError(f"{name} must be {wanted}, not {item}")
        if max(fraction.as_integer_ratio()) > _INT32_MAX:
            raise ValueError(
                f"{name} must be a fraction of two numbers below 2^31, and {item} is not: "
                "give a simpler one, such as '3/2' or '1/1000'"
            )
    shape = np.asarray(value).shape if is_array else ()
    pairs = np.array([fraction.as_integer_ratio() for fraction in fractions], np.int32)
    numerator, denominator = pairs.T.reshape(2, *shape)
    return Ratio(numerator, denominator, denominator > 0)


def _fraction(name: str, value: Any, simplest: bool) -> Fraction:
    problem = f"{name} must be a finite number or a fraction such as '3/2', not {value!r}"
    if isinstance(value, bool) or not isinstance(value, str | float | numbers.Rational):
        raise TypeError(problem)
    try:
        fraction = Fraction(value.replace(" ", "") if isinstance(value, str) else value)
    except (ValueError, ZeroDivisionError, OverflowError):
        raise ValueError(problem) from None
    if simplest and isinstance(value, float):
        nearby = [fraction.limit_denominator(2**bits) for bits in range(32)]
        nearby = [simple for simple in nearby if simple.numerator <= _INT32_MAX]
        # No fraction that fits rounds to 1.2000000000000002, which `linspace` gives for 6/5.
        for ulps in (0, 4):
            for simple in nearby:
                if abs(float(simple) - value) <= ulps * math.ulp(value):
                    return simple
    return fraction


def _from_traced(value: Array, above: int, below: float) -> Ratio:
    """A float32 is an integer over a power of two: take the least power that serves."""
    least, most = max(above * (1 + 2.0**-23), 2.0**-30), min(below - 2.0**-24, 2.0**31 - 128)
    usable = jnp.clip(jnp.nan_to_num(value), least, most)
    scaled = usable[..., None] * np.ldexp(np.float32(1), np.arange(31))
    is_whole = (scaled == jnp.floor(scaled)).at[..., -1].set(True)
    denominator = 1 << jnp.argmax(is_whole, axis=-1).astype(jnp.int32)
    numerator = jnp.round(usable * denominator.astype(jnp.float32))
    exact = numerator == value * denominator.astype(jnp.float32)
    return Ratio(numerator.astype(jnp.int32), denominator, exact)
