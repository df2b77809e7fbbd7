"""`mlw table1`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mlw_jax.cli.console import check_writable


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
) -> None:
    """Reproduce Table 1 of Nevo and El-Yaniv, beside the printed values.

    Example: mlw table1 --seeds 100 --csv runs.csv
    """
    check_writable("--csv", csv)

    from mlw_jax.sweeps import table1 as table
    from mlw_jax.sweeps.plan import Plan
    from mlw_jax.sweeps.running import Sweep

    work = Sweep(Plan(table.grid(seeds, patience, max_trials, engine)))
    work.run()
    runs = work.frame()
    try:
        print(table.layout(runs), flush=True)
    finally:  # the file is written even if the reader of stdout has gone
        if csv:
            runs.to_csv(csv, index=False)
