"""Table 1 as a figure of our means against the printed ones."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mlw_jax.reports import table1
from mlw_jax.reports.plots import agreement


def draw(runs: pd.DataFrame, reconstructed: bool = False) -> Axes:
    cells: Any = table1.summarise(runs)
    cells = cells.assign(tolerance=table1.tolerance(cells)).loc[list(table1.TITLES)].reset_index()
    drawn = []
    for cell in cells.itertuples():
        names = table1.TITLES[cell.learner], f"n = {cell.n}, p = {cell.p}"
        bound = bool(np.isnan(cell.paper))
        means = cell.mean, table1.UNCONVERGED if bound else cell.paper, cell.tolerance
        drawn.append(agreement.Cell(*names, *means, bool(cell.differs), bool(cell.censored), bound))
    protocol = "the reconstructed protocol, an inference" if reconstructed else "the stated protocol"
    title = f"Table 1 under {protocol}\n{table1.caption(runs)}"
    return agreement.draw(drawn, title, "within 3 standard errors of the print")
