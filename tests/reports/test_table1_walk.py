"""`mlw table1 --resample` and `--out`, with made-up outcomes in place of runs."""

import pandas as pd
import pyarrow as pa
import pytest
from matplotlib import pyplot

import mlw_jax as mlw
from mlw_jax._core.progress import Activity
from mlw_jax.reports import table1, table1_figure
from mlw_jax.sweeps.local import Local, Report
from tests.reports.test_table1 import DIRECT

WALKED = DIRECT.assign(resample=DIRECT.n.clip(upper=32))


@pytest.fixture
def computed(monkeypatch):
    """The number of runs that each sweep has played."""
    counts = []

    def run(self, plan, memory, checkpoints):
        [tickets] = plan.missing.nonzero()
        counts.append(len(tickets))
        alike = {"last_mistake": 50, "trials": 150, "censored": False, "undecided": 0}
        outcomes = {name: [cell] * len(tickets) for name, cell in alike.items()}
        yield Report(pa.table({"ticket": tickets, "mistakes": 1 + tickets % 50, **outcomes}), Activity())

    monkeypatch.setattr(Local, "run", run)
    return counts


@pytest.mark.parametrize("reconstructed", [False, True])
def test_a_walk_changes_only_the_environments_and_redraws_at_most_n(reconstructed):
    plain, walked = (table1.grid(reconstructed=reconstructed, resample=r).arguments for r in (None, 32))
    columns = [(20, 20), (200, 32), (2000, 32)]
    walks = [mlw.HypercubeWalk(n, p, resample) for n, resample in columns for p in (0.01, 0.05, 0.5)]
    assert walked == plain | {"environments": walks}


@pytest.mark.parametrize("walk", [[], ["--resample", 32]], ids=["plain", "walk"])
def test_a_folder_resumes_the_table(command, computed, tmp_path, walk):
    words = ["table1", *walk, "--out", tmp_path / "runs", "--csv", tmp_path / "runs.csv", "--seeds"]
    _, second, third = (command(*words, seeds) for seeds in (1, 3, 3))
    assert computed == [36, 72]
    assert second == third
    assert (third.returncode, third.stderr, "Along a walk" in third.stdout) == (0, "", bool(walk))
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert (len(runs), set(runs.environment)) == (108, {"hypercube" if walk else "bernoulli"})


def test_python_gives_the_print_only_as_that_of_independent_trials(computed):
    cells = mlw.table1(seeds=2, resample=1)
    assert list(cells) == ["max", "mean", "std", "count", "censored", "best", "paper_independent"]
    assert cells.paper_independent["rivest", 20, 0.01] == 57.4


@pytest.mark.parametrize("reconstructed", [False, True])
def test_the_table_of_a_walk_says_so_and_tests_nothing_against_the_print(reconstructed):
    text = table1.layout(WALKED.assign(mistakes=WALKED.mistakes * 20), reconstructed)
    table, key, footer = text.split("\n\n")
    assert table.splitlines()[1].split() == ["p", *["max", "mean", "std", "indep"] * 3]
    assert key.splitlines()[:2] == [
        "Along a walk: each step redraws 32 of the n attributes.",
        "At n = 20 it redraws all n, so those trials are independent.",
    ]
    assert key.endswith("indep is the paper's mean for independent trials. The paper ran no walks.")
    assert "!" not in text
    assert "protocol" not in text
    assert ("inference" in footer) == reconstructed
    assert max(map(len, text.splitlines())) <= 80
    assert "redraws all" not in table1.layout(WALKED.assign(resample=1))


def test_the_figure_of_a_walk_has_the_print_only_as_a_reference():
    points = table1_figure.draw(WALKED, reconstructed=True)
    figure = points.figure
    pyplot.close(figure)
    assert "an inference. The paper ran no walks" in figure.get_suptitle()
    assert all("independent trials" in ax.get_xlabel() for ax in figure.axes)
    assert not any(ax.patches for ax in figure.axes)
    assert not any(line.get_fillstyle() == "none" for line in points.lines)
    assert not any("differs" in text.get_text() for text in points.get_legend().get_texts())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["0"], "resample must be"),
        (["2001"], "2,000"),
        (["1.5"], "resample"),
        (["1", "--engine=leap"], "leap"),
    ],
)
def test_a_bad_walk_is_refused_before_any_work(command, tmp_path, words, message):
    done = command("table1", "--out", tmp_path / "runs", "--resample", *words)
    assert done.returncode != 0
    assert message in done.stderr
    assert not list(tmp_path.iterdir())
