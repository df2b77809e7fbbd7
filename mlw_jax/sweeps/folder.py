"""Reading a results folder."""

import os

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mlw_jax.sweeps import results
from mlw_jax.sweeps.measures import USERS
from mlw_jax.sweeps.planned import Planned
from mlw_jax.sweeps.store import Store
from mlw_jax.sweeps.unfinished import Unfinished


def read_results(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Read every run in a results folder.

    It changes nothing, so it may be called while a sweep is writing. It warns of a damaged part and skips it.

    Args:
        folder: The `out` of one or more sweeps.

    Returns:
        A table like that of `sweep`, with a row for each run, sorted by parameters and then by seed.
        Stored rows of one run that disagree are all there. The table's `attrs` remember what an unfinished
        sweep lacks, so that reports can say so.

    >>> import mlw_jax as mlw
    >>> learners, target = [mlw.Winnow(2), mlw.Winnow(4)], mlw.DecisionList.parse("x1:1 x2:1")
    >>> runs = mlw.sweep(learners, mlw.Bernoulli(n=20, p=0.1), target, seeds=10, patience=1000, out="runs")
    >>> len(read_results("runs"))
    20
    """
    store = Store(folder)
    if not store.exists:
        what = "empty" if store.path.exists() else "missing"
        raise ValueError(f"{store.path} holds no results: it is {what}")
    table = results.concatenate(store.tables_by_version())
    runs = results.as_frame([table])
    planned = Planned.of(store.specs(), runs.columns)
    has_users_measures = any(name.startswith(USERS) for name in table.column_names)
    unfinished = Unfinished.of(
        planned, results.as_frame([_without_nan(table)]) if has_users_measures else runs
    )
    return unfinished.attached_to(planned.widened(runs)) if unfinished.gaps else runs


def _without_nan(table: pa.Table) -> pa.Table:
    """A user's measure may give NaN, which pandas would take for a run that has not been measured."""
    for place, name in enumerate(table.column_names):
        if name.startswith(USERS):
            table = table.set_column(place, name, pc.if_else(pc.is_nan(table[name]), 0.0, table[name]))
    return table
