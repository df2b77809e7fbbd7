"""The portable functions against NumPy's float64, and the rule that nothing exact rests on any other."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax._core import arithmetic
from mlw_jax._core.arithmetic import BOUNDS, UNIT
from mlw_jax.engines.block import Block
from mlw_jax.engines.horizon import Horizon
from mlw_jax.engines.leap.lane import Leaping
from mlw_jax.engines.pace import LOCKSTEP
from mlw_jax.engines.runs import Job
from mlw_jax.engines.sampling import Importance
from tests import slow_except


def floats(low, high):
    """Evenly spaced in their bits, so that every octave has its share."""
    low, high = np.float32([low, high]).view(np.int32)
    return np.linspace(low, high, 2**17, endpoint=False).astype(np.int32).view(np.float32)


POINTS = {
    "exp": [floats(1e-30, 88), -floats(1e-30, 87), floats(0.3, 6), -floats(0.3, 6)],
    "expm1": [floats(1e-30, 88), -floats(1e-30, 1e30), floats(0.3, 1.1), -floats(0.3, 1.1)],
    "log": [floats(2.0**-126, 3e38), floats(0.3, 3), floats(0.99, 1), floats(1.0000001, 1.01)],
    "log1p": [floats(1e-30, 2.0**126), -floats(1e-30, 1), floats(0.2, 0.6), -floats(0.2, 0.6)],
    "reciprocal": [floats(2.0**-126, 2.0**125), floats(1, 2), -floats(1, 2), floats(2.0**120, 2.0**125)],
}


@pytest.mark.parametrize("unfused", slow_except(False, [False, True]))
@pytest.mark.parametrize("name", BOUNDS)
def test_each_function_keeps_its_bound_with_products_fused_or_not(name, unfused):
    points = np.concatenate(POINTS[name])
    with jax.disable_jit(unfused):
        found = np.asarray(getattr(arithmetic, name)(jnp.asarray(points)))
    np.testing.assert_allclose(found, getattr(np, name)(points.astype(float)), rtol=BOUNDS[name] * UNIT)


def test_a_logarithm_that_is_rounded_up_lies_just_above():
    points = np.concatenate(POINTS["log"])
    excess = np.asarray(jax.jit(arithmetic.log_rounded_up)(points)) - np.log(points.astype(float))
    assert 0 < excess.min() < excess.max() < 0.07


def test_the_ends_of_the_ranges():
    points = np.float32([-np.inf, -88, 0, 89, np.inf])
    assert arithmetic.exp(points).tolist() == [0, 0, 1, np.inf, np.inf]
    assert arithmetic.log(np.float32([-1, 0, 1e-40, 1, 1])).tolist() == [-np.inf] * 3 + [0, 0]


ROUGH = {"exp", "exp2", "expm1", "log", "log1p", "div", "rem", "pow", "sqrt", "rsqrt", "tanh", "logistic"}


def rough_operations(function, *arguments):
    """And any matrix product, whose default precision on an accelerator is far below float32's."""

    def within(jaxpr):
        for equation in jaxpr.eqns:
            name = equation.primitive.name
            if name in ROUGH | {"dot_general"} and equation.outvars[0].aval.dtype.kind == "f":
                yield name
            for inner in jax.tree.leaves(list(equation.params.values())):
                if hasattr(inner, "eqns"):
                    yield from within(inner)

    return set(within(jax.make_jaxpr(function)(*arguments)))


def test_a_rough_operation_is_found_at_any_depth():
    def hidden(x):
        return jax.lax.while_loop(lambda x: x < 9, jax.jit(lambda x: jax.lax.cond(x > 0, jnp.exp, abs, x)), x)

    assert rough_operations(hidden, 1.0) == {"exp"}


LEARNERS = {
    "winnow": lambda alpha: mlw.Winnow(alpha, floor=3),
    "balanced": lambda alpha: mlw.BalancedWinnow(alpha, alpha - 1),
    "hybrid": lambda alpha: mlw.Hybrid(2, alpha),
    "randomised": lambda alpha: mlw.RandomisedMLW(2, alpha, 0.5),
    "pnorm": lambda alpha: mlw.PNorm(5),
    "perceptron": lambda alpha: mlw.Perceptron(),
    "unknown depth": lambda alpha: mlw.UnknownDepth(2),
}


@pytest.mark.parametrize("name", slow_except("pnorm", LEARNERS))
def test_no_decision_of_an_exact_learner_rests_on_a_rough_operation(name):
    def decide(alpha, x):
        learner = LEARNERS[name](alpha)
        state = learner.init(len(x))
        return learner.step(state, x, 1), learner.rows(state), learner.rounding(state)

    assert not rough_operations(decide, np.float32(1.5), np.ones(9, bool))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "environment"),
    [
        (Leaping, mlw.Bernoulli(40, 0.1, noise=0.01)),
        (Leaping, mlw.Zipf(40)),
        (Importance, mlw.Bernoulli(40, 0.1)),
        (Block, mlw.Bernoulli(40, 0.1, attribute_noise=0.01)),
        (Block, mlw.HypercubeWalk(40, 0.1, resample=3)),
        (Block, mlw.GraphWalk(mlw.walks.Torus(4), n=40, p=0.1)),
    ],
)
def test_no_draw_of_an_engine_rests_on_one(engine, environment):
    job = Job.checked(mlw.Rivest(2), environment, mlw.DecisionList([1, 2], [0, 1]), Horizon(100), 0)
    assert not rough_operations(lambda job: engine.start(job).advance(job, LOCKSTEP), job)
