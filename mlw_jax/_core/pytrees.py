"""Frozen pytrees, and what loops and batches do with any pytree."""

import copy
import dataclasses
import functools
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import checks
from mlw_jax._core.arrays import Integers

Tree = TypeVar("Tree")


def static() -> Any:
    """Mark a field of a `Frozen` as a size: a new value compiles a new program."""
    return dataclasses.field(metadata={"static": True})


def added(default: object, *, static: bool = False) -> Any:
    """Mark a field that a release added to its class, with the default that behaves as the class did before.

    At that default the field is left out of all that is stored or shown, so earlier runs keep their identity.
    While `__init__` leaves it unset it is not a leaf either, so compiled programs pay nothing for it.
    """
    return dataclasses.field(default=default, kw_only=True, metadata={"static": static, "added": True})


def added_defaults(kind: object) -> dict[str, Any]:
    """The `added` fields of a dataclass, with their defaults."""
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return {field.name: field.default for field in fields if field.metadata.get("added")}


def stated_fields(part: Any) -> dict[str, Any]:
    """The fields of a dataclass, less the `added` ones that are at their defaults."""
    found = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
    for name, default in added_defaults(part).items():
        if not isinstance(found[name], jax.core.Tracer) and np.array_equal(found[name], default):
            del found[name]
    return found


class Frozen:
    """An immutable pytree whose fields are its annotations.

    A subclass checks its arguments in `__init__` and stores them with `_set`. Without one it takes its
    fields, as a dataclass does. JAX rebuilds a pytree from tracers, axes and other stand-ins, so
    unflattening does not go through `__init__`.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if isinstance(getattr(cls, "name", None), str) and "name" not in vars(cls):
            cls.name = cls.__name__  # type: ignore[attr-defined]  # or a sweep would give it its parent's rows
        first_init = next(base for base in cls.__mro__ if "__init__" in vars(base))
        is_plain = first_init is object or "_takes_its_fields" in vars(first_init)
        dataclasses.dataclass(init=is_plain, repr=False, eq=False, frozen=True)(cls)
        if is_plain:
            cls._takes_its_fields = True  # type: ignore[attr-defined]
        fields = dataclasses.fields(cls)  # type: ignore[arg-type]
        sizes = [field.name for field in fields if field.metadata.get("static")]
        leaves = [field.name for field in fields if field.name not in sizes]
        optional = added_defaults(cls).keys() - sizes

        def flatten(self: Frozen) -> tuple[list[tuple[object, object]], tuple[object, ...]]:
            values = (vars(self).get(name) if name in optional else getattr(self, name) for name in leaves)
            children = list(zip(map(jax.tree_util.GetAttrKey, leaves), values, strict=True))
            return children, tuple(getattr(self, name) for name in sizes)

        def unflatten(values: tuple[object, ...], children: Iterable[object]) -> Frozen:
            self = object.__new__(cls)
            given = zip(sizes + leaves, (*values, *children), strict=True)
            self._set(**{name: value for name, value in given if value is not None or name not in optional})
            return self

        jax.tree_util.register_pytree_with_keys(cls, flatten, unflatten)

    def _is_stacked(self) -> bool:
        """Whether this holds several settings along a leading axis, as vmap takes them."""

        def knows_its_shapes(node: object) -> bool:  # a user's part within may hold any arrays
            return node is not self and (isinstance(node, Frozen) or hasattr(node, "init"))

        nodes = jax.tree.leaves(self, is_leaf=knows_its_shapes)
        has_axis = any(np.ndim(node) > 0 for node in nodes if not knows_its_shapes(node))
        return has_axis or any(node._is_stacked() for node in nodes if isinstance(node, Frozen))

    def _set(self, **fields: object) -> None:
        vars(self).update(fields)

    def _with(self, **fields: object) -> Self:
        """A copy with other fields, which are not checked."""
        changed = copy.copy(self)
        changed._set(**fields)
        return changed

    def __eq__(self, other: object) -> bool:
        (mine, my_shape), (theirs, their_shape) = jax.tree.flatten(self), jax.tree.flatten(other)
        return my_shape == their_shape and all(map(np.array_equal, mine, theirs))  # type: ignore[operator]

    def __hash__(self) -> int:
        return hash(jax.tree.structure(self))

    def __repr__(self) -> str:
        fields = (f"{name}={value}" for name, value in stated_fields(self).items())
        return f"{type(self).__name__}({', '.join(fields)})"


class Shared(Frozen):
    """Large tables, of which a whole batch of runs uses one copy. `stack` and `take` pass them through."""

    def _is_stacked(self) -> bool:
        return False

    def _tables(self) -> object:
        """Those that are its identity. Any others follow from them."""
        return self

    @functools.cached_property
    def digest(self) -> str:
        found = hashlib.sha256()
        for leaf in map(np.ascontiguousarray, jax.tree.leaves(self._tables())):
            found.update(f"{leaf.shape} {leaf.dtype}".encode())
            found.update(leaf.data)
        return found.hexdigest()[:16]


class _Hole(Frozen):
    """Where `split_shared` took something out."""


def split_shared(tree: Tree) -> tuple[Tree, list[Shared]]:
    """The tree with holes in place of its shared parts, and those parts."""
    nodes, structure = jax.tree.flatten(tree, is_leaf=_is_shared)
    rest = jax.tree.unflatten(structure, [_Hole() if _is_shared(node) else node for node in nodes])
    return rest, list(filter(_is_shared, nodes))


def join_shared(tree: Tree, shared: Sequence[Shared]) -> Tree:
    """The reverse of `split_shared`."""
    parts = iter(shared)
    return jax.tree.map(lambda node: next(parts) if _is_hole(node) else node, tree, is_leaf=_is_hole)


def _is_hole(node: object) -> bool:
    return isinstance(node, _Hole)


def _is_shared(node: object) -> bool:
    return isinstance(node, Shared)


def array_module(values: object) -> Any:
    """NumPy where it serves, since JAX would compile each small operation anew for each size."""
    return jnp if checks.is_traced(values) or checks.is_key(values) else np


def stack(trees: Sequence[Tree]) -> Tree:
    """Pytrees of one shape, with the same shared parts, as one pytree with a leading axis, on the host."""

    def one(*nodes: Any) -> Any:
        if _is_shared(nodes[0]):
            return nodes[0]
        return jnp.stack(nodes) if checks.is_key(nodes[0]) else np.array(nodes)

    return jax.tree.map(one, *trees, is_leaf=_is_shared)


def take(tree: Tree, index: Any) -> Tree:
    """Index every leaf along its leading axis."""
    return jax.tree.map(lambda node: node if _is_shared(node) else node[index], tree, is_leaf=_is_shared)


def resized(states: Tree, old: int, new: int, axes: int = 1) -> Tree:
    """States with `local_updates`, stacked along some axes, with more or fewer unused attributes."""

    def one(leaf: Any) -> Any:
        array = array_module(leaf)
        leaf = array.asarray(leaf)
        if leaf.ndim <= axes or old == new:
            return leaf
        padding = array.zeros((*leaf.shape[:-1], max(new - old, 0)), leaf.dtype)
        return array.concatenate([leaf[..., : min(old, new)], padding, leaf[..., old:]], axis=-1)

    return jax.tree.map(one, states)


class Shapes(NamedTuple):
    """All that a compiled program knows of a pytree. It can be hashed."""

    structure: Any
    leaves: tuple[jax.ShapeDtypeStruct, ...]

    def stand_in(self) -> Any:
        """The pytree, with the shape and dtype of each leaf in its place."""
        return self.structure.unflatten(self.leaves)


def shapes_of(tree: object) -> Shapes:
    leaves, structure = jax.tree.flatten(tree)
    kinds = (jax.ShapeDtypeStruct(np.shape(leaf), jax.dtypes.result_type(leaf)) for leaf in leaves)
    return Shapes(structure, tuple(kinds))


def size_in_bytes(tree: object) -> int:
    return sum(x.size * x.dtype.itemsize if hasattr(x, "dtype") else 4 for x in jax.tree.leaves(tree))


def select(condition: Array, if_true: Tree, if_false: Tree) -> Tree:
    """`jnp.where` on whole pytrees."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), if_true, if_false)


def by_shape(trees: Sequence[object]) -> list[Integers]:
    """The places of each group of pytrees that `stack` can take together."""
    groups = defaultdict(list)
    for place, tree in enumerate(trees):
        leaves, structure = jax.tree.flatten(tree)
        types = tuple((leaf.shape, leaf.dtype) for leaf in map(np.asarray, leaves))
        sizes = str(structure)  # its own hash leaves them out
        shared = tuple(part.digest for part in split_shared(tree)[1])
        groups[structure, sizes, types, shared, getattr(tree, "conservative", None)].append(place)
    return list(map(np.array, groups.values()))
