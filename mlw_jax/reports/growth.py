"""Whether a quantity grows as the logarithm of a parameter, or as a power of it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize

from mlw_jax.intervals import Estimate, Mean, combine
from mlw_jax.reports.quantities import Quantity, is_numeric
from mlw_jax.reports.samples import Sample, notes, with_interval
from mlw_jax.reports.summaries import Columns, Results

COLUMNS = (
    *("points", "runs", "censored", "sampling_unit"),
    *("slope", "slope_low", "slope_high", "intercept", "logarithm_miss", "logarithm_p"),
    *("exponent", "exponent_low", "exponent_high", "factor", "power_miss", "power_p", "better", "note"),
)
FEWEST_POINTS = 3  # both laws pass through any two
NO_FIT = "neither law fits"
_LEVEL = 0.05


def fit_growth(
    results: Results, x: str, by: Columns = None, of: str = "mistakes", *, reach: float | None = None
) -> pd.DataFrame:
    """Find whether each group's mean grows as the logarithm of a parameter, or as a power of it.

        logarithm:  mean = intercept + slope * ln x
        power:      mean = factor * x**exponent

    Both are lines by least squares, the second on the logarithms of the means. There is a warning, and a
    `note`, where neither passes a test of its misses at 5%.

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
        and `power_p` test whether chance explains its misses. `better` is the law that alone passes, or else
        the one that can come closer to the means.

    >>> runs = pd.DataFrame({"n": [1, 1, 4, 4, 16, 16], "mistakes": [9, 11, 19, 21, 39, 41]})
    >>> fit_growth(runs.assign(censored=False), x="n")[["exponent", "better"]]
       exponent better
    0       0.5  power
    """
    sample = Sample(results, [x], by, Quantity(of, reach))
    if not is_numeric(sample.runs[x]):
        raise ValueError(f"a law of growth needs a column of numbers, such as n, not {x}")
    findings = [(rows, _fit(sample, x, rows)) for _, rows in sample.groups(sample.keys)]
    if (most := max(found["points"] for _, found in findings)) < FEWEST_POINTS:
        raise ValueError(f"a fit needs {FEWEST_POINTS} positive values of {x}, and no group has over {most}")
    return sample.table(sample.keys, findings, COLUMNS)


class _Line(NamedTuple):
    slope: Estimate
    intercept: float
    fitted: Any
    p: float


def _line(logs: Any, means: list[Mean]) -> _Line:
    """The slope and the residuals are all weighted sums of the means. `p` is Bonferroni's, over those."""
    design = np.column_stack([logs, np.ones(len(logs))])
    weights, values = np.linalg.pinv(design), np.array([mean.value for mean in means])
    residuals = np.eye(len(logs)) - design @ weights
    slope, *misses = combine([weights[0], *residuals], means)
    rounding = 1e-12 * np.abs(values).max()
    chances = [miss._replace(error=miss.error + rounding).p_value() for miss in misses]
    tests = len(logs) if len(logs) > FEWEST_POINTS else 1  # three residuals are multiples of one number
    p = np.minimum(1, tests * np.min(chances))
    return _Line(slope, weights[1] @ values, design @ weights @ values, p)


def _closer(logs: Any, means: list[Mean], exponent: float) -> str:
    """The law with the smaller sum of squares, when each is fitted to the means in their standard errors."""
    values, errors, _ = np.transpose([mean.estimate() for mean in means])
    if not (errors > 1e-9 * values).all():  # one seed, or no spread
        errors = np.full(len(values), values.max())
    logs, scaled = logs - logs.mean(), values / errors

    def squares(*columns: Any) -> float:
        design = np.column_stack(columns) / errors[:, None]
        return float(((design @ np.linalg.lstsq(design, scaled)[0] - scaled) ** 2).sum())

    reach = abs(exponent) + 1 / np.ptp(logs)
    power = optimize.minimize_scalar(
        lambda tried: squares(np.exp(tried * logs - (tried * logs).max())),
        bounds=(exponent - reach, exponent + reach),
        options={"xatol": 1e-9},
    )
    return "power" if power.fun < squares(logs, np.ones(len(logs))) - 1e-12 else "logarithm"


def _fit(sample: Sample, x: str, rows: Any) -> dict[str, Any]:
    groups = sample.groups([x], rows)
    points = {float(named[x]): own for named, own in groups if pd.notna(named[x]) and 0 < named[x] < np.inf}
    kept = np.concatenate([rows[:0], *points.values()])
    found: dict[str, Any] = {"points": len(points), "runs": len(kept), "censored": sample.censored(kept)}
    if len(points) < FEWEST_POINTS:
        return found | {"note": f"a fit needs {FEWEST_POINTS} positive values of {x}"}
    logs, means = np.log(list(points)), [sample.mean(own) for own in points.values()]
    values = np.array([mean.value for mean in means])

    line = _line(logs, means)
    found |= with_interval("slope", line.slope.value, line.slope.interval())
    found |= {"intercept": line.intercept, "logarithm_p": line.p}
    laws = ["logarithm"]
    if positive := values.min() > 0:
        power = _line(logs, [mean.log() for mean in means])
        found |= with_interval("exponent", power.slope.value, power.slope.interval())
        found |= {"factor": np.exp(power.intercept), "power_p": power.p}
        for law, fitted in (("logarithm", line.fitted), ("power", np.exp(power.fitted))):
            found[f"{law}_miss"] = np.abs(fitted / values - 1).max()
        laws.append("power")
    passing = [law for law in laws if found[f"{law}_p"] >= _LEVEL]
    rivals = passing or laws
    found["better"] = rivals[0] if len(rivals) == 1 else _closer(logs, means, found["exponent"])
    found["sampling_unit"] = " and ".join(sorted({sample.units.name(own) for own in points.values()}))
    remarks = {
        NO_FIT: not passing and not np.isnan(line.p),
        "an interval needs 2 seeds": np.isnan(line.p),
        "a power needs positive means": not positive,
        f"runs without a positive {x} are left out": len(kept) < len(rows),
    }
    return found | {"note": notes(remarks | sample.caveats(*points.values()))}
