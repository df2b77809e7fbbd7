"""Learners whose rows have one shape form a team, which is compiled as one learner.

Most of leap's program sees only rows and a target, so a team costs little more to compile than one member.
Each run is still played by its own learner's code. Alone, a lane branches to that code. In lockstep, vmap
computes every member's rows and update, and selects.
"""

import collections
import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax.protocols import (
    Conservative,
    HasRounding,
    HasRows,
    Learner,
    LocalUpdates,
    NonnegativeRows,
    Rows,
    State,
    UpdatesWhenTold,
    offers,
)
from mlw_jax.pytrees import Frozen, Tree, shapes_of, static, take

_MOST_MEMBERS = 4
_NEEDS = Conservative, HasRows, HasRounding, LocalUpdates, UpdatesWhenTold


class Team(Frozen):
    """A learner that acts as the member at the place `which`.

    Its state has each field that some member's has. Fields of one name share their memory.
    """

    conservative: ClassVar[bool] = True
    local_updates: ClassVar[bool] = True
    which: Array
    members: tuple[Any, ...]
    kinds: tuple[Any, ...] = static()  # the named tuples that are the members' states

    def __init__(self, members: Sequence[Learner], kinds: Sequence[type]) -> None:
        self._set(which=np.int32(0), members=tuple(members), kinds=tuple(kinds))

    def acting_as(self, learners: Learner, axes: tuple[int, ...]) -> "Team":
        """On the host, for one learner or a stack of them along these axes."""
        which = self._place(take(learners, (0,) * len(axes)) if axes else learners)
        stacked = jax.tree.map(lambda leaf: np.broadcast_to(leaf, axes + np.shape(leaf)), self)
        members = (*stacked.members[:which], learners, *stacked.members[which + 1 :])
        return stacked._with(which=np.full(axes, which, np.int32), members=members)

    def own_state(self, learner: Learner, state: State) -> State:
        """The part of the team's state that is this member's."""
        return _as_kind(self.kinds[self._place(learner)], state)

    def ask_acting(self, question: Callable[[Learner], Array]) -> Array:
        """The acting member's answer."""
        return jax.lax.select_n(self.which, *(jnp.asarray(question(member)) for member in self.members))

    @property
    def nonnegative_rows(self) -> bool:
        return offers(self.members[0], NonnegativeRows)

    @property
    def strict_rows(self) -> bool:
        return getattr(self.members[0], "strict_rows", False)

    def init(self, n: int, seed: Any = 0) -> State:
        firsts = [member.init(n, seed)._asdict() for member in self.members]
        fields = dict(collections.ChainMap(*firsts))
        states = [_record(tuple(sorted(fields)))(**fields | own) for own in firsts]
        return jax.tree.map(functools.partial(jax.lax.select_n, self.which), *states)

    def rows(self, state: State, **width: Any) -> Rows:
        return self._branch(state, lambda member, own: _in_full(member.rows(own, **width)))

    def rounding(self, state: State) -> Rows:
        """Without a branch, so that it is fused into its use."""
        like = jax.eval_shape(self.rows, state)
        errors = [member.rounding(_as_kind(kind, state)) for member, kind in self._pairs()]
        errors = [Rows(*map(_spread, one, like)) for one in errors]
        return jax.tree.map(functools.partial(jax.lax.select_n, self.which), *errors)

    def after_mistake(self, state: State, x: Array, fired: Array) -> State:
        def update(member: Any, own: State) -> State:
            return state._replace(**member.after_mistake(own, x, fired)._asdict())

        states = [update(member, _as_kind(kind, state)) for member, kind in self._pairs()]
        return jax.tree.map(functools.partial(jax.lax.select_n, self.which), *states)

    def step(self, state: State, x: Array, y: Array, **width: Any) -> tuple[State, Array]:
        def play(member: Any, own: State) -> tuple[State, Array]:
            own, mistake = member.step(own, x, y, **width)
            return state._replace(**own._asdict()), mistake

        return self._branch(state, play)

    def _branch(self, state: State, act: Callable[[Any, State], Tree]) -> Tree:
        branches = [functools.partial(act, member, _as_kind(kind, state)) for member, kind in self._pairs()]
        return jax.lax.switch(self.which, branches)

    def _pairs(self) -> list[tuple[Any, Any]]:
        return list(zip(self.members, self.kinds, strict=True))

    def _place(self, learner: Learner) -> int:
        return [shapes_of(member) for member in self.members].index(shapes_of(learner))


class _Recruit(NamedTuple):
    learner: Learner
    state: State  # its shapes


def teams_of(learners: Sequence[Learner]) -> list[Team | None]:
    """For each of some learners of different shapes, its team if it has one."""
    able = [learner for learner in learners if all(offers(learner, need) for need in _NEEDS)]
    groups: dict[tuple[object, ...], list[list[_Recruit]]] = collections.defaultdict(list)
    for learner in sorted(able, key=lambda one: str(shapes_of(one))) if len(able) > 1 else ():
        recruit = _Recruit(learner, jax.eval_shape(lambda one: one.init(2), learner))
        if not hasattr(recruit.state, "_fields"):
            continue
        alike = groups[_what_leap_sees(recruit)]
        group = next((group for group in alike if _may_join(recruit, group)), None)
        if group is None:
            alike.append([recruit])
        else:
            group.append(recruit)

    found = {}
    for group in (group for alike in groups.values() for group in alike if len(group) > 1):
        team = Team([one.learner for one in group], [type(one.state) for one in group])
        found |= {id(one.learner): team for one in group}
    return [found.get(id(learner)) for learner in learners]


def _what_leap_sees(recruit: _Recruit) -> tuple[object, ...]:
    """The rows, and the numbers of a state that a result may show."""
    learner: Any = recruit.learner
    rows = jax.eval_shape(lambda one, state: jnp.asarray(one.rows(state)[0]), learner, recruit.state).shape
    scalars = frozenset(name for name, field in recruit.state._asdict().items() if not np.shape(field))
    return rows, offers(learner, NonnegativeRows), getattr(learner, "strict_rows", False), scalars


def _may_join(recruit: _Recruit, group: list[_Recruit]) -> bool:
    """Fields of one name must have one shape."""
    fields = recruit.state._asdict().items()
    agree = all(getattr(other.state, name, field) == field for other in group for name, field in fields)
    return agree and len(group) < _MOST_MEMBERS


def _as_kind(kind: Any, state: State) -> State:
    return kind._make(getattr(state, name) for name in kind._fields)


def _in_full(rows: Rows) -> Rows:
    weights = jnp.float32(rows[0])
    return Rows(weights, jnp.broadcast_to(jnp.float32(rows[1]), len(weights)))


def _spread(values: Array, like: Array) -> Array:
    return jnp.broadcast_to(jnp.float32(values), like.shape)


@functools.cache
def _record(names: tuple[str, ...]) -> Any:
    return collections.namedtuple("TeamState", names)
