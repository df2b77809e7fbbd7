"""The mistake bound that the theorems give each run of a results table."""

import math
from typing import Any

import pandas as pd

from mlw_jax import registry
from mlw_jax._core.capabilities import offers
from mlw_jax._core.declarations import plain
from mlw_jax._core.pytrees import added_defaults
from mlw_jax.learners.base import HasMistakeBound
from mlw_jax.learners.bounds import Bound
from mlw_jax.reports.identity import columns_of, parameters
from mlw_jax.sweeps.parameters import Row, declared_columns, from_row
from mlw_jax.targets import DecisionList, Expansion, KDecisionList, parse_target
from mlw_jax.targets.decision_list import IsList


def guarantees(runs: pd.DataFrame) -> "pd.Series[Any]":
    """A `Bound` for each run, or `None` where no theorem applies."""
    for name in ("learner", "n", "target"):
        if name not in runs:
            raise ValueError(f"a bound needs the column {name}")
    names = {"learner", "n", "target", "noise", "attribute_noise", "expand", "negations"}
    names.update(columns_of("learner"), columns_of("target"))
    keys = [name for name in parameters(runs) if name in names]
    groups = runs[keys].groupby(keys, dropna=False, sort=False)
    found = [_if_any({key: row[key] for key in row.dropna().index}) for _, row in groups.head(1).iterrows()]
    return pd.Series(pd.Series(found, dtype=object).to_numpy()[groups.ngroup()], runs.index, object)


def _if_any(run: Row) -> Bound | None:
    try:
        bound = None if run.get("noise") or run.get("attribute_noise") else _guarantee(run)
    except (KeyError, TypeError, ValueError):  # its cells cannot make a part, or a monomial is out of sight
        return None
    return bound if isinstance(bound, Bound | None) else Bound(float(bound), math.log10(max(bound, 1)))


def _guarantee(run: Row) -> Bound | float | None:
    n, learner = int(run["n"]), _rebuilt("learner", run)
    named = plain(run["target"]) in registry.kinds("target")
    target = _rebuilt("target", run) if named else _parsed(run["target"])
    target = target.as_list() if offers(target, IsList) else target
    if "expand" in run:
        expansion = Expansion(n, run["expand"], bool(run["negations"]))
        target, n = target.reduce(expansion) if offers(target, "reduce") else None, expansion.width
    covered = offers(learner, HasMistakeBound) and offers(target, IsList)
    return learner.mistake_bound(n, target) if covered else None


def _parsed(text: str) -> Any:
    """A list comes as a monotone one if it is that, however it is written."""
    if ":" not in text or "|" in text:
        return parse_target(text)
    target = KDecisionList.parse(text)
    monotone = target.k == 1 and target.values.all() and not target.outputs[-1]
    return DecisionList(target.attributes.ravel(), target.outputs[:-1]) if monotone else target


def _rebuilt(role: str, run: Row) -> Any:
    """The part that a run was made with. Only an `added` parameter may be blank."""
    kind = registry.find(role, run[role])
    for name, column in declared_columns(role, kind).items():
        if column not in run and name not in added_defaults(kind):
            raise KeyError(column)
    return from_row(role, kind, run)
