"""The columns that tell one learner, environment or target from another."""

import dataclasses
import hashlib
from typing import Any

import jax
import numpy as np

from mlw_jax.concepts.decision_list import DecisionList
from mlw_jax.learners.ratio import Ratio
from mlw_jax.sweeps.results import SCHEMA

_OWN_COLUMNS = {"learner": ("depth", "alpha", "beta", "constant"), "environment": ("n", "p", "noise")}


def of_target(target: DecisionList) -> dict[str, Any]:
    return {"target": target.text, "target_r": target.r, "target_depth": target.depth}


def of_part(role: str, part: Any) -> dict[str, Any]:
    """The name and fields of a learner or environment. One that would clash becomes, say, `learner_seed`."""
    fields = _fields(part) | ({"n": part.n} if role == "environment" else {})
    columns = {role: str(getattr(part, "name", type(part).__name__))}
    for name, value in fields.items():
        clashes = name in SCHEMA.names and name not in _OWN_COLUMNS[role]
        if name != "name":
            columns[f"{role}_{name}" if clashes else name] = _cell(value)
    return columns


def _fields(part: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(part):
        return {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
    return dict(part._asdict() if hasattr(part, "_asdict") else vars(part))


def _cell(value: Any) -> Any:
    """A number or a text stays as it is, a function is known by its name, and anything else by a digest."""
    if isinstance(value, Ratio):
        return float(value)
    if isinstance(value, np.generic | np.ndarray | jax.Array) and np.ndim(value) == 0:
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    if hasattr(value, "__qualname__"):
        return value.__qualname__
    plain = jax.tree.map(lambda leaf: np.asarray(leaf).tolist(), value)
    return hashlib.sha256(repr(plain).encode()).hexdigest()[:16]
