"""What the built-in targets share."""

from collections.abc import Callable, Collection, Mapping, Set
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import bits, checks
from mlw_jax._core.arrays import AnyArray, Values, Whole
from mlw_jax._core.parts import check_attributes
from mlw_jax._core.pytrees import Frozen


class Shown(Frozen):
    """A target that shows itself by its values, unless it is traced or stacked and so has no single ones."""

    def _as_call(self) -> str:
        raise NotImplementedError

    def _as_html(self) -> str:
        raise NotImplementedError

    def _in_words(self) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return self._as_call() if self._is_single() else super().__repr__()

    def __str__(self) -> str:
        return self._in_words() if self._is_single() else repr(self)

    def _repr_html_(self) -> str | None:
        return self._as_html() if self._is_single() else None

    def _is_single(self) -> bool:
        return not (checks.is_traced(self) or self._is_stacked())

    def _check_single(self, what: str) -> None:
        if not self._is_single():
            raise TypeError(f"a traced or stacked {type(self).__name__} has no single {what}")


class Concept(Shown):
    """A function of some `attributes`, which are indices into an instance."""

    attributes: AnyArray

    def attributes_read(self) -> AnyArray:
        return self.attributes

    def _read(self, x: Values) -> Array:
        """Which of the attributes are above 0, in place of the last axis of x."""
        return self._values(x).astype(bool)

    def _values(self, x: Values) -> Array:
        instances = checks.real("x", x)
        if instances.ndim == 0:
            raise ValueError("x must be an instance or an array of instances, not a single value")
        if not checks.is_traced(self.attributes):  # or each trial would ask
            check_attributes(self.attributes, instances.shape[-1])
        return jnp.take(instances, self.attributes, axis=-1, mode="fill", fill_value=False)

    def _padded(self, round_up: Callable[[int], int], *fields: str) -> Self:
        """With zeros at the end of these fields, which have an entry for each of the attributes."""
        *stacked, length = np.shape(self.attributes)
        padding = [(0, 0)] * len(stacked) + [(0, round_up(length) - length)]
        return self._with(**{name: np.pad(getattr(self, name), padding) for name in fields})


def whole_numbers(
    name: str, values: Collection[int] | AnyArray, least: int, most: int, longest: int
) -> AnyArray:
    """A list of them, not empty, as int32."""
    is_list = hasattr(values, "__len__") and not isinstance(values, str | Set | Mapping)
    if not is_list or getattr(values, "ndim", 1) != 1:
        raise TypeError(f"{name} must be a list of whole numbers, not {values!r:.60}")
    checks.whole(f"the number of {name}", len(values), 1, longest)
    if checks.is_traced(values):
        return checks.whole_leaf(f"each of {name}", traced_whole(name, values, 1), least, most)
    return np.array([checks.whole(f"each of {name}", value, least, most) for value in values], np.int32)


def traced_whole(name: str, values: object, ndim: int) -> Array:
    array = jnp.asarray(values)
    if array.ndim != ndim or not jnp.issubdtype(array.dtype, jnp.integer):
        wanted = "a list of integers" if ndim else "one integer"
        raise TypeError(f"{name} must be {wanted}, not {array.dtype} of shape {array.shape}")
    return array


def random_key(seed: Whole, part: int) -> bits.Key:
    """The key for one of the choices that make a random target."""
    return bits.fold(bits.key(seed, bits.Purpose.TARGET), 0, part)


def random_sample(key: bits.Key, count: int, among: int) -> Array:
    """So many distinct numbers below `among`, in a uniform order."""
    return jnp.argsort(bits.words(key, jnp.arange(among)))[:count].astype(jnp.int32)
