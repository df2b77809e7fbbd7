"""Each group of runs against a baseline."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mlw_jax.intervals import combine
from mlw_jax.reports.guarantees import columns_of
from mlw_jax.reports.quantities import Quantity
from mlw_jax.reports.samples import Sample, notes, with_interval
from mlw_jax.reports.summaries import Columns, Results, label, meeting
from mlw_jax.reports.units import is_of_target
from mlw_jax.sweeps.results import SCHEMA

COLUMNS = (
    *(
        "runs",
        "censored",
        "baseline_runs",
        "baseline_censored",
        "sampling_unit",
        "paired",
        "mean",
        "baseline",
    ),
    *("ratio", "ratio_low", "ratio_high", "difference", "difference_low", "difference_high", "note"),
)


def contrast(
    results: Results,
    against: Mapping[str, Any],
    by: Columns = None,
    of: str = "mistakes",
    *,
    reach: float | None = None,
) -> pd.DataFrame:
    """Compare each group's mean with that of a baseline, such as one learner's.

        ratio = mean / baseline        difference = mean - baseline

    The 95% intervals are `paired` where both sides pool the same targets, or meet the same instances, and
    else are Welch's. That of the ratio is made on its logarithm.

    Args:
        results: A table of runs from `sweep`, or a results folder.
        against: A value for some columns, as in `{"learner": "mlw"}`. A group's baseline is the runs that
            have these values, and are otherwise like it.
        by: The columns that keep groups apart, as in `summarise`.
        of: The column to study, as in `summarise`.
        reach: An error, to study the trials until it is reached, as in `summarise`.

    Returns:
        A table with a row for each group but the baselines. It has the `mean`, the `baseline`, and the
        `ratio` and `difference`, each with `_low` and `_high`. `censored` and `baseline_censored` count the
        runs that make a mean a lower bound. A `note` says why anything is blank.

    >>> runs = pd.DataFrame({"learner": [*"aaabbb"], "seed": [0, 1, 2] * 2, "engine": "scan"})
    >>> runs = runs.assign(mistakes=[10, 20, 30, 21, 40, 59], censored=False)
    >>> contrast(runs, against={"learner": "a"})[["ratio", "ratio_low", "ratio_high"]].round(2)
       ratio  ratio_low  ratio_high
    0    2.0       1.88        2.13
    """
    if not isinstance(against, Mapping) or not against:
        raise TypeError(f'against must map columns to values, as in {{"learner": "mlw"}}, not {against!r}')
    sample = Sample(results, list(against), by, Quantity(of, reach))
    is_baseline = np.all([meeting(sample.runs, key, value) for key, value in against.items()], axis=0)
    if not is_baseline.any():
        raise ValueError(f"no run has {described(against)} together")
    if is_baseline.all():
        raise ValueError(f"every run has {described(against)}, so there is nothing to contrast with it")
    keys, loose, findings = [*against, *sample.keys], _loose(sample, against), []
    of_instances = [key for key in ("environment", *columns_of("environment")) if key in sample.runs]

    def setting(named: dict[str, Any]) -> tuple[str, ...]:
        return tuple(label(named[key]) for key in sample.keys if key not in loose)

    baselines = defaultdict(list)
    for named, rows in sample.groups(sample.keys, np.flatnonzero(is_baseline)):
        baselines[setting(named)].append((named, rows))
    for named, rows in sample.groups(keys, np.flatnonzero(~is_baseline)):
        theirs = _nearest(named, baselines[setting(named)], loose)
        found = {"runs": len(rows), "censored": sample.censored(rows), "mean": sample.mean(rows).value}
        found["sampling_unit"] = sample.units.name(rows)
        findings.append((rows, found | _compare(sample, rows, theirs, of_instances)))
    return sample.table(keys, findings, COLUMNS)


def described(against: Mapping[str, Any]) -> str:
    return " and ".join(f"{key} = {label(value, key) or 'none'}" for key, value in against.items())


def _loose(sample: Sample, against: Mapping[str, Any]) -> list[str]:
    """The keys in which a group may differ from its baseline, as one learner has parameters of its own."""
    loose = {"engine", "behaviour_version"} | (columns_of("learner") if "learner" in against else set())
    for role in {"learner", "environment"} & set(against):
        loose |= {key for key in sample.keys if _is_own(sample.runs, key, role)}
    return [key for key in sample.keys if key in loose]


def _is_own(runs: pd.DataFrame, key: str, role: str) -> bool:
    """Whether it is a parameter that only some have in this role. A user's is known by its blanks."""
    if key in columns_of(role):
        return runs[key].hasnans
    if key in {*columns_of("learner"), *columns_of("environment"), *SCHEMA.names} or is_of_target(key):
        return False
    return bool(runs[key].isna().groupby(runs[role], observed=True).all().any())


def _nearest(named: dict[str, Any], baselines: list[tuple[dict[str, Any], Any]], loose: list[str]) -> Any:
    for key in loose:
        baselines = [one for one in baselines if label(one[0][key]) == label(named[key])] or baselines
    for key in loose:
        if len(values := sorted({label(theirs[key]) or "none" for theirs, _ in baselines})) > 1:
            raise ValueError(
                f"the baseline has several values of {key}: name one of {', '.join(values)} in it"
            )
    return baselines[0][1] if baselines else None


def _compare(sample: Sample, rows: Any, theirs: Any, of_instances: list[str]) -> dict[str, Any]:
    if theirs is None:
        return {"baseline_runs": 0, "baseline_censored": 0, "paired": False, "note": "no baseline is like it"}
    mean, baseline = sample.mean(rows), sample.mean(theirs)
    paired = len(np.intersect1d(mean.units, baseline.units)) > 0 and (
        sample.units.name(rows) == "target" or _share_instances(sample.cells, of_instances, rows, theirs)
    )
    difference = combine([[1, -1]], [mean, baseline], paired)[0]
    found = {"baseline_runs": len(theirs), "baseline_censored": sample.censored(theirs), "paired": paired}
    found |= with_interval("difference", difference.value, difference.interval())
    if positive := min(mean.value, baseline.value) > 0:
        ends = np.exp(combine([[1, -1]], [mean.log(), baseline.log()], paired)[0].interval())
        found |= with_interval("ratio", mean.value / baseline.value, ends)
    note = notes(
        {
            "an interval needs 2 seeds": np.isnan(difference.error),
            "a ratio needs positive means": not positive,
        }
        | sample.caveats(rows, theirs)
    )
    return found | {"baseline": baseline.value, "note": note}


def _share_instances(cells: dict[Any, Any], keys: list[str], *sides: Any) -> bool:
    """Under scan and block, an environment and a seed fix the instances. Leap draws its own for each run."""
    if "engine" in cells and any("leap" in set(cells["engine"][rows]) for rows in sides):
        return False
    return all(
        len({frozenset(map(label, pd.unique(cells[key][rows]))) for rows in sides}) == 1 for key in keys
    )
