"""The results of Aldous and Vazirani, which bound the records of `expected_records`."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mlw_jax._core import checks
from mlw_jax._core.arrays import Floats
from mlw_jax.graphs.base import Walkable, check_graph
from mlw_jax.walks.nested import Lexicographic
from mlw_jax.walks.problem import Duration, check_kill, plain
from mlw_jax.walks.sets import AnySets, Sets, as_family

MAX_WORK = 10**12
"""The most sets cubed times vertices for `multiplicity`."""


def theorem_bound(steps: ArrayLike, pi: float) -> Floats | float:
    """Bound the mean number of records of nested sets on any graph, by the paper's main theorem.

        e^2 sqrt(t) (1 + ln 1/pi)

    Args:
        steps: t, the length of the walk, or a list of lengths.
        pi: The stationary chance of the start, above 0 and at most 1.

    Returns:
        The bound, as a float, or as an array for a list of `steps`.

    >>> round(theorem_bound(steps=100, pi=1 / 80), 1)
    397.7
    """
    return plain(math.e**2 * np.sqrt(Duration.checked(steps, None).steps) * _log_size(pi))


def lemma1_bound(kill: float, pi: float) -> float:
    """Bound the mean number of records of nested sets on a killed walk from one vertex (Lemma 1).

        e (1 + ln 1/pi) / sqrt(kill)

    Args:
        kill: The chance that the walk ends before each step, from 1e-7 to 1.
        pi: The stationary chance of the start, above 0 and at most 1.

    Returns:
        A bound on the mean plus 1, since the paper counts time 0 as a record.

    >>> round(lemma1_bound(kill=0.01, pi=1 / 80), 2)
    146.3
    """
    return math.e * _log_size(pi) / math.sqrt(check_kill(kill))


def lemma2_bound(kill: float, multiplicity: int = 1) -> float:
    """Bound the mean number of records of a killed walk from a stationary start (Lemma 2).

        sqrt(multiplicity / kill)

    Args:
        kill: The chance that the walk ends before each step, from 1e-7 to 1.
        multiplicity: 1 for nested sets. For others, give that of the function `multiplicity`, as in the
            comment on approximate nesting that ends section 3.

    Returns:
        A bound on the mean plus 1, since the paper counts time 0 as a record.

    >>> round(lemma2_bound(kill=0.01, multiplicity=4), 2)
    20.0
    """
    return math.sqrt(checks.whole("multiplicity", multiplicity, 1, 2**63) / check_kill(kill))


def multiplicity(graph: Walkable, sets: AnySets) -> int:
    """Measure how far some sets are from being nested, for `lemma2_bound`.

    A record's place is the vertex at which it happens, and its value is the index of the set that the learner
    moves to.

    Args:
        graph: The graph whose vertices the sets hold.
        sets: In any form that `expected_records` takes, except `Lexicographic`.

    Returns:
        The most values that a record at one place can have, time 0 included, in any order of the vertices. It
        is 1 for nested sets.

    >>> from mlw_jax.walks import Line
    >>> multiplicity(Line(3), [[0], [0, 1], [0, 1, 2]]), multiplicity(Line(3), [[0, 1], [0, 2], [0, 1, 2]])
    (1, 2)
    """
    family = as_family(check_graph(graph), sets)
    if isinstance(family, Lexicographic):
        raise TypeError("multiplicity needs listed sets; for a product, add up the bounds of its factors")
    if not isinstance(family, Sets):
        return 1
    checks.whole("the number of sets cubed times that of vertices", family.count**3 * graph.size, 1, MAX_WORK)
    table = family.table()[:, graph._reachable()].astype(np.float32)
    values = np.ones(table.shape[1], int)
    for v in range(1, len(table)):
        # The best history for leaving A_u for A_v is all that they share. Then vertex j must refute
        # every earlier set that holds that history. The value that j has alone is already counted.
        inside = table[v] > 0
        earlier = table[:v, inside]
        survives = (earlier @ (1 - earlier).T == 0).astype(np.float32)
        values[inside] += (survives @ earlier == 0).any(axis=0) & earlier.any(axis=0)
    return int(values.max())


def complete_bound(size: int, concepts: int) -> float:
    """Bound the mean number of records of any sets on the complete graph, however long the walk.

        (1 + ln k) (1 + ln N) + 2

    This is section 4's `O(log N log k)`. After t draws a surviving set lacks on average at most
    `(1 + ln k) / t` of the vertices, and after `N (1 + ln k)` draws only covering sets are likely to be left.
    The constants come from summing over t.

    Args:
        size: N, the number of vertices of `Complete(N)`.
        concepts: k, the number of sets.

    Returns:
        The bound.

    >>> round(complete_bound(size=100, concepts=10), 2)
    20.51
    """
    return _log_count(concepts) * (1 + math.log(checks.whole("size", size, 1, 2**63))) + 2


def conjecture_ratio(records: ArrayLike, steps: ArrayLike, concepts: int, pi: float) -> Floats | float:
    """Give the ratio that the paper conjectures to be bounded for any graph and any sets.

        records / (sqrt(t) (1 + ln k) (1 + ln 1/pi))

    The paper omits the two 1s, and so fails as pi nears 1.

    Args:
        records: The mean number of records, or one for each of `steps`.
        steps: t, the length of the walk, or a list of lengths.
        concepts: k, where the kth set is the first that covers the graph.
        pi: The stationary chance of the start, above 0 and at most 1.

    Returns:
        The ratio, as a float, or as an array if `records` or `steps` is one.

    >>> round(float(conjecture_ratio(records=12, steps=100, concepts=40, pi=1 / 80)), 2)
    0.05
    """
    t = np.maximum(Duration.checked(steps, None).steps, 1)
    scale = np.sqrt(t) * _log_count(concepts) * _log_size(pi)
    return plain(np.asarray(records) / scale)


def _log_size(pi: float) -> float:
    return 1 - math.log(checks.probability("pi", checks.positive("pi", pi)))


def _log_count(concepts: int) -> float:
    return 1 + math.log(checks.whole("concepts", concepts, 1, 10**300))
