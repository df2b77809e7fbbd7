"""Alpha and beta, held as exact fractions of two int32 leaves."""

import math
import numbers
from fractions import Fraction
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import arithmetic, checks
from mlw_jax._core.arrays import AnyArray
from mlw_jax._core.pytrees import Frozen, array_module
from mlw_jax._core.refusals import required
from mlw_jax._xla import platforms
from mlw_jax._xla.compiler import computed_once
from mlw_jax.learners import simplest


class Ratio(Frozen):
    """A positive fraction."""

    numerator: Any
    denominator: Any

    def __init__(self, numerator: Any, denominator: Any) -> None:
        self._set(numerator=numerator, denominator=denominator)

    @jax.jit
    def log(self) -> Array:
        """The float32 logarithm, within 11 units of 2^-24 relative to itself, even next to 1."""
        excess = (self.numerator - self.denominator).astype(jnp.float32)
        smaller = jnp.minimum(self.numerator, self.denominator).astype(jnp.float32)
        return computed_once(arithmetic.log_ratio, excess, smaller)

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


RatioLike: TypeAlias = int | float | Fraction | str | AnyArray | Ratio
ONE = Ratio(np.int32(1), np.int32(1))

_TPU_DIVISION = 256  # units in the last place. The user's own `1 / alpha` may err there by 198


def rates_of(learner: object) -> list[Ratio]:
    nodes = jax.tree.leaves(learner, is_leaf=lambda node: isinstance(node, Ratio))
    return [node for node in nodes if isinstance(node, Ratio)]


def promotion(alpha: RatioLike) -> Ratio:
    return _ratio("alpha", alpha, 1, math.inf, "greater than 1")


def demotion(beta: RatioLike) -> Ratio:
    return _ratio("beta", beta, 0, 1, "strictly between 0 and 1")


def inverse_if_near(beta: RatioLike, alpha: Ratio) -> Ratio:
    """`demotion(beta)`, but a float32 that could have come from `1 / alpha` is just that.

    The inverse of a float32 may lie nearer to another fraction, and the rates would then never cancel.
    """
    rate = demotion(beta)
    if not _is_float32(beta):
        return rate
    array = array_module((alpha, rate))
    inverse = Ratio(alpha.denominator, alpha.numerator)
    numerator = array.float32(inverse.numerator)
    miss = array.float32(beta) * array.float32(inverse.denominator) - numerator
    slip = _TPU_DIVISION if isinstance(beta, Array) and platforms.current() == "tpu" else simplest.SLIP
    is_near = abs(miss) <= slip * np.finfo(np.float32).eps * numerator
    return jax.tree.map(lambda near, far: array.where(is_near, near, far)[()], inverse, rate)


def _is_float32(value: RatioLike) -> bool:
    """Whether it is read as one, as any traced number is."""
    if isinstance(value, jax.core.Tracer):
        return True
    return getattr(value, "dtype", float) in (np.float16, np.float32, jnp.bfloat16)


def _ratio(name: str, value: RatioLike, above: int, below: float, wanted: str) -> Ratio:
    if isinstance(value, Ratio):
        if not checks.is_traced(value):
            quotients = np.asarray(value.numerator) / np.asarray(value.denominator)
            if not np.all((above < quotients) & (quotients < below)):
                raise ValueError(f"{name} must be {wanted}, not {value}")
        return value
    if _is_float32(value):
        return _from_float32(name, array_module(value).asarray(value, np.float32), above, below, wanted)

    is_array = isinstance(value, np.ndarray | jax.Array)
    values = np.ravel(np.asarray(value)).tolist() if is_array else [value]
    fractions = [_fraction(name, item) for item in values]
    for item, fraction in zip(values, fractions, strict=True):
        if not above < fraction < below:
            raise ValueError(f"{name} must be {wanted}, not {item}")
        if max(fraction.as_integer_ratio()) > simplest.MAX_TERM:
            raise ValueError(
                f"{name} must be a fraction of two numbers below 2^31, and {item} is not: "
                "give a simpler one, such as '3/2' or '1/1000'"
            )
    shape = np.asarray(value).shape if is_array else ()
    pairs = np.array([fraction.as_integer_ratio() for fraction in fractions], np.int32)
    return Ratio(*pairs.T.reshape(2, *shape))


def _fraction(name: str, value: object) -> Fraction:
    problem = f"{name} must be a finite number or a fraction such as '3/2', not {value!r}"
    if isinstance(value, bool) or not isinstance(value, str | float | numbers.Rational):
        raise TypeError(problem)
    try:
        if isinstance(value, float):
            return simplest.of_float(value)
        return Fraction(value.replace(" ", "") if isinstance(value, str) else value)
    except (ValueError, ZeroDivisionError, OverflowError):
        raise ValueError(problem) from None


def _from_float32(name: str, value: Array, above: int, below: float, wanted: str) -> Ratio:
    value = required((above < value) & (value < below), f"{name} must be {wanted}, not {{}}", value, value)
    fits = (value >= simplest.LEAST_FLOAT32) & (value <= simplest.MOST_FLOAT32)
    value = required(fits, f"{name} must lie from 2^-30 to 2^30 as a float32, not {{}}", value, value)
    if checks.is_traced(value):
        return Ratio(*simplest.of_float32(value))
    with jax.core.eval_context():  # so that it stays a number inside the user's jit
        return Ratio(*(np.asarray(term)[()] for term in simplest.of_float32(value)))
