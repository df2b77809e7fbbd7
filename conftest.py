"""Most of the tests' time is compilation, so they compile as cheaply as they can."""

import gc
import os
import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

# Programs that several processes need are compiled once. Set the variable to keep them between test runs.
_CACHE = tempfile.TemporaryDirectory()
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", _CACHE.name)
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")  # programs need not name their source lines
os.environ.setdefault("JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES", "none")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # many processes share a GPU
_QUICK_TO_COMPILE = """
from mlw_jax._xla.compiling import known
options = {
    "xla_cpu_use_fusion_emitters": False,
    "xla_cpu_parallel_codegen_split_count": 1,
    "xla_llvm_disable_expensive_passes": True,
}
print(*(f"--{name}={str(value).lower()}" for name, value in known(options).items()))
"""
_NO_UNROLLING = "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling,xla_cpu_disable_slp_vectorizer"
if "XLA_FLAGS" not in os.environ:
    # XLA reads its flags once in a process, and aborts at one that it lacks. So another process asks it.
    _KNOWN = subprocess.check_output([sys.executable, "-c", _QUICK_TO_COMPILE], cwd=Path(__file__).parent)
    os.environ["XLA_FLAGS"] = f"{_NO_UNROLLING} {_KNOWN.decode().strip()}"
gc.set_threshold(100_000)  # tracing makes many objects and little garbage

# A machine with only JAX and pytest skips what needs the other extras.
collect_ignore = [] if find_spec("distributed") else ["mlw_jax/sweeps/cluster.py"]
collect_ignore += ["tests/rough_device.py"]  # importing it would roughen every test

# These files and the doctests play a few trials of many shapes, so on a CPU they compile without optimising.
# Such code is far too slow for curves or long runs. Optimised code meets its references elsewhere.
_BRIEF = {
    "test_accelerators",
    "test_adaptive",
    "test_analysis",
    "test_baselines",
    "test_data_models",
    "test_display",
    "test_floor",
    "test_nested_parts",
    "test_other_learners",
    "test_p_norm",
    "test_padding",
    "test_protocols",
    "test_behaviours",
    "test_reductions",
    "test_sparse",
    "test_strict",
    "test_threshold_and_junta",
    "test_walk_environments",
}
# Two workers end together if they take the longest files first.
_LONGEST = [
    "test_rough_device",
    "test_golden",
    "test_testing",
    "test_sweep_command",
    "test_engines",
    "test_docs",
    "test_leap_law",
    "test_table1",
    "test_walks",
    "test_problems",
    "test_worst_case",
    "test_true_error",
    "test_programs",
    "test_oracle",
    "test_real_values",
    "test_sweep",
    "test_bench",
    "test_walk_environments",
    "test_data_models",
    "test_padding",
    "test_analysis",
]
# An example that plays trials compiles much, and is slow.
_PLAYS = re.compile(
    r"\b(simulate\w*|sweep|rollout|replay|step|learn|fit|compare|teach|analyse|error|check_\w+)\("
)


def pytest_configure(config):
    config.option.loadscopereorder = False  # or xdist would begin with the files that have the most tests


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if isinstance(item, pytest.DoctestItem) and any(_PLAYS.search(e.source) for e in item.dtest.examples):
            item.add_marker(pytest.mark.slow)
    # A process reuses a program however it was compiled, so the files that optimise go before the others.
    places = {name: place for place, name in enumerate(_LONGEST)}
    items.sort(key=lambda item: (_is_brief(item.path), places.get(item.path.stem, len(places))))


def _is_brief(path):
    is_doctest = not path.stem.startswith("test_")
    return path.stem in _BRIEF or (is_doctest and path.stem != "testing")  # whose checks take 600 runs


@pytest.fixture(scope="module", autouse=True)
def _compile_brief_work_without_optimising(request):
    """It holds for a file's own fixtures and its subprocesses too, so that they share programs."""
    import jax

    cheap = _is_brief(request.path) and jax.default_backend() == "cpu"
    jax.config.update("jax_disable_most_optimizations", cheap)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", str(cheap))
        yield
    gc.collect()
    gc.freeze()  # what is left is mostly in JAX's caches, and need not be searched again


@pytest.fixture(scope="session")
def users_variables():
    """The environment of a process that compiles as a user's does. XLA reads its flags once in a process."""
    variables = dict(os.environ)
    variables.pop("JAX_DISABLE_MOST_OPTIMIZATIONS", None)
    if variables["XLA_FLAGS"].startswith(_NO_UNROLLING):
        del variables["XLA_FLAGS"]
    return variables


@pytest.fixture(scope="session", autouse=True)
def _compile_rare_work_only_when_it_is_needed():
    """As a large sweep does. The tests of what a small call compiles ahead put the limit back."""
    from mlw_jax.engines.runtime import driver

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(driver, "_FEW_PROGRAMS", 0)
        yield


@pytest.fixture(autouse=True)
def _run_examples_in_an_empty_folder(request, monkeypatch):
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
