"""The results table: a row a run, with its identity first and its outcome last."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from mlw_jax.counts import CHECKPOINTS
from mlw_jax.pytrees import added_defaults
from mlw_jax.sweeps.kinds import KINDS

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
        "mistakes": pa.int64(),
        "last_mistake": pa.int64(),
        "trials": pa.int64(),
        "censored": pa.bool_(),
        "undecided": pa.int64(),
        "exhausted": pa.bool_(),
        "equivalent": pa.bool_(),
        "oracle_work": pa.int64(),
        "curve_trials": pa.list_(pa.int64()),
        "curve_mistakes": pa.list_(pa.int64()),
    }
)
"""The columns of every stored part. Each further parameter, a user's or an `added` one, brings its own.

A new name here would rename the column of a user's parameter of that name, and so lose its stored runs.
"""

OF_LEARNERS = ["buffer", "max_depth", "r", "expand", "negations", "optimiser", "learning_rate"]
OF_WALKS = ["resample", "graph", "start", "placement", "examples"]
OF_TARGET = ["target_r", "target_depth"]
OUTCOME = ["mistakes", "last_mistake", "trials", "censored", "undecided"]
ORACLE = ["equivalent", "oracle_work"]
CURVE = ["curve_trials", "curve_mistakes"]
EXTRA = ["exhausted", *ORACLE, *CURVE]

_NULLABLE = {pa.int64(): "Int64", pa.bool_(): "boolean"}


def identity(columns: Iterable[str]) -> list[str]:
    return [column for column in columns if column not in OF_TARGET + OUTCOME + EXTRA]


class Outcomes(NamedTuple):
    """What some runs came to, in int64, with -1 for a blank. `curves` has a column a checkpoint, or none."""

    tickets: Any
    mistakes: Any
    last_mistake: Any
    trials: Any
    undecided: Any
    exhausted: Any
    equivalent: Any
    oracle_work: Any
    curves: Any

    @staticmethod
    def none() -> "Outcomes":
        return Outcomes._make(np.zeros(0, np.int64) for _ in Outcomes._fields)

    @staticmethod
    def joined(several: Iterable["Outcomes"]) -> "Outcomes":
        return Outcomes(*map(np.concatenate, zip(*several, strict=True)))

    def columns(self, patience: Any) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in OUTCOME if name != "censored"}
        for name in ("exhausted", *ORACLE):
            values = getattr(self, name)
            counts[name] = pa.array(values, mask=values < 0).cast(SCHEMA.field(name).type)
        curves = self._curves() if self.curves.size else {}
        return counts | {"censored": self.trials - self.last_mistake < patience} | curves

    def _curves(self) -> dict[str, Any]:
        """A run keeps the checkpoints before its last trial, and then that trial."""
        kept = np.searchsorted(CHECKPOINTS, self.trials) + 1
        within = np.arange(len(CHECKPOINTS)) < kept[:, None]
        offsets = np.append(0, np.cumsum(kept))
        lists = np.minimum(CHECKPOINTS, self.trials[:, None]), self.curves
        return {
            name: pa.ListArray.from_arrays(offsets, values[within])
            for name, values in zip(CURVE, lists, strict=True)
        }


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
    optional = [*OF_LEARNERS, *OF_WALKS, *EXTRA]
    unused = {name for name in optional if table[name].null_count == len(table)}
    unused -= set() if "oracle_work" in unused else {"equivalent"}
    keys, extra = (
        [name for name in names if name not in unused] for names in (identity(table.column_names), EXTRA)
    )
    frame = table.select(keys + OF_TARGET + OUTCOME + extra).to_pandas()
    kinds = {name: _NULLABLE.get(SCHEMA.field(name).type) for name in ("depth", "constant", *optional)}
    frame = frame.astype({name: kind for name, kind in kinds.items() if kind and name in frame})
    _show_defaults(frame)
    if (again := frame.duplicated(keys)).any():  # as when curves or verdicts were asked for later
        frame[extra] = frame.groupby(keys, dropna=False)[extra].transform("first") if extra else frame[extra]
    frame = frame[~again]
    return frame.sort_values(sorted(keys, key=lambda key: key == "seed"), ignore_index=True)


def _show_defaults(frame: pd.DataFrame) -> None:
    """An `added` parameter is stored as a blank at its default. Beside runs that set it, show the value."""
    for role, kinds in KINDS.items():
        for name, kind in kinds.items():
            for column, default in added_defaults(kind).items():
                own = frame[role] == name
                if column in frame and frame.loc[own, column].notna().any():
                    frame[column] = frame[column].mask(own & frame[column].isna(), default).convert_dtypes()
