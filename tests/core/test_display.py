"""Short texts, pictures for a notebook, and progress bars."""

import io
import re
import sys
from xml.etree import ElementTree

import jax
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax import walks
from mlw_jax._core import progress
from mlw_jax.engines.runtime import batch, programs

HOSTILE = "<script>&"


def text(thing):
    """Of its picture, which must be well formed."""
    return list(ElementTree.fromstring(f"<div>{thing._repr_html_()}</div>").itertext())


def test_a_list_shows_its_layers():
    shown = text(mlw.DecisionList.parse("x3:0 x1:1 x2:1"))
    assert shown[1:] == ["if", "x3", "0", "else if", "x1 or x2", "1", "else", "0"]
    assert text(mlw.KDecisionList.parse("x1 and not x3: 0, else: 1"))[1:] == [
        "if",
        "x1 and not x3",
        "0",
        "else",
        "1",
    ]


def test_large_things_have_short_texts_and_pictures():
    lists = [
        mlw.DecisionList.from_layer_sizes([30] * 300),
        mlw.KDecisionList([({i: False}, i % 2) for i in range(999)]),
    ]
    learners = [mlw.Hybrid(40), mlw.BalancedWinnow(), mlw.Logistic("sgd"), mlw.Halving(1), walks.OccamList()]
    for thing in [*lists, *(learner.init(5000) for learner in learners), walks.Torus(1000)]:
        assert len(repr(thing)) < 200
        assert len(text(thing)) < 5000


def test_a_state_shows_its_ranges_and_each_entry():
    learner = mlw.Winnow()
    state, _ = learner.step(learner.init(3), [1, 0, 1], 1)
    assert repr(state) == "Exponents(exponents=<3, 0 to 1>, undecided=0)"
    assert text(state)[2:5] == ["1", "0", "1"]
    assert text(mlw.Run(2, 1234, 5678, True, 0, "scan", state))[:5] == [
        "Run under scan, censored",
        "mistakes",
        "2",
        "last mistake",
        "1,234",
    ]


def test_traced_things_can_be_shown():
    seen = []
    jax.jit(lambda state, target: seen.extend([repr(state), text(state), target._repr_html_()]))(
        mlw.Rivest().init(3), mlw.DecisionList.parse("x1:1")
    )
    assert (seen[0].startswith("Eliminations("), seen[2]) == (True, None)


def test_a_graph_is_drawn_with_each_edge_and_its_names_as_text():
    graph = walks.Graph.from_edges([(HOSTILE, "b"), ("b", "c"), ("c", "c"), ("d", "e")])
    assert HOSTILE in text(graph)
    assert (graph._repr_html_().count("<line"), graph._repr_html_().count("<circle")) == (3, 5)
    assert walks.Product(walks.Line(2), walks.Cycle(3))._repr_html_().count("<line") == 9


def test_rules_keep_the_users_words_as_text():
    rules = mlw.data.Rules((mlw.data.rules.Rule(HOSTILE, "<b>", 1),), "no", 1.0, ["no"])
    assert text(rules)[1:4] == ["if", HOSTILE, "<b>"]


@pytest.mark.parametrize(("terminal", "wanted"), [(True, True), (True, False), (False, True)])
def test_a_bar_shows_only_on_a_terminal(monkeypatch, terminal, wanted):
    monkeypatch.setattr(
        sys, "stderr", stream := type("Stream", (io.StringIO,), {"isatty": lambda _: terminal})()
    )
    monkeypatch.setenv("TERM", "xterm")
    with progress.shown("Runs", 7, wanted) as show:
        show(5, progress.Activity(compiling=True, running=True, mistakes=1234, trials=4.5e9))
    line = "5/7 compiling and running, 1,234 mistakes in 4.5e+09 trials"
    assert line in stream.getvalue() if terminal and wanted else stream.getvalue() == ""


@pytest.fixture
def notebook(monkeypatch):
    """The HTML of each update of a cell's output."""
    display, shown = pytest.importorskip("IPython.display"), []
    handle = type(
        "Handle", (), {"update": lambda self, picture, raw: shown.append(picture.get("text/html"))}
    )()
    monkeypatch.setattr(display, "display", lambda picture, **_: handle)
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    return shown


def test_a_bar_in_a_notebook_advances_and_then_goes_away(notebook, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_UPDATES", -1)
    with progress.shown("Runs", 7) as show:
        show(2, progress.Activity())
        show(5, progress.Activity())
    assert [line and re.findall(r'value="(\d)"', line) for line in notebook] == [["2"], ["5"], None]


def test_brief_work_shows_nothing(notebook, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_UPDATES", 3600)
    with progress.shown("Run") as show:
        show(0, progress.Activity(running=True))
    assert notebook == []


@pytest.mark.slow
def test_simulate_shows_that_it_compiles_and_then_its_counts_so_far(notebook, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_UPDATES", -1)
    monkeypatch.setattr(batch, "SHIFT_SECONDS", 1e-4)
    programs.program_for.cache_clear()
    setting = mlw.Rivest(2), mlw.Bernoulli(8, 0.1, 0.1), mlw.DecisionList.parse("x1:1")
    run = mlw.simulate(*setting, trials=999, engine="scan")
    counts = [tuple(map(int, pair)) for pair in re.findall(r"(\d+) mistakes in (\d+) trials", str(notebook))]
    flags = np.asarray(mlw.rollout(*setting, trials=999)[1])
    assert "compiling" in notebook[0]
    assert 0 < counts[0][1] < counts[-1][1] == run.trials
    assert all(mistakes == flags[:trials].sum() for mistakes, trials in counts)


@pytest.mark.slow
def test_things_that_hold_arrays_have_a_short_text():
    target = mlw.DecisionList.from_layer_sizes([1, 2])
    things = [
        walks.Nested(range(500)),
        walks.Lexicographic(*[walks.Nested.balls(walks.Line(9), 0)] * 2),
        mlw.Logistic().init(500),
        mlw.theory.teach(mlw.Rivest(2), target, n=20),
        mlw.theory.analyse(mlw.MultiLayeredWinnow(2), mlw.Bernoulli(20, 0.1), target, trials=200),
    ]
    for thing in things:
        assert len(repr(thing)) < 250
        assert " at 0x" not in repr(thing)
