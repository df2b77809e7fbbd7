"""The value of a bound, and the evaluation of a formula in as many digits as it needs."""

import dataclasses
import decimal
import math
from collections.abc import Callable, Sequence
from decimal import Decimal

from mlw_jax._core import checks
from mlw_jax.learners.ratio import RatioLike, promotion
from mlw_jax.targets import MAX_NODES, DecisionList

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


def bound_of(formula: Callable[..., Decimal], **arguments: RatioLike) -> Bound:
    """The formula's value on the `arguments`, which are checked by their names and passed in their order.

    It is evaluated once to learn its size, and again with enough digits for the whole part.
    """

    def evaluate(digits: int) -> Decimal:
        with decimal.localcontext(decimal.Context(prec=digits + 40, Emax=decimal.MAX_EMAX)) as context:
            value = formula(*(_number(name, given) for name, given in arguments.items()))
            context.prec -= 20  # so that a whole number comes out whole
            return +value

    value = evaluate(10)
    log10 = float(value.log10(decimal.Context(prec=30)))
    if value < 2**53:
        return Bound(float(value), log10)
    if log10 < MAX_DIGITS:
        return Bound(int(evaluate(math.ceil(log10))), log10)
    return Bound(None, log10)


def order_of(formula: Callable[..., Decimal], **arguments: RatioLike) -> Bound:
    return dataclasses.replace(bound_of(formula, **arguments), order_of_growth=True)


def log(value: Decimal, base: Decimal = Decimal(2)) -> Decimal:
    return value.ln() / base.ln()


def checked_sizes(layer_sizes: Sequence[int]) -> list[int]:
    return [len(layer.attributes) for layer in DecisionList.from_layer_sizes(layer_sizes).layers]


def _number(name: str, value: RatioLike) -> Decimal:
    if name == "alpha":
        fraction = promotion(value).fraction()
        return Decimal(fraction.numerator) / fraction.denominator
    if name in ("n", "r", "depth"):
        return Decimal(checks.whole(name, value, 1, MAX_NODES if name == "depth" else 10**18))
    if type(value) is not int or value < 1:  # an inverse margin may be past any limit
        least = 1 if name == "inverse_margin" else 0
        value = checks.whole(name, value, least, 10**18)
    return Decimal(value)
