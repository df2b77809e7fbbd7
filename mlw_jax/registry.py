"""The one table from names to classes, for sweep files, the command line, reports and saved models."""

import builtins
import contextlib
import functools
import inspect
import types
import typing
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Literal, TypeVar, Union

import mlw_jax
from mlw_jax._core import checks
from mlw_jax._core.parts import NEEDS, name_of

Kind = TypeVar("Kind", bound=type)

_ADDED: list[type] = []


def register(kind: Kind) -> Kind:
    """Make a class of learner, environment or target known by its `name`.

    It then works in sweep files, `mlw learn`, `compare`, `Classifier` and saved models. A name that is taken
    is refused, unless the same class is being defined again, as when a notebook's cell is run twice.

    Args:
        kind: The class, with the methods of its protocol and a text `name` as a class attribute.

    Returns:
        The same class, so this serves as a decorator.

    >>> import mlw_jax as mlw
    >>> @register
    ... class Lively(mlw.Winnow):
    ...     name = "lively"
    >>> mlw.data.Classifier("lively", alpha=4).fit([[0], [1]], [0, 1]).model_.learner
    Lively(alpha=4)
    """
    if not isinstance(kind, type):
        raise TypeError(f"register takes a class, such as {type(kind).__name__}, not one of its instances")
    if (role := _role(kind)) is None:
        raise TypeError(
            f"{kind.__name__} needs a name that is a text and a class attribute, and then the methods of a "
            "learner (init, predict, step), an environment (init, step) or a target (__call__)"
        )
    if (owner := _spellings(role).get(name_key(kind))) not in (None, kind):
        if owner not in _ADDED or repr(owner) != repr(kind) or "<locals>" in repr(kind):
            raise ValueError(f"the {role} name {name_key(kind)!r} is taken, by {owner.__name__}")
        _ADDED.remove(owner)
    if owner is not kind:
        _ADDED.append(kind)
    return kind


@functools.cache
def built_in() -> tuple[type, ...]:
    """Those that the package exports. Its functions are left alone, since they are slow to import."""
    classes = (getattr(mlw_jax, name) for name in mlw_jax.__all__ if name[0].isupper())
    return tuple(kind for kind in classes if _role(kind) and not inspect.isabstract(kind))


def kinds(role: str) -> dict[str, Any]:
    return {name_key(kind): kind for kind in (*built_in(), *_ADDED) if _role(kind) == role}


def find(role: str, name: object) -> Any:
    """By its name or its class's, in any letter case."""
    if (kind := _spellings(role).get(plain(str(name)))) is None:
        advice = "For a class of your own, call mlw.register, in a module that you give to --import"
        raise ValueError(f"{checks.unknown(role, str(name), list(kinds(role)))}. {advice}")
    return kind


def arguments(make: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The named arguments of a class, by their plain spellings."""
    given = inspect.signature(make).parameters.values()
    return {plain(one.name): one for one in given if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)}


def build(make: Callable[..., Any], /, **settings: Any) -> Any:
    """With those of the settings that it takes. A text such as "3/2" becomes a number where one is wanted."""
    taken = arguments(make)
    given = ((taken[plain(key)], value) for key, value in settings.items() if plain(key) in taken)
    return make(**{one.name: _converted(one.name, value, _declared(make, one)) for one, value in given})


def name_key(kind: type) -> str:
    return plain(name_of(kind))


def plain(word: str) -> str:
    return word.lower().replace("-", "_")


def _converted(name: str, value: object, allowed: list[object]) -> object:
    """A text stays one where its argument takes it, and else becomes what it spells."""
    if isinstance(value, str):
        takes_it = str in allowed or value in allowed
        if value.lower() in ("true", "false") and (bool in allowed or not takes_it):
            return value.lower() == "true"
        if takes_it:
            return value
        text, value = value, _number(value)
        if allowed == [int] and isinstance(value, float):
            if not value.is_integer():
                raise ValueError(f"{name} must be a whole number, not {text}")
            return int(value)
    return float(value) if type(value) is int and allowed == [float] else value


def _number(text: str) -> int | float | str:
    with contextlib.suppress(ValueError):
        return int(text)
    with contextlib.suppress(ValueError, ZeroDivisionError):
        return float(Fraction(text) if "/" in text else text)
    return text


def _declared(make: Callable[..., Any], argument: inspect.Parameter) -> list[object]:
    """The types and literal values of an annotation, or without one `str` if its default is one."""
    annotation = argument.annotation
    if annotation in (argument.empty, Any):
        return [str] if isinstance(argument.default, str) else []
    holder = types.SimpleNamespace(__annotations__={"own": annotation})
    with contextlib.suppress(NameError):  # under `from __future__ import annotations` it is a text
        annotation = typing.get_type_hints(holder, vars(inspect.getmodule(make) or builtins))["own"]
    return [one for one in _alternatives(annotation) if one is not types.NoneType]


def _alternatives(annotation: object) -> list[object]:
    if typing.get_origin(annotation) not in (Literal, Union, types.UnionType):
        return [annotation]
    return [one for member in typing.get_args(annotation) for one in _alternatives(member)]


def _spellings(role: str) -> dict[str, Any]:
    return {plain(kind.__name__): kind for kind in reversed(kinds(role).values())} | kinds(role)


def _role(kind: type) -> str | None:
    """`n` and `conservative` may be fields, which a class does not show."""
    members, named = {*dir(kind), "n", "conservative"}, isinstance(getattr(kind, "name", ""), str)
    return next((role for role, needs in NEEDS.items() if named and members.issuperset(needs)), None)
