"""Enumerations: the sets of a few attributes, and the ways to arrange one in the layers of a list."""

import functools
import math
from collections.abc import Iterable

import numpy as np

from mlw_jax._core.arrays import Flags, Integers


def combinations(n: int, k: int) -> Integers:
    """A sorted row for each set of k numbers below n, ordered by their largest members, then by the next."""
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


def patterns(k: int) -> Flags:
    """All values of k attributes. In row v, attribute j has the value of bit j of v."""
    return np.arange(2**k)[:, None] >> np.arange(k) & 1 == 1


def count_lists(n: int, r: int) -> int:
    """The distinct lists of at most r nodes over n attributes, the empty one included."""
    arrangements = [1]  # the Fubini numbers
    for k in range(1, min(r, n) + 1):
        arrangements.append(sum(math.comb(k, i) * arrangements[i] for i in range(k)))
    return sum(math.comb(n, k) * ways for k, ways in enumerate(arrangements))


@functools.cache
def truth_tables(k: int) -> Flags:
    """Entry (v, a) is what arrangement a of k attributes says to row v of their `patterns`."""
    heights = np.zeros((1, 0), np.int8)  # the bottom layer, which says 1, has height 1
    for size in range(k):
        tops = heights.max(axis=1, initial=0)
        grown = []
        for height in range(1, size + 2):
            # The next attribute joins the layer of this height, or makes a new one there.
            joined = heights[tops >= height]
            parted = heights[tops >= height - 1]
            rows = np.vstack([joined, parted + (parted >= height)])
            grown.append(np.pad(rows, [(0, 0), (0, 1)], constant_values=height))
        heights = np.vstack(grown)
    return np.array([heights[:, on].max(axis=1, initial=0) % 2 == 1 for on in patterns(k)])
