"""Walker's alias tables, for all rows of a sparse matrix at once."""

import itertools

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mlw_jax._core.arrays import Floats, Integers

_UNIT = 2**32
_ARCS_AT_ONCE = 2**18
_ALIGNMENT = 64


def tables(matrix: sparse.csr_array) -> NDArray[np.uint32]:
    """For each entry of a CSR matrix of positive weights, a slot of three words: threshold, column and alias.

    To draw from a row, pick one of its slots uniformly. Take the column if a random word is below the
    threshold, and else the alias. The three lie side by side, so a draw misses the cache once.
    """
    slots = _aligned_words(3 * matrix.nnz).reshape(-1, 3)
    bounds = np.unique(matrix.indptr)
    cuts = np.append(np.searchsorted(bounds, np.arange(0, matrix.nnz, _ARCS_AT_ONCE)), len(bounds) - 1)
    for first, last in itertools.pairwise(np.unique(cuts)):
        span = slice(bounds[first], bounds[last])
        thresholds, aliases = _sweep(_masses(matrix.data[span], bounds[first : last + 1] - bounds[first]))
        slots[span] = np.stack([thresholds, matrix.indices[span], matrix.indices[span][aliases]], axis=1)
    return slots


def _aligned_words(count: int) -> NDArray[np.uint32]:
    """On a CPU, JAX uses such an array where it lies. It copies any other, in each call that takes it."""
    memory = np.empty(4 * count + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + 4 * count].view(np.uint32)


def _masses(weights: Floats, bounds: Integers) -> Integers:
    """Whole numbers in proportion to the weights, whose mean in each row is exactly one unit."""
    starts = bounds[:-1]
    lengths = np.diff(bounds).astype(np.int64)
    shares = weights / np.add.reduceat(weights, starts).repeat(lengths)
    # Aiming a little low keeps float rounding from ever overshooting.
    masses = (shares * lengths.repeat(lengths) * (_UNIT * (1 - 2.0**-40))).astype(np.int64)
    each, extra = np.divmod(lengths * _UNIT - np.add.reduceat(masses, starts), lengths)
    return masses + each.repeat(lengths) + (np.arange(len(masses)) < (starts + extra).repeat(lengths))


def _sweep(masses: Integers) -> tuple[Integers, Integers]:
    """Fill the light slots in order from the heavy ones, and a drained heavy slot from the next heavy one.

    Prefix sums say who fills whom. They meet at the end of each row, so nothing crosses from row to row.
    """
    light, heavy = np.flatnonzero(masses < _UNIT), np.flatnonzero(masses > _UNIT)
    lack = np.append([0], np.cumsum(_UNIT - masses[light]))
    excess = np.cumsum(masses[heavy] - _UNIT)
    overdrawn = lack[np.searchsorted(lack, excess)] - excess

    thresholds, aliases = masses.copy(), np.arange(len(masses))
    aliases[light] = heavy[np.searchsorted(excess, lack[:-1], side="right")]
    thresholds[heavy] = _UNIT - overdrawn
    aliases[heavy] = heavy[np.arange(len(heavy)) + (overdrawn > 0)]
    return np.minimum(thresholds, _UNIT - 1), aliases  # a full slot is its own alias
