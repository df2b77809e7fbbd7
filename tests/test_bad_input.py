"""Each refusal names its argument, in Python and on the command line."""

import os
import re
import select
import signal
import subprocess
import sys
import time

import jax
import numpy as np
import pytest

import mlw_jax as mlw
from mlw_jax import DecisionList

LEARNER, ENVIRONMENT, TARGET = mlw.Hybrid(), mlw.Bernoulli(4, 0.5), DecisionList.parse("x4:1")


def simulate(**changes):
    return mlw.simulate(**{"learner": LEARNER, "environment": ENVIRONMENT, "target": TARGET} | changes)


REFUSALS = [
    ("alpha", mlw.Winnow, [1, 0.5, -2, "1/0", "two", np.nan, np.inf, None, True, 2**31, np.array([2, 1])]),
    ("beta", lambda beta: mlw.BalancedWinnow(beta=beta), [0, 1, "3/2", 1e-12, np.float32(1e-12)]),
    ("alpha", mlw.Winnow, [mlw.BalancedWinnow().beta]),
    (
        "state",
        lambda state: LEARNER.predict(state, [0]),
        [mlw.Hybrid(3).init(1), mlw.Rivest(4).init(1), None],
    ),
    ("learner", lambda learner: mlw.replay(learner, [[1]], [1]), [mlw.Winnow(np.array([2, 3]))]),
    ("seed", lambda seed: mlw.rollout(LEARNER, ENVIRONMENT, TARGET, seed), [jax.random.key(0)]),
    ("constant", lambda constant: mlw.BalancedWinnow(constant=constant), ["no"]),
    ("depth", mlw.Rivest, [0, -1, 2.5, "4", 10**9, 10**400, np.nan]),
    ("depth times n", lambda n: mlw.Hybrid(1000).init(n), [10**6]),
    ("n", lambda n: mlw.Bernoulli(n, 0.5), [0, 10**10, None]),
    ("p", lambda p: mlw.Bernoulli(4, p), [-0.1, 1.5, np.nan, "0.5", np.array([0.5, 2])]),
    ("noise", lambda noise: mlw.Bernoulli(4, 0.5, noise), [-1, 2]),
    ("patience", lambda patience: simulate(patience=patience), [0, 0.5, 10**16, np.inf]),
    ("max_trials", lambda max_trials: simulate(max_trials=max_trials), [0, None]),
    ("seed", lambda seed: simulate(seed=seed), [-1, 2**32, 2**32 + 1, 0.5, np.arange(2)]),
    ("seed", lambda seed: mlw.rollout(LEARNER, ENVIRONMENT, TARGET, seed), [-1, np.int64(2**40)]),
    ("seed", jax.jit(ENVIRONMENT.init), [0.5]),
    ("trials", lambda trials: mlw.rollout(LEARNER, ENVIRONMENT, TARGET, 0, trials), [-1, 10**12]),
    ("engine", lambda engine: simulate(engine=engine), ["fast", None]),
    ("engine", lambda noise: simulate(environment=mlw.Bernoulli(4, 0.5, 0, noise), engine="leap"), [0.1]),
    ("target", lambda target: simulate(target=target), [DecisionList.parse("x5:1"), "x1:1"]),
    ("target", TARGET, [[0, 1]]),
    ("learner", lambda learner: simulate(learner=learner), [mlw.Hybrid, "mlw", mlw.Winnow(np.array([2, 3]))]),
    ("environment", lambda e: simulate(environment=e), [TARGET, mlw.Bernoulli(4, np.array([0.1, 0.2]))]),
    ("x", lambda x: LEARNER.predict(LEARNER.init(2), x), [[1], [[0, 1]], [0, 2], [0.5, 1], ["0", "1"], "01"]),
    ("y", lambda y: LEARNER.step(LEARNER.init(2), [0, 1], y), [-1, [1], None]),
    ("xs", lambda xs: mlw.replay(LEARNER, xs, [0, 1]), [[0, 1], [[0], [1, 1]], [[0], [np.nan]]]),
    ("ys", lambda ys: mlw.replay(LEARNER, [[0], [1]], ys), [[1], [-1, 1]]),
    ("text", DecisionList.parse, ["x0:1", "x1:2", "x1", "y1:1", None]),
    ("layer_sizes", DecisionList.from_layer_sizes, [[1, 0], [10**9], 3, "1,2"]),
    ("r", lambda r: DecisionList.random(5, r, 1), [0, 6]),
    ("depth", lambda depth: DecisionList.random(5, 3, depth), [0, 4]),
]


@pytest.mark.parametrize(
    ("name", "call", "value"),
    [
        pytest.param(name, call, value, id=f"{name}={value!r:.20}")
        for name, call, values in REFUSALS
        for value in values
    ],
)
def test_a_refusal_names_the_argument(name, call, value):
    with pytest.raises((ValueError, TypeError), match=rf"^(each of )?{name} "):
        call(value)


def test_simulate_under_jit_points_to_rollout():
    with pytest.raises(TypeError, match="use rollout"):
        jax.jit(lambda seed: simulate(seed=seed))(0)


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("seeds", "0"),
        ("seeds", "few"),
        ("patience", "-3"),
        ("engine", "fast"),
        ("csv", "no/such/folder.csv"),
        ("typo", "1"),
    ],
)
def test_the_command_line_says_it_in_one_line(flag, value):
    done = python("-m", "mlw_jax", "table1", f"--{flag}", value)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert flag in done.stderr


def test_help_imports_neither_jax_nor_pandas():
    done = python("-X", "importtime", "-m", "mlw_jax", "--help")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "table1" in done.stdout
    assert imported & {"typer", "jax", "pandas"} == {"typer"}


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_ends_a_long_table_without_a_traceback():
    arguments = [sys.executable, "-m", "mlw_jax", "table1", "--engine", "scan"]
    screen, terminal = os.openpty()
    with subprocess.Popen(arguments, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as child:
        try:
            assert select.select([screen], [], [], 120)[0], "the progress bar never started"
            time.sleep(3)
            child.send_signal(signal.SIGINT)
            shown, deadline = b"", time.monotonic() + 120
            while select.select([screen], [], [], 0.1)[0] or child.poll() is None:
                assert time.monotonic() < deadline, "the table went on"
                shown += os.read(screen, 4096) if select.select([screen], [], [], 0)[0] else b""
        finally:
            child.kill()
    assert child.returncode == 130
    assert re.search(rb"mlw: interrupted. \d+ of 360 runs had ended, and none is kept.*\r\n$", shown)
    assert b"Traceback" not in shown
