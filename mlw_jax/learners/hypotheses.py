"""The forms of hypothesis that the papers' learners share.

A learner names its form once. The form then gives the exact prediction, the weights to look at, the float32
rows for the engines with their errors, and the whole-number rows for the oracle.
"""

import math
from fractions import Fraction
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax.arrays import Integers
from mlw_jax.learners.exact import signed_powers, thresholds, ties, weights
from mlw_jax.learners.ratio import Ratio
from mlw_jax.protocols import Rows, Work
from mlw_jax.reductions import first, reproducible_sum, some


class Hypothesis(Protocol):
    def first_to_fire(self, x: Array) -> tuple[Array, Array]: ...

    def margins(self, x: Array) -> Array:
        """For each row, in float32: how far above firing it is, or how far below if negative."""

    def weights(self) -> Array: ...

    def rows(self) -> tuple[Rows, Rows]:
        """The rows, and bounds on their relative errors."""

    def exact_rows(self, work: Work) -> tuple[Any, int]: ...


class Powers(NamedTuple):
    """A row fires if its active weights sum to n. Each is `alpha ** exponent` where `live`, and else 0."""

    alpha: Ratio
    exponents: Array
    n: int
    live: Array | None = None

    def first_to_fire(self, x: Array) -> tuple[Array, Array]:
        active = x if self.live is None else x[None] & self.live
        return thresholds.first_to_reach_n(jnp.atleast_2d(self.exponents), active, self.alpha, self.n)

    def margins(self, x: Array) -> Array:
        logs = jnp.atleast_2d(self.exponents).astype(jnp.float32) * self.alpha.log()
        active = jnp.broadcast_to(x if self.live is None else x[None] & self.live, logs.shape)
        return jax.vmap(_log_sum)(logs, active) - jnp.log(jnp.float32(self.n))

    def weights(self) -> Array:
        return self._masked(weights.powers(self.alpha, self.exponents)[0])

    def rows(self) -> tuple[Rows, Rows]:
        powers, errors = weights.clipped_powers(self.alpha, jnp.atleast_2d(self.exponents))
        return Rows(self._masked(powers), self.n), Rows(errors, 0)

    def exact_rows(self, work: Work) -> tuple[Any, int]:
        live = True if self.live is None else self.live
        powers, one = _whole_powers(self.alpha.fraction(), np.where(live, self.exponents, 0), work)
        return np.where(live, powers, 0), one * self.n

    def _masked(self, powers: Array) -> Array:
        return powers if self.live is None else jnp.where(self.live, powers, 0)


class Disjunctions(NamedTuple):
    """A row fires if one of its `members` is active."""

    members: Array

    def first_to_fire(self, x: Array) -> tuple[Array, Array]:
        return first(some(x[None] & self.members)), jnp.bool_(False)

    def margins(self, x: Array) -> Array:
        return (x[None] & self.members).sum(axis=1, dtype=jnp.float32) - 0.5

    def weights(self) -> Array:
        return self.members.astype(jnp.float32)

    def rows(self) -> tuple[Rows, Rows]:
        return Rows(self.weights(), 0.5), Rows(jnp.float32(0), 0)

    def exact_rows(self, work: Work) -> tuple[Any, int]:
        return self.members, 1


class Halfspace(NamedTuple):
    """One row, which fires if its active `steps` sum to more than 0. Each weight is `scale * steps`."""

    steps: Array
    scale: Any

    def first_to_fire(self, x: Array) -> tuple[Array, Array]:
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

    def exact_rows(self, work: Work) -> tuple[Any, int]:
        return self.steps, 1


class SignedPowers(NamedTuple):
    """One row, which fires if its active weights sum to more than 0. Each is `sign(z) * |z| ** degree`.

    The `steps` are z.
    """

    steps: Array
    degree: Array

    def first_to_fire(self, x: Array) -> tuple[Array, Array]:
        fires = signed_powers.sum_is_positive(jnp.where(x, self.steps, 0), self.degree)
        return (~fires).astype(jnp.int32), jnp.bool_(False)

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

    def exact_rows(self, work: Work) -> tuple[Any, int]:
        (distinct, places), degree = np.unique(self.steps, return_inverse=True), int(self.degree)
        work.weigh(bits=degree * int(np.abs(distinct).max()).bit_length())
        work.spend(self.steps.size)
        return np.array([z * abs(z) ** (degree - 1) for z in distinct.tolist()], object)[places], 0


class Balance(NamedTuple):
    """One row, which fires if the active `w1 - w0` sum to 0 or more, or if `strict` to more than 0.

    Here `w1 = alpha**up * beta**down` and `w0 = beta**up * alpha**down`. A `constant` attribute is the last.
    """

    alpha: Ratio
    beta: Ratio
    up: Array
    down: Array
    constant: bool
    strict: bool

    def first_to_fire(self, x: Array) -> tuple[Array, Array]:
        # A sum is positive unless its negation, which swaps the counters, is at least 0.
        up, down = (self.down, self.up) if self.strict else (self.up, self.down)
        active = with_constant(x, self.constant)
        verdict = thresholds.balance_is_nonnegative(up, down, active, self.alpha, self.beta)
        return (verdict.fires == self.strict).astype(jnp.int32), verdict.undecided

    def margins(self, x: Array) -> Array:
        sums = jax.vmap(_log_sum, (0, None))(self._log_weights(), with_constant(x, self.constant))
        return jnp.diff(sums)

    def weights(self) -> Array:
        return jnp.exp(self._log_weights())

    def rows(self) -> tuple[Rows, Rows]:
        net, errors = weights.scaled_net_weights(self.up, self.down, self.alpha, self.beta)
        if self.constant:
            return Rows(net[None, :-1], -net[-1]), Rows(errors[None, :-1], errors[-1])
        return Rows(net[None], 0), Rows(errors[None], 0)

    def exact_rows(self, work: Work) -> tuple[Any, int]:
        counters, alpha, beta = np.stack([self.up, self.down]), self.alpha.fraction(), self.beta.fraction()
        w1, w0 = _whole_powers(alpha, counters, work)[0] * _whole_powers(beta, counters[::-1], work)[0]
        return ((w1 - w0)[:-1], w0[-1] - w1[-1]) if self.constant else (w1 - w0, 0)

    def _log_weights(self) -> Array:
        alphas, betas = jnp.stack([self.down, self.up]), jnp.stack([self.up, self.down])
        return ties.log_powers(alphas, betas, self.alpha, self.beta)[0]


def _log_sum(logs: Array, active: Array) -> Array:
    """The logarithm of the sum of the active weights. Without any it is -100, so that a score is finite."""
    top = jnp.where(active, logs, -jnp.inf).max()
    return jnp.where(
        active.any(), top + jnp.log(reproducible_sum(jnp.where(active, jnp.exp(logs - top), 0))), -100
    )


def with_constant(x: Array, constant: bool) -> Array:
    return jnp.append(x, jnp.ones(1, x.dtype)) if constant else x


def _whole_powers(base: Fraction, exponents: Integers, work: Work) -> tuple[Any, int]:
    """`base ** exponents` and 1, both times a common denominator."""
    distinct, places = np.unique(np.append(exponents, 0), return_inverse=True)
    (a, b), low, high = base.as_integer_ratio(), int(distinct[0]), int(distinct[-1])
    work.weigh(bits=(high - low) * math.log2(max(a, b)))
    work.spend(exponents.size)
    powers = np.array([a ** (e - low) * b ** (high - e) for e in distinct.tolist()], object)[places]
    return powers[:-1].reshape(exponents.shape), powers[-1]
