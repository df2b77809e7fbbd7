"""The results table: a row a run, with its identity first and its outcome last."""

from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

from mlw_jax import registry
from mlw_jax.engines import LOSSES
from mlw_jax.measures import MEASURES, USERS
from mlw_jax.parts import NEEDS, name_of
from mlw_jax.pytrees import added_defaults

_INT, _FLOAT, _TEXT, _FLAG = pa.int64(), pa.float64(), pa.string(), pa.bool_()

OF_WALKS = {"resample": _INT, "graph": _TEXT, "start": _TEXT, "placement": _INT, "examples": _TEXT}
OF_LEARNERS = {"buffer": _INT, "max_depth": _INT, "r": _INT, "expand": _INT, "negations": _FLAG}
OF_LEARNERS |= {"optimiser": _TEXT, "learning_rate": _FLOAT}
OF_TARGET = ["target_r", "target_depth"]
SCHEMA = pa.schema(
    {"learner": _TEXT, "depth": _INT, "alpha": _FLOAT, "beta": _FLOAT}
    | {"environment": _TEXT, "n": _INT, "p": _FLOAT, "target": _TEXT}
    | {"seed": _INT, "patience": _INT, "max_trials": _INT, "engine": _TEXT, "behaviour_version": _INT}
    | {"noise": _FLOAT, "constant": _FLAG, "buffer": _INT, **OF_WALKS, **OF_LEARNERS}
    | dict.fromkeys(OF_TARGET, _INT)
    | {name: kind for measure in MEASURES for name, kind in measure.columns.items()}
)
"""The columns of every stored part. Each further parameter, a user's or an `added` one, brings its own.

A new name here would rename the column of a user's parameter of that name, and so lose its stored runs,
unless the store renames it too.
"""

OUTCOME = ["mistakes", "last_mistake", "trials", "censored", "undecided"]
EXTRA = [name for measure in MEASURES for name in measure.columns if name not in OUTCOME]
"""A table shows these only if some run has them."""

_LATER = ("order", "target_threshold", "target_every", "target_stages")
"""Parameters that came after `SCHEMA`. Beside a blank, a whole number stays one."""
_NULLABLE = {_INT: "Int64", _FLAG: "boolean"}


def identity(columns: Iterable[str]) -> list[str]:
    return [column for column in columns if column not in OUTCOME + EXTRA and not column.startswith(USERS)]


def concatenate(tables: Iterable[pa.Table]) -> pa.Table:
    """One table with the columns of `SCHEMA` and of all the others, empty where a table lacks one."""
    try:
        return pa.concat_tables([SCHEMA.empty_table(), *tables], promote_options="permissive")
    except pa.ArrowTypeError as error:
        raise TypeError(f"a parameter has changed its type, so use a new results folder: {error}") from None


def as_frame(tables: Iterable[pa.Table]) -> pd.DataFrame:
    """Each run once, sorted by identity, and without the optional columns that no run has."""
    table = concatenate(tables)
    blank = {name for name in table.column_names if table[name].null_count == len(table)}
    measured = [name for one in MEASURES if not blank.issuperset(one.columns) for name in one.columns]
    extra = [name for name in EXTRA if name in measured]
    extra += (users := sorted(name for name in table.column_names if name.startswith(USERS)))
    unused = blank.intersection(OF_LEARNERS | OF_WALKS).union(OF_TARGET)
    keys = [name for name in identity(table.column_names) if name not in unused] + OF_TARGET
    frame = table.select(keys + OUTCOME + extra).to_pandas()
    nullable = ["depth", "constant", *OF_LEARNERS, *OF_WALKS, *extra]
    nullable += [name for name in ("patience", *OF_TARGET) if table[name].null_count]
    kinds = {name: _NULLABLE.get(SCHEMA.field(name).type) for name in nullable if name not in users}
    kinds |= {name: _NULLABLE.get(table[name].type) for name in _LATER if name in frame}
    frame = frame.astype({name: kind for name, kind in kinds.items() if kind and name in frame})
    _show_defaults(frame)
    if (again := frame.duplicated(keys)).any():  # as when curves or verdicts were asked for later
        frame[extra] = frame.groupby(keys, dropna=False)[extra].transform("first") if extra else frame[extra]
    frame = frame[~again]
    frame = frame.rename(
        columns={name: own for name in users if (own := name.removeprefix(USERS)) not in frame}
    )
    if (
        len(losses := [name for name in extra if name.removesuffix("_loss") in LOSSES]) == 1
        and "loss" not in frame
    ):
        frame.insert(list(frame).index(losses[0]), "loss", frame[losses[0]])
    return frame.sort_values(sorted(keys, key=lambda key: key == "seed"), ignore_index=True)


def _show_defaults(frame: pd.DataFrame) -> None:
    """An `added` parameter is stored as a blank at its default. Beside runs that set it, show the value."""
    for role in NEEDS:
        for kind in registry.kinds(role).values():
            for column, default in added_defaults(kind).items():
                own = frame[role] == name_of(kind)
                if column in frame and frame.loc[own, column].notna().any():
                    frame[column] = frame[column].mask(own & frame[column].isna(), default).convert_dtypes()
