"""Runs the checks or a timing in a process of its own: `NAME CORES ARGUMENT...`. It prints lines of JSON."""

import json
import os
import sys

if __name__ == "__main__":
    name, cores, *arguments = sys.argv[1:]
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])

    from mlw_jax.bench import exactness, timings

    if name == "checks":
        for verdict in exactness.checks():
            print(json.dumps(verdict), flush=True)
    else:
        print(json.dumps(getattr(timings, name)(*arguments)))
