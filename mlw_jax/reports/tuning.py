"""The best value of a parameter, without the luck that made it look best."""

from functools import reduce

import numpy as np
import pandas as pd

from mlw_jax._core.arrays import Integers
from mlw_jax.reports.identity import Columns, Results, is_of_target
from mlw_jax.reports.labels import BLANK, label
from mlw_jax.reports.quantities import Quantity, is_numeric
from mlw_jax.reports.samples import UNFINISHED, Found, Sample

_COUNTS = ("chosen_on", "reported_on", "choice_censored", "runs", "missing", "censored")
COLUMNS = ("candidates", "sampling_unit", *_COUNTS, "mean", "low", "high", "contenders", "note")
_UNSPLIT = "the targets share one seed, or too few seeds to split"
_FEWEST_UNITS = 3  # one to choose on, and two for an interval


def best(
    results: Results, over: str, by: Columns = None, of: str = "mistakes", *, reach: float | None = None
) -> pd.DataFrame:
    """Choose each group's best value of a parameter on half of the seeds, and report it on the others.

    So the luck that made a value win does not flatter its mean. Where a group pools several targets, they are
    split, and so are the seeds that they share. Only those that all `candidates` have are used, and there
    must be three. The chosen value is named as the winner only if it is significantly better than each other.

    Args:
        results: A table of runs from `sweep`, or a results folder.
        over: The parameter's column, such as `"alpha"`. The value with the lowest mean wins.
        by: The columns that keep groups apart, as in `summarise`.
        of: The column to study, as in `summarise`.
        reach: An error, to study the trials until it is reached, as in `summarise`.

    Returns:
        A table with a row for each group. It has the winning value, or a blank and a `note` that says why.
        `contenders` lists the chosen value, and then those that it does not beat. The chosen value's `mean`,
        and the 95% interval from `low` to `high`, are from the second half alone. `chosen_on` and
        `reported_on` count each half's targets, or else its seeds, and `choice_censored` and `censored` its
        censored runs in each. If a folder's sweep is unfinished, `missing` counts those that a group lacks.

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
    findings = [_choose(sample, over, group.rows, group.missing) for group in sample.subsets(sample.keys)]
    if not any(found["runs"] or found["note"] in (UNFINISHED, _UNSPLIT) for _, found in findings):
        _, first = findings[0]
        others = [key for key in sample.keys if not is_of_target(key)]
        can_pool = first["candidates"] > 1 and others != sample.keys
        hint = f". To pool the targets, give by without them, as in by={others or [over]}" if can_pool else ""
        raise ValueError(f"there is no best {over}: {first['note']}{hint}")
    table = sample.table([*sample.keys, over], findings, COLUMNS)
    has_winner = np.array([found["has_winner"] for _, found in findings])
    if not has_winner.all():
        column = table.columns[len(sample.keys)]
        table[column] = table[column].convert_dtypes().where(has_winner)
    return table


def _choose(sample: Sample, over: str, rows: Integers, missing: int) -> tuple[Integers, Found]:
    """The chosen value's runs, and the findings."""
    candidates = [own for _, own in sample.groups([over], rows)]
    name = "target" if len(_common(sample.units.targets, candidates)) > 1 else "seed"
    units = sample.units.targets if name == "target" else sample.units.seeds
    shared = _common(units, candidates)
    found: Found = dict.fromkeys(_COUNTS, 0) | {"candidates": len(candidates), "sampling_unit": name}
    found |= {"missing": missing, "contenders": "", "has_winner": False}
    if missing:
        return rows, found | {"note": UNFINISHED}
    if len(candidates) < 2:
        return rows, found | {"note": f"a choice needs 2 values of {over}"}
    if len(shared) < _FEWEST_UNITS:
        return rows, found | {"note": f"a choice needs {_FEWEST_UNITS} {name}s that all candidates share"}

    candidates = _among(candidates, units, shared)
    choosing = _among(candidates, units, shared[1::2])
    reporting = _among(candidates, units, shared[::2])
    if name == "target" and len(sample.units.shared_seeds(rows)):  # a seed's luck is in all of its targets
        seeds = _common(sample.units.seeds, candidates)
        choosing = _among(choosing, sample.units.seeds, seeds[1::2])
        reporting = _among(reporting, sample.units.seeds, seeds[::2])
        if not all(map(len, choosing)) or any(len(np.unique(units[own])) < 2 for own in reporting):
            return rows, found | {"note": _UNSPLIT}

    chosen = int(np.argmin([sample.mean(own).value for own in choosing]))
    held_out = reporting[chosen]
    estimate = sample.mean(held_out).estimate()
    found |= {"chosen_on": len(shared[1::2]), "reported_on": len(shared[::2]), "runs": len(held_out)}
    found |= {"choice_censored": sample.censored(choosing[chosen]), "censored": sample.censored(held_out)}
    found["mean"] = estimate.value
    found["low"], found["high"] = estimate.interval()

    ours = candidates[chosen]
    rivals = [own for own in candidates if own is not ours and not sample.beats(ours, own)]
    values = [sample.cells[over][own[0]] for own in (ours, *rivals)]
    found["contenders"] = ", ".join(label(value, over) or BLANK for value in values)
    found["has_winner"] = not rivals
    notes = [_why_no_winner(sample, over, ours, rivals)] if rivals else []
    if not rivals and _is_at_an_end(sample, over, candidates, chosen):
        notes.append(f"the best {over} is at an end of those tried")
    notes += sample.remarks(estimate, [held_out, *choosing], lacks_runs=False)
    return held_out, found | {"note": "; ".join(notes)}


def _common(units: Integers, candidates: list[Integers]) -> Integers:
    """Those that all candidates have."""
    return np.unique(reduce(np.intersect1d, (units[own] for own in candidates)))


def _among(candidates: list[Integers], units: Integers, kept: Integers) -> list[Integers]:
    return [own[np.isin(units[own], kept)] for own in candidates]


def _why_no_winner(sample: Sample, over: str, ours: Integers, rivals: list[Integers]) -> str:
    if sample.quantity.is_count and sample.censored(ours):
        return f"the chosen {over} has censored runs, so its mean is only a lower bound"
    mean = sample.mean(ours).value
    if all(np.isclose(sample.mean(own).value, mean, rtol=1e-12, atol=0) for own in rivals):
        return "the contenders tie"
    return "the contenders cannot be told apart"


def _is_at_an_end(sample: Sample, over: str, candidates: list[Integers], chosen: int) -> bool:
    values = sum(pd.notna(sample.cells[over][own[0]]) for own in candidates)  # a blank comes last
    return values > 2 and is_numeric(sample.runs[over]) and chosen in (0, values - 1)
