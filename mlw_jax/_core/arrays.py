"""Names for arrays and scalars."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from jax import Array
from jax.typing import ArrayLike
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Floats = NDArray[np.floating]
Integers = NDArray[np.integer]
Exact = NDArray[Any]
"""Of Python's own integers, which have any length."""
AnyArray = NDArray[Any] | Array
"""On the host or on a device, where it may be traced."""

Values: TypeAlias = ArrayLike | Sequence[Any]
"""As a user gives an instance, or several: an array, or lists of numbers."""
Whole: TypeAlias = int | np.integer | AnyArray
"""A whole number such as a seed, which may be traced, or several in a stacked part."""
Real: TypeAlias = float | np.floating | AnyArray
"""The same for a chance or a rate."""
