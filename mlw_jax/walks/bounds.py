"""The results of Aldous and Vazirani. Logarithms are natural, and `pi` is the start's stationary chance."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlw_jax import checks
from mlw_jax.graphs.base import Walkable, check_graph
from mlw_jax.walks.nested import Lexicographic
from mlw_jax.walks.problem import Duration, check_kill, plain
from mlw_jax.walks.sets import Sets, as_family

MAX_WORK = 10**12
"""The most sets cubed times vertices for `multiplicity`."""


def theorem_bound(steps: ArrayLike, pi: float) -> Any:
    """The main theorem: nested sets have at most `e^2 sqrt(t) (1 + ln 1/pi)` records in t steps, on average.

    >>> round(theorem_bound(steps=100, pi=1 / 80), 1)
    397.7
    """
    return plain(math.e**2 * np.sqrt(Duration.checked(steps, None).steps) * _log_size(pi))


def lemma1_bound(kill: float, pi: float) -> float:
    """`e (1 + ln 1/pi) / sqrt(kill)`, for nested sets. It bounds the mean records plus 1, for time 0.

    >>> round(lemma1_bound(kill=0.01, pi=1 / 80), 2)
    146.3
    """
    return math.e * _log_size(pi) / math.sqrt(check_kill(kill))


def lemma2_bound(kill: float, multiplicity: int = 1) -> float:
    """`sqrt(multiplicity / kill)` bounds the mean records plus 1, from a stationary start.

    Nested sets have multiplicity 1. Others give the comment that ends section 3, on approximate nesting.

    >>> round(lemma2_bound(kill=0.01, multiplicity=4), 2)
    20.0
    """
    return math.sqrt(checks.whole("multiplicity", multiplicity, 1, 2**63) / check_kill(kill))


def multiplicity(graph: Walkable, sets: Any) -> int:
    """The most values that a record at one place can have, time 0 included, in any order of the vertices.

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
    """Section 4's `O(log N log k)`, as `(1 + ln k)(1 + ln N) + 2`, for any k sets on `Complete(N)` and any t.

    After t draws a surviving set lacks on average at most `(1 + ln k) / t` of the vertices, and after
    `N (1 + ln k)` draws only covering sets are likely to be left. The constants come from summing over t.

    >>> round(complete_bound(size=100, concepts=10), 2)
    20.51
    """
    return _log_count(concepts) * (1 + math.log(checks.whole("size", size, 1, 2**63))) + 2


def conjecture_ratio(records: ArrayLike, steps: ArrayLike, concepts: int, pi: float) -> Any:
    """`records / (sqrt(t) (1 + ln k) (1 + ln 1/pi))`, which the paper conjectures to be bounded for any sets.

    The paper omits the two 1s, and so fails as pi nears 1. `concepts` is k: the kth set is the first
    that covers the graph.

    >>> round(float(conjecture_ratio(records=12, steps=100, concepts=40, pi=1 / 80)), 2)
    0.05
    """
    scale = np.sqrt(np.maximum(Duration.checked(steps, None).steps, 1)) * _log_count(concepts) * _log_size(pi)
    return plain(np.asarray(records) / scale)


def _log_size(pi: float) -> float:
    return 1 - math.log(checks.probability("pi", checks.positive("pi", pi)))


def _log_count(concepts: int) -> float:
    return 1 + math.log(checks.whole("concepts", concepts, 1, 10**300))
