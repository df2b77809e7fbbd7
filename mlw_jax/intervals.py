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


class Crossing(NamedTuple):
    """The parts of a mean's error that are due to the `seeds` that its units share, and to their `cells`.

    A cell is one unit under one seed, and its part is what neither explains. In a full table the squares sum
    to the mean squares of a two-way analysis of variance, over the number of cells.
    """

    seeds: Any
    seed_parts: Any
    cells: Any
    cell_parts: Any


class Mean(NamedTuple):
    """A mean over independent `units`, with the part of its error that each of them causes.

    The squares of the `parts` sum to its variance. Their products with those of another mean, unit by unit,
    sum to the covariance of the two. Units that share seeds are not independent, and have a `crossing` too.
    """

    value: Any
    units: Any
    parts: Any
    crossing: Crossing | None = None

    @classmethod
    def of(cls, values: Any, units: Any, equally: bool = False) -> "Mean":
        """Along the first axis. Each value weighs the same, or `equally` each unit."""
        units, places, sizes = np.unique(units, return_inverse=True, return_counts=True)
        sums, count = _sums(values, places), len(units)
        if equally:
            sums, sizes = (sums.T / sizes).T, np.ones_like(sizes)
        value = sums.sum(axis=0) / sizes.sum()
        scale = np.sqrt(count / (count - 1)) if count > 1 else np.nan
        return cls(value, units, scale * (sums - np.multiply.outer(sizes, value)) / sizes.sum())

    @classmethod
    def crossed(cls, values: Any, units: Any, seeds: Any, cells: Any) -> "Mean":
        """Of units that weigh equally, and may share seeds. `cells` numbers the pairs of the two."""
        mean, shared = cls.of(values, units, equally=True), shared_seeds(seeds, cells)
        if len(shared) < 2:
            return mean
        _, places, sizes = np.unique(units, return_inverse=True, return_counts=True)
        weights = 1 / (len(sizes) * sizes[places])
        within = values - (_sums(values, places).T / sizes).T[places]
        kept = np.isin(seeds, shared)
        weights, parts = weights[kept], (within.T * weights).T[kept]
        columns, (names, own) = (
            np.searchsorted(shared, seeds[kept]),
            np.unique(cells[kept], return_inverse=True),
        )
        seed_parts = _sums(parts, columns)
        rest = parts - (seed_parts[columns].T * weights / _sums(weights, columns)[columns]).T
        by_seed, by_unit = (np.sqrt(count / (count - 1)) for count in (len(shared), len(sizes)))
        crossing = Crossing(shared, by_seed * seed_parts, names, by_seed * by_unit * _sums(rest, own))
        return mean._replace(crossing=crossing)

    def estimate(self) -> Estimate:
        variance, freedom = (self.parts**2).sum(axis=0), len(self.units) - 1
        if crossing := self.crossing:
            by_seed, by_cell = (
                (parts**2).sum(axis=0) for parts in (crossing.seed_parts, crossing.cell_parts)
            )
            variance, freedom = _two_way(variance, freedom, by_seed, len(crossing.seeds) - 1, by_cell)
        return Estimate(self.value, np.sqrt(variance), freedom)

    def interval(self) -> tuple[Any, Any]:
        """Where independent units are of one size, or weigh equally, this is Student's on their means."""
        return self.estimate().interval()

    def log(self) -> "Mean":
        """By the delta method."""
        if crossing := self.crossing:
            crossing = crossing._replace(
                seed_parts=crossing.seed_parts / self.value, cell_parts=crossing.cell_parts / self.value
            )
        return Mean(np.log(self.value), self.units, self.parts / self.value, crossing)


def shared_seeds(seeds: Any, cells: Any) -> Any:
    """Those that are in several cells."""
    distinct, counts = np.unique(seeds[np.unique(cells, return_index=True)[1]], return_counts=True)
    return distinct[counts > 1]


def _sums(values: Any, places: Any) -> Any:
    sums = np.zeros((places.max() + 1, *values.shape[1:]))
    np.add.at(sums, places, values)
    return sums


def _two_way(
    by_unit: Any, unit_freedom: Any, by_seed: Any, seed_freedom: Any, by_cell: Any
) -> tuple[Any, Any]:
    """A variance, which is never below that by unit, and Satterthwaite's degrees of freedom for it."""
    variance = by_unit + np.maximum(by_seed - by_cell, 0)
    spread = by_unit**2 / unit_freedom + (by_seed**2 + by_cell**2 / unit_freedom) / seed_freedom
    with np.errstate(invalid="ignore", divide="ignore"):  # a difference can take the rule down to 0
        freedom = np.fmax(variance**2 / spread, min(unit_freedom, seed_freedom))
    return variance, np.where(variance > by_unit, freedom, unit_freedom)[()]


def _aligned(named: Sequence[tuple[Any, Any]]) -> tuple[Any, Any]:
    """A row for each list of names and parts, and a column a name: the parts, and where there is one."""
    names = np.unique(np.concatenate([own for own, _ in named]))
    parts, has = np.zeros((2, len(named), len(names)))
    for row, (own, values) in enumerate(named):
        places = np.searchsorted(names, own)
        parts[row, places], has[row, places] = values, 1
    return parts, has


def combine(weights: Any, means: Sequence[Mean], paired: bool = True) -> list[Estimate]:
    """For each row of weights, a sum of means, which vary together where they are `paired` and share a unit.

    Sets of means that share none are joined by Welch and Satterthwaite's rule. So the difference of two
    means gets the paired interval or Welch's. What their crossings' seeds add is then counted once, for all.
    """
    parts, has = _aligned([(mean.units, mean.parts) for mean in means])
    crossed = [row for row, mean in enumerate(means) if mean.crossing]
    if crossings := [mean.crossing for mean in means if mean.crossing]:
        seed_parts = _aligned([(one.seeds, one.seed_parts) for one in crossings])[0]
        cell_parts = _aligned([(one.cells, one.cell_parts) for one in crossings])[0]
        seed_freedom = min(len(one.seeds) for one in crossings) - 1
    numbers = np.arange(len(means))
    for linked in has @ has.T * paired > 0:
        numbers[np.isin(numbers, numbers[linked])] = numbers[linked].min(initial=len(means))
    sets = [numbers == number for number in np.unique(numbers)]
    freedoms = np.array([has[own].sum(axis=1).min() - 1 for own in sets])

    def weighted(row: Any) -> Estimate:
        variances = np.array([((row[own] @ parts[own]) ** 2).sum() for own in sets])
        variance = variances.sum()
        freedom = 1 / ((variances / variance) ** 2 / freedoms).sum() if variance > 0 else freedoms.min()
        if crossings and not np.isnan(variance):
            by_seed, by_cell = (((row[crossed] @ own) ** 2).sum() for own in (seed_parts, cell_parts))
            variance, freedom = _two_way(variance, freedom, by_seed, seed_freedom, by_cell)
        return Estimate(row @ [mean.value for mean in means], np.sqrt(variance), freedom)

    return [weighted(row) for row in np.asarray(weights, float)]
