"""The learners that the command line, a saved model and the classifier know by name."""

import dataclasses
import inspect
from typing import Any

from mlw_jax import checks
from mlw_jax.learners.balanced_winnow import BalancedWinnow
from mlw_jax.learners.hybrid import Hybrid
from mlw_jax.learners.logistic import Logistic
from mlw_jax.learners.multi_layered_winnow import MultiLayeredWinnow
from mlw_jax.learners.perceptron import Perceptron
from mlw_jax.learners.ratio import Ratio
from mlw_jax.learners.rivest import Rivest
from mlw_jax.learners.winnow import Winnow
from mlw_jax.pytrees import stated_fields

KINDS: dict[str, Any] = {
    kind.name: kind
    for kind in (Winnow, Rivest, BalancedWinnow, MultiLayeredWinnow, Hybrid, Perceptron, Logistic)
}


def kind(name: str) -> Any:
    if str(name).lower() not in KINDS:
        raise ValueError(checks.unknown("learner", str(name), list(KINDS)))
    return KINDS[name.lower()]


def make(name: str, **settings: Any) -> Any:
    """With those of the settings that it takes, and that are given."""
    taken = inspect.signature(kind(name)).parameters
    return kind(name)(**{key: value for key, value in settings.items() if key in taken and value is not None})


def settings(learner: Any) -> dict[str, Any]:
    """The arguments that make one of these learners, as plain data."""
    found = stated_fields(learner)
    found = {key: str(value) if isinstance(value, Ratio) else value for key, value in found.items()}
    return {key: value.item() if hasattr(value, "item") else value for key, value in found.items()}


def describe(learner: Any) -> str:
    """Its settings, such as `depth 4, alpha 2`."""
    if type(learner) not in KINDS.values():
        return repr(learner)
    shown = {key: value for key, value in settings(learner).items() if key != "constant"}
    return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in shown.items())


def without_constant(learner: Any) -> Any:
    """The encoder has a constant attribute, so a learner that would add one adds no second."""
    if type(learner) not in (BalancedWinnow, Logistic):
        return learner
    return dataclasses.replace(learner, constant=False)
