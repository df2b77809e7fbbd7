"""What can be known of this machine without importing JAX."""

import os


def cores() -> int:
    """Those that this process may use, which under a batch system are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
