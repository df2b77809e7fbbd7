"""The tables of a sweep file that declare learners, environments and targets."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mlw_jax import registry
from mlw_jax._core import checks
from mlw_jax._core.capabilities import offers
from mlw_jax._core.declarations import Declaration, Parameter
from mlw_jax.learners.expanded import Expanded
from mlw_jax.sweeps.axes import MAX_AXIS
from mlw_jax.sweeps.toml_tables import TomlTable
from mlw_jax.sweeps.zipped import unzipped
from mlw_jax.targets import MAX_LITERALS, DecisionList, parse_target

MAX_RANDOM = 10_000

_WRAPPING = ("expand", "negations")
_LIST_FORMS = {"layer_sizes": (), "text": (), "random": ("r", "depth", "n", "seed")}


class Recipe(NamedTuple):
    """The parts of one name in a table. They can be counted before they are made."""

    table: TomlTable
    make: Callable[..., object]
    axes: Mapping[str, Sequence[object]]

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

    declaration: Declaration[object]
    is_random: bool = False  # then the key `random` counts the seeds, which begin at `seed`

    def allowed(self) -> list[str]:
        keys = list(self.declaration.parameters)
        return ["random", *keys] if self.is_random else keys

    def required(self) -> list[str]:
        keys = [key for key, parameter in self.declaration.parameters.items() if parameter.is_required]
        return ["random", *(key for key in keys if key != "seed")] if self.is_random else keys

    def axes(self, table: TomlTable) -> dict[str, Sequence[object]]:
        lists = [key for key, parameter in self.declaration.parameters.items() if parameter.takes_list]
        apart = ("name", "random", "seed") if self.is_random else ("name",)
        axes: dict[str, Sequence[object]] = {}
        for key in table.values:
            if key not in apart:
                axes[key] = table.axis_of_lists(key) if key in lists else table.axis(key)
        if self.is_random:
            axes["seed"] = _seeds(table)
        return axes


def recipes(role: str, table: TomlTable, top_level: Sequence[str]) -> list[Recipe]:
    """`top_level` are the keys that belong above the tables."""
    if "name" not in table.values:
        if role == "target":
            return [_nameless_targets(table, top_level)]
        table.allow(["name", *(key for kind in registry.kinds(role).values() for key in _keys(kind, table))])
        table.require(["name"])
    return [_named(role, name, table, top_level) for name in table.axis("name")]


def _named(role: str, name: object, table: TomlTable, top_level: Sequence[str]) -> Recipe:
    with table.blamed("name"):
        kind = registry.find(role, name)
    keys = _keys(kind, table)
    wrapping = _WRAPPING if role == "learner" and "expand" not in keys else ()
    table.allow(["name", *keys, *wrapping], owner=registry.name_key(kind), top_level=top_level)
    form = _chosen(kind, table, [key for key in table.values if key in keys and key != "name"])
    make: Callable[..., object] = functools.partial(registry.build_declared, form.declaration)
    if any(key in table.values and key not in keys for key in wrapping):
        table.require(["expand"])
        make = functools.partial(_expanded, make)
    axes = form.axes(table)
    for key, parameter in form.declaration.parameters.items():
        if key in axes:
            axes[key] = _with_inner_parts(axes[key], _Field(table, key, parameter, role))
    return Recipe(table, make, axes)


class _Field(NamedTuple):
    """A key whose values may be tables that declare inner parts."""

    table: TomlTable
    key: str
    parameter: Parameter
    holder: str  # the role of the table's own part

    def choices(self, value: object) -> Sequence[object]:
        """All that one value stands for. A list stands for every combination of its entries' choices."""
        if isinstance(value, list) and any(map(self._role, value)):
            each = list(map(self.choices, value))
            self.check_count(math.prod(map(len, each)))
            return list(itertools.product(*each))
        role = self._role(value)
        if not role or not isinstance(value, dict):
            return [value]
        tables = unzipped(self.table.within(self.key, value))
        found = [recipe for table in tables for recipe in recipes(role, table, ())]
        self.check_count(sum(recipe.size() for recipe in found))
        return [part for recipe in found for part in recipe.parts()]

    def check_count(self, count: int) -> None:
        with self.table.blamed(self.key):
            checks.whole(f"the number of values of {self.key}", count, 1, MAX_AXIS)

    def _role(self, value: object) -> str | None:
        return registry.role_of_table(value, self.parameter, self.holder) if isinstance(value, dict) else None


def _with_inner_parts(values: Sequence[object], field: _Field) -> Sequence[object]:
    axis: list[object] = []
    for value in values:
        axis += field.choices(value)
        field.check_count(len(axis))
    return axis


def _forms(kind: type[Any], table: TomlTable) -> list[_Form]:
    own = kind.maker(table.path.parent) if offers(kind, "maker") else kind
    names = kind.constructors if offers(kind, "constructors") else ()
    others = [_Form(Declaration(getattr(kind, name)), is_random=name == "random") for name in names]
    return [_Form(Declaration(own)), *others]


def _keys(kind: type, table: TomlTable) -> list[str]:
    return [key for form in _forms(kind, table) for key in form.allowed()]


def _chosen(kind: type, table: TomlTable, given: list[str]) -> _Form:
    """The first form that fits the keys. If none does, the error is about the nearest."""

    def strays(form: _Form) -> list[str]:
        return [key for key in given if key not in form.allowed()]

    def missing(form: _Form) -> list[str]:
        return [key for key in form.required() if key not in table.values]

    forms = _forms(kind, table)
    nearest = min(forms, key=lambda form: (len(strays(form)), len(missing(form))))
    choices = " or ".join(f"({', '.join(form.required())})" for form in forms)
    advice = f": {registry.name_key(kind)} takes {choices}" if len(forms) > 1 else ""
    if strays(nearest):
        key = strays(nearest)[0]
        table.refuse(f"{key} does not go with the other keys{advice}", key)
    if missing(nearest):
        table.refuse(f"{missing(nearest)[0]} is missing{advice}", "")
    return nearest


def _expanded(make: Callable[..., Any], expand: int, negations: bool = True, **arguments: object) -> Expanded:
    return Expanded(make(**arguments), checks.whole("expand", expand, 1, MAX_LITERALS), negations)


def _nameless_targets(table: TomlTable, top_level: Sequence[str]) -> Recipe:
    """Decision lists, or texts of any kind."""
    if "length" in table.values:
        table.refuse("length is called r, as in the paper")
    keys = [*_LIST_FORMS, *_LIST_FORMS["random"]]
    strays = [key for key in table.values if key not in keys and key not in top_level]
    for key in strays:
        owners = [name for name, kind in registry.kinds("target").items() if key in _keys(kind, table)]
        if owners:
            table.refuse(f"{key} needs the name of a class beside it: {' or '.join(owners)}", key)
    table.allow(keys, top_level=top_level)
    forms = [form for form in _LIST_FORMS if form in table.values]
    if len(forms) != 1:
        table.refuse("a target needs exactly one of layer_sizes, text and random, or the name of a class")
    table.allow([*forms, *_LIST_FORMS[forms[0]]], owner=f"a target given by {forms[0]}")
    if forms == ["text"]:
        return Recipe(table, parse_target, {"text": table.axis("text")})
    if forms == ["layer_sizes"]:
        sizes = table.axis("layer_sizes")
        several = all(isinstance(entry, list) and entry for entry in sizes)
        return Recipe(table, DecisionList.from_layer_sizes, {"layer_sizes": sizes if several else [sizes]})

    table.require(["r", "depth"])
    axes = {key: table.axis(key) for key in _LIST_FORMS["random"] if key in table.values}
    return Recipe(table, _random_list, {**axes, "seed": _seeds(table)})


def _seeds(table: TomlTable) -> range:
    with table.blamed():
        count = checks.whole("random", table.values["random"], 1, MAX_RANDOM)
        first = checks.whole("seed", table.values.get("seed", 0), 0, checks.MAX_SEED - count)
    return range(first, first + count)


def _random_list(r: int, depth: int, seed: int, n: int | None = None) -> DecisionList:
    return DecisionList.random(checks.whole("r", r, 1, checks.MAX_WIDTH) if n is None else n, r, depth, seed)
