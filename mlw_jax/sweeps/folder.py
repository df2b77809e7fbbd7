"""Reading a results folder."""

import os

import pandas as pd

from mlw_jax.sweeps import results
from mlw_jax.sweeps.store import Store


def read_results(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Read every run in a results folder.

    It changes nothing, so it may be called while a sweep is writing. It warns of a damaged part and skips it.

    Args:
        folder: The `out` of one or more sweeps.

    Returns:
        A table like that of `sweep`, with a row for each run, sorted by parameters and then by seed.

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
    return results.as_frame(store.tables())
