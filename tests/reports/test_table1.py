"""`mlw table1` under both protocols, against runs of direct.c that played every trial."""

import json
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mlw_jax as mlw
from mlw_jax.reports import table1
from tests import GOLDEN, ROOT

CELL = ["learner", "n", "p"]
DIRECT, RECONSTRUCTED = (
    pd.read_csv(GOLDEN / f"table1_{name}.csv").assign(patience=10**7, max_trials=5 * 10**7, undecided=0)
    for name in ("direct", "reconstructed")
)
PAPER = pd.read_csv(ROOT / "mlw_jax" / "reports" / "table1_paper.csv", index_col=CELL).sort_index()
TITLES = {
    "Rivest's (4)": "rivest",
    "Bal-Winnow (2, 1/3)": "balanced",
    "ML-Winnow (4, 2)": "mlw",
    "MLW+Rivest (4, 2)": "hybrid",
}
PRINTED_CELL = re.compile(
    r" +(?P<max>\d+)(?P<censored>\+?) +(?P<mean>\d+\.\d)(?P<best>\*?) +(?P<std>[\d.]+)"
    r" +(?P<differs>!?)(?P<paper>>?[\d.]+)"
)


COMMANDS_IN_TURN = """
import json, sys
from mlw_jax import cli

cells_file = sys.argv[2]
for sys.argv[1:] in json.loads(sys.argv[1]):
    try:
        cli.main()
    except SystemExit as end:
        assert end.code == 0
    for stream in (sys.stdout, sys.stderr):
        print(end="\\f", file=stream, flush=True)

from mlw_jax.reports.table1 import table1

table1().to_pickle(cells_file)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("table1")


@pytest.fixture(scope="module")
def both(folder, users_variables):
    """One process runs both protocols and the function, so only Balanced Winnow's programs compile twice."""
    stated, inferred, figure = (folder / name for name in ("stated.csv", "inferred.csv", "figure.png"))
    commands = [
        ["table1", "--csv", stated],
        ["table1", "--csv", inferred, "--reconstructed", "--plot", figure],
    ]
    arguments = [sys.executable, "-c", COMMANDS_IN_TURN, json.dumps(commands, default=str), folder / "cells"]
    done = subprocess.run(arguments, env=users_variables, capture_output=True, text=True, check=True)
    first, second, at_exit = (
        SimpleNamespace(stdout=out, stderr=err)
        for out, err in zip(done.stdout.split("\f"), done.stderr.split("\f"), strict=True)
    )
    assert (at_exit.stdout, at_exit.stderr) == ("", "")
    return (first, pd.read_csv(stated)), (second, pd.read_csv(inferred), figure)


@pytest.fixture
def command(both):
    return both[0]


@pytest.fixture
def reconstructed(both):
    return both[1]


@pytest.mark.slow
def test_the_function_gives_the_cells_of_the_commands_runs(command, folder):
    cells, (_, runs) = pd.read_pickle(folder / "cells"), command
    assert (len(cells), cells.paper["rivest", 20, 0.01]) == (36, 57.4)
    assert cells["mean"].to_dict() == pytest.approx(runs.groupby(CELL).mistakes.mean().to_dict())


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("column", ["mistakes", "last_mistake"])
def test_all_36_cells_have_the_law_of_the_direct_runs(command, column):
    assert_one_law(command[1], DIRECT, column)


@pytest.mark.slow
@pytest.mark.parametrize("column", ["mistakes", "last_mistake"])
def test_all_36_reconstructed_cells_have_the_law_of_their_direct_runs(reconstructed, column):
    assert_one_law(reconstructed[1], RECONSTRUCTED, column)


def printed_cells(text):
    """The fields of each cell, under the learner, n and p that the table's own headings give it."""
    widths, columns, *lines = text.split("\n\n")[0].splitlines()
    assert columns.split() == ["p", *["max", "mean", "std", "paper"] * 3]
    cells, learner = {}, None
    for line in lines:
        if line in TITLES:
            learner = TITLES[line]
            continue
        p = PRINTED_CELL.sub("", line)
        for n, cell in zip(re.findall(r"n = (\d+)", widths), PRINTED_CELL.finditer(line), strict=True):
            cells[learner, int(n), float(p)] = cell.groupdict()
    assert len(lines) == 16
    return cells


def expected_cell(runs, learner, n, p):
    """For ten runs a cell, as the paper has, so that the pooled variance is the mean of the two."""
    rivals = runs[(runs.n == n) & (runs.p == p)]
    own, paper = rivals[rivals.learner == learner], PAPER.loc[learner, n, p]
    mistakes, unconverged = own.mistakes.to_numpy(), np.isnan(paper["mean"])
    mean, std = mistakes.mean(), mistakes.std(ddof=1)
    if unconverged:
        differs = 700 - mean > 3 * std / np.sqrt(10)
    else:
        differs = abs(mean - paper["mean"]) > 3 * np.hypot(std, paper["std"]) / np.sqrt(10)
    return {
        "max": str(mistakes.max()),
        "censored": "+" if own.censored.any() else "",
        "mean": f"{mean:.1f}",
        "best": "*" if mistakes.sum() == rivals.groupby("learner").mistakes.sum().min() else "",
        "std": f"{std:.1f}" if round(std, 1) < 100 else f"{std:.0f}",
        "differs": "!" if differs else "",
        "paper": ">700" if unconverged else f"{paper['mean']:g}",
    }


def assert_table_shows(text, runs):
    assert printed_cells(text) == {cell: expected_cell(runs, *cell) for cell in PAPER.index}
    _, key, footer = text.split("\n\n")
    assert key.splitlines() == [
        "Mistakes over 10 seed(s), until 10,000,000 clean trials in a row.",
        "* the best mean for this n and p",
        f"+ includes a run censored at 50,000,000 trials ({np.count_nonzero(runs.censored)} in all)",
        "! the paper's mean is over 3 standard errors from ours",
    ]
    assert re.fullmatch(r"This .*\n.*\.\n", footer)
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.slow
def test_the_reconstructed_table_says_what_it_is_in_its_footer_and_its_csv(reconstructed):
    done, runs, figure = reconstructed
    assert_table_shows(done.stdout, runs)
    assert done.stderr == ""
    assert "inference" in done.stdout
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


@pytest.mark.slow
def test_the_table_goes_to_stdout_and_a_log_gets_no_progress(command):
    done, runs = command
    assert_table_shows(done.stdout, runs)
    assert done.stderr == ""
    assert "--reconstructed" in done.stdout.splitlines()[-1]


def test_every_cell_of_the_layout_has_the_figures_of_its_runs():
    runs = RECONSTRUCTED.assign(censored=RECONSTRUCTED.index.isin([0, 1, 200]))
    assert_table_shows(table1.layout(runs) + "\n", runs)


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
