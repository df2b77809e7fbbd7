"""What the command sets for its own process, before JAX is imported. The user's variables come first."""

import gc
import os
import sys
import warnings

from mlw_jax.cli.console import say

_NO_UNROLLING = "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling,xla_cpu_disable_slp_vectorizer"
"""For a CPU it saves a tenth or more of the time to compile, and slows a narrow block by two thirds."""


def apply() -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or each process takes 75% of a GPU
    if sys.argv[1:2] in (["learn"], ["predict"]):  # one pass over rows, which an accelerator only slows
        os.environ.setdefault("JAX_PLATFORMS", "cpu")
    walks = any(word.startswith("--resample") for word in sys.argv)
    if sys.argv[1:2] not in (["sweep"], ["bench"]) and not walks:  # which may play many trials
        os.environ.setdefault("XLA_FLAGS", _NO_UNROLLING)
    os.environ["MPLBACKEND"] = "agg"  # figures go to files, so no window is wanted
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    gc.set_threshold(100_000)  # importing makes many objects and little garbage
