"""Runs in progress, kept in a results folder so that a later sweep goes on with them.

A checkpoint is only a short cut. One that other code, other settings or a later release made is left alone.
"""

import contextlib
import hashlib
import io
import json
import time
import warnings
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import pyarrow as pa

from mlw_jax.engines.runtime.programs import Leaves
from mlw_jax.engines.runtime.resuming import Resuming
from mlw_jax.engines.runtime.tasks import Tickets
from mlw_jax.io import files
from mlw_jax.sweeps import behaviours, results
from mlw_jax.sweeps.parameters import filled
from mlw_jax.sweeps.plan import Plan
from mlw_jax.sweeps.store import Json

FORMAT_VERSION = 1

_MOST_SECONDS = 60


class Pause:
    """The time between two saves. It grows with the work, of which at most an eighth is at risk."""

    def __init__(self) -> None:
        self._began = self._last = time.monotonic()

    def is_over(self) -> bool:
        now = time.monotonic()
        if now - self._last < min((now - self._began) / 8, _MOST_SECONDS):
            return False
        self._last = now
        return True


class Checkpoints:
    """A file for each run and setting, which is named after them."""

    def __init__(self, folder: Path, plan: Plan, machine: Json, records: list[behaviours.Record]) -> None:
        self.folder, self.plan, self.records = folder, plan, records
        self._pause = Pause()
        self._keeps = {name: value for name, value in plan.grid.asked.items() if name != "measures"}
        made_by = [FORMAT_VERSION, machine["versions"], machine["device"], jax.config.read("jax_enable_x64")]
        self._setting = [*made_by, self._keeps]
        self._unwritten: dict[int, Leaves] = {}
        self._paths: dict[int, Path] = {}  # of those from which this sweep can go on
        self._outdated: dict[int, list[Path]] = {}  # of others, which go when the run's row is stored
        for path in sorted(folder.glob("_checkpoint-*.npz")):
            found = _read(path)
            if found:
                self._take_note(path, found)
        self.forget([ticket for ticket in [*self._paths, *self._outdated] if not plan.missing[ticket]])

    def earlier(self, tickets: Iterable[Tickets]) -> dict[int, Leaves]:
        """The lanes of those among the tickets that have a sound checkpoint."""
        found: dict[int, Leaves] = {}
        for some in tickets if self._paths else ():
            for ticket in some[np.isin(some, list(self._paths))].tolist():
                kept = _read(self._paths[ticket])
                if kept:
                    found[ticket] = kept.leaves
        return found

    def resuming(self, tickets: Iterable[Tickets]) -> Resuming:
        return Resuming(self.earlier(tickets), self.keep)

    def keep(self, lanes: dict[int, Leaves]) -> None:
        self._unwritten |= {ticket: leaves for ticket, leaves in lanes.items() if self.plan.missing[ticket]}
        if self._pause.is_over():
            self.write()

    def write(self) -> None:
        while self._unwritten:
            ticket, leaves = self._unwritten.popitem()
            about = self._about(ticket)
            buffer = io.BytesIO()
            np.savez(buffer, *leaves, **about)
            if ticket not in self._paths:
                self._paths[ticket] = self._free_path(about)
            files.write_whole(self._paths[ticket], buffer.getvalue())

    def count(self) -> int:
        """Those from which this sweep can go on."""
        return len(self._paths)

    def forget(self, tickets: Tickets | list[int]) -> None:
        """Once their rows are stored."""
        known = np.array([*self._paths, *self._outdated, *self._unwritten], int)
        for ticket in np.intersect1d(known, tickets).tolist():
            self._unwritten.pop(ticket, None)
            for path in filter(None, [self._paths.pop(ticket, None), *self._outdated.pop(ticket, [])]):
                path.unlink(missing_ok=True)

    def _take_note(self, path: Path, found: "_Kept") -> None:
        rows = pa.Table.from_pylist([json.loads(found.row)])
        ticket = int(self.plan.grid.tickets(rows, measured=False)[0])
        if ticket < 0 or not self.plan.wanted[ticket]:
            return
        (*_, keeps), _ = json.loads(found.setting)
        if found.setting == self._about(ticket)["setting"] and ticket not in self._paths:
            self._paths[ticket] = path
        elif all(self._keeps.get(name) == value for name, value in keeps.items() if value):
            self._outdated.setdefault(ticket, []).append(path)

    def _free_path(self, about: dict[str, str]) -> Path:
        """A file of that name is another writer's for the same run, or else one that is not understood."""
        name = "".join(about.values())
        while True:
            name = hashlib.sha256(name.encode()).hexdigest()[:32]
            path = self.folder / f"_checkpoint-{name}.npz"
            if _read(path) or not path.exists():
                return path

    def _about(self, ticket: int) -> dict[str, Any]:
        rows = self.plan.grid.rows(pa.table({"ticket": [ticket]}))
        [row] = rows.select(sorted(results.identity(rows.column_names))).to_pylist()
        classes = [record for record in behaviours.of_rows(self.records, rows) if record.role != "measure"]
        return {"row": json.dumps(filled(row)), "setting": json.dumps([self._setting, classes])}


class _Kept(NamedTuple):
    row: str
    setting: str
    leaves: Leaves


def _read(path: Path) -> _Kept | None:
    """`None` unless it is whole and of this format. Its checksums find damage, as an error of any kind."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():
                raise zipfile.BadZipFile
    except (OSError, MemoryError):  # the cause may pass, or another process has finished the run
        return None
    except Exception:
        warnings.warn(f"{path} is damaged, so its run starts again", RuntimeWarning, stacklevel=2)
        with contextlib.suppress(OSError):
            path.replace(path.with_suffix(".npz.damaged"))
        return None
    # A sound archive that cannot be read in this way has a later format.
    with contextlib.suppress(Exception), np.load(path, allow_pickle=False) as arrays:
        leaves = [arrays[f"arr_{i}"] for i in range(len(arrays) - 2)]
        kept = _Kept(arrays["row"].item(), arrays["setting"].item(), leaves)
        (version, *_), _ = json.loads(kept.setting)
        return kept if version == FORMAT_VERSION else None
    return None
