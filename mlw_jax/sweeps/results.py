"""The results table: a row a run, with its identity first and its outcome last."""

from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

from mlw_jax import registry
from mlw_jax.measures import MEASURES
from mlw_jax.parts import NEEDS, name_of
from mlw_jax.pytrees import added_defaults

SCHEMA = pa.schema(
    {
        "learner": pa.string(),
        "depth": pa.int64(),
        "alpha": pa.float64(),
        "beta": pa.float64(),
        "environment": pa.string(),
        "n": pa.int64(),
        "p": pa.float64(),
        "target": pa.string(),
        "seed": pa.int64(),
        "patience": pa.int64(),
        "max_trials": pa.int64(),
        "engine": pa.string(),
        "behaviour_version": pa.int64(),
        "noise": pa.float64(),
        "constant": pa.bool_(),
        "buffer": pa.int64(),
        "resample": pa.int64(),
        "graph": pa.string(),
        "start": pa.string(),
        "placement": pa.int64(),
        "examples": pa.string(),
        "max_depth": pa.int64(),
        "r": pa.int64(),
        "expand": pa.int64(),
        "negations": pa.bool_(),
        "optimiser": pa.string(),
        "learning_rate": pa.float64(),
        "target_r": pa.int64(),
        "target_depth": pa.int64(),
    }
    | {name: kind for measure in MEASURES for name, kind in measure.columns.items()}
)
"""The columns of every stored part. Each further parameter, a user's or an `added` one, brings its own.

A new name here would rename the column of a user's parameter of that name, and so lose its stored runs.
"""

OF_LEARNERS = ["buffer", "max_depth", "r", "expand", "negations", "optimiser", "learning_rate"]
OF_WALKS = ["resample", "graph", "start", "placement", "examples"]
OF_TARGET = ["target_r", "target_depth"]
OUTCOME = ["mistakes", "last_mistake", "trials", "censored", "undecided"]
EXTRA = [name for measure in MEASURES for name in measure.columns if name not in OUTCOME]
"""A table shows these only if some run has them."""

_NULLABLE = {pa.int64(): "Int64", pa.bool_(): "boolean"}


def identity(columns: Iterable[str]) -> list[str]:
    return [column for column in columns if column not in OUTCOME + EXTRA]


def concatenate(tables: Iterable[pa.Table]) -> pa.Table:
    """One table with the columns of `SCHEMA` and of all the others, empty where a table lacks one."""
    try:
        return pa.concat_tables([SCHEMA.empty_table(), *tables], promote_options="permissive")
    except pa.ArrowTypeError as error:
        raise TypeError(
            f"a parameter has changed its type, so it needs a new results folder: {error}"
        ) from None


def as_frame(tables: Iterable[pa.Table]) -> pd.DataFrame:
    """Each run once, sorted by identity, and without the optional columns that no run has."""
    table = concatenate(tables)
    blank = {name for name in table.column_names if table[name].null_count == len(table)}
    measured = [name for one in MEASURES if not blank.issuperset(one.columns) for name in one.columns]
    extra = [name for name in EXTRA if name in measured]
    unused = blank.intersection(OF_LEARNERS + OF_WALKS).union(OF_TARGET)
    keys = [name for name in identity(table.column_names) if name not in unused] + OF_TARGET
    frame = table.select(keys + OUTCOME + extra).to_pandas()
    nullable = ["depth", "constant", *OF_LEARNERS, *OF_WALKS, *extra]
    nullable += [name for name in OF_TARGET if table[name].null_count]
    kinds = {name: _NULLABLE.get(SCHEMA.field(name).type) for name in nullable}
    frame = frame.astype({name: kind for name, kind in kinds.items() if kind and name in frame})
    _show_defaults(frame)
    if (again := frame.duplicated(keys)).any():  # as when curves or verdicts were asked for later
        frame[extra] = frame.groupby(keys, dropna=False)[extra].transform("first") if extra else frame[extra]
    frame = frame[~again]
    return frame.sort_values(sorted(keys, key=lambda key: key == "seed"), ignore_index=True)


def _show_defaults(frame: pd.DataFrame) -> None:
    """An `added` parameter is stored as a blank at its default. Beside runs that set it, show the value."""
    for role in NEEDS:
        for kind in registry.kinds(role).values():
            for column, default in added_defaults(kind).items():
                own = frame[role] == name_of(kind)
                if column in frame and frame.loc[own, column].notna().any():
                    frame[column] = frame[column].mask(own & frame[column].isna(), default).convert_dtypes()
