"""The bounds of the learners that rule out what a sample refutes: Rivest's, Halving and the batch one."""

from collections.abc import Sequence
from decimal import Decimal

from mlw_jax._core import checks
from mlw_jax.learners.bounds.value import Bound, bound_of, checked_sizes, log, order_of
from mlw_jax.targets.combinations import count_lists


def rivest(n: int, depth: int) -> Bound:
    """Bound the mistakes of Rivest's algorithm (Theorem 8).

        D n

    Args:
        n: The number of attributes that the learner sees.
        depth: D, the number of layers.

    Returns:
        The most mistakes.

    >>> print(rivest(n=20, depth=4))
    80
    """
    return bound_of(lambda n, D: D * n, n=n, depth=depth)


def rivest_tight(n: int, layer_sizes: Sequence[int]) -> Bound:
    """Bound the mistakes of Rivest's algorithm on one list, by the weights that it can eliminate.

        D (n - r) + sum over i = 1..D of (i - 1) |R_i|

    Args:
        n: The number of attributes that the learner sees, at least r.
        layer_sizes: |R_i|, the number of nodes in each of the D layers, from the top. Their sum is r.

    Returns:
        The most mistakes of a learner as deep as the list.

    >>> print(rivest_tight(n=20, layer_sizes=[1, 2, 3, 4]))
    60
    """
    sizes = checked_sizes(layer_sizes)
    n = checks.whole("n", n, sum(sizes), checks.MAX_WIDTH)
    irrelevant = len(sizes) * (n - sum(sizes))
    misplaced = sum(above * size for above, size in enumerate(sizes))
    return bound_of(lambda: Decimal(irrelevant + misplaced))


def halving(n: int, r: int) -> Bound:
    """Bound the mistakes of the Halving algorithm (section 3.3).

        floor(log |C|),    where C holds the distinct lists of at most r nodes

    Args:
        n: The number of attributes that the learner sees.
        r: The most nodes in a list, from 0 to 300.

    Returns:
        The most mistakes.

    >>> print(halving(n=20, r=4))
    18
    """
    lists = count_lists(checks.width(n), checks.whole("r", r, 0, 300))
    return bound_of(lambda: Decimal(lists.bit_length() - 1))


def sample_complexity(n: int, r: int, depth: int, epsilon: float, delta: float) -> Bound:
    """Say how the sample that `dhagat_hellerstein` needs grows (Theorem 13).

        O((log(1/delta) + r^D log n log^D(r/epsilon)) / epsilon)

    Args:
        n: The number of attributes that the learner sees.
        r: The number of relevant attributes.
        depth: D, the number of layers.
        epsilon: The error that the learned list may have, above 0 and at most 1.
        delta: The chance that it may have more, above 0 and at most 1.

    Returns:
        An order of growth of the number of examples.

    >>> print(sample_complexity(n=16, r=4, depth=2, epsilon=0.25, delta=0.5))
    O(4,100)
    """
    e = Decimal(checks.probability("epsilon", checks.positive("epsilon", epsilon)))
    d = Decimal(checks.probability("delta", checks.positive("delta", delta)))

    def formula(n: Decimal, r: Decimal, D: Decimal) -> Decimal:
        return (log(1 / d) + log(n) * (r * log(r / e)) ** D) / e

    return order_of(formula, n=n, r=r, depth=depth)
