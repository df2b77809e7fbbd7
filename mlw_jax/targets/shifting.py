"""A target that changes with time (Auer and Warmuth, 1998)."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from mlw_jax._core import bits, checks, display
from mlw_jax._core.arrays import AnyArray, Integers, Whole
from mlw_jax._core.capabilities import member, offers
from mlw_jax._core.counts import MAX_TRIALS, Count
from mlw_jax._core.nesting import flat_parameters
from mlw_jax._core.parts import check_part, name_of, parameters_of, target_at
from mlw_jax._core.protocols import ReadsFew, Shifts, Target
from mlw_jax._core.pytrees import array_module, take
from mlw_jax.targets import spelling
from mlw_jax.targets.base import Shown
from mlw_jax.targets.decision_list import DecisionList

MAX_STAGES, MAX_SHAPES = 10_000, 100
_LONGEST_NAME = 10_000


class Shifting(Shown):
    """A target that changes with time.

        trial t, counted from 1, is labelled by targets[(t - 1) // every], and the last target stays

    A run's patience counts from the last shift. Called on an instance, as the oracle does, it is its last
    target. It stacks for vmap with others whose targets have the same sizes.

    Args:
        targets: From 1 to 10,000 targets that do not shift themselves, of any kinds, or their texts.
        every: The number of trials between shifts, at least 1.

    >>> target = Shifting(["x1:1", "x2:1 x3:1"], every=100)
    >>> target.text
    'x1:1 | x2:1 x3:1 | every 100'
    >>> [int(target.at(trial)([1, 0, 0])) for trial in (1, 100, 101, 10**9)]
    [1, 1, 0, 0]
    """

    name: ClassVar[str] = "shifting"
    constructors: ClassVar[tuple[str, ...]] = ("parse", "random")
    _stacks: tuple[Target, ...]  # those of each shape, so that a program does not grow with their number
    _places: AnyArray  # of each stage's target: its stack, and its row there
    stages: np.int32 | Array
    _period: Count

    def __init__(self, targets: Sequence[Target | str], every: int) -> None:
        stacks, places = _grouped([jax.tree.map(_as_stack, one) for one in _checked(targets)], axis=0)
        checks.whole("the number of different sizes and kinds among targets", len(stacks), 1, MAX_SHAPES)
        self._set(_stacks=stacks, _places=places, stages=np.int32(len(places)))
        self._set(_period=Count.of(checks.whole("every", every, 1, MAX_TRIALS)))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a shifting target from its text.

        Args:
            text: The texts of the targets and then the period, as in `"x1:1 | x2:1 | every 100"`.

        Returns:
            The target.
        """
        *targets, last = spelling.check_text(text, "x1:1 | x2:1 | every 100").split("|")
        period = re.fullmatch(r"\s*every\s*(\d[\d,_]{0,24}(\.\d+)?(e\d\d?)?)\s*", last.lower())
        if not period:
            raise ValueError(
                f"text must end with the period, as in 'x1:1 | x2:1 | every 100', not {last!r:.40}"
            )
        return cls(targets, float(re.sub("[,_]", "", period[1])))  # type: ignore[arg-type]  # 1e6 is whole

    @classmethod
    def random(cls, n: int, r: int, depth: int, stages: int, every: int, seed: int = 0) -> Self:
        """Draw a sequence of independent lists, each as `DecisionList.random` does.

        Args:
            n: The number of attributes to choose among.
            r: The number of nodes in each list, from 1 to n.
            depth: The number of layers in each list, from 1 to r.
            stages: The number of lists, from 1 to 10,000.
            every: The number of trials between shifts.
            seed: The same seed always gives the same lists. It may be traced.

        Returns:
            The target.
        """
        stages = checks.whole("stages", stages, 1, MAX_STAGES)
        seeds = bits.words(bits.key(seed, bits.Purpose.TARGET), np.arange(stages))
        seeds = seeds if checks.is_traced(seeds) else np.asarray(seeds)
        return cls([DecisionList.random(n, r, depth, one) for one in seeds], every)

    def __call__(self, x: Array) -> Array:
        """The label that the last target gives."""
        return OneOf.of(*self.in_force(self.stages - 1))(x)

    def at(self, trial: int) -> Target:
        """Find the target in force at a trial.

        Args:
            trial: Its number, from 1.

        Returns:
            The one of `targets` that labels it.
        """
        return target_at(self, checks.whole("trial", trial, 1, MAX_TRIALS))

    @property
    def targets(self) -> tuple[Target, ...]:
        return tuple(map(self._of_stage, range(self.stages)))

    @property
    def every(self) -> int:
        return int(self._period)

    @property
    def text(self) -> str:
        """As `parse` reads it, if each target has a text."""
        return " | ".join([*map(_text, self.targets), f"every {self.every}"])

    def schedule(self) -> tuple[Whole, Count]:
        return self.stages, self._period

    def in_force(self, stage: ArrayLike) -> tuple[Sequence[Target], Whole]:
        """A target of each stack, and which of them is this stage's."""
        array = array_module((self, stage))
        stack, row = array.asarray(self._places)[stage]
        return jax.tree.map(lambda leaf: array.take(leaf, row, axis=0, mode="clip"), self._stacks), stack

    @property
    def attributes_read(self) -> Callable[[], AnyArray] | None:
        """Those of all its targets, if each names its own."""

        def read() -> AnyArray:
            found = [jax.vmap(lambda one: one.attributes_read(), axis_size=_rows(s))(s) for s in self._stacks]
            array = array_module(found)
            return array.concatenate([array.asarray(some).ravel() for some in found])

        return read if all(offers(stack, ReadsFew) for stack in self._stacks) else None

    def padded(self, round_up: Callable[[int], int]) -> Self:
        """With padded targets, in fewer stacks, and with room for more stages, which are never reached."""
        axis = np.ndim(self.stages)

        def lengthened(leaf: AnyArray) -> AnyArray:
            rows = leaf.shape[axis]
            return leaf.take(np.minimum(np.arange(round_up(rows)), rows - 1), axis)

        def padded_stack(stack: Target) -> Target:
            pad = member(stack, "padded")
            return pad(round_up) if pad else stack

        stacks, starts = _grouped(list(map(padded_stack, self._stacks)), axis)
        old_rows = self._places * np.array([0, 1], np.int32)
        places = starts[self._places[..., 0]] + old_rows
        return self._with(_stacks=jax.tree.map(lengthened, stacks), _places=lengthened(places))

    def result_columns(self) -> dict[str, object]:
        """The sizes `r` and `depth` are there if all targets agree in them."""
        columns = [parameters_of(target) for target in self.targets]
        sizes = {name: {one.get(name) for one in columns} for name in ("r", "depth")}
        shared = {name: values.pop() for name, values in sizes.items() if len(values) == 1}
        name = self.text
        if len(name) > _LONGEST_NAME:  # it stands in every row
            name = f"{self.stages:,} targets #{hashlib.sha256(name.encode()).hexdigest()[:16]}"
        return {"name": name, "every": self.every, "stages": int(self.stages)} | shared

    def _of_stage(self, stage: int) -> Target:
        if checks.is_traced(self._places) or self._is_stacked():
            raise TypeError("a traced or stacked Shifting has no single list of targets")
        stack, row = self._places[stage]
        return take(self._stacks[stack], row)

    def _is_stacked(self) -> bool:
        return np.ndim(self._places) != 2

    def _as_call(self) -> str:
        return f"Shifting([{display.shortened(list(map(repr, self.targets)), ', ', 5)}], every={self.every})"

    def _as_html(self) -> str:
        shown = enumerate(self.targets[: display.MOST_ROWS])
        rows = [(f"from trial {stage * self.every + 1:,}", f"{_text(one):.200}") for stage, one in shown]
        return display.table(f"Shifting: {self.stages:,} targets", rows)


class OneOf(NamedTuple):
    """The target in force, where it may have one of several shapes."""

    targets: Sequence[Target]
    place: Whole

    @staticmethod
    def of(targets: Sequence[Target], place: Whole) -> Any:
        return targets[0] if len(targets) == 1 else OneOf(targets, place)

    def __call__(self, x: Array) -> Array:
        return jnp.stack([jnp.asarray(target(x)) for target in self.targets])[self.place]


def _checked(targets: Iterable[Target | str]) -> list[Target]:
    from mlw_jax.targets.parsing import parse_target  # which reads this class's texts too

    if isinstance(targets, str | Set | Mapping) or callable(targets) or not isinstance(targets, Iterable):
        raise TypeError(f"targets must be a list of targets or of their texts, not {targets!r:.60}")
    given = list(targets)
    if not given:
        raise ValueError("targets is an empty list")
    checks.whole("the number of targets", len(given), 1, MAX_STAGES)
    parsed = [parse_target(target) if isinstance(target, str) else target for target in given]
    for target in parsed:
        check_part("target", target)
        if offers(target, Shifts):
            raise TypeError("targets holds one that shifts itself: put all stages in one list")
    return parsed


def _as_stack(leaf: ArrayLike) -> AnyArray:
    return array_module(leaf).asarray(leaf)[None]


def _grouped(stacks: Sequence[Target], axis: int) -> tuple[tuple[Target, ...], Integers]:
    """Those of one shape joined along their axis of rows, and for each its new stack and first row."""
    groups: dict[Hashable, tuple[int, list[Target]]] = {}
    rows: Counter[int] = Counter()
    starts = []
    for stack in stacks:
        leaves, structure = jax.tree.flatten(stack)
        shape = structure, tuple((leaf.shape[axis + 1 :], leaf.dtype) for leaf in leaves)
        number, members = groups.setdefault(shape, (len(groups), []))
        members.append(stack)
        starts.append((number, rows[number]))
        rows[number] += _rows(stack, axis)

    def join(*leaves: AnyArray) -> AnyArray:
        array = jnp if checks.is_traced(leaves) else array_module(leaves[0])
        return array.concatenate(leaves, axis)

    joined = tuple(jax.tree.map(join, *members) for _, members in groups.values())
    return joined, np.array(starts, np.int32)


def _rows(stack: Target, axis: int = 0) -> int:
    """A target without leaves has one value, however many stages it serves."""
    return next((leaf.shape[axis] for leaf in jax.tree.leaves(stack)), 1)


def _text(target: Target) -> str:
    """A target without a text of its own is told by its name and parameters."""
    if offers(target, "result_columns") and hasattr(target, "text"):
        return target.text
    flat = flat_parameters(target)
    shown = flat if "name" in parameters_of(target) else {key: flat[key] for key in flat if key != "name"}
    parameters = (f"{name}={np.asarray(value).tolist()}" for name, value in shown.items())
    return f"{name_of(target)}({', '.join(parameters)})"
