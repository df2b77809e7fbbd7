"""The interval that goes with every mean that is printed or drawn."""

from typing import Any

import numpy as np
from scipy.special import stdtrit


def interval(mean: Any, std: Any, count: Any) -> tuple[Any, Any]:
    """Student's, at 95%."""
    half = stdtrit(count - 1, 0.975) * std / np.sqrt(count)
    return mean - half, mean + half
