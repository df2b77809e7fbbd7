"""Monotone decision lists (Nevo and El-Yaniv, section 2)."""

import functools
import itertools
import re
from collections.abc import Callable, Collection, Iterable
from typing import ClassVar, NamedTuple, Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import checks, display
from mlw_jax._core.arrays import AnyArray, Values, Whole
from mlw_jax.targets import spelling
from mlw_jax.targets.base import Concept, random_key, random_sample, traced_whole
from mlw_jax.targets.expansion import Expansion

MAX_NODES = 100_000


class Layer(NamedTuple):
    """Neighbouring nodes with one output. Their order does not matter."""

    attributes: tuple[int, ...]
    output: int


class DecisionList(Concept):
    """A monotone decision list: nodes "if this attribute is on, say this output", tried in order.

    The first node whose attribute is on gives the label, which is 0 if there is none. Neighbouring nodes with
    one output form a layer. Both fields are leaves, so lists with equally many nodes stack for vmap.

    Args:
        attributes: The attribute of each node, as an index into an instance, for up to 100,000 nodes. Indices
            count from 0. Text counts from 1, as the paper does: `x1` is `x[0]`.
        outputs: The output of each node, 0 or 1.

    >>> target = DecisionList.parse("x3:0 x1:1 x2:1")
    >>> print(target)
    if x3 then 0
    else if x1 or x2 then 1
    else 0
    >>> int(target([1, 0, 0])), int(target([1, 0, 1])), target.r, target.depth
    (1, 0, 3, 2)
    """

    name: ClassVar[str] = "decision_list"
    attributes: AnyArray
    outputs: AnyArray

    def __init__(self, attributes: Collection[int] | AnyArray, outputs: Collection[int] | AnyArray) -> None:
        if checks.is_traced(attributes):  # `rollout` checks their values, against its n
            attributes = traced_whole("attributes", attributes, 1).astype(jnp.int32)
        else:
            checks.whole("the number of nodes", len(attributes), 0, MAX_NODES)
            indices = [checks.whole("an attribute", a, 0, checks.MAX_WIDTH - 1) for a in attributes]
            attributes = np.array(indices, np.int32)
        outputs = checks.binary("outputs", checks.without_strays("outputs", outputs), (len(attributes),))
        self._set(attributes=attributes, outputs=outputs)

    @classmethod
    def from_layer_sizes(cls, layer_sizes: Iterable[int]) -> Self:
        """Make the list on x1, x2, ... whose layers have given sizes.

        Args:
            layer_sizes: The number of nodes in each layer, from the top. The paper's list has `[1, 2, 3, 4]`.

        Returns:
            The list. Its last layer says 1, and those above it alternate.

        >>> DecisionList.from_layer_sizes([1, 2])
        DecisionList.parse('x1:0 x2:1 x3:1')
        """
        if isinstance(layer_sizes, str) or not isinstance(layer_sizes, Iterable):
            raise TypeError(f"layer_sizes must be a list of whole numbers, not {layer_sizes!r}")
        sizes = [checks.whole("each of layer_sizes", size, 1, MAX_NODES) for size in layer_sizes]
        nodes = checks.whole("the sum of layer_sizes", sum(sizes), 0, MAX_NODES)
        return cls(range(nodes), np.repeat(np.arange(len(sizes), 0, -1) % 2, sizes))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a list from its text.

        Args:
            text: Nodes such as `"x1:0 x2:1"`, each an attribute from x1 and its output, separated by white
                space, commas or semicolons.

        Returns:
            The list, with its nodes as written.
        """
        text = ":".join(part.strip() for part in spelling.check_text(text, "x1:0 x2:1").split(":"))
        attributes, outputs = [], []
        for word in re.findall(r"[^\s,;]+", text):
            node = re.fullmatch(rf"{spelling.ATTRIBUTE}:([01])", word, re.IGNORECASE)
            if node is None:
                rule = "attributes count from x1, and an output is 0 or 1"
                raise ValueError(f"text has {word!r} where a node such as x3:1 belongs ({rule})")
            attributes.append(int(node[1]) - 1)
            outputs.append(int(node[2]))
        return cls(attributes, outputs)

    @classmethod
    def random(cls, n: int, r: int, depth: int, seed: int = 0) -> Self:
        """Draw a list whose attributes, their order and the places where layers end are uniform.

        Args:
            n: The number of attributes to choose among.
            r: The number of nodes, from 1 to n. Their attributes differ.
            depth: The number of layers, from 1 to r.
            seed: The same seed always gives the same list. It may be traced.

        Returns:
            A list of exactly `r` relevant attributes and `depth` layers.

        >>> target = DecisionList.random(n=200, r=10, depth=4, seed=1)
        >>> target.r, target.depth
        (10, 4)
        """
        n = checks.width(n)
        r = checks.whole("r", r, 1, min(n, MAX_NODES))
        depth = checks.whole("depth", depth, 1, r)
        attributes, outputs = _random_nodes(n, r, depth, checks.seed(seed))
        return cls(attributes if checks.is_traced(attributes) else attributes.tolist(), outputs)

    def __call__(self, x: Values) -> Array:
        """Label instances.

        Args:
            x: An instance of shape `(n,)`, or several of shape `(..., n)`. A value above 0 is on.

        Returns:
            The label of each, 0 or 1, as int32.
        """
        on = self._read(x)
        nodes = len(self.attributes)
        # The least of these codes belongs to the first node that is on, and its last bit is the output.
        codes = 2 * jnp.arange(nodes, dtype=jnp.int32) + jnp.int32(self.outputs)
        codes = jnp.where(on, jnp.broadcast_to(codes, on.shape), 2 * nodes)
        return jnp.min(codes, axis=-1, initial=2 * nodes) & 1

    def as_list(self) -> "DecisionList":
        return self

    def reduce(self, expansion: Expansion) -> "DecisionList":
        """Rewrite the list for expanded instances.

        Args:
            expansion: The map from instances to their monomials.

        Returns:
            The list that gives `expansion(x)` the label that this one gives x.
        """
        places = [expansion.index({attribute: True}) for attribute, _ in self._nodes()]
        return DecisionList(places, self.outputs).normalise()

    def padded(self, round_up: Callable[[int], int]) -> "DecisionList":
        """With more nodes `x1:0`, which say what the default does."""
        return self._padded(round_up, "attributes", "outputs")

    def result_columns(self) -> dict[str, object]:
        return {"name": self.text, "r": self.r, "depth": self.depth}

    @property
    def layers(self) -> tuple[Layer, ...]:
        """The normal form: no attribute twice, outputs that alternate, and a last layer that says 1."""
        first_output: dict[int, int] = {}
        for attribute, output in self._nodes():
            first_output.setdefault(attribute, output)
        groups = itertools.groupby(first_output, key=first_output.__getitem__)
        layers = tuple(Layer(tuple(attributes), output) for output, attributes in groups)
        return layers[:-1] if layers and layers[-1].output == 0 else layers

    @property
    def r(self) -> int:
        """The number of relevant attributes."""
        return sum(len(layer.attributes) for layer in self.layers)

    @property
    def depth(self) -> int:
        """The number of layers, the paper's D."""
        return len(self.layers)

    def normalise(self) -> Self:
        """Drop the nodes that can never change a label.

        Returns:
            The same function, with only the nodes of `layers`.

        >>> DecisionList.parse("x2:1 x2:0 x1:1 x3:0").normalise()
        DecisionList.parse('x2:1 x1:1')
        """
        nodes = [(attribute, layer.output) for layer in self.layers for attribute in layer.attributes]
        return type(self)([attribute for attribute, _ in nodes], [output for _, output in nodes])

    @property
    def text(self) -> str:
        """The nodes as `parse` reads them."""
        return " ".join(f"x{attribute + 1}:{output}" for attribute, output in self._nodes())

    def _nodes(self) -> Iterable[tuple[int, int]]:
        self._check_single("list of nodes")
        return zip(self.attributes.tolist(), map(int, self.outputs.tolist()), strict=True)

    def _is_stacked(self) -> bool:
        return np.ndim(self.attributes) != 1

    def _as_call(self) -> str:
        return spelling.list_as_call("DecisionList", self.text, len(self.attributes), " ", 8)

    def _as_html(self) -> str:
        rules = [(display.shortened([f"x{a + 1}" for a in some], " or "), y) for some, y in self.layers]
        return display.rules(f"DecisionList: r = {self.r:,}, depth {self.depth:,}", rules, 0)

    def _in_words(self) -> str:
        rules = [f"if {' or '.join(f'x{a + 1}' for a in some)} then {y}" for some, y in self.layers]
        return "\nelse ".join([*rules, "0"])


class IsList(Protocol):
    """A target that is a monotone decision list, as leap, the oracle's search and the bounds need."""

    def as_list(self) -> DecisionList:
        """It must also work where the target's leaves are traced."""


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _random_nodes(n: int, r: int, depth: int, seed: Whole) -> tuple[Array, Array]:
    starts = 1 + random_sample(random_key(seed, 1), depth - 1, r - 1)
    starts_layer = jnp.zeros(r, jnp.int32).at[starts].set(1)
    return random_sample(random_key(seed, 0), r, n), (depth - jnp.cumsum(starts_layer)) % 2 == 1
