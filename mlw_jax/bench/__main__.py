"""Runs one of the checks or timings in a process of its own, and prints its result as JSON."""

import json
import os
import sys

if __name__ == "__main__":
    name = sys.argv[1]
    # Single runs get one core, as their baselines do. With more, XLA's idle threads spend time spinning.
    if name not in ("checks", "device", "further_seeds", "programs") and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        os.environ["JAX_NUM_CPU_DEVICES"] = "1"  # or two threads would hand the work to and fro on that core

    from mlw_jax.bench import exactness, timings

    print(json.dumps(getattr(exactness if name == "checks" else timings, name)()))
