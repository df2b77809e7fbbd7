"""Which columns of a table name a run, however it was put together, and the table with each run once."""

import os
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from mlw_jax import registry
from mlw_jax._core.arrays import Flags
from mlw_jax._core.declarations import Declaration, plain
from mlw_jax._core.parts import NEEDS
from mlw_jax.reports.labels import described, label
from mlw_jax.sweeps.folder import read_results
from mlw_jax.sweeps.parameters import declared_columns
from mlw_jax.sweeps.results import (
    EXTRA,
    OF_TARGET,
    OUTCOME,
    PARAMETERS,
    SCHEMA,
    disagree,
    identity,
    merged,
    numbered,
    with_defaults,
)
from mlw_jax.sweeps.results import SIZES as SIZES
from mlw_jax.sweeps.unfinished import Unfinished

Results: TypeAlias = pd.DataFrame | str | os.PathLike[str]
Columns: TypeAlias = str | Sequence[str] | None

REDUNDANT = "mlw_jax.redundant"
"""The key in `attrs` of the columns that may be a user's parameters, and follow from the others."""

_RENAMED = ("chances", "environment_low")  # columns that are not called as their arguments are


def as_runs(
    results: Results, by: Columns = None, along: Iterable[str | None] = (), of: str = ""
) -> pd.DataFrame:
    """A row for each run, with its `parameters` in `attrs`. The columns of `by` and `along` count as such."""
    runs = results if isinstance(results, pd.DataFrame) else read_results(results)
    if runs.empty:
        raise ValueError("the results hold no runs")
    runs = with_defaults(_typed(runs.reset_index(drop=True)))
    named = [*([by] if isinstance(by, str) else by or ()), *filter(None, along)]
    sure = {*_built_in(), *runs.attrs.get(PARAMETERS, ()), *identity(map(str, named))}
    keys = [column for column in runs.columns if column in sure]
    outcomes = [column for column in runs.columns if column in (*OUTCOME, *EXTRA, of) and column not in keys]
    needed, redundant = _users_parameters(runs, keys, outcomes)
    keys = _in_order([*keys, *needed, *redundant])
    if "seed" in runs:
        runs = merged(runs, keys, outcomes).reset_index(drop=True)
        _refuse_disputes(runs, keys, outcomes)
    runs.attrs[PARAMETERS] = keys
    runs.attrs.setdefault(REDUNDANT, redundant)
    unfinished = Unfinished.carried_by(runs)
    return unfinished.left_by_selection(runs).attached_to(runs) if unfinished.gaps else runs


def parameters(runs: pd.DataFrame) -> list[str]:
    """The columns that name a run, with the seed, in a table from `as_runs`."""
    return list(runs.attrs[PARAMETERS])


def columns_of(role: str) -> set[str]:
    """Those that hold a parameter of some registered learner, environment or target."""
    return {name for kind in registry.kinds(role).values() for name in declared_columns(role, kind).values()}


def is_of_target(column: str) -> bool:
    """For a user's target, `target` is only the name of its class, and the rest are its parameters."""
    return column == "target" or column.startswith("target_")


def _built_in() -> list[str]:
    """The columns of all registered classes, in the order in which tables show them."""
    columns = identity(SCHEMA.names)
    for role in NEEDS:
        for kind in registry.kinds(role).values():
            columns += declared_columns(role, kind).values()
    return [column for column in dict.fromkeys([*columns, *_RENAMED, *SIZES]) if column != "low"]


def _in_order(keys: list[str]) -> list[str]:
    usual = [column for column in _built_in() if column in keys]
    ordered = usual + sorted(set(keys).difference(usual))
    return sorted(ordered, key=lambda column: column in OF_TARGET)


def _typed(runs: pd.DataFrame) -> pd.DataFrame:
    """Undo what joining tables, or reading them from CSV, does to the types of columns."""
    for name, values in runs.items():
        kind = pd.api.types.infer_dtype(values) if values.dtype == object else ""
        stored = SCHEMA.field(name).type if name in SCHEMA.names else None
        if kind in ("integer", "floating", "mixed-integer-float", "empty"):
            values = pd.to_numeric(values.mask(values.isna(), np.nan))
        elif kind == "boolean" or (stored == pa.bool_() and not pd.api.types.is_bool_dtype(values)):
            values = values.astype("boolean" if values.hasnans else bool)
        elif kind.startswith("mixed") and stored == pa.string():  # CSV makes a number of a vertex's name
            values = values.map(label, na_action="ignore")
        else:
            continue
        runs[name] = values
    return runs


def _users_parameters(
    runs: pd.DataFrame, keys: list[str], outcomes: list[str]
) -> tuple[list[str], list[str]]:
    """Among the other columns, those that part runs, and those that might but follow from the rest.

    Only its values tell a user's parameter from a measure or an added column: it stays from seed to seed.
    """
    others = [name for name in runs if isinstance(name, str) and name not in (*keys, *outcomes, "loss")]
    others = [name for name in others if all(map(pd.api.types.is_scalar, runs[name].dropna().head(1)))]
    possible = [name for name in others if _may_be_parameter(runs, name)]
    setting = [key for key in keys if key != "seed"]
    if "seed" not in runs:
        return [name for name in possible if 2 * _count(runs, [*setting, name]) <= len(runs)], []

    needed = []
    if others and runs.duplicated(keys).any():
        steadiness = {name: _steadiness(runs, setting, name) for name in others}
        steady = [name for name in possible if steadiness[name] >= 0.5]
        labels = [name for name in others if name not in possible and _is_in_stretches(runs, setting, name)]
        doubtful_first = sorted(steady + labels, key=lambda name: (steadiness[name], -len(name), name))
        needed = _fewest_to_part(runs, keys, doubtful_first, [*outcomes, *steady])

    setting += needed
    rest = [name for name in possible if name not in needed and _is_in_stretches(runs, setting, name)]
    redundant = [name for name in rest if _count(runs, [*setting, name]) == _count(runs, setting)]
    return needed + [name for name in rest if name not in redundant], redundant


def _may_be_parameter(runs: pd.DataFrame, name: str) -> bool:
    """A table from a sweep lists its own. Otherwise one must be blank where all classes are registered."""
    if PARAMETERS in runs.attrs:
        return False
    roles = ["target"] if is_of_target(name) else ["learner", "environment"]
    if not set(roles) <= set(runs):
        return True
    kinds = runs.loc[runs[name].notna(), roles].drop_duplicates().to_numpy()
    return not any(all(map(_has_known_columns, roles, names)) for names in kinds)


def _has_known_columns(role: str, name: object) -> bool:
    """A class that holds a part may have any."""
    kind = registry.kinds(role).get(plain(str(name)))
    if kind is None:
        return role == "target" and any(sign in str(name) for sign in ":>")
    return not any(map(registry.held_role, Declaration(kind).parameters.values()))


def _count(runs: pd.DataFrame, keys: list[str]) -> int:
    return int(numbered(runs, keys).max()) + 1


def _blocks(runs: pd.DataFrame, setting: list[str], name: str) -> pd.DataFrame:
    """For each setting and value, a `block`: the `place` of each of its seeds among the setting's `seeds`."""
    places = pd.Series(numbered(runs, ["seed"])).groupby(numbered(runs, setting)).rank("dense")
    seeds = places.groupby(numbered(runs, setting)).transform("max")
    table = pd.DataFrame({"block": numbered(runs, [*setting, name]), "place": places, "seeds": seeds})
    return table.drop_duplicates()


def _steadiness(runs: pd.DataFrame, setting: list[str], name: str) -> float:
    """The share of its values that are there again under the next seed of their setting, or the last."""
    blocks = _blocks(runs, setting, name).sort_values(["block", "place"])
    recurring = (blocks.groupby("block").place.diff() == 1).sum()
    chances = min((blocks.place > 1).sum(), (blocks.place < blocks.seeds).sum())
    return float(recurring / chances) if chances else 1.0


def _is_in_stretches(runs: pd.DataFrame, setting: list[str], name: str) -> bool:
    """Whether each value has several of its setting's seeds in a row, as that of a sweep has."""
    blocks = _blocks(runs, setting, name).groupby("block")
    is_unbroken = blocks.place.max() - blocks.place.min() + 1 == blocks.size()
    return bool((is_unbroken & (blocks.size() >= np.minimum(2, blocks.seeds.max()))).all())


def _fewest_to_part(runs: pd.DataFrame, keys: list[str], names: list[str], compared: list[str]) -> list[str]:
    """Drop each name in turn, unless rows that disagree would then pass for one run."""
    runs = runs[runs.duplicated(keys, keep=False)]
    disputes = _disputed(runs, [*keys, *names], compared).sum()
    for name in names:
        fewer = [other for other in names if other != name]
        if _disputed(runs, [*keys, *fewer], compared).sum() == disputes:
            names = fewer
    return names


def _disputed(runs: pd.DataFrame, keys: list[str], compared: list[str]) -> Flags:
    numbers = numbered(runs, keys)
    flags = np.zeros(len(runs), bool)
    for column in compared:
        flags |= disagree(runs[column], numbers)
    return flags


def _refuse_disputes(runs: pd.DataFrame, keys: list[str], outcomes: list[str]) -> None:
    disputed = runs[runs.duplicated(keys, keep=False)]
    if disputed.empty:
        return
    numbers = numbered(disputed, keys)
    rows = disputed[numbers == 0]
    column = next(name for name in outcomes if disagree(rows[name], np.zeros(len(rows), int)).any())
    run = described(rows[keys].astype(object).iloc[0].dropna().to_dict())
    values = " and ".join(map(label, rows[column].dropna().unique()[:2]))
    cause = " Leap gives other draws on another kind of device." * ("engine = leap" in run)
    raise ValueError(
        f"the rows of {numbers.max() + 1:,} run(s) disagree: the run with {run} has {column} {values}."
        f"{cause} Keep one source of each run, or give each source a value in a column, and name that in by"
    )
