"""When a run ends, and when its target shifts."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Whole
from mlw_jax._core.capabilities import offers
from mlw_jax._core.counts import MAX_TRIALS, Count
from mlw_jax._core.protocols import Shifts, Target
from mlw_jax._core.pytrees import Frozen, select, static

_ENDLESS = MAX_TRIALS + 1


class Default(int):
    """An argument that the caller has not given."""


PATIENCE, LIMIT = Default(10**7), Default(5 * 10**7)


def limits(target: Target, patience: object, max_trials: object, trials: object) -> tuple[int | None, int]:
    """The patience, if there is one, and the most trials that these arguments of `simulate` stand for."""
    if trials is not None:
        for name, value in {"patience": patience, "max_trials": max_trials}.items():
            if not isinstance(value, Default):
                raise ValueError(f"trials fixes the length of a run, so it does not go with {name}: give one")
        return None, checks.whole("trials", trials, 1, MAX_TRIALS)
    patience = checks.whole("patience", patience, 1, MAX_TRIALS)
    shift = last_shift(target)
    if isinstance(max_trials, Default) and shift + patience >= max_trials:
        since = f" after the shift at trial {shift:,}" if shift else ""
        warnings.warn(
            f"a patience of {patience:,}{since} is out of reach of the default max_trials, {max_trials:,}, "
            "so runs will be censored: give a larger max_trials",
            stacklevel=3,
        )
    return patience, checks.whole("max_trials", max_trials, 1, MAX_TRIALS)


def last_shift(target: Target) -> int:
    """The trials before the last stage."""
    if not offers(target, Shifts) or checks.is_traced(target):
        return 0
    stages, period = target.schedule()
    return int(np.max(period.value())) * (int(np.max(stages)) - 1)


def in_force(target: Target, stage: Array | int | None) -> tuple[Sequence[Target], Whole]:
    """The shapes that a target may have, and the place among them of this stage's."""
    return target.in_force(0 if stage is None else stage) if offers(target, Shifts) else ([target], 0)


class Stage(NamedTuple):
    """Which of a shifting target's stages the next trial belongs to."""

    number: Array
    last: Array
    period: Count
    since: Count  # the trials before it

    @staticmethod
    def first(target: Target) -> "Stage | None":
        if not offers(target, Shifts):
            return None
        stages, period = target.schedule()
        return Stage(jnp.int32(0), jnp.int32(stages - 1), period, Count.of(0))

    def after(self, trials: Count) -> "Stage":
        """The engines stop at each shift, so this moves on by one stage at most."""
        shifts = (self.number < self.last) & ~trials.below(self.since.plus(self.period))
        return self._replace(number=self.number + jnp.int32(shifts), since=select(shifts, trials, self.since))


class Keeping(NamedTuple):
    """What a run keeps beside its counts. Each choice but the first has programs of its own."""

    state: bool = False  # all of the last one, and not only its `Brief`
    curve: bool = False
    snapshots: int = 0  # the states at so many points of the curve
    trace: int = 0  # so many mistaken trials
    loss: str | None = None


class Horizon(Frozen):
    """When a run ends, and what it keeps. Without a patience, it has exactly `max_trials` trials."""

    patience: Count
    max_trials: Count
    keeps: Keeping = static()

    def __init__(
        self, patience: float | None = MAX_TRIALS, max_trials: float = MAX_TRIALS, **keeps: Any
    ) -> None:
        patience = _ENDLESS if patience is None else checks.whole("patience", patience, 1, MAX_TRIALS)
        self._set(patience=Count.of(patience), keeps=Keeping(**keeps))
        self._set(max_trials=Count.of(checks.whole("max_trials", max_trials, 1, MAX_TRIALS)))

    def is_fixed(self) -> Flags | np.bool_:
        """On the host."""
        return self.patience.value() == _ENDLESS

    def deadline(self, last_mistake: Count, stage: Stage | None) -> Count:
        """The trial at which the run ends unless a mistake comes first, or before that the next shift."""
        end = last_mistake.plus(self.patience)
        if stage:
            end = select(last_mistake.below(stage.since), stage.since.plus(self.patience), end)
            end = select(stage.number < stage.last, stage.since.plus(stage.period), end)
        return select(end.below(self.max_trials), end, self.max_trials)
