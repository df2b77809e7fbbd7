"""Tell the package's own code, which stays as it is, from a user's, which may change between two calls."""

import operator
from collections.abc import Iterator

import jax
from jax.tree_util import PyTreeDef

_CONTAINERS = (tuple, list, dict, type(None))
_PATCHES: dict[type, tuple[list[object], list[str]]] = {}  # with the members among which they were found
_OUR_PACKAGES = ("mlw_jax", "collections")  # which writes the methods of our named tuples


def is_built_in(part: object) -> bool:
    """Whether a pytree holds no class and no function of a user's."""
    return not users_code(jax.tree.structure(part))


def users_code(structure: PyTreeDef) -> list[object]:
    """The classes of a pytree's nodes, and the functions among its static fields, that are a user's."""
    return [code for code in dict.fromkeys(_code_in(structure)) if not is_ours(code)]


def is_ours(code: object) -> bool:
    """Of a class or a function. A class of ours on which a user has set a method is theirs."""
    if not isinstance(code, type):
        return _package_of(code) in _OUR_PACKAGES
    return code in _CONTAINERS or (_package_of(code) == "mlw_jax" and not patches(code))


def patches(kind: type) -> list[str]:
    """The names of the methods that a user has set on a class of ours, or on one of its bases."""
    return [name for base in kind.__mro__ if _package_of(base) == "mlw_jax" for name in _patches_of(base)]


def _patches_of(base: type) -> list[str]:
    """Each step asks, so they are looked for only if some member is another object than before."""
    members = list(vars(base).values())
    known, names = _PATCHES.get(base, ([], []))
    if len(known) != len(members) or not all(map(operator.is_, known, members)):
        names = [name for name, method in methods_of(base).items() if not is_ours(method)]
        _PATCHES[base] = members, names
    return names


def methods_of(kind: type) -> dict[str, object]:
    """The functions behind the methods and properties of a class itself, without Python's special ones."""
    methods = {}
    for name, member in vars(kind).items():
        if name == "__call__" or not name.startswith("__"):
            function = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
            if callable(function):
                methods[name] = function
    return methods


def _code_in(structure: PyTreeDef) -> Iterator[object]:
    if (node := structure.node_data()) is None:
        return
    kind, static = node
    yield kind
    for value in jax.tree.leaves(static):
        if isinstance(value, PyTreeDef):
            yield from _code_in(value)
        elif callable(value):
            yield value
    for child in structure.children():
        yield from _code_in(child)


def _package_of(code: object) -> str:
    """By a function's globals, since a wrapper copies the `__module__` of what it wraps."""
    scope = {} if isinstance(code, type) else getattr(code, "__globals__", {})
    module = scope.get("__name__") or getattr(code, "__module__", None)
    return str(module).partition(".")[0]
