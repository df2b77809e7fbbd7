"""Fixed numbers of trials under `lax.scan`, for the user's own jit and vmap."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from mlw_jax import checks
from mlw_jax.concepts.k_decision_list import Target
from mlw_jax.engines.runs import Horizon, Job, draw
from mlw_jax.environments import Environment
from mlw_jax.learners import Learner

MAX_ROLLOUT = 2**31 - 1


def replay(learner: Learner, xs: Any, ys: Any, state: Any = None) -> tuple[Any, Array]:
    """Play the rows of `xs` with labels `ys`, from `state` or from the start.

    Returns the last state, and a flag for each trial that is true on a mistake. `xs` may be a SciPy sparse
    matrix, and the cost then follows its set bits.

    >>> import mlw_jax as mlw
    >>> state, mistakes = mlw.replay(mlw.Winnow(), xs=[[1, 0], [1, 0], [0, 1]], ys=[1, 1, 0])
    >>> mistakes.tolist()
    [True, False, False]
    """
    checks.provides("learner", learner, "init", "step")
    if hasattr(xs, "tocsr"):
        from mlw_jax.engines import sparse

        xs = sparse.checked("xs", xs)
        ys = checks.binary("ys", ys, xs.shape[:1])
        state, trials = sparse.replay(learner, learner.init(xs.shape[1]) if state is None else state, xs, ys)
        return jax.device_put((state, trials.mistakes))
    own_check = getattr(learner, "_check_instances", None)  # for a learner whose instances are not bits
    xs = own_check(xs) if own_check else checks.binary("xs", xs, ("trials", "n"))
    ys = checks.binary("ys", ys, (len(xs),))
    return _replay(learner, learner.init(xs.shape[-1]) if state is None else state, xs, ys)


@jax.jit
def _replay(learner: Learner, state: Any, xs: Array, ys: Array) -> tuple[Any, Array]:
    return jax.lax.scan(lambda state, trial: learner.step(state, *trial), state, (xs, ys.astype(jnp.int32)))


def rollout(
    learner: Learner, environment: Environment, target: Target, seed: Any = 0, trials: int = 10_000
) -> tuple[Any, Array]:
    """Play `trials` instances of `environment`, labelled by `target`.

    Returns the last state, and a flag for each trial that is true on a mistake. The learner, environment,
    target and seed may all be traced; `trials` is a size.

    >>> import mlw_jax as mlw
    >>> target = mlw.DecisionList.from_layer_sizes([1, 2])
    >>> def mistakes(alpha, seed):
    ...     return mlw.rollout(mlw.Hybrid(2, alpha), mlw.Bernoulli(20, 0.1), target, seed, 500)[1].sum()
    >>> grid = jax.jit(jax.vmap(jax.vmap(mistakes, (None, 0)), (0, None)))
    >>> grid(jnp.array([1.5, 2.0, 4.0]), jnp.arange(10)).shape
    (3, 10)
    """
    return _rollout(
        Job.checked(learner, environment, target, Horizon(), seed),
        checks.whole("trials", trials, 0, MAX_ROLLOUT),
    )


@functools.partial(jax.jit, static_argnames="trials")
def _rollout(job: Job, trials: int) -> tuple[Any, Array]:
    # Each instance is drawn a turn early. Otherwise the compiler draws it again inside each of its uses.
    def play(carry: tuple[Any, Any], _: None) -> tuple[tuple[Any, Any], Array]:
        state, (position, x, y) = carry
        state, mistake = job.learner.step(state, x, y)
        return (state, draw(job, position)), mistake

    start = job.learner.init(job.environment.n, job.seed), draw(job, job.environment.init(job.seed))
    (state, _), mistakes = jax.lax.scan(play, start, length=trials)
    return state, mistakes
