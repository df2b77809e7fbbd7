"""Where no digest shows that code is unchanged, as after an upgrade, compute a few stored runs again."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from mlw_jax import registry
from mlw_jax._core.capabilities import offers
from mlw_jax._core.parts import NEEDS, check_part, name_of
from mlw_jax.engines.choice import ENGINES
from mlw_jax.sweeps import results
from mlw_jax.sweeps.axes import Axis
from mlw_jax.sweeps.behaviours import MEASURE, Doubt, changed, unwrapped
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.measures import USERS
from mlw_jax.sweeps.parameters import column, of_part
from mlw_jax.sweeps.store import Store
from mlw_jax.targets import parse_target

Row = dict[str, Any]
"""The cells that are not blank."""
Sweeping = Callable[..., pd.DataFrame]

_SETTINGS, _SEEDS = 3, 4  # of the runs that are computed again
_MOST_SETTINGS_TRIED = 100
_COMPARED = ["mistakes", "last_mistake", "trials"]
_PROTOCOL = ("patience", "max_trials", "engine", "behaviour_version")


def settle(doubts: Sequence[Doubt], grid: Grid, store: Store, sweep: Sweeping) -> None:
    """Refuse, unless the present code gives the stored rows. `sweep` is the public function."""
    shown = set()
    for doubt in doubts:
        settings = _stored_settings(doubt, grid, store)
        replays = ((_parts(rows[0], grid), rows) for rows in settings)
        chosen = list(itertools.islice(((parts, rows) for parts, rows in replays if parts), _SETTINGS))
        for parts, rows in chosen:
            if not _agree(doubt, parts, rows, grid, sweep):
                raise ValueError(changed(doubt.role, doubt.name, store))
        if chosen or not settings:
            shown.add(doubt[:2])
    for doubt in doubts:
        if doubt.in_every_setting and doubt[:2] not in shown:
            raise ValueError(
                f"it cannot be shown that the {doubt.role} {doubt.name!r} is the one that made the runs in "
                f"{store.path}: add the setting of a stored run to this sweep, so that it can be computed "
                "again, or give it a new name, or use a new results folder"
            )


def _stored_settings(doubt: Doubt, grid: Grid, store: Store) -> list[list[Row]]:
    """A few rows of each of some settings: first those on the grid, that say most, and that cost least."""
    best: list[tuple[tuple[int, ...], list[Row]]] = []
    axes = dict(zip(NEEDS, grid.axes, strict=False))
    for rows in store.tables():
        rows = results.concatenate([*(axis.columns.slice(0, 0) for axis in axes.values()), rows])
        if doubt.role != MEASURE:
            rows = rows.filter(pc.equal(rows[doubt.role], doubt.name))
        elif USERS + doubt.name in rows.column_names:
            rows = rows.filter(rows[USERS + doubt.name].is_valid())
        else:
            continue
        found = {role: axis.find(rows) for role, axis in axes.items()}
        is_other = (
            np.zeros(len(rows), bool) if doubt.role == MEASURE else ~np.isin(found[doubt.role], doubt.places)
        )
        keys = [name for name in results.identity(rows.column_names) if name != "seed"]
        frame = rows.select([*keys, "mistakes", "trials"]).to_pandas()
        ranks = pd.DataFrame(
            {
                "is_other": is_other,
                "off_the_grid": sum(places < 0 for places in found.values()),
                "varies_by_device": frame.engine == "leap",
                "is_empty": frame.mistakes == 0,
                "trials": frame.trials,
            }
        )
        current = frame.behaviour_version == frame.engine.map(lambda name: ENGINES[name].behaviour_version)
        ranks = ranks[current & (doubt.in_every_setting | ~is_other)].sort_values(list(ranks))
        settings = ranks.groupby(frame.groupby(keys, dropna=False).ngroup(), sort=False)
        for _, own in itertools.islice(settings, _MOST_SETTINGS_TRIED):
            cells = rows.take(own.index[:_SEEDS].to_numpy()).to_pylist()
            best.append((tuple(own.iloc[0]), list(map(_filled, cells))))
        best = sorted(best, key=lambda pair: pair[0])[:_MOST_SETTINGS_TRIED]
    return [rows for _, rows in best]


def _parts(row: Row, grid: Grid) -> list[object]:
    """The learner, environment and target that a row names, or nothing if they cannot all be made."""
    parts, unexplained = [], set(results.identity(row)) - {"seed", *_PROTOCOL}
    for role, axis in zip(NEEDS, grid.axes, strict=False):
        for part in _candidates(role, row, axis):
            cells = _filled(of_part(role, part))
            if all(row.get(name, cell) == cell for name, cell in cells.items()):  # it may have a new field
                parts.append(part)
                unexplained -= cells.keys()
                break
    return parts if len(parts) == len(NEEDS) and not unexplained else []


def _candidates(role: str, row: Row, axis: Axis) -> Iterator[object]:
    """One that is made from the cells, and then those of the grid, which may hold arrays and functions."""
    classes = [*registry.built_in(), *(type(unwrapped(member)) for member in axis.members)]
    kind = {name_of(kind): kind for kind in classes}.get(row[role])
    with contextlib.suppress(TypeError, ValueError, IndexError):
        if kind:
            names = (argument.name for argument in registry.arguments(kind).values())
            part = kind(**{name: row[column(role, name)] for name in names if column(role, name) in row})
        else:
            part = parse_target(row[role])
        check_part(role, part)
        yield part
    for member, cells in zip(axis.members, axis.columns.to_pylist(), strict=True):
        if _filled(cells).items() <= row.items():
            yield member


def _agree(doubt: Doubt, parts: list[object], rows: list[Row], grid: Grid, sweep: Sweeping) -> bool:
    first, by_seed = rows[0], {row["seed"]: row for row in rows}
    length = {"trials": first["max_trials"]}
    if "patience" in first:
        length = {"patience": first["patience"], "max_trials": first["max_trials"]}
    measures = {"again": grid.asked["measures"][doubt.name]} if doubt.role == MEASURE else None
    is_taken = first["engine"] != "block" or offers(parts[0], "conservative")
    engine = first["engine"] if is_taken else "scan"  # whose run block must have given
    again = sweep(*parts, list(by_seed), engine=engine, measures=measures, **length)
    stored = pd.DataFrame([by_seed[seed] for seed in again.seed])
    if measures and not np.allclose(again["again"], stored[USERS + doubt.name], 1e-6, 0, equal_nan=True):
        return False
    return np.array_equal(again[_COMPARED], stored[_COMPARED])


def _filled(cells: Row) -> Row:
    return {name: cell for name, cell in cells.items() if cell is not None}
