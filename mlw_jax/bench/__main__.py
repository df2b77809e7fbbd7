"""Runs one of the checks or timings in a process of its own, and prints its result as JSON."""

import json
import sys

if __name__ == "__main__":
    from mlw_jax.bench import exactness, timings

    print(json.dumps(getattr(exactness if sys.argv[1] == "checks" else timings, sys.argv[1])()))
