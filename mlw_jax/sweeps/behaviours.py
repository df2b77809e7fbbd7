"""Digests of what users' own classes compute, so that a folder never mixes the runs of two versions of one.

A digest is that of the traced program. So it follows helpers and constants in any file, and ignores comments.
"""

import hashlib
import json
import re
import sys
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import numpy as np
import pyarrow as pa

from mlw_jax import __version__, platforms, registry
from mlw_jax.parts import NEEDS, stages_of
from mlw_jax.protocols import Corrupts, Expands, TakesReals, offers
from mlw_jax.pytrees import by_shape
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.parameters import code_of, of_part
from mlw_jax.sweeps.store import Store


class Record(NamedTuple):
    """Two digests can be compared if they agree in all the other fields."""

    role: str
    name: str
    sizes: str  # a digest of the static fields
    tracer: str
    probe: str  # JSON of the n, and the shapes and dtypes of the leaves, with which it was traced
    digest: str


def checked(grid: Grid, store: Store) -> list[Record]:
    """The records of a grid's parts, unless they contradict those of a store that has been read."""
    x64 = ", x64" * jax.config.read("jax_enable_x64")
    tracer = f"mlw-jax {__version__}, jax {jax.__version__}, {platforms.current()}{x64}"
    n = grid.environments.members[0].n
    stored, records = set(map(Record._make, store.behaviours)), set()
    for role, axis in zip(NEEDS, grid.axes, strict=False):
        parts = (part.learner if offers(part, Expands) else part for part in axis.members)
        own = list(filter(_is_users, parts))
        for part in (own[places[0]] for places in by_shape(own)):
            columns = of_part(role, part)
            kind = role, columns[role], _sizes(part, columns), tracer
            types = [(np.shape(leaf), jax.dtypes.result_type(leaf).name) for leaf in jax.tree.leaves(part)]
            earlier = {record for record in stored if record[:4] == kind}
            probes = {record.probe for record in earlier} or {json.dumps([n, types])}
            records |= {Record(*kind, probe, _digest(role, part, probe)) for probe in probes}
            if earlier - records:
                raise ValueError(
                    f"the code of the {role} {kind[1]!r} has changed since it made the runs in {store.path}, "
                    "and old and new runs would mix: give the class a new name, or use a new results folder"
                )
    for name, function in grid.asked.get("measures", {}).items():
        records.add(_checked_measure(name, function, stored, store))
    unchecked = {record[:2] for record in stored} - {record[:2] for record in stored & records}
    for role, name in unchecked & {record[:2] for record in records}:
        warnings.warn(
            f"the stored runs of the {role} {name!r} had other static fields, versions or devices, so it "
            "cannot be checked that its code is unchanged: if you have changed it, give it a new name",
            stacklevel=4,
        )
    return sorted(records)


def _checked_measure(name: str, function: Any, stored: set[Record], store: Store) -> Record:
    """A measure may be any Python, so it is known by its bytecode. Its probe is the data that it reads."""
    code, data = map(_hash, code_of(function))
    record = Record("measure", name, "", sys.implementation.cache_tag, data, code)
    earlier = [one for one in stored if one[:4] == record[:4]]
    if any(one.digest != code for one in earlier):
        raise ValueError(
            f"the measure {name!r} has changed since it made the values in {store.path}: rename it"
        )
    if any(one.probe != data for one in earlier):
        message = f"the measure {name!r} reads other data than for the values in {store.path}, which stay"
        warnings.warn(f"{message}: if that changes it, rename it", stacklevel=5)
    return record


def of_rows(records: Iterable[Record], rows: pa.Table) -> list[Record]:
    names = {role: rows[role].unique().to_pylist() for role in NEEDS}
    return [record for record in records if record.role == "measure" or record.name in names[record.role]]


def _is_users(part: Any) -> bool:
    return any(type(one) not in registry.built_in() for one in (part, *stages_of(part)))


def _sizes(part: object, columns: dict[str, Any]) -> str:
    """Without the class's own name, which is in no row. Only the columns tell one closure from another."""
    text = re.sub(rf"\b{type(part).__name__}\b", "", str(jax.tree.structure(part)))
    text, addresses = re.subn(r" at 0x\w+", "", text)
    return _hash(f"{text} {columns if addresses else list(columns)}")


def _digest(role: str, part: object, probe: str) -> str:
    def trial(part: Any, seed: Any, x: Any, y: Any) -> list[Any]:
        if role == "learner":
            return jax.tree.leaves(part.step(part.init(n, seed), x, y))
        if role == "target":
            return [part(x)]
        position, flips = part.init(seed), getattr(part, "flips", lambda _: None)
        seen = part.corrupted(position, x) if offers(part, Corrupts) else None
        return jax.tree.leaves((part.step(position), flips(position), seen))

    n, types = json.loads(probe)
    part = jax.tree.unflatten(jax.tree.structure(part), [jax.ShapeDtypeStruct(*kind) for kind in types])
    x = np.zeros(n, np.float32 if offers(part, TakesReals) else bool)
    return _hash(jax.jit(trial).lower(part, np.uint32(0), x, np.int32(0)).as_text())


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
