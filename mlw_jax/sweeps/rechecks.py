"""Where no digest shows that code is unchanged, as after an upgrade, compute a few stored runs again."""

import collections
import contextlib
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from mlw_jax import registry
from mlw_jax._core.arrays import Flags, Integers
from mlw_jax._core.capabilities import offers
from mlw_jax._core.parts import NEEDS, name_of
from mlw_jax.engines.choice import ENGINES, behaviour_version
from mlw_jax.learners.expanded import unwrapped
from mlw_jax.sweeps import results
from mlw_jax.sweeps.axes import Axis
from mlw_jax.sweeps.behaviours import MEASURE, Doubt, changed
from mlw_jax.sweeps.grid import Grid
from mlw_jax.sweeps.measures import USERS
from mlw_jax.sweeps.parameters import Row, filled, from_row, of_part
from mlw_jax.sweeps.store import MANIFEST, Json, Store
from mlw_jax.targets import parse_target

Setting = TypeVar("Setting")
Sweeping = Callable[..., pd.DataFrame]

_MOST_SETTINGS = 24  # of which two runs each are computed again
_UNSEEDED = ". A measure that draws random numbers must also be given a seed"
_MOVED = (
    ". If you have not edited it, its floats or its random numbers depend on the version of JAX "
    "or the kind of device, and some of the runs were made with another"
)
_OTHER_DRAWS = "leap made them with another version of JAX or kind of device, and may draw others here"
_COMPARED = ["mistakes", "last_mistake", "trials"]


def settle(doubts: Sequence[Doubt], grid: Grid, store: Store, machine: Json, sweep: Sweeping) -> None:
    """Refuse, unless the present code gives the stored rows. `sweep` is the public function.

    Leap promises only its law on another machine. So its rows from there can show that the code is the same,
    but not that it has changed.
    """
    shown = set()
    for doubt in doubts:
        repeatable = _stored_settings(doubt, grid, _repeatable(store, machine))
        verdicts = _verdicts(doubt, repeatable, grid, sweep)
        if False in verdicts:
            raise ValueError(_changed(doubt, store, machine))
        drawn_elsewhere = _stored_settings(doubt, grid, _drawn_elsewhere(store, machine))
        draws = _verdicts(doubt, drawn_elsewhere, grid, sweep)
        if False in draws:
            _refuse_or_warn(doubt, store, is_vouched_for=bool(verdicts))
        if verdicts or draws or not (repeatable or drawn_elsewhere):
            shown.add((doubt.role, doubt.name))
    for doubt in doubts:
        if doubt.in_every_setting and (doubt.role, doubt.name) not in shown:
            raise ValueError(
                f"{_unshown(doubt, store)}: add the setting of a stored run to this sweep, so that it can be "
                "computed again, or give it a new name, or use a new results folder"
            )


def _changed(doubt: Doubt, store: Store, machine: Json) -> str:
    message = changed(doubt.role, doubt.name, store)
    if doubt.role == MEASURE:
        message += _UNSEEDED
    if not all(_draws_alike(header, machine) for header in store.headers.values()):
        message += _MOVED
    return message


def _unshown(doubt: Doubt, store: Store) -> str:
    code = f"the {doubt.role} {doubt.name!r}"
    return f"it cannot be shown that {code} is the one that made the runs in {store.path}"


def _refuse_or_warn(doubt: Doubt, store: Store, is_vouched_for: bool) -> None:
    """Of runs that leap drew elsewhere, and does not repeat."""
    if not is_vouched_for:
        raise ValueError(
            f"{_unshown(doubt, store)}, since {_OTHER_DRAWS}: go on with the version and device that its "
            f"{MANIFEST} names, or give it a new name, or use a new results folder"
        )
    warnings.warn(
        f"some runs of the {doubt.role} {doubt.name!r} in {store.path} do not repeat, but {_OTHER_DRAWS}. "
        "Those that must repeat do, so its code is taken to be unchanged",
        RuntimeWarning,
        stacklevel=5,
    )


def _draws_alike(header: Json, machine: Json) -> bool:
    """Whether leap must give on this machine the rows that it gave on the one in a part's header."""
    stored, present = header.get("versions", {}), machine["versions"]
    has_same_jax = all(stored.get(name) == present[name] for name in ("jax", "jaxlib"))
    return has_same_jax and header.get("device") == machine["device"]


def _repeatable(store: Store, machine: Json) -> Iterator[pa.Table]:
    """The rows that unchanged code must give again."""
    yield from store.tables(only=lambda header: _draws_alike(header, machine))
    for rows in _from_elsewhere(store, machine):
        yield rows.filter(rows["engine"].to_numpy() != "leap")


def _drawn_elsewhere(store: Store, machine: Json) -> Iterator[pa.Table]:
    """All the other rows."""
    for rows in _from_elsewhere(store, machine):
        yield rows.filter(rows["engine"].to_numpy() == "leap")


def _from_elsewhere(store: Store, machine: Json) -> Iterator[pa.Table]:
    if not all(_draws_alike(header, machine) for header in store.headers.values()):  # or reading is wasted
        yield from store.tables(only=lambda header: not _draws_alike(header, machine))


def _verdicts(doubt: Doubt, settings: list[list[Row]], grid: Grid, sweep: Sweeping) -> list[bool]:
    """Whether each setting that can be made gives its rows again, as far as the first that does not."""
    verdicts = []
    for rows in settings:
        if parts := _parts(rows[0], grid):
            verdicts.append(_agree(doubt, parts, rows, grid, sweep))
            if not verdicts[-1]:
                break
    return verdicts


def _stored_settings(doubt: Doubt, grid: Grid, tables: Iterable[pa.Table]) -> list[list[Row]]:
    """Two rows of each of some settings, as far as possible among those that the grid would use."""
    found: dict[int, list[list[Row]]] = collections.defaultdict(list)
    for table in tables:
        rows, distances = _in_doubt(doubt, grid, table)
        keys = [name for name in results.identity(rows.column_names) if name != "seed"]
        frame = rows.select([*keys, "mistakes"]).to_pandas()
        places = frame.mistakes.groupby(results.numbered(frame, keys)).agg(["idxmin", "idxmax", "max"])
        pairs = places.sort_values("max")[["idxmax", "idxmin"]].to_numpy(int)
        for distance in np.unique(distances).tolist():
            for pair in _spread(pairs[distances[pairs[:, 0]] == distance].tolist()):
                found[distance].append(list(map(filled, rows.take(pair).to_pylist())))
    by_mistakes = (
        sorted(found[distance], key=lambda rows: rows[0]["mistakes"]) for distance in sorted(found)
    )
    return next((_spread(settings) for settings in by_mistakes), [])


def _in_doubt(doubt: Doubt, grid: Grid, rows: pa.Table) -> tuple[pa.Table, Integers]:
    """The rows that can be compared, and how many of each one's parts are not on the grid."""
    axes = grid.of_parts
    rows = results.concatenate([*(axis.columns.slice(0, 0) for axis in axes.values()), rows])
    places = {role: axis.find(rows) for role, axis in axes.items()}
    kept = _of_present_version(rows, places["environment"], grid)
    if doubt.role == MEASURE:
        kept &= USERS + doubt.name in rows.column_names and rows[USERS + doubt.name].is_valid().to_numpy()
        is_other = np.zeros(len(rows), bool)
    else:
        is_other = ~np.isin(places[doubt.role], doubt.places)
        kept &= (rows[doubt.role].to_numpy() == doubt.name) & (doubt.in_every_setting | ~is_other)
    off_the_grid = np.sum([own < 0 for own in places.values()], axis=0)
    distances = off_the_grid + len(NEEDS) * is_other
    return rows.filter(kept), distances[kept]


def _of_present_version(rows: pa.Table, environments: Integers, grid: Grid) -> Flags:
    """Whether each row has the behaviour version that its run would have now, even if it is off the grid."""
    names = results.identity(rows.column_names)
    keys = [name for name in names if name != "seed" and not name.startswith("target")]
    numbers = results.numbered(rows.select(keys).to_pandas(), keys)
    _, firsts, settings = np.unique(numbers, return_index=True, return_inverse=True)
    pairs = zip(rows.take(firsts).to_pylist(), environments[firsts], strict=True)
    flags = [_has_present_version(filled(row), place, grid) for row, place in pairs]
    return np.array(flags, bool)[settings]


def _has_present_version(row: Row, place: int, grid: Grid) -> bool:
    """`place` is that of the row's environment on the grid, or -1."""
    if row["engine"] not in ENGINES:
        return False
    axis = grid.of_parts["environment"]
    environment = axis.members[place] if place >= 0 else next(_candidates("environment", row, axis), None)
    present = behaviour_version(row["engine"], environment)
    if environment is None:  # it cannot be made, and may have a version of its own
        return bool(row["behaviour_version"] >= present)
    return bool(row["behaviour_version"] == present)


def _spread(settings: list[Setting]) -> list[Setting]:
    """Evenly from the fewest mistakes to the most, since an edit may show at only one end."""
    places = np.linspace(0, len(settings) - 1, min(len(settings), _MOST_SETTINGS)).round().astype(int)
    return [settings[place] for place in places]


def _parts(row: Row, grid: Grid) -> list[object]:
    """The learner, environment and target that a row names, or nothing if they cannot all be made."""
    parts = []
    unexplained = set(results.identity(row)) - {"seed", *results.PROTOCOL}
    for role, axis in grid.of_parts.items():
        described = [(part, filled(of_part(role, part))) for part in _candidates(role, row, axis)]
        # A part may have a new field. Of a learner with and without `Expanded`, the first explains more.
        fitting = [
            one for one in described if all(row.get(key, cell) == cell for key, cell in one[1].items())
        ]
        if fitting:
            part, cells = max(fitting, key=lambda one: len(one[1].keys() & row.keys()))
            parts.append(part)
            unexplained -= cells.keys()
    return parts if len(parts) == len(NEEDS) and not unexplained else []


def _candidates(role: str, row: Row, axis: Axis[object]) -> Iterator[object]:
    """One that is made from the cells, and then those of the grid, which may hold arrays and functions."""
    classes = [*registry.built_in(), *(type(unwrapped(member)) for member in axis.members)]
    kind = {name_of(kind): kind for kind in classes}.get(row[role])
    with contextlib.suppress(TypeError, ValueError, IndexError):
        if kind:
            yield from_row(role, kind, row)
        elif role == "target":
            yield parse_target(row[role])
    for member, cells in zip(axis.members, axis.columns.to_pylist(), strict=True):
        if filled(cells).items() <= row.items():
            yield member


def _agree(doubt: Doubt, parts: list[object], rows: list[Row], grid: Grid, sweep: Sweeping) -> bool:
    first = rows[0]
    by_seed = {row["seed"]: row for row in rows}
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
