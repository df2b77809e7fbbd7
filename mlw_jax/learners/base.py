"""The trial that all the papers' learners share: predict, and on a mistake update."""

import abc
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core import checks, display
from mlw_jax._core.arrays import AnyArray, Values, Whole
from mlw_jax._core.authorship import is_built_in
from mlw_jax._core.freshness import jit_method, remembered
from mlw_jax._core.protocols import Rows, State, Work
from mlw_jax._core.pytrees import Frozen, select
from mlw_jax._xla import platforms
from mlw_jax._xla.reductions import some
from mlw_jax.learners.bounds import Bound
from mlw_jax.learners.hypotheses import Hypothesis, Outline
from mlw_jax.learners.ratio import inverse_if_near, promotion
from mlw_jax.targets import DecisionList

Own = TypeVar("Own")

MAX_WEIGHTS = 2**28
MAX_COUNTER = 2**29

_ANY_WIDTH = 16


class HasMistakeBound(Protocol):
    """A learner with a theorem, which reports can set beside its runs."""

    def mistake_bound(self, n: int, target: DecisionList) -> Bound | float | None:
        """Bound the mistakes on any sequence of instances that a target labels without noise.

        Args:
            n: The number of attributes.
            target: A monotone list.

        Returns:
            The most mistakes, or `None` where the theorem does not apply.
        """


@jax.tree_util.register_static
class _Width(int):
    pass


@display.state
class Counted(NamedTuple):
    """A learner's `own` state, where that does not count the `undecided` trials itself."""

    own: State
    n: _Width
    undecided: Array


class MistakeDriven(Frozen, abc.ABC, Generic[Own]):
    """The base of an exact learner that changes only on a mistake. Write `start`, `hypothesis` and `update`.

    Its prediction, rows, scores and exact rows all follow from the hypothesis, so it leaps, and the oracle
    settles it. Its annotated fields are its parameters. Those called `alpha` and `beta` become exact rates.

    A state is a pytree of whole numbers and flags. Unless it is a named tuple with an int32 `undecided`, and
    first an array with an entry for each attribute, `init` and the runs give it as `state.own`.

    >>> import mlw_jax as mlw
    >>> class Eliminator(MistakeDriven):
    ...     def start(self, n):
    ...         return jnp.ones(n, bool)
    ...     def hypothesis(self, state, n):
    ...         return mlw.Disjunctions(state)
    ...     def update(self, state, x, fired):
    ...         return state & ~x
    >>> state, mistake = Eliminator().step(Eliminator().init(n=3), x=[1, 0, 1], y=0)
    >>> state.own.tolist()
    [False, True, False]
    """

    name: ClassVar[str] = "mistake_driven"  # a subclass is named after itself
    conservative: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if "alpha" in vars(self):
            self._set(alpha=promotion(vars(self)["alpha"]))
        if {"alpha", "beta"} <= vars(self).keys():
            self._set(beta=inverse_if_near(vars(self)["beta"], vars(self)["alpha"]))

    @abc.abstractmethod
    def start(self, n: int) -> Own:
        """The state before the first trial."""

    @abc.abstractmethod
    def hypothesis(self, state: Own, n: int) -> Hypothesis:
        """The linear tests that the state stands for, in one of the forms, such as `Powers`."""

    @abc.abstractmethod
    def update(self, state: Own, x: Array, fired: Array) -> Own:
        """The state after row `fired` has made a mistake on x. Rows count from 0, and the default is last."""

    def output(self, layer: Array) -> Array:
        """Outputs alternate upward from the default, which says 0."""
        return (self._depth() - layer) & 1

    def init(self, n: int, seed: Whole = 0) -> State:
        """Make the state before the first trial.

        Args:
            n: The number of attributes, from 1 to 4,000,000.
            seed: It fixes the coins of a randomised learner. The papers' learners toss none.

        Returns:
            A named tuple of arrays. The learner itself never changes, so pass this to its other methods.
        """
        checks.seed(seed)
        n = checks.width(n)
        checks.whole("depth times n", self._depth() * n, 1, MAX_WEIGHTS)
        own = self.start(n)
        return own if _counts_undecided(own) else Counted(own, _Width(n), jnp.int32(0))

    def predict(self, state: State, x: Values) -> Array:
        """Say which label a state gives to an instance, without learning.

        Args:
            state: From `init`, `step` or a run.
            x: The instance, 0s and 1s of shape `(n,)`.

        Returns:
            The label, 0 or 1, as an int32 scalar.
        """
        return self._predict(state, self._checked(state, x))

    def step(self, state: State, x: Values, y: Values, *, n: Whole | None = None) -> tuple[State, Array]:
        """Play one trial: predict, and update if the prediction was wrong.

        Args:
            state: From `init`, `step` or a run.
            x: The instance, 0s and 1s of shape `(n,)`.
            y: Its true label, 0 or 1.
            n: For the engines, as `local_updates` says. Leave it out.

        Returns:
            The next state, and a flag that is true if the prediction differed from y.
        """
        instance, label = self._checked(state, x), checks.binary("y", y, ())
        state, mistake = self._step(state, instance, label, n)
        return count_strays(state, x, y), mistake

    def score(self, state: State, x: Values, *, n: Whole | None = None) -> Array:
        """Say how far an instance is from getting the other label.

        A layer's margin is `ln(w @ x / n)` for the Winnows, `ln(w1 @ x / w0 @ x)` for Balanced Winnow,
        `w @ x - 1/2` for Rivest's algorithm, and `w @ x - learning_rate / 2` for the Perceptron.

        Args:
            state: From `init`, `step` or a run.
            x: The instance, 0s and 1s of shape `(n,)`.
            n: For the engines, as in `step`.

        Returns:
            The least change to every layer's margin that would change the prediction, negative for a 0. It is
            a float32, so `predict` settles a tie.
        """
        x = self._checked(state, x)
        margins = self._form(state, n).margins(x)
        says_one = self.output(jnp.arange(len(margins), dtype=jnp.int32)) == 1
        # The output is 1 if some layer that says 1 fires, and all above it that say 0 are silent.
        silence = jax.lax.cummin(jnp.where(says_one, jnp.inf, -margins))
        return jnp.where(says_one, jnp.minimum(margins, silence), -jnp.inf).max()

    def weights(self, state: State) -> Array:
        """Show the weights that a state stands for.

        Args:
            state: From `init`, `step` or a run.

        Returns:
            A float32 array with a column for each attribute, and for a layered learner a row for each layer,
            from the top. It is for looking at, since predictions use the exact values.
        """
        return self._form(state).weights()

    def first_to_fire(self, state: State, x: Array, n: Whole) -> tuple[Array, Array]:
        """The first layer that fires on x, and whether that is undecided."""
        return self._form(state, n).first_to_fire(jnp.asarray(x))

    def rows(self, state: State, *, n: Whole | None = None) -> Rows:
        """The hypothesis as linear tests in float32, for the engines."""
        return self._form(state, n).rows()[0]

    def rounding(self, state: State) -> Rows:
        """A bound on the relative error of each entry of `rows`."""
        return self._form(state).rows()[1]

    def exact_rows(self, state: State, work: Work) -> tuple[AnyArray, int]:
        """The same tests in whole numbers, for the oracle."""
        return self._form(state).exact_rows(work)

    @property
    def nonnegative_rows(self) -> bool:
        return self._nature().outline.nonnegative

    @property
    def strict_rows(self) -> bool:
        return self._nature().outline.strict

    def after_mistake(self, state: State, x: Array, fired: Array) -> State:
        """What `step` gives where an engine has proved which layer errs, in a run's first 2^29 mistakes."""
        after = self._updated(state, x, fired)
        return after if is_built_in(self) else _within_limits(after)  # ours count by one, so need no check

    def quick_step(self, state: State, x: Array, y: Array) -> tuple[State, Array, Array]:
        """`step` with no branch, for counters far from their limit, and whether its results are in doubt."""
        x = self._checked(state, x)
        fired, doubt = self._form(state).first_to_fire(x, quickly=True)
        mistake = self.output(fired) != y
        return select(mistake, self.after_mistake(state, x, fired), state), mistake, doubt

    @jit_method
    def _predict(self, state: State, x: Array) -> Array:
        fired, _ = self.first_to_fire(state, x, len(x))
        return self.output(fired)

    @jit_method
    def _step(self, state: State, x: Array, y: Array, n: Whole | None) -> tuple[State, Array]:
        fired, undecided = self.first_to_fire(state, x, len(x) if n is None else n)
        mistake = self.output(fired) != jnp.int32(y)
        after = select(mistake, self._updated(state, x, fired), state)
        return _within_limits(after, undecided), mistake

    def _form(self, state: State, n: Any = None) -> Hypothesis:
        platforms.check_accuracy()
        own = state.own if isinstance(state, Counted) else state
        return self.hypothesis(own, self._width(state) if n is None else n)

    def _updated(self, state: State, x: Array, fired: Array) -> State:
        if isinstance(state, Counted):
            return state._replace(own=self.update(state.own, x, fired))
        return self.update(state, x, fired)

    def _checked(self, state: State, x: Values) -> Array:
        if self._is_stacked():
            raise ValueError("learner holds several settings: vmap over it")
        if _layout(state) != self._nature().layout:
            raise ValueError(f"state must come from the init of a learner of this kind and depth, {self}")
        return checks.binary("x", x, (self._width(state),))

    def _nature(self) -> "_Nature":
        if getattr(self, "awaits_depth", False):
            self._depth()  # which refuses
        return _nature_of(self)

    def _depth(self) -> int:
        return self._nature().outline.depth

    def _width(self, state: State) -> int:
        return int(state.n) if isinstance(state, Counted) else state[0].shape[-1]


def count_strays(state: State, x: Values, y: Values = False) -> State:
    """A single traced step cannot afford to refuse a value other than 0 and 1, so it counts as undecided."""
    if not checks.is_traced((x, y)) or not _counts_undecided(state):
        return state
    strays = jnp.int32(checks.strays(x, -1) | checks.strays(y))
    return state._replace(undecided=state.undecided + jnp.minimum(strays, MAX_COUNTER - state.undecided))


def _within_limits(state: State, undecided: Array | bool = False) -> State:
    """A counter stops at its limit rather than wrap around, and the trial then counts as undecided."""
    leaves, structure = jax.tree.flatten(state._replace(undecided=None))
    for place, leaf in enumerate(leaves):
        if leaf.dtype == jnp.int32:
            leaves[place] = jnp.clip(leaf, -MAX_COUNTER, MAX_COUNTER)
            undecided |= some(jnp.atleast_1d(leaves[place] != leaf)).any()
    count = jnp.minimum(state.undecided + jnp.int32(undecided), MAX_COUNTER)
    return jax.tree.unflatten(structure, leaves)._replace(undecided=count)


class _Nature(NamedTuple):
    """What holds of a learner at every width and in every state."""

    layout: object
    outline: Outline


def _layout(state: State) -> object:
    """The kind of a state and its shapes, apart from the width."""
    if isinstance(state, Counted):
        return jax.tree.structure(state.own)
    return type(state), [jnp.shape(leaf)[:-1] for leaf in jax.tree.leaves(state)]


@remembered
def _nature_of(learner: MistakeDriven[Own]) -> _Nature:
    found = []

    def examine(learner: MistakeDriven[Own]) -> None:
        own = learner.start(_ANY_WIDTH)
        layout = _layout(own) if _counts_undecided(own) else jax.tree.structure(own)
        found.append(_Nature(layout, learner.hypothesis(own, _ANY_WIDTH).outline()))

    jax.eval_shape(examine, learner)
    return found[0]


def _counts_undecided(state: State) -> bool:
    return "undecided" in getattr(state, "_fields", ())
