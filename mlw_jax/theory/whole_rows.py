"""A learner's hypothesis in whole numbers, and the ways in which it can be wrong."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import jax
import numpy as np

from mlw_jax._core.arrays import Exact
from mlw_jax._core.capabilities import offers
from mlw_jax._core.protocols import HasExactRows, Learner, State, Work


class WholeRows(NamedTuple):
    """`Rows` of Python integers. If there are several, none is signed."""

    weights: Exact
    thresholds: Exact

    def is_signed(self) -> bool:
        return bool((self.thresholds <= 0).any() or (self.weights < 0).any())

    def rivals(self, label: int) -> Iterator[tuple[int, slice]]:
        """Each row that does not say `label`, and the rows above it that do."""
        depth = len(self.weights)
        for row in range((depth - label + 1) % 2, depth, 2):
            yield row, slice((row + 1) % 2, row, 2)

    def ways_to_deny(self, label: int) -> Iterator[tuple[Exact, Exact]]:
        """Systems `rows @ x >= bounds`. The output differs from `label` just where one of them holds."""
        weights, thresholds = self
        if label:
            saying_one = slice((len(weights) + 1) % 2, None, 2)
            yield -weights[saying_one], 1 - thresholds[saying_one]
        for row, right in self.rivals(label):
            yield (
                np.vstack([weights[row], -weights[right]]),
                np.append(thresholds[[row]], 1 - thresholds[right]),
            )


def whole_rows(learner: Learner, state: State, work: Work) -> WholeRows | None:
    """`None` unless the learner has exact rows of a kind that the searches take."""
    if not offers(learner, HasExactRows):
        return None
    weights, threshold = learner.exact_rows(jax.device_get(state), work)
    weights = np.atleast_2d(weights).astype(object)
    thresholds = np.broadcast_to(np.asarray(threshold).astype(object), len(weights))
    table = np.column_stack([weights, thresholds])
    exact = {value: Fraction(value) for value in set(table.flat)}  # few differ, and each may be very long
    scale = math.lcm(*(fraction.denominator for fraction in exact.values()))
    whole = {value: int(fraction * scale) for value, fraction in exact.items()}
    table = np.frompyfunc(whole.get, 1, 1)(table)
    # A whole number exceeds t if it reaches t + 1.
    rows = WholeRows(table[:, :-1], table[:, -1] + int(getattr(learner, "strict_rows", False)))
    return None if len(table) > 1 and rows.is_signed() else rows
