"""The forms of a hypothesis: a list of linear tests, of which the first that fires gives the output.

A learner names its form once. The form then gives the exact prediction, the weights to look at, the float32
rows for the engines with their errors, and the whole-number rows for the oracle.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import arithmetic
from mlw_jax._core.arrays import AnyArray, Integers, Real
from mlw_jax._core.protocols import Rows, Work
from mlw_jax._xla.reductions import first, reproducible_sum, some
from mlw_jax.learners.exact import signed_powers, thresholds, ties, weights
from mlw_jax.learners.ratio import Ratio, RatioLike, demotion, promotion


class Outline(NamedTuple):
    """What a hypothesis is like in every state."""

    depth: int
    nonnegative: bool  # no weight is negative, and the thresholds are positive
    strict: bool  # a row must exceed its threshold to fire


class Hypothesis(Protocol):
    """Of any form. The last row says 1, those above it alternate, and the output is 0 if none fires."""

    def outline(self) -> Outline:
        """From shapes alone. It refuses arrays that could not be exact."""

    def first_to_fire(self, x: Array, quickly: bool = False) -> tuple[Array, Array]:
        """The first row that fires on x, or the number of rows, and whether that is undecided.

        If it is wanted `quickly`, there is no branch, and all that float32 cannot settle is undecided.
        """

    def margins(self, x: Array) -> Array:
        """For each row, in float32: how far above firing it is, or how far below if negative."""

    def weights(self) -> Array:
        """In float32, for looking at."""

    def rows(self) -> tuple[Rows, Rows]:
        """The rows, and bounds on their relative errors."""

    def exact_rows(self, work: Work) -> tuple[AnyArray, int]:
        """The same tests in whole numbers, on the host."""


class Powers(NamedTuple):
    """A row fires if its active weights sum to n. This is the form of the Winnows.

    Attributes:
        alpha: The rate, above 1.
        exponents: Whole numbers of shape `(n,)` or `(rows, n)`. Each weight is `alpha ** exponent`.
        n: The threshold, a whole number from 1.
        live: Flags of the weights that are not 0, by default all.
    """

    alpha: RatioLike
    exponents: Array
    n: int
    live: Array | None = None

    def outline(self) -> Outline:
        _check_whole(self, "exponents", "n")
        return Outline(len(jnp.atleast_2d(self.exponents)), nonnegative=True, strict=False)

    def first_to_fire(self, x: Array, quickly: bool = False) -> tuple[Array, Array]:
        active = x if self.live is None else x[None] & self.live
        exponents = jnp.atleast_2d(self.exponents)
        return thresholds.first_to_reach_n(exponents, active, _rate(self.alpha), self.n, quickly)

    def margins(self, x: Array) -> Array:
        logs = jnp.atleast_2d(self.exponents).astype(jnp.float32) * _rate(self.alpha).log()
        active = jnp.broadcast_to(x if self.live is None else x[None] & self.live, logs.shape)
        return jax.vmap(_log_sum)(logs, active) - arithmetic.log(jnp.float32(self.n))

    def weights(self) -> Array:
        return self._masked(weights.powers(_rate(self.alpha), self.exponents)[0])

    def rows(self) -> tuple[Rows, Rows]:
        powers, errors = weights.clipped_powers(_rate(self.alpha), jnp.atleast_2d(self.exponents))
        return Rows(self._masked(powers), self.n), Rows(errors, 0)

    def exact_rows(self, work: Work) -> tuple[AnyArray, int]:
        live = True if self.live is None else self.live
        powers, one = _whole_powers(_rate(self.alpha).fraction(), np.where(live, self.exponents, 0), work)
        return np.where(live, powers, 0), one * self.n

    def _masked(self, powers: Array) -> Array:
        return powers if self.live is None else jnp.where(self.live, powers, 0)


class Disjunctions(NamedTuple):
    """A row fires if one of its members is active. This is the form of Rivest's algorithm.

    Attributes:
        members: Flags of shape `(n,)` or `(rows, n)`.
    """

    members: Array

    def outline(self) -> Outline:
        if self.members.dtype != bool:
            raise TypeError(f"the members of Disjunctions must be flags, not {self.members.dtype}")
        return Outline(len(jnp.atleast_2d(self.members)), nonnegative=True, strict=False)

    def first_to_fire(self, x: Array, quickly: bool = False) -> tuple[Array, Array]:
        return first(some(x[None] & self.members)), jnp.bool_(False)

    def margins(self, x: Array) -> Array:
        return (x[None] & self.members).sum(axis=1, dtype=jnp.float32) - 0.5

    def weights(self) -> Array:
        return self.members.astype(jnp.float32)

    def rows(self) -> tuple[Rows, Rows]:
        return Rows(jnp.atleast_2d(self.weights()), 0.5), Rows(jnp.float32(0), 0)

    def exact_rows(self, work: Work) -> tuple[AnyArray, int]:
        return self.members, 1


class Halfspace(NamedTuple):
    """One row, which fires if its active `steps` sum to more than 0. This is the form of the Perceptron.

    Attributes:
        steps: Whole numbers of shape `(n,)`.
        scale: Each weight is `scale * steps`, which changes no prediction.
    """

    steps: Array
    scale: Real = 1.0

    def outline(self) -> Outline:
        return _one_row(self, "steps", strict=False)

    def first_to_fire(self, x: Array, quickly: bool = False) -> tuple[Array, Array]:
        active = jnp.where(x, self.steps, 0)
        may_wrap = jnp.abs(active.astype(jnp.float32).sum()) > 2.0**30
        return (active.sum(dtype=jnp.int32) <= 0).astype(jnp.int32), may_wrap

    def margins(self, x: Array) -> Array:
        return jnp.float32(self.scale) * (jnp.where(x, self.steps, 0).sum().astype(jnp.float32)[None] - 0.5)

    def weights(self) -> Array:
        return jnp.float32(self.scale) * self.steps.astype(jnp.float32)

    def rows(self) -> tuple[Rows, Rows]:
        errors = jnp.where(jnp.abs(self.steps[None]) > 2**24, jnp.float32(2.0**-23), 0)
        return Rows(self.steps[None].astype(jnp.float32), 0.5), Rows(errors, 0)

    def exact_rows(self, work: Work) -> tuple[AnyArray, int]:
        return self.steps, 1


class SignedPowers(NamedTuple):
    """One row, which fires if its active weights sum to more than 0. Each is `sign(z) * |z| ** degree`.

    Attributes:
        steps: The whole numbers z, of shape `(n,)`.
        degree: A whole number from 1 to 63.
    """

    steps: Array
    degree: Array

    def outline(self) -> Outline:
        _check_whole(self, "degree")
        return _one_row(self, "steps", strict=True)

    def first_to_fire(self, x: Array, quickly: bool = False) -> tuple[Array, Array]:
        verdict = signed_powers.sum_is_positive(jnp.where(x, self.steps, 0), self.degree, quickly)
        return (~verdict.fires).astype(jnp.int32), verdict.undecided

    def margins(self, x: Array) -> Array:
        """The root of the sum, since float32 may not hold the sum itself."""
        z = jnp.where(x, self.steps, 0).astype(jnp.float32)
        top = jnp.maximum(jnp.abs(z).max(), 1)
        total = reproducible_sum(jnp.sign(z) * signed_powers.power(jnp.abs(z) / top, self.degree))
        return (jnp.sign(total) * top * jnp.abs(total) ** (1 / jnp.float32(self.degree)))[None]

    def weights(self) -> Array:
        z = self.steps.astype(jnp.float32)
        return jnp.sign(z) * signed_powers.power(jnp.abs(z), self.degree)

    def rows(self) -> tuple[Rows, Rows]:
        values, errors = signed_powers.row(self.steps, self.degree)
        return Rows(values[None], 0), Rows(errors[None], 0)

    def exact_rows(self, work: Work) -> tuple[AnyArray, int]:
        (distinct, places), degree = np.unique(self.steps, return_inverse=True), int(self.degree)
        work.weigh(bits=degree * int(np.abs(distinct).max()).bit_length())
        work.spend(self.steps.size)
        return np.array([z * abs(z) ** (degree - 1) for z in distinct.tolist()], object)[places], 0


class Balance(NamedTuple):
    """One row, which fires if the active `w1 - w0` sum to 0 or more, or if `strict` to more than 0.

    Here `w1 = alpha**up * beta**down` and `w0 = beta**up * alpha**down`.

    Attributes:
        alpha: The rate of promotion, above 1.
        beta: The rate of demotion, strictly between 0 and 1.
        up: Whole numbers, one for each attribute.
        down: As many more.
        constant: Whether they have one more entry, the last, for an attribute that is always on.
        strict: Whether a tie says 0.
    """

    alpha: RatioLike
    beta: RatioLike
    up: Array
    down: Array
    constant: bool = False
    strict: bool = False

    def outline(self) -> Outline:
        _check_whole(self, "down")
        return _one_row(self, "up", self.strict)

    def first_to_fire(self, x: Array, quickly: bool = False) -> tuple[Array, Array]:
        # A sum is positive unless its negation, which swaps the counters, is at least 0.
        up, down = (self.down, self.up) if self.strict else (self.up, self.down)
        active = with_constant(x, self.constant)
        verdict = thresholds.balance_is_nonnegative(
            up, down, active, _rate(self.alpha), _rate(self.beta, demotion), quickly
        )
        return (verdict.fires == self.strict).astype(jnp.int32), verdict.undecided

    def margins(self, x: Array) -> Array:
        sums = jax.vmap(_log_sum, (0, None))(self._log_weights(), with_constant(x, self.constant))
        return jnp.diff(sums)

    def weights(self) -> Array:
        return jnp.exp(self._log_weights())

    def rows(self) -> tuple[Rows, Rows]:
        net, errors = weights.scaled_net_weights(
            self.up, self.down, _rate(self.alpha), _rate(self.beta, demotion)
        )
        if self.constant:
            return Rows(net[None, :-1], -net[-1]), Rows(errors[None, :-1], errors[-1])
        return Rows(net[None], 0), Rows(errors[None], 0)

    def exact_rows(self, work: Work) -> tuple[AnyArray, int]:
        counters, alpha, beta = (
            np.stack([self.up, self.down]),
            _rate(self.alpha).fraction(),
            _rate(self.beta, demotion).fraction(),
        )
        w1, w0 = _whole_powers(alpha, counters, work)[0] * _whole_powers(beta, counters[::-1], work)[0]
        return ((w1 - w0)[:-1], w0[-1] - w1[-1]) if self.constant else (w1 - w0, 0)

    def _log_weights(self) -> Array:
        alphas, betas = jnp.stack([self.down, self.up]), jnp.stack([self.up, self.down])
        return ties.log_powers(alphas, betas, _rate(self.alpha), _rate(self.beta, demotion))[0]


def _rate(given: RatioLike, read: Callable[[RatioLike], Ratio] = promotion) -> Ratio:
    """A float is read as the float32 that it is in a compiled program."""
    if isinstance(given, Ratio):
        return given
    return read(np.asarray(given, np.float32) if isinstance(given, float) else given)


def _check_whole(form: Hypothesis, *fields: str) -> None:
    for name in fields:
        if not jnp.issubdtype(kind := jnp.result_type(getattr(form, name)), jnp.signedinteger):
            raise TypeError(f"the {name} of {type(form).__name__} must be whole, as int32 is, and not {kind}")


def _one_row(form: Hypothesis, field: str, strict: bool) -> Outline:
    _check_whole(form, field)
    if (shape := getattr(form, field).shape)[1:]:
        raise ValueError(f"{type(form).__name__} has one row, so its {field} cannot have the shape {shape}")
    return Outline(1, nonnegative=False, strict=strict)


def _log_sum(logs: Array, active: Array) -> Array:
    """The logarithm of the sum of the active weights. Without any it is -100, so that a score is finite."""
    top = jnp.where(active, logs, -jnp.inf).max()
    total = reproducible_sum(jnp.where(active, arithmetic.exp(logs - top), 0))
    return jnp.where(active.any(), top + arithmetic.log(total), -100)


def with_constant(x: Array, constant: bool) -> Array:
    return jnp.append(x, jnp.ones(1, x.dtype)) if constant else x


def _whole_powers(base: Fraction, exponents: Integers, work: Work) -> tuple[AnyArray, int]:
    """`base ** exponents` and 1, both times a common denominator."""
    distinct, places = np.unique(np.append(exponents, [0]), return_inverse=True)
    (a, b), low, high = base.as_integer_ratio(), int(distinct[0]), int(distinct[-1])
    work.weigh(bits=(high - low) * math.log2(max(a, b)))
    work.spend(exponents.size)
    powers = np.array([a ** (e - low) * b ** (high - e) for e in distinct.tolist()], object)[places]
    return powers[:-1].reshape(exponents.shape), powers[-1]
