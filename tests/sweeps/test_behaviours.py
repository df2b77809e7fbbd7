"""A folder never mixes the runs of two versions of a user's class."""

import collections
import contextlib
import os
import shutil
import subprocess
import sys
from typing import NamedTuple

import pyarrow.parquet as pq
import pytest

import mlw_jax as mlw
from mlw_jax._xla.platforms import enable_x64
from mlw_jax.sweeps import behaviours, local
from mlw_jax.sweeps.parameters import of_part
from mlw_jax.sweeps.store import Store
from tests import ROOT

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


def sweep(out, old="", new="", rate=1.0, environment=None, gain=1):
    exec(SOURCE.replace(old, new).replace("GAIN = 1", f"GAIN = {gain}"), parts := {})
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


@contextlib.contextmanager
def incomparable(cause, monkeypatch):
    """Gives the edit, if any, after which no stored digest can be compared."""
    if cause == "upgrade":
        monkeypatch.setattr(behaviours, "__version__", "99")
    with enable_x64(cause == "x64"):
        yield STATIC if cause == "static field" else ("", "")


STATIC = (
    "class Learner(NamedTuple):\n    rate: float",
    "import dataclasses\n@jax.tree_util.register_dataclass\n@dataclasses.dataclass\nclass Learner:\n"
    "    rate: float\n    size: int = dataclasses.field(default=1, metadata={'static': True})",
)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cause", ["upgrade", "x64", "static field"])
@pytest.mark.parametrize("others", [{}, {"rate": 0.5, "environment": mlw.Bernoulli(9, 0.5)}])
def test_where_digests_cannot_be_compared_stored_runs_are_computed_again(
    first, tmp_path, monkeypatch, cause, others
):
    folder = shutil.copytree(first, tmp_path / "copy")
    if others:  # only runs of built-in and present classes can be made again
        folder = tmp_path / "other"
        sweep(folder, environment=mlw.Bernoulli(6, 0.5))
    stored = mlw.read_results(folder)
    with incomparable(cause, monkeypatch) as (old, new):
        with pytest.raises(ValueError, match="learner 'mine' has changed"):
            sweep(folder, old, new, gain=-1, **others)
        assert mlw.read_results(folder).equals(stored)
        assert len(sweep(folder, old, new, **others)) == 1
    assert len(mlw.read_results(folder)) == 1 + bool(others or cause == "static field")


def test_what_cannot_be_computed_again_is_refused_with_a_way_on(first, monkeypatch):
    monkeypatch.setattr(behaviours, "__version__", "99")
    with pytest.raises(ValueError, match=r"cannot be shown .* add the setting of a stored run"):
        sweep(first, environment=mlw.Bernoulli(9, 0.5))


def test_rows_without_a_digest_are_checked_too(first, tmp_path):
    [part] = first.glob("*.parquet")
    Store(tmp_path).add(pq.read_table(part), {})
    with pytest.raises(ValueError, match="has changed"):
        sweep(tmp_path, gain=-1)
    assert sweep(tmp_path).equals(mlw.read_results(first))
    assert len(list(tmp_path.glob("*.parquet"))) == 1


def test_the_runs_that_are_computed_again_include_those_with_the_most_mistakes(tmp_path, monkeypatch):
    def swept(gain):
        exec(SOURCE.replace("GAIN * self.rate", f"({gain} if len(x) > 8 else 1) * self.rate"), parts := {})
        environments = [mlw.Bernoulli(n, p) for n in (8, 30) for p in (0.1, 0.2, 0.3)]
        return mlw.sweep(parts["Learner"](1.0), environments, SETTING[1], 3, 20, 200, out=tmp_path)

    swept(-1)
    monkeypatch.setattr(behaviours, "__version__", "99")
    with pytest.raises(ValueError, match="has changed"):
        swept(1)


def test_an_optional_method_may_be_added_but_not_changed(tmp_path):
    def swept(chance):
        method = f"    def probability(self, state, x): return {chance}\n" * bool(chance)
        exec(SOURCE.replace("    def predict", f"{method}    def predict"), parts := {})
        return mlw.sweep(parts["Learner"](1.0), *SETTING, 1, trials=20, out=tmp_path, loss=chance and "log")

    swept(None)
    swept(0.5)
    with pytest.raises(ValueError, match="has changed"):
        swept(0.25)


def test_another_process_finds_the_same_digests():
    script = (
        "import mlw_jax as mlw, optax; from mlw_jax.sweeps.behaviours import of_a_part\n"
        "def own(rate): return optax.adam(rate)\n"
        "for part in type('Mine', (mlw.BalancedWinnow,), {})(), mlw.Logistic(own):\n"
        "    print(sorted(of_a_part('learner', part, 9)))"
    )
    found = [
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    ]
    assert found[0] == found[1]
    assert b"Error" not in found[0]


def test_a_global_that_is_only_called_as_an_attribute_is_no_part_of_a_measure(tmp_path):
    names = defined("def rate(learner, state): return float(learner.alpha)")
    for names["alpha"] in (2, 3):
        mlw.sweep(
            mlw.Winnow(names["alpha"]), *SETTING, 1, trials=50, out=tmp_path, measures={"rate": names["rate"]}
        )
    assert mlw.read_results(tmp_path).rate.tolist() == [2, 3]


def test_merged_folders_keep_two_versions_apart(first, tmp_path):
    sweep(tmp_path, gain=-1)
    for part in first.glob("*.parquet"):
        shutil.copy(part, tmp_path)
    assert mlw.summarise(tmp_path).learner_code.nunique() == 2


SETTING = mlw.Bernoulli(6, 0.5), mlw.DecisionList.parse("x1:1")


def defined(source):
    exec(source, names := {})
    return names


def test_a_function_is_known_by_what_it_computes_and_not_by_its_name(tmp_path):
    def learner(momentum):
        source = f"import optax\ndef optimiser(rate): return optax.sgd(rate, {momentum})"
        return mlw.Logistic(defined(source)["optimiser"])

    with pytest.raises(ValueError, match="two kinds with the same name"):
        mlw.sweep([learner(None), learner(0.9)], *SETTING, 1, trials=50)
    assert len(mlw.sweep([learner(None), learner(None)], *SETTING, 1, trials=50, out=tmp_path)) == 1
    with pytest.raises(ValueError, match="'logistic' has changed"):
        mlw.sweep(learner(0.9), *SETTING, 2, trials=50, out=tmp_path)


MEASURE = """
import pathlib
CUTS, SEEN, CUT = [0], [], 0
def above(values):
    return (values > CUTS[0] + CUT + int(pathlib.Path(PATH).read_text())).sum()
def measure(learner, state):
    SEEN.append(1)
    return above(state.exponents)
"""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("change", ["helper", "constant", "list", "file"])
def test_a_measure_is_followed_into_its_helpers_and_its_data(tmp_path, change):
    def measured(seeds):
        measures = {"heavy": names["measure"]}
        return mlw.sweep(mlw.Winnow(), *SETTING, seeds, trials=50, out=tmp_path / "out", measures=measures)

    (file := tmp_path / "cut").write_text("0")
    names = defined(f"PATH = {str(file)!r}{MEASURE}")
    measured(2)
    assert measured(3).heavy.all()  # though SEEN has grown
    if change == "file":
        file.write_text("9")
    else:
        edits = {"helper": "def above(values): return 0", "constant": "CUT = 9", "list": "CUTS[0] = 9"}
        exec(edits[change], names)
    with pytest.raises(ValueError, match="measure 'heavy' has changed"):
        measured(4)
    assert len(mlw.read_results(tmp_path / "out")) == 3


class Cancelling(NamedTuple):
    alpha: float
    name, conservative = "cancelling", True

    def init(self, n, seed=0):
        return mlw.Winnow().init(n)

    def predict(self, state, x):
        return mlw.Winnow(self.alpha).predict(state, x)

    def step(self, state, x, y):
        return mlw.Winnow(self.alpha).step(state, x, y)


def test_rows_whose_rate_was_read_as_a_float32_do_not_pass_for_new_ones(tmp_path, monkeypatch):
    def swept(*alphas):
        return mlw.sweep(map(Cancelling, alphas), *SETTING, 1, trials=50, out=tmp_path)

    with monkeypatch.context() as patch:
        patch.setattr(local, "__version__", "0.2.0")
        swept(1.1, 2.0)
    assert len(swept(2.0, 1.2)) == 2
    with pytest.raises(ValueError, match=r"alpha=1.1.* read its rate as a float32"):
        swept(1.1)


def test_a_part_that_holds_a_rate_keeps_the_identity_that_it_had_in_0_2_0():
    holder = collections.namedtuple("Holder", "inner")({"one": mlw.BalancedWinnow("3/2")})
    assert of_part("learner", holder)["inner"] == "1a1e03413c625b30"
