"""Users' own parts: what they gain by a capability, when they lose it, and the values that are refused."""

import ast
import itertools
from fractions import Fraction
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax import protocols, registry
from mlw_jax._xla.platforms import enable_x64
from mlw_jax.protocols import offers
from tests import ROOT

COINS, EITHER = mlw.Bernoulli(8, 0.3), mlw.DecisionList.parse("x1:1 x2:1")


class MajorityList(mlw.DecisionList):
    def __call__(self, x):
        return (x[..., :5].sum(axis=-1) >= 3).astype(jnp.int32)


class AtLeast(NamedTuple):
    r: int
    name = "at_least"

    def __call__(self, x):
        return x[:5].sum() >= self.r


def flags(learner, environment, target, trials, seed=0):
    """Plain steps, with no engine."""
    state, position, found = learner.init(environment.n, seed), environment.init(seed), []
    for _ in range(trials):
        position, x = environment.step(position)
        state, mistake = learner.step(state, x, int(target(x)))
        found.append(bool(mistake))
    return found


@pytest.mark.slow
def test_a_list_with_its_own_labels_is_not_taken_for_its_nodes():
    setting = mlw.Rivest(2), COINS, MajorityList([0, 1], [1, 1]), 0, 20_000, 20_000
    auto, scan = mlw.simulate(*setting), mlw.simulate(*setting, engine="scan")
    assert (auto.mistakes, auto.censored) == (scan.mistakes, True)
    assert auto.mistakes > 2000
    assert mlw.theory.equivalence(mlw.Rivest(2), auto.state, setting[2], 8).equivalent is False
    with pytest.raises(ValueError, match="IsList"):
        mlw.simulate(*setting, engine="leap")


@pytest.mark.parametrize(
    ("kind", "arguments", "method", "lost", "kept"),
    [
        (mlw.Winnow, (), "predict", "rows exact_rows mistake_bound", "conservative tuning_grid"),
        (mlw.Winnow, (), "first_to_fire", "rows rounding after_mistake", "conservative"),
        (mlw.Winnow, (), "step", "conservative local_updates after_mistake mistake_bound", "rows"),
        (mlw.Hybrid, (), "update", "local_updates rules_out nonnegative_rows", "conservative exact_rows"),
        (mlw.Rivest, (), "rows", "rounding nonnegative_rows local_updates", "rows mistake_bound"),
        (mlw.Rivest, (), "weights", "", "rows local_updates after_mistake rules_out"),
        (mlw.Bernoulli, (8, 0.5), "step", "chance_on ahead padded", ""),
        (mlw.Bernoulli, (8, 0.5), "flips", "chance_on padded", "ahead"),
        (mlw.HypercubeWalk, (8, 0.5), "step", "redraws", ""),
        (
            mlw.DecisionList,
            ([0], [1]),
            "__call__",
            "as_list reduce attributes_read padded result_columns",
            "",
        ),
    ],
)
def test_a_capability_ends_with_an_override_of_what_it_describes(kind, arguments, method, lost, kept):
    child = type("Child", (kind,), {method: lambda self: None})
    grandchild = type("Grandchild", (child,), {})
    for name in lost.split() + kept.split():
        found = [offers(one(*arguments), name) for one in (kind, child, grandchild)]
        assert found == [True, name in kept.split(), name in kept.split()], name


def test_a_capability_that_is_stated_again_holds():
    members = {"predict": lambda self: None, "rows": mlw.Winnow.rows, "conservative": True}
    learner = type("Child", (mlw.Winnow,), members)()
    assert offers(learner, protocols.HasRows)
    assert offers(learner, "conservative")


def test_auto_scans_a_subclass_that_learns_on_every_trial():
    class Eager(mlw.Perceptron):
        def step(self, state, x, y):
            steps = state.steps + jnp.where(x, 2 * y - 1, 0)
            return state._replace(steps=steps), self.predict(state, x) != y

    run = mlw.simulate(Eager(), COINS, EITHER, max_trials=20_000)
    assert run.engine == "scan"
    assert run.state.steps[0] > 5000


@pytest.mark.slow
def test_block_follows_step_where_a_subclass_has_changed_only_predict():
    contrary = type("Contrary", (mlw.Rivest,), {"predict": lambda self, state, x: EITHER(x)})(2)
    run = mlw.simulate(contrary, COINS, EITHER, 0, 2000, engine="block")
    assert run.mistakes == sum(flags(contrary, COINS, EITHER, 60)) > 0


def test_a_local_learner_whose_start_depends_on_n_is_named():
    start = {"start": lambda self, n: mlw.Perceptron.start(self, n)._replace(steps=jnp.full(n, n, jnp.int32))}
    with pytest.raises(AssertionError, match="only the shapes of init"):
        mlw.testing.check_learner(type("Local", (mlw.Perceptron,), start | {"local_updates": True})())


def test_any_target_has_the_run_of_plain_steps_and_its_fields_tell_its_runs_apart(tmp_path):
    setting = mlw.Rivest(2), COINS, [AtLeast(1), AtLeast(3)], 1, 60, 60
    mlw.sweep(*setting[:2], AtLeast(1), *setting[3:], out=tmp_path)
    runs = mlw.sweep(*setting, out=tmp_path)
    assert runs.target.tolist() == ["at_least"] * 2
    expected = {r: sum(flags(mlw.Rivest(2), COINS, AtLeast(r), 60)) for r in (1, 3)}
    assert dict(zip(runs.target_r, runs.mistakes, strict=True)) == expected
    assert mlw.summarise(tmp_path).set_index("target_r")["max"].to_dict() == expected


class Floats(NamedTuple):
    """The instances of `COINS` as floats, but that one entry of one trial is `value`."""

    value: float
    trial: int = 700
    n = 8

    def init(self, seed):
        return COINS.init(seed)

    def step(self, state):
        after, x = COINS.step(state)
        return after, x.astype(jnp.float32).at[7].set(
            jnp.where(after.trials.low == self.trial, self.value, x[7])
        )


@pytest.mark.parametrize("engine", ["scan", pytest.param("block", marks=pytest.mark.slow)])
def test_floats_serve_as_instances_only_if_they_are_0_or_1(engine):
    def run(environment):
        return mlw.simulate(mlw.Rivest(2), environment, EITHER, 0, 2000, engine=engine)

    assert run(Floats(0.5, trial=-1)).mistakes == sum(flags(mlw.Rivest(2), COINS, EITHER, 60)) > 0
    for value in (0.5, 2.0, np.nan):
        with pytest.raises(ValueError, match=r"environment must give .* only 0 and 1, but at trial 700 "):
            run(Floats(value))


@pytest.mark.slow
def test_in_a_single_traced_step_other_values_are_undecided():
    @jax.jit
    def undecided(value):
        xs = jnp.zeros((2, 8)).at[1, 2].set(value)
        states = [
            mlw.Rivest(2).step(mlw.Rivest(2).init(8), xs[0], value)[0],
            mlw.Expanded(mlw.Rivest(2)).step(mlw.Rivest(2).init(17), xs[1], 0)[0],
        ]
        return jnp.array([state.undecided for state in states])

    assert (undecided(1.0).tolist(), undecided(0.25).tolist()) == ([0] * 2, [1] * 2)


class Lossy(NamedTuple):
    name, conservative = "lossy", True

    def init(self, n, seed=0):
        return jnp.ones(n, bool)

    def predict(self, state, x):
        return (state & x).any().astype(jnp.int32)

    def step(self, state, x, y):
        return state, 0.7 * (self.predict(state, x) != y)

    def rows(self, state):
        return state[None].astype(jnp.float32), 0.5


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["scan", "block", "leap"])
def test_a_loss_in_place_of_a_mistake_is_refused_and_not_stored(engine, tmp_path):
    with pytest.raises(ValueError, match="not give a loss"):
        mlw.sweep(Lossy(), COINS, EITHER, 2, 10**9, 10**12, engine, out=tmp_path)
    assert not list(tmp_path.glob("*.parquet"))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["scan", "block"])
def test_a_label_that_is_not_0_or_1_is_refused(engine):
    counting = type("Counting", (AtLeast,), {"__call__": lambda self, x: x[:5].sum(dtype=jnp.uint8)})
    with pytest.raises(ValueError, match="target must give the label 0 or 1"):
        mlw.simulate(mlw.Rivest(2), COINS, counting(0), engine=engine)
    with pytest.raises(ValueError, match="labels must hold only 0 and 1"):
        mlw.theory.teach(mlw.Rivest(2), counting(0), 8)


TARGET_BUGS = {
    "one label": {"__call__": lambda self, x: x[:5].sum()},
    "under jit": {"__call__": lambda self, x: True if x[0] else False},  # noqa: SIM210
    "past n = 8": {"__call__": lambda self, x: x[11]},
    "same labels": {"as_list": lambda self: EITHER},
    "only attributes_read": {"attributes_read": lambda self: np.arange(4)},
}


@pytest.mark.parametrize("promise", TARGET_BUGS)
def test_check_target_names_a_planted_bug(promise):
    with pytest.raises(AssertionError, match=promise):
        mlw.testing.check_target(type("Buggy", (AtLeast,), TARGET_BUGS[promise])(2), n=8)


class Frozen(NamedTuple):
    """A state is its weights and thresholds, in eighths."""

    name, conservative = "frozen", True

    def init(self, n, seed=0):
        raise NotImplementedError

    step = init

    def predict(self, state, x):
        fires = jnp.append((state[0] * x).sum(axis=1) >= state[1], True)
        return (len(state[1]) - fires.argmax()) % 2

    def exact_rows(self, state, work):
        return state[0] / 8, [Fraction(int(threshold), 8) for threshold in state[1]]


@pytest.mark.parametrize(("rows", "least"), [(1, -6), (3, 0), (3, -2)])
def test_the_oracle_agrees_with_enumeration_on_a_users_exact_rows(rows, least):
    rng, cube = np.random.default_rng(0), np.array(list(itertools.product([False, True], repeat=4)))
    targets = [mlw.DecisionList.parse(text) for text in ("x1:1", "x2:0 x1:1", "x1:1 x2:1 x3:1 x4:1", "")]
    answers = []
    for _ in range(150):
        state = rng.integers(least, 9, (rows, 4)) * (rng.random((rows, 4)) < 0.5), rng.integers(1, 9, rows)
        said = (rows - np.c_[cube @ state[0].T >= state[1], np.ones(16)].argmax(axis=1)) % 2
        for target in targets:
            verdict = mlw.theory.oracle.decide(Frozen(), state, target, 4)
            wrong = cube[said != np.asarray(target(cube))].tolist()
            assert verdict.equivalent is not bool(wrong)
            assert verdict.equivalent or verdict.counterexample.tolist() in wrong
            answers.append(verdict.equivalent)
    assert 3 < sum(answers) < 500


BUILT_IN_LEARNERS = {kind.name: kind for kind in registry.built_in() if hasattr(kind, "predict")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "environment"),
    [
        *((kind(), COINS) for name, kind in BUILT_IN_LEARNERS.items() if name != "apple_taster"),
        (mlw.AppleTaster(mlw.Winnow()), mlw.Hardest(COINS, 3)),
        (mlw.MultiLayeredWinnow(2, floor=1), COINS),
        (mlw.Expanded(mlw.Rivest(2), k=2), mlw.HypercubeWalk(8, 0.3, 2, 0.1)),
        (mlw.Rivest(2), mlw.GraphWalk(mlw.walks.Cycle(9).lazy(0.2), 8, 0.3)),
    ],
    ids=lambda part: type(part).__name__,
)
@pytest.mark.parametrize("x64", [False, True])
def test_rollout_traces_under_strict_promotion(learner, environment, x64):
    target = mlw.KDecisionList.parse("x1 and not x2: 1") if learner.name == "rivest" else EITHER
    with enable_x64(x64), jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        state, mistakes = jax.eval_shape(lambda seed: mlw.rollout(learner, environment, target, seed, 9), 0)
        assert jax.eval_shape(learner.predict, state, np.ones(8, bool)).shape == ()
        for method in {"weights", "rows", "rounding"}.intersection(dir(learner)):
            jax.eval_shape(getattr(learner, method), state)
    assert mistakes.shape == (9,)


@pytest.mark.slow
def test_under_disable_jit_rollout_runs_and_simulate_says_so():
    with jax.disable_jit():
        mistakes = mlw.rollout(mlw.Winnow(), COINS, EITHER, 0, 10)[1]
        with pytest.raises(ValueError, match="use rollout"):
            mlw.simulate(mlw.Winnow(), COINS, EITHER)
    assert mistakes.tolist() == flags(mlw.Winnow(), COINS, EITHER, 10)


def test_no_module_tests_for_another_modules_learner_environment_or_target():
    parts = {kind.__name__ for kind in registry.built_in()} | {"Expanded", "StrictOccam", "MistakeDriven"}
    for path in (ROOT / "mlw_jax").rglob("*.py"):
        tree = ast.parse(path.read_text())
        others = parts - {node.name for node in tree.body if isinstance(node, ast.ClassDef)}
        for node in ast.walk(tree):
            called = isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass")
            compared = isinstance(node, ast.Compare) and isinstance(
                node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn
            )
            if called or compared or isinstance(node, ast.MatchClass):
                named = {getattr(one, "id", getattr(one, "attr", "")) for one in ast.walk(node)}
                assert not named & (others | {"__module__"}), f"{path}:{node.lineno}"


def test_a_base_protocol_asks_for_all_its_members_and_for_no_true_flag():
    roles = protocols.Learner, protocols.Environment, protocols.Target
    cases = [
        *((other, None) for other in (42, None, "text", int, len)),
        (mlw.Winnow(), protocols.Learner),
        (mlw.Logistic(), protocols.Learner),
        (COINS, protocols.Environment),
        (EITHER, protocols.Target),
        (AtLeast(2), protocols.Target),
    ]
    assert not offers(mlw.Logistic(), "conservative")
    for part, own in cases:
        for asked in (part, type(part)):
            assert [offers(asked, role) for role in roles] == [role is own for role in roles], asked


def test_a_protocol_asks_for_the_members_of_its_bases_too():
    class LearnerWithRows(protocols.Learner, protocols.HasRows, Protocol): ...

    contrary = type("Contrary", (mlw.Winnow,), {"predict": lambda self, state, x: 0})
    assert [offers(part, LearnerWithRows) for part in (mlw.Winnow(), contrary(), 42)] == [True, False, False]
