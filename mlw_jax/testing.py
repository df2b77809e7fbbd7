"""Checks that a learner, an environment or a target of your own keeps the contract that the engines rely on.

Each raises an `AssertionError` that says which promise is broken.
"""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import stats

from mlw_jax import protocols
from mlw_jax._core import checks
from mlw_jax._core.arrays import AnyArray, Whole
from mlw_jax._core.capabilities import Capabilities, member, offers
from mlw_jax._core.parts import check_part, check_reads, check_width, next_instance
from mlw_jax._core.protocols import Environment, Learner, State, Target
from mlw_jax._core.pytrees import resized, stack, take
from mlw_jax.engines.choice import ENGINES
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.pure import rollout
from mlw_jax.engines.runs import Job
from mlw_jax.engines.screen import Screen
from mlw_jax.engines.trials import draw_several
from mlw_jax.environments.bernoulli import Bernoulli
from mlw_jax.environments.graded import Graded
from mlw_jax.learners.real_mlw import RealMLW
from mlw_jax.learners.rivest import Rivest
from mlw_jax.sweeps.running import sweep
from mlw_jax.targets import DecisionList
from mlw_jax.theory.effort import Effort
from mlw_jax.theory.oracle import MAX_WORK

__all__ = ["check_environment", "check_learner", "check_target"]

_TRIALS, _EAGER_TRIALS, _SEEDS, _SEEDS_FOR_A_LAW = 200, 20, 3, 300


def check_learner(
    learner: Learner,
    environment: Environment | None = None,
    target: Target | None = None,
    *,
    examples: tuple[AnyArray, AnyArray] | None = None,
) -> None:
    """Check that a learner is pure, works under jit and vmap, and has the same runs in every engine.

    It also checks that `step` errs exactly where `predict` does, that a `conservative` learner changes only
    on a mistake, and that its `rows` give its predictions.

    Args:
        learner: An instance of your class.
        environment: The source of its instances, by default `Bernoulli(8, 0.2)`. A learner that `takes_reals`
            is then checked on `Graded` instances too.
        target: The function that labels them, by default a list of three nodes among eight attributes.
        examples: `(xs, ys)`, for a learner whose instances are not rows of attributes. It then meets no
            engine.

    Raises:
        AssertionError: It says which promise is broken.

    >>> import mlw_jax as mlw
    >>> mlw.testing.check_learner(mlw.Rivest(depth=2))
    """
    takes_reals = bool(offers(learner, "takes_reals"))  # as a guard, it would hide the type Learner
    if environment is None and examples is None and takes_reals:
        check_learner(learner, Graded(8, 0.2, low=0.1), target)
    environment = Bernoulli(8, 0.2) if environment is None else environment
    target = DecisionList.parse("x3:0 x1:1 x8:1") if target is None else target
    checks.provides("learner", learner, "name")
    job = Job.checked(learner, environment, target, Horizon(), 0)
    with job.present_code():
        _check_learner(job, examples)


def _check_learner(job: Job, examples: tuple[AnyArray, AnyArray] | None) -> None:
    learner, environment = job[:2]
    given = examples or draw_several(job, environment.init(job.seed), _TRIALS, job.first_state())[1:]
    xs, ys = map(jnp.asarray, given)
    n = environment.n if examples is None else xs.shape[-1] if xs.ndim > 1 else 1

    first = learner.init(n, 0)
    _expect(_same(first, learner.init(n, 0)), "init must give the same state for the same seed")
    if offers(learner, "local_updates"):
        wider = resized(stack([job.learner.init(2 * n, 0)]), 2 * n, n)
        _expect(_same(first, take(wider, 0)), "with local_updates, only the shapes of init may depend on n")
    eager = _eager_states(learner, first, xs, ys)

    def play(learner: Learner, seed: Whole) -> Any:
        def one(state: State, example: Any) -> Any:
            after, mistake = learner.step(state, *example)
            return after, (state, mistake, learner.predict(state, example[0]))

        return jax.lax.scan(one, learner.init(n, seed), (xs, ys))[1]

    with _expecting("the learner must work under jit, with its own leaves and the seed traced"):
        alone = [jax.jit(play)(learner, seed) for seed in np.arange(_SEEDS, dtype=np.uint32)]
    states, mistakes, predictions = alone[0]
    _expect(all(_same(state, take(states, t)) for t, state in enumerate(eager)), "jit must not change a run")
    _expect(np.array_equal(mistakes, predictions != ys), "step must report a mistake just where predict errs")
    with _expecting("the learner must work under vmap"):
        stacked = jax.tree.map(lambda leaf: jnp.stack([leaf] * _SEEDS), learner)
        together = jax.jit(jax.vmap(play))(stacked, np.arange(_SEEDS, dtype=np.uint32))
    unchanged = all(_same(run, take(together, seed)) for seed, run in enumerate(alone))
    _expect(unchanged, "vmap must not change a run")

    if learner.conservative:
        clean = np.flatnonzero(~np.asarray(mistakes, bool)[:-1])
        kept = _same(take(states, clean), take(states, clean + 1))
        _expect(kept, "a conservative learner must change its state, even a random key, only on a mistake")
    if examples is None:
        if offers(learner, protocols.HasRows) and not job.can.gives_reals:
            with _expecting("rows must give a threshold, and weights with a row of n for each layer"):
                allowed = _rows_allow(job.learner, states, xs)
            _expect(allowed, "the first of its rows to fire must give the prediction")
        if offers(learner, protocols.HasExactRows) and not job.can.gives_reals:
            said = [_exact_output(learner, take(states, t), x) for t, x in enumerate(np.asarray(xs))]
            _expect(np.array_equal(said, predictions), "its exact rows must give the prediction")
        _check_engines(job, None if job.can.shifts or job.can.responds else mistakes)


def check_environment(environment: Environment) -> None:
    """Check that an environment is pure, gives n values, works under jit and vmap, and serves the engines.

    An adaptive one meets a learner that says the parity of an instance, and a target that says its first bit.

    Args:
        environment: An instance of your class.

    Raises:
        AssertionError: It says which promise is broken.

    >>> import mlw_jax as mlw
    >>> mlw.testing.check_environment(mlw.Bernoulli(n=8, p=0.2))
    """
    check_part("environment", environment)
    reals = offers(environment, "gives_reals")
    dtype, values = (np.float32, "float32 values from 0 to 1") if reals else (np.bool_, "booleans")
    method = "respond" if offers(environment, "respond") else "step"

    def draw(environment: Environment, position: State) -> tuple[State, Array]:
        predict, label = (lambda x: jnp.int32(jnp.count_nonzero(x) % 2)), (lambda x: jnp.int32(x[0] != 0))
        return next_instance(environment, position, predict, label)

    position, eager = environment.init(0), []
    _expect(_same(position, environment.init(0)), "init must give the same state for the same seed")
    for _ in range(_EAGER_TRIALS):
        after, x = draw(environment, position)
        _expect(_same((after, x), draw(environment, position)), f"{method} must be pure")
        is_instance = np.shape(x) == (environment.n,) and np.asarray(x).dtype == dtype
        is_instance = is_instance and not checks.strays(x, -1, reals)
        _expect(is_instance, f"{method} must give n = {environment.n} {values}")
        position = after
        eager.append(x)

    def instances(environment: Environment, seed: Whole) -> Array:
        start = environment.init(seed)
        return jax.lax.scan(lambda at, _: draw(environment, at), start, length=_EAGER_TRIALS)[1]

    with _expecting("the environment must work under jit and vmap, and n must not be one of its leaves"):
        traced = jax.jit(jax.vmap(instances, (None, 0)))(environment, np.arange(_SEEDS, dtype=np.uint32))
    _expect(np.array_equal(traced[0], eager), "jit and vmap must not change its instances")
    learner = RealMLW(1) if reals else Rivest(1)
    _check_engines(Job.checked(learner, environment, DecisionList.parse("x1:1"), Horizon(), 0))


def check_target(target: Target, n: int = 20) -> None:
    """Check that a target is pure, gives labels of 0 or 1, and works under jit and vmap.

    It also checks that any `as_list`, `as_threshold` and `attributes_read` agree with its labels.

    Args:
        target: An instance of your class.
        n: The number of attributes of the random instances that it is tried on.

    Raises:
        AssertionError: It says which promise is broken.

    >>> import mlw_jax as mlw
    >>> mlw.testing.check_target(mlw.DecisionList.parse("x3:0 x1:1"), n=8)
    """
    check_part("target", target)
    n = checks.width(n)
    check_width(target, n)
    rng = np.random.default_rng(0)
    densities = np.append(n ** -rng.random(_TRIALS // 2), rng.random(_TRIALS // 2))
    xs = rng.random((_TRIALS, n)) < densities[:, None]
    eager, again = ([target(x) for x in jnp.asarray(xs[:_EAGER_TRIALS])] for _ in range(2))
    _expect(np.array_equal(eager, again), "it must be pure")
    with _expecting("the target must work under jit and vmap, with its own leaves traced"):
        labels = _labels(target, xs)
    _expect(np.ndim(labels) == 1 and np.isin(labels, (0, 1)).all(), "it must give one label, 0 or 1")
    _expect(np.array_equal(labels[:_EAGER_TRIALS], eager), "jit and vmap must not change its labels")
    if offers(target, protocols.IsList):
        with _expecting("as_list must work under jit"):
            listed = jax.jit(lambda target: target.as_list()(xs))(target)
        _expect(np.array_equal(listed, labels), "as_list must give a list with the same labels")
    if offers(target, protocols.IsThreshold):
        with _expecting("as_threshold must work under jit"):
            attributes, weights, threshold = jax.device_get(
                jax.jit(lambda target: target.as_threshold())(target)
            )
        said = xs[:, attributes] @ weights >= threshold
        _expect(np.array_equal(said, labels), "as_threshold must give a threshold with the same labels")
    if attributes_read := member(target, "attributes_read"):
        others = ~np.isin(np.arange(n), attributes_read())
        _expect(np.array_equal(_labels(target, xs ^ others), labels), "it must read only attributes_read")
    job = Job.checked(Rivest(1), Bernoulli(n, 0.2), target, Horizon(), 0)
    with _expecting(f"it must read no attribute past n = {n}"), job.present_code():
        check_reads([target], n)
    _check_engines(job)


def _labels(target: Target, xs: AnyArray) -> Array:
    """Under a `jit` of its own, which cannot hold an earlier version of the class."""
    return jax.jit(lambda target, xs: jax.vmap(lambda x: target(x))(xs))(target, xs)


def _exact_output(learner: protocols.HasExactRows, state: State, x: AnyArray) -> int:
    weights, threshold = learner.exact_rows(jax.device_get(state), Effort(MAX_WORK))
    excess = np.atleast_2d(weights).astype(object)[:, x].sum(axis=1) - np.asarray(threshold)
    fires = excess > 0 if getattr(learner, "strict_rows", False) else excess >= 0
    return (len(fires) - int(np.append(fires, True).argmax())) % 2


def _eager_states(learner: Learner, state: State, xs: Array, ys: Array) -> list[State]:
    states = []
    for x, y in zip(xs[:_EAGER_TRIALS], ys, strict=False):
        states.append(jax.tree.map(lambda leaf: leaf.copy() if isinstance(leaf, np.ndarray) else leaf, state))
        result = learner.step(state, x, y)
        _expect(_same(state, states[-1]), "step must not change the state that it is given")
        _expect(_same(result, learner.step(state, x, y)), "step must be pure: keep any key in the state")
        _expect(_layout(result[0]) == _layout(state), "step must keep the state's tree, shapes and dtypes")
        state = result[0]
    return states


def _rows_allow(learner: Learner, states: State, xs: Array) -> Array:
    """Whether the engines would suspect each instance in each state, given the other label."""

    def allows(state: State) -> Array:
        screen = Screen.of(learner, Capabilities.of(learner), state)
        predictions = jax.vmap(learner.predict, (None, 0))(state, xs[:_EAGER_TRIALS]).astype(jnp.int32)
        return screen.suspects(screen.margins(xs[:_EAGER_TRIALS]), 1 - predictions).all()

    return jax.lax.map(allows, states).all()


def _check_engines(job: Job, mistakes: Any = None) -> None:
    """`mistakes` are those of plain steps on the first trials of seed 0, if they are known."""

    def runs(engine: str, seeds: int, trials: int) -> Any:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            found = sweep(*job[:3], seeds, _TRIALS, trials, engine, progress=False)
        return found[["mistakes", "last_mistake"]].to_numpy()

    leaps = not ENGINES["leap"].obstacle(job)
    seeds, longer = _SEEDS_FOR_A_LAW if leaps else _SEEDS, 10 * _TRIALS
    mistakes = rollout(*job[:3], 0, _TRIALS)[1] if mistakes is None else mistakes
    _expect(runs("scan", seeds, _TRIALS)[0, 0] == mistakes.sum(), "scan must give the run of plain steps")
    scan = runs("scan", seeds, longer)
    if not ENGINES["block"].obstacle(job):
        block = runs("block", min(seeds, 20), longer)
        _expect(np.array_equal(block, scan[:20]), "block must give the runs of scan")
    if leaps:
        chances = stats.mannwhitneyu(runs("leap", seeds, longer), scan).pvalue
        _expect(not (chances < 1e-5).any(), "leap must give runs with the law of scan's")


def _layout(tree: State) -> object:
    leaves, structure = jax.tree.flatten(tree)
    return structure, [(leaf.shape, leaf.dtype) for leaf in map(jnp.asarray, leaves)]


def _same(ours: State, theirs: State) -> bool:
    """Floats may differ by rounding."""

    def agree(*pair: Any) -> bool:
        a, b = (np.asarray(jax.random.key_data(leaf) if checks.is_key(leaf) else leaf) for leaf in pair)
        return np.allclose(a, b, rtol=1e-4, atol=1e-6) if a.dtype.kind == "f" else np.array_equal(a, b)

    return all(map(agree, jax.tree.leaves(ours), jax.tree.leaves(theirs)))


def _expect(holds: object, promise: str) -> None:
    if not holds:
        raise AssertionError(promise)


@contextlib.contextmanager
def _expecting(promise: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise AssertionError(f"{promise}: {str(error).strip().partition(chr(10))[0]}") from error
