"""Dhagat and Hellerstein's Occam learner, rebuilt from Nevo and El-Yaniv's summary in section 3.4."""

import math

import numpy as np

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Values
from mlw_jax.learners.depths import check_depth
from mlw_jax.targets import MAX_NODES, AnyList, DecisionList, KDecisionList

Node = tuple[int, int]
"""A layer, from 0, and a literal."""


def dhagat_hellerstein(xs: Values, ys: Values, depth: int, r: int, negations: bool = False) -> AnyList:
    """Find a short decision list that fits a whole sample, by greedy set cover (section 3.4).

    This is an offline learner, run on the host. It finds a list whenever one of `depth` layers and `r` nodes
    fits, though its own may be longer.

    Args:
        xs: The instances, 0s and 1s of shape `(examples, n)`.
        ys: Their labels, 0s and 1s of shape `(examples,)`.
        depth: The most layers, from 1 to 1,000.
        r: The number of nodes that some list needs to fit the sample, at least 1.
        negations: Whether nodes may test negated attributes, and the default may be 1.

    Returns:
        A `DecisionList` that gives every example its label, or with `negations` a `KDecisionList`.

    Raises:
        ValueError: If it finds none, which shows that no list of `depth` layers and `r` nodes fits.

    >>> dhagat_hellerstein([[1, 1, 0], [0, 1, 1], [0, 0, 1]], [0, 1, 0], depth=2, r=2)
    DecisionList.parse('x1:0 x2:1')
    """
    xs = checks.binary("xs", xs, ("examples", "n"))
    ys, n = checks.binary("ys", ys, (len(xs),)), xs.shape[1]
    depth, r = check_depth(depth), checks.whole("r", r, 1, MAX_NODES)
    literals = np.ascontiguousarray(xs.T)
    if checks.flag("negations", negations):
        literals = np.vstack([literals, ~literals, np.ones(len(xs), bool)])

    layers: list[dict[int, int]] = [{}, {}]  # of the candidates that say 0, and of those that say 1
    excuses: dict[Node, list[Node]] = {}
    for layer in range(depth):
        output = (depth - layer) % 2
        higher = _Pool(literals, layers[1 - output])
        for literal in set(range(len(literals))) - set(layers[output]):
            if (cover := higher.cover(literals[literal] & (ys != output), r)) is not None:
                layers[output][literal], excuses[layer, literal] = layer, cover

    chosen = _Pool(literals, layers[1]).cover(ys, r)
    if chosen is None:
        raise ValueError(f"no decision list of depth {depth} with r = {r} nodes fits the sample")
    for node in chosen:  # grows on the way
        chosen += [excuse for excuse in excuses[node] if excuse not in chosen]

    chosen.sort()
    found = DecisionList([j for _, j in chosen], [(depth - i) % 2 for i, _ in chosen]).normalise()
    if not negations:
        return found
    nodes = list(zip(found.attributes.tolist(), found.outputs.tolist(), strict=True))
    last = next((place for place, (j, _) in enumerate(nodes) if j == 2 * n), len(nodes))  # the constant
    default = nodes[last][1] if last < len(nodes) else 0
    return KDecisionList((({j % n: j < n}, output) for j, output in nodes[:last]), default)


class _Pool:
    """Candidates, and the examples on which each is true."""

    def __init__(self, literals: Flags, layers: dict[int, int]) -> None:
        self.nodes = sorted((layer, literal) for literal, layer in layers.items())
        self.sets = np.packbits(literals[[literal for _, literal in self.nodes]], axis=1)
        self.union = np.bitwise_or.reduce(self.sets, axis=0)

    def cover(self, examples: Flags, r: int) -> list[Node] | None:
        """Greedy set cover, which needs at most `r (ln |U| + 1)` sets if r suffice."""
        left, most = np.packbits(examples), r * (math.log(max(examples.sum(), 1)) + 1)
        if (left & ~self.union).any():
            return None
        chosen: list[Node] = []
        while left.any():
            if len(chosen) + 1 > most:
                return None
            best = np.bitwise_count(self.sets & left).sum(axis=1).argmax()
            chosen.append(self.nodes[best])
            left &= ~self.sets[best]
        return chosen
