"""The columns that tell one learner, environment or target from another."""

import functools
import hashlib
import types
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from mlw_jax._core.parts import name_of, parameters_of
from mlw_jax._core.pytrees import Frozen, added_defaults, stated_fields
from mlw_jax.learners.ratio import Ratio
from mlw_jax.sweeps.results import OF_LEARNERS, OF_WALKS, SCHEMA

_OWN_COLUMNS = {
    "learner": ("depth", "alpha", "beta", "constant", *OF_LEARNERS),
    "environment": ("n", "p", "noise", *OF_WALKS),
}


def of_part(role: str, part: Any) -> dict[str, Any]:
    """The name and the parameters of a part, as cells of a table."""
    fields = parameters_of(part) | ({"n": part.n} if role == "environment" else {})
    name = str(fields.pop("name", name_of(part)))
    return {role: name} | {column(role, key): _cell(key, value) for key, value in fields.items()}


def column(role: str, name: str) -> str:
    """A parameter of a target, or one that would clash, becomes, say, `target_k` or `learner_seed`."""
    clashes = role == "target" or (name in SCHEMA.names and name not in _OWN_COLUMNS[role])
    return f"{role}_{name}" if clashes else name


def _cell(name: str, value: Any) -> Any:
    """A number or a text stays as it is, a global function is known by its name, and the rest by a digest."""
    if isinstance(value, Ratio):
        return float(value)
    if isinstance(value, np.generic | np.ndarray | jax.Array) and np.ndim(value) == 0:
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    if "<" not in getattr(value, "__qualname__", "<") and not isinstance(value, types.MethodType):
        return value.__qualname__
    if " at 0x" in (contents := repr(_contents(value))):
        raise TypeError(f"{name} holds an object that a table cannot tell from others: give it a __repr__")
    return hashlib.sha256(contents.encode()).hexdigest()[:16]


def _contents(value: Any, within: tuple[int, ...] = ()) -> Any:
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
    return type(value).__name__, [(path, of(leaf)) for path, leaf in _stored_leaves(value)] + _added_within(
        value
    )


def _stored_leaves(tree: object) -> Iterator[tuple[tuple[object, ...], object]]:
    """With their paths. In a stored digest, each rate has a third leaf, which is true."""
    for path, node in jax.tree.leaves_with_path(tree, is_leaf=lambda node: isinstance(node, Ratio)):
        yield from (((*path, *inner), leaf) for inner, leaf in jax.tree.leaves_with_path(node))
        if isinstance(node, Ratio):
            yield (*path, jax.tree_util.GetAttrKey("exact")), node.denominator > 0


def _added_within(tree: Any) -> list[Any]:
    """The `added` fields that are set anywhere in a pytree. Its leaves do not show the static ones."""
    found = []
    if isinstance(tree, Frozen):
        found = [field for field in stated_fields(tree).items() if field[0] in added_defaults(tree)]
    parts, _ = jax.tree.flatten_with_path(tree, lambda node: node is not tree and isinstance(node, Frozen))
    inner = ((path, _added_within(part)) for path, part in parts if isinstance(part, Frozen))
    return found + [(path, fields) for path, fields in inner if fields]
