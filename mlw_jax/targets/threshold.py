"""Linear threshold functions with whole weights, such as "at least r of k" (Littlestone, 1988)."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import bits, checks, display
from mlw_jax._core.arrays import AnyArray, Values, Whole
from mlw_jax._core.refusals import required
from mlw_jax.targets import spelling
from mlw_jax.targets.base import Concept, random_key, random_sample, traced_whole, whole_numbers

MAX_TERMS = 100_000
MAX_SUM = 10**8

_WHOLE = "[0-9]{1,18}"
_TERM = re.compile(rf"([+-]) ?(?:({_WHOLE}) ?\*? ?)?{spelling.ATTRIBUTE} ?")


class Threshold(Concept):
    """A linear threshold function with whole weights.

        label = 1 if weights @ x[attributes] >= threshold, else 0

    Values between 0 and 1 are weighed as they are, to the nearest multiple of 2^-24. All three fields are
    leaves, so thresholds with equally many weights stack for vmap.

    Args:
        weights: Up to 100,000 whole numbers of either sign, whose magnitudes sum to at most 10^8.
        threshold: A whole number from -10^8 to 10^8.
        attributes: The attribute of each weight, by default the first ones. They count from 0, and in text
            from x1.

    >>> target = Threshold(weights=[2, 1, -1], threshold=2)
    >>> print(target)
    2 x1 + x2 - x3 >= 2
    >>> target([[1, 0, 0], [1, 0, 1], [1, 1, 1]]).tolist()
    [1, 0, 1]
    """

    name: ClassVar[str] = "threshold"
    constructors: ClassVar[Sequence[str]] = ("at_least", "parse", "random")
    attributes: AnyArray
    weights: AnyArray
    threshold: np.int32 | Array

    def __init__(
        self,
        weights: Sequence[int] | AnyArray,
        threshold: int | Array,
        attributes: Sequence[int] | AnyArray | None = None,
    ) -> None:
        terms = whole_numbers("weights", weights, -MAX_SUM, MAX_SUM, MAX_TERMS)
        terms = _within_the_sum(terms)
        attributes = range(len(terms)) if attributes is None else attributes
        indices = whole_numbers("attributes", attributes, 0, checks.MAX_WIDTH - 1, MAX_TERMS)
        if len(indices) != len(terms):
            raise ValueError(
                f"attributes must be as many as the weights, {len(terms):,}, not {len(indices):,}"
            )
        self._set(attributes=indices, weights=terms)
        if checks.is_traced(threshold):
            threshold = traced_whole("threshold", threshold, 0)
            self._set(threshold=checks.whole_leaf("threshold", threshold, -MAX_SUM, MAX_SUM))
        else:
            self._set(threshold=np.int32(checks.whole("threshold", threshold, -MAX_SUM, MAX_SUM)))

    @classmethod
    def at_least(cls, r: int, k: int) -> Self:
        """Make the function "at least r of the first k attributes are on".

        Args:
            r: How many must be on, from 1 to k.
            k: How many attributes count.

        Returns:
            The target with k weights of 1 and the threshold r.

        >>> Threshold.at_least(r=10, k=20)
        Threshold.parse('10 of x1..x20')
        """
        k = checks.whole("k", k, 1, MAX_TERMS)
        return cls([1] * k, checks.whole("r", r, 1, k))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a threshold function from its text.

        Args:
            text: A sum such as `"2 x1 + x2 - x3 >= 2"`, or a count such as `"3 of x1..x4 x7"`.

        Returns:
            The target.
        """
        text = spelling.tidy(text, "2 x1 - x2 >= 1")
        count = re.fullmatch(rf"(?:at least ?)?({_WHOLE}) ?of(.*)", text)
        if count:
            attributes = spelling.read_attributes(count[2], MAX_TERMS)
            r = checks.whole("the count in text", int(count[1]), 1, len(attributes))
            return cls([1] * len(attributes), r, attributes)
        sides = re.fullmatch(rf"([^>]+)>= ?([+-]? ?{_WHOLE})", text)
        if not sides:
            raise ValueError(f"text must be like '2 x1 - x2 >= 1' or '3 of x1..x5', not {text[:40]!r}")
        total = sides[1] if sides[1][0] in "+-" else f"+{sides[1]}"
        if _TERM.sub("", total):
            rule = "weights are whole, and attributes count from x1"
            raise ValueError(
                f"text has {sides[1].strip()[:40]!r} where a sum such as '2 x1 - x2' belongs ({rule})"
            )
        terms = _TERM.findall(total)
        weights = [int(sign + (size or "1")) for sign, size, _ in terms]
        attributes = [int(number) - 1 for *_, number in terms]
        return cls(weights, int(sides[2].replace(" ", "")), attributes)

    @classmethod
    def random(cls, n: int, k: int, max_weight: int = 10, signed: bool = False, seed: int = 0) -> Self:
        """Draw a threshold function whose attributes, weights and any signs are uniform.

        Args:
            n: The number of attributes to choose among.
            k: How many of them get a weight, from 1 to n.
            max_weight: The magnitudes of the weights run from 1 to this.
            signed: Whether a weight may be negative.
            seed: The same seed always gives the same target. It may be traced.

        Returns:
            The target. Its threshold is the least whole number above half the sum of the weights, so it is
            never constant, and at p = 1/2 it is nearly balanced.

        >>> Threshold.random(n=200, k=10, seed=1).r
        10
        """
        n = checks.width(n)
        k = checks.whole("k", k, 1, min(n, MAX_TERMS))
        max_weight = checks.whole("max_weight", max_weight, 1, MAX_SUM // k)
        terms = _random_terms(n, k, max_weight, checks.flag("signed", signed), checks.seed(seed))
        attributes, weights = terms if checks.is_traced(terms) else jax.device_get(terms)
        return cls(weights, weights.sum() // 2 + 1, attributes)

    def __call__(self, x: Values) -> Array:
        """The label of an instance, or of each instance along the last axis."""
        values = self._values(x)
        weights = jnp.broadcast_to(self.weights, values.shape)
        if values.dtype == bool:
            total = jnp.where(values, weights, 0).sum(axis=-1, dtype=jnp.int32)
        else:
            total = _floor_of_dot(weights, values)
        return (total >= self.threshold).astype(jnp.int32)

    def as_threshold(self) -> tuple[AnyArray, AnyArray, Whole]:
        return self.attributes, self.weights, self.threshold

    def padded(self, round_up: Callable[[int], int]) -> "Threshold":
        """With more terms `0 x1`."""
        return self._padded(round_up, "attributes", "weights")

    def result_columns(self) -> dict[str, object]:
        return {"name": self.text, "r": self.r, "threshold": int(self.threshold)}

    @property
    def r(self) -> int:
        """The number of attributes whose weight is not 0. For "r of k" that is k."""
        net: Counter[int] = Counter()
        for attribute, weight in self._terms():
            net[attribute] += weight
        return sum(map(bool, net.values()))

    @property
    def text(self) -> str:
        """As `parse` reads it."""
        terms = self._terms()
        if len(terms) > 1 and (self.weights == 1).all() and 1 <= self.threshold <= len(terms):
            return f"{self.threshold} of {spelling.spell_attributes(self.attributes.tolist())}"
        (first, weight), *others = terms
        words = [("-" if weight < 0 else "") + _unsigned_term(first, weight)]
        for attribute, weight in others:
            words += ["-" if weight < 0 else "+", _unsigned_term(attribute, weight)]
        return f"{' '.join(words)} >= {self.threshold}"

    def _terms(self) -> list[tuple[int, int]]:
        self._check_single("list of terms")
        return list(zip(self.attributes.tolist(), self.weights.tolist(), strict=True))

    def _is_stacked(self) -> bool:
        return (np.ndim(self.attributes), np.ndim(self.weights), np.ndim(self.threshold)) != (1, 1, 0)

    def _as_call(self) -> str:
        return spelling.as_call("Threshold", self.text)

    def _in_words(self) -> str:
        return self.text

    def _as_html(self) -> str:
        title = f"Threshold: {self.r:,} attributes, threshold {int(self.threshold):,}"
        return display.rules(title, [(spelling.abridged(self.text), 1)], 0)


def _unsigned_term(attribute: int, weight: int) -> str:
    return f"x{attribute + 1}" if abs(weight) == 1 else f"{abs(weight)} x{attribute + 1}"


def _within_the_sum(weights: AnyArray) -> AnyArray:
    problem = f"weights must have sizes that sum to at most {MAX_SUM:,}"
    if checks.is_traced(weights):  # the first partial sum that is too large has not yet wrapped around
        sums = jnp.cumsum(jnp.abs(weights))
        return required(sums <= MAX_SUM, problem, sums, weights)
    total = np.abs(weights).sum(dtype=np.int64)
    if total > MAX_SUM:
        raise ValueError(f"{problem}, not {total:,}")
    return weights


@functools.partial(jax.jit, static_argnums=(0, 1))
def _random_terms(n: int, k: int, max_weight: int, signed: bool, seed: Whole) -> tuple[Array, Array]:
    places = jnp.arange(k, dtype=jnp.int32)
    sizes = 1 + bits.below(random_key(seed, 1), places, max_weight)
    negative = signed & (bits.words(random_key(seed, 2), places) >> 31 == 1)
    return jnp.sort(random_sample(random_key(seed, 0), k, n)), jnp.where(negative, -sizes, sizes)


def _floor_of_dot(weights: Array, values: Array) -> Array:
    """Exactly, once the values are rounded to multiples of 2^-24. Four bits at a time cannot overflow."""
    fixed = jnp.round(values * 2**24).astype(jnp.int32)
    total = jnp.int32(0)
    for shift in range(0, 28, 4):
        total = (total >> 4) + (weights * (fixed >> shift & 15)).sum(axis=-1, dtype=jnp.int32)
    return total
