"""Whether a quantity grows as the logarithm of a parameter, or as a power of it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mlw_jax._core.arrays import Floats, Integers
from mlw_jax._core.intervals import LEVEL, Mean, StudentEstimate, combine
from mlw_jax.reports.identity import Columns, Results
from mlw_jax.reports.quantities import Quantity, is_numeric
from mlw_jax.reports.samples import Found, Sample, with_interval

COLUMNS = (
    *("points", "runs", "missing", "censored", "sampling_unit"),
    *("slope", "slope_low", "slope_high", "intercept", "logarithm_miss", "logarithm_p"),
    *("exponent", "exponent_low", "exponent_high", "factor", "power_miss", "power_p", "better", "note"),
)
LAWS = ("logarithm", "power")
FEWEST_POINTS = 3  # both laws pass through any two
NO_FIT, BOTH_FIT = "neither law fits", "both laws fit"


def fit_growth(
    results: Results, x: str, by: Columns = None, of: str = "mistakes", *, reach: float | None = None
) -> pd.DataFrame:
    """Find whether each group's mean grows as the logarithm of a parameter, or as a power of it.

        logarithm:  mean = intercept + slope * ln x
        power:      mean = factor * x**exponent

    Both are lines by least squares, the second on the logarithms of the means. A law is `better` only
    if it passes a test of its misses at 5%, and the other fails it. Otherwise a `note` says why none is.

    Args:
        results: A table of runs from `sweep`, or a results folder.
        x: A column of numbers, such as `"n"`. A fit needs three positive values of it.
        by: The columns that keep groups apart, as in `summarise`.
        of: The column to study, as in `summarise`.
        reach: An error, to study the trials until it is reached, as in `summarise`.

    Returns:
        A table with a row for each group, and the four coefficients. `slope` and `exponent` have 95%
        intervals in `_low` and `_high`, which heed that points may share their seeds or targets.
        `logarithm_miss` and `power_miss` are each law's largest relative miss of a mean, and `logarithm_p`
        and `power_p` test whether chance explains its misses. If a folder's sweep is unfinished, `missing`
        counts the runs that a group lacks.

    >>> runs = pd.DataFrame({"n": [1, 4, 16] * 3, "mistakes": [9, 19, 39, 10, 20, 40, 11, 21, 41]})
    >>> fit_growth(runs.assign(censored=False), x="n")[["exponent", "better"]]
       exponent better
    0       0.5  power
    """
    sample = Sample(results, [x], by, Quantity(of, reach))
    if not is_numeric(sample.runs[x]):
        raise ValueError(f"a law of growth needs a column of numbers, such as n, not {x}")
    groups = sample.subsets(sample.keys)
    findings = [(group.rows, _fit(sample, x, group.rows, group.missing)) for group in groups]
    most = max(found["points"] for _, found in findings)
    if most < FEWEST_POINTS and not any(group.missing for group in groups):
        raise ValueError(f"a fit needs {FEWEST_POINTS} positive values of {x}, and no group has over {most}")
    return sample.table(sample.keys, findings, COLUMNS)


def fitting(found: "Found | pd.Series[float]") -> list[str]:
    """The laws that have passed their tests."""
    return [law for law in LAWS if found.get(f"{law}_p", np.nan) >= LEVEL]


class _LeastSquares(NamedTuple):
    slope: StudentEstimate
    intercept: float
    fitted: Floats
    p: float


def _least_squares(logs: Floats, means: list[Mean]) -> _LeastSquares:
    """The slope and the residuals are all weighted sums of the means. `p` is Bonferroni's, over those."""
    design = np.column_stack([logs, np.ones(len(logs))])
    weights = np.linalg.pinv(design)
    values = np.array([mean.value for mean in means])
    residuals = np.eye(len(logs)) - design @ weights
    slope, *misses = combine([weights[0], *residuals], means)
    tests = len(logs) if len(logs) > FEWEST_POINTS else 1  # three residuals are multiples of one number
    p = np.minimum(1, tests * np.min([miss.p_value() for miss in misses]))
    return _LeastSquares(slope, weights[1] @ values, design @ weights @ values, p)


def _fit(sample: Sample, x: str, rows: Integers, missing: int) -> Found:
    groups = sample.groups([x], rows)
    points = {float(named[x]): own for named, own in groups if pd.notna(named[x]) and 0 < named[x] < np.inf}
    kept = np.concatenate([rows[:0], *points.values()])
    found: Found = {"points": len(points), "runs": len(kept), "missing": missing}
    found["censored"] = sample.censored(kept)
    if len(points) < FEWEST_POINTS:
        return found | {"note": f"a fit needs {FEWEST_POINTS} positive values of {x}"}
    found["sampling_unit"] = " and ".join(sorted({sample.units.name(own) for own in points.values()}))
    logs = np.log(list(points))
    means = [sample.mean(own, missing > 0) for own in points.values()]
    values = np.array([mean.value for mean in means])

    line = _least_squares(logs, means)
    found |= with_interval("slope", line.slope.value, line.slope.interval())
    found |= {"intercept": line.intercept, "logarithm_p": line.p}
    notes = sample.remarks(line.slope, list(points.values()), missing > 0)
    if len(kept) < len(rows):
        notes.append(f"runs without a positive {x} are left out")
    if values.min() <= 0:
        return found | {"note": "; ".join([*notes, "a power needs positive means"])}

    power = _least_squares(logs, [mean.log() for mean in means])
    found |= with_interval("exponent", power.slope.value, power.slope.interval())
    found |= {"factor": np.exp(power.intercept), "power_p": power.p}
    found["logarithm_miss"] = np.abs(line.fitted / values - 1).max()
    found["power_miss"] = np.abs(np.exp(power.fitted) / values - 1).max()

    laws = fitting(found)
    if len(laws) != 1 and not np.isnan(line.p):
        notes.insert(0, BOTH_FIT if laws else NO_FIT)
    elif laws and sample.quantity.is_count and found["censored"]:
        notes.insert(0, "censored runs hide which law is better")
    elif laws:
        found["better"] = laws[0]
    return found | {"note": "; ".join(notes)}
