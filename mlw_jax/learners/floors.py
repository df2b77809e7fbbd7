"""A floor under the exponents of Winnow and MLW, so that a weight can recover."""

from typing import Any, Literal, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax import checks
from mlw_jax.learners.base import MAX_COUNTER
from mlw_jax.learners.ratio import RatioLike, promotion
from mlw_jax.pytrees import added_defaults

FloorLike: TypeAlias = int | Array | np.ndarray[Any, Any] | Literal["none"] | None


def alpha_and_floor(alpha: RatioLike, floor: FloorLike) -> dict[str, Any]:
    """The checked fields."""
    rate = promotion(alpha)
    if floor is None or (isinstance(floor, str) and floor.lower() == "none"):  # TOML has no null
        return {"alpha": rate}
    if isinstance(floor, str):
        raise TypeError(f'floor must be a whole number or "none", not {floor!r}')
    return {"alpha": rate, "floor": checks.whole_leaf("floor", floor, 0, MAX_COUNTER)}


def floor_of(learner: Any) -> Any:
    """A subclass that declares a `floor` of its own, as it could in 0.1.0, also applies it itself."""
    return learner.floor if "floor" in added_defaults(learner) else None


def raised_to(floor: Any, exponents: Array, x: Array) -> Array:
    """With no exponent of an active attribute below `-floor`."""
    if floor is None:
        return exponents
    return jnp.where(jnp.broadcast_to(x, exponents.shape), jnp.maximum(exponents, -floor), exponents)
