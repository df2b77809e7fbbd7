"""Which optional members of a part hold, and the record of them that the engines read.

A member describes some methods, as `rows` describes `predict`. A subclass that overrides one of those, or a
helper that they may call, loses the member that it inherited, until it defines that again itself.
"""

import dataclasses
import inspect
from collections.abc import Sequence
from typing import Any, TypeGuard, TypeVar, overload

import jax

from mlw_jax._core.authorship import is_ours, methods_of, patches

Kind = TypeVar("Kind")

_PREDICTION = ("predict", "hypothesis", "first_to_fire", "output")
_LEARNING = (*_PREDICTION, "init", "start", "step", "update")

_DESCRIBED: dict[str, tuple[str, ...]] = {
    # Of a learner.
    "conservative": ("step",),
    **dict.fromkeys(["rows", "exact_rows", "probability"], _PREDICTION),
    "rounding": (*_PREDICTION, "rows"),
    "score": (*_PREDICTION, "probability"),
    "attributes_used": (*_PREDICTION, "step"),
    "nonnegative_rows": ("rows", "hypothesis", "start", "update", "step"),
    **dict.fromkeys(["local_updates", "after_mistake"], (*_LEARNING, "rows")),
    "quick_step": (*_LEARNING, "after_mistake"),
    **dict.fromkeys(
        ["mistake_bound", "rules_out", "takes_reals", "expansion", "without_constant"], _LEARNING
    ),
    **dict.fromkeys(["awaits_depth", "checked_instances"], ()),
    # Of an environment.
    "chance_on": ("init", "step", "flips"),
    "stationary": ("init", "step"),
    "ahead": ("step",),
    **dict.fromkeys(["bits_redrawn", "redraws", "jump"], ("step", "flips")),
    **dict.fromkeys(["overlay", "proposals"], ("step", "flips", "redraws")),
    **dict.fromkeys(["places", "place", "placed", "in_reach"], ("step", "flips", "example")),
    **dict.fromkeys(["respond", "gives_reals", "corrupts", "corrupted"], ()),
    # Of a target.
    **dict.fromkeys(["as_list", "as_threshold", "as_junta", "reduce", "attributes_read"], ("__call__",)),
    **dict.fromkeys(["schedule", "in_force"], ()),
    # Of any part, or its class.
    "padded": ("init", "step", "flips", "chance_on", "corrupted", "__call__"),
    "result_columns": ("__call__",),
    **dict.fromkeys(["tuning_grid", "constructors", "maker"], ("__init__",)),
}
_UNDERSTOOD = {"name", "weights", "with_depth", "_repr_html_"}.union(_DESCRIBED, *_DESCRIBED.values())
"""The methods of which it is known which members describe them. Any other is a helper."""


@overload
def offers(part: object, capability: type[Kind]) -> TypeGuard[Kind]: ...
@overload
def offers(part: object, capability: str) -> bool: ...
def offers(part: object, capability: type | str) -> bool:
    """Say whether a part has a capability.

    A subclass that overrides a method loses the inherited capabilities that describe it, as `rows` describes
    `predict`, until it defines them again itself.

    Args:
        part: A learner, an environment or a target, or its class.
        capability: The name of an optional member, such as `"takes_reals"`, or a protocol such as `HasRows`.

    Returns:
        True if the part has its members, and no optional one is false or lost. A `Learner` need not be
        conservative.

    >>> import mlw_jax as mlw
    >>> class Contrary(mlw.Winnow):
    ...     def predict(self, state, x):
    ...         return 1 - super().predict(state, x)
    >>> offers(mlw.Winnow(), "rows"), offers(Contrary(), "rows")
    (True, False)
    """
    if isinstance(capability, str):
        return member(part, capability) is not None
    names = {name for name in _declared(capability) if name == "__call__" or not name.startswith("_")}
    optional = (names & _DESCRIBED.keys()) - {"conservative"}
    return all(offers(part, name) if name in optional else _has(part, name) for name in names)


def _declared(kind: type) -> set[str]:
    """The names in a class and its bases, with the fields that only its instances hold."""
    return {name for base in kind.__mro__[:-1] for name in (*vars(base), *inspect.get_annotations(base))}


def _has(part: object, name: str) -> bool:
    return name in _declared(part) if isinstance(part, type) else hasattr(part, name)


def member(part: object, name: str) -> Any:
    """An optional member, or `None` if it is absent, false or lost."""
    if name not in _DESCRIBED:
        raise ValueError(f"{name!r} is no capability. The choices are {', '.join(sorted(_DESCRIBED))}")
    found = getattr(part, name, None)
    kind = part if isinstance(part, type) else type(part)
    return None if found in (None, False) or _is_lost(kind, name) else found


def _is_lost(kind: type, name: str) -> bool:
    """Whether a class further down than the member has overridden what it describes."""
    described, bases = _DESCRIBED[name], kind.__mro__
    if not described:
        return False
    stated = next((place for place, base in enumerate(bases) if vars(base).get(name)), 0)
    overridden = list(patches(kind))
    for place, base in enumerate(bases[:stated]):
        for own, method in methods_of(base).items():
            if (own in described or not is_ours(method)) and _is_defined(own, bases[place + 1 :]):
                overridden.append(own)
    return any(own in described or own not in _UNDERSTOOD for own in overridden)


def _is_defined(name: str, classes: Sequence[type]) -> bool:
    found = (vars(base).get(name) for base in classes)
    return any(method and not getattr(method, "__isabstractmethod__", False) for method in found)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Capabilities:
    """What the engines may do with the parts of a run. It is made once, where they enter."""

    # The learner's.
    conservative: bool
    rows: bool
    strict_rows: bool
    nonnegative_rows: bool
    overlapping_rows: bool
    rounding: bool
    after_mistake: bool
    quick_step: bool
    local_updates: bool
    probability: bool
    # The environment's.
    responds: bool
    chance_on: bool
    gives_reals: bool
    flips: bool
    corrupts: bool
    ahead: bool
    redraws: bool
    overlay: bool
    places: bool
    pads_environment: bool
    # The target's.
    attributes_read: bool
    shifts: bool
    pads_target: bool

    @staticmethod
    def of(learner: object, environment: object = None, target: object = None) -> "Capabilities":
        def walks_with(*names: str) -> bool:
            """A short cut along a walk would not see the noise on its attributes."""
            return all(offers(environment, name) for name in names) and not offers(environment, "corrupts")

        return Capabilities(
            conservative=offers(learner, "conservative"),
            rows=offers(learner, "rows"),
            strict_rows=bool(getattr(learner, "strict_rows", False)),
            nonnegative_rows=offers(learner, "nonnegative_rows"),
            overlapping_rows=bool(getattr(learner, "overlapping_rows", False)),
            rounding=offers(learner, "rounding"),
            after_mistake=offers(learner, "after_mistake"),
            quick_step=offers(learner, "quick_step"),
            local_updates=offers(learner, "local_updates"),
            probability=offers(learner, "probability"),
            responds=offers(environment, "respond"),
            chance_on=offers(environment, "chance_on"),
            gives_reals=offers(environment, "gives_reals"),
            flips=hasattr(environment, "flips"),
            corrupts=offers(environment, "corrupts"),
            ahead=offers(environment, "ahead"),
            redraws=walks_with("bits_redrawn", "redraws", "jump"),
            overlay=walks_with("overlay", "jump"),
            places=walks_with("places", "place", "placed", "in_reach", "ahead"),
            pads_environment=offers(environment, "padded") and not offers(environment, "respond"),
            attributes_read=offers(target, "attributes_read"),
            shifts=offers(target, "in_force"),
            pads_target=offers(target, "padded"),
        )
