"""The interval that goes with every mean that is printed or drawn, and with every combination of means."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit


def interval(mean: Any, std: Any, count: Any) -> tuple[Any, Any]:
    """Student's, at 95%."""
    half = stdtrit(count - 1, 0.975) * std / np.sqrt(count)
    return mean - half, mean + half


class Estimate(NamedTuple):
    """The standard `error` is NaN where there are too few units to tell it."""

    value: Any
    error: Any
    freedom: Any

    def interval(self) -> tuple[Any, Any]:
        half = stdtrit(self.freedom, 0.975) * self.error
        return self.value - half, self.value + half

    def p_value(self) -> float:
        """Of a true value of 0."""
        if self.error == 0:
            return float(self.value == 0)
        return float(2 * stdtr(self.freedom, -abs(self.value) / self.error))


class Mean(NamedTuple):
    """A mean over independent `units`, with the part of its error that each of them causes.

    The squares of the `parts` sum to its variance. Their products with those of another mean, unit by unit,
    sum to the covariance of the two.
    """

    value: Any
    units: Any
    parts: Any

    @classmethod
    def of(cls, values: Any, units: Any, equally: bool = False) -> "Mean":
        """Along the first axis. Each value weighs the same, or `equally` each unit."""
        units, places, sizes = np.unique(units, return_inverse=True, return_counts=True)
        sums = np.zeros((count := len(units), *values.shape[1:]))
        np.add.at(sums, places, values)
        if equally:
            sums, sizes = (sums.T / sizes).T, np.ones_like(sizes)
        value = sums.sum(axis=0) / sizes.sum()
        scale = np.sqrt(count / (count - 1)) if count > 1 else np.nan
        return cls(value, units, scale * (sums - np.multiply.outer(sizes, value)) / sizes.sum())

    def interval(self) -> tuple[Any, Any]:
        """Where units are of one size, or weigh equally, this is Student's interval on their means."""
        return Estimate(self.value, np.sqrt((self.parts**2).sum(axis=0)), len(self.units) - 1).interval()

    def log(self) -> "Mean":
        """By the delta method."""
        return Mean(np.log(self.value), self.units, self.parts / self.value)


def combine(weights: Any, means: Sequence[Mean], paired: bool = True) -> list[Estimate]:
    """For each row of weights, a sum of means, which vary together where they are `paired` and share a unit.

    Sets of means that share none are joined by Welch and Satterthwaite's rule. So the difference of two
    means gets the paired interval or Welch's.
    """
    units = np.unique(np.concatenate([mean.units for mean in means]))
    parts, has = np.zeros((2, len(means), len(units)))
    for row, mean in enumerate(means):
        places = np.searchsorted(units, mean.units)
        parts[row, places], has[row, places] = mean.parts, 1
    numbers = np.arange(len(means))
    for linked in has @ has.T * paired > 0:
        numbers[np.isin(numbers, numbers[linked])] = numbers[linked].min(initial=len(means))
    sets = [numbers == number for number in np.unique(numbers)]
    freedoms = np.array([has[own].sum(axis=1).min() - 1 for own in sets])

    def weighted(row: Any) -> Estimate:
        variances = np.array([((row[own] @ parts[own]) ** 2).sum() for own in sets])
        variance = variances.sum()
        freedom = 1 / ((variances / variance) ** 2 / freedoms).sum() if variance > 0 else freedoms.min()
        return Estimate(row @ [mean.value for mean in means], np.sqrt(variance), freedom)

    return [weighted(row) for row in np.asarray(weights, float)]
