"""Lemma 1 for sparse rows: negations, and the conjunctions that occur in the data."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlw_jax._core import checks
from mlw_jax._core.arrays import Integers
from mlw_jax.targets.combinations import combinations

MAX_SET_BITS = 2 * 10**8
_AT_ONCE = 2**22

Codes = NDArray[np.int64]


def with_negations(xs: sparse.csr_array) -> sparse.csr_array:
    _check_size("negations", xs.shape[0] * xs.shape[1])
    return sparse.hstack([xs, sparse.csr_array(~xs.toarray())], format="csr")


def occurring(xs: sparse.csr_array, size: int) -> Codes:
    """The sorted codes of the conjunctions of `size` literals that hold in some row."""
    if xs.shape[1] ** size >= 2**63:
        raise ValueError(f"{xs.shape[1]:,} attributes are too many for conjunctions of {size}")
    found = np.zeros(0, np.int64)
    for _, codes in _codes(xs, size):
        found = np.union1d(found, codes)
        if len(found) > checks.MAX_WIDTH:
            raise ValueError(f"the rows have over {checks.MAX_WIDTH:,} conjunctions of {size}, the limit")
    return found


def conjunctions(xs: sparse.csr_array, size: int, known: Codes) -> sparse.csr_array:
    """Which of the `known` conjunctions hold in each row."""
    found = [np.zeros((2, 0), np.int32)]
    for rows, codes in _codes(xs, size) if len(known) else ():
        places = np.searchsorted(known, codes)
        seen = known.take(places, mode="clip") == codes
        found.append(np.stack([rows[seen.nonzero()[0]], places[seen]]).astype(np.int32))
    return from_entries(found, (xs.shape[0], len(known)))


def from_entries(pieces: list[NDArray[np.int32]], shape: tuple[int, int]) -> sparse.csr_array:
    """A Boolean matrix. Each piece has the rows of some set bits above their columns."""
    rows, columns = np.hstack(pieces)
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape)


def members(codes: Codes, size: int, literals: int) -> NDArray[np.int64]:
    return codes[:, None] // literals ** np.arange(size, dtype=np.int64) % literals


def _codes(xs: sparse.csr_array, size: int) -> Iterator[tuple[Integers, Codes]]:
    """Some rows of one length, with a code for each of their conjunctions: its literals are the digits."""
    xs.sort_indices()
    lengths = np.diff(xs.indptr)
    _check_size(f"conjunctions of {size}", sum(math.comb(length, size) for length in lengths.tolist()))
    for length in np.unique(lengths[lengths >= size]).tolist():
        rows = np.flatnonzero(lengths == length)
        subsets = combinations(length, size)
        pieces = min(len(rows) * len(subsets) // _AT_ONCE + 1, len(rows))
        for some in np.array_split(rows, pieces):
            literals = xs.indices[xs.indptr[some][:, None] + np.arange(length)].astype(np.int64)
            yield some, np.asarray(sum(literals[:, subsets[:, i]] * xs.shape[1] ** i for i in range(size)))


def _check_size(what: str, bits: int) -> None:
    if bits > MAX_SET_BITS:
        raise ValueError(f"{what} would set {bits:,} bits in these rows, and the limit is {MAX_SET_BITS:,}")
