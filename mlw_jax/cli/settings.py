"""What the command sets for its own process, before JAX is imported. The user's variables come first."""

import gc
import os
import sys
import warnings

from mlw_jax._xla import NO_UNROLLING
from mlw_jax.cli.console import say


def apply() -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or each process takes 75% of a GPU
    if sys.argv[1:2] in (["learn"], ["predict"]):  # one pass over rows, which an accelerator only slows
        os.environ.setdefault("JAX_PLATFORMS", "cpu")
    if sys.argv[1:2] != ["bench"]:  # which times the library as it is imported
        os.environ.setdefault("XLA_FLAGS", NO_UNROLLING)
    os.environ["MPLBACKEND"] = "agg"  # figures go to files, so no window is wanted
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    gc.set_threshold(100_000)  # importing makes many objects and little garbage
