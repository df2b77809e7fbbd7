"""`mlw bench`."""

from typing import Annotated

import typer

from mlw_jax.cli.console import stderr
from mlw_jax.cli.options import listed, option

_PARTS = (
    "Some of checks, table1, lanes, rates, programs, block, wide, long, problems, insight, rollout, help "
    "and accelerator."
)


def bench(only: Annotated[list[str] | None, option("PARTS", _PARTS, "all")] = None) -> None:
    """Check that results are exact on this machine, then time the engines beside their targets.

    It takes 12 to 20 minutes. The ratios to direct.c need a C compiler named cc.

    Example: mlw bench --only checks,table1
    """
    from mlw_jax.bench import report

    parts = report.chosen(listed(only or report.PARTS))
    lines, passed = report.lines(parts), True
    while True:
        with stderr.status("Measuring"):  # which would take over stdout
            line = next(lines, None)
        if line is None:
            break
        print(line, flush=True)
        passed &= not line.startswith(report.FAILED)
    if not passed:
        raise typer.Exit(1)
