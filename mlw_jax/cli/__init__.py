"""The `mlw` command. Commands import what they need when they run, so that help is quick."""

import os
import signal
import sys
import threading
from typing import Annotated, NoReturn

import typer

from mlw_jax import __version__
from mlw_jax._core import progress
from mlw_jax.cli import settings
from mlw_jax.cli.bench import bench
from mlw_jax.cli.compare import compare
from mlw_jax.cli.console import say, stderr
from mlw_jax.cli.learn import learn
from mlw_jax.cli.predict import predict
from mlw_jax.cli.records import records
from mlw_jax.cli.report import report
from mlw_jax.cli.sweep import sweep
from mlw_jax.cli.table1 import table1
from mlw_jax.cli.theory import adversary, table2

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (table1, table2, sweep, report, records, adversary, learn, predict, compare, bench):
    app.command()(command)

_SECONDS_TO_SAVE = 1.5
_STOPS = {"SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2"}  # schedulers send the last two before pre-emption


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Exact, fast simulation of online learners of decision lists."""
    if version or context.invoked_subcommand is None:
        typer.echo(f"mlw-jax {__version__}" if version else context.get_help())
        raise typer.Exit


class _Stop(SystemExit):
    """A signal, on its way through the `finally` blocks that save finished runs."""


def main() -> NoReturn:
    settings.apply()
    for name in _STOPS.intersection(dir(signal)):
        signal.signal(getattr(signal, name), _stop)
    try:
        sys.exit(run(sys.argv[1:]))
    except _Stop as stop:
        _leave(*stop.args, *getattr(stop, "__notes__", ()))


def run(arguments: list[str]) -> int:
    """The exit status of a command. Bad input gets one line, and no traceback."""
    try:
        return app(arguments, prog_name="mlw", standalone_mode=False) or 0
    except OSError as error:
        message = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
    except (ValueError, TypeError, ImportError, MemoryError) as error:
        message = str(error)
    except Exception as error:
        # Typer's usage errors have no class that all its versions export.
        if not hasattr(error, "format_message"):
            raise
        message = error.format_message()
    say(f"error: {message}")
    return 2


def _stop(number: int, _: object) -> NoReturn:
    """An exception can be lost in one of JAX's callbacks, so a timer makes sure of the exit."""
    for name in _STOPS.intersection(dir(signal)):  # another must not cut the saving short
        signal.signal(getattr(signal, name), signal.SIG_IGN)
    threading.Timer(_SECONDS_TO_SAVE, lambda: _leave(number, *progress.accounts())).start()
    raise _Stop(number)


def _leave(number: int, *notes: str) -> NoReturn:
    """A normal exit would wait for the device. The notes say what was kept."""
    stderr.show_cursor()
    os.write(2, os.fsencode(f"\n{'. '.join(['mlw: interrupted', *notes])}\n"))
    os._exit(128 + number)
