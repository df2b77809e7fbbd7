"""A registered class works wherever a name does. The classes are those of the manual."""

import json
import re
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import mlw_jax as mlw
from mlw_jax import registry
from tests import ROOT
from tests.test_testing import Forgetful

PAGE = (ROOT / "docs" / "extending.md").read_text().partition("## Any other part")[2]
XS = np.random.default_rng(0).random((200, 8)) < 0.3
YS = XS[:, 0] | XS[:, 1]


@pytest.fixture(autouse=True)
def _an_empty_folder_and_only_built_in_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_ADDED", [])
    monkeypatch.setattr(sys, "path", [*sys.path])
    for name, language in [("mine.py", "python"), ("mine.toml", "toml")]:
        (tmp_path / name).write_text(re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1])
    yield
    sys.modules.pop("mine", None)


class Dropper(NamedTuple):
    """`Forgetful` without rows, and with a setting that has an option of its own and one that has none."""

    alpha: float = 1.0
    spare: int = 0
    name, conservative = "Dropper", True
    init, predict, step = Forgetful.init, Forgetful.predict, Forgetful.step

    @property
    def chance(self):
        return self.alpha


def check_the_manuals_sweep():
    runs = mlw.read_results("results")
    assert (len(runs), set(runs.engine), set(runs.n), set(runs.target_first)) == (80, {"leap"}, {200}, {0})
    assert runs.equivalent.notna().all()
    assert runs.equivalent[runs.learner == "eliminator"].all()


@pytest.mark.slow
def test_the_manuals_classes_go_from_a_file_to_a_sweep_and_a_report(command):
    sweep, report = (line.split()[1:] for line in re.findall(r"^mlw .*", PAGE, re.MULTILINE))
    assert "mlw.register" in command(*sweep[:2], *sweep[4:]).stderr
    assert command(*sweep).returncode == 0
    check_the_manuals_sweep()
    assert re.search(r"^eliminator .* 198$", command(*report).stdout, re.MULTILINE)


@pytest.mark.slow
def test_dask_workers_get_the_module(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    monkeypatch.chdir(ROOT)  # the worker must not find the file by itself
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        words = [tmp_path / "mine.toml", "--import", tmp_path / "mine.py", "--out", tmp_path / "results"]
        words += ["--scheduler", cluster.scheduler_address]
        subprocess.run([sys.executable, "-m", "mlw_jax", "sweep", *words], check=True, timeout=300)
    monkeypatch.chdir(tmp_path)
    check_the_manuals_sweep()


@pytest.mark.parametrize("name", ["winnow", "MLW", "MultiLayeredWinnow", "dropper"])
def test_a_name_that_is_taken_is_refused(name):
    assert mlw.register(Dropper) is mlw.register(Dropper) is Dropper
    with pytest.raises(ValueError, match="is taken"):
        mlw.register(type("Other", (Dropper,), {"name": name}))
    assert registry.find("learner", "DROPPER") is Dropper


def test_a_cell_may_be_run_twice():
    first, second = (mlw.register(type("Again", (Dropper,), {"name": "again"})) for _ in range(2))
    assert registry.find("learner", "again") is second is not first


@pytest.mark.parametrize("given", [Dropper(), dict, type("Nameless", (), {"__call__": len})])
def test_only_a_class_of_parts_is_registered(given):
    with pytest.raises(TypeError, match=r"takes a class|needs a name"):
        mlw.register(given)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("broken.py", "\nnothing", "NameError.*broken.py, line 2"),
        ("json.py", "", "rename"),
        ("absent", None, "absent"),
    ],
)
def test_a_module_that_cannot_be_imported_is_one_line(command, tmp_path, name, text, message):
    if text is not None:
        (tmp_path / name).write_text(text)
    done = command("sweep", "mine.toml", "--import", name, "--out", "results")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert re.search(message, done.stderr)


@pytest.mark.slow
def test_a_registered_learner_learns_is_saved_and_goes_on(command):
    pd.DataFrame(np.c_[XS, YS].astype(int)).add_prefix("c").to_csv("rows.csv", index=False)
    with pytest.raises(TypeError, match=r"mlw\.register"):
        mlw.data.Model.start(Dropper(), XS, YS).save("model.npz")
    mlw.register(Dropper)
    with pytest.raises(TypeError, match="numbers or names"):
        mlw.data.Model.start(Dropper(np.ones(9)), XS, YS).save("model.npz")
    words = [
        "rows.csv",
        "--label",
        "c8",
        "--learner",
        "dropper",
        "--alpha",
        "1/2",
        "--set",
        "spare=3",
        "--json",
    ]
    figures = json.loads(command("learn", *words, "--save", "model.npz").stdout)
    features, labels = mlw.data.read("rows.csv", "c8")
    direct, mistakes = mlw.data.learn(Dropper(0.5, 3), features, labels)
    assert (figures["alpha"], figures["spare"], figures["mistakes"]) == (0.5, 3, mistakes.sum())

    loaded = mlw.data.Model.load("model.npz")
    assert loaded.learner == Dropper(0.5, 3)
    assert loaded.state[1] == direct.state[1]
    assert np.array_equal(loaded.learn(features, labels)[1], direct.learn(features, labels)[1])
    registry._ADDED.clear()
    assert "--import" in command("predict", "model.npz", "rows.csv").stderr


@pytest.mark.slow
def test_compare_and_the_classifier_take_a_name_or_a_learner():
    clone = pytest.importorskip("sklearn.base").clone
    mlw.register(Dropper)
    expected = mlw.data.learn(Dropper(1.0), XS, YS, shuffle=0)[1].sum()
    assert mlw.data.compare(XS, YS, "dropper", shuffles=2).runs.mistakes[0] == expected
    for classifier in (mlw.data.Classifier("dropper", alpha=1), mlw.data.Classifier(Dropper(1.0))):
        assert clone(classifier).set_params(shuffle=0).fit(XS, YS).model_.mistakes == expected
    with pytest.raises(ValueError, match="alpha goes with a learner's name"):
        mlw.data.Classifier(Dropper(), alpha=3).fit(XS, YS)
    assert clone(mlw.data.Classifier(mlw.Rivest(1))).fit(XS, YS).score(XS, YS) == 1
