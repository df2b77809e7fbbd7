"""Table 1 as a figure of our means against the printed ones."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mlw_jax.reports import table1
from mlw_jax.reports.plots import agreement


def draw(runs: pd.DataFrame, reconstructed: bool = False) -> Axes:
    cells = table1.summarise(runs)
    cells = cells.assign(tolerance=table1.tolerance(cells)).loc[list(table1.TITLES)].reset_index()
    drawn = [_pair(cell) for _, cell in cells.iterrows()]
    protocol = "the reconstructed protocol, an inference" if reconstructed else "the stated protocol"
    title = f"Table 1 under {protocol}\n{table1.caption(runs)}"
    return agreement.draw(drawn, title, "within 3 standard errors of the print")


def _pair(cell: pd.Series) -> agreement.MeanPair:
    is_bound = bool(np.isnan(cell.paper))
    return agreement.MeanPair(
        group=table1.TITLES[cell.learner],
        name=f"n = {cell.n}, p = {cell.p}",
        ours=cell["mean"],
        printed=table1.UNCONVERGED if is_bound else cell.paper,
        tolerance=cell.tolerance,
        differs=bool(cell.differs),
        censored=bool(cell.censored),
        bound=is_bound,
    )
