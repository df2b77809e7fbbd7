"""The Halving algorithm over all short decision lists (Nevo and El-Yaniv, section 3.3; Littlestone, 1988)."""

import decimal
import math
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import checks, display
from mlw_jax._core.arrays import Flags, Integers, Values, Whole
from mlw_jax._core.pytrees import Frozen, select, static
from mlw_jax.learners import bounds
from mlw_jax.targets import DecisionList
from mlw_jax.targets.combinations import combinations, count_lists, truth_tables

MAX_NODES = 7
MAX_LISTS = 50_000_000


@display.state
class Consistent(NamedTuple):
    """The paper's CONS. `lists[k]` has a row for each set of k attributes, and a bit an arrangement."""

    lists: tuple[Array, ...]
    exhausted: Array


class Halving(Frozen):
    """The Halving algorithm, which follows the majority of all short lists that fit every example so far.

    A tie says 0. A mistake removes at least half of those lists, so there are at most `log2(size(n))`
    mistakes (section 3.3). An example that none of them fits is ignored, and from then on the state says
    `exhausted`.

    Args:
        r: The most nodes in a list. `init` refuses more than 50,000,000 lists, or `min(r, n)` above 7.

    >>> learner = Halving(r=2)
    >>> state, mistake = learner.step(learner.init(n=3), x=[1, 0, 0], y=1)
    >>> learner.size(n=3), int(learner.count(state))
    (13, 5)
    """

    name: ClassVar[str] = "halving"
    conservative: ClassVar[bool] = False  # it also drops the minority after a right prediction
    r: int = static()

    def __init__(self, r: int = 3) -> None:
        self._set(r=checks.whole("r", r, 1, 100))

    def size(self, n: int) -> int:
        """The number of distinct lists of at most r nodes on n attributes."""
        return count_lists(checks.width(n), self.r)

    def init(self, n: int, seed: Whole = 0) -> Consistent:
        if (size := self.size(n)) > MAX_LISTS or min(self.r, n) > MAX_NODES:
            spelled = f"{size:,}" if size < 10**30 else f"{decimal.Decimal(size):.1e}"
            raise ValueError(
                f"the class of r = {self.r} at n = {n:,} would have {spelled} lists, "
                f"and the limits are {MAX_LISTS:,} lists and r = {MAX_NODES}"
            )
        everything = (_pack(np.ones(truth_tables(k).shape[1], bool)) for k in range(min(self.r, n) + 1))
        lists = (jnp.tile(row, (math.comb(n, k), 1)) for k, row in enumerate(everything))
        return Consistent(tuple(lists), exhausted=jnp.bool_(False))

    def count(self, state: Consistent) -> Array:
        """The number of lists that are left."""
        return _count(state.lists)

    def attributes(self, state: Consistent) -> Integers:
        """The indices of the attributes on which some list that is left depends."""
        n, used = len(state.lists[1]), (np.any(words, axis=1) for words in jax.device_get(state.lists))
        return np.unique(np.concatenate([combinations(n, k)[rows].ravel() for k, rows in enumerate(used)]))

    attributes_used = attributes

    def mistake_bound(self, n: int, target: DecisionList) -> bounds.Bound | None:
        """The bound of section 3.3, or `None` if the target has more than r relevant attributes."""
        return bounds.halving(n, min(self.r, n)) if target.r <= self.r else None

    def predict(self, state: Consistent, x: Values) -> Array:
        return self.step(state, x, 0)[1].astype(jnp.int32)

    def step(self, state: Consistent, x: Values, y: Values) -> tuple[Consistent, Array]:
        return _step(state, checks.binary("x", x, (len(state.lists[1]),)), checks.binary("y", y, ()))


@jax.jit
def _step(state: Consistent, x: Array, y: Array) -> tuple[Consistent, Array]:
    outputs = [_outputs(k, x) for k in range(len(state.lists))]
    right = tuple(lists & jnp.where(y, said, ~said) for lists, said in zip(state.lists, outputs, strict=True))
    agreeing, everyone = _count(right), _count(state.lists)
    mistake = 2 * agreeing < everyone + jnp.int32(y)
    return Consistent(select(agreeing > 0, right, state.lists), state.exhausted | (agreeing == 0)), mistake


def _outputs(k: int, x: Array) -> Array:
    """What every list of k nodes says, 32 to a word."""
    values = sum((x[column].astype(jnp.int32) << j for j, column in enumerate(combinations(len(x), k).T)), 0)
    return jnp.asarray(_pack(truth_tables(k)))[jnp.atleast_1d(values)]


def _count(lists: tuple[Array, ...]) -> Array:
    return sum((jnp.bitwise_count(words).sum(dtype=jnp.int32) for words in lists), jnp.int32(0))


def _pack(flags: Flags) -> Integers:
    padding = [(0, 0)] * (flags.ndim - 1) + [(0, -flags.shape[-1] % 32)]
    return np.packbits(np.pad(flags, padding), axis=-1).view(np.uint32)
