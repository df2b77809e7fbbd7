"""Learning from one-sided feedback (Helmbold, Littlestone and Long, "Apple Tasting", 2000)."""

from typing import ClassVar, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import bits, checks, display
from mlw_jax._core.arrays import Real, Values, Whole
from mlw_jax._core.capabilities import member, offers
from mlw_jax._core.counts import Count
from mlw_jax._core.parts import NEEDS
from mlw_jax._core.protocols import Learner, State
from mlw_jax._core.pytrees import select
from mlw_jax.learners.base import MAX_COUNTER
from mlw_jax.learners.depths import Holding

_FIXED_KEY = bits.Key(np.uint32(0x452821E6), np.uint32(0x38D01377))


@display.state
class Tasting(NamedTuple):
    """The inner learner's `own` state, and what the coins depend on."""

    own: State
    key: bits.Key
    trials: Count
    undecided: Array  # on the trials whose labels were withheld too

    @property
    def exhausted(self) -> Array:
        return self.own.exhausted


class AppleTaster(Holding):
    """Any learner, where a label is seen only after the answer 1, as an apple is tasted only if it is taken.

    Where its learner says 0, it says 1 anyway with the chance `explore`. Its mistakes count whether or not it
    sees them, and its learner learns only from the labels that were seen. On the other trials that learner's
    state stands still, with any random key in it. `predict` explores as `step` does.

    Args:
        learner: The learner within, whose state is `state.own`.
        explore: A chance from 0 to 1. Each trial and instance has a coin of its own, which the seed fixes.

    >>> import mlw_jax as mlw
    >>> timid = AppleTaster(mlw.Winnow(), explore=0)
    >>> state, mistake = timid.step(timid.init(n=4), x=[1, 0, 0, 0], y=1)
    >>> bool(mistake), timid.learner.weights(state.own).tolist()
    (True, [1.0, 1.0, 1.0, 1.0])
    """

    name: ClassVar[str] = "apple_taster"
    conservative: ClassVar[bool] = False
    learner: Learner
    explore: Real

    def __init__(self, learner: Learner, explore: Real = 0.1) -> None:
        checks.provides("learner", learner, *NEEDS["learner"])
        if isinstance(learner, AppleTaster):  # the two would toss the same coins
            raise TypeError("learner is an AppleTaster already: give one of them a larger explore")
        self._set(learner=learner, explore=checks.probability("explore", explore))

    def init(self, n: int, seed: Whole = 0) -> Tasting:
        key = bits.key(seed, bits.Purpose.EXPLORE)
        return Tasting(self.learner.init(n, seed), key, Count.of(0), jnp.int32(0))

    def predict(self, state: Tasting, x: Values) -> Array:
        x = jnp.asarray(x)
        return jnp.int32((self.learner.predict(state.own, x) == 1) | self._explores(state, x))

    def step(self, state: Tasting, x: Values, y: Values) -> tuple[Tasting, Array]:
        x, label = jnp.asarray(x), checks.binary("y", y, ())
        taught, its_mistake = self.learner.step(state.own, x, jnp.asarray(y))
        takes = (jnp.bool_(its_mistake) ^ label) | self._explores(state, x)
        doubts = getattr(taught, "undecided", 0) - getattr(state.own, "undecided", 0)
        undecided = jnp.minimum(state.undecided + doubts + jnp.int32(checks.strays(its_mistake)), MAX_COUNTER)
        own = select(takes, taught, state.own)
        return Tasting(own, state.key, state.trials.plus(1), undecided), takes != label

    def _explores(self, state: Tasting, x: Array) -> Array:
        """The coin depends on x too, so that a state which stands still does not explore on all or none."""
        words = bits.words(_FIXED_KEY, jnp.arange(len(x), dtype=jnp.uint32))
        fingerprint = jnp.where(x.astype(bool), words, 0).sum(dtype=jnp.uint32)
        return bits.coins(bits.fold(state.key, *state.trials), fingerprint, self.explore)

    # The rest is as its learner has it.

    @property
    def takes_reals(self) -> bool:
        return offers(self.learner, "takes_reals")

    def without_constant(self) -> Self:
        remove = member(self.learner, "without_constant")
        return self._with(learner=remove()) if remove else self
