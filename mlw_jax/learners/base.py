"""The trial that all the papers' learners share: predict, and on a mistake update."""

import abc
import functools
from typing import Any, ClassVar, Generic, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax import checks
from mlw_jax.authorship import is_built_in
from mlw_jax.freshness import jit_method
from mlw_jax.learners.hypotheses import Hypothesis
from mlw_jax.protocols import Rows, Work
from mlw_jax.pytrees import Frozen, select
from mlw_jax.reductions import some

State = TypeVar("State", bound=Any)

MAX_WEIGHTS = 2**28
MAX_COUNTER = 2**29


class MistakeDriven(Frozen, abc.ABC, Generic[State]):
    """A learner whose hypothesis is `depth` linear tests, of which the first that fires gives the output.

    Layers count from 0 here, and layer `depth` is the default. A state is a named tuple of integers and
    flags: first the arrays with an entry an attribute, and last the count of `undecided` trials.
    """

    conservative: ClassVar[bool] = True
    local_updates: ClassVar[bool] = True

    @abc.abstractmethod
    def start(self, n: int) -> State:
        """The state before the first trial."""

    @abc.abstractmethod
    def _hypothesis(self, state: State, n: int) -> Hypothesis:
        """The linear tests that the state stands for."""

    @abc.abstractmethod
    def update(self, state: State, x: Array, fired: Array) -> State:
        """The state after layer `fired` has made a mistake on x."""

    def first_to_fire(self, state: State, x: Array, n: int) -> tuple[Array, Array]:
        """The first layer that fires on x, and whether that is undecided."""
        return self._hypothesis(state, n).first_to_fire(jnp.asarray(x))

    def output(self, layer: Array) -> Array:
        """Outputs alternate upward from the default, which says 0."""
        return (self._depth() - layer) & 1

    def init(self, n: int, seed: Any = 0) -> State:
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
        return self.start(n)

    def predict(self, state: State, x: Any) -> Array:
        """Say which label a state gives to an instance, without learning.

        Args:
            state: From `init`, `step` or a run.
            x: The instance, 0s and 1s of shape `(n,)`.

        Returns:
            The label, 0 or 1, as an int32 scalar.
        """
        return self._predict(state, self._checked(state, x))

    def step(self, state: State, x: Any, y: Any, *, n: Any = None) -> tuple[State, Array]:
        """Play one trial: predict, and update if the prediction was wrong.

        Args:
            state: From `init`, `step` or a run.
            x: The instance, 0s and 1s of shape `(n,)`.
            y: Its true label, 0 or 1.
            n: For the engines, as `protocols.LocalUpdates` says. Leave it out.

        Returns:
            The next state, and a flag that is true if the prediction differed from y.
        """
        trial = self._checked(state, x), checks.binary("y", y, ())
        state, mistake = self._step(state, *trial, self._width(state) if n is None else n)
        return count_strays(state, x, y), mistake

    def score(self, state: State, x: Any, *, n: Any = None) -> Array:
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
        margins = self._hypothesis(state, self._width(state) if n is None else n).margins(
            self._checked(state, x)
        )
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
        return self._hypothesis(state, self._width(state)).weights()

    def rows(self, state: State, *, n: Any = None) -> Rows:
        """The hypothesis as linear tests in float32, for the engines."""
        return self._hypothesis(state, self._width(state) if n is None else n).rows()[0]

    def rounding(self, state: State) -> Rows:
        """A bound on the relative error of each entry of `rows`."""
        return self._hypothesis(state, self._width(state)).rows()[1]

    def exact_rows(self, state: State, work: Work) -> tuple[Any, Any]:
        """The same tests in whole numbers, for the oracle."""
        return self._hypothesis(state, self._width(state)).exact_rows(work)

    def after_mistake(self, state: State, x: Array, fired: Array) -> State:
        """The next state, for an engine that has proved which layer errs and that no counter is full."""
        return self.update(state, x, fired)

    @jit_method
    def _predict(self, state: State, x: Array) -> Array:
        return self.output(self.first_to_fire(state, x, len(x))[0])

    @jit_method
    def _step(self, state: State, x: Array, y: Array, n: int) -> tuple[State, Array]:
        fired, undecided = self.first_to_fire(state, x, n)
        mistake = self.output(fired) != jnp.int32(y)
        *arrays, count = select(mistake, self.update(state, x, fired), state)
        # A counter stops at its limit rather than wrap around, and the trial then counts as undecided.
        for i, array in enumerate(arrays):
            if array.dtype == jnp.int32:
                arrays[i] = jnp.clip(array, -MAX_COUNTER, MAX_COUNTER)
                undecided |= some(jnp.atleast_1d(arrays[i] != array)).any()
        return type(state)(*arrays, jnp.minimum(count + jnp.int32(undecided), MAX_COUNTER)), mistake

    def _checked(self, state: State, x: Any) -> Array:
        if self._is_stacked():
            raise ValueError("learner holds several settings: vmap over it")
        self._depth()  # refuses one that is still to come
        expected = _kept_layout if is_built_in(self) else _expected_layout
        if _layout(state) != expected(jax.tree.structure(self)):
            raise ValueError(f"state must come from the init of a learner of this kind and depth, {self}")
        return checks.binary("x", x, (self._width(state),))

    def _depth(self) -> int:
        return getattr(self, "depth", 1)

    def _width(self, state: State) -> int:
        return state[0].shape[-1]


def count_strays(state: State, x: Any, y: Any = False) -> State:
    """A single traced step cannot afford to refuse a value other than 0 and 1, so it counts as undecided."""
    if not checks.is_traced((x, y)) or "undecided" not in getattr(state, "_fields", ()):
        return state
    strays = jnp.int32(checks.strays(x, -1) | checks.strays(y))
    return state._replace(undecided=state.undecided + jnp.minimum(strays, MAX_COUNTER - state.undecided))


def _layout(state: Any) -> Any:
    """The kind of a state and its shapes, apart from the width."""
    return type(state), [jnp.shape(leaf)[:-1] for leaf in jax.tree.leaves(state)]


def _expected_layout(learner: Any) -> Any:
    return _layout(jax.eval_shape(lambda: learner.unflatten([1] * learner.num_leaves).start(1)))


_kept_layout = functools.cache(_expected_layout)
