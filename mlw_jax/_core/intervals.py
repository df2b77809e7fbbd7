"""The interval that goes with every mean that is printed or drawn, and with every combination of means."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from mlw_jax._core.arrays import Flags, Floats, Integers

Numbers: TypeAlias = Any
"""One number, or an array with one for each point of a curve."""

LEVEL = 0.05
WAITING_SKEW = 2
"""That of a waiting time. A few values seldom show their long tail, so it has to be assumed."""

_FEWEST_FOR_WELCH = 4  # degrees of freedom; with fewer, his rule is too bold for samples of unequal size
_VERY_FEW = 4
_MANY = 30  # units that, if all have one count, show that few others differ
_ROUNDING = 1e-12


def interval(values: Floats | Integers, skew: float = 0) -> tuple[Numbers, Numbers]:
    """That of the mean of independent values, along the first axis."""
    return Mean.of(values, np.arange(len(values)), skew).interval()


class StudentEstimate(NamedTuple):
    """A value, with the standard error and the degrees of freedom of its interval.

    The `error` is NaN where there are too few units to tell it, and 0 where they are all alike.
    """

    value: Numbers
    error: Numbers
    freedom: float

    @property
    def reach(self) -> Numbers:
        return _critical(self.freedom) * self.error

    def interval(self) -> tuple[Numbers, Numbers]:
        """Units that are all alike do not tell how far another may differ, so they give none."""
        reach = np.where(self.error > 0, self.reach, np.nan)[()]
        return self.value - reach, self.value + reach

    def p_value(self) -> float:
        """Of a true value of 0. Units that are all alike get the sign test."""
        if self.error == 0:
            return 1.0 if self.value == 0 else 0.5**self.freedom
        return float(2 * stdtr(self.freedom, -abs(self.value) / self.error))


class Crossing(NamedTuple):
    """The parts of a mean's error that are due to the `seeds` that its units share, and to their `cells`.

    A cell is one unit under one seed, and its part is what neither explains. In a full table the squares sum
    to the mean squares of a two-way analysis of variance, over the number of cells.
    """

    seeds: Integers
    seed_parts: Floats
    cells: Integers
    cell_parts: Floats


class Mean(NamedTuple):
    """A mean over independent `units`, with the part of its error that each of them causes.

    The squares of the `parts` sum to its variance. Their products with those of another mean, unit by unit,
    sum to the covariance of the two. Units that share seeds are not independent, and have a `crossing` too.
    `skew` is the least skewness to allow for, or NaN where there is no limit to it and so no interval, or
    `None` for a share, whose interval allows for it in another way.
    """

    value: Numbers
    units: Integers
    parts: Floats
    skew: float | None
    is_of_counts: bool
    crossing: Crossing | None = None

    @classmethod
    def of(
        cls, values: Floats | Integers, units: Integers, skew: float | None, equally: bool = False
    ) -> "Mean":
        """Along the first axis. Each value weighs the same, or `equally` each unit."""
        units, places, sizes = np.unique(units, return_inverse=True, return_counts=True)
        sums = _sums(values, places)
        if equally:
            sums, sizes = (sums.T / sizes).T, np.ones_like(sizes)
        value = sums.sum(axis=0) / sizes.sum()
        parts = (sums - np.multiply.outer(sizes, value)) / sizes.sum()
        return cls(value, units, _unbiasing(len(units)) * parts, skew, bool(np.all(values % 1 == 0)))

    @classmethod
    def crossed(
        cls, values: Floats, units: Integers, seeds: Integers, cells: Integers, skew: float | None
    ) -> "Mean":
        """Of units that weigh equally, and may share seeds. `cells` numbers the pairs of the two."""
        mean = cls.of(values, units, skew, equally=True)
        shared = shared_seeds(seeds, cells)
        if len(shared) == 0:
            return mean
        _, places, sizes = np.unique(units, return_inverse=True, return_counts=True)
        within = values - (_sums(values, places).T / sizes).T[places]
        kept = np.isin(seeds, shared)
        weights = 1 / (len(sizes) * sizes[places[kept]])
        parts = (within[kept].T * weights).T

        columns = np.searchsorted(shared, seeds[kept])
        seed_parts = _sums(parts, columns)
        rest = parts - (seed_parts[columns].T * weights / _sums(weights, columns)[columns]).T
        names, own = np.unique(cells[kept], return_inverse=True)
        by_seed, by_unit = _unbiasing(len(shared)), _unbiasing(len(sizes))
        crossing = Crossing(shared, by_seed * seed_parts, names, by_seed * by_unit * _sums(rest, own))
        return mean._replace(crossing=crossing)

    def estimate(self) -> StudentEstimate:
        found = _estimate(self.value, self.parts, len(self.units), self.skew, bool(self.crossing))
        if self.crossing:
            by_seed = _estimate(self.value, self.crossing.seed_parts, len(self.crossing.seeds), self.skew)
            found = _two_way(found, by_seed, self.crossing.cell_parts, len(self.units))
        found = found._replace(error=_unless_rounding(found.error, np.abs(self.value)))
        return _with_unseen_counts(found) if self.is_of_counts else found

    def interval(self) -> tuple[Numbers, Numbers]:
        return self.estimate().interval()

    def log(self) -> "Mean":
        """By the delta method."""
        crossing = self.crossing and self.crossing._replace(
            seed_parts=self.crossing.seed_parts / self.value, cell_parts=self.crossing.cell_parts / self.value
        )
        return Mean(np.log(self.value), self.units, self.parts / self.value, self.skew, False, crossing)


def shared_seeds(seeds: Integers, cells: Integers) -> Integers:
    """Those that are in several cells."""
    distinct, counts = np.unique(seeds[np.unique(cells, return_index=True)[1]], return_counts=True)
    return distinct[counts > 1]


def combine(weights: ArrayLike, means: Sequence[Mean], paired: bool = True) -> list[StudentEstimate]:
    """For each row of weights, a sum of means, which vary together where they are `paired` and share a unit.

    So the difference of two means gets the paired interval or Welch's. What their crossings' seeds add is
    then counted once, for all.
    """
    values = np.array([mean.value for mean in means])
    skew = float(np.max([mean.skew or 0 for mean in means]))
    parts, has = _aligned([(mean.units, mean.parts) for mean in means])
    sets = _linked_sets((has @ has.T > 0) & paired)
    counts = [int(has[own].sum(axis=1).min()) for own in sets]

    crossed = [row for row, mean in enumerate(means) if mean.crossing]
    crossings = [mean.crossing for mean in means if mean.crossing]
    if crossings:
        seed_parts, _ = _aligned([(one.seeds, one.seed_parts) for one in crossings])
        cell_parts, _ = _aligned([(one.cells, one.cell_parts) for one in crossings])
        seeds = min(len(one.seeds) for one in crossings)

    def weighted(row: Floats) -> StudentEstimate:
        scale = np.abs(row) @ np.abs(values)
        value = _unless_rounding(row @ values, scale)
        independent = [
            _estimate(value, row[own] @ parts[own], count, skew, in_kinds=bool(crossings))
            for own, count in zip(sets, counts, strict=True)
        ]
        found = _welch(independent)
        if crossings:
            by_seed = _estimate(value, row[crossed] @ seed_parts, seeds, skew)
            found = _two_way(found, by_seed, row[crossed] @ cell_parts, min(counts))
        return found._replace(error=_unless_rounding(found.error, scale))

    return [weighted(row) for row in np.asarray(weights, float)]


def _linked_sets(links: Flags) -> list[Flags]:
    """The members of each connected component, from a matrix of which means share a unit."""
    numbers = np.arange(len(links))
    for linked in links:
        numbers[np.isin(numbers, numbers[linked])] = numbers[linked].min(initial=len(links))
    return [numbers == number for number in np.unique(numbers)]


def _estimate(
    value: Numbers, parts: Floats, count: int, skew: float | None, in_kinds: bool = False
) -> StudentEstimate:
    """Student's, widened by 1 + skewness**2 / count, which is near the term of Edgeworth's expansion.

    The values' own squared skewness counts as far as it is beyond chance, which is 6 / count for normal ones.
    Targets come `in_kinds`, so theirs counts in full, once there are enough to show it.
    """
    variance = (parts**2).sum(axis=0)
    if skew is None:
        return StudentEstimate(value, np.sqrt(variance), count - 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        seen = count * ((parts / np.sqrt(variance)) ** 3).sum(axis=0) ** 2
    chance = 0 if in_kinds and count > _VERY_FEW else 4 * 6 / count
    widening = np.maximum(np.fmax(seen - chance, 0), skew**2) / count
    return StudentEstimate(value, np.sqrt(variance) * (1 + widening), count - 1)


def _welch(independent: Sequence[StudentEstimate]) -> StudentEstimate:
    """The errors of several estimates of one value, added by Welch and Satterthwaite's rule."""
    variances = np.array([one.error**2 for one in independent])
    freedoms = np.array([one.freedom for one in independent])
    variance, freedom = variances.sum(), freedoms.min()
    if variance > 0 and freedom >= _FEWEST_FOR_WELCH:
        freedom = 1 / ((variances / variance) ** 2 / freedoms).sum()
    return StudentEstimate(independent[0].value, np.sqrt(variance), freedom)


def _two_way(
    by_unit: StudentEstimate, by_seed: StudentEstimate, cell_parts: Floats, units: int
) -> StudentEstimate:
    """Add the squared reaches of the two intervals, as Banerjee does, less what the cells gave to both.

    Satterthwaite's rule would trust many targets whenever a few seeds happen to look alike.
    """
    by_cell = (cell_parts**2).sum(axis=0)
    twice = _critical(max(by_unit.freedom, by_seed.freedom)) ** 2 * by_cell
    squares = by_unit.reach**2, by_seed.reach**2
    reach = np.sqrt(np.maximum(sum(squares) - twice, np.maximum(*squares)))
    reach = np.maximum(reach, _for_unseen_kinds(by_unit, by_seed, by_cell, units))
    freedom = min(by_unit.freedom, by_seed.freedom)
    return StudentEstimate(by_unit.value, reach / _critical(freedom), freedom)


def _for_unseen_kinds(
    by_unit: StudentEstimate, by_seed: StudentEstimate, by_cell: Numbers, units: int
) -> Numbers:
    """Random lists come in a few kinds, and a small sample may miss one. This is the least reach for that.

    Its share shrinks as 1 / units. It is taken to lie a few standard deviations of one target's runs away.
    A very few targets that look alike may all be of one kind. `benchmarks/coverage.py` checks both factors.
    """
    deviation = np.sqrt((by_seed.freedom + 1) * (by_seed.error**2 + (units - 1) * by_cell))
    look_alike = by_unit.error * np.sqrt(units) < deviation / 2
    return deviation * np.where(look_alike & (units <= _VERY_FEW), 3, 5 / units)


def _with_unseen_counts(found: StudentEstimate) -> StudentEstimate:
    """Whole numbers often look too alike. Allow one more or less, in the share that may have gone unseen."""
    units = found.freedom + 1
    least = min(1, 4 / units) / _critical(found.freedom)
    tells_nothing = (found.error == 0) & (units < _MANY)
    return found._replace(error=np.where(tells_nothing, 0, np.maximum(found.error, least))[()])


def _critical(freedom: float) -> float:
    return float(stdtrit(freedom, 1 - LEVEL / 2))


def _unbiasing(count: int) -> float:
    return float(np.sqrt(count / (count - 1))) if count > 1 else np.nan


def _unless_rounding(amount: Numbers, scale: Numbers) -> Numbers:
    return np.where(np.abs(amount) <= _ROUNDING * scale, 0.0, amount)[()]


def _sums(values: Floats | Integers, places: Integers) -> Floats:
    sums = np.zeros((places.max() + 1, *values.shape[1:]))
    np.add.at(sums, places, values)
    return sums


def _aligned(named: Sequence[tuple[Integers, Floats]]) -> tuple[Floats, Floats]:
    """A row for each list of names and parts, and a column a name: the parts, and where there is one."""
    names = np.unique(np.concatenate([own for own, _ in named]))
    parts, has = np.zeros((2, len(named), len(names)))
    for row, (own, values) in enumerate(named):
        places = np.searchsorted(names, own)
        parts[row, places], has[row, places] = values, 1
    return parts, has
