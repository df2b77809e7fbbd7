"""A line that shows long work to be alive, in a terminal or a notebook. A log or a pipe gets nothing."""

import contextlib
import html
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

_SECONDS_BETWEEN_UPDATES = 0.25


class Activity(NamedTuple):
    """What the host and the devices are doing, and the counts of some runs so far."""

    compiling: bool = False
    running: bool = False
    mistakes: float = 0
    trials: float = 0

    def plus(self, mistakes: float, trials: float) -> "Activity":
        return self._replace(mistakes=self.mistakes + mistakes, trials=self.trials + trials)

    def counts(self) -> str:
        trials = f"{self.trials:,.0f}" if self.trials < 1e9 else f"{self.trials:.3g}"
        return f"{self.mistakes:,.0f} mistakes in {trials} trials"

    def __str__(self) -> str:
        doing = " and ".join(["compiling"] * self.compiling + ["running"] * self.running)
        return ", ".join(filter(None, [doing, self.counts() if self.trials else ""]))


Show = Callable[[int, Activity], None]
"""It takes the steps that are done, and what is going on."""


class _Display(Protocol):
    def update(self, done: int, text: str) -> None: ...

    def close(self) -> None: ...


@contextlib.contextmanager
def shown(title: str, total: int | None = None, wanted: bool = True) -> Iterator[Show]:
    """The line goes away at the end. Without a `total`, it appears once the work compiles or has lasted."""
    line: _Display | None = None
    due, compiling = 0 if total else time.monotonic() + _SECONDS_BETWEEN_UPDATES, False

    def show(done: int, activity: Activity) -> None:
        nonlocal line, due, compiling
        if wanted and (time.monotonic() >= due or activity.compiling > compiling):
            line = line or _open(title, total)
            if line:
                line.update(done, f"{done:,}/{total:,} {activity}" if total else str(activity))
            due, compiling = time.monotonic() + _SECONDS_BETWEEN_UPDATES, activity.compiling

    try:
        yield show
    finally:
        if line:
            line.close()


_ACCOUNTS: list[Callable[[], str]] = []


@contextlib.contextmanager
def accounting(what_is_kept: Callable[[], str]) -> Iterator[None]:
    """An interrupt of the work inside gets a note that says what was kept."""
    _ACCOUNTS.append(what_is_kept)
    try:
        yield
    except (KeyboardInterrupt, SystemExit) as interrupt:
        interrupt.add_note(what_is_kept())
        raise
    finally:
        _ACCOUNTS.remove(what_is_kept)


def accounts() -> list[str]:
    """Those notes as they now stand, for an exit that cannot wait for the interrupt to arrive."""
    return [what_is_kept() for what_is_kept in list(_ACCOUNTS)]


def _open(title: str, total: int | None) -> _Display | None:
    console = Console(stderr=True)
    if console.is_jupyter:
        return _InNotebook(title, total)
    return _InTerminal(title, total, console) if sys.stderr and sys.stderr.isatty() else None


class _InTerminal:
    def __init__(self, title: str, total: int | None, console: Console) -> None:
        columns = title, BarColumn(bar_width=12), TimeElapsedColumn(), TextColumn("{task.description}")
        self._bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
        self._task = self._bar.add_task("", total=total)

    def update(self, done: int, text: str) -> None:
        self._bar.update(self._task, completed=done, description=text)
        self._bar.start()

    def close(self) -> None:
        self._bar.stop()


class _InNotebook:
    """Plain HTML, since Rich's own bar would need ipywidgets."""

    def __init__(self, title: str, total: int | None) -> None:
        from IPython.display import display

        self._title, self._total = html.escape(title), total
        self._handle = display({"text/plain": ""}, raw=True, display_id=True)

    def update(self, done: int, text: str) -> None:
        meter = f'<progress value="{done}" max="{self._total}">' if self._total else "<progress>"
        line = f"{self._title} {meter}</progress> {text}"
        self._handle.update({"text/html": line, "text/plain": ""}, raw=True)

    def close(self) -> None:
        self._handle.update({"text/plain": ""}, raw=True)
