"""Instances with an attribute for each monomial (Nevo and El-Yaniv, Lemmas 1 and 2)."""

import itertools
import math
from collections.abc import Mapping, Sequence

import jax.numpy as jnp
from jax import Array

from mlw_jax._core import checks
from mlw_jax._core.arrays import Values
from mlw_jax._core.pytrees import Frozen, static
from mlw_jax.targets.combinations import combinations, rank

MAX_LITERALS = 20

Monomial = Mapping[int, bool]
"""The value that each of some attributes must have."""


class Expansion(Frozen):
    """The paper's map T, from an instance to the values of all its short monomials (Lemmas 1 and 2).

    A monomial is a conjunction of literals, such as `x1 and not x2`. Shorter ones come first, except that the
    empty one, which is always on, comes last. So `k=1, negations=False` is Lemma 2, which only adds that
    constant.

        width = 1 + sum over i = 1..k of C(n, i) 2^i,    without the 2^i if there are no negations

    Args:
        n: The number of attributes before the expansion. The width may be at most 4,000,000.
        k: The most literals in a monomial, from 1 to 20.
        negations: Whether a literal may be a negation.

    >>> expansion = Expansion(n=2, k=1)
    >>> expansion.names(), expansion([1, 0]).astype(int).tolist()
    (['x1', 'not x1', 'x2', 'not x2', 'true'], [1, 0, 0, 1, 1])
    """

    n: int = static()
    k: int = static()
    negations: bool = static()

    def __init__(self, n: int, k: int = 1, negations: bool = True) -> None:
        self._set(n=checks.width(n), k=check_literals(k), negations=checks.flag("negations", negations))
        if self.width > checks.MAX_WIDTH:
            raise ValueError(
                f"the expansion of n = {self.n:,} with k = {self.k} would have {self.width:,} attributes, "
                f"and the limit is {checks.MAX_WIDTH:,}"
            )

    @property
    def width(self) -> int:
        """The number of attributes after the expansion, the paper's n2."""
        return self._shorter_than(self.k + 1) + 1

    def __call__(self, x: Values) -> Array:
        """Expand instances.

        Args:
            x: An instance of 0s and 1s of shape `(n,)`, or several of shape `(..., n)`.

        Returns:
            Booleans of shape `(..., width)`.
        """
        x = jnp.asarray(checks.binary("x", x))
        if x.shape[-1:] != (self.n,):
            raise ValueError(f"x must have {self.n} attributes, but has shape {x.shape}")
        parts = []
        for size in self._sizes():
            values = x[..., combinations(self.n, size)]
            if self.negations:  # exactly one pattern of signs is on
                places = jnp.broadcast_to(2 ** jnp.arange(size)[::-1], values.shape)
                pattern = jnp.where(values, 0, places).sum(axis=-1)
                on = pattern[..., None] == jnp.broadcast_to(jnp.arange(2**size), (*pattern.shape, 2**size))
                parts.append(on.reshape(*x.shape[:-1], on.shape[-2] * 2**size))
            else:
                parts.append(values.all(axis=-1))
        return jnp.concatenate([*parts, jnp.ones((*x.shape[:-1], 1), bool)], axis=-1)

    def names(self, variables: Sequence[str] | None = None) -> list[str]:
        """Name the expanded attributes.

        Args:
            variables: Your own names for the n attributes, by default x1, x2 and so on.

        Returns:
            A text such as `x3 and not x7` for each of the `width` attributes, in order.
        """
        if variables is not None and len(variables) != self.n:
            raise ValueError(f"variables must be {self.n} names, not {len(variables)}")
        signs = [True, False] if self.negations else [True]
        return [
            spell(dict(zip(attributes, values, strict=True)), variables)
            for size in self._sizes()
            for attributes in combinations(self.n, size).tolist()
            for values in itertools.product(signs, repeat=size)
        ] + ["true"]

    def index(self, monomial: Monomial) -> int:
        """Find a monomial among the expanded attributes.

        Args:
            monomial: The value that each of its attributes must have, such as `{0: True, 6: False}`.

        Returns:
            Its place, from 0.
        """
        size = len(monomial)
        negated = [not monomial[attribute] for attribute in sorted(monomial)]
        if size > self.k or max(monomial, default=0) >= self.n or (any(negated) and not self.negations):
            raise ValueError(f"{self} has no attribute {spell(monomial)}")
        if size == 0:
            return self.width - 1
        pattern = sum(bit << place for place, bit in enumerate(reversed(negated)))
        return self._shorter_than(size) + rank(monomial) * (1 + self.negations) ** size + pattern

    def _sizes(self) -> range:
        return range(1, min(self.k, self.n) + 1)

    def _shorter_than(self, size: int) -> int:
        return sum((1 + self.negations) ** i * math.comb(self.n, i) for i in range(1, size))


def spell(monomial: Monomial, variables: Sequence[str] | None = None) -> str:
    names = {a: f"x{a + 1}" if variables is None else variables[a] for a in sorted(monomial)}
    return " and ".join(f"{'' if monomial[a] else 'not '}{name}" for a, name in names.items()) or "true"


def check_literals(k: int) -> int:
    return checks.whole("k", k, 1, MAX_LITERALS)
