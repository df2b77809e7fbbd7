"""A learner's settings as plain data, for a saved model and for people."""

from typing import Any

from mlw_jax._core.capabilities import member
from mlw_jax._core.parts import parameters_of
from mlw_jax._core.protocols import Learner
from mlw_jax.learners.ratio import Ratio


def settings(learner: Learner) -> dict[str, Any]:
    """The arguments that make it."""
    found: Any = {key: str(x) if isinstance(x, Ratio) else x for key, x in parameters_of(learner).items()}
    return {key: x.tolist() if hasattr(x, "dtype") else x for key, x in found.items() if key != "name"}


def describe(learner: Learner) -> str:
    """Such as `depth 4, alpha 2`."""
    shown = {key: value for key, value in settings(learner).items() if key != "constant"}
    return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in shown.items())


def without_constant(learner: Learner) -> Learner:
    """The encoder has a constant attribute, so a learner that would add one adds no second."""
    remove = member(learner, "without_constant")
    return remove() if remove else learner
