"""How lanes take their turns: alone on a CPU core, or side by side in lockstep. It changes no run."""

import dataclasses
from collections.abc import Callable, Hashable
from typing import Protocol, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core.pytrees import Tree, select
from mlw_jax._xla.compiler import when

Choice = TypeVar("Choice")

STRETCH = 16
"""The turns that lanes in lockstep take between two questions to the host."""


class Pace(Hashable, Protocol):
    def pick(self, *, alone: Choice, lockstep: Choice) -> Choice:
        """The setting that suits it."""

    def skip_unless(self, needed: Array, change: Callable[[Tree], Tree], tree: Tree) -> Tree:
        """`change(tree)`, which may be skipped. It must do no harm where it is not `needed`."""

    def if_moving(self, moving: Array, new: Tree, old: Tree) -> Tree:
        """`new`, or `old` for a lane that takes a turn though its run has ended or waits."""

    def stretch(
        self, turn: Callable[[Tree], Tree], goes_on: Callable[[Tree], Array], lane: Tree, most: Array
    ) -> tuple[Tree, Array]:
        """A lane after some turns, and their number."""

    def each_lane(self, function: Callable[..., Tree], *stacks: object) -> Tree:
        """As vmap."""


@dataclasses.dataclass(frozen=True)
class _Alone:
    """One lane on a CPU core, where a branch costs nothing. It takes a turn only while it is moving."""

    def pick(self, *, alone: Choice, lockstep: Choice) -> Choice:
        return alone

    def skip_unless(self, needed: Array, change: Callable[[Tree], Tree], tree: Tree) -> Tree:
        return when(needed, change, tree)

    def if_moving(self, moving: Array, new: Tree, old: Tree) -> Tree:
        return new

    def stretch(
        self, turn: Callable[[Tree], Tree], goes_on: Callable[[Tree], Array], lane: Tree, most: Array
    ) -> tuple[Tree, Array]:
        return jax.lax.while_loop(
            lambda carry: goes_on(carry[0]) & (carry[1] < most),
            lambda carry: (turn(carry[0]), carry[1] + 1),
            (lane, jnp.int32(0)),
        )

    def each_lane(self, function: Callable[..., Tree], *stacks: object) -> Tree:
        """A leaf that the function leaves alone comes back as itself."""
        leaves, structure = jax.tree.flatten(stacks)
        singles = [jax.lax.squeeze(leaf, [0]) for leaf in leaves]
        unchanged = dict(zip(map(id, singles), leaves, strict=True))
        results = function(*jax.tree.unflatten(structure, singles))
        return jax.tree.map(
            lambda leaf: unchanged[id(leaf)] if id(leaf) in unchanged else leaf[None], results
        )


@dataclasses.dataclass(frozen=True)
class _Lockstep:
    """Lanes side by side, where a branch or a loop of unknown length would ask the host which way to go."""

    def pick(self, *, alone: Choice, lockstep: Choice) -> Choice:
        return lockstep

    def skip_unless(self, needed: Array, change: Callable[[Tree], Tree], tree: Tree) -> Tree:
        return change(tree)

    def if_moving(self, moving: Array, new: Tree, old: Tree) -> Tree:
        return select(moving, new, old)

    def stretch(
        self, turn: Callable[[Tree], Tree], goes_on: Callable[[Tree], Array], lane: Tree, most: Array
    ) -> tuple[Tree, Array]:
        return jax.lax.fori_loop(0, STRETCH, lambda _, lane: turn(lane), lane), jnp.int32(STRETCH)

    def each_lane(self, function: Callable[..., Tree], *stacks: object) -> Tree:
        return jax.vmap(function)(*stacks)


ALONE: Pace = _Alone()
LOCKSTEP: Pace = _Lockstep()
