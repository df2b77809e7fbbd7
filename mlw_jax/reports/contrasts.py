"""Each group of runs against a baseline."""

import itertools
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd

from mlw_jax import registry
from mlw_jax._core.arrays import Integers
from mlw_jax._core.declarations import plain
from mlw_jax._core.intervals import combine
from mlw_jax.reports.identity import Columns, Results, columns_of, is_of_target
from mlw_jax.reports.labels import BLANK, described, label
from mlw_jax.reports.quantities import Quantity
from mlw_jax.reports.samples import Found, Sample, Subset, with_interval
from mlw_jax.reports.summaries import meeting
from mlw_jax.sweeps.results import SCHEMA

COLUMNS = (
    *("runs", "missing", "censored", "baseline_runs", "baseline_censored", "sampling_unit", "paired"),
    *("mean", "baseline", "ratio", "ratio_low", "ratio_high"),
    *("difference", "difference_low", "difference_high", "note"),
)


def contrast(
    results: Results,
    against: Mapping[str, object],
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
        runs that make a mean a lower bound. If a folder's sweep is unfinished, `missing` counts the runs that
        the two lack. A `note` says why anything is blank.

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
        raise ValueError(f"no run has {described(against, ' and ')} together")
    if is_baseline.all():
        raise ValueError(f"every run has {described(against, ' and ')}, so there is nothing to contrast")
    keys = [*against, *sample.keys]
    loose = _loose(sample, against)

    def setting(named: Found) -> tuple[str, ...]:
        return tuple(label(named[key]) for key in sample.keys if key not in loose)

    baselines = defaultdict(list)
    for side in sample.subsets(keys, np.flatnonzero(is_baseline)):
        baselines[setting(side.named)].append(side)
    findings = []
    for side in sample.subsets(keys, np.flatnonzero(~is_baseline)):
        baseline = _nearest(side.named, baselines[setting(side.named)], loose)
        findings.append((side.rows, _compare(sample, side, baseline)))
    return sample.table(keys, findings, COLUMNS)


def _loose(sample: Sample, against: Mapping[str, object]) -> list[str]:
    """The keys in which a group may differ from its baseline, as one learner has parameters of its own."""
    loose = {"engine", "behaviour_version"}
    for (column, value), role in itertools.product(against.items(), ("learner", "environment")):
        if column == role or plain(str(value)) in registry.kinds(role):  # it may name an inner part
            loose |= {key for key in sample.keys if _is_own(sample.runs, key, role, column)}
            loose |= columns_of(role) if column == "learner" else set()
    return [key for key in sample.keys if key in loose]


def _is_own(runs: pd.DataFrame, key: str, role: str, naming: str) -> bool:
    """Whether it is a parameter that only some have in this role. A user's is known by its blanks."""
    if key in columns_of(role):
        return runs[key].hasnans
    if key in {*columns_of("learner"), *columns_of("environment"), *SCHEMA.names} or is_of_target(key):
        return False
    return bool(runs[key].isna().groupby(runs[naming], observed=True).all().any())


def _nearest(named: Found, baselines: list[Subset], loose: list[str]) -> Subset | None:
    for key in loose:
        baselines = [one for one in baselines if label(one.named[key]) == label(named[key])] or baselines
    for key in loose:
        values = sorted({label(one.named[key]) or BLANK for one in baselines})
        if len(values) > 1:
            choices = ", ".join(values)
            raise ValueError(f"the baseline has several values of {key}: name one of {choices} in it")
    return baselines[0] if baselines else None


def _compare(sample: Sample, ours: Subset, theirs: Subset | None) -> Found:
    missing = ours.missing + (theirs.missing if theirs else 0)
    mean = sample.mean(ours.rows, missing > 0)
    unit = sample.units.name(ours.rows)
    found: Found = {"runs": len(ours.rows), "missing": missing, "censored": sample.censored(ours.rows)}
    found |= {"sampling_unit": unit, "mean": mean.value}
    if theirs is None:
        found |= {"baseline_runs": 0, "baseline_censored": 0}
        return found | {"paired": False, "note": "no baseline is like it"}

    baseline = sample.mean(theirs.rows)
    share_units = len(np.intersect1d(mean.units, baseline.units)) > 0
    paired = share_units and (unit == "target" or _share_instances(sample, ours.rows, theirs.rows))
    found |= {"baseline_runs": len(theirs.rows), "baseline_censored": sample.censored(theirs.rows)}
    found |= {"paired": paired, "baseline": baseline.value}
    (difference,) = combine([[1, -1]], [mean, baseline], paired)
    found |= with_interval("difference", difference.value, difference.interval())
    notes = sample.remarks(difference, [ours.rows, theirs.rows], missing > 0)
    if min(mean.value, baseline.value) > 0:
        (log_ratio,) = combine([[1, -1]], [mean.log(), baseline.log()], paired)
        ends = np.exp(log_ratio.interval()).tolist() if difference.error > 0 else [np.nan, np.nan]
        found |= with_interval("ratio", mean.value / baseline.value, ends)
    else:
        notes.append("a ratio needs positive means")
    return found | {"note": "; ".join(notes)}


def _share_instances(sample: Sample, *sides: Integers) -> bool:
    """Under scan and block, an environment and a seed fix the instances. Leap draws its own for each run."""

    def values(key: str) -> set[frozenset[str]]:
        return {frozenset(map(label, pd.unique(sample.cells[key][rows]))) for rows in sides}

    if "engine" in sample.cells and any("leap" in engines for engines in values("engine")):
        return False
    if "behaviour_version" in sample.cells and len(values("behaviour_version")) > 1:
        return False
    return all(len(values(key)) == 1 for key in sample.of_instances)
