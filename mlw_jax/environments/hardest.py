"""An adversary of adjustable strength."""

from collections.abc import Callable
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core import checks
from mlw_jax._core.arrays import Real, Whole
from mlw_jax._core.capabilities import member, offers
from mlw_jax._core.parts import needs, next_instance, noise_of
from mlw_jax._core.protocols import Answer, Environment, State
from mlw_jax._core.pytrees import Frozen, select, static
from mlw_jax._xla.compiler import fresh_buffer

MAX_TRIES = 1_000_000


class Hardest(Frozen):
    """Any environment, made to look for the learner's mistakes.

    Of so many draws it shows the wrongly predicted one with the fewest attributes on, from which a learner
    learns least. Among equals it shows the earliest, and if none is wrong the first. Any noise is that of the
    first draw, and comes after the choice.

    Args:
        environment: The source of the draws.
        tries: The draws for each trial, from 1 to 1,000,000. With 1 the runs are those of `environment`.

    >>> import mlw_jax as mlw
    >>> coins, target = mlw.Bernoulli(n=20, p=0.2), mlw.DecisionList.parse("x1:1 x2:1")
    >>> run = mlw.simulate(mlw.Rivest(depth=1), Hardest(coins, tries=16), target, trials=100)
    >>> run.mistakes
    15
    """

    name: ClassVar[str] = "hardest"
    environment: Environment
    tries: int = static()

    def __init__(self, environment: Environment, tries: int = 16) -> None:
        checks.provides("environment", environment, *needs("environment", environment))
        self._set(environment=environment, tries=checks.whole("tries", tries, 1, MAX_TRIES))

    @property
    def n(self) -> int:
        return self.environment.n

    def init(self, seed: Whole = 0) -> State:
        return self.environment.init(seed)

    def respond(self, state: State, predict: Answer, label: Answer) -> tuple[State, Array]:
        """The state after all the draws, and the one that is shown."""

        def draw(state: State) -> tuple[State, Array]:
            state, x = next_instance(self.environment, state, predict, label)
            return state, fresh_buffer(x)

        def ease(x: Array) -> Array:
            return jnp.where(predict(x) != label(x), x.astype(bool).sum(dtype=jnp.int32), self.n + 1)

        def another(_: Array, search: tuple[State, Array, Array]) -> tuple[State, Array, Array]:
            state, hardest, least = search
            state, x = draw(state)
            own = ease(x)
            return state, *select(own < least, (x, own), (hardest, least))

        state, first = draw(state)
        if self.tries == 1:
            return state, first
        return jax.lax.fori_loop(1, self.tries, another, (state, first, ease(first)))[:2]

    # The rest is as its environment has it.

    @property
    def flips(self) -> Callable[[State], Array]:
        return self.environment.flips  # type: ignore[attr-defined]  # or it has none either

    @property
    def noise(self) -> Real:
        return noise_of(self.environment)

    @property
    def corrupts(self) -> bool:
        return offers(self.environment, "corrupts")

    @property
    def corrupted(self) -> Callable[[State, Array], Array] | None:
        return member(self.environment, "corrupted")

    @property
    def gives_reals(self) -> bool:
        return offers(self.environment, "gives_reals")

    @property
    def behaviour_version(self) -> int:
        return getattr(self.environment, "behaviour_version", 0)
