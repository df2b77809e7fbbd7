"""A search for the counterexamples that cost a learner the most mistakes."""

import jax
import numpy as np

from mlw_jax._core import checks
from mlw_jax._core.arrays import Flags, Floats
from mlw_jax._core.capabilities import offers
from mlw_jax._core.parts import name_of, target_at
from mlw_jax._core.protocols import Learner, State, Target
from mlw_jax.theory.look_ahead import look_ahead
from mlw_jax.theory.oracle import MAX_WORK, Lesson, check_work, finish_lesson, learn, meeting
from mlw_jax.theory.teachers import Repertoire

MAX_WIDTH = 2_000
MAX_STATE = 100_000
MAX_MISTAKES = 1_000_000
MAX_ROUNDS = 100_000

_TEACHERS = 16  # in a round
_PARENTS = 6
_NEWCOMERS = 0.1  # the share of the rounds, and then of each round's teachers, that have no parent


def worst_case(
    learner: Learner,
    target: Target,
    n: int,
    *,
    rounds: int = 64,
    seed: int = 0,
    max_mistakes: int = 10_000,
    max_work: int = MAX_WORK,
) -> Lesson:
    """Search for a long sequence of instances on every one of which the learner errs.

    Its length is a lower bound on the learner's worst case for this target, and is never below that of
    `teach`. A teacher ranks a pool of instances, and always gives the first that the learner gets wrong.
    Each round plays 16 teachers to their ends, most of them variations on the best so far. In the later half
    of the rounds the search also moves along the best sequence, and looks ahead from there. The oracle then
    adds the counterexamples that the pool lacks.

    Args:
        learner: One with exact rows.
        target: Any that `teach` takes. The search makes use of the layers of a monotone list.
        n: The number of attributes, at most 2,000.
        rounds: The effort. With 0, only the oracle gives counterexamples.
        seed: Of the search and of the learner's first state, so give it to `replay` too.
        max_mistakes: Where to stop, since a learner that cannot represent the target errs for ever.
        max_work: The oracle's limit for each counterexample.

    Returns:
        The longest sequence found, and the state after it. `equivalent` is true if that state computes the
        target, false if `max_mistakes` cut the sequence short, and `None` if the oracle reached its limit.

    >>> import mlw_jax as mlw
    >>> learner, target = mlw.Rivest(depth=2), mlw.DecisionList.parse("x1:0 x2:1")
    >>> lesson = worst_case(learner, target, n=5, rounds=8)
    >>> lesson.mistakes, lesson.equivalent, mlw.theory.teach(learner, target, n=5).mistakes
    (7, True, 3)
    >>> bool(mlw.replay(learner, lesson.xs, lesson.ys)[1].all())
    True
    """
    n = checks.whole("n", n, 1, MAX_WIDTH)
    rounds = checks.whole("rounds", rounds, 0, MAX_ROUNDS)
    seed = int(checks.seed(seed))
    max_mistakes = checks.whole("max_mistakes", max_mistakes, 0, MAX_MISTAKES)
    max_work = check_work(max_work)
    with meeting(learner, target, n):
        _check(learner, n)
        target = target_at(target)
        start = learner.init(n, seed)
        taught = _finish(learner, start, target, np.zeros((0, n), bool), max_mistakes, max_work)
        if not rounds or taught.mistakes == max_mistakes:
            return taught
        rng = np.random.default_rng(seed)
        state, xs = _search(learner, start, target, Repertoire(target, n, rng), rng, rounds, max_mistakes)
        found = _finish(learner, state, target, xs, max_mistakes, max_work)
    return max(taught, found, key=lambda lesson: lesson.mistakes)


def _check(learner: Learner, n: int) -> None:
    if not offers(learner, "exact_rows"):
        raise TypeError(
            f"the search for a worst case needs a learner with exact_rows, such as mlw, hybrid or rivest, "
            f"and {name_of(learner)} has none"
        )
    blank = jax.eval_shape(lambda: learner.init(n, 0))
    size = sum(leaf.size for leaf in jax.tree.leaves(blank))
    if size > MAX_STATE:
        raise ValueError(
            f"the learner's state would hold {size:,} numbers, and the search's limit is {MAX_STATE:,}: "
            "lower n or the learner's size"
        )


def _search(
    learner: Learner,
    state: State,
    target: Target,
    repertoire: Repertoire,
    rng: np.random.Generator,
    rounds: int,
    most: int,
) -> tuple[State, Flags]:
    """The longest sequence of the repertoire's instances that is found, and the state after it."""
    settled: list[int] = []  # the places in the repertoire of the instances that have led to `state`
    ahead: list[int] = []  # and of the best that are known to follow
    parents: list[tuple[int, Floats]] = []
    for done in range(rounds):
        known = [scores for _, scores in parents] if done >= _NEWCOMERS * rounds else []
        teachers = np.array([_new_teacher(repertoire, known, rng) for _ in range(_TEACHERS)])
        ranks = teachers.argsort(axis=1, kind="stable").argsort(axis=1).astype(np.int32)
        played = look_ahead(
            learner, state, repertoire.xs, repertoire.ys, ranks, most - len(settled), room=most
        )
        counts, places = map(np.asarray, played)
        if counts.max() > len(ahead):
            ahead = places[counts.argmax(), : counts.max()].tolist()
        rivals = [*zip((len(settled) + counts).tolist(), teachers, strict=True), *parents]
        parents = sorted(rivals, key=lambda rival: -rival[0])[:_PARENTS]

        full = len(settled) + len(ahead) == most
        if full:
            steps = len(ahead)
        elif done >= rounds // 2:
            steps = len(ahead) // (rounds - done)  # an equal share for each round, so the last takes all
        else:
            steps = 0
        for place in ahead[:steps]:
            state, _, _ = learn(learner, state, target, repertoire.xs[place])
        settled += ahead[:steps]
        ahead = ahead[steps:]
        if full:
            break
    return state, repertoire.xs[settled]


def _new_teacher(repertoire: Repertoire, parents: list[Floats], rng: np.random.Generator) -> Floats:
    scores = repertoire.random_scores(rng)
    if parents and rng.random() > _NEWCOMERS:
        scores = parents[rng.integers(len(parents))] + scores * 10 ** rng.uniform(-1.5, 0)
    return scores / scores.std()


def _finish(learner: Learner, state: State, target: Target, xs: Flags, most: int, max_work: int) -> Lesson:
    lesson = finish_lesson(learner, state, target, xs, most, max_work)
    if lesson.equivalent is not False:
        return lesson
    # If that stopped early, the learner learnt nothing from the last instance, and errs on it for ever.
    places = np.minimum(np.arange(most), lesson.mistakes - 1)
    return lesson._replace(xs=lesson.xs[places], ys=lesson.ys[places])
