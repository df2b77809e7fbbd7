"""Most of the tests' time is compilation, so they compile as cheaply as they can."""

import os
import tempfile
from importlib.metadata import version
from importlib.util import find_spec

import pytest

# Programs that several processes need are compiled once. Set the variable to keep them between test runs.
_CACHE = tempfile.TemporaryDirectory()
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", _CACHE.name)
os.environ.setdefault("JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES", "none")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # many processes share a GPU
_FLAGS = "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling,xla_cpu_disable_slp_vectorizer"
if version("jax").startswith("0.10."):  # the code generator that the driver uses too
    _FLAGS += " --xla_cpu_use_fusion_emitters=false"
os.environ.setdefault("XLA_FLAGS", _FLAGS)

# A machine with only JAX and pytest skips what needs the other extras.
collect_ignore = [] if find_spec("distributed") else ["mlw_jax/sweeps/cluster.py"]

_BRIEF = {"test_golden", "test_analysis", "test_reductions"}


@pytest.fixture(autouse=True)
def _compile_brief_work_without_optimising(request):
    """These files replay a few trials of many shapes. Optimised code meets its references in all others."""
    import jax

    brief = request.path.stem in _BRIEF and jax.default_backend() == "cpu"
    jax.config.update("jax_disable_most_optimizations", brief)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture(autouse=True)
def _run_examples_in_an_empty_folder(request, monkeypatch):
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
