"""Subsets of a fixed size, in colexicographic order: by their largest member, then by the next."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np


def combinations(n: int, k: int) -> Any:
    """A sorted row for each set of k numbers below n."""
    rows = np.zeros((int(k <= n), 0), np.int32)
    for size in range(1, k + 1):
        largest = np.arange(size - 1, n - k + size, dtype=np.int32)
        counts = np.array([math.comb(member, size - 1) for member in largest.tolist()], np.int64)
        places = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        rows = np.column_stack([rows[places], largest.repeat(counts)])
    return rows


def rank(members: Iterable[int]) -> int:
    """The row of a set."""
    return sum(math.comb(member, place) for place, member in enumerate(sorted(members), 1))
