"""The best value of a parameter, without the luck that made it look best."""

from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from mlw_jax.reports.quantities import Quantity, is_numeric
from mlw_jax.reports.samples import UNSEEN, Sample, notes
from mlw_jax.reports.summaries import Columns, Results
from mlw_jax.reports.units import is_of_target

COLUMNS = (
    *("candidates", "sampling_unit", "chosen_on", "reported_on"),
    *("choice_censored", "runs", "censored", "mean", "low", "high", "note"),
)
_FEWEST_UNITS = 3  # one to choose on, and two for an interval


def best(
    results: Results, over: str, by: Columns = None, of: str = "mistakes", *, reach: float | None = None
) -> pd.DataFrame:
    """Choose each group's best value of a parameter on half of the seeds, and report it on the others.

    So the luck that made a value win does not flatter its mean. Where a group pools several targets, they are
    split, and so are the seeds that they share. Only those that all `candidates` have are used, and there
    must be three.

    Args:
        results: A table of runs from `sweep`, or a results folder.
        over: The parameter's column, such as `"alpha"`. The value with the lowest mean wins.
        by: The columns that keep groups apart, as in `summarise`.
        of: The column to study, as in `summarise`.
        reach: An error, to study the trials until it is reached, as in `summarise`.

    Returns:
        A table with a row for each group. It has the winning value, and from the second half alone its `mean`
        and the 95% interval from `low` to `high`. `chosen_on` and `reported_on` count each half's targets, or
        else its seeds. `choice_censored` counts the winner's censored runs in the first half, which may be
        why it won, and `censored` those in the second.

    >>> runs = pd.DataFrame({"alpha": [2] * 4 + [4] * 4, "seed": [0, 1, 2, 3] * 2})
    >>> runs = runs.assign(mistakes=[50, 52, 54, 56, 41, 30, 43, 32], censored=False)
    >>> best(runs, over="alpha")[["alpha", "mean"]]
       alpha  mean
    0      4  42.0
    """
    sample = Sample(results, [over], by, Quantity(of, reach))
    if "seed" not in sample.runs or over == "seed":
        raise ValueError(
            "best chooses on some seeds and reports on others, so it needs a seed that is not over"
        )
    findings = [_choose(sample, over, rows) for _, rows in sample.groups(sample.keys)]
    if not (chosen := np.array([found["runs"] > 0 for _, found in findings])).any():
        first, others = findings[0][1], [key for key in sample.keys if not is_of_target(key)]
        can_pool = first["candidates"] > 1 and others != sample.keys
        hint = f". To pool the targets, give by without them, as in by={others or [over]}" * can_pool
        raise ValueError(f"there is no best {over}: {first['note']}{hint}")
    table = sample.table([*sample.keys, over], findings, COLUMNS)
    if not chosen.all():
        column = table.columns[len(sample.keys)]
        table[column] = table[column].convert_dtypes().where(chosen)
    return table


def _choose(sample: Sample, over: str, rows: Any) -> tuple[Any, dict[str, Any]]:
    """The winner's runs and its findings."""
    candidates = [own for _, own in sample.groups([over], rows)]

    def common(units: Any) -> Any:
        return reduce(np.intersect1d, (units[own] for own in candidates), np.unique(units[rows]))

    name = "target" if len(common(sample.units.targets)) > 1 else "seed"
    units = sample.units.targets if name == "target" else sample.units.seeds
    shared = common(units)
    found = dict.fromkeys(COLUMNS[:7], 0) | {"candidates": len(candidates), "sampling_unit": name}
    if len(candidates) < 2:
        return rows, found | {"note": f"a choice needs 2 values of {over}"}
    if len(shared) < _FEWEST_UNITS:
        return rows, found | {"note": f"a choice needs {_FEWEST_UNITS} {name}s that all candidates share"}

    choosing, reporting = (
        [own[np.isin(units[own], shared[first::2])] for own in candidates] for first in (1, 0)
    )
    leaks = False
    if name == "target" and len(sample.units.shared_seeds(rows)):  # a seed's luck is in all of its targets
        seeds = sample.units.seeds
        halves = [
            [own[np.isin(seeds[own], common(seeds)[first::2])] for own in half]
            for first, half in ((1, choosing), (0, reporting))
        ]
        leaks = not all(map(len, halves[0])) or any(len(np.unique(units[own])) < 2 for own in halves[1])
        choosing, reporting = (choosing, reporting) if leaks else halves
    winner = int(np.argmin([sample.mean(own).value for own in choosing]))
    mean, held_out = sample.mean(reporting[winner]), reporting[winner]
    found |= {"chosen_on": len(shared[1::2]), "reported_on": len(shared[::2]), "runs": len(held_out)}
    found |= {"choice_censored": sample.censored(choosing[winner]), "censored": sample.censored(held_out)}
    found |= dict(zip(("mean", "low", "high"), (mean.value, *mean.interval()), strict=True))
    values = sum(pd.notna(sample.cells[over][own[0]]) for own in candidates)  # a blank comes last
    has_ends = values > 2 and is_numeric(sample.runs[over])
    remarks = {
        "chosen on censored runs": found["choice_censored"],
        f"the best {over} is at an end of those tried": has_ends and winner in (0, values - 1),
        "the targets share too few seeds to split, so a seed's luck may flatter the winner": leaks,
    } | sample.caveats(held_out)
    remarks[UNSEEN] = sample.caveats(*choosing, held_out)[UNSEEN]
    return held_out, found | {"note": notes(remarks)}
