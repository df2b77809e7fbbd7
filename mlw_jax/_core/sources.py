"""Digests of a user's Python: a function or a class, with the helpers and the data that it can reach."""

import argparse
import contextlib
import dis
import functools
import hashlib
import sys
import types
from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple

import jax
import numpy as np

from mlw_jax._core.arrays import AnyArray
from mlw_jax._core.authorship import methods_of

_STEADY_PACKAGES = {"mlw_jax", "jax", "jaxlib", "numpy", "optax", "pandas", "scipy", *sys.stdlib_module_names}
_CONSTANTS = (bool, int, float, complex, str, bytes, range, np.generic, type(None), types.EllipsisType)
_WAYS_OUT = {
    "open",
    "load",
    "loadtxt",
    "read_csv",
    "read_text",
    "eval",
    "globals",
    "environ",
    "getenv",
    "modules",
}
_WRAPPED = ("__wrapped__", "__func__", "fget")


class Source(NamedTuple):
    """Comments and the names of local variables are in neither digest.

    Attributes:
        code: Of the bytecode, and of the constants that it names.
        data: Of what lists, dictionaries, arrays and objects hold, which a run may change, as in a memo.
        is_whole: Whether that is all. It is not where the code opens a file, imports, or holds a library's
            object, such as a table.
    """

    code: str
    data: str
    is_whole: bool


def source_of(*roots: object) -> Source:
    reader = _Walk()
    for root in roots:
        reader.read(root, reader.code)
    return Source(digest(*reader.code), digest(*reader.data), reader.is_whole)


def digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:16]


def of_array(array: object) -> str:
    plain = np.asarray(array)
    return f"{plain.dtype}{plain.shape} {hashlib.sha256(plain.tobytes()).hexdigest()}"


class _Walk:
    def __init__(self) -> None:
        self.code: list[object] = []
        self.data: list[object] = []
        self.is_whole = True
        self._seen: dict[int, object] = {}  # which keeps each alive, so that no other takes its id

    def read(self, value: object, notes: list[object]) -> None:
        """Add its constants to the `notes`, which are the `code` or the `data`."""
        if isinstance(value, _CONSTANTS):
            notes.append(value)
        elif isinstance(value, tuple):
            self._read_all(value, notes)
            self.read(type(value), self.code)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            self._read_object(value, notes)

    def _read_all(self, values: Iterable[object], notes: list[object]) -> None:
        for value in list(values):
            self.read(value, notes)

    def _read_object(self, value: object, notes: list[object]) -> None:
        match value:
            case types.CodeType():
                self.code.append((value.co_code, value.co_names))
                self.is_whole &= dis.opmap["IMPORT_NAME"] not in value.co_code[::2]
                self._read_all(value.co_consts, self.code)
            case types.FunctionType() if not _is_library(value.__globals__.get("__name__")):
                self._read_function(value)
            case type():
                self._read_class(value)
            case types.MethodType():
                self._read_all((value.__func__, value.__self__), notes)
            case functools.partial():
                self._read_all((value.func, *value.args, *value.keywords.items()), notes)
            case Set():
                notes.append(sorted(map(repr, value)))
            case list():
                self._read_all(value, self.data)
            case Mapping():
                self._read_all(value.items(), self.data)
            case np.ndarray() | jax.Array() if _is_plain(value):
                self.data.append(of_array(value))
            case types.SimpleNamespace() | argparse.Namespace():
                self.read(vars(value), self.data)
            case _ if _is_users(type(value)) and hasattr(value, "__dict__"):
                self.read(type(value), self.code)
                self.read(vars(value), self.data)
            case _:
                self._read_from_a_library(value)

    def _read_function(self, function: types.FunctionType) -> None:
        self.read((function.__code__, function.__defaults__), self.code)
        self._read_all((function.__kwdefaults__ or {}).items(), self.code)
        self._read_all(vars(function).items(), self.code)
        names, global_names = _names_in(function.__code__)
        self.is_whole &= _WAYS_OUT.isdisjoint(names)
        outside = _named(global_names, function.__globals__)
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # it is still empty
                outside.append(cell.cell_contents)
        modules = set()
        for value in outside:  # which grows by what the function may take from a user's modules
            if not isinstance(value, types.ModuleType):
                self.read(value, self.code)
            elif _is_library(value.__name__):
                self._note_name(value.__name__, "")
            elif value not in modules:
                modules.add(value)
                outside += _named(names, vars(value))

    def _read_class(self, kind: type) -> None:
        if not _is_users(kind):
            self._note_name(kind.__module__, kind.__qualname__)
        for base in filter(_is_users, kind.__mro__):
            for name, member in sorted(vars(base).items()):
                if not name.startswith(("__", "_abc")) or name in ("__call__", "__init__"):
                    self.read((name, member), self.code)

    def _read_from_a_library(self, value: object) -> None:
        """One of its functions, which may wrap a user's as `jit` does, or an object that is hardly read."""
        wrapped = [getattr(value, name) for name in _WRAPPED if hasattr(value, name)]
        self._read_all(wrapped, self.code)
        if isinstance(name := getattr(value, "__name__", None), str) and callable(value):
            self._note_name(getattr(value, "__module__", None) or "builtins", name)
        else:
            self.is_whole &= bool(wrapped) or hasattr(value, "__get__")  # as the field of a named tuple has
            settings = getattr(value, "__dict__", {}).items()
            self.data += [(name, one) for name, one in settings if isinstance(one, _CONSTANTS)]

    def _note_name(self, module: str, name: str) -> None:
        package = module.partition(".")[0]
        self.code.append((package, name))
        self.is_whole &= package in _STEADY_PACKAGES


@functools.lru_cache(maxsize=1024)
def _names_in(code: types.CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names and texts in it and its inner functions, and the globals that they read."""
    names = [*code.co_names, *(text for text in code.co_consts if isinstance(text, str))]
    global_names = [
        one.argval for one in dis.get_instructions(code) if one.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    ]
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            names += _names_in(inner)[0]
            global_names += _names_in(inner)[1]
    return tuple(names), tuple(global_names)


def _named(names: tuple[str, ...], scope: Mapping[str, object]) -> list[object]:
    return [scope[name] for name in dict.fromkeys(names) if name in scope and not name.startswith("__")]


def _is_plain(array: AnyArray) -> bool:
    is_numeric = jax.numpy.issubdtype(array.dtype, np.number) or array.dtype == bool
    return is_numeric and not isinstance(array, jax.core.Tracer)


def _is_users(kind: type) -> bool:
    """A class that `exec` or `type` has made may name a library's module, so its methods are asked too."""
    methods = (method for method in methods_of(kind).values() if isinstance(method, types.FunctionType))
    homes = (getattr(kind, "__module__", None), *(method.__globals__.get("__name__") for method in methods))
    return not all(map(_is_library, homes))


def _is_library(module: str | None) -> bool:
    """Whether it is Python's, ours or an installed package's."""
    file = getattr(sys.modules.get(str(module)), "__file__", None) or ""
    is_installed = "site-packages" in file or "dist-packages" in file
    return module != "__main__" and (is_installed or str(module).partition(".")[0] in _STEADY_PACKAGES)
