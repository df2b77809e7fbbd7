"""Names for the host's arrays."""

from typing import Any

import numpy as np
from jax import Array
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Floats = NDArray[np.floating]
Integers = NDArray[np.integer]
Exact = NDArray[Any]
"""Of Python's own integers, which have any length."""
AnyArray = NDArray[Any] | Array
