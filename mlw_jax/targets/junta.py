"""Any function of a few attributes, given by its truth table."""

import functools
import re
from collections.abc import Sequence
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import bits, checks, display
from mlw_jax._core.arrays import AnyArray, Flags, Values, Whole
from mlw_jax._core.refusals import required
from mlw_jax.targets import spelling
from mlw_jax.targets.base import Concept, random_key, random_sample, whole_numbers
from mlw_jax.targets.combinations import patterns
from mlw_jax.targets.decision_list import DecisionList
from mlw_jax.targets.expansion import Expansion

MAX_ATTRIBUTES = 16


class Junta(Concept):
    """Any function of a few attributes, given by its truth table.

        label = table[sum over j of x[attributes[j]] * 2^j]

    Both fields are leaves, so juntas of equally many attributes stack for vmap.

    Args:
        attributes: From 1 to 16 distinct attributes. They count from 0, and in text from x1.
        table: The 2^k labels, 0 or 1, for k attributes. The first attribute is the lowest bit of the index.

    >>> target = Junta(attributes=[0, 4], table=[0, 1, 0, 0])
    >>> print(target)
    x1 x5 -> 0100
    >>> target([[1, 0, 0, 0, 0], [0, 0, 0, 0, 1]]).tolist()
    [1, 0]
    """

    name: ClassVar[str] = "junta"
    constructors: ClassVar[Sequence[str]] = ("parity", "parse", "random")
    attributes: AnyArray
    table: AnyArray

    def __init__(self, attributes: Sequence[int] | AnyArray, table: Sequence[int] | AnyArray) -> None:
        indices = whole_numbers("attributes", attributes, 0, checks.MAX_WIDTH - 1, MAX_ATTRIBUTES)
        is_alone = (indices[:, None] == indices[None]).sum(axis=1) == 1
        indices = required(is_alone, "attributes must differ, but x{} is repeated", indices + 1, indices)
        table = checks.binary("table", checks.without_strays("table", table), (2 ** len(indices),))
        self._set(attributes=indices, table=table)

    @classmethod
    def parity(cls, k: int) -> Self:
        """Make the function "an odd number of the first k attributes are on".

        Args:
            k: How many attributes count, from 1 to 16.

        Returns:
            The target.

        >>> Junta.parity(k=3)
        Junta.parse('x1 xor x2 xor x3')
        """
        k = checks.whole("k", k, 1, MAX_ATTRIBUTES)
        return cls(range(k), _odd(k))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a junta from its text.

        Args:
            text: Attributes and their table, as in `"x1 x5 -> 0100"`, or a parity such as `"x1 xor x5"`.

        Returns:
            The target.
        """
        text = spelling.tidy(text, "x1 x5 -> 0110")
        if re.fullmatch(rf"{spelling.ATTRIBUTE}( ?xor ?{spelling.ATTRIBUTE})+", text):
            attributes = spelling.read_attributes(text.replace("xor", " "), MAX_ATTRIBUTES)
            return cls(attributes, _odd(len(attributes)))
        sides = re.fullmatch("([^>]*)->([01 ]+)", text)
        if not sides:
            raise ValueError(f"text must be like 'x1 x5 -> 0110' or 'x1 xor x5', not {text[:40]!r}")
        attributes = spelling.read_attributes(sides[1], MAX_ATTRIBUTES)
        digits = sides[2].replace(" ", "")
        if len(digits) != 2 ** len(attributes):
            raise ValueError(
                f"text must have a table of {2 ** len(attributes):,} digits, not {len(digits):,}"
            )
        return cls(attributes, list(map(int, digits)))

    @classmethod
    def random(cls, n: int, k: int, seed: int = 0) -> Self:
        """Draw a uniform table on a uniform set of attributes.

        Args:
            n: The number of attributes to choose among.
            k: How many to choose, from 1 to 16 and at most n.
            seed: The same seed always gives the same target. It may be traced.

        Returns:
            The target. A small table may happen to ignore some attributes, or all, and then `r` is below k.

        >>> Junta.random(n=200, k=5, seed=1).r
        5
        """
        n = checks.width(n)
        k = checks.whole("k", k, 1, min(n, MAX_ATTRIBUTES))
        drawn = _random_junta(n, k, checks.seed(seed))
        return cls(*(drawn if checks.is_traced(drawn) else jax.device_get(drawn)))

    def __call__(self, x: Values) -> Array:
        """The label of an instance, or of each instance along the last axis."""
        on = self._read(x)
        places = jnp.broadcast_to(1 << np.arange(self.k, dtype=np.int32), on.shape)
        index = jnp.where(on, places, 0).sum(axis=-1, dtype=jnp.int32)
        return jnp.take(self.table, index, mode="clip").astype(jnp.int32)

    def as_junta(self) -> tuple[AnyArray, AnyArray]:
        return self.attributes, self.table

    def reduce(self, expansion: Expansion) -> DecisionList:
        """Rewrite the junta as a monotone list for expanded instances.

        Args:
            expansion: One with negations, and with monomials of `r` literals.

        Returns:
            The disjunction of a monomial for each pattern of the relevant attributes that gives 1.
        """
        relevant = self._relevant()
        entries = patterns(self.k)
        others_are_off = ~entries[:, ~relevant].any(axis=1)
        ones = entries[self.table & others_are_off][:, relevant]
        attributes = self.attributes[relevant].tolist()
        places = [expansion.index(dict(zip(attributes, values, strict=True))) for values in ones.tolist()]
        return DecisionList(places, [1] * len(places))

    def result_columns(self) -> dict[str, object]:
        return {"name": self.text, "r": self.r}

    @property
    def k(self) -> int:
        """The number of attributes that index the table."""
        return self.attributes.shape[-1]

    @property
    def r(self) -> int:
        """The number of attributes on which the table depends."""
        return int(self._relevant().sum())

    @property
    def text(self) -> str:
        """As `parse` reads it."""
        self._check_single("table")
        attributes = self.attributes.tolist()
        if self.k > 1 and np.array_equal(self.table, _odd(self.k)):
            return " xor ".join(f"x{attribute + 1}" for attribute in attributes)
        digits = "".join("01"[label] for label in self.table.tolist())
        return f"{spelling.spell_attributes(attributes)} -> {digits}"

    def _relevant(self) -> Flags:
        self._check_single("table")
        table, index = np.asarray(self.table), np.arange(2**self.k)
        return np.array([(table != table[index ^ 1 << j]).any() for j in range(self.k)])

    def _is_stacked(self) -> bool:
        return (np.ndim(self.attributes), np.ndim(self.table)) != (1, 1)

    def _as_call(self) -> str:
        return spelling.as_call("Junta", self.text)

    def _in_words(self) -> str:
        return self.text

    def _as_html(self) -> str:
        heading = [*(f"x{attribute + 1}" for attribute in self.attributes.tolist()), "label"]
        rows = np.column_stack([patterns(self.k), self.table])[: display.MOST_ROWS].astype(int).tolist()
        more = [["..."]] if len(self.table) > len(rows) else []
        return display.table(f"Junta: k = {self.k}, r = {self.r}", [heading, *rows, *more])


def _odd(k: int) -> Flags:
    return patterns(k).sum(axis=1) % 2 == 1


@functools.partial(jax.jit, static_argnums=(0, 1))
def _random_junta(n: int, k: int, seed: Whole) -> tuple[Array, Array]:
    table = bits.words(random_key(seed, 1), jnp.arange(2**k)) >> 31 == 1
    return jnp.sort(random_sample(random_key(seed, 0), k, n)), table
