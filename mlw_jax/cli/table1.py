"""`mlw table1`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mlw_jax.cli.console import check_writable, save_figure
from mlw_jax.cli.options import choice, figure, flag, option

if TYPE_CHECKING:
    import pandas as pd


def table1(
    seeds: Annotated[int, option("N", "Runs in each of the 36 cells.")] = 10,
    patience: Annotated[float, option("N", "Clean trials in a row that end a run, as in 1e7.")] = 10_000_000,
    max_trials: Annotated[float | None, option("N", "Censor a run here.", "5e7, or 5 patiences")] = None,
    engine: Annotated[Literal["auto", "scan", "block", "leap"], choice("Leap is far the fastest.")] = "auto",
    csv: Annotated[Path | None, option("FILE", "Write a row a run.")] = None,
    reconstructed: Annotated[bool, flag("--reconstructed", "Run what we infer the authors ran.")] = False,
    plot: Annotated[Path | None, figure("Draw our means against the print")] = None,
    resample: Annotated[int | None, option("R", "Run along a walk that redraws R attributes a step.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A results folder, to resume from.")] = None,
) -> None:
    """Reproduce Table 1 of Nevo and El-Yaniv, beside the printed values.

    Example: mlw table1 --seeds 100 --csv runs.csv
    """
    check_writable("--csv", csv)
    if csv and plot and csv.resolve() == plot.resolve():
        raise ValueError(f"--csv and --plot both name {plot}: give each its own file")

    from mlw_jax.reports.table1 import grid, layout
    from mlw_jax.sweeps.plan import Plan
    from mlw_jax.sweeps.running import Sweep

    plan = Plan(grid(seeds, patience, max_trials, engine, reconstructed=reconstructed, resample=resample))
    work = Sweep(plan, out)
    work.take_stock()
    work.run()
    runs = work.frame()
    # Each output is tried even if an earlier one fails, as when the reader of stdout has gone.
    with contextlib.ExitStack() as outputs:
        if plot:
            outputs.callback(_plot, runs, reconstructed, plot)
        if csv:
            outputs.callback(runs.to_csv, csv, index=False)
        print(layout(runs, reconstructed), flush=True)


def _plot(runs: "pd.DataFrame", reconstructed: bool, path: Path) -> None:
    from mlw_jax.reports import table1_figure

    save_figure(table1_figure.draw(runs, reconstructed), path)
