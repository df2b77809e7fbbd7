"""The reductions of Nevo and El-Yaniv's Lemmas 1 and 2, around any learner."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array

from mlw_jax._core import checks
from mlw_jax._core.arrays import Values, Whole
from mlw_jax._core.authorship import is_ours
from mlw_jax._core.capabilities import member, offers
from mlw_jax._core.nesting import flat_parameters
from mlw_jax._core.protocols import Learner, State
from mlw_jax._core.pytrees import static
from mlw_jax.learners.base import count_strays
from mlw_jax.learners.depths import Holding
from mlw_jax.targets import Expansion, check_literals


class Expanded(Holding):
    """Any learner, shown the conjunctions of the attributes in place of the attributes (Lemmas 1 and 2).

    A literal is an attribute or its negation, and a monomial is a conjunction of literals, such as
    `x1 and not x2`. With an attribute for each monomial, a learner of monotone lists learns k-decision lists
    with either default. The state is that learner's own, and `expansion(n).names()` names its columns.

    Args:
        learner: The learner that sees the monomials.
        k: The most literals in a monomial, from 1 to 20. The width grows as n^k.
        negations: Whether a literal may be a negation.

    >>> import mlw_jax as mlw
    >>> target = mlw.KDecisionList.parse("x1 and not x2: 1")
    >>> learner = Expanded(mlw.Rivest(depth=target.depth), k=2)
    >>> run = mlw.simulate(learner, mlw.Bernoulli(n=3, p=0.5), target, patience=1000)
    >>> [name for name, w in zip(learner.expansion(3).names(), learner.weights(run.state)[0]) if w]
    ['x1 and not x2']
    """

    learner: Learner
    k: int = static()
    negations: bool = static()

    def __init__(self, learner: Learner, k: int = 1, negations: bool = True) -> None:
        checks.provides("learner", learner, "init", "predict", "step", "conservative")
        if isinstance(learner, Expanded):
            raise TypeError("learner is expanded already: give one Expanded a larger k")
        self._set(learner=learner, k=check_literals(k), negations=checks.flag("negations", negations))

    @property
    def name(self) -> str:
        return self.learner.name

    @property
    def conservative(self) -> bool:
        return offers(self.learner, "conservative")

    def expansion(self, n: int) -> Expansion:
        """The `Expansion` through which the learner sees instances of n attributes."""
        return Expansion(n, self.k, self.negations)

    def init(self, n: int, seed: Whole = 0) -> State:
        return self.learner.init(self.expansion(n).width, seed)

    def predict(self, state: State, x: Values) -> Array:
        return self.learner.predict(state, self._expand(x))

    def step(self, state: State, x: Values, y: Array) -> tuple[State, Array]:
        state, mistake = self.learner.step(state, self._expand(x), y)
        return count_strays(state, x), mistake

    @property
    def probability(self) -> Callable[[State, Values], Array] | None:
        """That of the learner, if it has one."""
        inner = member(self.learner, "probability")
        return inner and (lambda state, x: inner(state, self._expand(x)))

    def weights(self, state: State) -> Array:
        checks.provides("learner", self.learner, "weights")
        return self.learner.weights(state)  # type: ignore[attr-defined]

    def result_columns(self) -> dict[str, object]:
        """A run bears the name and the columns of the learner within."""
        return flat_parameters(self.learner) | {"expand": self.k, "negations": self.negations}

    def _expand(self, x: Values) -> Array:
        x = jnp.asarray(checks.binary("x", x, ("n",)))
        return self.expansion(len(x))(x)


def unwrapped(part: Any) -> object:
    """The part whose name it bears."""
    return part.learner if offers(part, "expansion") and is_ours(type(part)) else part


def seen_width(learner: Learner, n: int) -> int:
    """The number of attributes that the learner works on."""
    expansion = member(learner, "expansion")
    return expansion(n).width if expansion else n
