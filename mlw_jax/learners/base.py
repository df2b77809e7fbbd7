"""The trial that all the papers' learners share: predict, and on a mistake update."""

import abc
import functools
from typing import Any, ClassVar, Generic, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax import checks
from mlw_jax.learners import Rows
from mlw_jax.learners.ratio import rates_of
from mlw_jax.pytrees import Frozen, select
from mlw_jax.reductions import some

State = TypeVar("State", bound=Any)

MAX_DEPTH = 1_000
MAX_WEIGHTS = 2**28
MAX_COUNTER = 2**29


class MistakeDriven(Frozen, abc.ABC, Generic[State]):
    """A learner whose hypothesis is `depth` linear tests, of which the first that fires gives the output.

    Layers count from 0 here, and layer `depth` is the default. A state is a named tuple of integers and
    flags: first the arrays with an entry an attribute, and last the count of `undecided` trials.
    """

    conservative: ClassVar[bool] = True
    _local: ClassVar[bool] = True  # a trial reads and changes only the weights of the active attributes
    _nonnegative_rows: ClassVar[bool] = False  # no weight of `rows` is ever negative, which saves work

    @abc.abstractmethod
    def start(self, n: int) -> State:
        """The state before the first trial."""

    @abc.abstractmethod
    def first_to_fire(self, state: State, x: Array, n: int) -> tuple[Array, Array]:
        """The first layer that fires on x, and whether that is undecided."""

    @abc.abstractmethod
    def update(self, state: State, x: Array, fired: Array) -> State:
        """The state after layer `fired` has made a mistake on x."""

    @abc.abstractmethod
    def _rows_among(self, state: State, n: int) -> Rows:
        """`rows`, for a state that may have more or fewer columns than the n attributes."""

    def rows(self, state: State) -> Rows:
        """The hypothesis as linear tests in float32, for the engines."""
        return self._rows_among(state, self._width(state))

    def output(self, layer: Array) -> Array:
        """Outputs alternate upward from the default, which says 0."""
        return (self._depth() - layer) & 1

    def init(self, n: int, seed: Any = 0) -> State:
        """The first state for instances of n attributes. The papers' learners need no seed."""
        checks.seed(seed)
        n = checks.width(n)
        checks.whole("depth times n", self._depth() * n, 1, MAX_WEIGHTS)
        return self.start(n)

    def predict(self, state: State, x: Any) -> Array:
        """The label, 0 or 1, that the state gives to x."""
        return self._predict(state, self._checked(state, x))

    def step(self, state: State, x: Any, y: Any) -> tuple[State, Array]:
        """One trial: the next state, and whether the prediction for x differed from y."""
        return self._step_among(state, self._checked(state, x), checks.binary("y", y, ()), self._width(state))

    @jax.jit
    def _predict(self, state: State, x: Array) -> Array:
        return self.output(self.first_to_fire(state, x, len(x))[0])

    @jax.jit
    def _step_among(self, state: State, x: Array, y: Array, n: int) -> tuple[State, Array]:
        """`step`, unchecked. For a `local` learner, the state and x may hold some of the n attributes."""
        fired, undecided = self.first_to_fire(state, x, n)
        mistake = self.output(fired) != y
        *arrays, count = select(mistake, self.update(state, x, fired), state)
        # A counter stops at its limit rather than wrap around, and the trial then counts as undecided.
        for i, array in enumerate(arrays):
            if array.dtype == jnp.int32:
                arrays[i] = jnp.clip(array, -MAX_COUNTER, MAX_COUNTER)
                undecided |= some(jnp.atleast_1d(arrays[i] != array)).any()
        return type(state)(*arrays, jnp.minimum(count + undecided, MAX_COUNTER)), mistake

    def _told(self, state: State, x: Array, fired: Array, mistake: Array) -> State:
        """The next state, for an engine that has proved which layer fires and that no counter is full."""
        exact = functools.reduce(jnp.logical_and, (rate.exact for rate in rates_of(self)), jnp.bool_(True))
        state = select(mistake, self.update(state, x, fired), state)
        return state._replace(undecided=state.undecided + (mistake & ~exact))

    def _checked(self, state: State, x: Any) -> Array:
        if self._is_stacked():
            raise ValueError("learner holds several settings: vmap over it")
        if _layout(state) != _expected_layout(jax.tree.structure(self)):
            raise ValueError(f"state must come from the init of a learner of this kind and depth, {self}")
        return checks.binary("x", x, (self._width(state),))

    def _depth(self) -> int:
        return getattr(self, "depth", 1)

    def _width(self, state: State) -> int:
        return state[0].shape[-1]


def is_local(learner: Any) -> bool:
    """Whether an engine may call `_step_among` for `step`, which a user's subclass may have changed."""
    return type(learner).__module__.startswith("mlw_jax.") and getattr(learner, "_local", False)


def can_be_told(learner: Any) -> bool:
    """Whether an engine may call `_told` for `step`."""
    return type(learner).__module__.startswith("mlw_jax.") and hasattr(learner, "_told")


def _layout(state: Any) -> Any:
    """The kind of a state and its shapes, apart from the width."""
    return type(state), [jnp.shape(leaf)[:-1] for leaf in jax.tree.leaves(state)]


@functools.cache
def _expected_layout(learner: Any) -> Any:
    return _layout(jax.eval_shape(lambda: learner.unflatten([1] * learner.num_leaves).start(1)))


def check_depth(depth: int, name: str = "depth") -> int:
    return checks.whole(name, depth, 1, MAX_DEPTH)
