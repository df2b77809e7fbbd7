"""`mlw table1` under both protocols, against runs of direct.c that played every trial."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mlw_jax as mlw
from mlw_jax.reports import table1
from tests import GOLDEN

CELL = ["learner", "n", "p"]
DIRECT, RECONSTRUCTED = (
    pd.read_csv(GOLDEN / f"table1_{name}.csv").assign(patience=10**7, max_trials=5 * 10**7, undecided=0)
    for name in ("direct", "reconstructed")
)


def run(folder, *options):
    arguments = [sys.executable, "-m", "mlw_jax", "table1", "--csv", folder / "runs.csv", *options]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    return done, pd.read_csv(folder / "runs.csv")


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    return run(tmp_path_factory.mktemp("table1"))


@pytest.fixture(scope="module")
def reconstructed(tmp_path_factory):
    """With the same seeds and shapes as `command`, only Balanced Winnow's programs are compiled again."""
    folder = tmp_path_factory.mktemp("reconstructed")
    return *run(folder, "--reconstructed", "--plot", folder / "figure.png"), folder / "figure.png"


def test_the_csv_has_a_row_a_run_of_the_full_protocol(command):
    _, runs = command
    identity = (
        "learner depth alpha beta environment n p target seed patience max_trials engine behaviour_version"
    )
    further, outcome = (
        "noise constant target_r target_depth",
        "mistakes last_mistake trials censored undecided",
    )
    assert " ".join(runs.columns) == f"{identity} {further} {outcome}"
    assert len(runs.drop_duplicates([*CELL, "seed"])) == len(runs) == 360
    assert (runs.trials == np.minimum(runs.last_mistake + 10**7, 5 * 10**7)).all()
    assert (runs.censored == (runs.last_mistake > 4 * 10**7)).all()
    assert (set(runs.engine), set(runs.undecided), set(runs.beta.dropna())) == ({"leap"}, {0}, {1 / 3})


def assert_one_law(runs, direct, column):
    theirs = direct.groupby(CELL)[column]
    pairs = [(ours, theirs.get_group(cell)) for cell, ours in runs.groupby(CELL)[column]]
    z = np.array([stats.ranksums(*pair).statistic for pair in pairs])
    assert len(z) == 36
    assert np.abs(z).max() < stats.norm.isf(1e-3 / 72)
    # Ten runs against ten cannot reach that z, even if they do not overlap. The exact test can fail.
    assert min(stats.mannwhitneyu(*pair, method="exact").pvalue for pair in pairs) > 1e-3 / 36
    assert abs(z.sum() / 6) < stats.norm.isf(1e-3 / 2)
    assert stats.chi2.sf(np.sum(z**2), 36) > 1e-3


@pytest.mark.parametrize("column", ["mistakes", "last_mistake"])
def test_all_36_cells_have_the_law_of_the_direct_runs(command, column):
    assert_one_law(command[1], DIRECT, column)


@pytest.mark.parametrize("column", ["mistakes", "last_mistake"])
def test_all_36_reconstructed_cells_have_the_law_of_their_direct_runs(reconstructed, column):
    assert_one_law(reconstructed[1], RECONSTRUCTED, column)


def test_the_reconstructed_table_says_what_it_is_in_its_footer_and_its_csv(reconstructed):
    done, runs, figure = reconstructed
    assert (done.stdout, done.stderr) == (table1.layout(runs, reconstructed=True) + "\n", "")
    assert "inference" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert (len(runs), set(runs.undecided)) == (360, {0})
    assert runs.learner[runs.strict.eq(True) & runs.constant.eq(False)].tolist() == ["balanced"] * 90
    assert figure.read_bytes().startswith(b"\x89PNG")


def test_python_runs_the_protocol_that_it_is_asked_for(monkeypatch):
    asked = []
    monkeypatch.setattr(table1, "sweep", lambda **arguments: asked.append(arguments) or DIRECT)
    mlw.table1(seeds=3)
    mlw.table1(seeds=3, reconstructed=True)
    stated, inferred = asked
    rivest, balanced, *layered = stated["learners"]
    assert (balanced, stated["targets"]) == (
        mlw.BalancedWinnow(),
        [mlw.DecisionList.from_layer_sizes([1, 2, 3, 4])],
    )
    assert inferred == stated | {
        "learners": [rivest, mlw.BalancedWinnow(constant=False, strict=True), *layered],
        "targets": [mlw.DecisionList.from_layer_sizes([1, 3, 2, 4])],
    }
    with pytest.raises(TypeError, match="reconstructed must be true or false"):
        mlw.table1(reconstructed="no")


def test_the_table_goes_to_stdout_and_a_log_gets_no_progress(command):
    done, runs = command
    assert done.stdout == table1.layout(runs) + "\n"
    assert done.stderr == ""
    assert "--reconstructed" in done.stdout.splitlines()[-1]


def test_the_layout_marks_the_best_the_censored_and_the_different():
    lines = table1.layout(DIRECT.assign(censored=DIRECT.index.isin([0, 1, 500]))).splitlines()
    rivest, balanced = (
        lines[lines.index(title) + 1].split() for title in ("Rivest's (4)", "Bal-Winnow (2, 1/3)")
    )
    runs = DIRECT.query("learner == 'rivest' and n == 20 and p == 0.01").mistakes
    assert rivest[:5] == ["0.01", str(runs.max()), f"{runs.mean():.1f}*", f"{runs.std():.1f}", "57.4"]
    assert (balanced[2], balanced[4], balanced[-1]) == ("71.9", "!63.6", "!>700")

    table = "\n".join(lines[: lines.index("")]).replace("MLW+", "")
    assert table.count("*") == 9
    assert table.count("+") == 2
    assert max(map(len, lines)) <= 80


def test_one_seed_and_another_patience_are_said_plainly():
    text = table1.layout(DIRECT.groupby(CELL).head(1).assign(patience=100, undecided=1))
    assert "nan" not in text
    assert "The paper waited for 10,000,000" in text
    assert "36 trials were undecided" in text


def test_a_long_patience_raises_the_limit_on_trials():
    limits = [table1.grid(1, patience).arguments["max_trials"] for patience in (10, 1e12)]
    assert limits == [[5 * 10**7], [5 * 10**12]]
