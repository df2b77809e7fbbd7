"""A table means the same however it was put together."""

import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib.figure import Figure

import mlw_jax as mlw
from mlw_jax.reports.summaries import where
from mlw_jax.sweeps import results
from mlw_jax.sweeps.store import Store
from tests import FORMATS

pytestmark = pytest.mark.filterwarnings("ignore:in .* groups")


def stored(learner="winnow", seeds=range(6), **axes):
    """The rows that a sweep would store."""
    axes = {"alpha": [2.0], "n": [10], **axes, "seed": seeds}
    rows = pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
    rows = rows.assign(learner=learner, environment="bernoulli", p=0.1, noise=0.0, target="x1:1 x2:1")
    rows = rows.assign(target_r=2, target_depth=1, max_trials=900, engine="block", behaviour_version=1)
    rows["mistakes"] = np.random.default_rng(0).integers(20, size=len(rows)) + (
        10 * rows.n * rows.alpha
    ).astype(int)
    return rows.assign(last_mistake=500, trials=900, censored=False, undecided=0)


def arrow(rows):
    rows = pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()
    text = [
        field.with_type(pa.string()) if field.type == pa.large_string() else field for field in rows.schema
    ]
    return rows.cast(pa.schema(text))


def swept(*given, **axes):
    return results.as_frame([arrow(stored(*given, **axes))])


def through_csv(frame):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


REARRANGED = {
    "reversed": lambda frame: frame.iloc[:, ::-1],
    "through CSV": through_csv,
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "twice": lambda frame: pd.concat([frame, through_csv(frame)], ignore_index=True).reset_index(),
    "added to": lambda frame: frame.assign(ratio=frame.mistakes / frame.trials, odd=frame.mistakes % 2),
    "sorted": lambda frame: frame.assign(width=frame.n * frame.p).sort_index(axis=1),
}


@pytest.fixture(scope="module")
def joined():
    grid = {"alpha": [2.0, 4.0], "n": [10, 20, 40]}
    return pd.concat(
        [swept(**grid), swept(**grid, attribute_noise=[0.05, 0.2]), swept("mine", **grid, k=[1, 2])]
    )


@pytest.mark.parametrize("way", REARRANGED)
def test_a_summary_is_the_same_however_the_table_was_put_together(joined, way):
    table = mlw.summarise(joined)
    assert (len(table), set(table.runs)) == (30, {6})
    assert mlw.report(REARRANGED[way](joined)).split() == mlw.report(joined).split()


def test_so_is_every_other_report(joined):
    other = joined
    for way in ("twice", "added to", "sorted", "objects"):
        other = REARRANGED[way](other)
    for asked in (
        {"bound": True},
        {"against": {"n": 10}},
        {"fit": "n"},
        {"best": "alpha"},
        {"pivot": "n"},
    ):
        assert mlw.report(other, **asked).split() == mlw.report(joined, **asked).split()
    ours, theirs = (mlw.plot_mistakes(one, "n", ax=Figure().subplots()) for one in (other, joined))
    assert len(ours.lines) == 10
    assert np.array_equal(*([line.get_xydata() for line in ax.lines] for ax in (ours, theirs)))


@pytest.mark.parametrize("second_seeds", [range(6), range(6, 12)])
def test_a_users_parameter_parts_groups_and_a_users_measure_does_not(second_seeds):
    rows = pd.concat([stored("mine", k=[1]), stored("mine", second_seeds, k=[2])]).assign(mistakes=5)
    rows["measure:alive"] = [0.0, 0, 1, 1, 1, 0, 1, 0, 0, 1, 1, 1]
    frame = results.as_frame([arrow(rows)])
    for runs in (frame, through_csv(frame), through_csv(frame).iloc[:, ::-1]):
        assert mlw.summarise(runs).iloc[:, :2].to_dict("list") == {"k": [1, 2], "runs": [6, 6]}


def test_a_blank_and_the_default_are_one_value():
    plain, both = swept(), swept(attribute_noise=[None, 0.1])
    both.loc[both.attribute_noise == 0, "mistakes"] = plain.mistakes.to_numpy()
    assert mlw.summarise(pd.concat([plain, both])).runs.tolist() == [6, 6]


def test_a_run_that_stands_twice_has_the_measures_of_both_rows():
    plain = swept()
    measured = plain.assign(error=0.1 + plain.seed / 100, alive=plain.seed % 2.0)
    for of in ("mistakes", "error", "alive"):
        assert mlw.summarise(pd.concat([plain, measured]), of=of).equals(mlw.summarise(measured, of=of))


def test_rows_of_one_run_that_disagree_are_refused_by_name():
    runs = swept().assign(mistakes=7)
    both = pd.concat([runs, runs.query("seed == 3").assign(mistakes=8)])
    for table in (
        both,
        both.assign(ratio=both.mistakes / both.trials),
        both.reset_index(drop=True).reset_index(),
    ):
        with pytest.raises(ValueError, match=r"alpha = 2, .* seed = 3, .* has mistakes 7 and 8"):
            mlw.summarise(table)
    labelled = pd.concat([runs.assign(device="a"), runs.assign(device="b", mistakes=8)])
    assert mlw.summarise(labelled, by="device")["mean"].tolist() == [7, 8]


def test_a_folder_with_rows_that_disagree_opens_whole_and_makes_no_report(tmp_path, command):
    rows = stored(n=[10, 20]).assign(engine="leap")
    for part in (rows, rows.query("n == 20").assign(mistakes=1)):
        Store(tmp_path).add(results.concatenate([arrow(part)]), {})
    assert len(mlw.read_results(tmp_path)) == 18
    with pytest.raises(ValueError, match=r"6 run.*n = 20.*another kind of device"):
        mlw.report(tmp_path)
    assert command("report", tmp_path, "--where", "n=10").returncode == 0


@pytest.mark.parametrize("again", [{"max_trials": 950}, {"engine": "scan"}, {"behaviour_version": 2}])
def test_a_seed_that_was_played_again_is_never_pooled_with_itself(again):
    runs = swept(alpha=[2.0, 4.0])
    table = mlw.summarise(pd.concat([runs, runs.assign(**again)]), by="n")
    assert (list(table)[:2], table.runs.tolist()) == (["n", *again], [12, 12])


def test_different_values_neither_print_alike_nor_match():
    runs = swept(alpha=[0.3, 0.1 + 0.2], n=[10, 20])
    names = ["0.3", "0.30000000000000004"]
    assert {line.split()[0] for line in mlw.report(runs).splitlines()[1:]} == set(names)
    assert re.findall(r"alpha = (\S+)", mlw.report(runs, pivot="alpha")) == names
    assert [set(where(runs, [f"alpha={name}"]).alpha) for name in names] == [{0.3}, {0.1 + 0.2}]
    assert mlw.contrast(runs, {"alpha": 0.3}).baseline_runs.tolist() == [6, 6]
    assert len(mlw.contrast(runs, {"n": 10}).baseline.unique()) == 2
    legend = mlw.plot_mistakes(runs, "n", ax=Figure().subplots()).get_legend()
    assert [text.get_text() for text in legend.texts] == [f"alpha = {name}" for name in names]
    ticks = mlw.plot_heatmap(runs, "alpha", "n", ax=Figure().subplots()).get_xticklabels()
    assert [tick.get_text() for tick in ticks] == names


def test_texts_that_differ_in_case_or_spaces_stay_apart():
    runs = swept("mine", mode=["a", "A", "a ", "none", None])
    assert len({line.split()[0] for line in mlw.report(runs).splitlines()[1:]}) == 5
    assert [set(where(runs, [f"mode={word}"])["mode"]) for word in "aA"] == [{"a"}, {"A"}]


@pytest.mark.parametrize("name", ["results-1", "results-1-auto", "results-1-theory", "results-1-walks"])
def test_a_stored_folder_and_its_csv_give_one_report(name):
    runs = mlw.read_results(FORMATS / name)
    assert "missing" not in mlw.summarise(runs)
    assert mlw.report(through_csv(runs).iloc[:, ::-1]).split() == mlw.report(FORMATS / name).split()
