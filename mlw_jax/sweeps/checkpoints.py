"""Runs in progress, kept in a results folder so that a later sweep goes on with them.

A checkpoint is only a short cut. One that is damaged, or that other code or settings made, is passed over.
"""

import hashlib
import io
import json
import time
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pyarrow as pa

from mlw_jax import files
from mlw_jax.engines import Leaves, Resuming, Tickets
from mlw_jax.sweeps import behaviours, results
from mlw_jax.sweeps.plan import Plan

FORMAT_VERSION = 1

_MOST_SECONDS = 60


class Pause:
    """The time between two saves. It grows with the work, of which at most an eighth is at risk."""

    def __init__(self) -> None:
        self._began = self._last = time.monotonic()

    def is_over(self) -> bool:
        now = time.monotonic()
        if over := now - self._last >= min((now - self._began) / 8, _MOST_SECONDS):
            self._last = now
        return over


class Checkpoints:
    """A file a run, which is named after the run's identity."""

    def __init__(
        self, folder: Path, plan: Plan, machine: dict[str, Any], records: list[behaviours.Record]
    ) -> None:
        self.folder, self.plan, self.records, self._pause = folder, plan, records, Pause()
        keeps = {name: value for name, value in plan.grid.asked.items() if name != "measures"}
        made_by = [FORMAT_VERSION, machine["versions"], machine["device"], jax.config.read("jax_enable_x64")]
        self._setting = [*made_by, keeps]
        self._unwritten: dict[int, Leaves] = {}
        self._paths: dict[int, Path] = {}
        self._sound: set[int] = set()
        for path in sorted(folder.glob("_checkpoint-*.npz")):
            if found := _read(path):
                rows = pa.Table.from_pylist([json.loads(found[0])])
                if (ticket := int(plan.grid.tickets(rows, measured=False)[0])) >= 0 and plan.wanted[ticket]:
                    self._paths[ticket] = path
        self.forget([ticket for ticket in self._paths if not plan.missing[ticket]])

    def earlier(self, tickets: Iterable[Tickets]) -> dict[int, Leaves]:
        """The lanes of those among the tickets that have a sound checkpoint."""
        found: dict[int, Leaves] = {}
        for some in tickets if self._paths else ():
            for ticket in some[np.isin(some, list(self._paths))].tolist():
                if (kept := _read(self._paths[ticket])) and kept[1] == self._about(ticket)["setting"]:
                    found[ticket] = kept[2]
        self._sound |= found.keys()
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
            about, buffer = self._about(ticket), io.BytesIO()
            np.savez(buffer, *leaves, **about)
            name = f"_checkpoint-{hashlib.sha256(about['row'].encode()).hexdigest()[:32]}.npz"
            files.write_whole(self._paths.setdefault(ticket, self.folder / name), buffer.getvalue())
            self._sound.add(ticket)

    def count(self) -> int:
        """Those from which this sweep can go on."""
        return len(self._sound & self._paths.keys())

    def forget(self, tickets: Any) -> None:
        """Once their rows are stored."""
        known = np.array([*self._paths, *self._unwritten], int)
        for ticket in np.intersect1d(known, tickets).tolist():
            self._unwritten.pop(ticket, None)
            if path := self._paths.pop(ticket, None):
                path.unlink(missing_ok=True)

    def _about(self, ticket: int) -> dict[str, Any]:
        rows = self.plan.grid.rows(pa.table({"ticket": [ticket]}))
        [row] = rows.select(sorted(results.identity(rows.column_names))).to_pylist()
        classes = [record for record in behaviours.of_rows(self.records, rows) if record.role != "measure"]
        row = {name: cell for name, cell in row.items() if cell is not None}
        return {"row": json.dumps(row), "setting": json.dumps([self._setting, classes])}


def _read(path: Path) -> tuple[str, str, Leaves] | None:
    """The row, the setting and the leaves. The archive's checksums find damage, as an error of any kind."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            leaves = [arrays[f"arr_{i}"] for i in range(len(arrays) - 2)]
            return arrays["row"].item(), arrays["setting"].item(), leaves
    except (OSError, MemoryError):  # the cause may pass, or another process has finished the run
        return None
    except Exception:
        warnings.warn(f"{path} is damaged, so its run starts again", RuntimeWarning, stacklevel=2)
        path.unlink(missing_ok=True)
        return None
