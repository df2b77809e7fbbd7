"""The runs that a folder's manifest asks for, as products of axes that are never written out."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlw_jax import registry
from mlw_jax._core.arrays import Integers
from mlw_jax._core.pytrees import added_defaults
from mlw_jax.learners.depths import OF_TARGET, depth_needed
from mlw_jax.sweeps import results
from mlw_jax.sweeps.measures import MEASURES
from mlw_jax.sweeps.store import Json
from mlw_jax.targets import parse_target

ROLES = ("learner", "environment", "target", "horizon")

Key = tuple[object, ...]
Member = dict[str, object]
Items = tuple[tuple[str, object], ...]


class Box(NamedTuple):
    """Every combination of some `members` of each axis and some `seeds`, which are a count or a list."""

    members: tuple[tuple[int, ...], ...]
    seeds: int | tuple[int, ...]
    engine: str
    measure: tuple[str, ...] = ()
    """The columns that its runs must have. The last tells whether they do."""
    versions: tuple[int, ...] = ()
    """The behaviour versions of the runs that count, if not all do."""

    @property
    def seed_count(self) -> int:
        return self.seeds if isinstance(self.seeds, int) else len(self.seeds)

    def with_seeds_among(self, seeds: int | Sequence[int]) -> "Box":
        if isinstance(self.seeds, int) and isinstance(seeds, int):
            return self._replace(seeds=min(self.seeds, seeds))
        one, other = (range(some) if isinstance(some, int) else set(some) for some in (self.seeds, seeds))
        fewer, more = sorted((one, other), key=len)
        return self._replace(seeds=tuple(sorted(seed for seed in fewer if seed in more)))

    def overlap(self, other: "Box") -> "Box | None":
        """A run that is missing from both lacks what both ask for."""
        if (self.engine, self.versions) != (other.engine, other.versions):
            return None
        pairs = zip(self.members, other.members, strict=True)
        members = tuple(tuple(sorted(set(ours).intersection(theirs))) for ours, theirs in pairs)
        box = self.with_seeds_among(other.seeds)
        box = box._replace(members=members, measure=min(self.measure, other.measure))
        return box if all(members) and box.seed_count else None


class Planned(NamedTuple):
    """The `axes` have a row for each learner, environment, target and horizon of any sweep."""

    axes: list[pd.DataFrame]
    boxes: list[Box]

    @staticmethod
    def of(specs: Sequence[Json], columns: Iterable[str]) -> "Planned":
        """`columns` are those of the stored runs."""
        known: list[dict[Items, int]] = [{} for _ in ROLES]
        boxes = []
        for spec in filter(_is_whole, specs):
            seeds = spec["seeds"] if isinstance(spec["seeds"], int) else tuple(spec["seeds"])
            for product in _products(spec):
                members = tuple(map(_numbers, product, known))
                for engine in spec["engine"]:
                    boxes += [Box(members, seeds, engine, measure) for measure in _measures(spec)]
        axes = [_axis(role, members, columns) for role, members in zip(ROLES, known, strict=True)]
        return Planned(axes, list(dict.fromkeys(boxes)))

    def widened(self, runs: pd.DataFrame) -> pd.DataFrame:
        """With a column for each parameter that only missing runs have."""
        lacking = [column for axis in self.axes for column in axis.columns if column not in runs]
        if not lacking:
            return runs
        runs = results.with_defaults(runs.assign(**dict.fromkeys(lacking, np.nan)))
        runs.attrs[results.PARAMETERS] = [*runs.attrs[results.PARAMETERS], *lacking]
        return runs


def matched(table: pd.DataFrame, axis: pd.DataFrame, role: str) -> tuple[Integers, Integers]:
    """For each row of a table, and of an axis, the first member that agrees in the columns of both, or -1."""
    columns = [column for column in axis.columns if column in table]
    table = table[columns]
    if role in table and len(axis):  # a learner's column may hold an environment's parameter in other runs
        is_own = axis[columns].notna().groupby(axis[role].to_numpy()).any()
        table = table.where(is_own.reindex(table[role].astype(object), fill_value=True).to_numpy(bool))
    firsts: dict[Key, int] = {}
    of_axis = [firsts.setdefault(member, place) for place, member in enumerate(cells(axis[columns]))]
    _, examples, groups = np.unique(results.numbered(table, columns), return_index=True, return_inverse=True)
    of_groups = [firsts.get(row, -1) for row in cells(table.iloc[examples])]
    return np.array(of_groups, int)[groups], np.array(of_axis, int)


def cells(table: pd.DataFrame) -> list[Key]:
    """Rows that are equal whatever the columns' types, with `None` for any blank."""
    rows = table.to_numpy(object, copy=True)
    rows[table.isna().to_numpy(bool)] = None
    return list(map(tuple, rows.tolist()))


def _is_whole(spec: Json) -> bool:
    """A manifest may have been edited by hand, and no row depends on it."""
    has_axes = all(isinstance(spec.get(f"{role}s"), list) for role in ROLES)
    return has_axes and isinstance(spec.get("engine"), list) and isinstance(spec.get("seeds"), int | list)


def _products(spec: Json) -> Iterator[tuple[list[Member], ...]]:
    """A learner whose depth is "target" stands for one of each depth, which meets only those targets."""
    learners, environments, targets, horizons = (spec[f"{role}s"] for role in ROLES)
    plain = [one for one in learners if one.get("depth") != OF_TARGET]
    awaiting = [one for one in learners if one.get("depth") == OF_TARGET]
    if plain:
        yield plain, environments, targets, horizons
    depths = list(map(_depth, targets)) if awaiting else []
    for depth in sorted(set(filter(None, depths))):
        met = [target for target, own in zip(targets, depths, strict=True) if own == depth]
        yield [one | {"depth": depth} for one in awaiting], environments, met, horizons


def _depth(target: Member) -> int | None:
    stated = target.get("target_depth")
    if isinstance(stated, int):
        return max(stated, 1)
    with contextlib.suppress(ValueError):  # a very long text is stored as a digest
        return depth_needed(parse_target(str(target["target"])))
    return None


def _measures(spec: Json) -> list[tuple[str, ...]]:
    """The columns of each that was asked for, after none, which stands for the runs themselves."""
    found: list[tuple[str, ...]] = [()]
    for measure in MEASURES:
        if measure.asked_by and measure.is_asked_for(spec):
            found.append(("loss", *measure.columns) if "loss" in measure.asked_by else tuple(measure.columns))
    return found + [(name,) for name in spec.get("measures", ())]


def _numbers(members: list[Member], known: dict[Items, int]) -> tuple[int, ...]:
    return tuple(sorted({known.setdefault(tuple(sorted(one.items())), len(known)) for one in members}))


def _axis(role: str, members: Iterable[Items], columns: Iterable[str]) -> pd.DataFrame:
    axis = pd.DataFrame(list(map(dict, members)), dtype=object)
    kinds = () if role == "horizon" else registry.kinds(role).values()
    added = {name for kind in kinds for name in added_defaults(kind)}
    optional = {"patience"} if role == "horizon" else added
    blank = [column for column in columns if column in optional]
    return results.with_defaults(axis.reindex(columns=list(dict.fromkeys([*axis, *blank]))))
