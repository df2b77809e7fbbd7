"""Improve families of sets on a fixed small graph, one set at a time.

A set that lacks the start, vertex 0, is refuted at time 0, so every set here holds it. A set is a number
whose bit y - 1 says that it holds vertex y. A family is a row of them, and its last set covers the graph.

Let F(S, y) be the chance that the walk, within its steps, first meets y when it has seen exactly S, and let
Z(S) be the first set that holds S. F does not depend on the sets, and the mean number of records is

    sum over S and y of F(S, y) [Z(S + y) > Z(S)].
"""

import numpy as np

from mlw_jax._core.arrays import Flags, Floats, Integers


def unions(size: int) -> Integers:
    """S + y, with a row for each set S and a column for each vertex y."""
    return np.arange(2 ** (size - 1), dtype=np.int32)[:, None] | _bits(size)


def as_table(family: Integers, size: int) -> Flags:
    """With a row for each set and a column for each vertex."""
    return family[:, None] & _bits(size) == _bits(size)


def is_record(family: Integers, size: int) -> Flags:
    """Whether a step to y is a record, for a walk that has seen S."""
    first = _first(family, np.arange(2 ** (size - 1)))
    return first[unions(size)] > first[:, None]


def random_family(rng: np.random.Generator, size: int, concepts: int, nested: bool) -> Integers:
    """The sets grow, and vertices with low numbers tend to enter first."""
    sizes = np.linspace(0, size - 1, concepts).astype(int)
    disorder = 0 if nested else size * rng.random() ** 2
    ranks = (np.arange(size - 1) + disorder * rng.normal(size=(concepts, size - 1))).argsort().argsort()
    return (ranks < sizes[:, None]) @ _bits(size)[1:]


def improve(family: Integers, first_visits: Floats, nested: bool) -> Integers:
    """Replace each set but the last, in turn, by the best of all that do not cover the graph.

    Take set v out, and call S open if then Z(S) > v. Putting A in its place changes only the steps from an
    open S inside A. Such a step is then a record unless S + y is inside A too. So the gain is a sum over the
    subsets of A, and one pass gives it for every A.
    """
    family = family.copy()
    count, size = first_visits.shape
    every = np.arange(count)
    joined = unions(size)
    first_visits = np.where(joined == every[:, None], 0, first_visits)
    first = _first(family, every)
    for v in range(len(family) - 1):
        freed = np.flatnonzero(first == v)
        first[freed] = v + 1 + _first(family[v + 1 :], freed)
        open_sets = np.flatnonzero(first > v)
        chances, reached = first_visits[open_sets], joined[open_sets]
        change = -np.bincount(reached.ravel(), chances.ravel(), count).astype(float)
        change[open_sets] += np.sum(chances, axis=1, where=first[reached] == first[open_sets, None])
        allowed = every < count - 1
        if nested:
            allowed &= _inside(family[v - 1] if v else 0, every) & _inside(every, family[v + 1])
        family[v] = np.where(allowed, _subset_sums(change), -np.inf).argmax()
        first[_inside(every, family[v]) & (first > v)] = v
    return family


def _bits(size: int) -> Integers:
    return (1 << np.arange(size, dtype=np.int32)) >> 1


def _inside(small: Integers | int, large: Integers | int) -> Flags:
    return np.bitwise_and(small, large) == small


def _first(family: Integers, seen: Integers) -> Integers:
    return _inside(seen[:, None], family).argmax(axis=1)


def _subset_sums(values: Floats) -> Floats:
    """For each set, the sum of the values of its subsets, by Yates's algorithm."""
    sums = values.copy()
    for bit in range(len(values).bit_length() - 1):
        halves = sums.reshape(-1, 2, 2**bit)
        halves[:, 1] += halves[:, 0]
    return sums
