"""Decision lists whose tests are monomials (Rivest, 1987; Nevo and El-Yaniv, section 2.2)."""

import re
from collections.abc import Iterable, Sequence
from typing import ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import checks, display
from mlw_jax._core.arrays import AnyArray, Values
from mlw_jax.targets import spelling
from mlw_jax.targets.base import Concept
from mlw_jax.targets.decision_list import MAX_NODES, DecisionList
from mlw_jax.targets.expansion import MAX_LITERALS, Expansion, Monomial, spell

_LITERAL = rf"(not\s*|[!~]\s*)?{spelling.ATTRIBUTE}"
_TEST = rf"else|default|true|{_LITERAL}(\s*(and|&)\s*{_LITERAL})*"
_NODE = re.compile(rf"({_TEST})\s*:\s*(?P<output>[01])(?:[\s,;]+|$)")


class KDecisionList(Concept):
    """A k-decision list: nodes "if all these literals hold, say this output", tried in order.

    A literal is an attribute or its negation, and k is the most literals in a node. `Expanded` lets any
    learner learn such a list. Lists with equally many nodes and the same k stack for vmap.

    Args:
        nodes: Pairs of a monomial and its output, 0 or 1. A monomial maps 1 to 20 attributes, counted from 0,
            to the values that they must have: `{0: True, 6: False}` is `x1 and not x7`.
        default: The label where no node applies, 0 or 1.

    >>> target = KDecisionList.parse("x1 and not x3: 0, x2: 1, x3: 0, else: 1")
    >>> target([[1, 1, 0], [0, 1, 0], [0, 0, 0]]).tolist(), target.k
    ([0, 1, 1], 2)
    """

    name: ClassVar[str] = "k_decision_list"
    attributes: AnyArray  # a row for each node; a short one repeats a literal
    values: AnyArray
    outputs: AnyArray  # the default's comes last

    def __init__(self, nodes: Iterable[tuple[Monomial, int]], default: int = 0) -> None:
        nodes = list(nodes)
        checks.whole("the number of nodes", len(nodes), 0, MAX_NODES)
        if not all(map(_is_node, nodes)):
            raise TypeError("nodes must be pairs of a monomial and an output, as in ({0: True, 6: False}, 1)")
        monomials = [monomial for monomial, _ in nodes]
        sizes = [checks.whole("the literals of a node", len(one), 1, MAX_LITERALS) for one in monomials]
        k = max(sizes, default=1)
        literals = [literal for one in monomials for literal in (sorted(one.items()) * k)[:k]]
        attributes = [checks.whole("an attribute", a, 0, checks.MAX_WIDTH - 1) for a, _ in literals]
        values = checks.binary("a literal's value", [value for _, value in literals])
        self._set(
            attributes=np.array(attributes, np.int32).reshape(-1, k),
            values=values.reshape(-1, k),
            outputs=checks.binary("outputs", [*(output for _, output in nodes), default]),
        )

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a list from its text.

        Args:
            text: Nodes such as `"x1 and not x3: 0, x2: 1, else: 1"`. `&` and `!` serve too. Without an
                `else`, the default is 0.

        Returns:
            The list.
        """
        text = spelling.check_text(text, "x1 and not x2: 1").lower().strip(" \t\r\n,;")
        nodes = []
        place = 0
        while place < len(text):
            node = _NODE.match(text, place)
            if node is None or (node[1] in ("else", "default", "true") and node.end() < len(text)):
                raise ValueError(
                    f"text has {text[place:][:40]!r} where a node such as 'x1 and not x2: 1' belongs "
                    "(attributes count from x1, an output is 0 or 1, and 'else: 1' comes last)"
                )
            literals = {(int(number) - 1, not negation) for negation, number in re.findall(_LITERAL, node[1])}
            if len(dict(literals)) < len(literals):
                raise ValueError(f"text has {node[1]!r}, which can never hold")
            nodes.append((dict(literals), int(node["output"])))
            place = node.end()
        has_else = nodes and not nodes[-1][0]
        default = nodes.pop()[1] if has_else else 0
        return cls(nodes, default)

    def __call__(self, x: Values) -> Array:
        """The label of an instance, or of each instance along the last axis."""
        found = self._read(x)
        on = (found == jnp.broadcast_to(self.values, found.shape)).all(axis=-1)
        on = jnp.concatenate([on, jnp.ones((*on.shape[:-1], 1), bool)], axis=-1)
        return DecisionList(jnp.arange(len(self.outputs)), self.outputs)(on)

    @property
    def k(self) -> int:
        """The most literals in a node."""
        return self.attributes.shape[-1]

    @property
    def nodes(self) -> list[tuple[dict[int, bool], int]]:
        """Pairs of a monomial and an output. The default is the last, with an empty monomial."""
        self._check_single("list of nodes")
        rows = zip(self.attributes.tolist(), self.values.tolist(), strict=True)
        monomials = [dict(zip(attributes, values, strict=True)) for attributes, values in rows]
        return list(zip([*monomials, {}], map(int, self.outputs.tolist()), strict=True))

    def reduce(self, expansion: Expansion) -> DecisionList:
        """Rewrite the list as a monotone one for expanded instances (Lemmas 1 and 2).

        Args:
            expansion: One that has the monomial of every node.

        Returns:
            The monotone list that gives `expansion(x)` the label that this one gives x.

        >>> KDecisionList.parse("not x1: 0, else: 1").reduce(Expansion(n=2))
        DecisionList.parse('x2:0 x5:1')
        """
        return DecisionList([expansion.index(test) for test, _ in self.nodes], self.outputs).normalise()

    @property
    def r(self) -> int:
        """The number of relevant attributes after Lemmas 1 and 2."""
        return self._over_its_own_monomials().r

    @property
    def depth(self) -> int:
        """The number of layers after Lemmas 1 and 2, which is the depth that a learner needs."""
        return self._over_its_own_monomials().depth

    @property
    def text(self) -> str:
        """The nodes as `parse` reads them."""
        return ", ".join(f"{spell(test) if test else 'else'}: {output}" for test, output in self.nodes)

    def result_columns(self) -> dict[str, object]:
        return {"name": self.text, "r": self.r, "depth": self.depth}

    def _is_stacked(self) -> bool:
        return np.ndim(self.attributes) != 2

    def _over_its_own_monomials(self) -> DecisionList:
        places: dict[str, int] = {}
        return DecisionList([places.setdefault(spell(m), len(places)) for m, _ in self.nodes], self.outputs)

    def _as_call(self) -> str:
        return spelling.list_as_call("KDecisionList", self.text, len(self.attributes), ", ", 4)

    def _as_html(self) -> str:
        *nodes, (_, default) = self.nodes
        rules = [(spell(monomial), output) for monomial, output in nodes]
        return display.rules(f"KDecisionList: k = {self.k}, depth {self.depth:,}", rules, default)


AnyList = DecisionList | KDecisionList


def _is_node(node: object) -> bool:
    return isinstance(node, Sequence) and len(node) == 2 and hasattr(node[0], "items")
