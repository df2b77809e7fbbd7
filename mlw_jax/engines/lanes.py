"""What an engine must have: a lane, which holds one run and advances it by turns."""

import dataclasses
import enum
import functools
from typing import Any, ClassVar, Protocol, Self

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax.engines.pace import Pace
from mlw_jax.engines.runs import Job, Tally


class Rare(enum.IntFlag):
    """Work that a lane waits for. It is half of what there is to compile, so most of it is compiled apart."""

    NONE = 0
    EXACT = enum.auto()
    SHIFTING = enum.auto()
    REFINING = enum.auto()
    ALL = EXACT | SHIFTING | REFINING

    def where(self, needed: Array, otherwise: Array | int = 0) -> Array:
        return jnp.where(needed, jnp.int32(self.value), otherwise)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class RareWork:
    """The kinds that a job may need, whatever its values. The `usual` ones are compiled with the hot loop."""

    possible: Rare = Rare.NONE
    usual: Rare = Rare.NONE


class Lane(Protocol):
    """A run in progress, in the form that one engine keeps it. The class is the engine."""

    behaviour_version: ClassVar[int]
    """It takes the largest of all engines plus one when the same parameters and seed give it another run."""
    leaps: ClassVar[bool]
    """Whether its cost follows the mistakes. To compile it then usually takes longer than to run it."""
    fills_a_core: ClassVar[bool]
    """Whether one run keeps a CPU core busy, so that lanes gain nothing there."""
    least_width: ClassVar[int]
    """Narrower runs cost about as much as this width, and are padded to it."""
    most_padding: ClassVar[float]
    """The padded attributes, over all trials, that cost as much as compiling a program."""

    @property
    def tally(self) -> Tally: ...

    @staticmethod
    def obstacle(job: Job) -> str | None:
        """What the engine needs and the job lacks."""

    @staticmethod
    def start(job: Job) -> "Lane": ...

    def advance(self, job: Job, pace: Pace) -> "Lane":
        """One turn: a small, bounded amount of work. In lockstep, an ended or waiting run stands still."""

    def waiting(self) -> Array:
        """The kind of `Rare` work that the run needs before its next turn, as an int32."""

    def attend(self, job: Job, rare: Rare) -> Self:
        """Do that work, if it is of these kinds, which are possible ones."""

    @staticmethod
    def rare_work(job: Job) -> RareWork: ...

    def _replace(self, **fields: Any) -> Self:
        """As a named tuple has it."""

    def workspace(self, job: Job) -> int:
        """An estimate of the bytes of the engine's own temporary arrays, from the shapes of a lane."""


@functools.partial(jax.jit, static_argnums=0)
def started(engine: type[Lane], job: Job) -> Lane:
    """`engine.start`, traced once for all who ask about its shapes or compile it."""
    return engine.start(job)
