"""The bounds of Winnow and Balanced Winnow, which keep one linear threshold function."""

from decimal import Decimal

from mlw_jax._core import checks
from mlw_jax.learners.bounds.value import Bound, bound_of, log, order_of
from mlw_jax.learners.ratio import RatioLike


def winnow(n: int, r: int, alpha: RatioLike = 2) -> Bound:
    """Bound Winnow's mistakes on a monotone disjunction (Theorem 5).

        (a + 1) r log_a(a n) + a / (a - 1)

    Args:
        n: The number of attributes that the learner sees.
        r: The number of relevant attributes.
        alpha: a, the rate, above 1.

    Returns:
        The most mistakes.

    >>> print(winnow(n=1024, r=5))
    167
    """
    return bound_of(lambda n, r, a: (a + 1) * r * log(a * n, a) + a / (a - 1), n=n, r=r, alpha=alpha)


def floored_winnow(n: int, r: int, floor: int, alpha: RatioLike = 2) -> Bound:
    """Bound the mistakes of Winnow with a floor on a monotone disjunction.

        u + (a u + a / (a - 1)) / (1 - (1 - r/n) a^-floor),    where u = r log_a(a n)

    This is not in the paper, and it tends to Theorem 5 as the floor sinks.

    Proof. A relevant weight is never demoted, and is promoted only while it is below n, so there are at most
    u promotions. The total weight starts at n, stays positive, and gains less than `(a - 1) n` by each. A
    demotion has active weight n or more, all irrelevant, of which at most `(n - r) a^-floor` lies on the
    floor. The rest loses the share `1 - 1/a`. So d demotions need
    `d (1 - 1/a) (n - (n - r) a^-floor) <= n + u (a - 1) n`.

    Args:
        n: The number of attributes that the learner sees.
        r: The number of relevant attributes, from 0 to n.
        floor: The learner's floor, a whole number from 0. It and r cannot both be 0.
        alpha: a, the rate, above 1.

    Returns:
        The most mistakes.

    >>> print(floored_winnow(n=1024, r=5, floor=1), floored_winnow(n=1024, r=5, floor=20))
    278 167
    """
    n = checks.whole("n", n, 1, 10**18)
    r = checks.whole("r", r, 0, n)
    floor = checks.whole("floor", floor, 0, 10**18)
    if not (r or floor):
        raise ValueError(
            "r and floor cannot both be 0: Winnow would err for ever where all attributes are on"
        )

    def formula(n: Decimal, a: Decimal) -> Decimal:
        u = r * log(a * n, a)
        return u + (a * u + a / (a - 1)) / (1 - (1 - r / n) * a**-floor)

    return bound_of(formula, n=n, alpha=alpha)


def noisy_winnow(n: int, r: int, attribute_errors: int) -> Bound:
    """Say how Winnow's mistakes grow where a disjunction fits only with some bits flipped (Theorem 7).

        O(r log n + A)

    Args:
        n: The number of attributes that the learner sees.
        r: The number of relevant attributes.
        attribute_errors: A, the fewest bits to flip, as `theory.attribute_errors` counts them.

    Returns:
        An order of growth.

    >>> print(noisy_winnow(n=1024, r=5, attribute_errors=3))
    O(53)
    """
    return order_of(lambda n, r, errors: r * log(n) + errors, n=n, r=r, attribute_errors=attribute_errors)


def balanced_winnow(n: int, inverse_margin: int) -> Bound:
    """Bound Balanced Winnow's mistakes on a linear threshold function of margin delta (Theorem 9).

        6 log(2n) / delta^2,    at alpha = 1 + delta / 2 and beta = 1 - delta / 2

    Args:
        n: The number of attributes that the learner sees, counting the constant one.
        inverse_margin: 1 / delta, a whole number. `theory.linear_form` gives that of a list.

    Returns:
        The most mistakes.

    >>> print(balanced_winnow(n=20, inverse_margin=156))
    777,087
    """
    return bound_of(lambda n, inverse: 6 * log(2 * n) * inverse**2, n=n, inverse_margin=inverse_margin)


def balanced_winnow_on_lists(n: int, r: int, depth: int) -> Bound:
    """Say how Balanced Winnow's mistakes on a decision list grow (Theorem 10).

        O(r^(2D) log n)

    Args:
        n: The number of attributes that the learner sees.
        r: The number of relevant attributes.
        depth: D, the number of layers.

    Returns:
        An order of growth.

    >>> print(balanced_winnow_on_lists(n=16, r=10, depth=2))
    O(40,000)
    """
    return order_of(lambda n, r, D: r ** (2 * D) * log(n), n=n, r=r, depth=depth)


def valiant(n: int, r: int, depth: int) -> Bound:
    """Say how Balanced Winnow's mistakes on a decision list grow, by Valiant's refinement of Theorem 10.

        O((2r / D)^(2D) log n)

    Args:
        n: The number of attributes that the learner sees.
        r: The number of relevant attributes.
        depth: D, the number of layers.

    Returns:
        An order of growth.

    >>> print(valiant(n=16, r=10, depth=4))
    O(1,562,500)
    """
    return order_of(lambda n, r, D: (2 * r / D) ** (2 * D) * log(n), n=n, r=r, depth=depth)
