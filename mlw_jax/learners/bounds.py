"""The mistake bounds of Nevo and El-Yaniv: the most mistakes on any sequence that the target labels.

In the formulas, D is the depth and a is alpha. Logarithms are to base 2 unless they say otherwise.
"""

import dataclasses
import decimal
import math
from collections.abc import Callable, Sequence
from decimal import Decimal

from mlw_jax._core import checks
from mlw_jax.learners.ratio import RatioLike, promotion
from mlw_jax.targets import MAX_NODES, DecisionList, check_literals
from mlw_jax.targets.combinations import count_lists

MAX_DIGITS = 1000


@dataclasses.dataclass(frozen=True)
class Bound:
    """The value of a bound, which may be too large for a float. It prints, and compares with numbers.

    Attributes:
        value: A float below 2^53, then the exact whole part, and `None` past 1,000 digits.
        log10: Its logarithm to base 10, which is always there.
        order_of_growth: Whether it is only what stands inside the paper's O(). Then it bounds nothing by
            itself, and cannot be compared.
    """

    value: float | int | None
    log10: float
    order_of_growth: bool = False

    def __float__(self) -> float:
        """Raises `OverflowError` past the range of floats."""
        return 10**self.log10 if self.value is None else float(self.value)

    def __lt__(self, other: "Bound | float") -> bool:
        return _size(self) < _size(other)

    def __le__(self, other: "Bound | float") -> bool:
        return _size(self) <= _size(other)

    def __gt__(self, other: "Bound | float") -> bool:
        return _size(self) > _size(other)

    def __ge__(self, other: "Bound | float") -> bool:
        return _size(self) >= _size(other)

    def __str__(self) -> str:
        if self.value is not None and self.log10 < 15:
            text = f"{round(self.value):,}"
        else:
            power = math.floor(self.log10 + 2e-4)  # so that 9.996 becomes 1.00
            text = f"{10 ** (self.log10 - power):.2f}e+{power}"
        return f"O({text})" if self.order_of_growth else text


def _size(bound: Bound | float) -> tuple[float, float]:
    """What orders bounds and numbers."""
    if not isinstance(bound, Bound):
        return 0, bound
    if bound.order_of_growth:
        raise TypeError(f"{bound} is an order of growth, which cannot be compared: see its value")
    return (1, bound.log10) if bound.value is None else (0, bound.value)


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
    return _bound(lambda n, r, a: (a + 1) * r * _log(a * n, a) + a / (a - 1), n=n, r=r, alpha=alpha)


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
    r, floor = checks.whole("r", r, 0, n), checks.whole("floor", floor, 0, 10**18)
    if not (r or floor):
        raise ValueError(
            "r and floor cannot both be 0: Winnow would err for ever where all attributes are on"
        )

    def formula(n: Decimal, a: Decimal) -> Decimal:
        u = r * _log(a * n, a)
        return u + (a * u + a / (a - 1)) / (1 - (1 - r / n) * a**-floor)

    return _bound(formula, n=n, alpha=alpha)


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
    return _order(lambda n, r, errors: r * _log(n) + errors, n=n, r=r, attribute_errors=attribute_errors)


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
    return _bound(lambda n, D: D * n, n=n, depth=depth)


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
    sizes = _sizes(layer_sizes)
    n = checks.whole("n", n, sum(sizes), checks.MAX_WIDTH)
    return _bound(lambda: Decimal(len(sizes) * (n - sum(sizes)) + sum(i * s for i, s in enumerate(sizes))))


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
    return _bound(lambda n, inverse: 6 * _log(2 * n) * inverse**2, n=n, inverse_margin=inverse_margin)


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
    return _order(lambda n, r, D: r ** (2 * D) * _log(n), n=n, r=r, depth=depth)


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
    return _order(lambda n, r, D: (2 * r / D) ** (2 * D) * _log(n), n=n, r=r, depth=depth)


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
    return _bound(lambda: Decimal(lists.bit_length() - 1))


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
    return _order(lambda n, r, D: (_log(1 / d) + _log(n) * (r * _log(r / e)) ** D) / e, n=n, r=r, depth=depth)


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
    return _bound(_promotions, n=n, r=r, depth=depth, alpha=alpha)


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
    return _bound(_demotions, depth=depth, case5=case5, alpha=alpha)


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

    return _bound(formula, n=n, r=r, depth=depth, alpha=alpha)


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
        return _promotions(n, r, D, a) + _demotions(D, _promotions(n, r, D, a), a)

    return _bound(formula, n=n, r=r, depth=depth, alpha=alpha)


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
    return _order(lambda n, r, D: k * r ** (k * D) * _log(n), n=n, r=r, depth=depth)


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
    sizes = _sizes(layer_sizes)
    return _bound(lambda: math.prod(sizes, start=Decimal(1)) * Decimal(bool(sizes)))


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
    return _bound(lambda r, D: (r / D) ** D, r=r, depth=depth)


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
    return _bound(lambda n, r, d: 8 * (2 * r) ** d * _log(2 * n), n=n, r=r, depth=depth)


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
    return _bound(lambda n, r, D: 8 * (2 * r) ** (D + 4) * _log(2 * n), n=n, r=r, depth=depth)


def _promotions(n: Decimal, r: Decimal, D: Decimal, a: Decimal) -> Decimal:
    return 2 * r**D * _log(a * n, a)


def _demotions(D: Decimal, case5: Decimal, a: Decimal) -> Decimal:
    return (a ** (D + 1) - a) / (a - 1) * (a / (a - 1) ** 2 + case5)


def _log(value: Decimal, base: Decimal = Decimal(2)) -> Decimal:
    return value.ln() / base.ln()


def _sizes(layer_sizes: Sequence[int]) -> list[int]:
    return [len(layer.attributes) for layer in DecisionList.from_layer_sizes(layer_sizes).layers]


def _order(formula: Callable[..., Decimal], **arguments: RatioLike) -> Bound:
    return dataclasses.replace(_bound(formula, **arguments), order_of_growth=True)


def _bound(formula: Callable[..., Decimal], **arguments: RatioLike) -> Bound:
    """Evaluate once to learn the size, and again with enough digits for the whole part."""

    def evaluate(digits: int) -> Decimal:
        with decimal.localcontext(decimal.Context(prec=digits + 40, Emax=decimal.MAX_EMAX)) as context:
            value = formula(*(_number(name, given) for name, given in arguments.items()))
            context.prec -= 20  # so that a whole number comes out whole
            return +value

    value = evaluate(10)
    log10 = float(value.log10(decimal.Context(prec=30)))
    if value < 2**53:
        return Bound(float(value), log10)
    return Bound(int(evaluate(math.ceil(log10))) if log10 < MAX_DIGITS else None, log10)


def _number(name: str, value: RatioLike) -> Decimal:
    if name == "alpha":
        fraction = promotion(value).fraction()
        return Decimal(fraction.numerator) / fraction.denominator
    if name in ("n", "r", "depth"):
        return Decimal(checks.whole(name, value, 1, MAX_NODES if name == "depth" else 10**18))
    if type(value) is not int or value < 1:  # an inverse margin may be past any limit
        value = checks.whole(name, value, int(name == "inverse_margin"), 10**18)
    return Decimal(value)
