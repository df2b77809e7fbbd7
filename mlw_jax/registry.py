"""The one table from names to classes, for sweep files, the command line, reports and saved models."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import mlw_jax
from mlw_jax._core import checks
from mlw_jax._core.declarations import Declaration, Made, plain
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
    role = role_of(kind)
    if role is None:
        raise TypeError(
            f"{kind.__name__} needs a name that is a text and a class attribute, and then the methods of a "
            "learner (init, predict, step), an environment (init, step) or a target (__call__)"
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
def built_in() -> tuple[type, ...]:
    """Those that the package exports. Its functions are left alone, since they are slow to import."""
    classes = (getattr(mlw_jax, name) for name in mlw_jax.__all__ if name[0].isupper())
    return tuple(kind for kind in classes if role_of(kind) and not inspect.isabstract(kind))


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
    """With those of the settings that it takes. A text such as "3/2" becomes a number where one is wanted."""
    return Declaration(make).build(**settings)


def name_key(kind: type) -> str:
    return plain(name_of(kind))


def _spellings(role: str) -> dict[str, type]:
    return {plain(kind.__name__): kind for kind in reversed(kinds(role).values())} | kinds(role)


def role_of(kind: type) -> str | None:
    """`n` and `conservative` may be fields, which a class does not show."""
    if not isinstance(getattr(kind, "name", ""), str):
        return None
    members = {*dir(kind), "n", "conservative"}
    return next((role for role, needs in NEEDS.items() if members.issuperset(needs)), None)
