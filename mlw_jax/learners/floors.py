"""A floor under the exponents of Winnow and MLW, so that a weight can recover."""

from typing import Literal, TypeAlias

import jax.numpy as jnp
from jax import Array

from mlw_jax._core import checks
from mlw_jax._core.arrays import Whole
from mlw_jax.learners.base import MAX_COUNTER
from mlw_jax.learners.ratio import Ratio, RatioLike, promotion

FloorLike: TypeAlias = Whole | Literal["none"] | None


def alpha_and_floor(alpha: RatioLike, floor: FloorLike) -> dict[str, Ratio | Whole]:
    """The checked fields."""
    rate = promotion(alpha)
    if floor is None or (isinstance(floor, str) and floor.lower() == "none"):  # TOML has no null
        return {"alpha": rate}
    if isinstance(floor, str):
        raise TypeError(f'floor must be a whole number or "none", not {floor!r}')
    return {"alpha": rate, "floor": checks.whole_leaf("floor", floor, 0, MAX_COUNTER)}


def raised_to(floor: Whole | None, exponents: Array, x: Array) -> Array:
    """With no exponent of an active attribute below `-floor`."""
    if floor is None:
        return exponents
    return jnp.where(jnp.broadcast_to(x, exponents.shape), jnp.maximum(exponents, -floor), exponents)
