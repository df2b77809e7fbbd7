"""A folder never mixes the runs of two versions of a user's class."""

import pyarrow.parquet as pq
import pytest

import mlw_jax as mlw
from mlw_jax.sweeps import behaviours
from mlw_jax.sweeps.store import Store

pytestmark = pytest.mark.slow

SOURCE = """
from typing import NamedTuple
import jax, jax.numpy as jnp

GAIN = 1

class Learner(NamedTuple):
    rate: float
    name, conservative = "mine", False
    def init(self, n, seed=0):
        return jnp.zeros(n)
    def predict(self, state, x):
        return (state @ x > 0).astype(jnp.int32)
    def step(self, state, x, y):
        error = y - self.predict(state, x)
        return state + GAIN * self.rate * error * x, error != 0

class Environment(NamedTuple):
    name, n = "counter", 6
    def init(self, seed):
        return jnp.int32(seed)
    def step(self, state):
        return state + 3, (state >> jnp.arange(6)) & 1 == 1

class Target(NamedTuple):
    name = "both"
    def __call__(self, x):
        return x[0] & x[1]
"""


def sweep(out, old="", new="", rate=1.0, environment=None):
    exec(SOURCE.replace(old, new), parts := {})
    setting = parts["Learner"](rate), environment or parts["Environment"](), parts["Target"]()
    return mlw.sweep(*setting, 1, 20, 50, out=out)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    sweep(folder := tmp_path_factory.mktemp("first"))
    return folder


@pytest.mark.parametrize(
    ("old", "new", "blamed"),
    [
        ("error != 0", "error > 0", "learner 'mine'"),
        ("GAIN = 1", "GAIN = 2", "learner 'mine'"),
        ("state + 3", "state + 5", "environment 'counter'"),
        ("x[0] & x[1]", "x[0] | x[1]", "target 'both'"),
    ],
)
def test_changed_code_is_refused_and_the_folder_is_left_alone(first, old, new, blamed):
    before = {path: path.read_bytes() for path in first.iterdir()}
    with pytest.raises(ValueError, match=f"{blamed} has changed.* new name, or use a new results folder"):
        sweep(first, old, new)
    assert {path: path.read_bytes() for path in first.iterdir()} == before


def test_it_is_refused_at_another_rate_and_width_too(first):
    with pytest.raises(ValueError, match="has changed"):
        sweep(first, "GAIN = 1", "GAIN = 2", rate=0.5, environment=mlw.Bernoulli(9, 0.5))


def test_it_is_refused_under_another_class_name_or_dtype_too(first):
    child = "GAIN = 2\nLearner = type('Child', (Learner,), {})\nclass Environment"
    with pytest.raises(ValueError, match="has changed"):
        sweep(first, "class Environment", child)
    with pytest.raises(ValueError, match="has changed"):
        sweep(first, "GAIN = 1", "GAIN = 2", rate=1)
    assert len(sweep(first, rate=1)) == 1


def test_a_comment_or_the_name_of_a_variable_changes_nothing(first):
    assert sweep(first, "error", "gap").equals(sweep(first, "GAIN = 1", "# why\nGAIN = 1"))
    assert len(mlw.read_results(first)) == 1


def test_another_version_warns_and_keeps_the_rows(first, monkeypatch):
    monkeypatch.setattr(behaviours, "__version__", "99")
    with pytest.warns(UserWarning, match="cannot be checked"):
        assert sweep(first).equals(mlw.read_results(first))


def test_rows_without_a_digest_are_kept(first, tmp_path):
    [part] = first.glob("*.parquet")
    Store(tmp_path).add(pq.read_table(part), {})
    assert sweep(tmp_path, "GAIN = 1", "GAIN = 2").equals(mlw.read_results(first))
    assert len(list(tmp_path.glob("*.parquet"))) == 1
