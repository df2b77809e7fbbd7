"""The adversary of Theorem 28. Figure 8 is rebuilt from Appendix A of Nevo and El-Yaniv."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Integers
from mlw_jax._core.parts import check_width
from mlw_jax.learners.depths import check_depth
from mlw_jax.learners.ratio import RatioLike, promotion
from mlw_jax.targets import DecisionList, list_of

MAX_MISTAKES = 1_000_000
MAX_BYTES = 2**31


@dataclasses.dataclass(frozen=True, eq=False)
class Attack:
    """A sequence of instances on every one of which Multi-Layered Winnow errs, from `adversary`.

    Attributes:
        target: The list that labels them.
        n: The number of attributes.
        mistakes: The length of the sequence.
        step2_mistakes: Those that promote a relevant weight. The others clean up.
        complete: False if `max_mistakes` cut the sequence short.
    """

    target: DecisionList
    n: int
    mistakes: int
    step2_mistakes: int
    complete: bool
    _moves: Integers = dataclasses.field(repr=False)

    @property
    def xs(self) -> Flags:
        """The instances, as booleans of shape `(mistakes, n)`, for `replay`."""
        if self.mistakes * self.n > MAX_BYTES:
            raise ValueError(f"xs would take {self.mistakes * self.n:,} bytes: the limit is {MAX_BYTES:,}")
        layers, attributes = self._moves.T
        xs = minimal_layers(self.target, self.n) > layers[:, None]
        xs[attributes >= 0, attributes[attributes >= 0]] = True
        return xs

    @property
    def ys(self) -> Integers:
        """Their labels, of shape `(mistakes,)`."""
        layers, attributes = self._moves.T
        return (self.target.depth - layers - (attributes < 0)) % 2


def adversary(
    target: DecisionList | Sequence[int], n: int, alpha: RatioLike = 2, max_mistakes: int = MAX_MISTAKES
) -> Attack:
    """Build instances that force Multi-Layered Winnow to err on each (Theorem 28, Figure 8).

    The learner is as deep as the target. A complete sequence is at least as long as the product of the
    layers' sizes.

    Args:
        target: A monotone list, or its layer sizes.
        n: The number of attributes, at least `r alpha / (alpha - 1)`.
        alpha: The learner's rate, above 1.
        max_mistakes: Where to stop, up to 10^8.

    Returns:
        The sequence and its counts.

    >>> import mlw_jax as mlw
    >>> attack = adversary([2, 2], n=8)
    >>> attack.mistakes, int(mlw.replay(mlw.MultiLayeredWinnow(depth=2), attack.xs, attack.ys)[1].sum())
    (36, 36)
    """
    target = list_of(target)
    n = checks.width(n)
    ratio = promotion(alpha).fraction()
    check_depth(target.depth, "the number of layers")
    least = math.ceil(target.r * ratio / (ratio - 1))
    if n < least:
        raise ValueError(f"n must be at least r alpha / (alpha - 1) = {least:,} for the adversary, not {n}")
    check_width(target, n)
    max_mistakes = checks.whole("max_mistakes", max_mistakes, 1, 10**8)
    strategy = _strategy(_Weights(target, n, ratio))
    moves: Integers = np.fromiter(itertools.islice(strategy, max_mistakes), np.dtype((np.int32, 2)))
    promotions = int((moves[:, 1] >= 0).sum())
    complete = next(strategy, None) is None
    return Attack(target, n, len(moves), promotions, complete, moves)


def minimal_layers(target: DecisionList, n: int) -> Integers:
    """Definition 14's l(x_j), counted from 0, so that it is the depth for an irrelevant attribute."""
    found = np.full(n, target.depth)
    for i, layer in enumerate(target.layers):
        found[list(layer.attributes)] = i
    return found


def _strategy(w: "_Weights") -> Iterator[tuple[int, int]]:
    """Pairs of a layer i and an attribute j, which mean the instance B_i + {j}, or B_i alone where j is -1.

    B_i is every attribute below layer i. By Lemmas 36 and 38, layer i + 1 errs on the first kind and layer i
    on the second.
    """
    while weak := w.lowest_weak():
        i, place = weak
        yield i, w.layers[i][place]
        w.promote(i, place)
        while i >= 0 and w.rest[i] > 0:
            yield i, -1
            w.clean(i)
            i -= 1


class _Weights:
    """MLW's exponents under this adversary, which keeps them equal within each of three groups (Lemma 39).

    Row i has `own[i]` for its layer's attributes, `next[i]` for layer i + 1's, and `rest[i]` below that.
    """

    def __init__(self, target: DecisionList, n: int, alpha: Fraction) -> None:
        self.n = n
        self.alpha = alpha
        self.layers = [sorted(layer.attributes) for layer in target.layers]
        self.sizes = [*map(len, self.layers), 0]
        self.below = (n - np.cumsum(self.sizes)[1:]).tolist()
        self.own = [np.zeros(len(layer), np.int64) for layer in self.layers]
        self.next = [0] * target.depth
        self.rest = [0] * target.depth

    def lowest_weak(self) -> tuple[int, int] | None:
        """The last layer i, and in it the first attribute j, such that B_i + {j} does not fire row i."""
        for i in reversed(range(len(self.layers))):
            weak = self.own[i] < self._enough(i)
            if weak.any():
                return i, int(weak.argmax())
        return None

    def promote(self, i: int, place: int) -> None:
        """Figure 5's update on B_i + {j}."""
        self.own[i][place] += 1
        self._change(i, +1)
        if i + 1 < len(self.layers):
            self.own[i + 1] -= 1
            self._change(i + 1, -1)

    def clean(self, i: int) -> None:
        """Figure 5's update on B_i."""
        self._change(i, -1)
        if i > 0:
            self.rest[i - 1] += 1

    def _change(self, i: int, by: int) -> None:
        self.next[i] += by
        self.rest[i] += by

    def _enough(self, i: int) -> float:
        groups = (self.sizes[i + 1], self.next[i]), (self.below[i], self.rest[i])
        return _least_exponent(self.alpha, self.n, *groups)


@functools.lru_cache(maxsize=2**12)
def _least_exponent(alpha: Fraction, n: int, *groups: tuple[int, int]) -> float:
    """Of a weight that takes some groups, each a count and an exponent, up to n. Exact near a tie."""
    log = math.log1p(alpha - 1)
    spare = n - sum(count for count, _ in groups)
    gains = [count * math.expm1(exponent * log) for count, exponent in groups]
    rough = spare - sum(gains)
    error = 1e-13 * (spare + sum(map(abs, gains)))
    if rough < -error:
        return -math.inf
    if rough > error:
        low, high = (math.ceil(math.log(rough + side * error) / log + side * 1e-6) for side in (-1, 1))
        if low == high:
            return low
    lack = n - sum(count * alpha**exponent for count, exponent in groups if count)
    if lack <= 0:
        return -math.inf
    below = math.floor((math.log(lack.numerator) - math.log(lack.denominator)) / log) - 1
    return next(exponent for exponent in itertools.count(below) if alpha**exponent >= lack)
