"""What the unfinished sweeps of a folder lack. It travels with the table of its runs, in `attrs`."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mlw_jax._core.arrays import Flags, Integers
from mlw_jax.engines.choice import ENVIRONMENT_VERSIONS
from mlw_jax.sweeps.planned import ROLES, Box, Member, Planned, cells, matched

_KEY = "mlw_jax.unfinished"
_NO_ROWS = np.zeros((0, len(ROLES) + 1), int)


class Gap(NamedTuple):
    """A box that lacks runs. Where two overlap, their overlap has a negative `weight`, to count it once."""

    box: Box
    weight: int
    stored: Integers
    """A row for each setting that has runs: its place on each axis, and their number."""

    @property
    def size(self) -> int:
        return self.box.seed_count * math.prod(map(len, self.box.members)) - int(self.stored[:, -1].sum())

    def within(self, kept: Sequence[Flags]) -> "Gap":
        """With only these members of each axis."""
        pairs = zip(self.box.members, kept, strict=True)
        members = tuple(tuple(place for place in places if flags[place]) for places, flags in pairs)
        rows = np.all([flags[self.stored[:, axis]] for axis, flags in enumerate(kept)], axis=0)
        return Gap(self.box._replace(members=members), self.weight, self.stored[rows])


class Unfinished(NamedTuple):
    """`gaps` has those of the runs under "", and under a measure's column those of runs that have it."""

    axes: list[pd.DataFrame]
    gaps: dict[str, list[Gap]]

    @staticmethod
    def of(planned: Planned, runs: pd.DataFrame) -> "Unfinished":
        if not planned.boxes:
            return Unfinished(planned.axes, {})
        stock = _Stock(planned.widened(runs), planned)
        boxes = stock.unfinished()
        gaps: dict[str, list[Gap]] = {}
        for measure in {box.measure for box in boxes}:
            weights = _union([box for box in boxes if box.measure in ((), measure)])
            found = [Gap(box, weight, stock.counts(box)) for box, weight in weights.items()]
            gaps |= dict.fromkeys(measure or [""], found)
        return Unfinished(planned.axes, gaps)

    def attached_to(self, runs: pd.DataFrame) -> pd.DataFrame:
        """As one text, since pandas copies `attrs` at every step, and writes them to Parquet as JSON."""
        axes = [(list(axis), cells(axis)) for axis in self.axes]
        runs = runs.copy(deep=False)
        runs.attrs[_KEY] = json.dumps([axes, self.gaps], default=lambda array: array.tolist())
        return runs

    @staticmethod
    def carried_by(runs: pd.DataFrame) -> "Unfinished":
        if _KEY not in runs.attrs:
            return Unfinished([], {})
        axes, stated = json.loads(runs.attrs[_KEY])
        gaps: dict[str, list[Gap]] = {column: [] for column in stated}
        for column in stated:
            for box, weight, stored in stated[column]:
                counts = np.array(stored, int).reshape(-1, len(ROLES) + 1)
                gaps[column].append(Gap(Box(*_as_tuples(box)), weight, counts))
        return Unfinished([pd.DataFrame(rows, columns=names, dtype=object) for names, rows in axes], gaps)

    def where(self, runs: pd.DataFrame, column: str, flags: Flags) -> "Unfinished":
        """What is missing among the values that the flagged runs have in a column."""
        values = {value for (value,) in cells(runs.loc[flags, [column]].drop_duplicates())}
        if column == "seed":
            boxes = [gap.box for gaps in self.gaps.values() for gap in gaps]
            stock, seeds = _Stock(runs, Planned(self.axes, boxes)), runs.seed[flags].unique().tolist()
            gaps = {}
            for name in self.gaps:
                cut = [(gap.box.with_seeds_among(seeds), gap.weight) for gap in self.gaps[name]]
                gaps[name] = [Gap(box, weight, stock.counts(box)) for box, weight in cut]
            return self._replace(gaps=gaps)
        gaps = {
            name: [gap for gap in gaps if any(_admits(gap.box, column, value) for value in values)]
            for name, gaps in self.gaps.items()
        }
        kept = [
            np.array([column not in axis or row[0] in values for row in cells(axis.filter([column]))])
            for axis in self.axes
        ]
        return self._replace(gaps=gaps)._within(kept)

    def left_by_selection(self, runs: pd.DataFrame) -> "Unfinished":
        """Without the members that were selected away, if these are only some of the folder's runs.

        Such a member had runs and has none now. So may one that only met it, as a large n that only one
        learner had finished. That one stays, since no setting went on its account alone.
        """
        if not self.gaps:
            return self
        stored = np.concatenate([gap.stored for gaps in self.gaps.values() for gap in gaps] or [_NO_ROWS])
        has_runs = []
        for axis, role in zip(self.axes, ROLES, strict=True):
            of_runs, of_members = matched(runs, axis, role)
            has_runs.append(np.isin(of_members, of_runs))
        is_gone = np.array([~flags[stored[:, axis]] for axis, flags in enumerate(has_runs)])
        was_selected_on = (is_gone & (is_gone.sum(axis=0) == 1)).any(axis=1)
        kept = [np.ones(len(axis), bool) for axis in self.axes]
        for place in np.flatnonzero(was_selected_on):
            kept[place][stored[is_gone[place], place]] = False
        return self._within(kept)

    def lacking(self, column: str) -> list[Gap]:
        """The gaps that bear on a report of this column."""
        gaps = self.gaps.get(column, self.gaps.get("", []))
        return [gap for gap in gaps if gap.size]

    def counts(self, groups: pd.DataFrame, column: str) -> Integers:
        """The runs that each group lacks. It is given by its values in some columns."""
        counts, gaps = np.zeros(len(groups), int), self.lacking(column)
        if not gaps or not len(groups):
            return counts
        of_groups, of_members = zip(*map(matched, [groups] * len(ROLES), self.axes, ROLES), strict=True)
        for gap in gaps:
            planned = np.full(len(groups), gap.box.seed_count)
            for members, ours, theirs in zip(gap.box.members, of_groups, of_members, strict=True):
                # The spare last count is that of a group which matches no member.
                planned *= np.bincount(theirs[list(members)], minlength=len(theirs) + 1)[ours]
            stored = Counter[tuple[int, ...]]()
            for *places, count in gap.stored.tolist():
                stored[tuple(own[place] for own, place in zip(of_members, places, strict=True))] += count
            missing = planned - [stored[group] for group in zip(*of_groups, strict=True)]
            for key in groups.columns.intersection(["engine", "behaviour_version"]):
                missing *= [_admits(gap.box, key, value) for (value,) in cells(groups[[key]])]
            counts += gap.weight * missing
        return counts

    def groups(self, keys: Sequence[str], column: str) -> Iterator[Member]:
        """Each group that an unfinished sweep asks for, by those of its `keys` that the sweep decides."""
        for gap in self.lacking(column):
            choices: list[list[Member]] = []
            for axis, members in zip(self.axes, gap.box.members, strict=True):
                own = axis.filter(list(keys)).iloc[list(members)]
                choices.append(
                    [dict(zip(own.columns, row, strict=True)) for row in dict.fromkeys(cells(own))]
                )
            if "engine" in keys and gap.box.engine != "auto":
                choices.append([{"engine": gap.box.engine}])
            for parts in itertools.product(*choices):
                yield {key: cell for part in parts for key, cell in part.items()}

    def values(self, key: str) -> set[object]:
        """Those that the unfinished sweeps ask for in a column."""
        return {group[key] for column in self.gaps for group in self.groups([key], column) if group}

    def _within(self, kept: Sequence[Flags]) -> "Unfinished":
        gaps = {column: [gap.within(kept) for gap in gaps] for column, gaps in self.gaps.items()}
        return self._replace(gaps=gaps)


class _Stock:
    """The stored runs, by their places on the axes."""

    def __init__(self, runs: pd.DataFrame, planned: Planned) -> None:
        self._runs, self._boxes = runs, planned.boxes
        pairs = zip(planned.axes, ROLES, strict=True)
        self._places = pd.DataFrame({role: matched(runs, axis, role)[0] for axis, role in pairs})
        self._settings = self._places.groupby(list(ROLES)).ngroup().to_numpy()
        self._seeds = runs.seed.to_numpy(int)
        self._is_named = runs.engine.isin({box.engine for box in planned.boxes}).to_numpy()

    def rows(self, box: Box) -> Integers:
        """The positions of a box's runs, each once."""
        flags = self._seeds < box.seeds if isinstance(box.seeds, int) else np.isin(self._seeds, box.seeds)
        for role, members in zip(ROLES, box.members, strict=True):
            flags &= np.isin(self._places[role], members)
        if box.engine == "auto":  # an engine that no sweep named is the one that it chose
            flags &= ~(self._is_named & np.isin(self._settings, self._settings[~self._is_named]))
        else:
            flags &= (self._runs.engine == box.engine).to_numpy(bool)
        if box.versions:
            flags &= np.isin(self._runs.behaviour_version, box.versions)
        if box.measure:
            flags &= self._runs.filter(box.measure[-1:]).notna().any(axis=1).to_numpy()
        return np.flatnonzero(flags)

    def counts(self, box: Box) -> Integers:
        rows = self.rows(box)
        distinct = rows[np.unique(self._settings[rows] << 32 | self._seeds[rows], return_index=True)[1]]
        _, firsts, counts = np.unique(self._settings[distinct], return_index=True, return_counts=True)
        return np.column_stack([self._places.to_numpy()[distinct[firsts]], counts])

    def unfinished(self) -> list[Box]:
        """A sweep may have been run by several releases. One may finish it, and another leave stray runs."""
        releases = [self._by_release(part) for box in self._boxes for part in self._by_environment(box)]
        finished = {box for boxes in releases for box in boxes if not Gap(box, 1, self.counts(box)).size}
        is_stray = np.ones(len(self._runs), bool)
        for box in finished:
            is_stray[self.rows(box)] = False
        found = []
        for boxes in releases:
            found += [box for box in boxes if box not in finished and is_stray[self.rows(box)].any()]
            if finished.isdisjoint(boxes):
                found.append(boxes[0])
        return list(dict.fromkeys(found))

    def _by_environment(self, box: Box) -> list[Box]:
        """Environments with a behaviour version of their own go apart: one release gave them and the rest."""
        learners, environments, *others = box.members
        parts = [set(environments)]
        for version in ENVIRONMENT_VERSIONS:
            has_version = self._runs.behaviour_version.to_numpy() == version
            own = set(self._places.environment[has_version].unique().tolist())
            parts = [some for part in parts for some in (part - own, part & own) if some]
        return [box._replace(members=(learners, tuple(sorted(part)), *others)) for part in parts]

    def _by_release(self, box: Box) -> list[Box]:
        """The newest first. Runs of two behaviour versions do not make up for one another."""
        runs = self._runs[["engine", "behaviour_version"]].iloc[self.rows(box)].drop_duplicates()
        versions = [sorted(own.tolist(), reverse=True) for _, own in runs.groupby("engine").behaviour_version]
        ages = max(map(len, versions), default=1)
        if ages == 1:
            return [box]
        eras = [{own[min(age, len(own) - 1)] for own in versions} for age in range(ages)]
        return [box._replace(versions=tuple(sorted(era))) for era in eras]


def _union(boxes: list[Box]) -> dict[Box, int]:
    """By inclusion and exclusion."""
    weights: dict[Box, int] = {}
    for box in boxes:
        changes = Counter({box: 1})
        for earlier, weight in weights.items():
            overlap = box.overlap(earlier)
            if overlap:
                changes[overlap] -= weight
        changes.update(weights)
        weights = {one: weight for one, weight in changes.items() if weight}
    return weights


def _admits(box: Box, column: str, value: object) -> bool:
    """Whether its runs may have this value, as far as its engine and versions tell."""
    if column == "engine" and value is not None:
        return box.engine in ("auto", value)
    if column == "behaviour_version" and value is not None:
        return not box.versions or value in box.versions
    return True


def _as_tuples(value: list[Any]) -> tuple[Any, ...]:
    return tuple(_as_tuples(one) if isinstance(one, list) else one for one in value)
