"""`mlw bench`."""

from typing import Annotated

import typer

from mlw_jax.cli.console import stderr
from mlw_jax.cli.options import flag, listed, option

_PARTS = (
    "Some of checks, table1, reuse, cores, lanes, rates, programs, block, wide, long, problems, insight, "
    "rollout, help and accelerator."
)


def bench(
    only: Annotated[list[str] | None, option("PARTS", _PARTS, "all")] = None,
    quick: Annotated[bool, flag("--quick", "Only the checks and the headline rows.")] = False,
) -> None:
    """Check that results are exact on this machine, then time the engines beside their targets.

    On two cores it takes about 15 minutes, and with --quick 2. The ratios to direct.c need a C compiler
    named cc.

    Example: mlw bench --quick
    """
    if quick and only:
        raise ValueError("--quick is short for --only checks,table1,reuse: give one of them")

    from mlw_jax.bench import report

    parts = report.chosen(listed(only or (report.QUICK if quick else report.PARTS)))
    lines = report.lines(parts)
    passed = True
    while True:
        with stderr.status("Measuring"):  # which would take over stdout
            line = next(lines, None)
        if line is None:
            break
        print(line, flush=True)
        passed &= not line.startswith(report.FAILED)
    if not passed:
        raise typer.Exit(1)
