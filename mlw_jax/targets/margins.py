"""A decision list as one linear threshold function (section 3.2), and attribute errors (Definition 6)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlw_jax._core import checks
from mlw_jax._core.arrays import Values
from mlw_jax._core.capabilities import offers
from mlw_jax._core.parts import check_width
from mlw_jax.targets.decision_list import DecisionList, IsList


class LinearForm(NamedTuple):
    """A decision list as one linear threshold function, from `linear_form`.

    With -1 for a constant attribute, the weighted sum is at least 1 where the list says 1, and at most -1
    elsewhere.

    Attributes:
        coefficients: The whole coefficient that the attributes of each layer share, from the top.
        weights: The coefficient of each relevant attribute, by its index.
        inverse_margin: The sum of the magnitudes of all attributes' coefficients, the constant's included. It
            is Theorem 9's 1 / delta.
    """

    coefficients: tuple[int, ...]
    weights: dict[int, int]
    inverse_margin: int


def linear_form(target: DecisionList) -> LinearForm:
    """Write a decision list as the linear threshold function with the best margin (section 3.2).

    Each layer just outweighs all that the layers below it can add up to.

    Args:
        target: A monotone list.

    Returns:
        The coefficients, and the inverse of their margin.

    >>> linear_form(DecisionList.from_layer_sizes([1, 2, 3, 4]))[::2]
    ((-60, 26, -8, 2), 145)
    """
    layers = check_monotone(target).layers
    low = high = -1  # the range of the sum over the layers below, with the constant
    coefficients = []
    for attributes, output in reversed(layers):
        coefficient = 1 - low if output else -1 - high
        coefficients.append(coefficient)
        low += len(attributes) * min(coefficient, 0)
        high += len(attributes) * max(coefficient, 0)
    coefficients.reverse()
    weights = {j: c for layer, c in zip(layers, coefficients, strict=True) for j in layer.attributes}
    return LinearForm(tuple(coefficients), weights, 1 + high - low)


def attribute_errors(xs: Values, ys: Values, disjunction: DecisionList) -> int:
    """Count the bits that must flip for a disjunction to fit a sample (Definition 6).

    A positive example with no relevant attribute on costs 1. A negative one costs 1 for each that is on.

    Args:
        xs: The instances, 0s and 1s of shape `(examples, n)`.
        ys: Their labels, 0s and 1s of shape `(examples,)`.
        disjunction: A monotone list of at most one layer.

    Returns:
        The fewest flips, which is the A of `bounds.noisy_winnow`.

    >>> attribute_errors([[1, 1, 0], [0, 0, 1]], [0, 1], DecisionList.parse("x1:1 x2:1"))
    3
    """
    disjunction = check_monotone(disjunction)
    if disjunction.depth > 1:
        raise ValueError(f"disjunction must have one layer, not {disjunction.depth}")
    instances = checks.binary("xs", xs, ("examples", "n"))
    check_width(disjunction, instances.shape[1])
    labels = checks.binary("ys", ys, (len(instances),))
    on = instances[:, disjunction.normalise().attributes].sum(axis=1)
    return int(np.where(labels, on == 0, on).sum())


def check_monotone(target: object) -> DecisionList:
    if not offers(target, IsList):
        hint = "; its reduce() gives one, over an Expansion" if offers(target, "reduce") else ""
        raise TypeError(f"target must be a DecisionList, not {target!r:.60}{hint}")
    return target.as_list()


def list_of(target: object) -> DecisionList:
    """From a list of at least one layer, or from its layer sizes."""
    if isinstance(target, Sequence | np.ndarray) and not isinstance(target, str):
        target = DecisionList.from_layer_sizes(target)
    listed = check_monotone(target)
    if listed.r == 0:
        raise ValueError("target always says 0, so there is nothing to learn")
    return listed
