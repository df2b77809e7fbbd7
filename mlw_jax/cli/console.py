"""Progress goes to stderr, so that stdout holds only the result."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

stderr = Console(stderr=True)


@contextlib.contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    """A bar, and the function that advances it. A log or a pipe gets one line at the end instead."""
    with Progress(
        title, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=stderr, refresh_per_second=4
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda: bar.advance(task)
