"""Online learners: pure transitions `state, x, y -> state, mistake`."""

from typing import Any, NamedTuple, Protocol

from jax import Array


class Rows(NamedTuple):
    """A hypothesis as a list of linear tests: row i fires on x if `weights[i] @ x >= threshold[i]`.

    The first row that fires gives the output. The last row says 1, the rows above it alternate, and the
    output is 0 if none fires. One threshold may serve all rows. The row of a `strict` Balanced Winnow must
    exceed its threshold.
    """

    weights: Array
    threshold: Any


class Learner(Protocol):
    """What the engines ask of a learner, which must also be a pytree.

    A `conservative` learner changes its state only on a mistake. If it also has `rows(state)`, which returns
    its hypothesis as `Rows`, it can leap. `rounding(state)`, also optional, bounds the relative error of each
    entry of the rows; without it the engines allow for a float32 sum.
    """

    @property
    def name(self) -> str: ...

    @property
    def conservative(self) -> bool: ...

    def init(self, n: int, seed: Any = 0) -> Any: ...

    def predict(self, state: Any, x: Any) -> Array: ...

    def step(self, state: Any, x: Any, y: Any) -> tuple[Any, Array]: ...
