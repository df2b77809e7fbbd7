"""What a learner, an environment and a target must have, and the usual capabilities that they may add."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from jax import Array
from jax.typing import ArrayLike

from mlw_jax._core.arrays import AnyArray, Exact, Whole
from mlw_jax._core.counts import Count

State: TypeAlias = Any
"""A pytree of arrays, which only the part that made it can read."""


class Learner(Protocol):
    """A pure transition `state, x, y -> state, mistake`."""

    @property
    def name(self) -> str:
        """For the `learner` column, sweep files and the command line."""

    @property
    def conservative(self) -> bool:
        """Whether the state changes only on a mistake."""

    def init(self, n: int, seed: Whole = 0) -> State:
        """Make the state before the first trial.

        Args:
            n: The number of attributes.
            seed: An integer for any coins that the learner tosses. It may be traced.

        Returns:
            A pytree of arrays.
        """

    def predict(self, state: State, x: Array) -> Array:
        """Say which label a state gives to an instance, without learning.

        Args:
            state: From `init` or `step`.
            x: The instance, of shape `(n,)`.

        Returns:
            The label, 0 or 1.
        """

    def step(self, state: State, x: Array, y: Array) -> tuple[State, Array]:
        """Play one trial: predict, and then learn from the label.

        Args:
            state: From `init` or `step`.
            x: The instance, of shape `(n,)`.
            y: Its label, 0 or 1.

        Returns:
            The next state, of the same shapes and dtypes, and whether `predict` differed from y.
        """


class Environment(Protocol):
    """A source of instances.

    It may also have `flips(state)`, which says whether noise flips the label of the instance that
    `step(state)` gives, and then `noise`, the chance of that.
    """

    @property
    def n(self) -> int:
        """The number of attributes, which is static."""

    def init(self, seed: Whole) -> State:
        """Make the state before the first instance.

        Args:
            seed: An integer that fixes all instances. It may be traced.

        Returns:
            A pytree of arrays.
        """

    def step(self, state: State) -> tuple[State, Array]:
        """Draw the next instance.

        Args:
            state: From `init` or `step`.

        Returns:
            The next state, and an instance of n 0s and 1s.
        """


Answer: TypeAlias = Callable[[Array], Array]
"""From one instance to a label, 0 or 1."""


class Adaptive(Protocol):
    """An environment that sees the learner. It has `respond` in place of `step`, and only scan plays it."""

    @property
    def n(self) -> int:
        """The number of attributes, which is static."""

    def init(self, seed: Whole) -> State:
        """The state before the first instance."""

    def respond(self, state: State, predict: Answer, label: Answer) -> tuple[State, Array]:
        """Choose the next instance.

        Args:
            state: From `init` or `respond`.
            predict: The learner's present answer. To ask it teaches the learner nothing.
            label: That of the target in force, before any noise.

        Returns:
            The next state, and an instance of n 0s and 1s.
        """


class Target(Protocol):
    """The function that is to be learned."""

    @property
    def name(self) -> str:
        """For the `target` column and sweep files."""

    def __call__(self, x: Array) -> Array:
        """The label, 0 or 1, of one instance."""


class Rows(NamedTuple):
    """A hypothesis as a list of linear tests: row i fires on x if `weights[i] @ x >= threshold[i]`.

    The first row that fires gives the output. The last row says 1, the rows above it alternate, and the
    output is 0 if none fires.

    Attributes:
        weights: Of shape `(rows, n)`.
        threshold: Of shape `(rows,)`, or one number for all rows.
    """

    weights: Array
    threshold: ArrayLike


class Work(Protocol):
    """The oracle's account of its effort. Either method may raise, which leaves the question unsettled."""

    def weigh(self, bits: float) -> None:
        """From now on the numbers are longer by this much."""

    def spend(self, operations: int) -> None:
        """So many operations on them are to come."""


class HasRows(Protocol):
    """A learner whose hypothesis is `Rows`. If it is conservative, it can leap.

    Where it also has a true `strict_rows`, a row must exceed its threshold to fire, exact rows too.
    """

    def rows(self, state: State) -> Rows:
        """In float32, with n columns."""


class HasExactRows(Protocol):
    """A learner that the oracle can settle by branch and bound, where it would try each instance."""

    def exact_rows(self, state: State, work: Work) -> tuple[Exact | AnyArray, Exact | int]:
        """Weights and thresholds as in `Rows`, on the host, as integers, Fractions or exact floats.

        Several rows may have no negative weight. `work` matters only where the numbers can be huge.
        """


class HasProbability(Protocol):
    """A learner that says how sure it is, so that a run can sum a loss."""

    def probability(self, state: State, x: Array) -> Array:
        """That the label of x is 1."""


class HasScore(Protocol):
    """A learner that ranks instances, as `roc_auc` and one class against the rest need."""

    def score(self, state: State, x: Array) -> Array:
        """A float that is higher the more x looks like a 1, and changes sign where the prediction does.

        With `local_updates` it takes a keyword `n`, as `step` does.
        """


class IndependentBits(Protocol):
    """An environment in which all attributes, and any flips of labels, are independent. It can leap."""

    def chance_on(self) -> ArrayLike:
        """The chance that an attribute is on: one for all, or n of them."""


class IsThreshold(Protocol):
    """A target that is a linear threshold function, which leap and the oracle's search also take."""

    def as_threshold(self) -> tuple[AnyArray, AnyArray, Whole]:
        """Attributes, their whole weights, and the least sum that gives 1. The leaves may be traced.

        An attribute may come twice. The weights' sizes sum to at most 10^8, which bounds the threshold too.
        """


class ReadsFew(Protocol):
    """A target that names its attributes. Narrower instances are then refused, and wider ones do no harm.

    If it reads at most ten, it can leap.
    """

    def attributes_read(self) -> AnyArray:
        """An array of their indices, from 0. It must also work where the target's leaves are traced."""


class Shifts(Protocol):
    """A target that changes with time, as `Shifting` does."""

    def schedule(self) -> tuple[Whole, Count]:
        """The number of its stages, and the trials in each but the last. Both may be traced."""

    def in_force(self, stage: ArrayLike) -> tuple[Sequence[Target], Whole]:
        """A target of each shape that it has, and the place among them of this stage's own.

        The stage counts from 0, and may be traced.
        """
