"""A results folder: a manifest, and Parquet parts that are each named after the digest of their bytes."""

import contextlib
import hashlib
import json
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mlw_jax import migrations
from mlw_jax.io import files
from mlw_jax.sweeps import results

Json = dict[str, Any]
"""A manifest, a header of a part, or a piece of either."""

FORMAT, FORMAT_VERSION = "mlw-jax results", 1
MANIFEST = "_manifest.json"  # readers of Parquet folders pass over names that start with _ or .
ROWS_AT_ONCE = 50_000

_HEADER: Json = {"format": FORMAT, "format_version": FORMAT_VERSION}
_PART = re.compile(r"part-[0-9a-f]{32}.*\.parquet")  # a file manager may add " (1)" to a copy


class Store:
    """Processes may share a folder, since a file appears whole or not at all and a part never changes."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise TypeError(f"a results folder must be given as a path, not {folder!r}")
        self.path = Path(folder).expanduser()
        if self.path.is_file():
            raise ValueError(f"{self.path} is a file, not a results folder")
        names = [name for name in self._names() if not name.startswith(".") and name != "lost+found"]
        self.exists = bool(names)
        self.headers: dict[str, Json] = {}  # of the parts that have been read, by their names
        self._contested: set[tuple[str, ...]] = set()  # the behaviours that have several digests
        if MANIFEST in names:
            self._manifest()
        elif names and not any(map(_PART.search, names)):
            raise ValueError(f"{self.path} is not a results folder: it has {names[0]} and no {MANIFEST}")

    def behaviours(self) -> set[tuple[str, ...]]:
        """Those of the parts that have been read."""
        return {tuple(one) for header in self.headers.values() for one in header.get("behaviours", ())}

    def record(self, sweep: Json) -> None:
        """Add a sweep to the manifest. Processes that start together may overwrite one another's entries."""
        self.path.mkdir(parents=True, exist_ok=True)
        manifest = self._manifest()
        if sweep not in manifest["sweeps"]:
            manifest["sweeps"].append(sweep)
            files.write_whole(self.path / MANIFEST, json.dumps(manifest, indent=1).encode())

    def add(self, rows: pa.Table, machine: Json, behaviours: Sequence[Sequence[str]] = ()) -> None:
        sink = pa.BufferOutputStream()
        about = {"mlw_jax": json.dumps(_HEADER | machine | {"behaviours": behaviours})}
        pq.write_table(rows.replace_schema_metadata(about), sink, compression="zstd")
        data = sink.getvalue().to_pybytes()
        files.write_whole(self.path / f"part-{_digest(data)}.parquet", data)

    def tables(
        self, set_aside: bool = False, only: Callable[[Json], bool] = lambda header: True
    ) -> Iterator[pa.Table]:
        """The sound rows, some at a time, of the parts whose headers pass `only`.

        `set_aside` renames damaged parts, so that no reader meets them.
        """
        batch: list[pa.Table] = []
        rows = 0
        for name in filter(_PART.fullmatch, self._names()):
            with contextlib.suppress(FileNotFoundError):  # another process has set it aside
                table = self._read(self.path / name, set_aside)
                if table is not None and only(self.headers[name]):
                    batch.append(table)
                    rows += len(table)
            if rows >= ROWS_AT_ONCE:
                yield results.concatenate(batch)
                batch, rows = [], 0
        if batch:
            yield results.concatenate(batch)

    def tables_by_version(self) -> list[pa.Table]:
        """All sound rows. Where two versions of a user's code made them, a column tells them apart."""
        tables = list(self.tables())
        kinds = Counter(record[:-1] for record in self.behaviours())
        self._contested = {kind for kind, digests in kinds.items() if digests > 1}
        return list(self.tables()) if self._contested else tables

    def specs(self) -> list[Json]:
        """That of each sweep that has written here, as `Grid.spec` gives it."""
        return list(map(migrations.spec, self._stored_specs()))

    def _stored_specs(self) -> list[Json]:
        return [sweep["spec"] for sweep in self._manifest()["sweeps"]]

    def _names(self) -> list[str]:
        return sorted(os.listdir(self.path)) if self.path.exists() else []

    def _read(self, part: Path, set_aside: bool) -> pa.Table | None:
        data = part.read_bytes()
        if not part.name.startswith(f"part-{_digest(data)}"):
            _report_damage(part, set_aside)
            return None
        table = pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
        header = json.loads((table.schema.metadata or {}).get(b"mlw_jax", "null"))
        _check_header(part, header)
        self.headers[part.name] = header
        table = migrations.rows(table, header, self._stored_specs)
        return self._with_versions(table, header.get("behaviours", ()))

    def _with_versions(self, table: pa.Table, behaviours: Sequence[Sequence[str]]) -> pa.Table:
        columns: dict[str, pa.ChunkedArray] = {}
        for *kind, digest in behaviours:
            if tuple(kind) in self._contested:
                role, name = kind[:2]
                is_own = pc.equal(table[role], name) if role in table.column_names else [True] * len(table)
                columns[role] = pc.if_else(is_own, digest, columns.get(role, pa.scalar(None, pa.string())))
        for role, digests in columns.items():
            table = table.append_column(f"{role}_code", digests)
        return table

    def _manifest(self) -> Json:
        path = self.path / MANIFEST
        if not path.exists():
            return _HEADER | {"sweeps": []}
        try:
            manifest = files.parse_shallow(json.loads, path.read_bytes())
        except ValueError as error:
            raise _damaged(path, error) from None
        _check_header(path, manifest)
        sweeps = manifest.setdefault("sweeps", [])
        if not isinstance(sweeps, list):
            raise _damaged(path, f"its sweeps must be a list, not {json.dumps(sweeps):.40}")
        for number, sweep in enumerate(sweeps, 1):
            if not _lists_environments(sweep):
                raise _damaged(path, f"its sweep {number} has no spec with a list of environments")
        return manifest


def _report_damage(part: Path, set_aside: bool) -> None:
    if set_aside:
        part.replace(part.with_name(f"_{part.name}.damaged"))
    remedy = "it is set aside, and its runs count as missing" if set_aside else "sweeping again mends it"
    warnings.warn(f"{part} is damaged: {remedy}", RuntimeWarning, stacklevel=3)


def _lists_environments(sweep: object) -> bool:
    match sweep:
        case {"spec": {"environments": [*environments]}}:
            return all(isinstance(one, dict) for one in environments)
    return False


def _damaged(manifest: Path, cause: object) -> ValueError:
    return ValueError(f"{manifest} is damaged ({cause}): delete it, and the parts still serve")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _check_header(path: Path, header: object) -> None:
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ValueError(f"{path.parent} is not a results folder: mlw-jax did not write its {path.name}")
    version = header.get("format_version")
    if version != FORMAT_VERSION:
        known = f"this mlw-jax reads {FORMAT_VERSION}"
        raise ValueError(f"{path} has format version {version}, and {known}: upgrade it")
