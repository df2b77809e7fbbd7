"""The results table: a row a run, with its identity first and its outcome last."""

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from mlw_jax import registry
from mlw_jax._core.arrays import Flags, Integers
from mlw_jax._core.declarations import Declaration
from mlw_jax._core.parts import NEEDS, name_of, role_of
from mlw_jax._core.pytrees import added_defaults
from mlw_jax.engines.recording import LOSSES
from mlw_jax.sweeps.measures import MEASURES, USERS

_INT, _FLOAT, _TEXT, _FLAG = pa.int64(), pa.float64(), pa.string(), pa.bool_()


class _Fixed(NamedTuple):
    type: pa.DataType
    role: str = ""  # of the parts whose parameter it holds
    is_optional: bool = False  # a table shows it only if some run has it


_FIXED = {
    "learner": _Fixed(_TEXT),
    "depth": _Fixed(_INT, "learner"),
    "alpha": _Fixed(_FLOAT, "learner"),
    "beta": _Fixed(_FLOAT, "learner"),
    "environment": _Fixed(_TEXT),
    "n": _Fixed(_INT, "environment"),
    "p": _Fixed(_FLOAT, "environment"),
    "target": _Fixed(_TEXT),
    "seed": _Fixed(_INT),
    "patience": _Fixed(_INT),
    "max_trials": _Fixed(_INT),
    "engine": _Fixed(_TEXT),
    "behaviour_version": _Fixed(_INT),
    "noise": _Fixed(_FLOAT, "environment"),
    "constant": _Fixed(_FLAG, "learner"),
    "buffer": _Fixed(_INT, "learner", is_optional=True),
    "resample": _Fixed(_INT, "environment", is_optional=True),
    "graph": _Fixed(_TEXT, "environment", is_optional=True),
    "start": _Fixed(_TEXT, "environment", is_optional=True),
    "placement": _Fixed(_INT, "environment", is_optional=True),
    "examples": _Fixed(_TEXT, "environment", is_optional=True),
    "max_depth": _Fixed(_INT, "learner", is_optional=True),
    "r": _Fixed(_INT, "learner", is_optional=True),
    "expand": _Fixed(_INT, "learner", is_optional=True),
    "negations": _Fixed(_FLAG, "learner", is_optional=True),
    "optimiser": _Fixed(_TEXT, "learner", is_optional=True),
    "learning_rate": _Fixed(_FLOAT, "learner", is_optional=True),
    "target_r": _Fixed(_INT),
    "target_depth": _Fixed(_INT),
}
"""Part of the stored format, so never add to it: any other parameter brings a column of its own."""

SCHEMA = pa.schema(
    {name: fixed.type for name, fixed in _FIXED.items()}
    | {name: kind for measure in MEASURES for name, kind in measure.columns.items()}
)
"""The columns of every stored part."""
_RESERVED = frozenset(SCHEMA.names)
_OPTIONAL = [name for name, fixed in _FIXED.items() if fixed.is_optional]

PROTOCOL = ("patience", "max_trials", "engine", "behaviour_version")
"""The columns that say how a run was played, and not with which parts."""

OF_TARGET = ["target_r", "target_depth"]
SIZES = (*OF_TARGET, "target_threshold", "target_every", "target_stages")
"""The built-in targets give these beside their texts."""

OUTCOME = ["mistakes", "last_mistake", "trials", "censored", "undecided"]
EXTRA = [name for measure in MEASURES for name in measure.columns if name not in OUTCOME]
"""A table shows these only if some run has them."""

CURVES = [field.name for field in SCHEMA if pa.types.is_list(field.type)]
PARAMETERS = "mlw_jax.parameters"
"""The key in a table's `attrs` of the columns that name a run, which so tells them from a user's measures."""

_NULLABLE = {_INT: "Int64", _FLAG: "boolean"}


def column_of(role: str, parameter: str) -> str:
    """A parameter of a target, or one that would clash, becomes, say, `target_k` or `learner_seed`."""
    is_own = parameter in _FIXED and _FIXED[parameter].role == role
    clashes = (parameter in _RESERVED and not is_own) or names_a_part(role, parameter)
    return f"{role}_{parameter}" if role == "target" or clashes else parameter


def names_a_part(role: str, column: str) -> bool:
    """Whether it is that of a role, or of a field that is called so, such as `learner_learner`."""
    return set(column.split("_")) == {role}


def identity(columns: Iterable[str]) -> list[str]:
    return [column for column in columns if column not in OUTCOME + EXTRA and not column.startswith(USERS)]


def concatenate(tables: Iterable[pa.Table]) -> pa.Table:
    """One table with the columns of `SCHEMA` and of all the others, empty where a table lacks one."""
    try:
        return pa.concat_tables([SCHEMA.empty_table(), *tables], promote_options="permissive")
    except pa.ArrowTypeError as error:
        raise TypeError(f"a parameter has changed its type, so use a new results folder: {error}") from None


def as_frame(tables: Iterable[pa.Table]) -> pd.DataFrame:
    """The runs sorted by identity, without the optional columns that none has, and `merged`."""
    table = concatenate(tables)
    blank = {name for name in table.column_names if table[name].null_count == len(table)}
    measured = [name for one in MEASURES if not blank.issuperset(one.columns) for name in one.columns]
    users = sorted(name for name in table.column_names if name.startswith(USERS))
    extra = [name for name in EXTRA if name in measured] + users
    unused = blank.intersection(_OPTIONAL).union(OF_TARGET)
    keys = [name for name in identity(table.column_names) if name not in unused] + OF_TARGET
    frame = table.select(keys + OUTCOME + extra).to_pandas()

    nullable = {"depth", "constant", *_OPTIONAL, *EXTRA, *_further_counts()}
    nullable.update(name for name in ("patience", *OF_TARGET) if table[name].null_count)
    kinds = {name: _nullable_type(table, name) for name in nullable if name in frame}
    frame = frame.astype({name: kind for name, kind in kinds.items() if kind})
    frame = merged(with_defaults(frame), keys, OUTCOME + extra)

    plain_names = {name: name.removeprefix(USERS) for name in users}
    frame = frame.rename(columns={name: plain for name, plain in plain_names.items() if plain not in frame})
    losses = [name for name in extra if name.removesuffix("_loss") in LOSSES]
    if len(losses) == 1 and "loss" not in frame:
        frame.insert(list(frame).index(losses[0]), "loss", frame[losses[0]])
    frame = frame.sort_values(sorted(keys, key=lambda key: key == "seed"), ignore_index=True)
    frame.attrs[PARAMETERS] = keys
    return frame


def _nullable_type(table: pa.Table, name: str) -> str | None:
    """Beside a blank, a whole number or a flag stays one."""
    return _NULLABLE.get(SCHEMA.field(name).type if name in _RESERVED else table[name].type)


@functools.cache
def _further_counts() -> set[str]:
    """The columns beyond `SCHEMA` that built-in parts fill with whole numbers."""
    names = set(SIZES)
    for kind in registry.built_in():
        if role_of(kind) != "target":
            for one in Declaration(kind).parameters.values():
                if int in one.allowed and float not in one.allowed and one.name not in added_defaults(kind):
                    names.add(one.name)
    return names - _RESERVED


def merged(frame: pd.DataFrame, keys: Sequence[str], compared: Sequence[str]) -> pd.DataFrame:
    """One row for a run that has several, with the measures of all, as when curves were asked for later.

    The rows of a run stay as they are if they disagree in a `compared` column.
    """
    repeated = frame.duplicated(keys, keep=False).to_numpy()
    if not repeated.any():
        return frame
    runs = numbered(frame, keys)
    disputed = np.zeros(len(frame), bool)
    for column in compared:
        disputed[repeated] |= disagree(frame[column][repeated], runs[repeated])
    runs = np.where(disputed, -1 - np.arange(len(frame)), runs)

    incomplete = [column for column in frame.columns if column not in keys and frame[column].hasnans]
    frame = frame.copy()
    for column in incomplete:
        frame[column] = frame[column].groupby(runs).transform("first")
    return frame[~pd.Index(runs).duplicated()]


def disagree(values: pd.Series, groups: Integers) -> Flags:
    """Whether each row's group has two values that are not blank. The counts speak for a run's curves."""
    if values.name in CURVES:
        return np.zeros(len(values), bool)
    if not pd.api.types.is_float_dtype(values):
        return values.groupby(groups).transform("nunique").to_numpy() > 1
    grouped = values.astype(float).groupby(groups)
    # Reading a CSV file may change the last digit of a float.
    return ~np.isclose(grouped.transform("min"), grouped.transform("max"), 1e-13, 0, equal_nan=True)


def numbered(table: pd.DataFrame, keys: Sequence[str]) -> Integers:
    """Each row's group, in the order of their keys. A blank is a value like any other."""
    return table.groupby(list(keys) or np.zeros(len(table)), dropna=False, observed=True).ngroup().to_numpy()


def with_defaults(frame: pd.DataFrame) -> pd.DataFrame:
    """An `added` parameter is stored as a blank at its default. Where it has a column, show the value."""
    for role in set(NEEDS).intersection(frame):
        naming = sorted(column for column in map(str, frame) if names_a_part(role, column))
        names = frame[role]  # of the innermost parts
        for column in naming[1:]:
            names = names.astype(object).mask(frame[column].notna(), frame[column].astype(object))
        present = set(names.unique())
        kinds = [kind for kind in registry.kinds(role).values() if name_of(kind) in present]
        defaults = {name_of(kind): added_defaults(kind) for kind in kinds}
        for name, own in defaults.items():
            for column in frame.columns.intersection(list(own)):
                setters = set(names[frame[column].notna()].unique())
                if setters and not any(column in defaults.get(setter, ()) for setter in setters):
                    continue  # it holds a user's parameter of the same name
                blank = names.isin([name]) & frame[column].isna()
                shown = frame[column].astype(object).mask(blank, own[column])
                frame = frame.assign(**{column: shown.infer_objects().convert_dtypes()})
    return frame
