"""One sweep gives the same rows whole, killed and resumed, in shards, on two devices and on Dask."""

import contextlib
import importlib
import os
import random
import signal
import subprocess
import sys
import time

import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import mlw_jax as mlw

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="sends signals")]

RUNS = 3600
SPEC = """
seeds = 300
patience = 5_000
engine = ["scan", "block", "leap"]
curve = true

[[learners]]
name = "rivest"
depth = 3

[[environments]]
name = "bernoulli"
n = 12
p = [0.05, 0.4]

[[targets]]
random = 2
r = 4
depth = 3
"""


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    path = tmp_path_factory.mktemp("spec") / "sweep.toml"
    path.write_text(SPEC)
    return path


@pytest.fixture(scope="module")
def whole(spec):
    frame = mlw.sweep(**mlw.read_sweep(spec))
    assert len(frame) == RUNS
    return frame


@pytest.fixture
def start(spec, tmp_path):
    """Starts `mlw sweep` on one device, or on two that are made of the CPU where there is no accelerator."""
    children = []

    def start(*options, devices=1, spec=spec):
        command = [sys.executable, "-m", "mlw_jax", "sweep", spec, "--out", tmp_path / "out", *options]
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        children.append(subprocess.Popen(command, env=environment, **pipes))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.communicate()


@contextlib.contextmanager
def dask_cluster(workers, threads, **options):
    distributed = pytest.importorskip("distributed")
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=workers, threads_per_worker=threads, **local | options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield cluster, client


MODULE = """
from typing import NamedTuple

class One(NamedTuple):
    name = "one"
    def __call__(self, x):
        return x[{}]
"""


def test_dask_workers_plan_by_their_own_limit_and_run_only_the_clients_code(tmp_path, monkeypatch):
    from mlw_jax.sweeps.cluster import Cluster

    def swept(client):
        return mlw.sweep(mlw.Rivest(1), mlw.Bernoulli(8, 0.1), module.One(), 4, trials=100, client=client)

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (file := tmp_path / "edited_target.py").write_text(MODULE.format(0))
    module = importlib.import_module("edited_target")
    with dask_cluster(1, 2, memory_limit="2GB") as (_, client):
        assert 2e8 < Cluster(client).memory() <= 2e9 / 2 / 2
        assert_frame_equal(swept(client), swept(None))
        file.write_text(MODULE.format("1 + 1"))
        importlib.reload(module)
        with pytest.raises(ValueError, match="worker has another version of the target 'one'"):
            swept(client)
        client.upload_file(str(file))
        assert_frame_equal(swept(client), swept(None))


def finish(child):
    out, err = child.communicate(timeout=300)
    assert child.returncode == 0, err
    return out


def stored(folder):
    return sum(pq.read_metadata(part).num_rows for part in folder.glob("out/*.parquet"))


def wait_for_more_rows(folder, child):
    before = stored(folder)
    while stored(folder) == before:
        assert child.poll() is None, child.stderr.read()
        time.sleep(0.02)


def assert_each_run_is_stored_once(folder, whole):
    assert_frame_equal(mlw.read_results(folder / "out"), whole)
    assert stored(folder) == RUNS


def test_killed_at_random_moments_and_resumed(start, whole, tmp_path):
    moments, kept = random.Random(0), []
    for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGUSR1, signal.SIGKILL):
        if stored(tmp_path) < RUNS:  # a fast device may end a whole program between two kills
            child = start()
            wait_for_more_rows(tmp_path, child)
            time.sleep(moments.uniform(0, 0.2))
            child.send_signal(number)
            assert child.wait() in (0, -9 if number == signal.SIGKILL else 128 + number)
            kept.append(len(mlw.read_results(tmp_path / "out")))
            assert child.returncode <= 0 or f"keeps {kept[-1]:,} of {RUNS:,} runs" in child.stderr.read()
    assert 0 < kept[0] < kept[1] < RUNS
    assert f"{RUNS - kept[-1]:,} computed, {kept[-1]:,} already there" in finish(start())
    assert_each_run_is_stored_once(tmp_path, whole)


def test_shards_at_the_same_time_in_one_folder(start, whole, tmp_path):
    for child in [start("--shard", f"{i}/2") for i in range(2)]:
        assert "1,800 computed" in finish(child)
    assert_each_run_is_stored_once(tmp_path, whole)


def test_on_two_devices(start, whole, tmp_path):
    plan = finish(start("--dry-run", devices=2))
    assert "Runs: 3,600, of which 3,600 to compute\nPrograms: 3\nMemory: about" in plan
    assert "2 x cpu" in plan or "cpu" not in plan
    assert not (tmp_path / "out").exists()
    finish(start(devices=2))
    assert_each_run_is_stored_once(tmp_path, whole)


def test_a_target_whose_cells_have_no_nodes_on_two_devices(start, tmp_path):
    (path := tmp_path / "threshold.toml").write_text(
        'trials = 20_000\nseeds = 4\nlearners = [{ name = "rivest", depth = 1 }]\n'
        'environments = [{ name = "zipf", n = 5 }]\ntargets = [{ name = "threshold", r = 1, k = 3 }]'
    )
    assert "4 computed" in finish(start(spec=path, devices=2))


def test_on_a_dask_cluster_that_loses_a_worker(start, whole, tmp_path):
    with dask_cluster(workers=2, threads=1) as (cluster, client):
        child = start("--scheduler", cluster.scheduler_address)
        wait_for_more_rows(tmp_path, child)
        busy = next(worker for worker, tasks in client.processing().items() if tasks)
        os.kill(
            next(nanny.pid for nanny in cluster.workers.values() if nanny.worker_address == busy),
            signal.SIGKILL,
        )
        assert stored(tmp_path) < RUNS
        finish(child)
        assert_each_run_is_stored_once(tmp_path, whole)

        setting = mlw.Rivest(2), mlw.Bernoulli(4, 0.5), mlw.DecisionList.parse("x1:1"), 3, 100
        assert_frame_equal(mlw.sweep(*setting, client=client), mlw.sweep(*setting))


def test_dask_workers_leave_a_shared_gpu_free_and_play_teams(monkeypatch):
    monkeypatch.delenv("XLA_PYTHON_CLIENT_PREALLOCATE")
    with dask_cluster(workers=1, threads=2) as (_, client):
        assert list(client.run(os.getenv, "XLA_PYTHON_CLIENT_PREALLOCATE").values()) == [None]
        setting = [mlw.Rivest(2), mlw.Hybrid(2)], mlw.Bernoulli(4, 0.5), mlw.DecisionList.parse("x1:1"), 3
        assert_frame_equal(mlw.sweep(*setting, client=client), mlw.sweep(*setting))
        assert list(client.run(os.getenv, "XLA_PYTHON_CLIENT_PREALLOCATE").values()) == ["false"]


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--shard", "4/4"], "--shard must be I/K"), (["--memory", "1e-9"], "one run of Rivest")],
)
def test_a_refusal_is_one_line_and_writes_nothing(start, options, message, tmp_path):
    out, err = (child := start(*options)).communicate()
    assert (child.returncode, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not (tmp_path / "out").exists()
