"""The `mlw` command. Commands import what they need when they run, so that help is quick."""

import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from mlw_jax import __version__
from mlw_jax.cli.console import stderr
from mlw_jax.cli.table1 import table1

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.command()(table1)


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Exact, fast simulation of online learners of decision lists."""
    if version or context.invoked_subcommand is None:
        typer.echo(f"mlw-jax {__version__}" if version else context.get_help())
        raise typer.Exit


def main() -> NoReturn:
    signal.signal(signal.SIGINT, _stop_at_once)
    try:
        sys.exit(app(prog_name="mlw", standalone_mode=False))
    except (ValueError, TypeError, OSError) as error:
        _fail(str(error))
    except Exception as error:
        if not hasattr(
            error, "format_message"
        ):  # typer's usage errors have no class that all its versions export
            raise
        _fail(error.format_message())


def _fail(message: str) -> NoReturn:
    print("mlw: error:", *message.split(), file=sys.stderr)
    sys.exit(2)


def _stop_at_once(*_: object) -> NoReturn:
    """A KeyboardInterrupt can be lost in one of JAX's callbacks, and a normal exit waits for the device."""
    stderr.show_cursor()
    os.write(2, b"\nmlw: interrupted\n")
    os._exit(130)
