"""What the targets that name their attributes share."""

from collections.abc import Mapping, Set
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from mlw_jax._core import bits, checks
from mlw_jax._core.parts import check_attributes
from mlw_jax._core.pytrees import Frozen


class Concept(Frozen):
    """A function of some `attributes`, which are indices into an instance."""

    attributes: Any

    def attributes_read(self) -> Any:
        return self.attributes

    def _read(self, x: ArrayLike) -> Array:
        """Which of the attributes are above 0, in place of the last axis of x."""
        return self._values(x).astype(bool)

    def _values(self, x: ArrayLike) -> Array:
        if (instances := checks.real("x", x)).ndim == 0:
            raise ValueError("x must be an instance or an array of instances, not a single value")
        if not checks.is_traced(self.attributes):  # or each trial would ask
            check_attributes(self.attributes, instances.shape[-1])
        return jnp.take(instances, self.attributes, axis=-1, mode="fill", fill_value=False)

    def _is_single(self) -> bool:
        return not (checks.is_traced(self) or self._is_stacked())

    def _check_single(self, what: str) -> None:
        if not self._is_single():
            raise TypeError(f"a traced or stacked {type(self).__name__} has no single {what}")


def whole_numbers(name: str, values: Any, least: int, most: int, longest: int) -> Any:
    """A list of them, not empty, as int32."""
    is_list = hasattr(values, "__len__") and not isinstance(values, str | Set | Mapping)
    if not is_list or getattr(values, "ndim", 1) != 1:
        raise TypeError(f"{name} must be a list of whole numbers, not {values!r:.60}")
    checks.whole(f"the number of {name}", len(values), 1, longest)
    if checks.is_traced(values):
        return checks.whole_leaf(f"each of {name}", traced_whole(name, values, 1), least, most)
    return np.array([checks.whole(f"each of {name}", value, least, most) for value in values], np.int32)


def traced_whole(name: str, values: Any, ndim: int) -> Array:
    if (array := jnp.asarray(values)).ndim != ndim or not jnp.issubdtype(array.dtype, jnp.integer):
        wanted = "a list of integers" if ndim else "one integer"
        raise TypeError(f"{name} must be {wanted}, not {array.dtype} of shape {array.shape}")
    return array


def random_key(seed: Any, part: int) -> bits.Key:
    """The key for one of the choices that make a random target."""
    return bits.fold(bits.key(seed, bits.Purpose.TARGET), 0, part)


def random_sample(key: bits.Key, count: int, among: int) -> Array:
    """So many distinct numbers below `among`, in a uniform order."""
    return jnp.argsort(bits.words(key, jnp.arange(among)))[:count].astype(jnp.int32)
