"""The mistake bound that the theorems give each run of a results table."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlw_jax import registry
from mlw_jax._core.authorship import is_ours
from mlw_jax._core.capabilities import offers
from mlw_jax._core.declarations import plain
from mlw_jax._core.pytrees import added_defaults
from mlw_jax.environments.noise import is_noiseless
from mlw_jax.learners.base import HasMistakeBound
from mlw_jax.learners.bounds import Bound
from mlw_jax.reports.identity import columns_of, is_of_target, parameters
from mlw_jax.sweeps.parameters import Row, declared_columns, from_row
from mlw_jax.sweeps.results import PROTOCOL, names_a_part
from mlw_jax.targets import DecisionList, Expansion, KDecisionList, parse_target
from mlw_jax.targets.decision_list import IsList

_CANNOT_BE_MADE = (KeyError, TypeError, ValueError)  # of a part from its cells


def guarantees(runs: pd.DataFrame) -> "pd.Series[Any]":
    """A `Bound` for each run, or `None` where no theorem applies."""
    for name in ("learner", "n", "target"):
        if name not in runs:
            raise ValueError(f"a bound needs the column {name}")
    of_parts = set(parameters(runs)) - {"seed", *PROTOCOL}
    of_problems = {"learner", *columns_of("learner"), *filter(is_of_target, of_parts)}
    of_instances = {"environment", *columns_of("environment")}
    others = of_parts - of_problems - of_instances  # an inner part's parameter may have any column
    bounds = _for_each(runs, {"n", *of_problems, *others}, _if_any)
    are_noiseless = _for_each(runs, {"n", *of_instances, *others}, _is_known_to_be_noiseless).astype(bool)
    return pd.Series(np.where(are_noiseless, bounds, np.array(None)), runs.index, object)


def _for_each(runs: pd.DataFrame, names: set[str], find: Callable[[Row], object]) -> NDArray[np.object_]:
    """What is found of each run's cells in these columns. Runs that agree in them are asked about once."""
    keys = [name for name in parameters(runs) if name in names]
    groups = runs[keys].groupby(keys, dropna=False, sort=False)
    found = [find({key: row[key] for key in row.dropna().index}) for _, row in groups.head(1).iterrows()]
    return pd.Series(found, dtype=object).to_numpy()[groups.ngroup()]


def _is_known_to_be_noiseless(run: Row) -> bool:
    """The cells tell it of a built-in environment. A user's must be asked, so it must be registered."""
    if run.get("noise") or run.get("attribute_noise"):
        return False
    if "environment" not in run:
        return True
    try:
        names = (name for column, name in run.items() if names_a_part("environment", column))
        kinds = [registry.find("environment", name) for name in names]
        if all(is_ours(kind) or not (hasattr(kind, "flips") or hasattr(kind, "corrupted")) for kind in kinds):
            return True
        return is_noiseless(_rebuilt("environment", run))
    except _CANNOT_BE_MADE:
        return False


def _if_any(run: Row) -> Bound | None:
    try:
        bound = _guarantee(run)
    except _CANNOT_BE_MADE:  # or a monomial is out of sight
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
