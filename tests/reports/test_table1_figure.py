"""`mlw table1 --plot`, on the stored direct runs in place of new ones."""

import errno

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from mlw_jax.reports import table1, table1_figure
from mlw_jax.sweeps.running import Sweep
from tests import GOLDEN

DIRECT, RECONSTRUCTED = (
    pd.read_csv(GOLDEN / f"table1_{name}.csv").assign(patience=10**7, max_trials=5 * 10**7, undecided=0)
    for name in ("direct", "reconstructed")
)


@pytest.fixture(autouse=True)
def started(monkeypatch):
    """The sweeps that a command has started."""
    started = []
    monkeypatch.setattr(Sweep, "run", lambda self: started.append(self))
    monkeypatch.setattr(Sweep, "frame", lambda self: DIRECT)
    yield started
    pyplot.close("all")


def points(ax, marker, fill="full"):
    lines = [line for line in ax.lines if (line.get_marker(), line.get_fillstyle()) == (marker, fill)]
    return sorted(tuple(line.get_xydata()[0]) for line in lines)


def test_each_cell_is_a_point_and_the_printed_bound_is_drawn_as_one():
    ax, cells = table1_figure.draw(DIRECT), table1.summarise(DIRECT)
    printed = cells.dropna(subset="paper")
    assert points(ax, "o") == sorted(zip(printed.paper, printed["mean"], strict=True))
    assert points(ax, ">") == [(700, cells["mean"]["balanced", 2000, 0.01])]
    assert len(points(ax, "o", "none")) == cells.differs.sum() > 0
    assert "stated" in ax.figure.get_suptitle()


def test_the_cells_that_differ_are_ringed_named_and_outside_their_bands():
    ax = table1_figure.draw(RECONSTRUCTED, reconstructed=True)
    ratios = ax.figure.axes[1]
    bold = {row: t.get_text() for row, t in enumerate(ratios.get_yticklabels()) if t.get_weight() == "bold"}
    assert list(bold.values()) == [f"{table1.TITLES[name]}, n = 2000, p = 0.5" for name in ("mlw", "hybrid")]
    assert points(ax, "o", "none") == [(224, 171.7), (412, 522.2)]
    bands = [bar.get_bbox() for bar in ratios.patches]
    assert {row for ratio, row in points(ratios, "o") if not bands[int(row)].containsx(ratio)} == set(bold)
    assert points(ax, "D") == [(700, 705.9)]
    assert "inference" in ax.figure.get_suptitle()


@pytest.mark.slow
def test_one_seed_that_is_censored_before_any_mistake_is_drawn_without_a_warning(tmp_path, recwarn):
    runs = DIRECT.groupby(["learner", "n", "p"]).head(1).assign(mistakes=np.arange(36), censored=True)
    ax = table1_figure.draw(runs)
    ax.figure.savefig(tmp_path / "figure.svg")
    assert len(points(ax, "^")) == 35
    # An old matplotlib calls names that its parser has since deprecated, which users are not shown.
    assert not [warning for warning in recwarn if "pyparsing" not in warning.category.__module__]


@pytest.mark.parametrize("name", ["figure.txt", "no/such/figure.png", ".", "runs.png"])
def test_a_bad_path_is_refused_before_any_run(command, started, tmp_path, name):
    done = command("table1", "--csv", tmp_path / "runs.png", "--plot", tmp_path / name)
    assert (done.returncode, done.stdout, done.stderr.count("\n"), started) == (2, "", 1, [])
    assert "--plot" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("failing", "kept"), [((Figure, "savefig"), "runs.csv"), ((pd.DataFrame, "to_csv"), "figure.png")]
)
def test_a_failed_save_loses_no_other_output(command, tmp_path, monkeypatch, failing, kept):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(*failing, full)
    done = command("table1", "--csv", tmp_path / "runs.csv", "--plot", tmp_path / "figure.png")
    assert done == (2, table1.layout(DIRECT) + "\n", "mlw: error: No space left on device\n")
    assert [path.name for path in tmp_path.iterdir()] == [kept]
