"""`mlw sweep`."""

import contextlib
import re
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated

import typer

from mlw_jax.cli import imports
from mlw_jax.cli.console import say
from mlw_jax.cli.options import Imports, flag, option

if TYPE_CHECKING:
    from distributed import Client


def sweep(
    spec: Annotated[Path, typer.Argument(metavar="SPEC.toml", help="The sweep file.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The results folder, new or not.")] = None,
    shard: Annotated[str | None, option("I/K", "Take every K-th run. I goes from 0 to K - 1.")] = None,
    scheduler: Annotated[str | None, option("ADDRESS", "Run on the workers of this Dask scheduler.")] = None,
    memory: Annotated[float | None, option("GB", "The budget for batches.", "half of the device's")] = None,
    dry_run: Annotated[bool, flag("--dry-run", "Only print the runs, programs and memory.")] = False,
    modules: Imports = None,
) -> None:
    """Compute the runs of a sweep file that a results folder lacks.

    Example: mlw sweep alphas.toml --out results
    """
    if out is None and not dry_run:
        raise ValueError("--out is missing: name a folder for the results")
    part = None if shard is None else _shard(shard)

    from mlw_jax.sweeps.dry_run import describe
    from mlw_jax.sweeps.plan import Plan
    from mlw_jax.sweeps.running import Sweep
    from mlw_jax.sweeps.spec import read_grid

    imported = imports.load(modules)
    plan = Plan(read_grid(spec), part)
    with _client(scheduler, imported) as client:
        work = Sweep(plan, out, client, memory)
        work.take_stock(set_aside=not dry_run)
        if dry_run:
            print(describe(plan, work.memory))
            return
        total, missing = plan.wanted.sum(), plan.missing.sum()
        work.run()
    owner = "this sweep" if part is None else f"shard {shard}"
    print(f"Runs of {owner} in {out}: {missing:,} computed, {total - missing:,} already there.")
    censored = work.totals["censored"]
    if censored:
        print(f"Censored: {censored:,} of those computed reached max_trials before their patience.")


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or int(match[1]) >= int(match[2]):
        raise ValueError(f"--shard must be I/K with I from 0 to K - 1, such as 0/4 or 3/4, not {text!r}")
    return int(match[1]), int(match[2])


def _client(
    address: str | None, modules: list[ModuleType]
) -> contextlib.AbstractContextManager["Client | None"]:
    if address is None:
        return contextlib.nullcontext()
    from mlw_jax.sweeps.cluster import connect, share

    client = connect(address)
    share(client, modules)
    if not client.nthreads():
        say(f"waiting for a worker to join {address}")
    return client
