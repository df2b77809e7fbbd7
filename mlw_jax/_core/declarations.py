"""A part's parameters, as the typed arguments of its constructor declare them.

From here come its keys in a sweep file and in `--set`, and how a saved model or a row makes it again.
"""

import builtins
import contextlib
import functools
import inspect
import types
import typing
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Generic, Literal, TypeVar, Union

Made = TypeVar("Made", covariant=True)


class Declaration(Generic[Made]):
    """Of a class, or of a function that makes its instances. A key may be in any letter case."""

    def __init__(self, make: Callable[..., Made]) -> None:
        self.make = make
        self.parameters = {
            plain(argument.name): Parameter(argument, make)
            for argument in inspect.signature(make).parameters.values()
            if argument.kind not in (argument.VAR_KEYWORD, argument.VAR_POSITIONAL)
        }

    def takes(self, key: str) -> bool:
        return plain(key) in self.parameters

    def build(self, /, **settings: object) -> Made:
        """With those of the settings that it takes."""
        arguments = {}
        for key, value in settings.items():
            if self.takes(key):
                parameter = self.parameters[plain(key)]
                arguments[parameter.name] = parameter.converted(value)
        for parameter in self.parameters.values():
            if parameter.is_required and parameter.name not in arguments:
                raise TypeError(f"{self.make.__name__} needs a setting for its {parameter.name}")
        return self.make(**arguments)


class Parameter:
    def __init__(self, argument: inspect.Parameter, make: Callable[..., object]) -> None:
        self.name = argument.name
        self.is_required = argument.default is argument.empty
        self._argument, self._make = argument, make

    @property
    def takes_list(self) -> bool:
        return "Sequence" in str(self._argument.annotation)

    @functools.cached_property
    def allowed(self) -> list[object]:
        """The types and literal values of its annotation, or without one `str` if its default is a text."""
        annotation = self._argument.annotation
        if annotation in (inspect.Parameter.empty, Any):
            return [str] if isinstance(self._argument.default, str) else []
        holder = types.SimpleNamespace(__annotations__={"own": annotation})
        namespace = vars(inspect.getmodule(self._make) or builtins)
        with contextlib.suppress(NameError):  # under `from __future__ import annotations` it is a text
            annotation = typing.get_type_hints(holder, namespace)["own"]
        return [one for one in _alternatives(annotation) if one is not types.NoneType]

    def converted(self, value: object) -> object:
        if isinstance(value, str):
            value = self._parsed(value)
        return float(value) if type(value) is int and self.allowed == [float] else value

    def _parsed(self, text: str) -> object:
        """A text stays one where it is allowed, and else becomes what it spells, as "3/2" does 1.5."""
        may_stay = str in self.allowed or text in self.allowed
        if text.lower() in ("true", "false") and (bool in self.allowed or not may_stay):
            return text.lower() == "true"
        if may_stay:
            return text
        number = _number(text)
        if self.allowed == [int] and isinstance(number, float):
            if not number.is_integer():
                raise ValueError(f"{self.name} must be a whole number, not {text}")
            return int(number)
        return number


def plain(word: str) -> str:
    """The spelling in which names and keys are compared."""
    return word.lower().replace("-", "_")


def _number(text: str) -> int | float | str:
    with contextlib.suppress(ValueError):
        return int(text)
    with contextlib.suppress(ValueError, ZeroDivisionError):
        return float(Fraction(text) if "/" in text else text)
    return text


def _alternatives(annotation: object) -> list[object]:
    if typing.get_origin(annotation) not in (Literal, Union, types.UnionType):
        return [annotation]
    return [one for member in typing.get_args(annotation) for one in _alternatives(member)]
