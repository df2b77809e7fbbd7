"""A run that is stopped again and again ends with the row of an unbroken one."""

import contextlib
import itertools
import shutil

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import mlw_jax as mlw
from mlw_jax._xla import platforms
from mlw_jax.engines.runtime import borrowing, driver, padding, resuming
from mlw_jax.engines.runtime.batching import Batching
from mlw_jax.engines.runtime.programs import Program
from mlw_jax.sweeps import local
from tests import FORMATS
from tests.sweeps.test_sweep import SMALL
from tests.test_testing import Forgetful

pytestmark = pytest.mark.slow

SETTING = {"learners": SMALL["learners"], "targets": SMALL["targets"][0], "seeds": 2, "curve": True}


@pytest.fixture
def stopped(monkeypatch, tmp_path):
    """Sweeps for at most so many short chunks, and says what came of it."""

    def stopped(chunks, turns, **arguments):
        def drive(tasks):
            done = 0
            for finished, activity in driver.drive(tasks, turns):
                yield finished, activity
                done += len(finished)
                if done == chunks:
                    raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(resuming, "_LEAST_SECONDS", 0)
            patch.setattr(resuming, "_THRIFT", 0)
            patch.setattr(local, "drive", drive)
            patch.setattr(platforms, "threads", lambda: 1)
            try:
                return mlw.sweep(**SETTING | arguments, out=tmp_path)
            except KeyboardInterrupt:
                return None

    return stopped


@pytest.mark.parametrize(
    ("engine", "turns", "trials", "learner"),
    [
        ("scan", 100, 2000, Forgetful()),
        ("block", 6, 20_000, mlw.Rivest(2)),
        ("leap", 8, 20_000, mlw.Rivest(2)),
    ],
)
def test_a_run_goes_on_from_its_checkpoint(stopped, tmp_path, engine, turns, trials, learner):
    arguments = {
        "learners": learner,
        "environments": mlw.Bernoulli(8, 0.01, 1e-4),
        "trials": trials,
        "engine": engine,
    }
    rounds = (stopped(3, turns, **arguments) for _ in range(100))
    stops, frame = next((stops, frame) for stops, frame in enumerate(rounds) if frame is not None)
    assert stops >= 4
    assert_frame_equal(frame, mlw.sweep(**SETTING | arguments))
    assert not list(tmp_path.glob("_checkpoint*"))


def test_a_run_of_a_team_goes_on_alone_and_the_reverse(stopped, tmp_path):
    """Hybrid's runs come first, and are all stored before Rivest's are stopped."""
    arguments = {
        "environments": mlw.Bernoulli(8, 0.01, 1e-4),
        "trials": 200_000,
        "engine": "leap",
        "seeds": 1,
    }
    team, alone = {"learners": [mlw.Hybrid(2), mlw.Rivest(2)]}, {"learners": mlw.Rivest(2)}
    mlw.sweep(**SETTING | arguments | {"learners": mlw.Hybrid(2)}, out=tmp_path)
    for stops, learners in enumerate(itertools.cycle([team, alone])):
        borrowing._history.cache_clear()
        assert stops < 100, "the run starts anew each time"
        if stopped(3, 8, **arguments | learners) is not None:
            break
    assert stops >= 3
    assert_frame_equal(mlw.read_results(tmp_path), mlw.sweep(**SETTING | arguments | team))


def test_an_interrupt_says_what_was_kept(monkeypatch, tmp_path):
    def drive(tasks):
        for finished, activity in driver.drive(tasks, turns=6):
            yield finished, activity
            if any(len(some.tickets) for some in finished):
                raise KeyboardInterrupt

    monkeypatch.setattr(local, "drive", drive)
    monkeypatch.setattr(platforms, "threads", lambda: 1)
    monkeypatch.setattr(resuming, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(resuming, "_THRIFT", 0)
    arguments = SETTING | {"environments": mlw.Bernoulli(8, 0.01, 1e-4), "trials": 20_000, "engine": "block"}
    with pytest.raises(KeyboardInterrupt, match="1 of 2 runs had ended, and none is kept"):
        mlw.sweep(**arguments | {"learners": mlw.Rivest(2)})
    with pytest.raises(KeyboardInterrupt) as interrupt:
        mlw.sweep(**arguments | {"learners": mlw.Rivest(2)}, out=tmp_path)
    rows, checkpoints = len(mlw.read_results(tmp_path)), len(list(tmp_path.glob("_checkpoint*")))
    assert rows == 1
    assert f"keeps 1 of 2 runs, and checkpoints of {checkpoints} more" in interrupt.value.__notes__[0]


@pytest.mark.filterwarnings("error:.*damaged")
@pytest.mark.parametrize("sample", ["results-1-checkpoint", "results-1-checkpoint-0.3"])
def test_a_folder_with_a_checkpoint_of_format_1_ends_with_the_unbroken_rows(tmp_path, sample):
    folder = shutil.copytree(FORMATS / sample, tmp_path / "results")
    assert list(folder.glob("_checkpoint*"))
    arguments = SETTING | {"environments": mlw.Bernoulli(8, 0.01, 1e-4), "trials": 20_000, "engine": "block"}
    assert_frame_equal(mlw.sweep(**arguments, out=folder), mlw.sweep(**arguments))
    assert not list(folder.glob("_checkpoint*"))


@pytest.mark.parametrize("change", ["damage", "seeds", "curve"])
def test_a_checkpoint_that_cannot_serve_only_costs_time(stopped, tmp_path, change):
    arguments = {"environments": mlw.Bernoulli(8, 0.01, 1e-4), "trials": 20_000, "engine": "block"}
    assert stopped(3, 6, **arguments) is None
    path = next(tmp_path.glob("_checkpoint*"))
    arguments = (
        SETTING | arguments | {"seeds": {"seeds": [5, 1, 0]}, "curve": {"curve": False}}.get(change, {})
    )
    if change == "damage":
        data = bytearray(path.read_bytes())
        data[len(data) // 2 : len(data) // 2 + 400] = bytes(range(200)) * 2
        path.write_bytes(data)
    with pytest.warns(RuntimeWarning, match="damaged") if change == "damage" else contextlib.nullcontext():
        assert_frame_equal(mlw.sweep(**arguments, out=tmp_path), mlw.sweep(**arguments))
    left = {"damage": [f"{path.name}.damaged"], "seeds": [], "curve": [path.name]}[change]
    assert [one.name for one in tmp_path.glob("_checkpoint*")] == left


@pytest.mark.filterwarnings("error:.*damaged")
@pytest.mark.parametrize("novelty", ["array", "version"])
def test_a_checkpoint_of_a_later_release_is_left_as_it_is(stopped, tmp_path, novelty):
    arguments = {"environments": mlw.Bernoulli(8, 0.01, 1e-4), "trials": 20_000, "engine": "block"}
    assert stopped(3, 6, **arguments) is None
    path = next(tmp_path.glob("_checkpoint*"))
    arrays = dict(np.load(path))
    later = {
        "array": {"more": np.ones(3)},
        "version": {"setting": str(arrays["setting"]).replace("[[1", "[[2")},
    }
    np.savez(path, **arrays | later[novelty])
    before = path.read_bytes()
    rounds = (stopped(3, 6, **arguments) for _ in range(100))
    assert_frame_equal(next(frame for frame in rounds if frame is not None), mlw.sweep(**SETTING | arguments))
    assert {one: one.read_bytes() for one in tmp_path.glob("_checkpoint*")} == {path: before}


def test_a_run_goes_on_after_its_padding_would_change_and_after_a_lack_of_memory(
    stopped, tmp_path, monkeypatch
):
    arguments = {
        "environments": mlw.Bernoulli(8, 0.01, 1e-4),
        "trials": 20_000,
        "engine": "block",
        "seeds": 1,
    }
    whole = mlw.sweep(**SETTING | arguments)
    assert stopped(5, 6, **arguments) is None
    call, failures, played = Program.call, [1], []

    def failing_once(program, rare, carried, *rest):
        pool, _ = program.structure.unflatten(carried)
        played.append(int(pool.lanes.tally.trials.value()[0]))
        if failures and failures.pop():
            raise ValueError("RESOURCE_EXHAUSTED")
        return call(program, rare, carried, *rest)

    borrowing._history.cache_clear()
    monkeypatch.setattr(Program, "call", failing_once)
    monkeypatch.setattr(Batching, "halved", lambda batching: batching)
    monkeypatch.setattr(padding, "pays", lambda *_: False)
    assert_frame_equal(mlw.sweep(**SETTING | arguments, out=tmp_path), whole)
    assert played[0] == played[1] > 0
