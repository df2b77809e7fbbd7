"""Kaplan and Meier's median of stopping times, some of which are known only to exceed what was seen."""

import warnings
from typing import Any

import numpy as np
from scipy import stats

from mlw_jax.intervals import Estimate

COLUMNS = ("km_median", "km_low", "km_high")
FEWEST_UNITS = 6  # even the whole range of five misses their median once in 16 times


def median(times: Any, censored: Any, units: Any) -> tuple[float, float, float]:
    """The first time by which half have stopped, or NaN if fewer ever do, and its 95% interval.

    That is Brookmeyer and Crowley's: the times at which a half is a plausible share. It may end at infinity.
    """
    curve = _survival(times, censored)

    def first(shares: Any, otherwise: float) -> float:
        return float(np.append(curve.quantiles[shares <= 0.5 + 1e-9], otherwise)[0])

    shares, distinct = curve.probabilities, np.unique(units)
    if (count := len(distinct)) < FEWEST_UNITS:
        return first(shares, np.nan), np.nan, np.nan
    if count == len(times):
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # undefined at 0 and 1
            band = curve.confidence_interval(method="log-log")
        low, high = (
            np.where(np.isnan(end.probabilities), shares, end.probabilities) for end in (band.low, band.high)
        )
    else:  # Greenwood's variance needs independent runs, so leave out a unit at a time
        others = (units != unit for unit in distinct)
        curves = [_survival(times[kept], censored[kept]).evaluate(curve.quantiles) for kept in others]
        low, high = Estimate(shares, np.sqrt((count - 1) * np.var(curves, axis=0)), count - 1).interval()
    return first(shares, np.nan), first(low, times.max()), first(high, np.inf)


def _survival(times: Any, censored: Any) -> Any:
    return stats.ecdf(stats.CensoredData.right_censored(times, censored)).sf
