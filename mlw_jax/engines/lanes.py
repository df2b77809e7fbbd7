"""What an engine must have: a lane, which holds one run and advances it by turns."""

import enum
from typing import ClassVar, Protocol

from jax import Array

from mlw_jax.engines.runs import Job, Pace, Tally


class Rare(enum.Flag):
    """Work that a lane waits for. It is half of what there is to compile, so a program may leave it out."""

    NONE = 0
    EXACT = enum.auto()
    REFINING = enum.auto()
    ALL = EXACT | REFINING


class Lane(Protocol):
    """A run in progress, in the form that one engine keeps it. The class is the engine."""

    behaviour_version: ClassVar[int]
    """It takes the largest of all engines plus one when the same parameters and seed give it another run."""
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
        """Whether the run needs rare and costly work before its next turn."""

    def attend(self, job: Job, rare: Rare) -> "Lane":
        """Do that work, if it is of these kinds."""

    @staticmethod
    def expects(job: Job) -> Rare:
        """The kinds that a job with these stacked learners usually needs. A wrong guess compiles twice."""

    def workspace(self, job: Job) -> int:
        """An estimate of the bytes of the engine's own temporary arrays, from the shapes of a lane."""
