"""Tell the package's own code, which stays as it is, from a user's, which may change between two calls."""

from collections.abc import Iterator

import jax
from jax.tree_util import PyTreeDef

_CONTAINERS = (tuple, list, dict, type(None))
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
    bases = (base for base in kind.__mro__ if _package_of(base) == "mlw_jax")
    return [name for base in bases for name, method in methods_of(base).items() if not is_ours(method)]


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
    module = getattr(code, "__globals__", {}).get("__name__") or getattr(code, "__module__", None)
    return str(module).partition(".")[0]
