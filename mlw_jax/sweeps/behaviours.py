"""Digests of what users' own code computes, so that a folder never mixes the runs of two versions of it.

A part's digest is that of its traced program. So it follows helpers and constants in any file, and ignores
comments. A measure may be any Python, so its digest is that of the code that it can reach.
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import jax
import numpy as np
import pyarrow as pa

from mlw_jax import __version__
from mlw_jax._core.arrays import Integers
from mlw_jax._core.authorship import is_built_in, is_ours
from mlw_jax._core.freshness import methods_now
from mlw_jax._core.nesting import inner_parts
from mlw_jax._core.parts import NEEDS, name_of
from mlw_jax._core.pytrees import by_shape
from mlw_jax._core.sources import digest, source_of
from mlw_jax._xla import platforms
from mlw_jax.learners.expanded import unwrapped
from mlw_jax.sweeps.axes import Axis
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.measures import Function
from mlw_jax.sweeps.parameters import Row, of_part
from mlw_jax.sweeps.store import Store

MEASURE = "measure"

_OF_A_TRIAL = ("step", "respond", "flips", "corrupted", "__call__", "schedule", "in_force")
_IN_NO_ROW = ("score", "rules_out", "quick_step")


class Record(NamedTuple):
    """Two digests can be compared if they agree in all the other fields."""

    role: str
    name: str
    sizes: str  # a digest of the static fields, and any optional method that the record is of
    tracer: str
    probe: str  # JSON of the n and the leaves' types with which a part was traced, or a measure's data
    digest: str

    def contradicts(self, other: "Record") -> bool:
        """Whether it is of another version of the same code, whatever the probes."""
        return self[:4] == other[:4] and self.digest != other.digest


class Doubt(NamedTuple):
    """Code of which no digest shows that it made the stored rows that bear its name."""

    role: str
    name: str
    places: Integers  # of its parts on their axis
    in_every_setting: bool  # the rows of other parameters are in doubt too


def checked(grid: Grid, store: Store) -> tuple[list[Record], list[Doubt]]:
    """The records of a grid's own code, unless they contradict those of a store that has been read."""
    stored = set(map(Record._make, store.behaviours()))
    n = grid.environments.members[0].n
    records: set[Record] = set()
    doubts = []
    for role, axis in grid.of_parts.items():
        shown = set()
        unshown = []
        for part, places in _kinds(role, axis, stored):
            present = of_a_part(role, part, n, stored)
            name = present[0].name
            comparable = {record[:-1] for record in present}
            earlier = {record for record in stored if record[:-1] in comparable}
            if earlier.difference(present):
                raise ValueError(changed(role, name, store))
            records.update(present)
            if earlier:
                shown.add(name)
            else:
                unshown.append(Doubt(role, name, places, not is_ours(type(part))))
        doubts += [one._replace(in_every_setting=False) if one.name in shown else one for one in unshown]
    for name, function in grid.asked.get("measures", {}).items():
        record, is_whole = of_a_measure(name, function)
        if any(map(record.contradicts, stored)):
            raise ValueError(changed(MEASURE, name, store))
        records.add(record)
        if not (is_whole and record in stored):
            doubts.append(Doubt(MEASURE, name, np.zeros(0, int), record not in stored))
    return sorted(records), doubts


def changed(role: str, name: str, store: Store) -> str:
    return (
        f"the code of the {role} {name!r} has changed since it made the runs in {store.path}, "
        "and old and new runs would mix: give it a new name, or use a new results folder"
    )


def of_a_part(role: str, part: object, n: int, stored: Iterable[Record] = ()) -> list[Record]:
    """Traced as each comparable record was, or else at this n. The first is of the methods that make a trial.

    Each other method has a record of its own, so that to add a capability changes nothing.
    """
    columns = of_part(role, part)
    name, sizes, tracer = columns[role], _sizes(part, columns), _tracer()
    types = [(np.shape(leaf), jax.dtypes.result_type(leaf).name) for leaf in jax.tree.leaves(part)]
    probes = {record.probe for record in stored if record[:4] == (role, name, sizes, tracer)}
    records = []
    for probe in probes or [json.dumps([n, types])]:
        width, types = json.loads(probe)
        leaves = [jax.ShapeDtypeStruct(*kind) for kind in types]
        stand_in = jax.tree.unflatten(jax.tree.structure(part), leaves)
        methods = methods_now(stand_in, role, width)
        records.append(Record(role, name, sizes, tracer, probe, digest(*map(methods.get, _OF_A_TRIAL))))
        for method in methods.keys() - {*_OF_A_TRIAL, *_IN_NO_ROW}:
            records.append(Record(role, name, f"{sizes} {method}", tracer, probe, methods[method]))
    return records


def of_a_measure(name: str, function: Function) -> tuple[Record, bool]:
    """And whether the record covers all that the function reads."""
    source = source_of(function)
    tracer = f"{_tracer()}, {sys.implementation.cache_tag}"
    return Record(MEASURE, name, "", tracer, source.data, source.code), source.is_whole


def of_rows(records: Iterable[Record], rows: pa.Table) -> list[Record]:
    names = {role: rows[role].unique().to_pylist() for role in NEEDS}
    return [record for record in records if record.role == MEASURE or record.name in names[record.role]]


def _kinds(role: str, axis: Axis[object], stored: set[Record]) -> Iterator[tuple[object, Integers]]:
    """One part of each shape that is a user's, or whose stored runs a user's made, and the places of all."""
    theirs = {record[:3] for record in stored}
    parts = list(map(unwrapped, axis.members))
    for places in by_shape(parts):
        part = parts[places[0]]
        columns = of_part(role, part)
        if not is_built_in(part) or (role, columns[role], _sizes(part, columns)) in theirs:
            yield part, places


def _tracer() -> str:
    settings = {"jax_enable_x64": False, "jax_threefry_partitionable": True}
    unusual = [name for name, usual in settings.items() if jax.config.values.get(name, usual) != usual]
    return ", ".join([f"mlw-jax {__version__}", f"jax {jax.__version__}", platforms.current(), *unusual])


def _sizes(part: object, columns: Row) -> str:
    """Without the class's own name, which is in no row. Only the columns tell one closure from another."""
    text = re.sub(rf"\b{type(part).__name__}\b", "", str(jax.tree.structure(part)))
    text, addresses = re.subn(r" at 0x\w+", "", text)
    closures = [cell for cell in columns.values() if addresses and isinstance(cell, str)]
    return digest(text, list(columns), closures, *_names_within(part))


def _names_within(part: object) -> list[str]:
    return [name for one in inner_parts(part).values() for name in (name_of(one), *_names_within(one))]
