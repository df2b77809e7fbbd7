"""A progress bar for a terminal or a notebook. A log or a pipe gets nothing."""

import contextlib
import html
import sys
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

Advance = Callable[[int], None]

_SECONDS_BETWEEN_UPDATES = 0.5


@contextlib.contextmanager
def bar(title: str, total: int, done: int = 0, wanted: bool = True) -> Iterator[Advance]:
    """Gives the function that advances the bar. The bar goes away at the end."""
    console = Console(stderr=True)
    if wanted and console.is_jupyter:
        yield from _in_notebook(title, total, done)
    elif wanted and sys.stderr is not None and sys.stderr.isatty():
        columns = title, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        with Progress(
            *columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4
        ) as shown:
            task = shown.add_task(title, total=total, completed=done)
            yield lambda steps: shown.advance(task, steps)
    else:
        yield lambda steps: None


def _in_notebook(title: str, total: int, done: int) -> Iterator[Advance]:
    """Plain HTML, since Rich's own bar would need ipywidgets."""
    from IPython.display import display

    updated = time.monotonic()

    def picture() -> dict[str, str]:
        meter = f'<progress value="{done}" max="{total}"></progress>'
        return {"text/html": f"{html.escape(title)} {meter} {done:,}/{total:,}", "text/plain": ""}

    def advance(steps: int) -> None:
        nonlocal done, updated
        done += steps
        if time.monotonic() > updated + _SECONDS_BETWEEN_UPDATES:
            handle.update(picture(), raw=True)
            updated = time.monotonic()

    handle = display(picture(), raw=True, display_id=True)
    try:
        yield advance
    finally:
        handle.update({"text/plain": ""}, raw=True)
