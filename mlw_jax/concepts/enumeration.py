"""All distinct decision lists of a few nodes: a set of attributes, and a way to arrange it in layers."""

import functools
import math
from typing import Any

import numpy as np


def count_lists(n: int, r: int) -> int:
    """Those of at most r nodes over n attributes, the empty one included."""
    arrangements = [1]  # the Fubini numbers
    for k in range(1, min(r, n) + 1):
        arrangements.append(sum(math.comb(k, i) * arrangements[i] for i in range(k)))
    return sum(math.comb(n, k) * ways for k, ways in enumerate(arrangements))


@functools.cache
def truth_tables(k: int) -> Any:
    """Entry (v, a) is what arrangement a says when attribute j has the value of bit j of v."""
    heights = np.zeros((1, 0), np.int8)  # the bottom layer, which says 1, has height 1
    for size in range(k):
        tops, grown = heights.max(axis=1, initial=0), []
        for height in range(1, size + 2):
            joined, parted = heights[tops >= height], heights[tops >= height - 1]
            rows = np.vstack([joined, parted + (parted >= height)])
            grown.append(np.pad(rows, [(0, 0), (0, 1)], constant_values=height))
        heights = np.vstack(grown)
    on = np.arange(2**k)[:, None] >> np.arange(k) & 1 == 1
    return np.array([heights[:, row].max(axis=1, initial=0) % 2 == 1 for row in on])
