"""Most of the tests' time is compilation, so they compile as cheaply as they can."""

import gc
import os
import re
import tempfile
from importlib.metadata import version
from importlib.util import find_spec

import pytest

# Programs that several processes need are compiled once. Set the variable to keep them between test runs.
_CACHE = tempfile.TemporaryDirectory()
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", _CACHE.name)
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")  # programs need not name their source lines
os.environ.setdefault("JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES", "none")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # many processes share a GPU
_FLAGS = "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling,xla_cpu_disable_slp_vectorizer"
if version("jax").startswith("0.10."):  # the code generator that the driver uses too
    _FLAGS += " --xla_cpu_use_fusion_emitters=false"
os.environ.setdefault("XLA_FLAGS", _FLAGS)
gc.set_threshold(100_000)  # tracing makes many objects and little garbage

# A machine with only JAX and pytest skips what needs the other extras.
collect_ignore = [] if find_spec("distributed") else ["mlw_jax/sweeps/cluster.py"]

# In these files optimised code meets its references. On a CPU all others compile without optimising.
_OPTIMISED = [
    "test_engines",
    "test_leap_law",
    "test_table1",
    "test_bench",
    "test_learners",
    "test_screen",
    "test_exact",
]
# A process reuses a program however it was compiled, so those files go first. The longest others follow.
_FIRST = [
    *_OPTIMISED,
    "test_testing",
    "test_sweep_command",
    "test_golden",
    "test_walk_environments",
    "test_docs",
    "table1",
    "test_oracle",
    "test_sweep",
]
# An example that plays trials compiles much, and is slow.
_PLAYS = re.compile(r"\b(simulate\w*|sweep|table1|rollout|replay|step|learn|fit|compare|teach|check_\w+)\(")


def pytest_configure(config):
    config.option.loadscopereorder = False  # or xdist would begin with the files that have the most tests


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if isinstance(item, pytest.DoctestItem) and any(_PLAYS.search(e.source) for e in item.dtest.examples):
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: _FIRST.index(item.path.stem) if item.path.stem in _FIRST else len(_FIRST))


@pytest.fixture(scope="module", autouse=True)
def _optimise_only_where_it_is_tested(request):
    """It holds for a file's own fixtures and its subprocesses too, so that they share programs."""
    import jax

    cheap = request.path.stem not in _OPTIMISED and jax.default_backend() == "cpu"
    jax.config.update("jax_disable_most_optimizations", cheap)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", str(cheap))
        yield
    gc.collect()
    gc.freeze()  # what is left is mostly in JAX's caches, and need not be searched again


@pytest.fixture(autouse=True)
def _run_examples_in_an_empty_folder(request, monkeypatch):
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
