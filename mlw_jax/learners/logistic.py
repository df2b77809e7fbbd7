"""Online logistic regression with any optax optimiser, as a baseline."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import checks, display
from mlw_jax._core.arrays import Real, Values, Whole
from mlw_jax._core.freshness import jit_method
from mlw_jax._core.protocols import State
from mlw_jax._core.pytrees import Frozen, static
from mlw_jax._core.refusals import required
from mlw_jax._xla.reductions import reproducible_sum
from mlw_jax.learners.hypotheses import with_constant

Optimiser = Callable[[Array], Any]
"""From a learning rate to one of optax's transformations."""


@display.state
class Regression(NamedTuple):
    weights: Array
    optimiser: State


class Logistic(Frozen):
    """Online logistic regression, a baseline that learns from every trial and gives probabilities.

    Every weight starts at 0. Instances may hold any values from 0 to 1.

        predict 1 if w @ x > 0
        after every trial:  one step of the optimiser on the log loss's gradient, (sigmoid(w @ x) - y) x

    The weights are float32, so this learner is not exact.

    Args:
        optimiser: The name of one in optax, such as `"sgd"`, or a function from a learning rate to one.
        learning_rate: A number above 0.
        constant: Whether to add a last attribute that is always on, whose weight is the bias.

    >>> learner = Logistic(optimiser="sgd", learning_rate=0.5)
    >>> state, mistake = learner.step(learner.init(n=2), x=[1, 0], y=1)
    >>> bool(mistake), learner.weights(state).tolist()
    (True, [0.25, 0.0, 0.25])
    """

    name: ClassVar[str] = "logistic"
    conservative: ClassVar[bool] = False
    takes_reals: ClassVar[bool] = True
    tuning_grid = tuple({"optimiser": "adagrad", "learning_rate": rate} for rate in (0.1, 0.3, 1.0, 3.0))
    optimiser: str | Optimiser = static()
    learning_rate: Real
    constant: bool = static()

    def __init__(
        self, optimiser: str | Optimiser = "adam", learning_rate: Real = 0.1, constant: bool = True
    ) -> None:
        self._set(optimiser=_check_optimiser(optimiser), learning_rate=check_rate(learning_rate))
        self._set(constant=checks.flag("constant", constant))

    @property
    def local_updates(self) -> bool:
        """Momentum and weight decay also move the weights of the attributes that are off."""
        return self.optimiser in ("sgd", "adagrad")

    def init(self, n: int, seed: Whole = 0) -> Regression:
        """The first state for instances of n attributes."""
        checks.seed(seed)
        weights = jnp.zeros(checks.width(n) + self.constant, jnp.float32)
        return Regression(weights, self._transformation().init(weights))

    def predict(self, state: Regression, x: Values) -> Array:
        """The label, 0 or 1, that the state gives to x."""
        return (_dot(state.weights, self._instance(state, x)) > 0).astype(jnp.int32)

    def probability(self, state: Regression, x: Values) -> Array:
        """The chance that the label of x is 1, `sigmoid(w @ x)`."""
        return jax.nn.sigmoid(_dot(state.weights, self._instance(state, x)))

    def score(self, state: Regression, x: Values, *, n: Whole | None = None) -> Array:
        """`w @ x`, the logarithm of the odds of a 1."""
        return _dot(state.weights, self._instance(state, x))

    def step(
        self, state: Regression, x: Values, y: Values, *, n: Whole | None = None
    ) -> tuple[Regression, Array]:
        """One trial: the next state, and whether the prediction for x differed from y."""
        return self._step(state, self._instance(state, x), checks.binary("y", y, ()))

    @jit_method
    def _step(self, state: Regression, x: Array, y: Array) -> tuple[Regression, Array]:
        score = _dot(state.weights, x)
        gradient = _times(jax.nn.sigmoid(score) - jnp.float32(y), x)
        with jax.numpy_dtype_promotion("standard"):  # on which optax relies
            change, optimiser = self._transformation().update(gradient, state.optimiser, state.weights)
        after = Regression(state.weights + change, optimiser)
        return jax.tree.map(lambda new, old: new.astype(old.dtype), after, state), (score > 0) != y

    def weights(self, state: Regression) -> Array:
        """The weights. The constant attribute's is the last."""
        return state.weights

    def without_constant(self) -> Self:
        return self._with(constant=False)

    def _transformation(self) -> Any:
        make = _optimisers()[self.optimiser] if isinstance(self.optimiser, str) else self.optimiser
        return make(jnp.float32(self.learning_rate))

    def _instance(self, state: Regression, x: Values) -> Array:
        if self._is_stacked():
            raise ValueError("learner holds several settings: vmap over it")
        if not isinstance(state, Regression):
            raise ValueError(f"state must come from the init of a learner of this kind, {self}")
        return with_constant(checks.real("x", x, (len(state.weights) - self.constant,)), self.constant)


def check_rate(rate: Real) -> Real:
    if checks.is_traced(rate):
        valid = (rate > 0) & jnp.isfinite(rate)
        return required(valid, "learning_rate must be a finite number above 0, not {}", rate, rate)
    if not isinstance(rate, np.ndarray | jax.Array):
        return checks.positive("learning_rate", rate)
    for value in np.ravel(rate).tolist():
        checks.positive("learning_rate", value)
    return rate


def _optimisers() -> dict[str, Optimiser]:
    """Those of optax that need only a rate and a gradient."""
    import optax

    def serves(make: Optimiser) -> bool:
        parameters = inspect.signature(make).parameters
        required = {name for name, given in parameters.items() if given.default is given.empty}
        is_alias = make.__module__.endswith(".alias") and make is not optax.lbfgs
        return is_alias and next(iter(parameters), "") == "learning_rate" and required <= {"learning_rate"}

    return {name: make for name, make in vars(optax).items() if inspect.isfunction(make) and serves(make)}


def _check_optimiser(optimiser: object) -> str | Optimiser:
    """One of optax's own factories is kept as its name, which a table or a saved model can hold."""
    known = _optimisers()
    if callable(optimiser):
        return next((name for name, make in known.items() if make is optimiser), optimiser)
    if not isinstance(optimiser, str):
        raise TypeError("optimiser must be a name or a function of the rate, such as 'adam' or optax.adam")
    if optimiser.lower() not in known:
        raise ValueError(checks.unknown("optimiser", optimiser, sorted(known)))
    return optimiser.lower()


def _dot(weights: Array, x: Array) -> Array:
    return reproducible_sum(_times(weights, x))


def _times(values: Array, x: Array) -> Array:
    return jnp.where(x, values, 0) if x.dtype == bool else values * x
