"""Does a state compute its target? An exact answer, and a teacher that is built on it (Angluin, 1988).

For MLW with arbitrary weights the question is coNP-hard already at two layers, so the search has a limit.
"""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mlw_jax._core import checks, display
from mlw_jax._core.arrays import Flags, Integers
from mlw_jax._core.capabilities import member, offers
from mlw_jax._core.freshness import present_code
from mlw_jax._core.parts import check_part, check_reads, name_of, target_at
from mlw_jax._core.protocols import HasExactRows, Learner, State, Target, Work
from mlw_jax.theory.brute_force import first_wrong
from mlw_jax.theory.effort import Effort, OutOfWork
from mlw_jax.theory.searches import against_list, search_for
from mlw_jax.theory.whole_rows import whole_rows

MAX_WORK = 10**8


class Verdict(NamedTuple):
    """The answer of `equivalence`.

    Attributes:
        equivalent: Whether the state computes the target, or `None` if the search reached its limit.
        counterexample: If it does not, an instance on which it errs, as n booleans. Otherwise `None`.
        work: The operations that the search took, in the units of `max_work`.
    """

    equivalent: bool | None
    counterexample: Flags | None
    work: int

    def __bool__(self) -> bool:
        raise TypeError("a Verdict may be unsettled: test its field `equivalent`, which may be None")


@display.state
class Lesson(NamedTuple):
    """A sequence of counterexamples, each of them a mistake, from `teach` or `worst_case`.

    Attributes:
        xs: The instances, as booleans of shape `(mistakes, n)`.
        ys: Their labels.
        state: The learner's state after them.
        equivalent: Whether that state computes the target, or `None` if the oracle reached its limit.
    """

    xs: Flags
    ys: Integers
    state: State
    equivalent: bool | None

    @property
    def mistakes(self) -> int:
        """The length of the sequence."""
        return len(self.ys)


def equivalence(learner: Learner, state: State, target: Target, n: int, max_work: int = MAX_WORK) -> Verdict:
    """Decide exactly whether a state gives all 2^n instances the target's labels. This is the oracle.

    A learner with exact rows, as the papers' have, is compared by branch and bound with a monotone list, a
    threshold, or any target that reads at most 20 attributes. Otherwise each instance is tried, which reaches
    about n = 20.

    Args:
        learner: Any learner.
        state: One of its states, such as the `state` of a run.
        target: Any target. One that shifts stands for its last.
        n: The number of attributes, which must be the state's.
        max_work: The most operations before it gives up. The default, 10^8, takes about a minute.

    Returns:
        The answer, with an instance on which the state errs if it found one.

    >>> import mlw_jax as mlw
    >>> learner = mlw.Winnow()
    >>> equivalence(learner, learner.init(n=3), mlw.DecisionList.parse("x2:1"), n=3).counterexample.tolist()
    [False, True, False]
    """
    n = checks.width(n)
    max_work = check_work(max_work)
    with meeting(learner, target, n):
        jax.eval_shape(learner.predict, state, np.zeros(n, bool))  # refuses a state of another kind or width
        return decide(learner, state, target, n, max_work)


def decide(learner: Learner, state: State, target: Target, n: int, max_work: int = MAX_WORK) -> Verdict:
    """`equivalence`, for arguments that have been checked."""
    effort = Effort(max_work)
    try:
        x = _counterexample(learner, state, target_at(target), n, effort)
    except OutOfWork:
        return Verdict(None, None, effort.done)
    return Verdict(x is None, x, effort.done)


def _counterexample(learner: Learner, state: State, target: Target, n: int, work: Work) -> Flags | None:
    search = search_for(target)
    if search is not None:
        rows = whole_rows(learner, state, work)
        if rows is not None:
            return search(rows, work)
    if offers(learner, "expansion") and _equal_after_expansion(learner, state, target, n, work):
        return None
    return first_wrong(learner, state, target, n, work)


def teach(
    learner: Learner,
    target: Target,
    n: int,
    max_mistakes: int = 10_000,
    max_work: int = MAX_WORK,
    seed: int = 0,
) -> Lesson:
    """Teach a learner by the oracle's counterexamples, as in Angluin's model of equivalence queries.

    It goes on until there is no counterexample, the learner learns nothing from one, or a limit is reached.
    The teacher sees the learner's weights, but not the coins to come of a randomised one.

    Args:
        learner: Any learner. It begins at its first state.
        target: Any target.
        n: The number of attributes.
        max_mistakes: The most counterexamples to give.
        max_work: The oracle's limit for each counterexample, as in `equivalence`.
        seed: It fixes the coins of a randomised learner.

    Returns:
        The counterexamples, the state after them, and whether it computes the target.

    >>> import mlw_jax as mlw
    >>> lesson = teach(mlw.Rivest(depth=2), mlw.DecisionList.parse("x1:0 x2:1"), n=5)
    >>> lesson.mistakes, lesson.equivalent
    (3, True)
    """
    max_mistakes = checks.whole("max_mistakes", max_mistakes, 0, 10**8)
    n = checks.width(n)
    max_work = check_work(max_work)
    with meeting(learner, target, n):
        state = learner.init(n, checks.seed(seed))
        return finish_lesson(learner, state, target, np.zeros((0, n), bool), max_mistakes, max_work)


def finish_lesson(
    learner: Learner, state: State, target: Target, xs: Flags, most: int, max_work: int
) -> Lesson:
    """Add the oracle's counterexamples to the `xs` that have led to `state`."""
    given = list(xs)
    n = xs.shape[1]
    verdict = decide(learner, state, target, n, max_work)
    while verdict.counterexample is not None and len(given) < most:
        given.append(verdict.counterexample)
        state, mistake, changed = learn(learner, state, target, verdict.counterexample)
        if not mistake and offers(learner, HasExactRows):
            raise ValueError(
                f"{name_of(learner)} is right on an instance that its exact_rows get wrong: "
                "try it with mlw.testing.check_learner"
            )
        if not changed:
            break
        verdict = decide(learner, state, target, n, max_work)
    ys = np.array([_label(target, x) for x in given], np.int32)  # together, each length would be compiled
    return Lesson(np.array(given, bool).reshape(-1, n), ys, state, verdict.equivalent)


def check_work(max_work: int) -> int:
    return checks.whole("max_work", max_work, 1, 10**18)


@contextlib.contextmanager
def meeting(learner: Learner, target: Target, n: int) -> Iterator[None]:
    """Check both, and run their present code inside this."""
    check_part("learner", learner)
    check_part("target", target)
    with present_code([n], [learner], targets=[target]):
        check_reads([target], n)
        yield


@jax.jit
def _label(target: Target, x: Array) -> Array:
    return jnp.int32(target(x))


@jax.jit
def learn(learner: Learner, state: State, target: Target, x: Array) -> tuple[State, Array, Array]:
    """The next state, whether the trial was a mistake, and whether the state has changed."""
    after, mistake = learner.step(state, x, _label(target, x))
    changes = jax.tree.map(lambda a, b: (a != b).any(), after, state)
    return after, mistake, jnp.array(jax.tree.leaves(changes)).any()


def _equal_after_expansion(learner: Any, state: State, target: Target, n: int, work: Work) -> bool:
    """That is enough, but not necessary: most expanded instances are the expansion of nothing."""
    reduce = member(target, "reduce")
    if not reduce:
        return False
    try:
        reduced = reduce(learner.expansion(n))
    except ValueError:
        return False
    rows = whole_rows(learner.learner, state, work)
    return rows is not None and against_list(reduced, rows, work) is None
