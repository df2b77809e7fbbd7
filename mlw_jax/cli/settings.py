"""What the command sets for its own process, before JAX is imported. The user's variables come first."""

import contextlib
import gc
import os
import sys
import warnings
from pathlib import Path
from typing import Any

from mlw_jax import host
from mlw_jax.cli.console import say

_CACHE = "JAX_COMPILATION_CACHE_DIR"
_NO_UNROLLING = "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling,xla_cpu_disable_slp_vectorizer"
"""It saves a third of the time to compile for a CPU, and can only be set for a whole process."""


def apply() -> None:
    os.environ.setdefault("JAX_NUM_CPU_DEVICES", str(host.cores()))  # or JAX takes a CPU for one device
    os.environ.setdefault(_CACHE, str(_own_cache()))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.2")
    # On a GPU the cache would also hold files of XLA's own, and a failure to write one of those is fatal.
    os.environ.setdefault("JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES", "none")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or each process takes 75% of a GPU
    if sys.argv[1:2] in (["learn"], ["predict"]):  # one pass over rows, which an accelerator only slows
        os.environ.setdefault("JAX_PLATFORMS", "cpu")
    if sys.argv[1:2] != ["bench"]:  # which times the library as it is imported
        os.environ.setdefault("XLA_FLAGS", _NO_UNROLLING)
    os.environ["MPLBACKEND"] = "agg"  # figures go to files, so no window is wanted
    warnings.showwarning = _show
    gc.set_threshold(100_000)  # tracing makes many objects and little garbage


def _own_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "mlw-jax")


def _show(message: Any, *_: Any, **__: Any) -> None:
    """A cache that fails only costs time. JAX never replaces a damaged entry, so we empty our own."""
    if "persistent compilation cache" not in str(message):
        say(f"warning: {message}")
    elif "reading" in str(message) and os.environ[_CACHE] == str(_own_cache()):
        with contextlib.suppress(OSError):
            for entry in _own_cache().glob("*-cache"):
                entry.unlink()
