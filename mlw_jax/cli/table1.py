"""`mlw table1`."""

import contextlib
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from mlw_jax.cli.console import check_figure, check_writable, save_figure


def table1(
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs in each of the 36 cells.")] = 10,
    patience: Annotated[
        float, typer.Option(metavar="N", help="Clean trials in a row that end a run, such as 1e7.")
    ] = 10_000_000,
    max_trials: Annotated[
        float | None,
        typer.Option(
            metavar="N",
            help="Trials after which a run is censored.",
            show_default="5e7, or 5 times the patience if more",
        ),
    ] = None,
    engine: Annotated[
        Literal["auto", "scan", "block", "leap"],
        typer.Option(case_sensitive=False, help="Scan and block play every trial, and take far longer."),
    ] = "auto",
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, writable=True, help="Write a row a run.")
    ] = None,
    reconstructed: Annotated[
        bool,
        typer.Option(
            "--reconstructed", help="Run what we infer that the authors ran, not what the paper states."
        ),
    ] = False,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", dir_okay=False, help="Draw our means against the print: .png, .pdf or .svg."
        ),
    ] = None,
) -> None:
    """Reproduce Table 1 of Nevo and El-Yaniv, beside the printed values.

    Example: mlw table1 --seeds 100 --csv runs.csv
    """
    check_writable("--csv", csv)
    check_figure(plot)
    if csv and plot and csv.resolve() == plot.resolve():
        raise ValueError(f"--csv and --plot both name {plot}: give each its own file")

    from mlw_jax.reports.table1 import layout
    from mlw_jax.sweeps.plan import Plan
    from mlw_jax.sweeps.running import Sweep
    from mlw_jax.sweeps.table1 import grid

    work = Sweep(Plan(grid(seeds, patience, max_trials, engine, reconstructed=reconstructed)))
    work.run()
    runs = work.frame()
    # Each output is tried even if an earlier one fails, as when the reader of stdout has gone.
    with contextlib.ExitStack() as outputs:
        if plot:
            outputs.callback(_plot, runs, reconstructed, plot)
        if csv:
            outputs.callback(runs.to_csv, csv, index=False)
        print(layout(runs, reconstructed), flush=True)


def _plot(runs: Any, reconstructed: bool, path: Path) -> None:
    from mlw_jax.reports import table1_figure

    save_figure(table1_figure.draw(runs, reconstructed), path)
