"""Parts that hold parts, and the one flat list of parameters by which tables and people know them.

An inner part's name stands for the field that holds it. Its parameters keep their own names, and take the
field's name as a prefix where two would collide. Those of a part in another role always do, since the run has
its own part in that role.
"""

from collections import Counter
from itertools import chain
from typing import Any

import jax

from mlw_jax._core.declarations import plain
from mlw_jax._core.parts import fields_of, name_of, parameters_of, role_of
from mlw_jax._core.pytrees import added_defaults

_UNSTATED = object()  # an `added` parameter at its default, which collides as it would at any other value


def is_part(value: object) -> bool:
    is_pytree = not jax.tree_util.all_leaves([value])
    return is_pytree and isinstance(getattr(value, "name", ""), str) and role_of(value) is not None


def are_parts(value: object) -> bool:
    return isinstance(value, list | tuple) and len(value) > 0 and all(map(is_part, value))


def inner_parts(part: object) -> dict[str, Any]:
    """By their fields."""
    return {field: value for field, value in _own(part, is_inner=True).items() if is_part(value)}


def flat_parameters(part: object) -> dict[str, Any]:
    """Its `name`, its parameters, and those of all the parts within it."""
    return {key: value for key, value in _flattened(part).items() if value is not _UNSTATED}


def _own(part: Any, is_inner: bool) -> dict[str, Any]:
    """The entries of a field that holds several parts are numbered from 1."""
    own: dict[str, Any]
    if is_inner and isinstance(getattr(type(part), "name", None), property):  # `Expanded` borrows its name
        own, parameters = {"name": plain(name_of(type(part)))}, fields_of(part)
    else:
        own, parameters = {"name": name_of(part)}, parameters_of(part)
    for field, value in parameters.items():
        if are_parts(value) and not is_part(value):
            own |= {f"{field}_{number}": one for number, one in enumerate(value, 1)}
        else:
            own[field] = value
    if role_of(part) == "environment":
        own["n"] = part.n
    return own | dict.fromkeys(added_defaults(part).keys() - own.keys(), _UNSTATED)


def _flattened(part: object, is_inner: bool = False) -> dict[str, Any]:
    flat = _own(part, is_inner)
    held = {field: value for field, value in flat.items() if is_part(value)}
    inner = {field: _flattened(one, is_inner=True) for field, one in held.items()}
    for field, theirs in inner.items():
        flat[field] = theirs.pop("name")
        if "n" in flat and theirs.get("n") == flat["n"]:
            del theirs["n"]

    uses = Counter(chain(flat, *inner.values()))
    for field, theirs in inner.items():
        has_other_role = role_of(held[field]) != role_of(part)
        for key, value in theirs.items():
            name = f"{field}_{key}" if has_other_role or uses[key] > 1 else key
            while name in flat:
                name = f"{field}_{name}"
            flat[name] = value
    return flat
