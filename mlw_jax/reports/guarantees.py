"""The mistake bound that the theorems give each run of a results table."""

import math
from typing import Any

import pandas as pd

from mlw_jax.concepts.decision_list import DecisionList
from mlw_jax.concepts.expansion import Expansion
from mlw_jax.concepts.k_decision_list import KDecisionList
from mlw_jax.theory import bounds, linear_form

_NEEDED = ["learner", "n", "target"]
_OPTIONAL = ["depth", "alpha", "beta", "constant", "noise", "expand", "negations", "r", "max_depth"]


def guarantees(runs: pd.DataFrame) -> "pd.Series[Any]":
    """A `Bound` for each run, or `None` where no theorem applies."""
    if missing := [column for column in _NEEDED if column not in runs]:
        raise ValueError(f"a bound needs the column {missing[0]}")
    settings = runs.reindex(columns=_NEEDED + _OPTIONAL)
    groups = settings.groupby(list(settings.columns), dropna=False, sort=False)
    found = [_if_any(row.dropna().to_dict()) for _, row in groups.head(1).iterrows()]
    return pd.Series(pd.Series(found, dtype=object).to_numpy()[groups.ngroup()], runs.index, object)


def _if_any(run: dict[Any, Any]) -> bounds.Bound | None:
    try:
        return None if run.get("noise") else _guarantee(run)
    except (KeyError, ValueError):  # the learner cannot see one of the target's monomials, or is not ours
        return None


def _guarantee(run: dict[Any, Any]) -> bounds.Bound | None:
    n, name, target = int(run["n"]), run["learner"], KDecisionList.parse(run["target"])
    if "expand" in run:
        expansion = Expansion(n, run["expand"], bool(run["negations"]))
        seen, n = target.reduce(expansion), expansion.width
    elif target.k == 1 and target.values.all() and not target.outputs[-1]:
        seen = DecisionList(target.attributes.ravel(), target.outputs[:-1])
    else:
        return None

    r, depth = max(seen.r, 1), run.get("depth", run.get("max_depth", 1))
    if name == "halving":
        return bounds.halving(n, min(run["r"], n)) if seen.r <= run["r"] else None
    if name == "balanced":
        # Theorem 9 covers `strict` too: that is Figure 4 on the opposite labels, which have the same margin.
        inverse = round(1 / (2 * (run["alpha"] - 1)))
        tuned = inverse > 1 and all(
            math.isclose(rate * 2 * inverse, 1) for rate in (run["alpha"] - 1, 1 - run["beta"])
        )
        fits = tuned and run["constant"] and inverse >= linear_form(seen).inverse_margin
        return bounds.balanced_winnow(n + 1, inverse) if fits else None
    if seen.depth > depth:
        return None
    match name:
        case "winnow":
            return bounds.winnow(n, r, run["alpha"])
        case "rivest" | "occam":
            return bounds.rivest(n, depth)
        case "mlw" | "hybrid":  # Theorem 24 sums r + ... + r^D, which is below 2 r^D only from r = 2
            return bounds.mlw(n, r if depth == 1 else max(r, 2), depth, run["alpha"])
        case "unknown_depth":
            return bounds.unknown_depth(n, r, max(seen.depth, 1))
    return None
