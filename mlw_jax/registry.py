"""The one table from names to classes, for sweep files, the command line, reports and saved models."""

import functools
import inspect
import typing
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import mlw_jax
from mlw_jax._core import checks
from mlw_jax._core.declarations import Declaration, Made, Parameter, plain
from mlw_jax._core.nesting import is_part
from mlw_jax._core.parts import fields_of, name_of, role_of
from mlw_jax.targets import parse_target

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
    role = role_of(kind)
    if role is None or not _has_one_name(kind):
        raise TypeError(
            f"{kind.__name__} needs a name that is a text and a class attribute, and then the methods of a "
            "learner (init, predict, step), an environment (init, step or respond) or a target (__call__)"
        )
    owner = _spellings(role).get(name_key(kind))
    if owner is kind:
        return kind
    if owner is not None:
        is_defined_again = owner in _ADDED and repr(owner) == repr(kind) and "<locals>" not in repr(kind)
        if not is_defined_again:
            raise ValueError(f"the {role} name {name_key(kind)!r} is taken, by {owner.__name__}")
        _ADDED.remove(owner)
    _ADDED.append(kind)
    return kind


@functools.cache
def _exported() -> tuple[type, ...]:
    """The package's functions are left alone, since they are slow to import."""
    classes = (getattr(mlw_jax, name) for name in mlw_jax.__all__ if name[0].isupper())
    return tuple(kind for kind in classes if role_of(kind) and not inspect.isabstract(kind))


def built_in() -> tuple[type, ...]:
    """Those that a row of results may name."""
    return tuple(filter(_has_one_name, _exported()))


def kinds(role: str) -> dict[str, type]:
    return {name_key(kind): kind for kind in (*built_in(), *_ADDED) if role_of(kind) == role}


def find(role: str, name: object) -> type[Any]:
    """By its name or its class's, in any letter case."""
    kind = _spellings(role).get(plain(str(name)))
    if kind is None:
        advice = "For a class of your own, call mlw.register, in a module that you give to --import"
        raise ValueError(f"{checks.unknown(role, str(name), list(kinds(role)))}. {advice}")
    return kind


def build(make: Callable[..., Made], /, **settings: object) -> Made:
    """With those of the settings that it takes. A text such as "3/2" becomes a number where one is wanted.

    An inner part is given by its name, or by a mapping with its `name` and settings. It also gets the
    settings that are left over, and those that have its field's name as a prefix.
    """
    return build_declared(Declaration(make), **settings)


def build_declared(declaration: Declaration[Made], /, **settings: object) -> Made:
    """`build`, for many parts of one class, whose signature is then read once."""
    holder = role_of(declaration.make)
    left_over = {plain(key): value for key, value in settings.items() if not declaration.takes(key)}
    own = {}
    for key, value in settings.items():
        if declaration.takes(key):
            own[key] = _as_part(value, declaration.parameters[plain(key)], holder, left_over)
    return declaration.build(**own)


def keys_of(part: object) -> list[str]:
    """All the settings with which `build` could have made it."""
    keys = list(Declaration(type(part)).parameters)
    for field, inner in fields_of(part).items():
        if is_part(inner):
            keys += [f"{prefix}{key}" for key in keys_of(inner) for prefix in ("", f"{field}_")]
    return list(dict.fromkeys(keys))


def held_role(parameter: Parameter) -> str | None:
    """That of the part, or the parts, which its annotation asks for."""
    annotations = list(parameter.allowed)
    for annotation in annotations:
        annotations += typing.get_args(annotation)
    return next(filter(None, (role_of(one) for one in annotations if isinstance(one, type))), None)


def role_of_table(table: Mapping[str, object], parameter: Parameter, holder: str | None) -> str | None:
    """That of the part which a mapping describes, if it does. By default it has the role of its `holder`."""
    is_untyped = parameter.allowed in ([], [object], [tuple], [list])
    return held_role(parameter) or (holder if is_untyped and "name" in table else None)


def name_key(kind: type) -> str:
    return plain(name_of(kind))


def _as_part(value: object, parameter: Parameter, holder: str | None, others: Mapping[str, object]) -> object:
    """Any value that describes no part stays as it is."""
    if isinstance(value, list) and value and all(isinstance(entry, Mapping) for entry in value):
        entries = [_as_part(entry, parameter, holder, {}) for entry in value]
        return tuple(entries) if all(map(is_part, entries)) else value
    role = held_role(parameter)
    if role and isinstance(value, str) and str not in parameter.allowed:
        if role == "target" and plain(value) not in _spellings(role):
            return parse_target(value)
        value = {"name": value}
    if not isinstance(value, Mapping):
        return value
    role = role_of_table(value, parameter, holder)
    if role is None:
        return value

    prefix = f"{plain(parameter.name)}_"
    settings = dict(others) if role == holder else {}
    settings |= {key.removeprefix(prefix): one for key, one in others.items() if key.startswith(prefix)}
    settings |= {key: one for key, one in value.items() if key != "name"}
    return build(find(role, value.get("name")), **settings)


def _spellings(role: str) -> dict[str, type]:
    classes = [kind for kind in (*_exported(), *_ADDED) if role_of(kind) == role]
    return {plain(kind.__name__): kind for kind in reversed(classes)} | kinds(role)


def _has_one_name(kind: type) -> bool:
    """`Expanded` has that of its learner."""
    return isinstance(getattr(kind, "name", ""), str)
