"""The cache of compiled programs saves time, and can cost nothing else."""

import errno
import os
import subprocess
import sys

import jax
import numpy as np
import pytest
from jax.experimental.compilation_cache import compilation_cache

import mlw_jax as mlw
from mlw_jax._xla import cache, compiling
from mlw_jax.engines.runtime import programs
from mlw_jax.io import files

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sets owners and modes")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Ours, in place of JAX's own cache, which the other tests use."""
    monkeypatch.setenv("MLW_CACHE_DIR", str(tmp_path))
    earlier = jax.config.jax_compilation_cache_dir
    give_jax_a_cache(None)
    yield cache.folder()
    give_jax_a_cache(earlier)


def give_jax_a_cache(folder):
    jax.config.update("jax_compilation_cache_dir", folder)
    compilation_cache.reset_cache()


def was_on_disk(factor):
    """Compiles a product as a new process would, and checks it."""
    lowered, loads = compiling.jit(lambda x: x * factor).lower(np.int32(0)), []
    load = cache.Entry.load
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache.Entry, "load", lambda entry: loads.append(load(entry)) or loads[-1])
        compiled = compiling.start(lowered, jax.devices()[:1], {}).result()
    assert compiled(np.int32(7)) == 7 * factor
    return loads[0] is not None


def test_a_program_is_known_by_what_it_computes(home):
    assert [was_on_disk(factor) for factor in (2, 3, 2, 3)] == [False, False, True, True]


def test_programs_that_differ_only_in_the_argument_that_they_read_stay_apart(home):
    def reader(place):
        return compiling.kept()(lambda *arguments: 2 * arguments[place])

    assert [int(reader(place)(np.int32(3), np.int32(4))) for place in (0, 1, 0, 1)] == [6, 8, 6, 8]
    assert len(list(home.iterdir())) == 2


def test_a_kept_function_is_loaded_once_and_works_under_jit(home, monkeypatch):
    double = compiling.kept("factor")(lambda x, factor: x * factor)
    assert double(np.int32(3), factor=2) == 6
    monkeypatch.delattr(compiling, "start")
    assert double(np.int32(4), factor=2) == jax.jit(lambda x: double(x, factor=2))(4) == 8


@pytest.mark.slow
def test_rare_parts_that_compute_the_same_serve_programs_of_other_shapes(home):
    """The exact step never reads the target, whose length is all that differs here."""
    setting = mlw.Winnow("4/3"), mlw.Bernoulli(8, 0.8, 0.01)
    programs.program_for.cache_clear()
    targets = (mlw.DecisionList([6, 3] * (nodes // 2), [1] * nodes) for nodes in (2, 12))
    short, long = (mlw.sweep(*setting, target, 20, trials=2000, engine="block") for target in targets)
    assert short.mistakes.equals(long.mistakes)
    assert len(list(home.iterdir())) == 4


def test_another_processor_compiles_its_own(home, monkeypatch):
    was_on_disk(2)
    monkeypatch.setattr(cache, "_machine", lambda: "another")
    assert not was_on_disk(2)


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[: len(data) // 2], lambda data: data[:99] + bytes(50) + data[149:]],
    ids=["empty", "half", "overwritten"],
)
def test_a_damaged_entry_costs_that_entry_alone_and_is_replaced(home, damage):
    was_on_disk(2)
    [entry] = home.iterdir()
    was_on_disk(3)
    entry.write_bytes(damage(entry.read_bytes()))
    assert [was_on_disk(factor) for factor in (2, 2, 3)] == [False, True, True]


def test_the_least_recently_used_entries_go_and_nothing_else(home, monkeypatch):
    (other := home.parent / "results.csv").write_bytes(bytes(10**6))
    for factor in (2, 3):
        was_on_disk(factor)
    for entry in home.iterdir():
        os.utime(entry, (1, 1))
    monkeypatch.setattr(cache, "MAX_BYTES", 1.2 * sum(entry.stat().st_size for entry in home.iterdir()))
    assert [was_on_disk(factor) for factor in (2, 5, 2, 5, 3)] == [True, False, True, True, False]
    assert other.exists()


def test_only_the_owner_can_write_whatever_the_umask(home):
    home.rmdir()
    earlier = os.umask(0)
    try:
        was_on_disk(2)
    finally:
        os.umask(earlier)
    assert [path.stat().st_mode & 0o777 for path in (home, *home.iterdir())] == [0o700, 0o600]


@pytest.mark.parametrize("loose", ["folder", "entry", "owner"])
def test_what_another_user_could_have_written_is_not_loaded(home, monkeypatch, loose):
    was_on_disk(2)
    if loose == "owner":
        stranger = os.getuid() + 1
        home.rename(home.with_name(f"programs-{stranger}"))
        monkeypatch.setattr(os, "getuid", lambda: stranger)
    else:
        (home if loose == "folder" else next(home.iterdir())).chmod(0o777)
    assert not was_on_disk(2)


def test_a_full_disk_costs_only_time(home, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(files.os, "fsync", full)
    assert [was_on_disk(2), was_on_disk(2), list(home.iterdir())] == [False, False, []]


@pytest.mark.parametrize("named", ["", os.devnull + "/not a folder"])
def test_a_cache_that_is_off_or_cannot_be_made_costs_only_time(home, monkeypatch, named):
    monkeypatch.setenv("MLW_CACHE_DIR", named)
    assert [was_on_disk(2), was_on_disk(2)] == [False, False]


def test_jaxs_own_cache_comes_first_and_what_it_loads_is_not_stored_again(home):
    give_jax_a_cache(str(home.parent / "jax"))
    was_on_disk(2)
    assert (bool(list(home.parent.glob("jax/*"))), list(home.iterdir())) == (True, [])
    jax.config.update("jax_compilation_cache_dir", None)  # which leaves that cache in use
    assert [was_on_disk(2), was_on_disk(2)] == [False, False]


SWEEP = """
import os, jax
jax.numpy.zeros(1).block_until_ready()
settings, variables, compiled = dict(jax.config.values), dict(os.environ), []
jax.monitoring.register_event_duration_secs_listener(
    lambda event, _, fun_name="", **__: "backend_compile" in event and compiled.append(fun_name)
)
import mlw_jax as mlw
frame = mlw.sweep(mlw.Rivest(2), mlw.Bernoulli(8, 0.1), mlw.DecisionList.parse("x2:0 x1:1"), 4, 500)
assert (settings, variables) == (jax.config.values, os.environ)
print(frame.mistakes.tolist(), "jit(chunk)" in compiled)
"""


@pytest.mark.slow
def test_processes_share_the_cache_with_no_variable_set_and_jax_left_as_it_was(tmp_path):
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("JAX_", "MLW_"))}

    def start():
        environment = plain | {"XDG_CACHE_HOME": str(tmp_path)}
        return subprocess.Popen(
            [sys.executable, "-c", SWEEP], env=environment, stdout=subprocess.PIPE, text=True
        )

    together = [child.communicate()[0] for child in [start(), start()]]
    rows, compiled = zip(
        *(line.rsplit(maxsplit=1) for line in [*together, start().communicate()[0]]), strict=True
    )
    assert len(set(rows)) == 1
    assert ("True" in compiled[:2], compiled[2]) == (True, "False")
    assert len(list(tmp_path.glob("mlw-jax/*/*"))) == 1
