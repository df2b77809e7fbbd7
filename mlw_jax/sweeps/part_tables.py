"""The tables of a sweep file that declare learners, environments and targets."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from mlw_jax import registry
from mlw_jax._core import checks
from mlw_jax._core.capabilities import offers
from mlw_jax.learners.expanded import Expanded
from mlw_jax.sweeps.toml_tables import Table
from mlw_jax.targets import MAX_LITERALS, DecisionList, parse_target

MAX_RANDOM = 10_000

_WRAPPING = ("expand", "negations")
_LIST_FORMS = {"layer_sizes": (), "text": (), "random": ("r", "depth", "n", "seed")}


class Family(NamedTuple):
    """The parts of one name in a table. They can be counted before they are made."""

    table: Table
    make: Callable[..., Any]
    axes: dict[str, Sequence[Any]]

    def size(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def parts(self, check: Callable[[Any], None] = lambda made: None) -> Iterator[Any]:
        with self.table.blamed():
            for values in itertools.product(*self.axes.values()):
                made = self.make(**dict(zip(self.axes, values, strict=True)))
                check(made)
                yield made


class _Form(NamedTuple):
    """One way to make a class: its own arguments, or those of one of its `constructors`."""

    make: Callable[..., Any]
    is_random: bool = False

    def allowed(self) -> list[str]:
        return ["random"] * self.is_random + list(registry.arguments(self.make))

    def required(self) -> list[str]:
        needed = [key for key, one in registry.arguments(self.make).items() if one.default is one.empty]
        return ["random", *(key for key in needed if key != "seed")] if self.is_random else needed

    def axes(self, table: Table) -> dict[str, Sequence[Any]]:
        arguments = registry.arguments(self.make)
        sequences = [key for key, argument in arguments.items() if "Sequence" in str(argument.annotation)]
        apart = ("name", "random", "seed") if self.is_random else ("name",)
        keys = (key for key in table.values if key not in apart)
        axes = {key: table.axis_of_lists(key) if key in sequences else table.axis(key) for key in keys}
        return {**axes, **({"seed": _seeds(table)} if self.is_random else {})}


def families(role: str, table: Table, top_level: Sequence[str]) -> Iterator[Family]:
    """`top_level` are the keys that belong above the tables."""
    if "name" not in table.values and role == "target":
        yield _nameless_targets(table, top_level)
        return
    if "name" not in table.values:
        table.allow(["name", *(key for kind in registry.kinds(role).values() for key in _keys(kind, table))])
        table.require(["name"])
    for name in table.axis("name"):
        with table.blamed("name"):
            kind = registry.find(role, name)
        keys = _keys(kind, table)
        wrapping = _WRAPPING if role == "learner" and "expand" not in keys else ()
        table.allow(["name", *keys, *wrapping], owner=registry.name_key(kind), top_level=top_level)
        form = _chosen(kind, table, [key for key in table.values if key in keys and key != "name"])
        make = functools.partial(registry.build, form.make)
        if (table.values.keys() - keys) & set(wrapping):
            table.require(["expand"])
            make = functools.partial(_expanded, make)
        yield Family(table, make, form.axes(table))


def _forms(kind: Any, table: Table) -> list[_Form]:
    own = kind.maker(table.path.parent) if offers(kind, "maker") else kind
    others = kind.constructors if offers(kind, "constructors") else ()
    return [_Form(own), *(_Form(getattr(kind, name), name == "random") for name in others)]


def _keys(kind: Any, table: Table) -> list[str]:
    return [key for form in _forms(kind, table) for key in form.allowed()]


def _chosen(kind: Any, table: Table, given: list[str]) -> _Form:
    """The first form that fits the keys. If none does, the error is about the nearest."""

    def faults(form: _Form) -> tuple[list[str], list[str]]:
        strays = [key for key in given if key not in form.allowed()]
        return strays, [key for key in form.required() if key not in table.values]

    forms = _forms(kind, table)
    nearest = min(forms, key=lambda form: tuple(map(len, faults(form))))
    strays, missing = faults(nearest)
    choices = " or ".join(f"({', '.join(form.required())})" for form in forms)
    advice = f": {registry.name_key(kind)} takes {choices}" * (len(forms) > 1)
    if strays:
        table.refuse(f"{strays[0]} does not go with the other keys{advice}", strays[0])
    if missing:
        table.refuse(f"{missing[0]} is missing{advice}", "")
    return nearest


def _expanded(make: Callable[..., Any], expand: Any, negations: Any = True, **arguments: Any) -> Expanded:
    return Expanded(make(**arguments), checks.whole("expand", expand, 1, MAX_LITERALS), negations)


def _nameless_targets(table: Table, top_level: Sequence[str]) -> Family:
    """Decision lists, or texts of any kind."""
    if "length" in table.values:
        table.refuse("length is called r, as in the paper")
    keys = [*_LIST_FORMS, *_LIST_FORMS["random"]]
    for key in (key for key in table.values if key not in keys and key not in top_level):
        if owners := [name for name, kind in registry.kinds("target").items() if key in _keys(kind, table)]:
            table.refuse(f"{key} needs the name of a class beside it: {' or '.join(owners)}", key)
    table.allow(keys, top_level=top_level)
    forms = [form for form in _LIST_FORMS if form in table.values]
    if len(forms) != 1:
        table.refuse("a target needs exactly one of layer_sizes, text and random, or the name of a class")
    table.allow([*forms, *_LIST_FORMS[forms[0]]], owner=f"a target given by {forms[0]}")
    if forms == ["text"]:
        return Family(table, parse_target, {"text": table.axis("text")})
    if forms == ["layer_sizes"]:
        sizes = table.axis("layer_sizes")
        several = all(isinstance(entry, list) and entry for entry in sizes)
        return Family(table, DecisionList.from_layer_sizes, {"layer_sizes": sizes if several else [sizes]})

    table.require(["r", "depth"])
    axes = {key: table.axis(key) for key in _LIST_FORMS["random"] if key in table.values}
    return Family(table, _random_list, {**axes, "seed": _seeds(table)})


def _seeds(table: Table) -> range:
    with table.blamed():
        count = checks.whole("random", table.values["random"], 1, MAX_RANDOM)
        first = checks.whole("seed", table.values.get("seed", 0), 0, checks.MAX_SEED - count)
    return range(first, first + count)


def _random_list(r: Any, depth: Any, seed: int, n: Any = None) -> DecisionList:
    return DecisionList.random(checks.whole("r", r, 1, checks.MAX_WIDTH) if n is None else n, r, depth, seed)
