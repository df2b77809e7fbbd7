"""The columns that tell one learner, environment or target from another, and the part that a row names."""

import functools
import hashlib
import types
from typing import Any

import jax
import numpy as np

from mlw_jax import migrations, registry
from mlw_jax._core.declarations import Declaration
from mlw_jax._core.nesting import flat_parameters
from mlw_jax._core.parts import check_part
from mlw_jax._core.pytrees import Frozen, added_defaults, stated_fields
from mlw_jax.learners.ratio import Ratio
from mlw_jax.sweeps.results import column_of

Row = dict[str, Any]
"""Cells by their columns."""


def of_part(role: str, part: object) -> Row:
    """The name and the parameters of a part and of those within it, as cells of a table."""
    fields = flat_parameters(part)
    name = str(fields.pop("name"))
    cells = {column_of(role, key): _cell(key, value) for key, value in fields.items()}
    if len(cells) < len(fields):
        raise ValueError(f"two parameters of {name} would share a column, among {list(cells)}: rename one")
    return {role: name} | cells


def from_row(role: str, kind: type, row: Row) -> Any:
    """The reverse of `of_part`. A parameter without a cell takes its default."""
    settings = {}
    for column, cell in row.items():
        for name in (column, column.removeprefix(f"{role}_")):
            if column_of(role, name) == column and np.ndim(cell) == 0:
                settings[name] = np.asarray(cell).item()
    part: object = registry.build(kind, **settings)
    check_part(role, part)
    return part


def declared_columns(role: str, kind: type) -> dict[str, str]:
    """The column of each parameter of a class."""
    names = (parameter.name for parameter in Declaration(kind).parameters.values())
    return {name: column_of(role, name) for name in names if name != "name"}


def filled(row: Row) -> Row:
    """The cells that are not blank."""
    return {name: cell for name, cell in row.items() if cell is not None}


def _cell(name: str, value: Any) -> str | float | None:
    """A number or a text stays as it is, a global function is known by its name, and the rest by a digest."""
    if isinstance(value, Ratio):
        return float(value)
    if isinstance(value, np.generic | np.ndarray | jax.Array) and np.ndim(value) == 0:
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    if "<" not in getattr(value, "__qualname__", "<") and not isinstance(value, types.MethodType):
        return value.__qualname__
    contents = repr(_contents(value))
    if " at 0x" in contents:
        raise TypeError(f"{name} holds an object that a table cannot tell from others: give it a __repr__")
    return hashlib.sha256(contents.encode()).hexdigest()[:16]


def _contents(value: object, within: tuple[int, ...] = ()) -> object:
    """Plain data that is the same in every process, and differs between closures of one function."""
    if id(value) in within:
        return "itself"
    of = functools.partial(_contents, within=(*within, id(value)))
    match value:
        case np.generic() | np.ndarray() | jax.Array():
            return value.tolist()
        case functools.partial():
            return of([value.func, value.args, value.keywords])
        case types.MethodType():
            return of([value.__func__, value.__self__])
        case types.CodeType():
            return of([value.co_code, value.co_names, value.co_consts])
        case types.FunctionType() if "<" in value.__qualname__:
            captured = [cell.cell_contents for cell in value.__closure__ or ()]
            return of([value.__code__, value.__defaults__, value.__kwdefaults__, captured])
        case set() | frozenset():
            return sorted(map(repr, value))
    if jax.tree_util.all_leaves([value]):
        return getattr(value, "__qualname__", value)
    leaves = [(path, of(leaf)) for path, leaf in migrations.digested_leaves(value)]
    return type(value).__name__, [*leaves, *_added_within(value)]


def _added_within(tree: object) -> list[object]:
    """The `added` fields that are set anywhere in a pytree. Its leaves do not show the static ones."""
    found: list[object] = []
    if isinstance(tree, Frozen):
        found = [field for field in stated_fields(tree).items() if field[0] in added_defaults(tree)]
    parts, _ = jax.tree.flatten_with_path(tree, lambda node: node is not tree and isinstance(node, Frozen))
    inner = ((path, _added_within(part)) for path, part in parts if isinstance(part, Frozen))
    return [*found, *((path, fields) for path, fields in inner if fields)]
