"""The axis of seeds, which may be far longer than any other."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlw_jax._core import checks
from mlw_jax._core.arrays import Integers


class Seeds:
    """Distinct seeds in rising order. Those that count up by one are never written out."""

    def __init__(self, seeds: int | Sequence[int], most: int) -> None:
        seeds = range(seeds) if isinstance(seeds, int) else seeds
        if isinstance(seeds, range) and seeds.step == 1:
            self._first, _ = checks.seeds([seeds[0], seeds[-1]], 2)
            self._count = len(seeds)
            self._listed = None
        else:
            listed = np.sort(checks.seeds(seeds, most))
            self._listed = listed[np.append(True, listed[1:] != listed[:-1])]  # `np.unique` is far slower
            self._first = listed[0]
            self._count = len(self._listed)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, places: Integers | int) -> Any:
        """As uint32. Places count from 0."""
        return self._first + np.uint32(places) if self._listed is None else self._listed[places]

    def find(self, seeds: Integers) -> Integers:
        """The place of each, or -1."""
        near = seeds - self._first if self._listed is None else self._listed.searchsorted(np.uint32(seeds))
        places = np.clip(near, 0, len(self) - 1)
        return np.where(self[places] == seeds, places, -1)

    def spec(self) -> int | list[int]:
        """As `sweep` takes them: a count, or else a list."""
        return len(self) if self[len(self) - 1] == len(self) - 1 else self[np.arange(len(self))].tolist()
