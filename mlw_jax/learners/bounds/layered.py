"""The bounds of Multi-Layered Winnow, from above and below, and of its restarts for an unknown depth."""

import math
from collections.abc import Sequence
from decimal import Decimal

from mlw_jax.learners.bounds.value import Bound, bound_of, checked_sizes, log, order_of
from mlw_jax.learners.ratio import RatioLike
from mlw_jax.targets import check_literals


def correct_promotions(n: int, r: int, depth: int, alpha: RatioLike = 2) -> Bound:
    """Bound the updates of MLW that promote a relevant weight (Theorem 24).

        2 r^D (log_a n + 1)

    Args:
        n: The number of attributes that the learner sees.
        r: The number of relevant attributes.
        depth: D, the number of layers.
        alpha: a, the rate, above 1.

    Returns:
        The most updates of Cases 2, 3 and 5, as `theory.Analysis` describes them.

    >>> print(correct_promotions(n=16, r=10, depth=2))
    1,000
    """
    return bound_of(_promotions, n=n, r=r, depth=depth, alpha=alpha)


def demotions(depth: int, case5: int, alpha: RatioLike = 2) -> Bound:
    """Bound the updates of MLW that demote a layer, given the number of those that do not (Theorem 25).

        (a^(D + 1) - a) / (a - 1) * (a / (a - 1)^2 + case5)

    Args:
        depth: D, the number of layers.
        case5: The number of updates of Case 5, in which no layer fired.
        alpha: a, the rate, above 1.

    Returns:
        The most updates of Cases 1 to 4, as `theory.Analysis` describes them.

    >>> print(demotions(depth=2, case5=10))
    72
    """
    return bound_of(_demotions, depth=depth, case5=case5, alpha=alpha)


def mlw(n: int, r: int, depth: int, alpha: RatioLike = 2) -> Bound:
    """Bound the mistakes of Multi-Layered Winnow, and of the hybrid, on a decision list (Theorem 26).

        (D + 1) a^D (2 r^D log_a(a n) + a / (a - 1)^2)

    Args:
        n: The number of attributes that the learner sees.
        r: The number of relevant attributes.
        depth: D, the number of layers.
        alpha: a, the rate, above 1.

    Returns:
        The most mistakes.

    >>> print(mlw(n=20, r=10, depth=4), mlw(n=10**6, r=10**5, depth=1000))
    8,515,245 4.49e+5305
    """

    def formula(n: Decimal, r: Decimal, D: Decimal, a: Decimal) -> Decimal:
        return (D + 1) * a**D * (_promotions(n, r, D, a) + a / (a - 1) ** 2)

    return bound_of(formula, n=n, r=r, depth=depth, alpha=alpha)


def mlw_proof(n: int, r: int, depth: int, alpha: RatioLike = 2) -> Bound:
    """Bound the mistakes of Multi-Layered Winnow as Table 2 does, by a line of Theorem 26's proof.

    It is the sum of Theorems 24 and 25:

        P + demotions(D, P, a),    where P = correct_promotions(n, r, D, a)

    Args:
        n: The number of attributes that the learner sees.
        r: The number of relevant attributes.
        depth: D, the number of layers.
        alpha: a, the rate, above 1.

    Returns:
        The most mistakes.

    >>> print(mlw_proof(n=20, r=10, depth=4))
    3,299,655
    """

    def formula(n: Decimal, r: Decimal, D: Decimal, a: Decimal) -> Decimal:
        promotions = _promotions(n, r, D, a)
        return promotions + _demotions(D, promotions, a)

    return bound_of(formula, n=n, r=r, depth=depth, alpha=alpha)


def mlw_on_k_lists(n: int, r: int, depth: int, k: int) -> Bound:
    """Say how the mistakes of an `Expanded` Multi-Layered Winnow on a k-decision list grow (Corollary 27).

        O(k r^(kD) log n)

    Args:
        n: The number of attributes before the expansion.
        r: The number of those that are relevant.
        depth: D, the number of layers.
        k: The most literals in a node, from 1 to 20.

    Returns:
        An order of growth. For a true bound, give `mlw` the expanded sizes.

    >>> print(mlw_on_k_lists(n=16, r=10, depth=2, k=2))
    O(80,000)
    """
    k = check_literals(k)
    return order_of(lambda n, r, D: k * r ** (k * D) * log(n), n=n, r=r, depth=depth)


def mlw_lower(layer_sizes: Sequence[int]) -> Bound:
    """Bound from below the mistakes that `theory.adversary` forces on Multi-Layered Winnow (Theorem 28).

        |R_1| |R_2| ... |R_D|,    where n >= r a / (a - 1)

    Args:
        layer_sizes: |R_i|, the number of nodes in each layer, from the top.

    Returns:
        The fewest mistakes that the adversary forces.

    >>> print(mlw_lower([1, 2, 3, 4]))
    24
    """
    sizes = checked_sizes(layer_sizes)
    return bound_of(lambda: math.prod(map(Decimal, sizes), start=Decimal(1)) if sizes else Decimal(0))


def mlw_lower_equal(r: int, depth: int) -> Bound:
    """Give the lower bound of `mlw_lower` for layers of equal size (Corollary 29).

        (r / D)^D

    Args:
        r: The number of relevant attributes.
        depth: D, the number of layers.

    Returns:
        The fewest mistakes that the adversary forces.

    >>> print(mlw_lower_equal(r=12, depth=4))
    81
    """
    return bound_of(lambda r, D: (r / D) ** D, r=r, depth=depth)


def restart_budget(n: int, r: int, depth: int) -> Bound:
    """Give the mistakes that `UnknownDepth` allows one run of Multi-Layered Winnow (Figure 6).

        8 (2r)^d log(2n)

    Args:
        n: The number of attributes that the learner sees.
        r: The run's guess at the number of relevant attributes.
        depth: d, the middle loop's guess at the number of layers.

    Returns:
        The count that the run's mistakes must exceed for the next run to begin.

    >>> print(restart_budget(n=16, r=2, depth=2))
    640
    """
    return bound_of(lambda n, r, d: 8 * (2 * r) ** d * log(2 * n), n=n, r=r, depth=depth)


def unknown_depth(n: int, r: int, depth: int) -> Bound:
    """Bound the mistakes of `UnknownDepth`, over all its restarts (Theorem 33).

        8 (2r)^(D + 4) log(2n)

    Args:
        n: The number of attributes that the learner sees.
        r: The number of relevant attributes.
        depth: D, the number of layers of the target.

    Returns:
        The most mistakes.

    >>> print(unknown_depth(n=16, r=2, depth=2))
    163,840
    """
    return bound_of(lambda n, r, D: 8 * (2 * r) ** (D + 4) * log(2 * n), n=n, r=r, depth=depth)


def _promotions(n: Decimal, r: Decimal, D: Decimal, a: Decimal) -> Decimal:
    return 2 * r**D * log(a * n, a)


def _demotions(D: Decimal, case5: Decimal, a: Decimal) -> Decimal:
    return (a ** (D + 1) - a) / (a - 1) * (a / (a - 1) ** 2 + case5)
