"""A parameter that came after 0.1.0, such as `strict`, shows only where it is not at its default."""

import json
import shutil
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import mlw_jax as mlw
from mlw_jax import data
from mlw_jax._core.pytrees import Frozen, added, static
from mlw_jax.data import settings
from mlw_jax.reports.summaries import where
from mlw_jax.sweeps import results
from mlw_jax.sweeps.parameters import of_part
from tests import FORMATS

STORED = mlw.read_results(FORMATS / "results-1")
PLAIN, STRICT = mlw.BalancedWinnow(), mlw.BalancedWinnow(strict=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def manifest_learners(folder):
    return [sweep["spec"]["learners"] for sweep in json.loads(contents(folder)["_manifest.json"])["sweeps"]]


def arguments(folder, strict):
    """The sweep that made the stored folder, with a value for `strict`."""
    text = (FORMATS / "sweep-1.toml").read_text()
    (folder / "sweep.toml").write_text(
        text.replace("constant = false", f"constant = false\nstrict = {strict}")
    )
    return mlw.read_sweep(folder / "sweep.toml")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """The folder of 0.1.0, with a strict run beside each of its 16 runs of Balanced Winnow."""
    home = tmp_path_factory.mktemp("mixed")
    folder = shutil.copytree(FORMATS / "results-1", home / "results")
    mlw.sweep(**arguments(home, "[false, true]"), out=folder)
    return folder


def test_the_default_reuses_a_folder_of_0_1_0_and_gets_its_table(tmp_path):
    folder = shutil.copytree(FORMATS / "results-1", tmp_path / "results")
    assert_frame_equal(mlw.sweep(**arguments(tmp_path, "false"), out=folder), STORED)
    assert contents(folder) == contents(FORMATS / "results-1")


@pytest.mark.slow
def test_only_the_strict_runs_are_computed_and_named_in_the_manifest(mixed):
    new = set(contents(mixed)) - set(contents(FORMATS / "results-1"))
    assert pd.concat(pd.read_parquet(mixed / name) for name in new).strict.tolist() == [True] * 16
    [old], (_, learners) = manifest_learners(FORMATS / "results-1"), manifest_learners(mixed)
    assert [one for one in learners if "strict" not in one] == old
    assert [one["strict"] for one in learners if "strict" in one] == [True, True]


@pytest.mark.slow
def test_each_sweep_finds_its_own_rows_in_a_mixed_folder(mixed, tmp_path):
    before = contents(mixed)
    plain, strict = (mlw.sweep(**arguments(tmp_path, value), out=mixed) for value in ("false", "true"))
    assert contents(mixed) == before
    assert_frame_equal(plain, STORED)
    assert strict.strict.dropna().tolist() == [True] * 16
    assert (strict.mistakes != plain.mistakes).tolist() == (plain.learner == "balanced").tolist()


@pytest.mark.slow
def test_summaries_reports_and_plots_tell_them_apart(mixed, command):
    table = mlw.summarise(mixed)
    assert set(table.runs) == {2}
    assert table.strict.astype("string").fillna("").value_counts().to_dict() == {"False": 8, "True": 8, "": 4}

    lines = command("report", mixed, "--by", "learner,strict", "--format", "csv").stdout.splitlines()
    groups = [line.split(",")[:3] for line in lines[1:]]
    assert groups == [["balanced", "False", "16"], ["balanced", "True", "16"], ["rivest", "", "8"]]

    runs = where(mlw.read_results(mixed), ["learner=balanced", "target=x1:0 x2:1 x3:1"])
    legend = [text.get_text() for text in mlw.plot_mistakes(runs, x="beta").get_legend().get_texts()]
    assert legend[:2] == ["strict = False", "strict = True"]
    ticks = mlw.plot_heatmap(runs, x="strict", y="beta").get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["False", "True"]


@pytest.mark.slow
def test_where_selects_either_value_or_the_blanks(mixed):
    runs = mlw.read_results(mixed)
    balanced = STORED.learner == "balanced"
    assert where(runs, ["strict=false"]).mistakes.tolist() == STORED.mistakes[balanced].tolist()
    assert where(runs, ["strict=none,false"]).mistakes.tolist() == STORED.mistakes.tolist()
    assert where(runs, ["strict=true"]).strict.tolist() == [True] * 16
    with pytest.raises(ValueError, match="no run has n = none"):
        where(runs, ["n=none"])


class Own(NamedTuple):
    strict: Any
    name = "own"


class Redeclared(mlw.BalancedWinnow):
    strict: bool = static()


class Older(mlw.BalancedWinnow):
    """It sets the fields that 0.1.0 had."""

    def __init__(self):
        self._set(alpha=PLAIN.alpha, beta=PLAIN.beta, constant=True)


class Floored(Frozen):
    floor: int | None = added(None)

    def __init__(self, floor=None):
        self._set(floor=floor)


def test_a_users_own_field_called_strict_keeps_its_column():
    assert of_part("learner", Own(False)) == {"learner": "own", "strict": False}
    assert of_part("learner", Redeclared())["strict"] is False
    assert of_part("learner", Older()) == of_part("learner", PLAIN) | {"learner": "Older"}


def test_a_users_own_column_says_nothing_of_the_default_balanced_winnow():
    rows = [pa.Table.from_pylist([of_part("learner", part)]) for part in (PLAIN, Own("very"))]
    assert results.as_frame(rows).strict.fillna("blank").tolist() == ["blank", "very"]


def test_a_learner_inside_another_is_told_apart_and_keeps_its_digest():
    plain, strict = (of_part("learner", Own([{"inner": mlw.Expanded(one)}])) for one in (PLAIN, STRICT))
    assert plain["strict"] == "effad9b97b8be06f" != strict["strict"]  # as 0.1.0 gave it
    assert of_part("learner", mlw.Expanded(STRICT)) == of_part("learner", mlw.Expanded(PLAIN)) | {
        "strict": True
    }


def test_an_added_leaf_with_the_default_none_works_alike():
    assert [of_part("learner", Floored(floor)).get("floor", "absent") for floor in (None, 0)] == ["absent", 0]
    assert [repr(Floored(floor)) for floor in (None, 0)] == ["Floored()", "Floored(floor=0)"]
    shown = []
    jax.eval_shape(lambda traced: shown.append(repr(traced)), Floored(3))
    assert shown[0].startswith("Floored(floor=")


def test_texts_name_it_only_where_it_is_set(command, tmp_path):
    assert repr(PLAIN) == "BalancedWinnow(alpha=2, beta=1/3, constant=True)"
    assert repr(STRICT) == "BalancedWinnow(alpha=2, beta=1/3, constant=True, strict=True)"
    assert settings.describe(PLAIN) == "alpha 2, beta 1/3"
    assert settings.describe(STRICT) == "alpha 2, beta 1/3, strict True"
    (tmp_path / "days.csv").write_text("sky,play\nblue,yes\ngrey,no\n")
    done = command("learn", tmp_path / "days.csv", "--label", "play", "--learner", "balanced", "--json")
    assert list(json.loads(done.stdout))[:5] == ["learner", "alpha", "beta", "constant", "rows"]


def test_a_saved_default_is_as_in_0_1_0_and_an_unknown_setting_is_refused(tmp_path):
    data.Model.start(PLAIN, np.eye(2), ["yes", "no"]).save(path := tmp_path / "model.npz")
    with np.load(path) as file:
        arrays = dict(file)
    about = json.loads(arrays.pop("about").item())
    assert about["learner"] == {"name": "balanced", "alpha": "2", "beta": "1/3", "constant": False}

    about["learner"]["later"] = 1
    np.savez(path, about=json.dumps(about), **arrays)
    with pytest.raises(ValueError, match=r"setting 'later'.*upgrade"):
        data.Model.load(path)
