"""A learner's settings as plain data, for a saved model and for people."""

import numpy as np

from mlw_jax._core.capabilities import member
from mlw_jax._core.parts import name_of, parameters_of
from mlw_jax._core.protocols import Learner
from mlw_jax.learners.ratio import Ratio


def settings(learner: Learner) -> dict[str, object]:
    """The arguments that make it."""
    return {key: _as_data(value) for key, value in parameters_of(learner).items() if key != "name"}


def title(learner: Learner) -> str:
    """Such as `mlw (depth 4, alpha 2)`."""
    return f"{name_of(learner)} ({describe(learner)})".removesuffix(" ()")


def describe(learner: Learner) -> str:
    """Such as `depth 4, alpha 2`."""
    shown = {key: value for key, value in settings(learner).items() if key != "constant"}
    return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in shown.items())


def without_constant(learner: Learner) -> Learner:
    """The encoder has a constant attribute, so a learner that would add one adds no second."""
    remove = member(learner, "without_constant")
    return remove() if remove else learner


def _as_data(value: object) -> object:
    if isinstance(value, Ratio):
        return str(value)
    return np.asarray(value).tolist() if hasattr(value, "dtype") else value
