"""`mlw table1`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from mlw_jax.cli.console import progress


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
    """Reproduce Table 1 of Nevo and El-Yaniv, beside the printed values."""
    if csv and not (csv.parent.is_dir() and os.access(csv if csv.exists() else csv.parent, os.W_OK)):
        raise ValueError(f"--csv cannot write to {csv}: its folder is missing or read-only")

    from mlw_jax.sweeps import table1 as table
    from mlw_jax.sweeps.results import results

    jobs = table.jobs(seeds, patience, max_trials)
    with progress("Table 1", len(jobs)) as advance:
        runs = results(jobs, engine, advance)
    try:
        print(table.layout(runs), flush=True)
    finally:  # the file is written even if the reader of stdout has gone
        if csv:
            runs.to_csv(csv, index=False)
