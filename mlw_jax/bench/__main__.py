"""Runs one of the checks or timings in a process of its own, and prints its result as JSON."""

import json
import os
import sys

if __name__ == "__main__":
    name = sys.argv[1]
    # Single runs get one core, as their baselines do. With more, XLA's idle threads spend time spinning.
    if name not in ("checks", "device", "further_seeds", "programs") and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    from mlw_jax.bench import exactness, timings

    print(json.dumps(getattr(exactness if name == "checks" else timings, name)()))
