"""Kaplan and Meier's median of stopping times, some of which are known only to exceed what was seen."""

from bisect import bisect_left

import numpy as np

from mlw_jax._core.arrays import Flags, Floats, Integers
from mlw_jax.reports.units import Units

COLUMNS = ("km_median", "km_low", "km_high")
FEWEST_UNITS = 6  # even the whole range of five misses their median once in 16 times
FEWEST_SHARED_SEEDS = 5  # the range of their runs is wider than theirs

_HALF = 0.5 + 1e-9


def median(times: Floats, censored: Flags, units: Units, rows: Integers) -> tuple[float, float, float]:
    """The first time by which half have stopped, or NaN if fewer ever do, and its 95% interval.

    That is Brookmeyer and Crowley's: the times at which a half is a plausible share. It may end at infinity.
    """
    curve = _KaplanMeier(times, censored, units.weights(rows))
    middle = int(np.count_nonzero(curve.shares > _HALF))
    found = float(np.append(curve.times, np.nan)[middle])
    seeds = len(units.shared_seeds(rows))
    if len(units.mean(rows, times).units) < FEWEST_UNITS or 0 < seeds < FEWEST_SHARED_SEEDS:
        return found, np.nan, np.nan
    if 0 < seeds < FEWEST_UNITS:
        return found, times.min(), np.inf if censored.any() else times.max()

    def is_plausible(place: int) -> bool:
        share = curve.shares[place]
        if not 0 < share < 1:
            return False
        reach = units.mean(rows, curve.influences(place), skew=None).estimate().reach
        # As in Wilson's interval, the variance is that which a share of a half would have.
        return bool(abs(share - 0.5) <= reach * 0.5 / np.sqrt(share * (1 - share)))

    places = range(len(curve.times))
    low = bisect_left(places, True, hi=middle, key=is_plausible)
    high = bisect_left(places, True, lo=middle, key=lambda place: not is_plausible(place))
    return found, np.append(curve.times, times.max())[low], np.append(curve.times, np.inf)[high]


class _KaplanMeier:
    """The `shares` of the runs that go on after each of the `times` at which some stop."""

    def __init__(self, times: Floats, censored: Flags, weights: Floats) -> None:
        distinct, places = np.unique(times, return_inverse=True)
        stopping = np.bincount(places, weights * ~censored)
        leaving = np.bincount(places, weights)
        later = np.append(leaving[:0:-1].cumsum()[::-1], 0)
        going_on = later + np.bincount(places, weights * censored)
        events = stopping > 0

        self.times = distinct[events]
        self._stopping, self._going_on = stopping[events], going_on[events]
        self.shares = np.cumprod(self._going_on / (self._going_on + self._stopping))
        self._seen = np.searchsorted(self.times, times, "right")  # the times that each run lived to see
        self._censored = censored

    def influences(self, place: int) -> Floats:
        """How each run moves that share. For independent runs, the variance of their mean is Greenwood's."""
        stopping, going_on = self._stopping[: place + 1], self._going_on[: place + 1]
        exposure = np.append(0, np.cumsum(stopping / (going_on * (going_on + stopping))))
        seen = np.minimum(self._seen, place + 1)
        has_stopped = ~self._censored & (self._seen <= place + 1)
        return np.asarray(self.shares[place] * (exposure[seen] - has_stopped / going_on[seen - 1]))
