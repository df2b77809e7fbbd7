"""Fixed numbers of trials under `lax.scan`, for the user's own jit and vmap."""

import functools
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax._core import checks
from mlw_jax._core.arrays import Whole
from mlw_jax._core.authorship import is_built_in
from mlw_jax._core.capabilities import member, offers
from mlw_jax._core.counts import Count
from mlw_jax._core.freshness import present_code_of
from mlw_jax._core.parts import check_reads
from mlw_jax._core.protocols import Environment, Learner, State, Target
from mlw_jax._core.pytrees import take
from mlw_jax._core.refusals import required
from mlw_jax.engines import stretches
from mlw_jax.engines.horizon import Horizon, Stage
from mlw_jax.engines.runs import FAULTS, Job
from mlw_jax.engines.simulation import warn_if_undecided
from mlw_jax.engines.trials import draw, draw_block
from mlw_jax.learners.depths import suited_to

MAX_ROLLOUT = 2**31 - 1


def replay(learner: Learner, xs: Any, ys: Any, state: State = None, seed: Whole = 0) -> tuple[State, Array]:
    """Play a learner through given examples, in order. It works under `jit` and `vmap`.

    Args:
        learner: Any learner.
        xs: The instances, 0s and 1s of shape `(trials, n)`. It may be a SciPy sparse matrix, whose cost
            follows its set bits, though not under `jit`. For a learner that `takes_reals`, a dense array may
            hold any values from 0 to 1.
        ys: Their labels, 0s and 1s of shape `(trials,)`.
        state: The state to go on from, by default the learner's first.
        seed: For the learner's first state, if no `state` is given.

    Returns:
        The last state, and flags of shape `(trials,)` that are true on a mistake.

    >>> import mlw_jax as mlw
    >>> state, mistakes = mlw.replay(mlw.Winnow(), xs=[[1, 0], [1, 0], [0, 1]], ys=[1, 1, 0])
    >>> mistakes.tolist()
    [True, False, False]
    """
    checks.provides("learner", learner, "init", "step")
    seed = checks.seed(seed)
    if hasattr(xs, "tocsr"):
        from mlw_jax.engines import sparse

        xs = sparse.checked("xs", xs)
        ys = checks.binary("ys", checks.without_strays("ys", ys), xs.shape[:1])
        state, trials = sparse.replay(
            learner, learner.init(xs.shape[1], seed) if state is None else state, xs, ys
        )
        return jax.device_put((state, trials.mistakes))
    if checked_instances := member(learner, "checked_instances"):
        xs = checked_instances(xs)
    elif offers(learner, "takes_reals"):
        xs = checks.real("xs", checks.without_strays("xs", xs, reals=True), ("trials", "n"))
    else:
        xs = checks.binary("xs", checks.without_strays("xs", xs), ("trials", "n"))
    ys = checks.binary("ys", checks.without_strays("ys", ys), (len(xs),))

    def first_state(learner: Learner) -> State:
        return learner.init(xs.shape[-1], seed) if state is None else state

    def first_trial(learner: Learner) -> object:
        blank = jax.tree.map(jnp.zeros_like, first_state(learner))
        return learner.step(blank, jnp.zeros(xs.shape[1:], xs.dtype), jnp.int32(0))

    with present_code_of(learner, first_trial):
        return _replay(learner, first_state(learner), xs, ys)


@jax.jit
def _replay(learner: Learner, state: State, xs: Array, ys: Array) -> tuple[State, Array]:
    ys = ys.astype(jnp.int32)
    if offers(learner, "quick_step") and len(ys):
        return stretches.play(learner, state, _Given(xs, ys), jnp.int32(0), len(ys))[:2]
    return jax.lax.scan(lambda state, trial: learner.step(state, *trial), state, (xs, ys))


def rollout(
    learner: Learner,
    environment: Environment,
    target: Target,
    seed: Whole = 0,
    trials: int = 10_000,
    state: State = None,
) -> tuple[State, Array]:
    """Play a fixed number of trials in an environment. It works under `jit` and `vmap`.

    All arguments but `trials` may be traced. A bad value is refused there too, when the program runs.

    Args:
        learner: Any learner.
        environment: The source of the instances, and of any noise.
        target: The function that labels them.
        seed: A whole number from 0 to 2^32 - 1. It fixes the instances, the noise and any coins of the
            learner.
        trials: How many to play, up to 2^31 - 1. Each new value compiles a new program.
        state: The state to go on from, by default the learner's first. The environment starts anew.

    Returns:
        The last state, and flags of shape `(trials,)` that are true on a mistake.

    >>> import mlw_jax as mlw
    >>> target = mlw.DecisionList.from_layer_sizes([1, 2])
    >>> def mistakes(alpha, seed):
    ...     return mlw.rollout(mlw.Hybrid(2, alpha), mlw.Bernoulli(20, 0.1), target, seed, 500)[1].sum()
    >>> grid = jax.jit(jax.vmap(jax.vmap(mistakes, (None, 0)), (0, None)))
    >>> grid(jnp.array([1.5, 2.0, 4.0]), jnp.arange(10)).shape
    (3, 10)
    """
    job = Job.checked(suited_to(target, learner), environment, target, Horizon(), seed, state)
    trials = checks.whole("trials", trials, 0, MAX_ROLLOUT)
    with job.present_code():
        played, fault = _rollout(job, trials)
        played = check_reads([target], environment.n, played)
    if not is_built_in((learner, environment, target)):
        for kind, problem in FAULTS.items():
            played = required(fault != kind, f"{problem}, but a trial had another value", fault, played)
    state, mistakes = played
    undecided = getattr(state, "undecided", 0)
    if not checks.is_traced(undecided):
        warn_if_undecided(int(undecided))
    return state, mistakes


@functools.partial(jax.jit, static_argnames="trials")
def _rollout(job: Job, trials: int) -> tuple[tuple[State, Array], Array]:
    """The last state and the mistakes, and then the highest-ranking fault."""
    drawn, place = _Drawn(job), _Place(job.environment.init(job.seed), Count.of(0), Stage.first(job.target))
    if job.can.quick_step and not job.can.responds and trials:
        state, mistakes, fault = stretches.play(job.learner, job.first_state(), drawn, place, trials)
        return (state, mistakes), fault

    # Each instance is drawn a turn early. Otherwise the compiler draws it again inside each of its uses.
    def play(carry: tuple[State, Array, _Coming], _: None) -> tuple[tuple[State, Array, _Coming], Array]:
        state, fault, (place, (x, y)) = carry
        state, mistake, own_fault = job.step(state, x, y)
        fault = jnp.maximum(fault, jnp.maximum(own_fault, -y))
        return (state, fault, drawn.one(place, state)), mistake

    first = job.first_state()
    start = first, jnp.int32(0), drawn.one(place, first)
    (state, fault, _), mistakes = jax.lax.scan(play, start, length=trials)
    return (state, mistakes), fault


class _Place(NamedTuple):
    position: State  # the environment's
    played: Count
    stage: Stage | None


_Coming: TypeAlias = tuple[_Place, tuple[Array, Array]]


class _Drawn(NamedTuple):
    job: Job

    def one(self, place: _Place, state: State = None) -> _Coming:
        position, x, y = draw(self.job.during(place.stage), place.position, state)
        played = place.played.plus(1)
        return _Place(position, played, place.stage and place.stage.after(played)), (x, y)

    def block(self, place: _Place) -> tuple[_Place, Array, Array]:
        if place.stage:  # the target may shift at any trial
            place, (xs, ys) = jax.lax.scan(lambda place, _: self.one(place), place, length=stretches.BLOCK)
            return place, xs, ys
        positions, xs, ys = draw_block(self.job, place.position, stretches.BLOCK)
        return place._replace(position=take(positions, -1)), xs, ys


class _Given(NamedTuple):
    xs: Array
    ys: Array

    def block(self, place: Array) -> tuple[Array, Array, Array]:
        rows = place + jnp.arange(stretches.BLOCK, dtype=jnp.int32)
        xs, ys = (jnp.take(column, rows, axis=0, mode="clip") for column in self)
        return place + stretches.BLOCK, xs, ys
