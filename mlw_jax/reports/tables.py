"""Summaries and conclusions, written out."""

from collections.abc import Mapping
from functools import partial

from mlw_jax._core import checks
from mlw_jax.learners.bounds import Bound
from mlw_jax.reports import layouts, tuning
from mlw_jax.reports.contrasts import contrast
from mlw_jax.reports.formats import FORMATS, as_csv, write
from mlw_jax.reports.growth import fit_growth
from mlw_jax.reports.identity import Columns, Results
from mlw_jax.reports.pivots import Pivot
from mlw_jax.reports.quantities import Quantity
from mlw_jax.reports.summaries import summarise


def report(
    results: Results,
    format: str = "text",
    by: Columns = None,
    of: str = "mistakes",
    bound: bool = False,
    reach: float | None = None,
    *,
    against: Mapping[str, object] | None = None,
    fit: str | None = None,
    best: str | None = None,
    pivot: str | None = None,
) -> str:
    """Write out the table of `summarise`, or of a conclusion, for a terminal or a paper.

    Except in CSV, a group with a censored run has its mean and maximum marked as lower bounds. Errors, and
    the trials until they `reach` a value, are shown by their quantiles. Give at most one of `bound`,
    `against`, `fit`, `best` and `pivot`.

    Args:
        results: A table of runs from `sweep`, or a results folder.
        format: `"text"`, `"markdown"`, `"latex"` or `"csv"`.
        by: The columns that keep groups apart, as in `summarise`.
        of: The column to study, as in `summarise`.
        bound: Whether to show the theorems' mistake bound beside each group.
        reach: An error, to study the trials until it is reached, as in `summarise`.
        against: A baseline, to write the table of `contrast`.
        fit: A column such as `"n"`, to write the table of `fit_growth` along it.
        best: A column such as `"alpha"`, to write the table of `best` over it.
        pivot: A column whose values are set side by side, as Table 1 does those of n, with a learner's entry
            in bold if it is significantly the best.

    Returns:
        The table as one string.

    >>> import pandas as pd
    >>> runs = pd.DataFrame({"n": [20, 20, 20], "mistakes": [10, 12, 14], "censored": False})
    >>> print(report(runs, by="n"))
     n  runs  censored  max  mean  std  95% interval
    20     3         0   14  12.0  2.0   7.0 to 17.0
    """
    checks.one_of("format", format, FORMATS)
    asked = {"against": against, "fit": fit, "best": best, "pivot": pivot, "bound": bound or None}
    given = [name for name, value in asked.items() if value is not None]
    if len(given) > 1:
        raise ValueError(f"{given[0]} and {given[1]} make different tables, so give one of them")
    format = format.lower()
    quantity = Quantity(of, reach)
    if against is not None:
        table = contrast(results, against, by, of, reach=reach)
        layout = partial(layouts.contrast, table, quantity, against)
    elif fit is not None:
        table = fit_growth(results, fit, by, of, reach=reach)
        layout = partial(layouts.fit, table, quantity, fit)
    elif best is not None:
        table = tuning.best(results, best, by, of, reach=reach)
        layout = partial(layouts.choice, table, quantity, best)
    elif pivot is not None:
        pivoted = Pivot(results, pivot, by, quantity)
        table = pivoted.table()
        layout = partial(pivoted.layout)
    else:
        table = summarise(results, by, of, bound, reach)
        layout = partial(layouts.summary, table, quantity)
    if format == "csv":
        return as_csv(table.assign(bound=table.bound.map(_in_full)) if bound else table)
    return write(*layout(), format)


def _in_full(bound: Bound | None) -> str:
    if not isinstance(bound, Bound):  # pandas may have made a NaN of `None`
        return ""
    return str(bound if bound.value is None else bound.value)
