"""All that serves the data which earlier releases stored. The rest of the package knows one format."""

import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import pyarrow as pa

from mlw_jax._core.arrays import Flags, Integers
from mlw_jax._core.authorship import is_built_in
from mlw_jax._core.capabilities import offers
from mlw_jax._core.nesting import inner_parts
from mlw_jax._core.parts import NEEDS, name_of, noise_of
from mlw_jax._core.protocols import Learner
from mlw_jax._core.pytrees import by_shape
from mlw_jax.engines.choice import ENGINES
from mlw_jax.learners import simplest
from mlw_jax.learners.expanded import unwrapped
from mlw_jax.learners.ratio import Ratio
from mlw_jax.targets.decision_list import IsList

Json = dict[str, Any]
"""An object of a stored file, as `json` reads it."""

_NEWER_MEASURES = {
    *("error", "error_low", "error_high", "curve_error", "curve_error_high"),
    *("absolute_loss", "square_loss", "log_loss"),
}
"""In release 0.1.0, a column with one of these names is a parameter of a user's class."""


class _Grid(Protocol):
    """What is needed of a sweep's grid, which lies in a layer above."""

    requested_engines: list[str]

    def parts(self, role: str) -> Sequence[Any]: ...
    def tickets_among(self, rows: pa.Table, measured: bool = True) -> Integers: ...
    def places(self, tickets: Integers) -> tuple[Integers, ...]: ...
    def tickets_at(self, *places: Integers | int) -> Integers: ...


class _Store(Protocol):
    """The same of a results folder."""

    path: Path
    headers: dict[str, Json]

    def tables(self, *, only: Callable[[Json], bool] = ...) -> Iterator[pa.Table]: ...


def model(about: Json) -> Json:
    """The description of a saved model, as version 3 has it."""
    if about["format_version"] == 1:
        classes = about["classes"]
        labels = [classes["negative"], classes["positive"]]
        layout = {"first_fit": True} | about["layout"]
        about = about | {"classes": {"labels": labels, "rest": classes["rest"]}, "layout": layout}
    if about["format_version"] <= 2:
        about = about | {"layout": _with_marks(about["layout"], about["parts"])}
    return about


def rows(table: pa.Table, header: Json, stored_specs: Callable[[], list[Json]]) -> pa.Table:
    """A part of a results folder, with the present names of its columns."""
    if not _is_of_first_release(header) or _NEWER_MEASURES.isdisjoint(table.column_names):
        return table
    environments = [cells for spec in stored_specs() for cells in spec["environments"]]
    names = []
    for name in table.column_names:
        role = "environment" if any(name in cells for cells in environments) else "learner"
        names.append(_present_name(role, name))
    return table.rename_columns(names)


def spec(stored: Json) -> Json:
    """A sweep's entry in a manifest, with the same names as `rows` gives."""
    present = dict(stored)
    for role in ("learner", "environment"):
        members = stored.get(f"{role}s")
        if isinstance(members, list) and all(isinstance(cells, dict) for cells in members):
            present[f"{role}s"] = [{_present_name(role, key): one[key] for key in one} for one in members]
    return present


def digested_leaves(tree: object) -> Iterator[tuple[tuple[object, ...], object]]:
    """With their paths. Stored digests were made when a rate had a third leaf, which was true."""
    for path, node in jax.tree.leaves_with_path(tree, is_leaf=lambda node: isinstance(node, Ratio)):
        for inner, leaf in jax.tree.leaves_with_path(node):
            yield (*path, *inner), leaf
        if isinstance(node, Ratio):
            yield (*path, jax.tree_util.GetAttrKey("exact")), node.denominator > 0


def resume(grid: _Grid, store: _Store, wanted: Flags, missing: Flags) -> None:
    """Go on with the runs of earlier releases, or refuse them. It may change a plan's two arrays of flags."""
    headers = store.headers.values()
    if any(map(_is_of_first_release, headers)) and "leap" not in grid.requested_engines:
        for table in store.tables():
            _keep_block_runs(grid, grid.tickets_among(table), wanted, missing)
    if any(map(_is_before_0_3, headers)):
        _check_rates(grid, store)
        _check_inner_parts(grid, store)


def _with_marks(stored: Json, parts: list[Json]) -> Json:
    """A layout of version 2, with its separators and decimal marks in place of the notes that it had."""
    layout = dict(stored)
    layout["separator"] = layout.get("separator") or {"csv": ",", "tsv": "\t"}.get(layout["format"])
    commas = dict.fromkeys(layout.pop("decimal_commas", ()), ",")
    if layout.pop("first_fit", False):  # Release 0.1.0 took the first separator that fits, and noted no mark.
        return layout | {"separators": list("\t;,| "), "decimals": commas}
    points = {part["column"]: "." for part in parts if _has_fractions(part)}
    separators = [layout["separator"]] if layout["separator"] else []
    return layout | {"separators": separators, "decimals": points | commas}


def _has_fractions(part: Json) -> bool:
    if part["kind"] == "thresholds":
        return any(cut % 1 for cut in part["cuts"])
    return any(re.fullmatch(r"-?\d+\.\d+", value) for value in part.get("values", ()))


def _is_of_first_release(header: Json) -> bool:
    return "behaviours" not in header


def _present_name(role: str, column: str) -> str:
    return f"{role}_{column}" if column in _NEWER_MEASURES else column


def _keep_block_runs(grid: _Grid, stored: Integers, wanted: Flags, missing: Flags) -> None:
    """Let stored runs of block stand for the missing ones that `auto` gave to block in release 0.1.0.

    Leap then took no noise, and no target but a monotone list.
    """
    block, leap = map(list(ENGINES).index, ("block", "leap"))
    learner, environment, target, horizon, engine, seed = grid.places(stored)
    is_noisy = np.array([noise_of(one) != 0 for one in grid.parts("environment")])
    is_list = np.array([offers(one, IsList) for one in grid.parts("target")])
    could_not_leap = is_noisy[environment] | ~is_list[target]
    twins = grid.tickets_at(learner, environment, target, horizon, leap, seed)
    kept = (engine == block) & could_not_leap & missing[twins]
    wanted[stored[kept]] = True
    wanted[twins[kept]] = False
    missing[twins[kept]] = False


def _is_before_0_3(header: Json) -> bool:
    return header.get("versions", {}).get("mlw-jax", "").startswith(("0.1.", "0.2."))


def _check_inner_parts(grid: _Grid, store: _Store) -> None:
    """Refuse rows that show a part within as a digest. That left out its sizes, so it cannot be read back."""
    for role in NEEDS:
        holders = {name_of(part) for part in grid.parts(role) if inner_parts(unwrapped(part))}
        for table in store.tables(only=_is_before_0_3) if holders else ():
            stored = holders.intersection(table[role].unique().to_pylist())
            if stored:
                raise ValueError(
                    f"an earlier release made the runs of {min(stored)!r} in {store.path}, and did not "
                    "record the parameters of the part within it: give the class a new name, or use a new "
                    "results folder"
                )


def _check_rates(grid: _Grid, store: _Store) -> None:
    """Refuse stored runs of the grid whose learner would now have another rate.

    A traced rate stood for its float32 value, and not for the simplest fraction near that.
    The rows of a built-in learner show which it was, as 1.100000023841858 or 1.1. Those of a user's class
    that makes a built-in learner from a field of its own show only the field.
    """
    learners, n = grid.parts("learner"), grid.parts("environment")[0].n
    tracing = (places for places in by_shape(learners) if _traces_a_rate(learners[places[0]], n))
    changed = [place for places in tracing for place in places if _reads_otherwise(learners[place])]
    if not changed:
        return
    for table in store.tables(only=_is_before_0_3):
        stored, *_ = grid.places(grid.tickets_among(table, measured=False))
        affected = np.intersect1d(stored, changed)
        if len(affected):
            raise ValueError(
                f"an earlier release made the runs of {learners[affected[0]]!r:.60} in {store.path}, "
                "and read its rate as a float32: give the class a new name, or use a new results folder"
            )


def _traces_a_rate(learner: Learner, n: int) -> bool:
    def trial(learner: Learner) -> object:
        return learner.step(learner.init(n, 0), jnp.zeros(n, bool), jnp.int32(0))

    return not is_built_in(learner) and "of_float32" in str(jax.make_jaxpr(trial)(learner))


def _reads_otherwise(learner: Learner) -> bool:
    """Whether some field or its inverse, which the class may take, is no float32."""
    values = np.concatenate([np.zeros(0), *map(np.ravel, jax.tree.leaves(learner))]).astype(np.float32)
    values = values[(values >= simplest.LEAST_FLOAT32) & (values <= simplest.MOST_FLOAT32)]
    rates = np.append(values, 1 / values)
    numerators, denominators = simplest.of_float32(rates)
    now = map(Fraction, numerators.tolist(), denominators.tolist())
    then = map(Fraction, rates.tolist())
    return list(now) != list(then)
