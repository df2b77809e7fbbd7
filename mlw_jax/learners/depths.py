"""A learner's `depth`: a number of layers, or "target" for as many as the target of each run has."""

from typing import Any, Literal, Self, TypeAlias, cast

from mlw_jax._core import checks
from mlw_jax._core.capabilities import offers
from mlw_jax._core.parts import name_of, parameters_of, stages_of
from mlw_jax._core.protocols import Learner, Shifts, Target
from mlw_jax._core.pytrees import Frozen, static
from mlw_jax.targets.decision_list import IsList

MAX_DEPTH = 1_000
OF_TARGET = "target"

Depth: TypeAlias = int | Literal["target"]


class Layered(Frozen):
    """A learner that takes a `Depth`."""

    depth: int = static()

    @property
    def awaits_depth(self) -> bool:
        """Whether its depth is "target"."""
        return isinstance(self.depth, str)

    def with_depth(self, depth: int) -> Self:
        """The same learner with so many layers."""
        return self._with(depth=check_depth(depth))

    def _depth(self) -> int:
        if self.awaits_depth:
            raise ValueError(
                'depth is "target", which only sweep, simulate and rollout can fill in: '
                "give a number here, such as target.depth"
            )
        return self.depth


class Holding(Frozen):
    """A learner that holds another, and takes a `Depth` if that one does."""

    learner: Learner

    @property
    def awaits_depth(self) -> bool:
        """Whether the learner's depth is "target"."""
        return offers(self.learner, "awaits_depth")

    def with_depth(self, depth: int) -> Self:
        """Around the same learner with so many layers."""
        return self._with(learner=with_depth(self.learner, depth))


def check_depth(depth: int, name: str = "depth") -> int:
    return checks.whole(name, depth, 1, MAX_DEPTH)


def depth_or_target(depth: Depth) -> Any:
    if not isinstance(depth, str):
        return check_depth(depth)
    if depth.lower() != OF_TARGET:
        raise TypeError(f'depth must be a whole number or "target", not {depth!r}')
    return OF_TARGET


def suited_to(target: Target, learner: Learner) -> Learner:
    """With the target's depth, if the learner awaits that."""
    checks.provides("learner", learner)  # refuses a class, which would seem to await a depth
    return with_depth(learner, depth_needed(target)) if offers(learner, "awaits_depth") else learner


def with_depth(learner: Learner, depth: int) -> Learner:
    checks.provides("learner", learner, "with_depth")
    return cast(Layered, learner).with_depth(depth)  # type: ignore[return-value]


def depth_needed(target: Target) -> int:
    """That of the deepest stage. A list that always says 0 has no layer, and one is enough to learn it."""
    checks.provides("target", target, "name", "__call__")
    if checks.is_traced(target):
        raise TypeError('depth is a size, so it cannot be "target" where the target is traced: give a number')
    if offers(target, Shifts):
        return max(map(depth_needed, stages_of(target)))
    depth = target.as_list().depth if offers(target, IsList) else parameters_of(target).get("depth")
    if depth is None:
        raise ValueError(f'depth is "target", but a {name_of(target)} target has no depth: give a number')
    return max(checks.whole("the depth of a target that a learner takes", depth, 0, MAX_DEPTH), 1)
