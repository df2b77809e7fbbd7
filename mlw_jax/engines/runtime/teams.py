"""Learners whose rows have one shape form a team, which is compiled as one learner.

Most of leap's program sees only rows and a target, so a team costs little more to compile than one member.
Each run is still played by its own learner's code. Alone, a lane branches to that code. In lockstep, vmap
computes every member's rows and update, and selects.
"""

import collections
import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core.arrays import Whole
from mlw_jax._core.capabilities import offers
from mlw_jax._core.protocols import Learner, Rows, State
from mlw_jax._core.pytrees import Frozen, Shapes, Tree, shapes_of, static, take
from mlw_jax.engines.runs import Brief, Job

_MOST_MEMBERS = 4
_NEEDS = "conservative", "rows", "rounding", "local_updates", "after_mistake"


class _Member(NamedTuple):
    """What a learner is apart from its values."""

    shapes: Shapes
    settings: tuple[str, ...]  # a name for each of its leaves
    kind: Any  # the named tuple that is its state

    def own_state(self, state: State) -> State:
        return self.kind._make(getattr(state, name) for name in self.kind._fields)


class Team(Frozen):
    """A learner that acts as the member at the place `which`.

    It has each setting, and each field of a state, that some member has. Those of one name are one array, so
    the compiler merges what members compute alike.
    """

    name: ClassVar[str] = "team"
    conservative: ClassVar[bool] = True
    which: Array
    settings: dict[str, Array]
    members: tuple[_Member, ...] = static()

    def __init__(self, recruits: Sequence["_Recruit"]) -> None:
        members, settings = [], dict[str, Array]()
        for learner, state in recruits:
            own = _settings_of(learner)
            members.append(_Member(shapes_of(learner), tuple(own), type(state)))
            settings |= own
        self._set(which=np.int32(0), settings=settings, members=tuple(members))

    def playing(self, jobs: Job) -> Job:
        """On the host: one job or a stack of them, with the team in place of the learner."""
        overlapping = any(getattr(learner, "overlapping_rows", False) for learner in self.learners())
        can = dataclasses.replace(jobs.can, overlapping_rows=overlapping, probability=False)
        return jobs._replace(
            learner=cast(Learner, self._acting_as(jobs.learner, np.shape(jobs.seed))), can=can
        )

    def _acting_as(self, learners: Learner, axes: tuple[int, ...]) -> "Team":
        which = self._place(take(learners, (0,) * len(axes)) if axes else learners)
        own = dict(zip(self.members[which].settings, jax.tree.leaves(learners), strict=True))
        stacked = jax.tree.map(lambda leaf: np.broadcast_to(leaf, axes + np.shape(leaf)), self.settings)
        return self._with(which=np.full(axes, which, np.int32), settings=stacked | own)

    def own_state(self, learner: Learner, state: State) -> State:
        """The part of the team's state that is this member's."""
        return self.members[self._place(learner)].own_state(state)

    def ask_acting(self, question: Callable[[Any], Tree]) -> Tree:
        """Every member answers, with no branch, and the acting one's answer is selected."""
        return self._selected([question(learner) for learner in self.learners()])

    def init(self, n: int, seed: Whole = 0) -> State:
        firsts = [learner.init(n, seed)._asdict() for learner in self.learners()]
        fields = dict(collections.ChainMap(*firsts))
        return self._selected([_record(tuple(sorted(fields)))(**fields | own) for own in firsts])

    def rows(self, state: State, **width: Whole) -> Rows:
        return self._branch(state, lambda learner, own: _in_full(learner.rows(own, **width)))

    def rounding(self, state: State) -> Rows:
        like = jax.eval_shape(self.rows, state)
        return self._branch(state, lambda learner, own: Rows(*map(_spread, learner.rounding(own), like)))

    def after_mistake(self, state: State, x: Array, fired: Array) -> State:
        return self._branch(state, lambda learner, own: _merged(state, learner.after_mistake(own, x, fired)))

    def step(self, state: State, x: Array, y: Array, **width: Whole) -> tuple[State, Array]:
        def play(learner: Learner, own: State) -> tuple[State, Array]:
            own, mistake = learner.step(own, x, y, **width)
            return _merged(state, own), mistake

        return self._branch(state, play)

    def _branch(self, state: State, act: Callable[[Any, State], Tree]) -> Tree:
        return jax.lax.switch(self.which, [functools.partial(act, *pair) for pair in self._each(state)])

    def _selected(self, answers: Sequence[Tree]) -> Tree:
        return jax.tree.map(lambda *leaves: jax.lax.select_n(self.which, *map(jnp.asarray, leaves)), *answers)

    def _each(self, state: State) -> list[tuple[Any, State]]:
        return list(zip(self.learners(), (member.own_state(state) for member in self.members), strict=True))

    def learners(self) -> list[Any]:
        return [one.shapes.structure.unflatten(map(self.settings.get, one.settings)) for one in self.members]

    def _place(self, learner: Learner) -> int:
        return [member.shapes for member in self.members].index(shapes_of(learner))


class _Recruit(NamedTuple):
    learner: Learner
    state: State  # its shapes


def teams_of(learners: Iterable[Learner]) -> dict[Shapes, Team]:
    """The team of each of these learners that has one, by its shapes. Their order does not matter."""
    able = {shapes_of(one): one for one in learners if all(offers(one, need) for need in _NEEDS)}
    groups: dict[tuple[object, ...], list[list[_Recruit]]] = collections.defaultdict(list)
    for shapes in sorted(able, key=str) if len(able) > 1 else ():
        recruit = _Recruit(able[shapes], jax.eval_shape(lambda learner: learner.init(2), able[shapes]))
        if _is_plain(type(recruit.state)):
            _enlist(recruit, groups[_what_leap_sees(recruit)])
    teams = [Team(group) for alike in groups.values() for group in alike if len(group) > 1]
    return {member.shapes: team for team in teams for member in team.members}


def _is_plain(kind: Any) -> bool:
    """Whether a state is a named tuple, with all that a result may show among its fields."""
    shown = {name for name in Brief._fields if hasattr(kind, name)}
    return hasattr(kind, "_fields") and shown <= set(kind._fields)


def _what_leap_sees(recruit: _Recruit) -> tuple[object, ...]:
    """The rows, and the numbers of a state that a result may show."""
    learner: Any = recruit.learner
    rows = jax.eval_shape(lambda one, state: jnp.asarray(one.rows(state)[0]), learner, recruit.state).shape
    shown = tuple(name in recruit.state._fields for name in Brief._fields)
    return rows, offers(learner, "nonnegative_rows"), getattr(learner, "strict_rows", False), shown


def _enlist(recruit: _Recruit, groups: list[list[_Recruit]]) -> None:
    """In the first group that has room, and in which fields of one name have one shape."""
    fields = recruit.state._asdict().items()
    for group in groups:
        agree = all(getattr(other.state, name, field) == field for other in group for name, field in fields)
        if agree and len(group) < _MOST_MEMBERS:
            group.append(recruit)
            return
    groups.append([recruit])


def _settings_of(learner: Learner) -> dict[str, Any]:
    """Its leaves, each named by its place and its type."""
    leaves = zip(jax.tree.leaves_with_path(learner), shapes_of(learner).leaves, strict=True)
    return {f"{jax.tree_util.keystr(path)} {kind.dtype}{kind.shape}": leaf for (path, leaf), kind in leaves}


def _merged(state: State, own: State) -> State:
    return state._replace(**own._asdict())


def _in_full(rows: Rows) -> Rows:
    weights = jnp.float32(rows[0])
    return Rows(weights, jnp.broadcast_to(jnp.float32(rows[1]), len(weights)))


def _spread(values: Array, like: Array) -> Array:
    return jnp.broadcast_to(jnp.float32(values), like.shape)


@functools.cache
def _record(names: tuple[str, ...]) -> Any:
    return collections.namedtuple("TeamState", names)
