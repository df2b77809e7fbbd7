"""A learner's settings as plain data, for a saved model and for people."""

from typing import Any

import numpy as np

from mlw_jax._core.capabilities import member
from mlw_jax._core.declarations import Declaration
from mlw_jax._core.nesting import are_parts, flat_parameters, is_part
from mlw_jax._core.parts import fields_of, name_of, parameters_of
from mlw_jax._core.protocols import Learner
from mlw_jax.learners.ratio import Ratio


def settings(learner: Learner) -> dict[str, object]:
    """The arguments that make it. An inner part is a mapping with its `name` and its own."""
    arguments = parameters_of(learner)
    if not all(map(Declaration(type(learner)).takes, arguments.keys() - {"name"})):
        arguments = fields_of(learner)
    return {key: _as_data(value) for key, value in arguments.items() if key != "name"}


def named_settings(learner: Learner) -> dict[str, object]:
    return {"name": name_of(type(learner)), **settings(learner)}


def figures_of(learner: Learner) -> dict[str, object]:
    """Its name under `learner`, and its settings. One that is called so too takes a prefix, as in results."""
    own = {"learner_learner" if key == "learner" else key: value for key, value in settings(learner).items()}
    return {"learner": name_of(learner), **own}


def title(learner: Learner) -> str:
    """Such as `mlw (depth 4, alpha 2)`."""
    return f"{name_of(learner)} ({describe(learner)})".removesuffix(" ()")


def describe(learner: Learner) -> str:
    """Such as `depth 4, alpha 2`."""
    flat = flat_parameters(learner)
    shown = {key: _as_data(value) for key, value in flat.items() if key not in ("name", "constant")}
    return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in shown.items())


def without_constant(learner: Learner) -> Learner:
    """The encoder has a constant attribute, so a learner that would add one adds no second."""
    remove = member(learner, "without_constant")
    return remove() if remove else learner


def _as_data(value: Any) -> object:
    if is_part(value):
        return named_settings(value)
    if are_parts(value):
        return list(map(named_settings, value))
    if isinstance(value, Ratio):
        return str(value)
    return np.asarray(value).tolist() if hasattr(value, "dtype") else value
